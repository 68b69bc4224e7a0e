"""Weighted summaries of rows. Metrics read only these, and the summaries of shards merge into that of the whole.

Each `weigh_*` does the work that does not depend on weights, such as sorting, once. A resample is one more call of
the function that it returns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sampkit.core.arrays import Array, dot


@dataclass(frozen=True)
class Moments:
    weight: float
    mean: float
    squares: float  # about the mean

    def about(self, centre: float) -> float:
        return self.squares + self.weight * (self.mean - centre) ** 2


@dataclass(frozen=True)
class Tally:
    """Weight per distinct value, ascending, in each of some columns (such as classes). A weight may be 0."""

    values: Array
    weights: Array

    def median(self) -> float:
        """Where half the weight ends exactly between two values, their mean."""
        running = np.cumsum(self.weights[0])
        half = running[-1] / 2
        return float(self.values[np.searchsorted(running, [half * (1 - 1e-13), half * (1 + 1e-13)])].mean())

    def largest(self) -> float:
        return float(self.values[np.flatnonzero(self.weights[0])[-1]])


def weigh_moments(values: Array) -> Callable[[Array], Moments]:
    def weigh(weights: Array) -> Moments:
        weight = float(weights.sum())
        if not weight:
            return Moments(0, 0, 0)
        origin = float(values[np.argmax(weights > 0)])  # from here, a constant has exactly no spread
        centred = values - origin
        shift = dot(centred, weights) / weight
        centred -= shift
        return Moments(weight, origin + shift, dot(centred * centred, weights))

    return weigh


def weigh_sum(values: Array) -> Callable[[Array], Array]:
    """The weighted sum, the total weight, and the weight of rows whose value is not finite."""
    unusable = np.flatnonzero(~np.isfinite(values))
    usable = np.nan_to_num(values, posinf=0, neginf=0) if len(unusable) else values
    return lambda weights: np.array([dot(usable, weights), weights.sum(), weights[unusable].sum()])


def weigh_cells(rows: Array, columns: Array, shape: tuple[int, int]) -> Callable[[Array], Array]:
    cells = rows.astype(np.int64) * shape[1] + columns
    return lambda weights: np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)


def weigh_tally(values: Array, classes: Array | None = None) -> Callable[[Array], Tally]:
    """`classes`, if given, are 0 or 1."""
    distinct, index = np.unique(values, return_inverse=True)
    if classes is None:
        return lambda weights: Tally(distinct, np.bincount(index, weights, len(distinct))[None])
    weigh = weigh_cells(classes, index, (2, len(distinct)))
    return lambda weights: Tally(distinct, weigh(weights))


def merge(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if len(parts) == 1:
        return first
    if isinstance(first, Moments):
        parts = [part for part in parts if part.weight] or [first]
        weight, origin = sum(part.weight for part in parts), parts[0].mean
        mean = origin + sum(part.weight * (part.mean - origin) for part in parts) / (weight or 1)
        return Moments(weight, mean, sum(part.about(mean) for part in parts))
    if isinstance(first, Tally):
        values = np.concatenate([part.values for part in parts])
        values.sort()
        values = values[np.append(True, values[1:] != values[:-1])]
        weights = np.zeros((len(first.weights), len(values)))
        for part in parts:
            places = np.searchsorted(values, part.values)
            for total, column in zip(weights, part.weights):
                np.add.at(total, places, column)
        return Tally(values, weights)
    return sum(parts)
