"""SMOTE as recipes: which rows a new row is made from, and how."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sampkit.balancing.smote.neighbours import nearest
from sampkit.core.arrays import Array
from sampkit.core.draws import Draws


@dataclass(frozen=True)
class Recipes:
    """Recipes for the new rows of one class, from `start` on. Rows are counted within the class."""

    base: Array
    neighbours: Array  # all of each row's nearest
    start: int
    draws: Draws

    def uniform(self, purpose: str) -> Array:
        return (self.draws / purpose).uniform(self.start, self.start + len(self.base))

    def neighbour(self, purpose: str = "neighbour") -> Array:
        choice = (self.draws / purpose).below(self.neighbours.shape[1], self.start, self.start + len(self.base))
        return np.asarray(self.neighbours[self.base, choice])


def find_neighbours(numbers: Sequence[Array], categories: Sequence[Array], k: int, scale: bool, rows: int) -> Array:
    """For distances only, a missing number stands at its column's median."""
    points = np.zeros((rows, len(numbers)))
    for index, column in enumerate(numbers):
        known = column[~np.isnan(column)]
        if len(known) and known.min() < known.max():
            points[:, index] = np.where(np.isnan(column), np.median(known), column) / (known.std() if scale else 1)
    codes = np.column_stack(categories) if categories else np.zeros((len(points), 0))
    return nearest(points, codes, k)


def count_uses(rows: int, wanted: int, draws: Draws) -> Array:
    """Every row is a base equally often, give or take one."""
    uses = np.full(rows, wanted // rows)
    uses[draws.order(rows)[: wanted % rows]] += 1
    return uses


def between(start: Array, end: Array, fraction: Array, dither: Array | float) -> Array:
    """Whole numbers on the segments between whole numbers. A uniform `dither` rounds without bias; 0.5 to nearest."""
    return np.asarray(start + np.floor((end - start) * fraction + dither))
