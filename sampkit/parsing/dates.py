"""Dates and times in any spelling that their column makes unambiguous."""

import re
from collections.abc import Callable
from contextlib import suppress

import polars as pl
import pyarrow as pa

from sampkit.core.arrow import as_series
from sampkit.core.errors import quoted
from sampkit.parsing.time_formats import by_pattern

DATELIKE = r"\d[-/. ]\w+[-/. ]\d|\d,? \d{4}|^\w{3,9} \d{4}$|^(19|20)\d\d(-0[1-9]|-1[0-2]|-?Q[1-4]|-W\d\d)$"
# These fit what comes before a time's first colon, and what comes after it.
_UP_TO_THE_HOUR = r"(?i)^(?<date>.*?)(?:T|,?\s+)(?<hour>[0-9]{1,2})$"
_FROM_THE_MINUTE = (
    r"(?i)^(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?"
    r"\s*(?<half>[ap]m)?\s*(?<utc>Z|UTC|GMT)?\s*"
    r"(?:(?<sign>[-+])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?$"
)
# ISO 8601 also allows 20240131T101500Z, and an hour alone.
_COMPACT_CLOCKS = (
    (r"(\d)T(\d\d)(\d\d)(\d\d)", "${1}T$2:$3:$4"),
    (r"(\d)T(\d\d)(\d\d)", "${1}T$2:$3"),
    (r"(\d)T(\d\d)(Z|[-+]|$)", "${1}T$2:00$3"),
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(?P<zone>Z|[-+]\d\d(:?\d\d)?)?")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Spellings that mean one thing, once punctuation has become spaces: (shape, format).
_CERTAIN = (
    (r"\d{4} \d\d? \d\d?", "%Y %m %d"),
    (r"\d{8}", "%Y%m%d"),
    (r"\d{4} w\d\d \d", "%G w%V %u"),
    (r"\d{4} \d{3}", "%Y %j"),
    (r"\d{4} [a-z]{3} \d\d?", "%Y %b %d"),
    (r"\d\d? [a-z]{3} \d{4}", "%d %b %Y"),
    (r"[a-z]{3} \d\d? \d{4}", "%b %d %Y"),
    (r"\d\d? [a-z]{3} \d\d", "%d %b %y"),
    (r"[a-z]{3} \d\d? \d\d", "%b %d %y"),
)
_LONG, _SHORT = r"\d\d? \d\d? \d{4}", r"\d\d? \d\d? \d\d"
_READINGS = (
    ((_LONG, "%d %m %Y"), (_SHORT, "%d %m %y")),
    ((_LONG, "%m %d %Y"), (_SHORT, "%m %d %y")),
    ((r"\d\d \d\d \d\d", "%y %m %d"),),
)


class TimeError(Exception):
    def __init__(self, where: pl.Series, problem: str) -> None:
        self.where, self.problem = where.fill_null(False), problem


def _refuse(where: pl.Series, problem: str) -> None:
    if where.any():
        raise TimeError(where, problem)


def _with_whole_years(spelt: pl.Series) -> pl.Series:
    """Quarters and months such as Q3-92, 92Q3 and Jan-92. With a space, "Jan 12" may as well be a day."""
    forms = rf"(?i)^(?:(?<a>q[1-4])[-/ ']{{0,2}}|(?<b>(?:{_MONTH})[a-z]*)(?<mark>[-/. ']{{0,2}}))(?<year>\d\d)$"
    parts = spelt.str.replace(r"(?i)^(\d\d)[- ]?(q[1-4])$", "$2 $1").str.extract_groups(forms).struct.unnest()
    year = parts["year"].cast(pl.Int64)
    if not year.count():
        return spelt
    if not ((year > 31) | (year == 0)).any():
        _refuse(
            parts["mark"].str.contains("^[. ]+$"),
            "which could be a day or a year. Say which, as in `time_format='%b %y'`",
        )
    if (year == 69).any() and (year == 70).any():
        _refuse(year == 69, "which would be read as 2069, though 70 is 1970. Write the years in full")
    return (
        parts["a"].fill_null(parts["b"]) + " " + (year + 1900 + 100 * (year < 70).cast(pl.Int64)).cast(pl.String)
    ).fill_null(spelt)


def _parse_days(spelt: pl.Series) -> pl.Series:
    """Dates without a clock, as microseconds. One order of day and month must fit the whole column."""
    spelt = _with_whole_years(spelt.str.replace(r"(?i)^([1-4])q[- ]?(\d\d|\d{4})$", "q$1 $2"))
    distinct = spelt.drop_nulls().unique(maintain_order=True)
    words = (
        distinct.str.to_lowercase()
        .str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "")
        .str.replace(rf"({_MONTH})[a-z]*", " $1 ")
        .str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
        .str.replace(r"^(\d{4})-?(w\d\d)-?(\d)$", "$1 $2 $3")
        .str.replace(r"^(\d{4})-?(w\d\d)$", "$1 $2 1")
        .str.replace(r"^(\d{4})m(\d\d?)$", "$1 $2")
        .str.replace_all(r"[-/.,\s]+", " ")
        .str.strip_chars()
        .str.replace_many(["q1", "q2", "q3", "q4"], [" 1", " 4", " 7", " 10"])
        .str.replace("  ", " ", literal=True)
        .str.strip_chars()
        .str.replace(r"^(\d{4}) (\d\d?|[a-z]{3})$|^(\w{1,3}) (\d{4})$", "$1$4 $2$3 1")  # A month means its first day.
    )

    def read(spellings: tuple[tuple[str, str], ...]) -> pl.Series:
        tries = [pl.when(words.str.contains(f"^{s}$")).then(words.str.to_date(f, strict=False)) for s, f in spellings]
        return pl.select(pl.coalesce(tries).cast(pl.Datetime("us")).cast(pl.Int64)).to_series()

    certain = read(_CERTAIN)
    readings = sorted((certain.fill_null(read(reading)) for reading in _READINGS), key=pl.Series.null_count)
    days = spelt.replace_strict(distinct, readings[0], default=None)
    _refuse(days.is_null() & spelt.is_not_null(), "which is not a date or a number. Correct it, or add `time_format`")
    mark = next((mark for mark in "-./" if mark in distinct[0]), " ")
    year = "%Y" if re.search(r"\d{4}", distinct[0]) else "%y"
    examples = f"`time_format='%d{mark}%m{mark}{year}'` or '%m{mark}%d{mark}{year}'"
    for rival in readings[1:]:
        if not rival.null_count():
            _refuse(
                spelt.is_in(distinct.filter(rival != readings[0]).implode()),
                f"which could be day-first or month-first. Say which, as in {examples}",
            )
    return days


