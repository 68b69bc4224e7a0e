"""Lengths of time: 7d or 3mo for dates, a plain number where the time column holds numbers."""

import calendar
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction

from sampkit.core.errors import Error, quoted
from sampkit.core.times import DAY, Times

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_MICROS = {
    "ms": 1000,
    "s|sec|second": 10**6,
    "m|min|minute": 60 * 10**6,
    "h|hour": 3600 * 10**6,
    "d|day": DAY,
    "w|week": 7 * DAY,
}
_MONTHS = {"mo|month": 1, "q|quarter": 3, "y|year": 12}


@dataclass(frozen=True)
class Duration:
    keyword: str
    text: str  # The text is kept as it was given.
    dated: bool
    amount: Fraction = Fraction(0)  # A dated amount is in microseconds.
    months: int = 0

    def check_fits(self, times: Times) -> None:
        if self.dated != times.dated and (self.amount or self.months):
            form = "a length with a unit, such as 7d, 12h, 2w, 3mo or 1y" if times.dated else "a plain number"
            kind = "dates" if times.dated else "numbers"
            raise Error(
                f"`{self.keyword}`: {quoted(self.text)} will not do. The `time` column holds {kind}: give {form}."
            )
        if (match := re.fullmatch(r"([\d.]+)\s*m", self.text.strip().lower())) and times.are_whole_days():
            raise Error(
                f"`{self.keyword}`: {self.text} could be minutes or months. Write {match[1]}mo or {match[1]}min."
            )

    def before(self, times: Times, instant: Fraction, repeats: int = 1) -> Fraction:
        """So many of these before an instant."""
        if self.months:
            return _months_before(instant, self.months * repeats, _latest_day(times))
        return instant - self.amount * repeats


def _months_before(instant: Fraction, months: int, latest_day: int) -> Fraction:
    """The end of a month leads to the end of a month."""
    moment = _EPOCH + int(instant) * _MICROSECOND
    year, month = divmod(max(moment.year * 12 + moment.month - 1 - months, 12), 12)
    at_month_end = moment.day == calendar.monthrange(moment.year, moment.month)[1]
    day = min(latest_day if at_month_end else moment.day, calendar.monthrange(year, month + 1)[1])
    return Fraction((moment.replace(year, month + 1, day) - _EPOCH) // _MICROSECOND)


def _latest_day(times: Times) -> int:
    """Monthly rows may be dated the 28th or the 30th, which some months end on by chance."""
    if len(times.instants) < 3 or not times.are_apart_by(27 * DAY):
        return 31
    days = (times.instants // DAY).astype("datetime64[D]")
    return max(28, int((days - days.astype("datetime64[M]")).astype(int).max()) + 1)


def read_duration(value: object, keyword: str) -> Duration:
    if isinstance(value, Duration):
        return value
    if isinstance(value, timedelta) and value >= timedelta(0):
        return Duration(keyword, str(value), True, Fraction(value // _MICROSECOND))
    match = re.fullmatch(r"(\d{1,20}(?:\.\d{1,20})?)\s*([a-z]*)", str(value).strip().lower())
    if match:
        amount, unit = Fraction(match[1]), match[2]
        if not unit:
            return Duration(keyword, str(value), False, amount)
        if micros := _size_of(unit, _MICROS):
            return Duration(keyword, str(value), True, amount * micros)
        if _size_of(unit, _MONTHS) and (months := amount * _size_of(unit, _MONTHS)).denominator == 1:
            return Duration(keyword, str(value), True, months=int(months))
    raise Error(
        f"`{keyword}`: {quoted(value)} will not do. Give a number and, for dates, a unit: s, min, h, d or w, or whole "
        "mo, q or y."
    )


def _size_of(unit: str, units: dict[str, int]) -> int:
    return next((size for names, size in units.items() if re.fullmatch(f"({names})s?", unit)), 0)
