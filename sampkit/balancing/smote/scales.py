"""Numbers and dates as whole steps for SMOTE to interpolate, and the way back to the column's own spelling."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from sampkit.balancing.smote.profiles import Profile, decimals_that_fit
from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen
from sampkit.core.text import as_text
from sampkit.parsing.cell_values import as_numbers, as_values, is_time
from sampkit.parsing.dates import certain_dates
from sampkit.parsing.spelling import Spelling

# This date stands for "no end yet", so it gives no distance.
_OPEN_END = float(np.datetime64("9999-01-01", "us").astype(np.int64))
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


@frozen
class Scale:
    values: Array  # A missing value is NaN.
    steps: Array  # The values are counted here in whole steps of the column's precision.
    step: float
    dithered: bool  # Coarse steps are rounded at random.
    form: "Form | None"  # It is None if the column's spelling cannot be imitated.


class Digits(NamedTuple):
    decimals: int
    padded: int  # This many decimals are written even if they are 0.
    mark: str


class Typed(NamedTuple):
    kind: pl.DataType
    decimals: int = 0


Form = Digits | Typed | str  # A text is the pattern of a date.


def cells_at(scales: Sequence[Scale], steps: Sequence[Array]) -> list[pl.Series]:
    """Each column's steps as cells. Those of one form go end to end, so that a wide table costs only its cells."""
    places: dict[Form, list[int]] = {}
    for place, scale in enumerate(scales):
        places.setdefault(scale.form or Typed(pl.Float64()), []).append(place)
    found: dict[int, pl.Series] = {}
    for form, own in places.items():
        stack = np.concatenate([steps[place] for place in own])
        if isinstance(form, Digits):
            cells = _in_digits(stack, form)
        elif isinstance(form, Typed) and not is_time(form.kind):
            cells = pl.Series(stack / 10.0**form.decimals + 0.0).cast(form.kind, strict=False)
        else:
            micros = stack * np.repeat([scales[place].step for place in own], len(steps[0]))
            cells = _as_times(micros).cast(form.kind) if isinstance(form, Typed) else _as_dates(micros, form)
        found |= {place: cells.slice(number * len(steps[0]), len(steps[0])) for number, place in enumerate(own)}
    return [found[place] for place in range(len(scales))]


def _in_digits(steps: Array, form: Digits) -> pl.Series:
    text = as_text(pl.Series(steps / 10.0**form.decimals + 0.0))
    if form.padded:
        coarse = 10.0 ** max(form.decimals - form.padded + 1, 0)  # Its multiples have too few decimals.
        short = np.flatnonzero(np.rint(steps / coarse) * coarse == steps)
        whole, fraction = text.gather(short).str.split_exact(".", 1).struct.unnest()
        text = text.scatter(short, whole + "." + fraction.fill_null("").str.pad_end(form.padded, "0"))
    return text if form.mark == "." else text.str.replace(".", form.mark, literal=True)


def _as_times(micros: Array) -> pl.Series:
    return pl.Series(micros).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))


def _as_dates(micros: Array, pattern: str) -> pl.Series:
    return _as_times(micros).dt.to_string(pattern)


def number_scale(cells: pl.Series, profile: Profile, spelling: Spelling) -> Scale:
    values, room = as_numbers(cells, spelling).to_numpy(), decimals_that_fit(max(-profile.lowest, profile.highest))
    decimals = 0 if profile.whole else min(profile.most_decimals, room)
    form: Form = Typed(cells.dtype, decimals)
    if cells.dtype == pl.String:
        form = Digits(decimals, min(profile.least_decimals, room), "," if spelling.decimal_comma else ".")
    return Scale(values, np.rint(values * 10.0**decimals), 10.0**-decimals, profile.whole, form)


def date_scale(cells: pl.Series, spelling: Spelling) -> Scale | None:
    """None if these are not dates, or are ambiguous: as a category, such a date is still a date."""
    dates = as_values(cells, spelling)
    if not is_time(dates.dtype):
        dates = as_text(dates).replace("0", None)
    # Months such as 202401 get no pattern below, so a new row takes the nearer end.
    moments = certain_dates(dates.str.replace(r"^(\d{4})(\d\d)$", "$1-$2") if dates.dtype == pl.String else dates)
    if moments is None or not moments.count():
        return None
    values = moments.cast(pl.Float64).to_numpy()
    step = next((unit for unit in (86_400e6, 60e6) if not np.nansum(values % unit)), 1e6)
    form: Form | None = None if np.nansum(values % step) else Typed(dates.dtype)
    if dates.dtype == pl.String:
        patterns = ("".join(pair) for pair in product(_DAYS, _CLOCKS))
        likely = (pattern for pattern in patterns if (_as_dates(values[:20], pattern) == dates[:20]).all())
        form = next((pattern for pattern in likely if (_as_dates(values, pattern) == dates).all()), None)
    values = np.where(values < _OPEN_END, values, np.nan)
    return Scale(values, values / step, step, True, form) if form else Scale(values, values, 1, True, None)
