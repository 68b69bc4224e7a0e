"""Cutting along time: the past trains, the future is held out."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from sampkit.core.arrays import Array, tabulate
from sampkit.core.assignments import Assignment, Lookup, Ranges, Stored
from sampkit.core.errors import Error, counted
from sampkit.core.frozen import frozen
from sampkit.core.log import warn
from sampkit.core.times import Times
from sampkit.designs.durations import Duration
from sampkit.designs.population import Population

DROPPED = 255
# Why time goes with neither of these.
TIME_ALONE = {
    "strata": "cannot be kept when `time` decides the parts. Drop one; check with `columns` shows drift",
    "key": "and `time` both decide the parts. Drop one, or use `group` to keep units whole",
}


def instant_at(times: Times, rank: int) -> Fraction:
    return Fraction(str(times.instants[rank]))  # Going through text makes 0.3 - 0.1 exactly 0.2.


def times_before(times: Times, instant: Fraction, inclusive: bool = False) -> int:
    """How many of the distinct times lie before an instant."""
    if instant < instant_at(times, 0):
        return 0
    if instant > instant_at(times, -1):
        return len(times.instants)
    if times.instants.dtype.kind == "f":
        return int(np.searchsorted(times.instants, float(instant), "right" if inclusive else "left"))
    whole = instant.numerator // instant.denominator
    return int(np.searchsorted(times.instants, whole, "right" if inclusive or whole != instant else "left"))


def describe_time(times: Times, rank: int) -> str:
    if not times.dated:
        return str(times.instants[rank])
    spelt = str(np.datetime64(int(times.instants[rank]), "us")).rstrip("0").rstrip(".").removesuffix("T00:00:00")
    return f"{spelt} UTC" if times.zoned else spelt


def nearest_cuts(ends: Array, counts: Sequence[int], noun: str) -> list[int]:
    """Where to cut a sequence of units so that each part has one, and about its count of rows.

    `ends` has the running total of the units' rows.
    """
    if len(ends) < len(counts):
        raise Error(f"{len(counts)} parts need as many {noun}s, and there are only {len(ends)}. Use fewer parts.")
    cuts = [0]
    for index, wanted in enumerate(np.cumsum(counts)[:-1]):
        before = max(int(np.searchsorted(ends, wanted)) - 1, 0)
        nearest = before + int(np.argmin(np.abs(ends[before : before + 2] - wanted))) + 1
        cuts.append(min(max(nearest, cuts[-1] + 1), len(ends) - (len(counts) - 1 - index)))
    return [*cuts, len(ends)]


@frozen
class _Stretches(Ranges):
    sizes: Array  # The sorted times have already told the rows of each.

    def tally(self) -> tuple[Array, Array]:
        return np.arange(len(self.sizes)), self.sizes[None]


def parts_in_time(population: Population, periods: Sequence[tuple[int, int]]) -> Assignment:
    """Each row's period, or DROPPED. A period is a range of the distinct times.

    A group stays in the earliest period that it touches, and only its later rows are dropped. Dropping it whole would
    train on just the groups that ended in time, such as the loans that defaulted.
    """
    assert population.times
    borders = np.unique([0, *(rank for period in periods for rank in period)])
    period_from = np.full(len(borders), DROPPED, np.uint8)
    for index, (first, last) in enumerate(periods):
        period_from[(first <= borders) & (borders < last)] = index
    times = population.times
    sizes = np.diff([*map(times.rows_before, borders.tolist()), population.rows])
    stretch = _Stretches(times.of_rows, np.array(times.instants[borders[1:] - 1]), sizes)
    by_time, groups = Lookup(stretch, period_from), population.groups
    if not groups:
        return by_time
    part = by_time.for_block(0, population.rows).values(0, population.rows)
    earliest = np.full(len(groups), DROPPED, np.uint8)
    np.minimum.at(earliest, groups.codes, part)
    is_later = (part != earliest[groups.codes]) & (part != DROPPED)
    if is_later.any():
        rows = counted(int(is_later.sum()), "held-out row")
        seen = counted(int(np.count_nonzero(tabulate(groups.codes[is_later], len(groups)))), "group")
        where = " and ".join(describe_time(times, first) for first, _ in periods[1:])
        warn(f"dropped {rows} of {seen} already seen before the cut at {where}")
    return Stored(np.where(is_later, np.uint8(DROPPED), part))


def training_period(times: Times, cut: int, gap: Duration | None, window: Duration | None = None) -> tuple[int, int]:
    times = times.on_the_calendar()
    end = gap.before(times, instant_at(times, cut)) if gap else instant_at(times, cut)
    return times_before(times, window.before(times, end)) if window else 0, times_before(times, end)


def fold_periods(times: Times, folds: int, horizon: Duration | None, step: Duration | None) -> list[tuple[int, int]]:
    """The held-out period of each fold."""
    distinct = len(times.instants)
    if distinct <= folds:
        raise Error(
            f"{folds} time folds need {folds + 1} distinct times, and there are {distinct}. Give a smaller `folds`."
        )
    if horizon:
        periods = [_period(times.on_the_calendar(), horizon, step or horizon, back) for back in reversed(range(folds))]
    else:
        size, longer = divmod(distinct, folds + 1)
        periods = list(pairwise(block * size + min(block, longer) for block in range(1, folds + 2)))
    for fold, (first, last) in enumerate(periods, 1):
        if not 0 < first < last:
            lack = "hold out" if first else "train on"
            raise Error(f"fold {fold} has no rows to {lack}. Change `horizon`, or give a smaller `folds`.")
        if fold > 1 and periods[fold - 2] == (first, last):
            raise Error(f"folds {fold - 1} and {fold} would hold out the same rows. Give a longer `step`.")
    return periods


def _period(times: Times, horizon: Duration, step: Duration, back: int) -> tuple[int, int]:
    """The one that ends so many steps before the last time."""
    latest = instant_at(times, -1)
    end = step.before(times, latest, back)
    start = horizon.before(times, end)
    if horizon.months and step.months:  # We go back in one step, or a short month on the way would move the day.
        start = replace(horizon, months=horizon.months + step.months * back).before(times, latest)
    return times_before(times, start, inclusive=True), times_before(times, end, inclusive=True)
