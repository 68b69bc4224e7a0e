"""One figure of a report."""

from dataclasses import dataclass, replace
from enum import Enum

Slice = tuple[str | None, ...]  # a value of each column that a report is sliced by
DIFFERENCES = ("_diff", "_gap")  # the endings of figures that are one less another


class Better(Enum):
    HIGHER = 1
    LOWER = -1
    NEITHER = 0


@dataclass(frozen=True, slots=True)
class Estimate:
    """One row of a report. What is undefined is None, with the reason among the notes."""

    model: str | None
    metric: str
    value: float | None
    n: int
    label: str | None = None  # the `class` column
    notes: tuple[str, ...] = ()
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    by: Slice = ()
    better: Better = Better.NEITHER

    @property
    def note(self) -> str | None:
        return "; ".join(self.notes) or None

    @property
    def why_no_interval(self) -> list[str]:
        """The notes such as "no interval: ..." and "no upper bound: ..."."""
        return [note for note in self.notes if note.startswith("no ")]

    def noted(self, *notes: str) -> "Estimate":
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))
