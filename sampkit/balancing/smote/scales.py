"""Numbers and dates as whole steps for SMOTE to interpolate, and the way back to the column's own spelling."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from sampkit.balancing.smote.features import Profile
from sampkit.core.arrays import Array
from sampkit.io.rules import Spelling
from sampkit.io.times import TimeError, parse_dates
from sampkit.io.values import as_numbers, as_text, is_missing

_MOST_DIGITS = 12
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%-m/%-d/%Y", "%d %b %Y", "%d-%b-%Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", "T%H:%M:%S", "T%H:%M:%SZ", "T%H:%M:%S+00:00")


@dataclass(frozen=True)
class Scale:
    values: Array  # NaN where missing
    steps: Array  # the values in whole steps of the column's precision
    step: float
    dithered: bool  # steps are coarse, so round at random
    spell: Callable[[Array], pl.Series] | None  # from steps; None if the column's spelling cannot be imitated


def number_scale(cells: pl.Series, profile: Profile, spelling: Spelling) -> Scale:
    values = as_numbers(cells, spelling).to_numpy()
    room = max(0, _MOST_DIGITS - 1 - math.floor(math.log10(max(-profile.lowest, profile.highest))))
    decimals = 0 if profile.whole else min(profile.most_decimals, room, 300)
    padded = min(profile.least_decimals, room)
    with_comma = spelling.decimal_comma and cells.dtype == pl.String

    def spell(steps: Array) -> pl.Series:
        text = as_text(pl.Series(steps / 10.0**decimals + 0.0))
        if padded:
            whole, fraction = text.str.split_exact(".", 1).struct.unnest()
            text = whole + "." + fraction.fill_null("").str.pad_end(padded, "0")
        return text.str.replace(".", ",", literal=True) if with_comma else text

    return Scale(values, np.rint(values * 10.0**decimals), 10.0**-decimals, profile.whole, spell)


def date_scale(text: pl.Series, spelling: Spelling) -> Scale | None:
    """None if these are not dates, or are ambiguous: as a category, such a date is still a date."""
    text = text.str.strip_chars().set(is_missing(text, spelling), None)
    if not text.count() or not text.str.contains(r"\d\d").all():
        return None
    try:
        values = parse_dates(text).cast(pl.Float64).to_numpy()
    except TimeError:
        return None

    def spelt(micros: Array, pattern: str) -> pl.Series:
        return pl.Series(micros).cast(pl.Int64, strict=False).cast(pl.Datetime("us")).dt.to_string(pattern)

    step = next((unit for unit in (86_400e6, 60e6) if not np.nansum(values % unit)), 1e6)
    patterns = ("".join(pair) for pair in product(_DAYS, _CLOCKS))
    likely = (pattern for pattern in patterns if (spelt(values[:20], pattern) == text[:20]).all())
    if pattern := next((pattern for pattern in likely if (spelt(values, pattern) == text).all()), None):
        return Scale(values, values / step, step, True, lambda steps: spelt(steps * step, pattern))
    return Scale(values, values, 1, True, None)
