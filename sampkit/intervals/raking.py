"""Raking: weights are scaled, margin after margin, until the sample's totals equal the population's.

With one margin that is post-stratification, and takes one step.
"""

from collections.abc import Sequence

import numpy as np

from sampkit.core.arrays import Array, starts_of
from sampkit.core.frozen import frozen
from sampkit.core.sorting import stable_order

_MOST_ROUNDS = 1000


@frozen
class Margins:
    """A cell is a combination of levels that the sample has."""

    cell_of_row: Array
    levels: Sequence[Array]  # For each margin, it has the level of each cell.
    totals: Sequence[Array]  # For each margin, it has the population's total at each level.

    @property
    def cells(self) -> int:
        return len(self.levels[0])

    @property
    def parameters(self) -> int:
        """How many totals are fixed independently."""
        return min(self.cells, 1 + sum(len(each) - 1 for each in self.totals))

    def factors(self, masses: Array, tolerance: float = 1e-10) -> Array:
        """`masses` has a row for each weighting and a column for each cell, and so has the result."""
        raked = masses.T.copy()
        orders = [stable_order(levels) for levels in self.levels]
        firsts = [starts_of(np.bincount(levels)) for levels in self.levels]
        for _ in range(_MOST_ROUNDS if len(self.levels) > 1 else 1):
            largest = 0.0
            for levels, totals, order, starts in zip(self.levels, self.totals, orders, firsts):
                ratios = totals[:, None] / np.add.reduceat(raked[order], starts)
                raked *= ratios[levels]
                largest = max(largest, np.abs(ratios - 1).max())
            if largest < tolerance:
                break
        return np.asarray(np.divide(raked.T, masses, out=np.zeros(masses.shape), where=masses > 0))


def additive_fit(values: Array, masses: Array, groupings: Sequence[Array], rounds: int = 20) -> Array:
    """The part of some values that a term for each level of each grouping explains, by least squares."""
    residuals = values.copy()
    for _ in range(rounds):
        for levels in groupings:
            residuals -= (np.bincount(levels, residuals * masses) / np.bincount(levels, masses).clip(1e-300))[levels]
    return np.asarray(values - residuals)
