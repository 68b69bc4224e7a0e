"""The split in which the past trains and the future is held out."""

from dataclasses import dataclass
from typing import ClassVar

from sampkit.core.assignments import Assignment
from sampkit.core.draws import Draws
from sampkit.core.errors import counted
from sampkit.core.log import note
from sampkit.core.settings import setting
from sampkit.designs import windows
from sampkit.designs.population import Population
from sampkit.designs.roles import TIME, Roles
from sampkit.designs.spans import Span, read_span
from sampkit.designs.split.base import SplitDesign, part_counts


@dataclass(frozen=True, kw_only=True)
class TimeSplit(SplitDesign):
    """Cuts at the times nearest to the sizes asked for."""

    gap: Span | None = setting(read_span)

    uses: ClassVar = (*TIME, "group")
    why_not: ClassVar = windows.TIME_ALONE

    def is_flat(self, roles: Roles) -> bool:
        return not roles.group

    def assign(self, population: Population, draws: Draws) -> Assignment:
        times = population.times
        assert times
        sizes = times.sizes
        cuts = windows.nearest_cuts(sizes, part_counts(self.held_out(), population.rows), "distinct time")
        if self.gap:
            self.gap.check_fits(times)
        train = windows.training_period(times, cuts[1], self.gap)
        note("held out from " + ", then from ".join(windows.describe_time(times, cut) for cut in cuts[1:-1]))
        if self.gap:
            note(f"`gap` dropped {counted(int(sizes[train[1] : cuts[1]].sum()), 'training row')}")
        return windows.parts_in_time(population, [train, *zip(cuts[1:], cuts[2:])])
