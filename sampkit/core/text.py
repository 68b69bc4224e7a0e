"""The one text of a typed or coded value, for messages, for text formats and for the hash of a key."""

from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrow import as_series
from sampkit.core.expressions import CELLS, evaluated

_ROWS_A_LABEL, _FEW_ROWS = 8, 500
_LEAST_WITHOUT_EXPONENT = 1e-4  # Polars may give a smaller number one.
_LEAST_IN_FULL, _MOST_IN_FULL = 1e-30, 1e30  # We write only the numbers beyond these with an exponent.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_895  # They are 0001-01-01 and 9999-12-30, counted from 1970.


def as_text(cells: pl.Series) -> pl.Series:
    return cells if cells.dtype == pl.String else evaluated(to_text(CELLS, cells.dtype), cells)


def to_text(cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """The shortest exact decimal, or ISO 8601."""
    if kind.is_float():
        return cells.map_batches(_of_floats, pl.String, is_elementwise=True)
    if isinstance(kind, pl.Datetime | pl.Time):
        is_zoned = bool(getattr(kind, "time_zone", None))
        if isinstance(kind, pl.Time):
            spelt = cells.dt.to_string("%H:%M:%S%.9f")
        else:
            in_utc = cells.to_physical().cast(pl.Datetime(kind.time_unit))
            spelt = in_utc.map_batches(_of_moments, pl.String, is_elementwise=True)
        spelt = spelt.str.strip_chars_end("0").str.strip_suffix(".")
        return spelt + "Z" if is_zoned else spelt
    return decoded(cells, kind)[0].cast(pl.String)


def _of_floats(numbers: pl.Series) -> pl.Series:
    """Only whole numbers and tiny ones need more than Polars' own text."""
    text, values = numbers.cast(pl.String), numbers.to_numpy()
    with np.errstate(invalid="ignore"):  # Some kinds of NaN signal when they are rounded.
        odd = np.flatnonzero((values == np.rint(values)) | (np.abs(values) < _LEAST_WITHOUT_EXPONENT))
    if len(odd) == len(text):
        return _without_exponents(text.str.strip_suffix(".0"))
    return text.scatter(odd, _without_exponents(text[odd].str.strip_suffix(".0"))) if len(odd) else text


def _of_moments(moments: pl.Series) -> pl.Series:
    """With a fraction of a second. Arrow is four times as quick, but spells only years of four digits as ISO does."""
    days = moments.dt.epoch("d")
    if (days < _FIRST_DAY).any() or (days > _LAST_DAY).any():
        return moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.9f")
    return as_series(moments.to_arrow().cast(pa.string())).str.replace(" ", "T", literal=True)


def shortest_decimal(number: float) -> str:
    is_usual = not number or _LEAST_IN_FULL <= abs(number) < _MOST_IN_FULL
    return np.format_float_positional(number, trim="-") if is_usual else repr(number)


def _without_exponents(numbers: pl.Series) -> pl.Series:
    """As `shortest_decimal` writes them."""
    if not len(odd := numbers.str.contains("e", literal=True).arg_true()):
        return numbers
    parts = CELLS.str.split_exact("e", 1).struct
    mantissa, exponent = parts.field("field_0"), parts.field("field_1").cast(pl.Int64)
    sign = pl.when(mantissa.str.starts_with("-")).then(pl.lit("-")).otherwise(pl.lit(""))
    digits = mantissa.str.strip_prefix("-").str.replace(".", "", literal=True)
    small = pl.lit("0.") + digits.str.pad_start((digits.str.len_bytes() - exponent - 1).clip(0), "0")
    large = digits.str.pad_end((exponent + 1).clip(0), "0")
    plain = sign + pl.when(exponent < 0).then(small).otherwise(large)
    is_usual = CELLS.cast(pl.Float64).abs().is_between(_LEAST_IN_FULL, _MOST_IN_FULL, closed="left")
    spelt = pl.when(is_usual).then(plain).otherwise(CELLS)
    return numbers.scatter(odd, evaluated(spelt, numbers[odd]))


def shortest_between(low: float, high: float) -> float:
    """The number from `low` to `high` that has the fewest digits."""
    if low <= 0 <= high:
        return 0.0
    rounded = (float(f"{each:.{digits}e}") for digits in range(17) for each in (low / 2 + high / 2, low, high))
    return next(each for each in rounded if low <= each <= high)


def coded(labels: pl.Series, codes: pl.Series) -> pl.Series:
    """The label that each code points at. Where many rows have few texts, it is an Enum, and so stays coded."""
    if labels.dtype == pl.String and len(codes) > _ROWS_A_LABEL * len(labels) + _FEW_ROWS:
        labels = labels.cast(_enum_of(frozenset(labels.to_list()) - {None}))
    return labels.gather(codes)  # Indexing would fail on codes that are all null.


@lru_cache(16)
def _enum_of(labels: frozenset[str]) -> pl.Enum:
    """A column's blocks mostly have the same labels."""
    return pl.Enum(sorted(labels))


def decoded(cells: pl.Expr, kind: pl.DataType) -> tuple[pl.Expr, pl.DataType]:
    """An Enum as text, and any other column as it is; with its type. A cast would take four times as long."""
    if isinstance(kind, pl.Enum):
        return pl.lit(kind.categories).gather(cells.to_physical()), pl.String()
    return cells, kind


def uncoded_cells(cells: pl.Series) -> pl.Series:
    """The same for cells that are in memory."""
    return cells.dtype.categories[cells.to_physical()] if isinstance(cells.dtype, pl.Enum) else cells