def parse_dates(text: pl.Series, pattern: str | None = None) -> pl.Series:
    """Microseconds since 1970, in UTC where there is a zone."""
    if pattern:
        moments = by_pattern(text, pattern)
        problem = f"which does not fit `time_format={quoted(pattern)}`"
        if re.search("(?<!%)[A-Z]{3}", pattern):
            problem += ". A zone's name does not tell its offset, so with several, write them like -0500 and use %z"
        _refuse(moments.is_null() & text.is_not_null(), problem)
        return moments
    dates, clocks, zoned = split_clocks(text)
    if zoned.any():
        _refuse(~zoned & text.is_not_null(), "which has no time zone, though other rows do. Give all or none a zone")
    return _parse_days(dates) + clocks


def parse_iso(text: pl.Series) -> tuple[pl.Series, bool] | None:
    """Microseconds and whether they have a zone, if all cells have a usual form of ISO 8601.

    Arrow reads those eight times as fast as Polars does.
    """
    if not (first := _ISO.fullmatch("".join(text.drop_nulls().head(1)))):
        return None
    cells, zone = text.to_arrow(), "UTC" if first["zone"] else None
    for unit, per_microsecond in (("us", 1), ("ns", 1000)):
        with suppress(pa.ArrowInvalid):
            return as_series(cells.cast(pa.timestamp(unit, zone)).view(pa.int64())) // per_microsecond, bool(zone)
    return None


def split_clocks(text: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Each cell's date as it is spelt, the microseconds from midnight in UTC, and whether it has a zone."""
    if text.str.contains(r"\dT\d\d([^:]|$)").any():
        for compact, usual in _COMPACT_CLOCKS:
            text = text.str.replace(compact, usual)
    before, after = text.str.splitn(":", 2).struct.unnest()
    dates, hours = _for_each_distinct(_dates_and_hours, before)
    micros, is_past_noon, zoned, is_impossible = _for_each_distinct(_rest_of_clocks, after)
    has_clock = hours.is_not_null() & micros.is_not_null()
    _refuse(has_clock & ((hours > 24) | is_impossible), "which is not a time of day. Correct it")
    hours = (hours % 12 + 12 * is_past_noon.cast(pl.Int64)).fill_null(hours)
    return dates.zip_with(has_clock, text), (hours * 3600 * 10**6 + micros).fill_null(0), has_clock & zoned


def _for_each_distinct(read: Callable[[pl.Series], list[pl.Series]], text: pl.Series) -> list[pl.Series]:
    """Even where times never repeat, their halves do."""
    encoded = text.to_arrow().dictionary_encode(null_encoding="encode")
    codes = as_series(encoded.indices).cast(pl.UInt32)
    return [column[codes] for column in read(as_series(encoded.dictionary))]


def _dates_and_hours(text: pl.Series) -> list[pl.Series]:
    dates, hours = text.str.extract_groups(_UP_TO_THE_HOUR).struct.unnest()
    return [dates, hours.cast(pl.Int64)]


def _rest_of_clocks(text: pl.Series) -> list[pl.Series]:
    """The microseconds past the hour in UTC, and whether each says pm, has a zone, and is no time at all."""
    parts = text.str.extract_groups(_FROM_THE_MINUTE).struct.unnest()

    def number(name: str) -> pl.Series:
        return parts[name].cast(pl.Int64).fill_null(0)

    zone = (number("zone_hour") * 60 + number("zone_minute")) * (1 - 2 * (parts["sign"] == "-").cast(pl.Int64))
    seconds = (parts["minute"].cast(pl.Int64) - zone.fill_null(0)) * 60 + number("second")
    fraction = parts["fraction"].str.slice(0, 6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    return [
        seconds * 10**6 + fraction,
        parts["half"].str.to_lowercase() == "pm",
        parts["utc"].is_not_null() | parts["sign"].is_not_null(),
        (number("minute") > 59) | (number("second") > 60),
    ]


def certain_dates(values: pl.Series) -> pl.Series | None:
    """Microseconds of typed times, or of labels whose spelling leaves no doubt."""
    if values.dtype != pl.String:
        return values.dt.epoch("us")
    if not values.count():
        return None
    if iso := parse_iso(values):
        return iso[0]
    try:
        return parse_dates(values)
    except TimeError:
        return None
