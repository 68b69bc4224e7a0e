"""The weights of a table's rows, and the slices that a report is given for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sampkit.columns.fields import CountField, NumberField, WeightField, weight_field, weights_in
from sampkit.columns.label_fields import LabelColumns, label_field
from sampkit.columns.provenance import read_provenance
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.core import settings as read
from sampkit.core.arrays import Array, members
from sampkit.core.errors import MISSING_LABEL, Error, quoted
from sampkit.core.estimates import Slice
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels, cross
from sampkit.core.settings import Names, Settings, setting
from sampkit.io.table import Dataset, Table
from sampkit.metrics.models import Model
from sampkit.metrics.summaries import weighted
from sampkit.reports.findings import ESTIMATE_COLUMNS


class SliceOptions(Settings):
    weight: str | None = setting(read.column)
    count: str | None = setting(read.column)
    by: Names = setting(read.columns, ())

    by_model: bool = setting(read.switch, False)  # If set, the last of `by` names models that do not share their rows.


_EQUAL_WEIGHTS = 0.05  # Rounding the counts of a proportional sample moves its weights a little.
NO_WEIGHT = "no row has a `weight`, and a `count`, above 0. Name another column."


def weighing_fields(table: Table, slicing: SliceOptions) -> tuple[WeightField | None, CountField | None]:
    counts = CountField(table, [table.find(slicing.count, "count")]) if slicing.count else None
    return weight_field(table, slicing.weight), counts


class SliceFields:
    def __init__(self, table: Table, slicing: SliceOptions) -> None:
        (self._weights, self._counts), self._by = (
            weighing_fields(table, slicing),
            label_field(table, slicing.by, "by", False),
        )
        self._by_model = slicing.by_model
        self.fields: list[Field[Any] | None] = [self._weights, self._counts, self._by]

    def loaded(self, scanned: Scanned) -> "Slices":
        counts = scanned.get(self._counts)
        weights = weighted(weights_in(scanned, self._weights), counts)
        if weights is not None and not weights.any():
            raise Error(NO_WEIGHT)
        slices = Slices(scanned.dataset.rows, weights, counts, scanned.get(self._by), self._by_model)
        if not self._weights:
            refuse_ignored_weights(scanned.dataset, slices)
        return slices


@frozen
class Slices:
    rows: int
    weights: Array | None  # The weights are already multiplied by the counts.
    counts: Array | None
    by: LabelColumns | None

    by_model: bool = False

    def named(self, by: Slice, models: Sequence[Model]) -> tuple[Slice, Sequence[Model]]:
        """A slice's values and models, as the report shows them."""
        if not self.by_model:
            return by, models
        name = by[-1] or MISSING_LABEL
        return by[:-1], [replace(model, name=name if len(models) == 1 else f"{name}:{model.name}") for model in models]

    def size(self, rows: Array | slice) -> int:
        """How many cases some rows stand for, whatever they weigh."""
        if self.counts is not None:
            return int(self.counts[rows].sum())
        return len(range(self.rows)[rows]) if isinstance(rows, slice) else len(rows)

    def names(self, taken: Sequence[str] = ESTIMATE_COLUMNS) -> list[str]:
        """For the report. A name that it has already gets by_ in front."""
        names = [self.by.dataset.all_names[column] for column in self.by.columns] if self.by else []
        return [f"by_{name}" if name in taken else name for name in names[: len(names) - self.by_model]]

    def __iter__(self) -> Iterator[tuple[Slice, Array | slice]]:
        """Each slice's values, and its rows."""
        values, codes = self.coded()
        return zip(values, members(codes.codes, len(codes)) if codes else [slice(None)])

    def of_counts(self, codes: Array | None, counts: Array) -> "Slices":
        """The same slices of other rows, each of which counts some of these. `codes` has the slice of each."""
        if not self.by or codes is None:
            return Slices(len(counts), counts, counts, None)
        components = cross(self.by.each)[1]
        each = [Labels(own[codes], column.values, column.numbers) for column, own in zip(self.by.each, components)]
        return Slices(len(counts), counts, counts, replace(self.by, each=each))

    def coded(self) -> tuple[list[Slice], Labels | None]:
        """Each slice's values, and the slice of each row."""
        return self._coded

    @cached_property
    def _coded(self) -> tuple[list[Slice], Labels | None]:
        if not self.by:
            return [()], None
        self.by.warn_of_case_variants()
        crossed, components = cross(self.by.each)
        values = [column.names.gather(codes).to_list() for column, codes in zip(self.by.each, components)]
        return list(zip(*values)), crossed

    def stack(self, tables: Sequence[tuple[Slice, str, pl.DataFrame]]) -> tuple[list[str], pl.DataFrame]:
        """One table from those of each slice and model, and the names of its `by` columns."""
        by = self.names(["model", *tables[0][2].columns])
        keyed = (
            table.select(*(pl.lit(v, pl.String).alias(k) for k, v in zip([*by, "model"], [*values, model])), pl.all())
            for values, model, table in tables
        )
        return by, pl.concat(keyed).fill_nan(None)


def refuse_ignored_weights(dataset: Dataset, slices: Slices) -> None:
    """For a table that is scored without weights. Where a sample's rows had unequal chances, that is biased."""
    for column in read_provenance(dataset).designs:
        field = NumberField(dataset, [column], required=False)
        weights, (_, by) = scan(dataset, [field])[field], slices.coded()
        codes = by.codes if by else np.zeros(dataset.rows, np.uint8)
        first_of_slice = np.zeros(len(by) if by else 1)
        first_of_slice[codes] = weights
        if not np.allclose(weights, first_of_slice[codes], rtol=_EQUAL_WEIGHTS, atol=0, equal_nan=True):
            raise Error(
                f"{dataset.name} is a sample whose rows had unequal chances, so figures without its weights would be "
                f"biased. Add `weight={quoted(field.name)}`."
            )
