"""Lining up the values of each column with those of a reference."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from sampkit.checks.check_options import CheckOptions
from sampkit.checks.comparison import Comparison
from sampkit.checks.value_counts import ValueCounts, count_values, threads_for
from sampkit.columns.kinds import Kind, infer_kind
from sampkit.columns.label_fields import LabelField, label_field
from sampkit.columns.scan import scan
from sampkit.core.arrays import Array, narrow, tabulate
from sampkit.core.errors import Error, listed
from sampkit.core.estimates import Estimate
from sampkit.core.executor import in_spans, ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels, cross
from sampkit.core.sorting import factorised, places_in, summed_by_value
from sampkit.core.text import as_text
from sampkit.core.text_order import text_ranks
from sampkit.evaluation.one_by_one import Uncertainty
from sampkit.evaluation.slices import Slices
from sampkit.intervals.design_effect import design_effect
from sampkit.io.table import Dataset, Table
from sampkit.metrics.drift import NO_POSITION, Distribution, Reference
from sampkit.parsing.cell_values import plain_moments, value_of
from sampkit.parsing.dates import certain_dates

_MOST_COMPARISONS = 100_000


@frozen
class ComparedTable:
    slices: Slices
    columns: Sequence[Comparison]
    missing_columns: Estimate

    def estimates(self, uncertainty: Uncertainty | None) -> list[Estimate]:
        """They come slice by slice."""
        places = {by: place for place, by in enumerate(self.slices.coded()[0])}
        # Slices and intervals may warn or show progress, which only the caller's thread can.
        threads = 1 if self.slices.by or uncertainty else threads_for(len(each.other.counts) for each in self.columns)
        found = ordered_map(lambda column: column.estimates(self.slices, uncertainty), self.columns, threads)
        return sorted(chain.from_iterable(found), key=lambda each: places[each.by])


def compare(tables: Sequence[Table], checking: CheckOptions, with_groups: bool) -> list[ComparedTable]:
    """Each later table against the first, in the columns that are named, or else in all that the two share.

    `with_groups` keeps each group's rows apart, for intervals.
    """
    first, compared = tables[0], list[ComparedTable]()
    excluded = {column for name in first.split_names(checking.exclude) for column in first.matches(name)}
    expected = [name for column, name in enumerate(first.names) if column not in excluded]
    slicers = {column for name in first.split_names([*checking.by, *checking.group]) for column in first.matches(name)}
    names = first.split_names(checking.columns) or [name for name in expected if not slicers & {*first.matches(name)}]
    if not checking.columns:
        first.find_all(checking.exclude, "exclude")
        names = [name for name in names if any(table.matches(name) for table in tables[1:])]
    columns = list(dict.fromkeys(first.find(name, "columns") for name in names))
    reference = first if isinstance(first, Dataset) else scan(first, []).dataset
    ours = dict(zip(columns, count_values(reference, columns))) if columns else {}
    effects = _design_effects(reference, ours, checking) if with_groups else {}
    for table in tables[1:]:
        shared = {
            column: table.find(first.all_names[column], "columns")
            for column in columns
            if checking.columns or table.matches(first.all_names[column])
        }
        if not shared:
            raise Error(f"{first.name} and {table.name} have no column in common. Check their headers.")
        by = label_field(table, checking.by, "by", required=False)
        groups = label_field(table, checking.group if with_groups else (), "group", required=False)
        scanned = scan(table, [by, groups])
        slices = Slices(scanned.dataset.rows, None, None, scanned.get(by))
        values, codes = slices.coded()
        if len(values) * len(shared) > _MOST_COMPARISONS:
            raise Error(
                f"`by` makes {len(values):,} slices of {len(shared):,} columns, and the limit is "
                f"{_MOST_COMPARISONS:,} in all. Use coarser slices, or fewer `columns`."
            )
        cells, components = codes, None
        if groups:
            cells, components = cross([*filter(None, [codes]), scanned[groups].labels])
        theirs = count_values(scanned.dataset, list(shared.values()), cells)
        pairs = [
            (_Side(reference, column, None, ours[column]), _Side(scanned.dataset, own, cells, counts))
            for (column, own), counts in zip(shared.items(), theirs)
        ]
        threads = threads_for(len(side.counted.counts) for pair in pairs for side in pair)
        comparisons = list(ordered_map(lambda pair: _lined_up(*pair), pairs, threads))
        if components:
            comparisons = [
                each.in_groups(components, effects.get(column, 1)) for each, column in zip(comparisons, shared)
            ]
        lacking = [name for name in expected if not table.matches(name)]
        notes = (f"lacks {listed(lacking)}",) if lacking else ()
        absence = Estimate(table.name, "missing_columns", len(lacking), slices.rows, notes=notes)
        compared.append(ComparedTable(slices, comparisons, absence))
    return compared


def _design_effects(reference: Dataset, counted: dict[int, ValueCounts], checking: CheckOptions) -> dict[int, float]:
    """A reference that lacks the columns of the groups has independent rows."""
    if not counted or not all(map(reference.matches, reference.split_names(checking.group))):
        return {}
    field = LabelField(reference, reference.find_all(checking.group, "group"), required=False)
    groups, effects = scan(reference, [field])[field].labels, {}
    for column, by_group in zip(counted, count_values(reference, list(counted), groups)):
        own = _lined_up(_Side(reference, column, None, counted[column]), _Side(reference, column, groups, by_group))
        effects[column] = design_effect(own.rows, own.other.counts * 1.0, own.other.codes())
    return effects


@frozen
class _Side:
    dataset: Dataset
    column: int
    slices: Labels | None
    counted: ValueCounts

    def holding(self, values: pl.Series) -> "_Side":
        return replace(self, counted=replace(self.counted, values=values))

    def as_labels(self) -> "_Side":
        """Numbers are counted again as they are spelt, since 007 is not the label 7."""
        counted = self.counted
        if counted.values.dtype == pl.Float64:
            (counted,) = count_values(self.dataset, [self.column], self.slices, as_text_only=True)
        return replace(self, counted=replace(counted, values=plain_moments(as_text(counted.values))))

    def as_numbers(self) -> "_Side":
        """It stops at the first cell that is none."""
        if self.counted.values.dtype == pl.Float64:
            return self
        field = LabelField(self.dataset, [self.column], required=False)
        scan(self.dataset, [field])[field].require_numbers()
        return self.holding(value_of(self.counted.values) + 0.0)


def _lined_up(reference: _Side, other: _Side) -> Comparison:
    sides, stray = [reference, other], None
    filled = [side.counted for side in sides if side.counted.values.count()]
    kind = infer_kind(reference.counted.values, reference.counted.counts)
    # A reference of measurements does not turn into labels because a later file is broken.
    if filled and (kind.holds_measurements or all(each.values.dtype == pl.Float64 for each in filled)):
        return _of_numbers(reference.as_numbers(), other.as_numbers())
    has_times = len(filled) == 2 and kind.kind == Kind.TIME
    if has_times and infer_kind(other.counted.values, other.counted.counts).kind == Kind.TIME:
        times = [certain_dates(side.counted.values) for side in sides]
        if times[0] is not None and times[1] is not None:
            return _of_labels(reference.holding(times[0].cast(pl.Datetime)), other.holding(times[1].cast(pl.Datetime)))
    reference, other = reference.as_labels(), other.as_labels()
    both = [reference.counted, other.counted]
    pooled = infer_kind(pl.concat([each.values for each in both]), np.concatenate([each.counts for each in both]))
    if pooled.holds_numbers or pooled.has_stray_cells:
        return _of_numbers(reference.as_numbers(), other.as_numbers())
    if kind.holds_numbers:
        words = other.counted.values.filter(~value_of(other.counted.values).is_finite().fill_null(False))
        stray = words.drop_nulls().sort()[0]
    return replace(_of_labels(reference, other), stray=stray)


def _of_numbers(reference: _Side, other: _Side) -> Comparison:
    numbers, counts = reference.counted.values.to_numpy(), reference.counted.counts
    if not (numbers[1:] > numbers[:-1]).all():
        numbers, counts = summed_by_value(numbers, counts)
    known, theirs = numbers[: np.searchsorted(numbers, np.nan)], other.counted.values.to_numpy()
    kind = _position_type(len(known))

    def place(rows: slice) -> Array:
        some = theirs[rows]
        places = places_in(known, some).astype(np.intp, copy=False)
        is_equal = numbers.take(places, mode="clip") == some
        return np.where(np.isnan(some), NO_POSITION, 2 * places + is_equal).astype(kind)

    return _comparison(reference, other, pl.Series(known), counts, in_spans(place, len(theirs)))


def _of_labels(reference: _Side, other: _Side) -> Comparison:
    values = pl.concat([reference.counted.values, other.counted.values], rechunk=True)
    ranks, examples = text_ranks(values) if values.dtype == pl.String else _time_ranks(values)
    known = values[examples[:-1] if values.has_nulls() else examples]
    ours, theirs = np.split(ranks, [len(reference.counted.counts)])
    counts = _summed(ours, len(examples), reference.counted.counts)
    if other.counted.slices is None:  # With each label once and in order, no figure has to sort them again.
        totals = _summed(theirs, len(examples), other.counted.counts)
        occurring = np.flatnonzero(totals)
        once_each = ValueCounts(values[examples[occurring]], narrow(totals[occurring]), None)
        other, theirs = replace(other, counted=once_each), occurring
    positions = np.where(theirs == len(known), NO_POSITION, 2 * theirs.astype(_position_type(len(known))) + 1)
    return _comparison(reference, other, known, counts, positions)


def _position_type(known: int) -> np.dtype[Any]:
    return np.min_scalar_type(-2 * known - 2)


def _summed(ranks: Array, count: int, counts: Array) -> Array:
    return tabulate(ranks, count, counts).astype(np.int64)


def _time_ranks(times: pl.Series) -> tuple[Array, Array]:
    """As `text_ranks`."""
    _, ranks = factorised(times.cast(pl.Int64).fill_null(np.iinfo(np.int64).max).to_numpy())
    examples = np.empty(ranks.max() + 1, np.intp)
    examples[ranks] = np.arange(len(ranks))
    return ranks, examples


def _comparison(reference: _Side, other: _Side, known: pl.Series, counts: Array, positions: Array) -> Comparison:
    """`counts` has the reference's rows at each known value, and then any that are missing."""
    running = np.zeros(len(known) + 1, np.int64)
    np.cumsum(counts[: len(known)], out=running[1:])
    rows = Distribution(positions, Reference(running, int(counts[len(known) :].sum()), known.dtype == pl.Float64))
    names = (reference.dataset.name, other.dataset.name)
    return Comparison(reference.dataset.all_names[reference.column], names, known, rows, other.counted)
