"""SMOTE as recipes: which rows a new row is made from, and how."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sampkit.core.arrays import Array, spans
from sampkit.core.draws import Draws
from sampkit.core.frozen import frozen


@frozen
class Recipes:
    """Recipes for the new rows of one class, from `start` on. Rows are counted within the class."""

    base: Array
    neighbours: Array  # Each row has all of its nearest here.
    start: int
    draws: Draws

    def uniform(self, purpose: str) -> Array:
        return (self.draws / purpose).uniform(self.start, self.start + len(self.base))

    @cached_property
    def fractions(self) -> Array:
        """Of the way from base to neighbour."""
        return self.uniform("fraction")

    def neighbour(self, purpose: str = "neighbour") -> Array:
        choice = (self.draws / purpose).below(self.neighbours.shape[1], self.start, self.start + len(self.base))
        return np.asarray(self.neighbours[self.base, choice])


@frozen
class Growth:
    """How one class grows."""

    rows: Array  # The class has these places among the held rows.
    neighbours: Array
    uses: Array  # Each row is a base this many times.
    draws: Draws

    def recipes(self, batch: int) -> Iterator[Recipes]:
        ends = np.cumsum(self.uses)
        for start, stop in spans(int(ends[-1]), batch):
            yield Recipes(np.searchsorted(ends, np.arange(start, stop), "right"), self.neighbours, start, self.draws)


def count_uses(priorities: Array, wanted: int, draws: Draws) -> Array:
    """Each row's share of `wanted`, rounded. The largest remainders round up, with ties by seed."""
    uses, remainders = np.divmod(priorities * wanted, priorities.sum())
    order = draws.order(len(uses))
    uses[order[np.argsort(-remainders[order], kind="stable")][: wanted - uses.sum()]] += 1
    return np.asarray(uses)


def between(start: Array, end: Array, fraction: Array, dither: Array | float) -> Array:
    """Whole numbers on the segments between whole numbers. A uniform `dither` rounds without bias; 0.5 to nearest."""
    return np.asarray(start + np.floor((end - start) * fraction + dither))
