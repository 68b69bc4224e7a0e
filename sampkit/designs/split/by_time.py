"""The split in which the past trains and the future is held out."""

from datetime import date
from typing import ClassVar

from sampkit.core import settings as read
from sampkit.core.assignments import Assignment
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.log import note
from sampkit.core.settings import setting
from sampkit.core.times import Times
from sampkit.designs import windows
from sampkit.designs.durations import Duration, read_duration
from sampkit.designs.population import Population
from sampkit.designs.roles import GROUPS, TIME, Roles
from sampkit.designs.split.split_design import SplitDesign, part_counts


def _moment(value: object, keyword: str) -> str:
    return value.isoformat() if isinstance(value, date) else read.label(value, keyword)


class TimeSplit(SplitDesign):
    """Cuts at the times that are given, or at those nearest to the sizes asked for."""

    gap: Duration | None = setting(read_duration)

    test_from: str | None = setting(_moment)
    valid_from: str | None = setting(_moment)
    uses: ClassVar = (*TIME, *GROUPS)
    why_not: ClassVar = windows.TIME_ALONE

    def check(self) -> None:
        for part in self.given("test", "valid"):
            self.refuse([f"{part}_from"], f"and `{part}` both set where that part starts. Give one of them")

    def part_names(self, population: Population) -> list[str]:
        return ["train", "valid", "test"] if self.valid_from else super().part_names(population)

    def is_out_of_core(self, roles: Roles) -> bool:
        return not roles.has_groups

    def assign(self, population: Population, draws: Draws) -> Assignment:
        times = population.times
        assert times
        cuts = self._cuts(times)
        if self.gap:
            self.gap.check_fits(times)
        train = windows.training_period(times, cuts[1], self.gap)
        note("held out from " + ", then from ".join(windows.describe_time(times, cut) for cut in cuts[1:-1]))
        if self.gap:
            dropped = times.rows_before(cuts[1]) - times.rows_before(train[1])
            note(f"`gap` dropped {counted(dropped, 'training row')}")
        return windows.parts_in_time(population, [train, *zip(cuts[1:], cuts[2:])])

    def _cuts(self, times: Times) -> list[int]:
        """Where each part starts among the distinct times, and where the last one ends."""
        ends, end = times.rows_through, len(times.instants)
        rows = times.rows_before(end)
        if not (self.test_from or self.valid_from):
            return windows.nearest_cuts(ends, part_counts(self.held_out(), rows), "distinct time")

        def cut_for(part: str, moment: str | None, until: int) -> int:
            if moment is None:
                count = part_counts({part: self.held_out()[part]}, rows)[1]
                counts = [times.rows_before(until) - count, count]
                return windows.nearest_cuts(ends[:until], counts, "distinct time")[1]
            cut = windows.times_before(times, times.read(moment, f"{part}_from"))
            if not 0 < cut < until:
                first, last = (windows.describe_time(times, rank) for rank in (0, until - 1))
                raise Error(
                    f"`{part}_from={quoted(moment)}` leaves {part if cut else 'train'} empty. "
                    f"Give a time after {first}, and up to {last}."
                )
            return cut

        test = cut_for("test", self.test_from, end)
        return (
            [0, cut_for("valid", self.valid_from, test), test, end] if self.valid_from or self.valid else [0, test, end]
        )
