"""Folds that move along time."""

from itertools import pairwise
from typing import ClassVar

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.assignments import Constant, Derived
from sampkit.core.draws import Draws
from sampkit.core.frozen import frozen
from sampkit.core.plans import Column, LabelColumn, NumberColumn, Plan, Round, Selection, parts_of
from sampkit.core.settings import setting
from sampkit.designs import windows
from sampkit.designs.cv.fold_design import PARTS, FoldDesign, read_folds
from sampkit.designs.durations import Duration, read_duration
from sampkit.designs.population import Population
from sampkit.designs.roles import GROUPS, TIME, Roles


class TimeWindows(FoldDesign):
    """Each fold holds out one period, and trains on the time before it."""

    folds: int = setting(read_folds, 5)
    gap: Duration | None = setting(read_duration)
    window: Duration | None = setting(read_duration)
    horizon: Duration | None = setting(read_duration)
    step: Duration | None = setting(read_duration)

    uses: ClassVar = (*TIME, *GROUPS)
    why_not: ClassVar = {
        **windows.TIME_ALONE,
        "repeats": "would give the same time folds again. Leave it out",
        "valid": "does not apply to `time`, whose folds are windows. See `horizon`",
    }

    def check(self) -> None:
        if not self.horizon:
            self.refuse(["step"], "needs `horizon=...`, the time that each fold holds out")

    def is_out_of_core(self, roles: Roles) -> bool:
        return not roles.has_groups

    def assign(self, population: Population, draws: Draws) -> Plan:
        times = population.times
        assert times
        for duration in filter(None, (self.gap, self.window, self.horizon, self.step)):
            duration.check_fits(times)
        listing, resamples, periods = [], [], windows.fold_periods(times, self.folds, self.horizon, self.step)
        for fold, valid in enumerate(periods, 1):
            train = windows.training_period(times, valid[0], self.gap, self.window)
            part = windows.parts_in_time(population, [train, valid])
            added: dict[str, Column] = {
                "fold": NumberColumn(Constant(fold)),
                "part": LabelColumn(part, pl.Series(PARTS)),
            }
            listing.append(Selection(part.at_most(1), added))
            resamples.append(parts_of(part, PARTS))
        about_held_out = {"lead": [_CountedFrom(times.ranks(), first) for first, _ in periods]}
        if any(following < end for (_, end), (following, _) in pairwise(periods)):
            # By this, `score` sees which folds predict the same rows.
            about_held_out["time_rank"] = [_CountedFrom(times.ranks(), 0)] * self.folds
        return Plan([Round(listing, resamples)], PARTS, {"fold": self.folds}, about_held_out=about_held_out)


@frozen
class _CountedFrom(Derived):
    first: int  # The time of this rank counts as 1.

    def apply(self, values: Array) -> Array:
        return values.astype(np.int64) - self.first + 1
