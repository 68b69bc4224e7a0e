"""Loading a column of truth, and of predictions, for each of several labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.estimates import Estimate
from sampkit.io.table import Table
from sampkit.metrics.models import Model
from sampkit.metrics.multilabel import LabelScores, LabelSets
from sampkit.reports.omissions import UNSCORED_LABELS, omission
from sampkit.scoring.inputs import Inputs
from sampkit.scoring.load_classes import two_classes
from sampkit.scoring.load_probabilities import columns_by_class
from sampkit.scoring.prediction_options import PredictionOptions


def load_label_sets(
    table: Table, predicted: PredictionOptions, others: Sequence[Field[Any] | None]
) -> tuple[list[Model], Scanned]:
    kind, patterns = predicted.kind, predicted.pred or predicted.probs
    taken = {column for field in others if field for column in field.columns}
    found = {pattern: columns_by_class(table, pattern, taken, kind) for pattern in patterns}
    true_columns = _true_columns(table, predicted.truth or "", taken, found)
    truth = [LabelField(table, [column]) for column in true_columns.values()]
    fields: dict[str, list[Field[Any]]] = {}
    for pattern, columns in found.items():
        loosely = {label.lower(): column for label, column in columns.items()}
        if absent := [label for label in true_columns if label.lower() not in loosely]:
            raise Error(
                f"`{kind}={quoted(pattern)}` has no column for the label {listed(absent)}. "
                f"Add it, or correct the pattern."
            )
        places = [columns.get(label, loosely[label.lower()]) for label in true_columns]
        fields[pattern] = [
            LabelField(table, [place], not predicted.missing_wrong) if predicted.pred else NumberField(table, [place])
            for place in places
        ]
    scanned = scan(table, [*truth, *(field for some in fields.values() for field in some), *others])
    flags, labels = _by_label([_flags(scanned[field], predicted.positive) for field in truth]), tuple(true_columns)
    models = []
    for pattern, some in fields.items():
        if predicted.pred:
            called = [_flags(scanned[field], predicted.positive, true) for field, true in zip(some, flags.T)]
            models.append(Model(pattern, (LabelSets(flags, _by_label(called), labels),)))
        else:
            scores = LabelScores(flags, _by_label([scanned[field] for field in some]), labels)
            are_chances = scores.scores.min() >= 0 and scores.scores.max() <= 1
            models.append(Model(pattern, (scores, scores.at_threshold(0.5)) if are_chances else (scores,)))
    return models, scanned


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


def _by_label(columns: Sequence[Array]) -> Array:
    """Rows by labels. Each label's column stays in one piece, since the metrics go through them in turn."""
    return np.stack(columns).T


def _flags(column: LabelColumns, positive: str | None, truth: Array | None = None) -> Array:
    """Marks the rows that have the label. Given the `truth`, a missing prediction is the wrong one."""
    names = column.labels.names
    pair = (
        two_classes(column.dataset.spelling, names.drop_nulls().to_list(), positive) if 0 < names.count() <= 2 else None
    )
    if not pair:
        raise Error(
            f"column {quoted(column.name)} holds {column.labels.listed()}, and must say yes or no. Use 0 and 1, or "
            "`positive=...`; for scores, use `probs`."
        )
    codes, known = column.labels.codes, names.to_list()
    flags: Array = codes == known.index(pair[1]) if pair[1] in known else np.zeros(len(codes), np.bool_)
    return flags if truth is None or None not in known else np.where(codes == known.index(None), ~truth, flags)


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
