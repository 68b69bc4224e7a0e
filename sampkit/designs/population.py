"""What a design sees of the input."""

from dataclasses import replace

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.assignments import Assignment, Constant, Lookup, Stored
from sampkit.core.errors import counted
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels
from sampkit.core.log import warn
from sampkit.core.passes import Passes
from sampkit.core.times import Times
from sampkit.designs.strata import overlaps, strongest


@frozen
class EarlierSplit:
    """What a split that is being extended says about today's rows."""

    name: str
    sizes: dict[str, int]  # Each part had this many rows.
    keys: Labels  # The keys are those of today's rows.
    part_of_key: Array  # A part is a place among `sizes`, and a new key has -1.
    part_of_group: Array | None  # Groups are coded alike, even if their earlier rows are no longer there.


@frozen
class Population:
    rows: int
    strata: Labels | None = None
    groups: Labels | None = None
    times: Times | None = None
    keys: Assignment | None = None  # Each row's key is held as a hash.
    weights: Array | None = None
    ranks: Array | None = None  # Rows are gone through in this order, or else in the input's.
    spread: Array | None = None  # The standard deviations of these values guide Neyman allocation.
    series: Labels | None = None  # Each has its own past and future.
    earlier: EarlierSplit | None = None

    stretches: Passes | None = None  # They are cut to suit the table's blocks.

    @property
    def passes(self) -> Passes:
        return self.stretches or Passes.over(self.rows)

    def units(self) -> "Population":
        """What is drawn: the groups, if there are any, each as one row in its commonest stratum."""
        if not self.groups:
            return self
        strata = None
        if self.strata:
            pairs = overlaps(self.groups, self.strata.codes, len(self.strata))
            if mixed := np.count_nonzero(np.bincount(pairs[0]) > 1):
                warn(f"{counted(int(mixed), 'group')} with rows in several strata: each counts in its commonest")
            strata = Labels(strongest(*pairs), self.strata.values).take(slice(None))
        weights, spread = (
            None if values is None else np.bincount(self.groups.codes, values) for values in (self.weights, self.spread)
        )
        return Population(len(self.groups), strata, weights=weights, spread=spread)

    def per_row(self, per_unit: Assignment) -> Assignment:
        if not self.groups:
            return per_unit
        return Lookup(Stored(self.groups.codes), per_unit.values(0, len(self.groups)))

    def per_stratum(self, values: Array) -> Assignment:
        return Lookup(self.strata.by_row, values) if self.strata else Constant(values[0])

    def with_groups_in_file_order(self) -> "Population":
        if not self.groups:
            return self
        order = np.argsort(np.unique(self.groups.codes, return_index=True)[1])
        groups = self.groups.recoded(np.argsort(order), self.groups.values[order])
        return replace(self, groups=groups)
