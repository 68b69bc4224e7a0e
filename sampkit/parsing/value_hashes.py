"""Comparing cells by value, whatever format they came in."""

import polars as pl
import pyarrow.compute as pc

from sampkit.core.arrays import Array
from sampkit.core.arrow import as_numpy, as_series
from sampkit.parsing.cell_values import as_labels, is_missing, plain_moments
from sampkit.parsing.spelling import Spelling

_TEXT_OF_DIGITS = r"^[-+]?(0\d|\d{16,}(\.0+)?$)"  # a code with a leading zero, or too long for a float


def number_hashes(text: pl.Series) -> pl.Series:
    """Null where the text does not compare as a number."""
    number = text.cast(pl.Float64, strict=False) + 0.0
    return pl.select(pl.when(number.is_finite() & ~text.str.contains(_TEXT_OF_DIGITS)).then(number.hash())).to_series()


def value_hashes(text: pl.Series, spelling: Spelling) -> Array:
    """A hash that is the same for the same value in CSV and Parquet; 0 where missing."""
    plain = number_hashes(text)  # most cells need none of the slower rules for labels
    hashes = plain.fill_null(0).to_numpy().copy()
    is_odd = plain.is_null() | is_missing(text, spelling) if spelling.missing_numbers else plain.is_null()
    if len(rest := is_odd.arg_true()):
        words = pc.dictionary_encode(text.gather(rest).fill_null("").to_arrow())  # they often repeat
        label = as_labels(as_series(words.dictionary), spelling).replace({"true": "1", "false": "0"})
        as_label = pl.when(label.is_not_null()).then(plain_moments(label).hash()).otherwise(0)
        of_words = pl.select(pl.coalesce(number_hashes(label), as_label)).to_series().to_numpy()
        hashes[rest.to_numpy()] = of_words[as_numpy(words.indices)]
    return hashes
