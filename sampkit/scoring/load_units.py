"""Loading predictions whose units are not rows: queries, and ids with several tries."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField, ScoreField
from sampkit.columns.join import IdField
from sampkit.columns.joined_table import JoinedColumn, Side, joined_table
from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.scan import Field, scan
from sampkit.core.arrays import Array, narrow, starts_of
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.estimates import Estimate
from sampkit.core.executor import gathered
from sampkit.core.frozen import frozen
from sampkit.core.sorting import are_new, stable_order
from sampkit.evaluation.left_out import dropped_rows, unanswered
from sampkit.evaluation.slices import SliceOptions
from sampkit.io.table import Table
from sampkit.metrics.items import scored_items
from sampkit.metrics.measurements import Limit
from sampkit.metrics.models import Model
from sampkit.metrics.ranking import scored_queries
from sampkit.reports.omissions import SKIPPED_QUERIES, omission
from sampkit.scoring.inputs import Inputs
from sampkit.scoring.load_classes import two_classes
from sampkit.scoring.prediction_options import PredictionOptions
from sampkit.scoring.value_range import limits_of


@frozen
class Units:
    models: Sequence[Model]  # They have their names.
    table: Table  # It has a row for each unit.
    omissions: Sequence[Estimate]


def load_items(inputs: Inputs, metrics: list[str], slicing: SliceOptions) -> Units:
    """An item that any model lacks is left out for all, so that they stay paired."""
    table, predicted = inputs.table, inputs.predicted
    whole = table.checked()
    every_row = Side(table.name, whole, narrow(np.arange(whole.rows)))
    tries = [_tries(side, name, predicted) for side, name in inputs.origins or product([every_row], predicted.value)]
    lacking = {}
    for name, (grades, items, _) in zip(inputs.names, tries):
        graded, made = np.bincount(items, ~np.isnan(grades), whole.rows), np.bincount(items, minlength=whole.rows)
        lacking[name] = 1 - graded / made.clip(1)
    # A model that answered nothing has no figures, and takes no item from the others.
    answering = {name: each for name, each in zip(inputs.names, tries) if lacking[name].min() < 1}
    is_kept = np.all([lacking[name] < 1 for name in answering], axis=0)
    if not answering or not is_kept.any():
        raise Error(f"{table.name}: no item has a `value` from every model. Check the columns and `na`.")
    if inputs.baseline is not None and len(answering) < len(tries):
        raise Error(f"`baseline`: {listed([name for name in lacking if name not in answering])} has no `value`.")
    places, models = np.cumsum(is_kept) - 1, []
    are_flags = all(((grades == 0) | (grades == 1) | np.isnan(grades)).all() for grades, *_ in answering.values())
    for name, (grades, items, limits) in answering.items():
        counts = is_kept[items] & ~np.isnan(grades)
        own = places[items[counts]]
        least, most = (
            np.bincount(own, each[counts]) / np.bincount(own) if isinstance(each, np.ndarray) else each
            for each in limits or ((0, 1) if are_flags else (None, None))
        )
        scored = scored_items(grades[counts], own, metrics)
        models.append(Model(name, (replace(scored, least=least, most=most, is_lower_better=predicted.minimize),)))
    omissions = unanswered(whole, lacking, np.ones(whole.rows, np.bool_), slicing)
    return Units(models, _table_of(replace(every_row, rows=every_row.rows[is_kept])), omissions)


def _tries(side: Side, name: str, predicted: PredictionOptions) -> tuple[Array, Array, list[Limit]]:
    """One model's grades, NaN where missing; the item of each; and their limits, if any are given."""
    items = np.arange(len(side.rows)) if side.is_present is None else np.flatnonzero(side.is_present)
    rows, items = side.members or (side.rows[items], items)
    dataset, column = side.dataset, side.dataset.find(name, "value")
    field = _grade_field(dataset, column, predicted.positive, not dataset.reading.drop_missing)
    grades = _grades(scan(dataset, [field])[field], predicted.positive)
    limits = limits_of(predicted.range, dataset, column, grades) if predicted.range else ()
    return grades[rows], items, [each[rows] if isinstance(each, np.ndarray) else each for each in limits]


