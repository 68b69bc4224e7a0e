"""Times by a pattern, with the meaning that Python's `strptime` gives it.

Polars is much faster, but has another dialect. It is used where the two agree, and for the directives that only it has.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import polars as pl

from sampkit.core.errors import Error

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DIFFERENT = {"%f", "%U", "%W", "%w", "%c", "%x", "%X"}
_UNIVERSAL = ("UTC", "GMT", "Z")


def by_pattern(text: pl.Series, pattern: str) -> pl.Series:
    """Microseconds since 1970, and null where a text does not fit."""
    directives = set(re.findall("%.", pattern.replace(".%f", "")))
    if not directives:
        raise Error("`time_format` has no directive. An example: '%d/%m/%Y %H:%M'.")
    moments = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    if not directives & _DIFFERENT:
        with suppress(pl.exceptions.PolarsError):
            times = text.str.to_datetime(pattern.replace(".%f", "%.f"), time_unit="us", strict=False)
            is_misread = times.dt.year() < 1000  # Python's %Y takes four digits.
            if "%y" in directives:
                is_misread |= times.dt.year() == 2069  # Python reads 69 as 1969.
            moments = times.cast(pl.Int64).set(is_misread.fill_null(False), None)
    left = (moments.is_null() & text.is_not_null()).arg_true()
    return moments.scatter(left, [_by_python(each, pattern) for each in text.gather(left)]) if len(left) else moments


def _by_python(text: str, pattern: str) -> int | None:
    try:
        time = datetime.strptime(text, pattern)
    except (ValueError, re.error):
        return None
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // timedelta(microseconds=1)


def with_named_zone(text: pl.Series, pattern: str) -> str:
    """The pattern with the first cell's zone in place of %Z.

    A name such as EST or IST does not tell an offset. If all rows have the same, their order is still certain.
    """
    if "%Z" not in re.findall("%.", pattern):
        return pattern
    words = re.findall("[A-Z]+", " ".join(text.head(1)))
    patterns = (pattern.replace("%Z", zone) for zone in (*_UNIVERSAL, *words))
    return next((each for each in patterns if by_pattern(text.head(1), each).count()), pattern.replace("%Z", "UTC"))
