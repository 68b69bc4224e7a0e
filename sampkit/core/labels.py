"""Columns reduced to codes: what designs and metrics see of labels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, code_type, looked_up, narrow, spans, tabulate
from sampkit.core.assignments import Assignment, Lookup, Stored, values_between
from sampkit.core.errors import MISSING_LABEL, listed
from sampkit.core.executor import in_spans
from sampkit.core.frozen import frozen
from sampkit.core.passes import Passes
from sampkit.core.sorting import distinct, factorised, places_in
from sampkit.core.text import as_text

FEW = 20  # A column with up to this many distinct whole numbers may hold classes.
_KNOWN_PAIRS = (("0", "1"), ("-1", "1"), ("false", "true"))


def known_pair(labels: Sequence[str]) -> tuple[str, str] | None:
    """The negative and the positive class, where the labels themselves say which is which."""
    return next((pair for pair in _KNOWN_PAIRS if set(labels) <= set(pair)), None)


@frozen
class DictionaryCodes(Assignment):
    """Each row's place among the distinct cells of some columns. The rows are counted, and need not be held."""

    of_row: Assignment
    sizes: Array
    passes: Passes

    def values(self, start: int, stop: int) -> Array:
        return self.of_row.values(start, stop)

    def for_block(self, start: int, stop: int) -> Assignment:
        return self.of_row.for_block(start, stop)

    def tally(self) -> tuple[Array, Array]:
        return np.arange(len(self.sizes)), self.sizes[None]


@frozen
class Labels:
    """A code for each row. Codes follow the values in sorted order; a missing value is null and comes last."""

    entries: Array  # These are the codes of the rows or, if there is a dictionary, of its entries.
    values: pl.Series  # They keep their type. Those of several columns are a struct.
    numbers: Array | None = None  # They are there if all values are numbers.
    dictionary: DictionaryCodes | None = None

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def names(self) -> pl.Series:
        """The values as text. Where there may be millions, ask `names_of` for a few."""
        return _spelt(self.values)

    def names_of(self, codes: Array | list[int]) -> pl.Series:
        return _spelt(self.values.gather(codes))

    @property
    def rows(self) -> int:
        return self.dictionary.passes.rows if self.dictionary else len(self.entries)

    @property
    def by_row(self) -> Assignment:
        return Lookup(self.dictionary, self.entries) if self.dictionary else Stored(self.entries)

    @cached_property
    def codes(self) -> Array:
        """Of all rows, in memory."""
        if not self.dictionary:
            return self.entries
        codes = np.empty(self.rows, self.entries.dtype)
        for (start, stop), some in zip(
            self.dictionary.passes.stretches, self.dictionary.passes.map(values_between, self.by_row)
        ):
            codes[start:stop] = some
        return codes

    @cached_property
    def sizes(self) -> Array:
        if not self.dictionary:
            return tabulate(self.entries, len(self))
        return np.bincount(self.entries, self.dictionary.sizes, len(self)).astype(np.int64)

    def recoded(self, mapping: Array, values: pl.Series, numbers: Array | None = None) -> "Labels":
        return Labels(recode(self.entries, mapping), values, numbers, self.dictionary)

    def first_row(self, which: Array) -> tuple[int, int]:
        """The first row that has one of these labels, and its code."""
        for start, stop in spans(self.rows, 1 << 22):
            codes = self.by_row.for_block(start, stop).values(start, stop)
            if len(found := np.flatnonzero(which[codes])):
                return start + int(found[0]), int(codes[found[0]])
        raise ValueError("no row has these labels")

    def take(self, rows: Array | slice) -> "Labels":
        """The labels that occur in some of the rows."""
        used, codes = factorised(self.codes[rows])
        return Labels(codes, self.values[used])

    def listed(self, which: Array | None = None) -> str:
        values = self.values if which is None else self.values.filter(which)
        return listed(_spelt(values.head(8)).to_list(), len(values))


def recode(codes: Array, mapping: Array) -> Array:
    """mapping[codes], narrow, without an 8-byte copy of every row."""
    mapping = narrow(mapping)
    return in_spans(lambda rows: looked_up(mapping, codes[rows]), len(codes))


def cross(columns: Sequence[Labels]) -> tuple[Labels, list[Array]]:
    """The combinations that occur, and each combination's code in every column."""
    dictionary = (
        columns[0].dictionary if all(column.dictionary is columns[0].dictionary for column in columns) else None
    )
    entries = [column.entries if dictionary else column.codes for column in columns]
    codes, components = entries[0], [np.arange(len(columns[0]))]
    for column, own in zip(columns[1:], entries[1:]):
        pairs = codes.astype(code_type(len(components[0]) * len(column))) * len(column) + own
        found = distinct(pairs)
        codes = np.empty(len(pairs), code_type(len(found)))
        for start, stop in spans(len(pairs), 1 << 20):
            codes[start:stop] = places_in(found, pairs[start:stop])
        components = [*(earlier[found // len(column)] for earlier in components), found % len(column)]
    if len(columns) == 1:
        return columns[0], components
    parts = {str(place): column.values[components[place]] for place, column in enumerate(columns)}
    return Labels(codes, pl.DataFrame(parts).to_struct(), None, dictionary), components


def _spelt(values: pl.Series) -> pl.Series:
    if values.dtype != pl.Struct:
        return as_text(values)
    parts = [_spelt(column).fill_null(MISSING_LABEL) for column in values.struct.unnest()]
    return pl.select(pl.concat_str(parts, separator=" / ")).to_series()
