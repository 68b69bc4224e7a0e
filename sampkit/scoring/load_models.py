"""Loading truth and predictions, and deciding what they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.kinds import infer_kind
from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.columns.spill import Spilled
from sampkit.core.assignments import Assignment, Lookup
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.labels import FEW
from sampkit.evaluation.predicted_columns import PredictedColumns
from sampkit.io.table import Table
from sampkit.metrics.classes import Classes, ManyClasses
from sampkit.metrics.models import Model
from sampkit.metrics.multilabel import LabelSets
from sampkit.metrics.regression import Numbers
from sampkit.metrics.scores import Scores
from sampkit.parsing.cell_values import as_values, value_of
from sampkit.scoring.load_classes import columns_of_answers, columns_of_labels, is_free_text, models_of_scores
from sampkit.scoring.load_forecasts import load_bounds
from sampkit.scoring.load_label_lists import load_label_lists
from sampkit.scoring.load_label_sets import load_label_scores, load_label_sets
from sampkit.scoring.load_probabilities import load_class_probabilities
from sampkit.scoring.prediction_options import PredictionOptions

_IF_LABELS = " If these are labels, add `task='classification'`."


def load_models(
    table: Table, predicted: PredictionOptions, others: Sequence[Field[Any] | None], asked: Sequence[str] = ()
) -> tuple[list[Model], Scanned]:
    """The `others` are loaded in the same pass. `asked` are the metrics that were named."""
    if predicted.is_multilabel and predicted.probs:
        return load_label_scores(table, predicted, others)
    if predicted.label_lists:
        return load_label_lists(table, predicted, others)
    if predicted.lower:
        return load_bounds(table, predicted, others)
    if predicted.pred:
        columns, scanned = load_columns(table, predicted, others, asked, out_of_core=False)
        return columns.models(0, scanned.dataset.rows), scanned
    truth = LabelField(table, [table.find(predicted.truth or "", "truth")])
    if predicted.probs:
        return load_class_probabilities(table, truth, predicted.probs, predicted.positive, others)
    scores = [NumberField(table, [column]) for column in table.find_all(predicted.prob, "prob")]
    scanned = scan(table, [truth, *scores, *others])
    named = [(each.name, scanned[each]) for each in scores]
    return models_of_scores(scanned[truth], named, predicted.positive), scanned


def load_columns(
    table: Table,
    predicted: PredictionOptions,
    others: Sequence[Field[Any] | None],
    asked: Sequence[str],
    out_of_core: bool,
) -> tuple[PredictedColumns, Scanned]:
    """For `pred`."""
    if predicted.is_multilabel:
        return load_label_sets(table, predicted, others, out_of_core)
    places = [table.find(predicted.truth or "", "truth"), *table.find_all(predicted.pred, "pred")]
    task = predicted.task or ("classification" if predicted.missing_wrong else None)
    if (task or _task_at_a_glance(table, places)) == "regression":
        true_numbers, *numbers = (Spilled(table, NumberField(table, [place]), out_of_core) for place in places)
        scanned = scan(table, [true_numbers, *numbers, *others], out_of_core=out_of_core)
        return PredictedColumns(
            scanned[true_numbers], [(each.name, scanned[each]) for each in numbers], Numbers
        ), scanned
    fields = [
        LabelField(table, [place], not (predicted.missing_wrong and number), out_of_core)
        for number, place in enumerate(places)
    ]
    scanned = scan(table, [*fields, *others], out_of_core=out_of_core)
    truth, *labels = (scanned[field] for field in fields)
    if not task and _is_regression(truth, labels):
        return PredictedColumns(_numbers(truth), [(each.name, _numbers(each)) for each in labels], Numbers), scanned
    if not predicted.positive and is_free_text(truth, labels, asked):
        return columns_of_answers(truth, labels), scanned
    return columns_of_labels(truth, labels, predicted.positive), scanned


def describe_task(model: Model) -> str:
    if many := model.find(ManyClasses):
        return counted(len(many.class_names()), "class", "classes")
    if label_sets := model.find(LabelSets):
        return counted(len(label_sets.class_names()), "label")
    if two := model.find(Scores) or model.find(Classes):
        return f"positive class {quoted(two.classes[1])}"
    rows = model.inputs[0]
    return rows.task if rows.task == "regression" else rows.title.lower()


def _task_at_a_glance(table: Table, columns: list[int]) -> str | None:
    """Spot plain regression in the first rows, so that millions of numbers need not be coded as labels."""
    truth, *rest = (as_values(cells, table.spelling) for cells in table.head(columns, 10_000))
    if not infer_kind(truth).holds_numbers or truth.n_unique() <= FEW:
        return None
    return "regression" if any((value_of(values) % 1 != 0).any() for values in (truth, *rest)) else None


def _numbers(column: LabelColumns) -> Assignment:
    column.require_numbers()
    assert column.labels.numbers is not None
    return Lookup(column.labels.by_row, column.labels.numbers)


def _is_regression(truth: LabelColumns, predicted: Sequence[LabelColumns]) -> bool:
    columns = [truth, *predicted]
    if truth.labels.numbers is None:
        truth.refuse_stray_cells(alternative=_IF_LABELS)
        if any(column.kind.is_continuous for column in columns):
            truth.refuse_spoilt_numbers(alternative=_IF_LABELS)
        return False
    for column in predicted:
        if column.labels.numbers is None and not column.labels.names.str.contains(r"\d").any():
            column.refuse_stray_cells(alternative=_IF_LABELS)
            return False  # These are labels of another kind, which the caller reports.
        column.require_numbers(alternative=_IF_LABELS)
    fractions = [each for each in columns if each.labels.numbers is not None and np.any(each.labels.numbers % 1)]
    if not fractions and all(len(column.labels) <= FEW for column in columns):
        return False
    if not fractions:
        raise Error(
            "truth and predictions hold many whole numbers: quantities, or class codes? "
            "Add `task='regression'` or `task='classification'`."
        )
    if truth not in fractions and len(truth.labels) == 2:
        raise Error(
            f"`truth={quoted(truth.name)}` has two values, and `pred={quoted(fractions[0].name)}` has fractions. "
            "If they are scores, use `prob`; else add `task='regression'`."
        )
    return True
