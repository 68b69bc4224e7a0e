"""Loading truth and predictions, and deciding what they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sampkit.core import settings as read
from sampkit.core.assignments import Assignment, Lookup
from sampkit.core.errors import Error, quoted
from sampkit.core.settings import Names, Settings, required, setting
from sampkit.engine.fields import NumberField
from sampkit.engine.held import Held
from sampkit.engine.labels import LabelColumns, LabelField
from sampkit.engine.scan import Field, Scanned, scan
from sampkit.io.table import Table
from sampkit.io.values import as_numbers
from sampkit.metrics.classification import Classes, ManyClasses
from sampkit.metrics.models import Model
from sampkit.metrics.regression import Numbers
from sampkit.metrics.scores import Scores
from sampkit.scoring.classes import FEW, columns_of_labels, models_of_scores
from sampkit.scoring.columns import Columns
from sampkit.scoring.probabilities import load_class_probabilities

_IF_LABELS = " If these are labels, add `task='classification'`."
_ROWS_GLANCED_AT = 10_000


@dataclass(frozen=True, kw_only=True)
class Predicted(Settings):
    """Where the truth and the predictions are."""

    truth: str = required(read.column, "the true values")
    pred: Names = setting(read.columns, ())
    prob: Names = setting(read.columns, ())
    probs: Names = setting(read.several(read.text), ())
    positive: str | None = setting(read.label)
    task: str | None = setting(read.choice("regression", "classification"))

    def check(self) -> None:
        if len(kinds := self.given("pred", "prob", "probs")) != 1:
            problem = (
                f"{read.joined(kinds)} are different kinds of prediction" if kinds else "the predictions are missing"
            )
            raise Error(f"{problem}. Give one of `pred=...`, `prob=...` or `probs='p_{{}}'`, with one or more models.")
        if self.task == "regression":
            self.refuse(["prob", "probs", "positive"], "is for classes, not `task='regression'`")


def load_models(table: Table, predicted: Predicted, others: Sequence[Field[Any] | None]) -> tuple[list[Model], Scanned]:
    """The `others` are loaded in the same pass."""
    truth = LabelField(table, [table.find(predicted.truth, "truth")])
    if predicted.probs:
        return load_class_probabilities(table, truth, predicted.probs, predicted.positive, others)
    if predicted.prob:
        scores = [NumberField(table, [column]) for column in table.find_all(predicted.prob, "prob")]
        scanned = scan(table, [truth, *scores, *others])
        return models_of_scores(
            scanned[truth], [(each.name, scanned[each]) for each in scores], predicted.positive
        ), scanned

    columns, scanned = load_columns(table, predicted, others, flat=False)
    return columns.models(0, scanned.dataset.rows), scanned


def load_columns(
    table: Table, predicted: Predicted, others: Sequence[Field[Any] | None], flat: bool
) -> tuple[Columns, Scanned]:
    """For `pred`."""
    places = [table.find(predicted.truth, "truth"), *table.find_all(predicted.pred, "pred")]
    if (predicted.task or _task_at_a_glance(table, places)) == "regression":
        true_numbers, *numbers = (Held(table, NumberField(table, [place]), flat) for place in places)
        scanned = scan(table, [true_numbers, *numbers, *others], flat=flat)
        return Columns(scanned[true_numbers], [(each.name, scanned[each]) for each in numbers], Numbers), scanned
    fields = [LabelField(table, [place], flat=flat) for place in places]
    scanned = scan(table, [*fields, *others], flat=flat)
    truth, *labels = (scanned[field] for field in fields)
    if not predicted.task and _is_regression(truth, labels):
        return Columns(_numbers(truth), [(each.name, _numbers(each)) for each in labels], Numbers), scanned
    return columns_of_labels(truth, labels, predicted.positive), scanned


def describe_task(model: Model) -> str:
    if many := model.find(ManyClasses):
        return f"{len(many.classes)} classes"
    two = model.find(Scores) or model.find(Classes)
    return f"positive class {quoted(two.classes[1])}" if two else "regression"


def _task_at_a_glance(table: Table, columns: list[int]) -> str | None:
    """Spot plain regression in the first rows, so that millions of numbers need not be coded as labels."""
    truth, *rest = (as_numbers(cells.head(_ROWS_GLANCED_AT), table.spelling) for cells in table.head(columns))
    has_fractions = any((numbers % 1 != 0).any() for numbers in (truth, *rest))
    return "regression" if has_fractions and truth.n_unique() > FEW and not truth.null_count() else None


def _numbers(column: LabelColumns) -> Assignment:
    column.require_numbers()
    assert column.labels.numbers is not None
    return Lookup(column.labels.by_row, column.labels.numbers)


def _is_regression(truth: LabelColumns, predicted: Sequence[LabelColumns]) -> bool:
    columns = [truth, *predicted]
    if truth.labels.numbers is None:
        if len(truth.labels) > FEW or any(column.labels.has_fractions() for column in columns):
            truth.refuse_spoilt_numbers(alternative=_IF_LABELS)
        truth.refuse_stray_cells(alternative=_IF_LABELS)
        return False
    for column in predicted:
        if column.labels.numbers is None and not column.labels.names.str.contains(r"\d").any():
            column.refuse_stray_cells(alternative=_IF_LABELS)
            return False  # labels of another kind, which the caller reports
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
