"""Counting the rows that `drop_missing` left out, and those among them that a model failed to answer."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from sampkit.columns.fields import NumberField
from sampkit.columns.label_fields import label_field
from sampkit.columns.scan import Collector, Field, Joined, scan
from sampkit.core.arrays import Array, divide
from sampkit.core.estimates import Estimate
from sampkit.evaluation.slices import SliceOptions, Slices, weighing_fields
from sampkit.io.blocks import Block, CellRule
from sampkit.io.table import Dataset
from sampkit.metrics.models import Model
from sampkit.reports.omissions import DROPPED_ROWS, UNANSWERED, omission
from sampkit.storage.spans import Spool


class _Lacking(Field[Array]):
    """Marks the rows that lack a value in any of its columns."""

    def rules(self) -> list[tuple[int, CellRule]]:
        return [(column, self.spelling.lacks_value) for column in self.columns]

    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        is_lacking = np.zeros(block.rows, np.bool_)
        for column in cells:
            is_lacking |= column.to_numpy()
        return is_lacking, np.zeros(0, np.bool_)

    def collector(self, spool: Spool) -> Collector[Array]:
        return Joined(np.bool_)


def left_out_of(
    dataset: Dataset, truth: Sequence[int], models: Mapping[str, Sequence[int]], slicing: SliceOptions
) -> list[Estimate]:
    """`models` has the columns of each one's predictions."""
    if not dataset.dropped_rows:
        return []
    whole = dataset.with_dropped_rows()
    of_truth, *of_models = (_Lacking(whole, columns, required=False) for columns in (truth, *models.values()))
    scanned = scan(whole, [of_truth, *of_models])
    has_truth, lacking = ~scanned[of_truth], {name: scanned[field] for name, field in zip(models, of_models)}
    others = dataset.dropped_rows - np.count_nonzero(has_truth & np.any(list(lacking.values()), axis=0))
    return [*unanswered(whole, lacking, has_truth, slicing), *dropped_rows(int(others), whole)]


def dropped_rows(count: int, whole: Dataset) -> list[Estimate]:
    return omission(DROPPED_ROWS, count, whole.rows, "they lack a value that is needed", whole.name)


def unanswered(
    dataset: Dataset, lacking: Mapping[str, Array], has_truth: Array, slicing: SliceOptions
) -> list[Estimate]:
    """`lacking` has the share of each row that each model did not answer. A slice may have no other figure."""
    if not any(each[has_truth].any() for each in lacking.values()):
        return []
    weighing = [
        NumberField(dataset, each.columns, required=False) for each in weighing_fields(dataset, slicing) if each
    ]
    by = label_field(dataset, slicing.by, "by", required=False)
    scanned, weights = scan(dataset, [*weighing, by]), has_truth * 1.0
    for field in weighing:
        weights *= np.nan_to_num(scanned[field], nan=1)
    slices = Slices(dataset.rows, None, None, scanned.get(by), slicing.by_model)
    values, labels = slices.coded()
    codes = labels.codes if labels else np.zeros(dataset.rows, np.uint8)
    sizes, totals = np.bincount(codes, has_truth), np.bincount(codes, weights)
    found, models = [], [Model(name, ()) for name in lacking]
    for place, own in enumerate(lacking.values()):
        shares = divide(np.bincount(codes, weights * own), totals)
        for code in np.flatnonzero(shares > 0).tolist():
            where, named = slices.named(values[code], models)
            share, notes = float(shares[code]), ("the share of rows with no value",)
            found.append(Estimate(named[place].name, UNANSWERED, share, int(sizes[code]), notes=notes, by=where))
    return found


def unanswered_slices(slices: Slices, models: Sequence[Model]) -> list[Estimate]:
    """In a long table, a model may have no row at all in a slice in which another has some."""
    present = dict.fromkeys(slices.coded()[0] if slices.by_model else ())
    wheres, names = dict.fromkeys(each[:-1] for each in present), dict.fromkeys(each[-1] for each in present)
    absent = (
        slices.named((*where, name), models) for where in wheres for name in names if (*where, name) not in present
    )
    notes = ("only other models have rows here",)
    return [
        Estimate(model.name, UNANSWERED, 1.0, 0, notes=notes, by=where) for where, named in absent for model in named
    ]