def _grade_field(table: Table, column: int, positive: str | None, required: bool) -> Field[Any]:
    return (ScoreField if positive is None else LabelField)(table, [column], required)


def _grades(found: Array | LabelColumns, positive: str | None) -> Array:
    """The numbers of a column; or, given the `positive` label, 1 for that and 0 for any other."""
    if not isinstance(found, LabelColumns):
        return found
    found.refuse_case_variants()
    pair = two_classes(found.dataset.spelling, found.labels.names.drop_nulls().to_list(), positive)
    assert pair
    return np.asarray((found.labels.names == pair[1]).cast(float).to_numpy()[found.labels.codes])


def load_queries(inputs: Inputs, metrics: Sequence[str], slicing: SliceOptions) -> Units:
    """No row is left out for lacking a value: without a truth it is not relevant, and without a score not retrieved."""
    table, predicted = inputs.table, inputs.predicted
    queries = IdField(table, table.find_all(predicted.query, "query"))
    required = not (table.reading.drop_missing or inputs.joins_judgments)
    fields = [NumberField(table, [table.find(name, "prob")], required) for name in predicted.prob]
    column = table.find(predicted.truth or "", "truth")
    truth = _grade_field(table, column, predicted.positive, required)
    scanned = scan(table, [queries, *fields, truth])
    dataset, relevance = scanned.dataset, _filled(_grades(scanned[truth], predicted.positive), 0)
    if len(negative := np.flatnonzero(relevance < 0)) and not inputs.joins_judgments:
        raise Error(
            f"{dataset.place(int(negative[0]))}: the relevance in {quoted(table.all_names[column])} is negative. "
            "Use 0 for rows that are not relevant, or name the relevant label with `positive`."
        )
    order, sizes, omissions = _query_by_query(
        scanned[queries], relevance, predicted.skip_empty or inputs.joins_judgments
    )
    lacking = {name: np.isnan(scanned[field]) for name, field in zip(inputs.names, fields)}
    for name, (side, _) in zip(inputs.names, inputs.origins if inputs.joins_judgments else ()):
        lacking[name] &= True if side.is_present is None else side.is_present
        if not table.reading.drop_missing and lacking[name].any():
            place = side.dataset.place(int(side.rows[lacking[name].argmax()]))
            raise Error(f"{place}: a retrieved item has no score. Fill it in, or remove the row.")
    omissions += unanswered(dataset, lacking, np.ones(dataset.rows, np.bool_), slicing)
    omissions += dropped_rows(dataset.dropped_rows, dataset.with_dropped_rows())
    relevance = gathered(relevance, order).clip(0)
    models = [
        Model(name, (scored_queries(relevance, _filled(gathered(scanned[field], order), -np.inf), sizes, metrics),))
        for name, field in zip(inputs.names, fields)
    ]
    members = order, np.repeat(narrow(np.arange(len(sizes))), sizes)
    return Units(models, _table_of(Side(table.name, dataset, order[starts_of(sizes)], members)), omissions)


def _filled(numbers: Array, value: float) -> Array:
    return np.where(is_missing, value, numbers) if (is_missing := np.isnan(numbers)).any() else numbers


def _query_by_query(ids: Array, relevance: Array, skips_empty: bool) -> tuple[Array, Array, list[Estimate]]:
    """The rows of the queries that count, how many each has, and how many queries do not count."""
    order = narrow(stable_order(ids))
    ids = ids[order]
    starts = np.flatnonzero(are_new(ids))
    sizes, has_any = np.diff(starts, append=len(ids)), np.logical_or.reduceat((relevance > 0)[order], starts)
    if not has_any.any():
        raise Error("`query`: no query has a relevant row. Check `truth`: relevant rows are those above 0.")
    if not skips_empty:
        return order, sizes, []
    skipped = omission(SKIPPED_QUERIES, int((~has_any).sum()), len(sizes), "nothing is known to be relevant")
    return order[np.repeat(has_any, sizes)], sizes[has_any], skipped


def _table_of(side: Side) -> Table:
    columns = [JoinedColumn(name, [(side, column)]) for column, name in enumerate(side.dataset.all_names)]
    return joined_table(side.name, columns, [side])
