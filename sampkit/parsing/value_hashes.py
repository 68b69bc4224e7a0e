"""Comparing cells by value, whatever format they came in."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, spans
from sampkit.core.arrow import as_numpy, as_series
from sampkit.core.text import as_text
from sampkit.parsing.cell_values import (
    are_plain_words,
    as_labels,
    is_missing,
    is_time,
    plain_moments,
    starts_like,
    value_of,
)
from sampkit.parsing.dates import parse_iso
from sampkit.parsing.spelling import Spelling

_TEXT_OF_DIGITS = r"^[-+]?(0\d|\d{16,}(\.0+)?$)"  # These are codes with a leading zero, or too long for a float.
_TO_THE_MICROSECOND = r"^[0-9-]{10}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,6})?(Z|[-+][0-9:]+)$"
_LONG = 1e15
_CELLS_AT_ONCE = 1 << 15
Precision = type[pl.Float64] | type[pl.Float32]
_DATE_OR_MOMENT = r"^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?)?$"


def number_hashes(text: pl.Series, precision: Precision = pl.Float64) -> pl.Series:
    """Null where the text does not compare as a number."""
    number = text.cast(pl.Float64, strict=False)
    is_out = ~np.isfinite(values := number.to_numpy())
    if len(unsure := np.flatnonzero((starts_like(text, "0#", "-0#", "+") | (np.abs(values) >= _LONG)) & ~is_out)):
        is_out[unsure] |= text[unsure].str.contains(_TEXT_OF_DIGITS).fill_null(False).to_numpy()
    return _without(_rounded(number, precision).hash(), is_out)


def value_hashes(cells: pl.Series, spelling: Spelling, precision: Precision = pl.Float64) -> Array:
    """A hash that is the same for the same value in CSV and Parquet; 0 where missing."""
    plain = _plain_hashes(cells, spelling, precision)  # Most cells need none of the slower rules for labels.
    may_name_values = spelling.missing_numbers or spelling.names_a_time
    if not (plain.has_nulls() or may_name_values):
        return plain.to_numpy()
    hashes = plain.fill_null(0).to_numpy().copy()
    is_odd = plain.is_null() | is_missing(cells, spelling) if may_name_values else plain.is_null()
    if len(rest := is_odd.arg_true()):
        words = as_text(cells[rest]).fill_null("").to_arrow().dictionary_encode()  # They often repeat.
        label = as_labels(as_series(words.dictionary), spelling).replace({"true": "1", "false": "0"})
        hashes[rest.to_numpy()] = _label_hashes(label, precision).to_numpy()[as_numpy(words.indices)]
    return hashes


def _plain_hashes(cells: pl.Series, spelling: Spelling, precision: Precision) -> pl.Series:
    if is_time(cells.dtype):
        nanos = cells.dt.nanosecond() % 1000 if cells.dtype == pl.Datetime else pl.Series([0])
        return _time_hashes(cells.dt.epoch("us"), nanos)
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        return _plain_text_hashes(as_text(cells), spelling, precision)
    numbers = value_of(cells) if cells.dtype == pl.Float32 and precision != pl.Float32 else cells.cast(pl.Float64)
    return _without(_rounded(numbers, precision).hash(), ~(np.abs(numbers.to_numpy()) < _LONG))


def _plain_text_hashes(text: pl.Series, spelling: Spelling, precision: Precision) -> pl.Series:
    """The first cell tells whether to try the column as words, as times or as numbers."""
    first = "".join(text.drop_nulls().head(1))
    if first[:1] > "9":
        return _without(text.hash(), ~are_plain_words(text, spelling))
    if first[4:5] == "-" and (iso := parse_iso(text)) and _are_to_the_microsecond(text, is_zoned=iso[1]):
        return _time_hashes(iso[0], pl.Series([0]))
    return number_hashes(text, precision)


def _are_to_the_microsecond(moments: pl.Series, is_zoned: bool) -> bool:
    """Whether all have seconds, and up to six decimals. Without a zone, their length shows it."""
    fits = moments.str.contains(_TO_THE_MICROSECOND) if is_zoned else moments.str.len_bytes().is_between(19, 26)
    return fits.all()


def _without(hashes: pl.Series, is_out: Array) -> pl.Series:
    return hashes.set(pl.Series(is_out), None) if is_out.any() else hashes


def _rounded(numbers: pl.Series, precision: Precision) -> pl.Series:
    return numbers.cast(precision) + 0.0  # Adding 0 turns -0 into 0.


def _time_hashes(micros: pl.Series, nanos: pl.Series) -> pl.Series:
    return (micros.hash(1) + nanos.cast(pl.UInt64)).set(micros.is_null(), None)


def _label_hashes(labels: pl.Series, precision: Precision) -> pl.Series:
    labels = plain_moments(labels)
    hashes = number_hashes(labels, precision)
    if labels.str.contains(_DATE_OR_MOMENT).any():
        day, clock, fraction = labels.str.extract_groups(_DATE_OR_MOMENT).struct.unnest()
        seconds = (day + " " + clock.fill_null("00:00:00")).str.to_datetime("%F %T", time_unit="us", strict=False)
        nanos = fraction.fill_null("").str.pad_end(9, "0").cast(pl.Int64)
        hashes = hashes.fill_null(_time_hashes(seconds.cast(pl.Int64) + nanos // 1000, nanos % 1000))
    return hashes.fill_null(labels.hash()).set(labels.is_null(), 0)


def hashes_by_column(columns: Sequence[pl.Series], spelling: Spelling, precision: Precision = pl.Float64) -> Array:
    """A row for each column. Short ones of one type go end to end, so that a wide table does not cost a call each."""
    hashes = np.empty((len(columns), len(columns[0])), np.uint64)
    at_once = max(1, _CELLS_AT_ONCE // max(len(columns[0]), 1))
    for kind in {column.dtype for column in columns}:
        of_kind = [place for place, column in enumerate(columns) if column.dtype == kind]
        for start, stop in spans(len(of_kind), at_once):
            stack = pl.concat([columns[place] for place in of_kind[start:stop]], rechunk=True)
            hashes[of_kind[start:stop]] = value_hashes(stack, spelling, precision).reshape(stop - start, -1)
    return hashes


def xxh64(texts: pl.Series) -> Array:
    """Of each text's UTF-8, with seed 0; and 0 for null. Unlike Polars' own hash, it is the same in every version."""
    import polars_hash

    hashes = texts.to_frame("text").select(polars_hash.col("text").nchash.xxhash64(seed=0)).to_series()
    return hashes.fill_null(0).to_numpy()
