"""What a design sees of the input."""

from dataclasses import dataclass

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.errors import counted
from sampkit.core.labels import Labels, Times, recode
from sampkit.core.notes import note
from sampkit.core.plans import PerRow
from sampkit.designs.strata import overlaps, strongest


@dataclass(frozen=True)
class Population:
    rows: int
    strata: Labels | None = None
    groups: Labels | None = None
    times: Times | None = None
    keys: PerRow | None = None  # a hash of each row's key
    weights: Array | None = None

    def units(self) -> "Population":
        """What is drawn: the groups, if there are any, each as one row in its commonest stratum."""
        if not self.groups:
            return self
        strata = weights = None
        if self.strata:
            pairs = overlaps(self.groups, self.strata.codes, len(self.strata))
            if mixed := np.count_nonzero(np.bincount(pairs[0]) > 1):
                note(f"{counted(int(mixed), 'group')} with rows in several strata: each counts in its commonest")
            strata = Labels(strongest(*pairs), self.strata.names).take(slice(None))
        if self.weights is not None:
            weights = np.bincount(self.groups.codes, self.weights)
        return Population(len(self.groups), strata, weights=weights)

    def per_row(self, per_unit: PerRow) -> PerRow:
        if not self.groups:
            return per_unit
        values, codes = per_unit(0, len(self.groups)), self.groups.codes
        return lambda start, stop: values[codes[start:stop]]

    def with_groups_in_file_order(self) -> "Population":
        if not self.groups:
            return self
        order = np.argsort(np.unique(self.groups.codes, return_index=True)[1])
        groups = Labels(recode(self.groups.codes, np.argsort(order)), self.groups.names.gather(order))
        return Population(self.rows, self.strata, groups, self.times, self.keys, self.weights)
