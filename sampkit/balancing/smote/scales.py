"""Numbers and dates as whole steps for SMOTE to interpolate, and the way back to the column's own spelling."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from sampkit.balancing.smote.profiles import Profile
from sampkit.core.arrays import Array
from sampkit.core.text import as_text
from sampkit.parsing.cell_values import as_numbers, is_missing
from sampkit.parsing.dates import TimeError, parse_dates
from sampkit.parsing.spelling import Spelling

_MOST_DIGITS = 12
_OPEN_END = float(np.datetime64("9999-01-01", "us").astype(np.int64))  # stands for "no end yet", so it is no distance
_DAYS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%-m/%-d/%Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%Y%m%d",
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", "T%H:%M:%S", "T%H:%M:%SZ", "T%H:%M:%S+00:00")


@dataclass(frozen=True)
class Scale:
    values: Array  # NaN where missing
    steps: Array  # the values in whole steps of the column's precision
    step: float
    dithered: bool  # steps are coarse, so round at random
    form: "Digits | str | None"  # of a number, or a date's pattern; None if the column's spelling cannot be imitated


class Digits(NamedTuple):
    decimals: int
    padded: int  # the decimals that are written even if they are 0
    mark: str


def spelt(scales: Sequence[Scale], steps: Sequence[Array]) -> list[pl.Series]:
    """Each column's steps as text. Numbers of one form go end to end, so that a wide table costs only its cells."""
    places: dict[Digits | str | None, list[int]] = {}
    for place, scale in enumerate(scales):
        places.setdefault(scale.form, []).append(place)
    texts: dict[int, pl.Series] = {}
    for form, own in places.items():
        if isinstance(form, Digits):
            text = _in_digits(np.concatenate([steps[place] for place in own]), form)
        else:
            text = _as_dates(np.concatenate([steps[place] * scales[place].step for place in own]), form or "")
        texts |= {place: text.slice(number * len(steps[0]), len(steps[0])) for number, place in enumerate(own)}
    return [texts[place] for place in range(len(scales))]


def _in_digits(steps: Array, form: Digits) -> pl.Series:
    text = as_text(pl.Series(steps / 10.0**form.decimals + 0.0))
    if form.padded:
        whole, fraction = text.str.split_exact(".", 1).struct.unnest()
        text = whole + "." + fraction.fill_null("").str.pad_end(form.padded, "0")
    return text if form.mark == "." else text.str.replace(".", form.mark, literal=True)


def _as_dates(micros: Array, pattern: str) -> pl.Series:
    return pl.Series(micros).cast(pl.Int64, strict=False).cast(pl.Datetime("us")).dt.to_string(pattern)


def number_scale(cells: pl.Series, profile: Profile, spelling: Spelling) -> Scale:
    values = as_numbers(cells, spelling).to_numpy()
    room = max(0, _MOST_DIGITS - 1 - math.floor(math.log10(max(-profile.lowest, profile.highest))))
    decimals = 0 if profile.whole else min(profile.most_decimals, room, 300)
    mark = "," if spelling.decimal_comma and cells.dtype == pl.String else "."
    form = Digits(decimals, min(profile.least_decimals, room), mark)
    return Scale(values, np.rint(values * 10.0**decimals), 10.0**-decimals, profile.whole, form)


def date_scale(text: pl.Series, spelling: Spelling) -> Scale | None:
    """None if these are not dates, or are ambiguous: as a category, such a date is still a date."""
    text = text.str.strip_chars().set(is_missing(text, spelling) | text.eq_missing("0"), None)
    if not text.count() or not text.str.contains(r"\d\d").all():
        return None
    try:
        values = parse_dates(text).cast(pl.Float64).to_numpy()
    except TimeError:
        return None

    step = next((unit for unit in (86_400e6, 60e6) if not np.nansum(values % unit)), 1e6)
    patterns = ("".join(pair) for pair in product(_DAYS, _CLOCKS))
    likely = (pattern for pattern in patterns if (_as_dates(values[:20], pattern) == text[:20]).all())
    pattern = next((pattern for pattern in likely if (_as_dates(values, pattern) == text).all()), None)
    values = np.where(values < _OPEN_END, values, np.nan)
    return Scale(values, values / step, step, True, pattern) if pattern else Scale(values, values, 1, True, None)
