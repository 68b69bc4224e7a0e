"""How the rows of a table came to be in it, and so what varies from one sample to the next."""

from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen
from sampkit.metrics.models import Subset

if TYPE_CHECKING:
    from sampkit.intervals.raking import Margins


@frozen
class Stage:
    """Units that were drawn independently of each other, within strata. A unit is a row, or a group of rows."""

    rows: int
    unit_of_row: Array | None = None  # None means that each row is a unit.
    stratum_of_unit: Array | None = None
    fpc: Array | float = 1.0  # Each stratum's finite-population correction is 1 - the share that was drawn.
    random_size: bool = False  # The size is random if each unit was taken or left by itself.
    counts: Array | None = None  # Each row stands for this many like units.
    cell_of_unit: Array | None = None  # Rows that are matched to a population alike are dealt together.

    @cached_property
    def units(self) -> int:
        return self.rows if self.unit_of_row is None else int(self.unit_of_row.max()) + 1

    @cached_property
    def stratum_sizes(self) -> Array:
        if self.stratum_of_unit is None:
            return np.array([self.units if self.counts is None else self.counts.sum()])
        return np.bincount(self.stratum_of_unit, self.counts)

    @property
    def is_plain(self) -> bool:
        """Independent rows of an endless population."""
        return self.unit_of_row is None and self.stratum_of_unit is None and bool(np.all(self.fpc == 1))

    def units_of(self, rows: Array | slice) -> Array:
        if self.unit_of_row is not None:
            return self.unit_of_row[rows]
        return np.arange(self.rows)[rows] if isinstance(rows, slice) else rows


@frozen
class Sampling:
    first: Stage
    second: Stage | None = None  # It draws rows within the first stage's units, where that adds to the variance.
    counts: Array | None = None  # Each row stands for this many cases.
    block: int | None = None  # If it is set, the units are runs of this many rows.
    places: Array | None = None  # Where the table is a subgroup of the sample, these are its rows in that.
    margins: "Margins | None" = None  # The weights were matched to these.

    def among_all(self, subset: Subset) -> Subset:
        """The same rows, numbered as the stages number them."""
        if self.places is None:
            return subset
        moved = copy(subset)
        moved.rows = self.places[subset.rows]
        return moved

    @property
    def groups(self) -> Array | None:
        """That of each of the table's rows."""
        units = self.first.unit_of_row
        return units if units is None or self.places is None else units[self.places]

    @property
    def stages(self) -> list[Stage]:
        return [self.first, self.second] if self.second else [self.first]
