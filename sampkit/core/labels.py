"""Columns reduced to codes: what designs and metrics see of labels and times."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, code_type, spans, tabulate
from sampkit.core.errors import listed


@dataclass(frozen=True)
class Labels:
    """A code for each row. Codes follow the names in sorted order; a missing name is null and comes last."""

    codes: Array
    names: pl.Series
    numbers: Array | None = None  # each name's value, if all are numbers

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def sizes(self) -> Array:
        return tabulate(self.codes, len(self))

    def take(self, rows: Array | slice) -> "Labels":
        """The labels that occur in some of the rows."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Labels(codes, self.names.gather(used))

    def has_fractions(self) -> bool:
        return bool(self.names.str.contains(r"\d[.,]\d").any())

    def listed(self, which: Array | None = None) -> str:
        names = self.names if which is None else self.names.filter(which)
        return listed(names.head(8).to_list(), len(names))


@dataclass(frozen=True)
class Times:
    """For each row, the rank of its time among the distinct `instants` (microseconds, if they are dates)."""

    codes: Array
    instants: Array
    dated: bool


def recode(codes: Array, mapping: Array) -> Array:
    """mapping[codes], narrow, without an 8-byte copy of every row."""
    mapping = mapping.astype(code_type(int(mapping.max(initial=0))))
    result = np.empty(len(codes), mapping.dtype)
    for start, stop in spans(len(codes)):
        result[start:stop] = mapping[codes[start:stop]]
    return result


def cross(columns: Sequence[Labels]) -> tuple[Labels, list[Array]]:
    """The combinations that occur, and each combination's code in every column."""
    codes, components = columns[0].codes, [np.arange(len(columns[0]))]
    for column in columns[1:]:
        pairs = codes.astype(code_type(len(components[0]) * len(column))) * len(column) + column.codes
        ordered = np.sort(pairs)
        found = ordered[np.r_[True, ordered[1:] != ordered[:-1]]]
        codes = np.empty(len(pairs), code_type(len(found)))
        for start, stop in spans(len(pairs)):
            codes[start:stop] = np.searchsorted(found, pairs[start:stop])
        components = [*(earlier[found // len(column)] for earlier in components), found % len(column)]
    if len(columns) == 1:
        return columns[0], components
    parts = [column.names.gather(code).fill_null("(missing)") for column, code in zip(columns, components)]
    return Labels(codes, pl.select(pl.concat_str(parts, separator=" / ")).to_series()), components
