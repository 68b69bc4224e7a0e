"""Cutting along time: the past trains, the future is held out."""

import calendar
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from fractions import Fraction

import numpy as np

from sampkit.core.arrays import Array, tabulate
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.labels import Times
from sampkit.core.notes import note
from sampkit.core.plans import PerRow
from sampkit.designs.population import Population

DROPPED = 255
_EPOCH, _MICROSECOND, _DAY = datetime(1970, 1, 1), timedelta(microseconds=1), 86_400_000_000
_MICROS = {
    "ms": 1000,
    "s|sec|second": 10**6,
    "m|min|minute": 60 * 10**6,
    "h|hour": 3600 * 10**6,
    "d|day": _DAY,
    "w|week": 7 * _DAY,
}
_MONTHS = {"mo|month": 1, "q|quarter": 3, "y|year": 12}


class Span:
    """A length of time as typed: 7d or 3mo for dates, a plain number for numbers."""

    def __init__(self, text: str | None, flag: str, times: Times) -> None:
        self._months, self._amount = 0, Fraction(0)
        if text is None or text == "0":
            return
        match = re.fullmatch(r"(\d{1,20}(?:\.\d{1,20})?)\s*([a-z]*)", text.strip().lower())
        if not match or bool(match[2]) != times.dated:
            form = "a length with a unit, such as 7d, 12h, 2w, 3mo or 1y" if times.dated else "a plain number"
            kind = "dates" if times.dated else "numbers"
            raise Error(f"{flag}: {quoted(text)} will not do. The --time column holds {kind}: give {form}.")
        amount, unit = Fraction(match[1]), match[2]
        micros, months = (
            next((size for names, size in units.items() if re.fullmatch(f"({names})s?", unit)), 0)
            for units in (_MICROS, _MONTHS)
        )
        if unit == "m" and not (times.instants % _DAY).any():
            raise Error(f"{flag}: {text} could be minutes or months. Write {match[1]}mo or {match[1]}min.")
        if unit and not (micros or (months and (amount * months).denominator == 1)):
            raise Error(f"{flag}: {quoted(text)} will not do. Use s, min, h, d or w, or whole mo, q or y.")
        self._amount, self._months = amount * micros if unit else amount, 0 if micros else int(amount * months)

    def before(self, instant: Fraction, repeats: int = 1) -> Fraction:
        if not self._months:
            return instant - self._amount * repeats
        moment = _EPOCH + int(instant) * _MICROSECOND
        year, month = divmod(max(moment.year * 12 + moment.month - 1 - self._months * repeats, 12), 12)
        last_day = calendar.monthrange(year, month + 1)[1]
        at_month_end = moment.day == calendar.monthrange(moment.year, moment.month)[1]
        earlier = moment.replace(year, month + 1, last_day if at_month_end else min(moment.day, last_day))
        return Fraction((earlier - _EPOCH) // _MICROSECOND)


def instant_at(times: Times, rank: int) -> Fraction:
    return Fraction(str(times.instants[rank]))  # through text, so that 0.3 - 0.1 is 0.2


def times_before(times: Times, instant: Fraction, inclusive: bool = False) -> int:
    """How many of the distinct times lie before an instant."""
    if instant < instant_at(times, 0):
        return 0
    if times.instants.dtype.kind == "f":
        return int(np.searchsorted(times.instants, float(instant), "right" if inclusive else "left"))
    whole = instant.numerator // instant.denominator
    return int(np.searchsorted(times.instants, whole, "right" if inclusive or whole != instant else "left"))


def describe_time(times: Times, rank: int) -> str:
    if not times.dated:
        return str(times.instants[rank])
    return str(np.datetime64(int(times.instants[rank]), "us")).rstrip("0").rstrip(".").removesuffix("T00:00:00")


def nearest_cuts(sizes: Array, counts: Sequence[int], noun: str) -> list[int]:
    """Where to cut a sequence of units so that each part has one, and about its count of rows."""
    if len(sizes) < len(counts):
        raise Error(f"{len(counts)} parts need as many {noun}s, and there are only {len(sizes)}. Use fewer parts.")
    ends, cuts = np.cumsum(sizes), [0]
    for index, wanted in enumerate(np.cumsum(counts)[:-1]):
        nearest = int(np.argmin(np.abs(ends - wanted))) + 1
        cuts.append(min(max(nearest, cuts[-1] + 1), len(sizes) - (len(counts) - 1 - index)))
    return [*cuts, len(sizes)]


def parts_in_time(population: Population, periods: Sequence[tuple[int, int]]) -> PerRow:
    """Each row's period, or DROPPED. A period is a range of the distinct times."""
    assert population.times
    codes, groups = population.times.codes, population.groups

    def by_time(start: int, stop: int) -> Array:
        part, rank = np.full(stop - start, DROPPED, np.uint8), codes[start:stop]
        for index, (first, last) in enumerate(periods):
            part[(rank >= first) & (rank < last)] = index
        return part

    if not groups:
        return by_time
    part = by_time(0, population.rows)
    straddles = sum(tabulate(groups.codes[part == index], len(groups)) > 0 for index in range(len(periods))) > 1
    straddling = np.asarray(straddles)
    if straddling.any():
        rows = int(np.count_nonzero(straddling[groups.codes] & (part != DROPPED)))
        where = " and ".join(describe_time(population.times, first) for first, _ in periods[1:])
        note(
            f"dropped {counted(int(straddling.sum()), 'group')} ({counted(rows, 'row')}) straddling the cut at {where}"
        )
    return lambda start, stop: np.where(straddling[groups.codes[start:stop]], np.uint8(DROPPED), by_time(start, stop))


def training_period(times: Times, cut: int, gap: Span, window: Span | None = None) -> tuple[int, int]:
    end = gap.before(instant_at(times, cut))
    return times_before(times, window.before(end)) if window else 0, times_before(times, end)


def fold_periods(times: Times, folds: int, horizon: Span | None) -> list[tuple[int, int]]:
    """The held-out period of each fold."""
    distinct = len(times.instants)
    if distinct <= folds:
        raise Error(f"{folds} time folds need {folds + 1} distinct times, and there are {distinct}. Give a smaller -k.")
    if horizon:
        latest = instant_at(times, -1)
        cuts = [times_before(times, horizon.before(latest, back), inclusive=True) for back in range(folds, -1, -1)]
    else:
        size, longer = divmod(distinct, folds + 1)
        cuts = [block * size + min(block, longer) for block in range(1, folds + 2)]
    for fold, (first, last) in enumerate(zip(cuts, cuts[1:]), 1):
        if not 0 < first < last:
            lack = "train on" if not first else "hold out"
            raise Error(f"fold {fold} has no rows to {lack}. Change --horizon, or give a smaller -k.")
    return list(zip(cuts, cuts[1:]))
