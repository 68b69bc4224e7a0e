"""The rules of `spelling.py`, applied to a column that is already in memory."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.arrow import as_series
from sampkit.core.expressions import CELLS, evaluated
from sampkit.core.text import as_text, to_text
from sampkit.core.text_order import short_texts
from sampkit.parsing.spelling import MOMENT, Spelling, plain_moment, to_number

_SPACE, _LOWER_CASE = ord(" "), 0x20
_FIRST_OF_COMBINING_MARKS, _FIRST_OF_NO_BREAK_SPACE = "\u0300".encode()[0], "\u00a0".encode()[0]


def _may_change(text: pl.Series, spelling: Spelling) -> Array:
    """Marks the cells that some rule might trim, respell or take as missing. Most ids and words are none of them."""
    offsets, data = bytes_of(text)
    if spelling.missing_numbers or not len(data) or not "".join(spelling.missing).isascii():
        return np.ones(len(text), np.bool_)
    lengths = np.diff(offsets)
    first, last = data.take(offsets[:-1], mode="clip"), data.take(offsets[1:] - 1, mode="clip")
    marks = np.minimum(first, last) <= _SPACE
    if first.min() <= ord("9") and (spelling.decimal_comma or (data == ord(".")).any()):
        marks |= (first <= ord("9")) & ((last == ord("0")) | spelling.decimal_comma)  # It may be 7.0 or 7,5.
    if data.max() > 127:  # Latin letters with accents are in NFC already, and are no white space.
        is_odd = (data >= _FIRST_OF_COMBINING_MARKS) | (data == _FIRST_OF_NO_BREAK_SPACE)
        if np.count_nonzero(is_odd) > 4 * len(text):
            return np.ones(len(text), np.bool_)
        marks[np.searchsorted(offsets, np.flatnonzero(is_odd), "right") - 1] = True
    if text.has_nulls():
        marks |= text.is_null().to_numpy()
    starts_a_word = _first_letters(spelling.missing)
    short = np.flatnonzero(lengths < len(starts_a_word))
    marks[short] |= starts_a_word[lengths[short], first[short] | _LOWER_CASE]
    return np.asarray(marks)


@lru_cache
def _first_letters(missing: tuple[str, ...]) -> Array:
    """By length and first byte, whether a cell may be one of the words that the rules know."""
    words = [word.encode() for word in (*missing, "true", "false") if word]
    table = np.zeros((max(map(len, words)) + 1, 256), np.bool_)
    table[[len(word) for word in words], [word[0] | _LOWER_CASE for word in words]] = True
    table[0] = True
    return table


def _where(marks: Array, rule: Callable[[pl.Series], pl.Series], cells: pl.Series, others: pl.Series) -> pl.Series:
    """What the rule makes of the marked cells, with `others` for the rest."""
    if marks.all():
        return rule(cells)
    rows = np.flatnonzero(marks)
    return others.clone().scatter(rows, rule(cells[rows])) if len(rows) else others


def bytes_of(text: pl.Series) -> tuple[Array, Array]:
    """Where each cell starts, and the last one ends, in their UTF-8 end to end."""
    array = text.to_arrow(compat_level=pl.CompatLevel.oldest())
    offsets = np.frombuffer(array.buffers()[1], np.int64)[array.offset : array.offset + len(array) + 1]
    return offsets - offsets[0] if offsets[0] else offsets, np.frombuffer(array.buffers()[2] or b"", np.uint8)[
        offsets[0] : offsets[-1]
    ]


def as_labels(text: pl.Series, spelling: Spelling) -> pl.Series:
    def labelled(some: pl.Series) -> pl.Series:
        return evaluated(spelling.label(CELLS), evaluated(spelling.tidied(CELLS), some))

    return labelled(text) if spelling.ignore_case else _where(_may_change(text, spelling), labelled, text, text)


def are_plain_words(text: pl.Series, spelling: Spelling) -> Array:
    """Marks cells that are their own labels, and that do not start as a number or a time does."""
    if spelling.ignore_case:
        return np.zeros(len(text), np.bool_)
    starts_past_digits = (text >= ":").fill_null(False).to_numpy()
    return np.asarray(starts_past_digits & ~_may_change(text, spelling))


def read_numbers(cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Null where a cell is missing, and NaN where it is no finite number. Plain numbers need none of the rules."""

    def by_the_rules(some: pl.Series) -> pl.Series:
        return evaluated(spelling.number(CELLS, some.dtype), some)

    if spelling.missing_numbers or not (cells.dtype in (pl.String, pl.Float64) or cells.dtype.is_integer()):
        return by_the_rules(cells)
    has_commas = cells.dtype == pl.String and spelling.decimal_comma
    numbers = (_with_points(cells) if has_commas else cells).cast(pl.Float64, strict=False)
    return _where(~np.isfinite(numbers.to_numpy()), by_the_rules, cells, numbers)


