"""Loading a column of truth, and of predictions, for each of several labels."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.core.arrays import Array
from sampkit.core.assignments import Assignment, Lookup, SideBySide, Stored
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.estimates import Estimate
from sampkit.evaluation.predicted_columns import PredictedColumns
from sampkit.io.table import Table
from sampkit.metrics.models import Model
from sampkit.metrics.multilabel import LabelScores, LabelSets
from sampkit.reports.omissions import UNSCORED_LABELS, omission
from sampkit.scoring.inputs import Inputs
from sampkit.scoring.load_classes import two_classes
from sampkit.scoring.load_probabilities import columns_by_class
from sampkit.scoring.prediction_options import PredictionOptions

_MISSING = 2


def load_label_sets(
    table: Table, predicted: PredictionOptions, others: Sequence[Field[Any] | None], out_of_core: bool
) -> tuple[PredictedColumns, Scanned]:
    """For `pred`."""
    true_columns, places = _columns_by_label(table, predicted, others)
    truth = [LabelField(table, [column], True, out_of_core) for column in true_columns.values()]
    fields = {
        pattern: [LabelField(table, [place], not predicted.missing_wrong, out_of_core) for place in own]
        for pattern, own in places.items()
    }
    scanned = scan(table, [*truth, *chain(*fields.values()), *others], out_of_core=out_of_core)
    true_flags, *called = (
        SideBySide([_flags(scanned[field], predicted.positive) for field in own]) for own in (truth, *fields.values())
    )
    as_input = partial(_label_sets, tuple(true_columns), predicted.missing_wrong)
    return PredictedColumns(true_flags, list(zip(fields, called)), as_input), scanned


def _label_sets(labels: tuple[str, ...], may_be_missing: bool, truth: Array, called: Array) -> LabelSets:
    """A missing prediction is the wrong one. Where none may be missing, the scan has refused any that is."""
    called = np.where(called == _MISSING, 1 - truth, called) if may_be_missing else called
    return LabelSets(truth.view(np.bool_), called.view(np.bool_), labels)


def load_label_scores(
    table: Table, predicted: PredictionOptions, others: Sequence[Field[Any] | None]
) -> tuple[list[Model], Scanned]:
    """For `probs`."""
    true_columns, places = _columns_by_label(table, predicted, others)
    truth = [LabelField(table, [column]) for column in true_columns.values()]
    fields = {pattern: [NumberField(table, [place]) for place in own] for pattern, own in places.items()}
    scanned = scan(table, [*truth, *chain(*fields.values()), *others])
    rows, models = scanned.dataset.rows, []
    flags = SideBySide([_flags(scanned[field], predicted.positive) for field in truth]).values(0, rows).view(np.bool_)
    for pattern, own in fields.items():
        numbers = SideBySide([Stored(scanned[field]) for field in own]).values(0, rows)
        scores = LabelScores(flags, numbers, tuple(true_columns))
        are_chances = numbers.min() >= 0 and numbers.max() <= 1
        models.append(Model(pattern, (scores, scores.at_threshold(0.5)) if are_chances else (scores,)))
    return models, scanned


def _columns_by_label(
    table: Table, predicted: PredictionOptions, others: Sequence[Field[Any] | None]
) -> tuple[dict[str, int], dict[str, list[int]]]:
    """Those of the truth; and for each model's pattern, its columns in the same order."""
    kind, patterns = predicted.kind, predicted.pred or predicted.probs
    taken = {column for field in others if field for column in field.columns}
    found = {pattern: columns_by_class(table, pattern, taken, kind) for pattern in patterns}
    true_columns = _true_columns(table, predicted.truth or "", taken, found)
    places = {}
    for pattern, columns in found.items():
        loosely = {label.lower(): column for label, column in columns.items()}
        if absent := [label for label in true_columns if label.lower() not in loosely]:
            raise Error(
                f"`{kind}={quoted(pattern)}` has no column for the label {listed(absent)}. "
                f"Add it, or correct the pattern."
            )
        places[pattern] = [columns.get(label, loosely[label.lower()]) for label in true_columns]
    return true_columns, places


def _true_columns(
    table: Table, pattern: str, taken: set[int], predictions: dict[str, dict[str, int]]
) -> dict[str, int]:
    """y_{} also fits y_pred_a, which belongs to the longer pattern."""
    longer = {
        column for other, columns in predictions.items() if len(other) > len(pattern) for column in columns.values()
    }
    columns = {
        label: column
        for label, column in columns_by_class(table, pattern, taken | longer, "truth").items()
        if ":" not in table.all_names[column] or ":" in pattern
    }
    if not columns:
        raise Error(f"`truth={quoted(pattern)}` fits no column of {table.name}. Write {{}} where the label stands.")
    return columns


def _flags(column: LabelColumns, positive: str | None) -> Assignment:
    """1 for the rows that have the label, 0 for those that do not, and else _MISSING."""
    names = column.labels.names
    pair = (
        two_classes(column.dataset.spelling, names.drop_nulls().to_list(), positive) if 0 < names.count() <= 2 else None
    )
    if not pair:
        raise Error(
            f"column {quoted(column.name)} holds {column.labels.listed()}, and must say yes or no. Use 0 and 1, or "
            "`positive=...`; for scores, use `probs`."
        )
    flags = [_MISSING if name is None else int(name == pair[1]) for name in names]
    return Lookup(column.labels.by_row, np.array(flags, np.uint8))


def unscored_labels(inputs: Inputs, models: Sequence[Model]) -> list[Estimate]:
    """The labels that a model predicts and the truth has no column for. Its mistakes on them would not show."""
    predicted, table, found = inputs.predicted, inputs.table, list[Estimate]()
    if not predicted.is_multilabel:
        return []
    scored = {label.lower() for label in models[0].inputs[0].class_names()}
    true_names = {(predicted.truth or "").replace("{}", label).lower() for label in scored}
    for name, pattern in zip(inputs.names, predicted.pred or predicted.probs):
        own = columns_by_class(table, pattern, set(), predicted.kind)
        others = [table.all_names[column] for label, column in own.items() if label.lower() not in scored]
        others = [other for other in others if other.lower() not in true_names]
        found += omission(UNSCORED_LABELS, len(others), len(own), f"not in the truth: {listed(others)}", name)
    return found
