"""Lining up the values of each column with those of a reference."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from sampkit.checks.check_options import CheckOptions
from sampkit.checks.comparison import Comparison
from sampkit.checks.value_counts import count_values
from sampkit.columns.label_fields import LabelColumns, LabelField, has_stray_cells, label_field
from sampkit.columns.scan import scan
from sampkit.core.arrays import members
from sampkit.core.errors import Error, listed
from sampkit.core.estimates import Estimate, Slice
from sampkit.core.text import as_text
from sampkit.evaluation.slices import Slices
from sampkit.io.table import Dataset, Table
from sampkit.parsing.cell_values import plain_moments
from sampkit.parsing.dates import DATELIKE, TimeError, parse_dates

_MOST_COMPARISONS = 100_000
_LABEL, _NUMBER = pl.col("label"), pl.col("number")


def compare(tables: Sequence[Table], checking: CheckOptions) -> tuple[list[Comparison], list[Estimate], list[str]]:
    """Each later table against the first, in the columns that are named, or else in all that the two share.

    Also gives each one's missing columns, and the names of the columns that it is sliced by.
    """
    first, comparisons, absences, by_names = tables[0], list[Comparison](), [], []
    excluded = {column for name in first.split_names(checking.exclude) for column in first.matches(name)}
    expected = [name for column, name in enumerate(first.names) if column not in excluded]
    slicers = {column for name in first.split_names(checking.by) for column in first.matches(name)}
    names = first.split_names(checking.columns) or [name for name in expected if not slicers & {*first.matches(name)}]
    if not checking.columns:
        first.find_all(checking.exclude, "exclude")
        names = [name for name in names if any(table.matches(name) for table in tables[1:])]
    columns = list(dict.fromkeys(first.find(name, "columns") for name in names))
    reference = first if isinstance(first, Dataset) else scan(first, []).dataset
    ours = count_values(reference, columns, None) if columns else pl.DataFrame()
    for table in tables[1:]:
        shared = {
            place: table.find(first.all_names[column], "columns")
            for place, column in enumerate(columns)
            if checking.columns or table.matches(first.all_names[column])
        }
        if not shared:
            raise Error(f"{first.name} and {table.name} have no column in common. Check their headers.")
        by = label_field(table, checking.by, "by", required=False)
        scanned = scan(table, [by])
        slices = Slices(scanned.dataset.rows, None, None, scanned.get(by))
        comparisons += _Pair(reference, columns, scanned.dataset, shared).comparisons(ours, slices)
        lacking, by_names = [name for name in expected if not table.matches(name)], slices.names()
        notes = (f"lacks {listed(lacking)}",) if lacking else ()
        absences.append(Estimate(table.name, "missing_columns", len(lacking), slices.rows, notes=notes))
    return comparisons, absences, by_names


class _Pair:
    """`shared` has the other table's column for some places among the reference's `columns`."""

    def __init__(self, reference: Dataset, columns: Sequence[int], other: Dataset, shared: dict[int, int]) -> None:
        self._reference, self._columns, self._other, self._shared = reference, columns, other, shared

    def comparisons(self, ours: pl.DataFrame, slices: Slices) -> list[Comparison]:
        values, codes = slices.coded()
        if len(values) * len(self._shared) > _MOST_COMPARISONS:
            raise Error(
                f"`by` makes {len(values):,} slices of {len(self._shared):,} columns, and the limit is "
                f"{_MOST_COMPARISONS:,} in all. Use coarser slices, or fewer `columns`."
            )
        theirs = count_values(self._other, list(self._shared.values()), codes.codes if codes else None)
        # The reference is slice 0, and the other table's slices follow.
        theirs = theirs.with_columns(
            pl.col("slice") + 1, column=pl.Series(list(self._shared), dtype=pl.UInt32).gather(theirs["column"])
        )
        counts = pl.concat([ours.filter(pl.col("column").is_in(list(self._shared))), theirs])
        self._refuse_spoilt_numbers(counts)
        found = [
            list(self._of_column(own, values)) for own in _ranked(_with_dates_alike(counts)).partition_by("column")
        ]
        return [each for of_slice in zip(*found) for each in of_slice]

    def _of_column(self, counts: pl.DataFrame, slices: Sequence[Slice]) -> Iterator[Comparison]:
        rank, rows, side, number = (counts[name].to_numpy() for name in ("rank", "rows", "slice", "number"))
        labels, is_known = counts["label"], counts["is_known"].to_numpy()
        firsts = np.flatnonzero(is_known & (np.diff(rank, prepend=-1) > 0))
        rank, is_word = rank - rank[0], is_known & np.isnan(number)
        numbers, stray = number[firsts] if len(firsts) and not is_word.any() else None, None
        if is_word.any() and not is_word[side == 0].any() and is_known[side == 0].any():
            stray = labels[int(np.argmax(is_word))]
        name, names = self._reference.all_names[self._columns[counts["column"][0]]], labels.gather(firsts)
        sides = (np.bincount(rank[own], rows[own], len(firsts) + 1) for own in members(side, len(slices) + 1))
        reference, tables = next(sides), (self._reference.name, self._other.name)
        for by, other in zip(slices, sides):
            kept = np.flatnonzero((reference + other)[:-1])  # a slice has few of the values that all of them have
            own = np.append(kept, len(firsts))
            values, own_numbers = (
                names if len(kept) == len(names) else names.gather(kept),
                None if numbers is None else numbers[kept],
            )
            yield Comparison(name, tables, values, own_numbers, reference[own], other[own], stray, by)

    def _refuse_spoilt_numbers(self, counts: pl.DataFrame) -> None:
        """Columns that mix numbers and words are read again, row by row, so that a message can name the line."""
        is_word = _LABEL.is_not_null() & _NUMBER.is_null()
        is_suspect = is_word.any() & (_NUMBER.is_not_null() | _LABEL.str.contains(r"^[-+]?[\d.]+,[\d.,]+$")).any()
        if self._other.spelling.decimal_comma:
            is_suspect |= pl.col("text").str.contains(r"\d\.\d{3}").any()
        suspects = sorted(counts.group_by("column").agg(is_suspect=is_suspect).filter("is_suspect")["column"])
        if not suspects:
            return
        ours = _load(self._reference, [self._columns[place] for place in suspects])
        for reference, other in zip(ours, _load(self._other, [self._shared[place] for place in suspects])):
            labels = reference.labels
            # A reference of measurements does not turn into labels because a later file is broken.
            if labels.are_measurements() or has_stray_cells([labels, other.labels]):
                reference.require_numbers()
                other.require_numbers()


def _with_dates_alike(counts: pl.DataFrame) -> pl.DataFrame:
    """A column whose dates are spelt otherwise than ISO's, in either table, gets that spelling if it is certain."""
    is_other = _LABEL.str.contains(DATELIKE).all() & ~_LABEL.str.contains(r"^\d{4}-\d\d-\d\d").all()
    labels = counts["label"].clone()
    for rows in (
        counts.with_row_index().filter(_NUMBER.is_null()).filter(is_other.over("column")).partition_by("column")
    ):
        with suppress(TimeError):
            moments = parse_dates(rows["label"]).cast(pl.Datetime("us"))
            labels.scatter(rows["index"], plain_moments(as_text(moments)))
    return counts.with_columns(labels)


def _ranked(counts: pl.DataFrame) -> pl.DataFrame:
    """By column, then by value with missing last. Equal values share a rank."""
    has_words = (_LABEL.is_not_null() & _NUMBER.is_null()).any().over("column")
    keyed = counts.with_columns(as_word=pl.when(has_words).then(_LABEL), as_number=pl.when(~has_words).then(_NUMBER))
    keys = ["column", "as_word", "as_number"]
    return keyed.sort(*keys, "label", nulls_last=True).with_columns(
        rank=pl.struct(keys).rle_id().cast(pl.Int64), is_known=_LABEL.is_not_null()
    )


def _load(dataset: Dataset, columns: Sequence[int]) -> list[LabelColumns]:
    fields = [LabelField(dataset, [column], required=False) for column in columns]
    scanned = scan(dataset, fields)
    return [scanned[field] for field in fields]