def _with_points(text: pl.Series) -> pl.Series:
    """Points and commas change places, so a cell that had a point is no number."""
    array = text.to_arrow(compat_level=pl.CompatLevel.oldest())
    validity, offsets, data = array.buffers()
    swapped = pa.py_buffer(bytes(data or b"").translate(bytes.maketrans(b",.", b".,")))
    return as_series(pa.Array.from_buffers(array.type, len(array), [validity, offsets, swapped], offset=array.offset))


def as_numbers(cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Null where a cell is missing, or no finite number."""
    return pl.Series(read_numbers(cells, spelling).to_numpy(), nan_to_null=True)


def as_values(cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Typed numbers and times stay as they are, and all else becomes labels. What is missing is null."""
    if not (cells.dtype.is_numeric() or is_time(cells.dtype)):
        return as_labels(as_text(cells), spelling)
    return cells.set(missing, None) if (missing := is_missing(cells, spelling)).any() else cells


def is_time(kind: pl.DataType) -> bool:
    return kind in (pl.Date, pl.Datetime)


def stacked(columns: Sequence[pl.Series]) -> pl.Series:
    """One column below the other. Cells of different types can only meet as text."""
    if len({column.dtype for column in columns}) > 1:
        columns = [as_text(column) for column in columns]
    return pl.concat(columns)


def is_missing(cells: pl.Series, spelling: Spelling) -> pl.Series:
    def by_the_rules(some: pl.Series) -> pl.Series:
        return evaluated(spelling.lacks_value(CELLS, some.dtype), some)

    if cells.dtype.is_integer() and not spelling.missing_numbers:
        return cells.is_null()
    if cells.dtype.is_numeric():
        return read_numbers(cells, spelling).is_null()
    if cells.dtype == pl.String:
        return _where(_may_change(cells, spelling), by_the_rules, cells, cells.is_null())
    return cells.is_null() if is_time(cells.dtype) and not spelling.names_a_time else by_the_rules(cells)


def value_of(values: pl.Series) -> pl.Series:
    """The numbers among labels or typed values."""
    if values.dtype == pl.Float64 or values.dtype.is_integer():
        return values.cast(pl.Float64)
    if values.dtype == pl.String and not values.str.contains("\u2212", literal=True).any():
        return values.cast(pl.Float64, strict=False)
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


def starts_like(text: pl.Series, *starts: str) -> Array:
    """Marks the cells that have one of these starts, of up to 4 bytes. In them # is a digit, or one of :;<=>?"""
    heads, marks = (short_texts(text)["head"] >> 32).astype(np.uint32), np.zeros(len(text), np.bool_)
    for start in starts:
        known_bits = bytes(0xF0 if each == "#" else 0xFF for each in start)
        mask, wanted = (int.from_bytes(each.ljust(4, b"\0")) for each in (known_bits, start.replace("#", "0").encode()))
        marks |= heads & mask == wanted
    return marks
