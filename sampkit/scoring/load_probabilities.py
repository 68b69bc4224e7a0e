"""Loading a probability column per class, matched by name."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.kinds import kind_at_a_glance
from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.core.arrays import Array, narrow
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.executor import in_spans
from sampkit.core.labels import recode
from sampkit.io.table import Table
from sampkit.metrics.classes import ManyClasses
from sampkit.metrics.models import Model
from sampkit.metrics.probabilities import ClassProbabilities, Probabilities
from sampkit.metrics.scores import Scores
from sampkit.parsing.cell_values import typed_label
from sampkit.scoring.inputs import columns_by_pattern
from sampkit.scoring.load_classes import check_classes, model_of_scores, two_classes

_VALUES_JUDGED = 100_000


def load_class_probabilities(
    table: Table, truth: LabelField, patterns: Sequence[str], positive: str | None, others: Sequence[Field[Any] | None]
) -> tuple[list[Model], Scanned]:
    """The truth comes first, since it says which columns are wanted."""
    taken = {column for field in (truth, *others) if field for column in field.columns}
    candidates = {pattern: columns_by_class(table, pattern, taken) for pattern in patterns}
    scanned = scan(table, [truth, *others], [column for found in candidates.values() for column in found.values()])
    check_classes(scanned[truth])
    return [_model(scanned[truth], pattern, found, positive) for pattern, found in candidates.items()], scanned


def _model(truth: LabelColumns, pattern: str, found: dict[str, int], positive: str | None) -> Model:
    classes, chances = _load(truth, pattern, found)
    codes = truth.labels.codes
    if pair := two_classes(truth.dataset.spelling, classes, positive):
        if pair[1] not in classes:
            raise Error(f"`probs={quoted(pattern)}` has no column for the positive class {quoted(pair[1])}.")
        is_positive = recode(codes, (truth.labels.names == pair[1]).to_numpy())
        return model_of_scores(pattern, Scores(is_positive, chances[:, classes.index(pair[1])].copy(), pair))
    names, likeliest = tuple(classes), in_spans(lambda rows: chances[rows].argmax(axis=1), len(chances))
    return Model(pattern, (ClassProbabilities(codes, chances, names), ManyClasses(codes, narrow(likeliest), names)))


def columns_by_class(table: Table, pattern: str, taken: set[int], keyword: str = "probs") -> dict[str, int]:
    if pattern.count("{}") != 1:
        raise Error(f"`{keyword}`: {quoted(pattern)} needs one {{}} where the class stands, as in 'p_{{}}'.")
    found = columns_by_pattern(table, pattern).items()
    pairs = [(typed_label(label, table.spelling), column) for column, label in found if column not in taken]
    if len(dict(pairs)) < len(pairs):
        raise Error(f"`{keyword}={quoted(pattern)}`: two columns of {table.name} name the same class. Rename one.")
    return dict(pairs)


def _load(truth: LabelColumns, pattern: str, found: dict[str, int]) -> tuple[list[str], Array]:
    """The classes, those of the truth first, and a rows x classes array."""
    table, loosely = truth.dataset, {name.lower(): column for name, column in found.items()}
    columns = {name: found.get(name, loosely.get(name.lower(), -1)) for name in truth.labels.names}
    if absent := [name for name, column in columns.items() if column < 0]:
        raise Error(
            f"`probs`: no column for the class {listed(absent)}, such as {quoted(pattern.replace('{}', absent[0]))}. "
            "Add it, or correct the pattern."
        )
    # Other matching columns are classes that the truth lacks, if the sums allow it; else they are something else.
    extra = {name: column for name, column in found.items() if column not in columns.values()}
    extra = {name: column for name, column in extra.items() if kind_at_a_glance(table, column).holds_numbers}
    for chosen in [columns | extra, columns] if extra else [columns]:
        fields = [NumberField(table, [column], name in columns) for name, column in chosen.items()]
        scanned = scan(table, fields)
        chances = in_spans(partial(_side_by_side, [scanned[field] for field in fields]), table.rows)
        wrong = in_spans(partial(_are_no_probabilities, chances, _tolerance(chances)), table.rows)
        if not wrong.any():
            return list(chosen), chances
    row = int(np.argmax(wrong))
    raise Error(
        f"{table.place(row)}: the probabilities in {listed([field.name for field in fields])} must lie in 0..1 and add "
        f"up to 1, but add up to {chances[row].sum():.6g}. Give a column for every class, or normalise them."
    )


def _side_by_side(columns: Sequence[Array], rows: slice) -> Array:
    return np.column_stack([column[rows] for column in columns])


def _are_no_probabilities(chances: Array, tolerance: float, rows: slice) -> Array:
    some = chances[rows]
    is_wrong: Array = ~(np.abs(some.sum(axis=1) - 1) < tolerance)
    return is_wrong if some.min() >= 0 and some.max() <= 1 else is_wrong | ((some < 0) | (some > 1)).any(axis=1)


def _tolerance(chances: Array) -> float:
    """Half a unit of the last printed digit for each class, and never less than single precision can miss by."""
    for rows in (_VALUES_JUDGED, len(chances)):  # The first rows mostly have enough.
        values = chances[:rows].ravel()
        large = values.compress(values >= 0.1)[:_VALUES_JUDGED]  # Small values may be printed with more decimals.
        if len(large) == _VALUES_JUDGED:
            break
    digits = next((digits for digits in range(1, 7) if np.abs(large.round(digits) - large).max(initial=0) < 1e-12), 6)
    if np.isin(large, (1,)).all():
        digits = 6  # Zeros and ones are exact.
    return float(chances.shape[1] * 0.5 * 10.0**-digits * (1 - 1e-6) if digits < 6 else chances.shape[1] * 1e-6)


def with_prior(model: Model, trained: float, real: float) -> Model:
    """Probabilities as they would be had the model been trained on the real share of positives."""
    scores = model.find(Scores)
    if scores is None or not model.has(Probabilities):
        raise Error(f"`prior` needs probabilities of a positive class, and {quoted(model.name)} has none.")
    positive, negative = scores.scores * real / trained, (1 - scores.scores) * (1 - real) / (1 - trained)
    return model_of_scores(model.name, replace(scores, scores=positive / (positive + negative)))
