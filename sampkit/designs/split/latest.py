"""The split that holds out the latest rows of each user or series."""

from fractions import Fraction
from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array, starts_of
from sampkit.core.assignments import Assignment, Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.log import note
from sampkit.core.sorting import are_new
from sampkit.designs.population import Population
from sampkit.designs.quotas import exactly
from sampkit.designs.roles import TIME, Roles
from sampkit.designs.split.split_design import SplitDesign
from sampkit.designs.strata import in_order, scatter


class LatestOfEach(SplitDesign):
    """A series' rows at one time stay together, and those at its first time always train."""

    uses: ClassVar = (*TIME, "per")
    why_not: ClassVar = dict.fromkeys(["gap", "test_from", "valid_from"], "does not combine with `per`. Drop one")

    def check_roles(self, roles: Roles) -> None:
        if not roles.time:
            roles.refuse(["per"], "needs `time=...`")

    def assign(self, population: Population, draws: Draws) -> Assignment:
        series, times = population.series, population.times
        assert series and times
        instants = times.of_rows.for_block(0, population.rows).values(0, population.rows)
        order, firsts = in_order(series, population.rows, instants), starts_of(series.sizes)
        # Each series and time is one step, and the steps run along the order.
        is_new = are_new(instants[order])
        is_new[firsts] = True
        steps = np.cumsum(is_new, dtype=np.int32)
        after_first, ends = np.searchsorted(steps, steps[firsts], "right"), firsts + series.sizes
        part = np.zeros(population.rows, np.uint8)
        for name, size in reversed(self.held_out().items()):
            wanted = (ends - _counts(size, series.sizes)).clip(firsts)
            starts = np.searchsorted(steps, steps[wanted.clip(max=len(steps) - 1)])
            starts = np.where(wanted < ends, np.maximum(starts, after_first), ends)
            if (lacking := np.count_nonzero(starts == ends)) == len(series):
                raise Error(f"`{name}` leaves {name} empty: no series of `per` has rows to spare. Give another size.")
            if lacking:
                note(f"{lacking:,} of {len(series):,} series are too short to give {name} a row")
            part += np.arange(population.rows, dtype=np.int32) >= starts.astype(np.int32).repeat(series.sizes)
            ends = starts
        return Stored(scatter(order, part))


def _counts(size: int | Fraction, rows: Array) -> Array:
    """A share is rounded half up."""
    if isinstance(size, int):
        return np.minimum(rows, min(size, int(rows.max())))
    doubled = exactly(rows.astype(np.int64), 2 * size.denominator) * 2 * size.numerator
    return np.asarray((doubled + size.denominator) // (2 * size.denominator), np.int64)
