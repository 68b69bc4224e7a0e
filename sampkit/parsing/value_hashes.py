"""Comparing cells by value, whatever format they came in."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import polars_hash
import pyarrow.compute as pc

from sampkit.core.arrays import Array
from sampkit.core.arrow import as_numpy, as_series
from sampkit.core.text import as_text
from sampkit.parsing.cell_values import as_labels, bytes_of, is_missing, is_time, plain_moments, value_of
from sampkit.parsing.spelling import Spelling

_TEXT_OF_DIGITS = r"^[-+]?(0\d|\d{16,}(\.0+)?$)"  # These are codes with a leading zero, or too long for a float.
_LONG = 1e15
Precision = type[pl.Float64] | type[pl.Float32]
_DATE_OR_MOMENT = r"^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?)?$"


def number_hashes(text: pl.Series, precision: Precision = pl.Float64) -> pl.Series:
    """Null where the text does not compare as a number."""
    number = text.cast(pl.Float64, strict=False)
    is_out = ~np.isfinite(values := number.to_numpy())
    if not is_out.all():
        unsure = np.flatnonzero(_may_have_leading_zero(text) | (np.abs(values) >= _LONG))
        is_out[unsure] |= text.gather(unsure).str.contains(_TEXT_OF_DIGITS).fill_null(False).to_numpy()
    hashes = _rounded(number, precision).hash()
    return hashes.set(pl.Series(is_out), None) if is_out.any() else hashes


def _may_have_leading_zero(text: pl.Series) -> Array:
    """A look at two bytes spares most numbers the pattern."""
    offsets, data = bytes_of(text)
    digits = offsets[:-1] + (data.take(offsets[:-1], mode="clip") < ord("."))
    return np.asarray(
        (data.take(digits, mode="clip") == ord("0"))
        & (data.take(digits + 1, mode="clip") != ord("."))
        & (digits + 1 < offsets[1:])
    )


def value_hashes(cells: pl.Series, spelling: Spelling, precision: Precision = pl.Float64) -> Array:
    """A hash that is the same for the same value in CSV and Parquet; 0 where missing."""
    plain = _plain_hashes(cells, precision)  # Most cells need none of the slower rules for labels.
    hashes = plain.fill_null(0).to_numpy().copy()
    may_name_values = spelling.missing_numbers or spelling.names_a_time
    is_odd = plain.is_null() | is_missing(cells, spelling) if may_name_values else plain.is_null()
    if len(rest := is_odd.arg_true()):
        words = pc.dictionary_encode(as_text(cells.gather(rest)).fill_null("").to_arrow())  # They often repeat.
        label = as_labels(as_series(words.dictionary), spelling).replace({"true": "1", "false": "0"})
        hashes[rest.to_numpy()] = _label_hashes(label, precision).to_numpy()[as_numpy(words.indices)]
    return hashes


def _plain_hashes(cells: pl.Series, precision: Precision) -> pl.Series:
    if is_time(cells.dtype):
        nanos = cells.dt.nanosecond() % 1000 if cells.dtype == pl.Datetime else pl.Series([0])
        return _time_hashes(cells.dt.epoch("us"), nanos)
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        return number_hashes(as_text(cells), precision)
    numbers = value_of(cells) if cells.dtype == pl.Float32 and precision != pl.Float32 else cells.cast(pl.Float64)
    return _rounded(numbers, precision).hash().set(~(numbers.abs() < _LONG).fill_null(False), None)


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
    """A row for each column. Those of one type go end to end, so that a wide table does not cost a call for each."""
    hashes = np.empty((len(columns), len(columns[0])), np.uint64)
    for kind in {column.dtype for column in columns}:
        places = [place for place, column in enumerate(columns) if column.dtype == kind]
        stack = pl.concat([columns[place] for place in places], rechunk=True)
        hashes[places] = value_hashes(stack, spelling, precision).reshape(len(places), -1)
    return hashes


def xxh64(texts: pl.Series) -> Array:
    """Of each text's UTF-8, with seed 0; and 0 for null. Unlike Polars' own hash, it is the same in every version."""
    hashes = texts.to_frame("text").select(polars_hash.col("text").nchash.xxhash64(seed=0)).to_series()
    return hashes.fill_null(0).to_numpy()
