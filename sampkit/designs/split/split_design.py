"""What all splits share. A part's code is its place among the parts, train first."""

from abc import ABC, abstractmethod
from fractions import Fraction

from sampkit.core import settings as read
from sampkit.core.assignments import Assignment
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.settings import setting
from sampkit.designs.design import Design
from sampkit.designs.population import Population
from sampkit.designs.quotas import count_of


class SplitDesign(Design, ABC):
    test: int | Fraction | None = setting(read.size)
    valid: int | Fraction | None = setting(read.size)

    @abstractmethod
    def assign(self, population: Population, draws: Draws) -> Assignment:
        """Each row's part."""

    def part_names(self, population: Population) -> list[str]:
        return ["train", *self.held_out()]

    def held_out(self) -> dict[str, int | Fraction]:
        """The size of each held-out part. Test is a fifth unless it is given."""
        test = Fraction(1, 5) if self.test is None else self.test
        return {"test": test} if self.valid is None else {"valid": self.valid, "test": test}


def part_counts(held_out: dict[str, int | Fraction], rows: int) -> list[int]:
    """The rows of train, then of each held-out part."""
    counts = {name: count_of(size, rows) for name, size in held_out.items()}
    for name, count in counts.items():
        if not count:
            raise Error(f"`{name}` leaves {name} empty: the input has {counted(rows, 'row')}. Give a larger size.")
    if sum(counts.values()) >= rows:
        raise Error(
            f"holding out {counted(sum(counts.values()), 'row')} of {rows:,} leaves train empty. "
            f"Give a smaller {read.joined(counts, 'or')}; a whole number is a row count."
        )
    return [rows - sum(counts.values()), *counts.values()]
