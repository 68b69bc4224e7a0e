"""The independent units among some rows: the rows themselves, or their groups."""

from functools import cached_property

import numpy as np

from sampkit.core.arrays import Array, narrow, tabulate
from sampkit.intervals.sampling import Stage


class Units:
    """Units and strata are numbered afresh, so that a slice costs what its own rows do."""

    def __init__(self, stage: Stage, rows: Array | slice, weights: Array | None) -> None:
        self.of_row: Array | None = None  # It is None if each row is a unit.
        self.weights, self.has_random_size, places = weights, stage.random_size, rows
        if stage.unit_of_row is not None:
            places, self.of_row = _renumbered(stage.unit_of_row[rows], stage.units)
            self.weights = np.bincount(self.of_row, weights)
        size = len(range(stage.rows)[places]) if isinstance(places, slice) else len(places)
        strata, self.stratum = np.zeros(1, np.intp), np.zeros(size, np.uint8)
        if stage.stratum_of_unit is not None:
            strata, self.stratum = _renumbered(stage.stratum_of_unit[places], len(stage.stratum_sizes))
        self.counts = None if stage.counts is None else stage.counts[places]
        self.cell = None if stage.cell_of_unit is None else stage.cell_of_unit[places]
        # These three have an entry for each stratum: its cases among the rows, its cases in all, and its correction.
        self.inside = (
            tabulate(self.stratum, len(strata)) if self.counts is None else np.bincount(self.stratum, self.counts)
        )
        self.whole = stage.stratum_sizes[strata]
        self.fpc = np.broadcast_to(stage.fpc, len(stage.stratum_sizes))[strata]
        self.cases = float(self.inside.sum())

    def __len__(self) -> int:
        return len(self.stratum)

    def for_rows(self, of_units: Array) -> Array:
        return of_units if self.of_row is None else of_units[self.of_row]

    @cached_property
    def variances(self) -> Array:
        """What each unit adds to a variance, if all values vary alike."""
        each = np.ones(len(self)) if self.weights is None else (self.weights / self.weights.max()) ** 2
        return np.asarray(each if self.counts is None else each / self.counts.clip(1))

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Satterthwaite's: units less strata if all weigh the same, and fewer if some weigh more."""
        variances = squares = self.inside
        if self.weights is not None:
            variances = np.bincount(self.stratum, self.variances)
            squares = np.bincount(self.stratum, self.variances**2 / (1 if self.counts is None else self.counts))
        noise = (squares * self.fpc**2 * self.whole / np.maximum(self.whole - 1, 1)).sum()
        return float(max(1, min((variances * self.fpc).sum() ** 2 / (noise or 1), self.cases - 1)))


def _renumbered(codes: Array, count: int) -> tuple[Array, Array]:
    """The codes that occur, and each one's place among them."""
    if len(codes) < count:
        return np.unique(codes, return_inverse=True)
    occurs = tabulate(codes, count) > 0
    return np.flatnonzero(occurs), narrow((np.cumsum(occurs) - 1).clip(0))[codes]
