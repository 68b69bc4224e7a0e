"""The rules of `spelling.py`, applied to a column that is already in memory."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.expressions import CELLS, evaluated
from sampkit.core.text import as_text, to_text
from sampkit.parsing.spelling import MOMENT, Spelling, plain_moment, to_number


def _are_digits(text: pl.Series) -> bool:
    if text.dtype != pl.String or text.null_count() or not len(text) or not text[0].isdigit():
        return False
    offsets, data = bytes_of(text)
    return bool(np.diff(offsets).all() and data.min() >= ord("0") and data.max() <= ord("9"))


def bytes_of(text: pl.Series) -> tuple[Array, Array]:
    """Where each cell starts, and the last one ends, in their UTF-8 end to end."""
    array = text.to_arrow(compat_level=pl.CompatLevel.oldest())
    offsets = np.frombuffer(array.buffers()[1], np.int64)[array.offset : array.offset + len(array) + 1]
    return offsets - offsets[0], np.frombuffer(array.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def as_labels(text: pl.Series, spelling: Spelling) -> pl.Series:
    if not spelling.missing_numbers and _are_digits(text):  # Ids are often digits, which no rule changes.
        return text
    return evaluated(spelling.label(CELLS), evaluated(spelling.tidied(CELLS), text))


def as_numbers(cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Null where a cell is missing, or no finite number."""
    return evaluated(spelling.number(CELLS, cells.dtype).fill_nan(None), cells)


def as_values(cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Typed numbers and times stay as they are, and all else becomes labels. What is missing is null."""
    if not (cells.dtype.is_numeric() or is_time(cells.dtype)):
        return as_labels(as_text(cells), spelling)
    return evaluated(pl.when(~spelling.lacks_value(CELLS, cells.dtype)).then(CELLS), cells)


def is_time(kind: pl.DataType) -> bool:
    return kind in (pl.Date, pl.Datetime)


def stacked(columns: Sequence[pl.Series]) -> pl.Series:
    """One column below the other. Cells of different types can only meet as text."""
    if len({column.dtype for column in columns}) > 1:
        columns = [as_text(column) for column in columns]
    return pl.concat(columns)


def is_missing(cells: pl.Series, spelling: Spelling) -> pl.Series:
    if not spelling.missing_numbers and _are_digits(cells):
        return cells.is_null()
    return evaluated(spelling.lacks_value(CELLS, cells.dtype), cells)


def value_of(values: pl.Series) -> pl.Series:
    """The numbers among labels or typed values."""
    if values.dtype == pl.Float64 or values.dtype.is_integer():
        return values.cast(pl.Float64)
    return evaluated(to_number(to_text(CELLS, values.dtype)), values)


def plain_moments(labels: pl.Series) -> pl.Series:
    return evaluated(plain_moment(CELLS), labels) if labels.str.contains(MOMENT).any() else labels


def as_typed(argument: str) -> str:
    """Under an ASCII locale, an argument arrives as escaped bytes."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def typed_label(argument: str, spelling: Spelling) -> str:
    """A label given in an option, read as the cells are."""
    label: str | None = as_labels(pl.Series([as_typed(argument)]), spelling)[0]
    return label or argument
