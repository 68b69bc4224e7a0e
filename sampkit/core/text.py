"""The one text of a typed or coded value, for messages, for text formats and for the hash of a key."""

import numpy as np
import polars as pl

from sampkit.core.expressions import CELLS, evaluated

_ROWS_A_LABEL, _FEW_ROWS = 8, 500


def as_text(cells: pl.Series) -> pl.Series:
    return cells if cells.dtype == pl.String else evaluated(to_text(CELLS, cells.dtype), cells)


def to_text(cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """The shortest exact decimal, or ISO 8601."""
    if kind.is_float():
        shortest = cells.cast(pl.String).str.strip_suffix(".0")
        return shortest.map_batches(_without_exponents, pl.String, is_elementwise=True)
    if isinstance(kind, pl.Datetime | pl.Time):
        clock = "%H:%M:%S%.9f" if isinstance(kind, pl.Time) else "%Y-%m-%dT%H:%M:%S%.9f"
        is_zoned = bool(getattr(kind, "time_zone", None))
        spelt = (cells.dt.convert_time_zone("UTC") if is_zoned else cells).dt.to_string(clock)
        return spelt.str.strip_chars_end("0").str.strip_suffix(".") + ("Z" if is_zoned else "")
    return decoded(cells, kind)[0].cast(pl.String)


def shortest_decimal(number: float) -> str:
    return np.format_float_positional(number, trim="-") if not number or 1e-30 <= abs(number) < 1e30 else repr(number)


def _without_exponents(numbers: pl.Series) -> pl.Series:
    odd = numbers.filter(numbers.str.contains("e", literal=True)).unique()
    return numbers.replace(odd, pl.Series([shortest_decimal(float(number)) for number in odd])) if len(odd) else numbers


def shortest_between(low: float, high: float) -> float:
    """The number from `low` to `high` that has the fewest digits."""
    if low <= 0 <= high:
        return 0.0
    rounded = (float(f"{each:.{digits}e}") for digits in range(17) for each in (low / 2 + high / 2, low, high))
    return next(each for each in rounded if low <= each <= high)


def coded(labels: pl.Series, codes: pl.Series) -> pl.Series:
    """The label that each code points at. Where many rows have few texts, it is an Enum, and so stays coded."""
    if labels.dtype == pl.String and len(codes) > _ROWS_A_LABEL * len(labels) + _FEW_ROWS:
        labels = labels.cast(pl.Enum(labels.drop_nulls().unique(maintain_order=True)))
    return labels.gather(codes)


def decoded(cells: pl.Expr, kind: pl.DataType) -> tuple[pl.Expr, pl.DataType]:
    """An Enum as text, and any other column as it is; with its type. A cast would take four times as long."""
    if isinstance(kind, pl.Enum):
        return pl.lit(kind.categories).gather(cells.to_physical()), pl.String()
    return cells, kind
