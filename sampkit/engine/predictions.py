"""Loading truth and predictions, and deciding what they are."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.labels import Labels, recode
from sampkit.core.notes import note
from sampkit.engine.probabilities import class_probabilities
from sampkit.io.fields import Field, LabelField, NumberField, load
from sampkit.io.table import Table
from sampkit.metrics.evidence import Predictions
from sampkit.options import Predicted

MAX_CLASSES = 2000
_FEW = 20
_KNOWN_PAIRS = (("0", "1"), ("-1", "1"), ("false", "true"))
_ASK_TASK = "Add --task regression or --task classification"


def load_predictions(table: Table, options: Predicted, others: Sequence[Field | None]) -> list[Predictions]:
    """One set of predictions per model. The `others` are loaded in the same pass."""
    truth_column = [table.find(options.required("truth"), "--truth")]
    columns = table.find_all(options.pred or options.prob, "--pred" if options.pred else "--prob")
    if options.pred and (options.task or _task_at_a_glance(table, truth_column, columns)) == "regression":
        numbers = [NumberField(table, [column]) for column in truth_column + columns]
        load(table, [*numbers, *others])
        return [_regression(field.name, numbers[0].values, field.values) for field in numbers[1:]]

    truth = LabelField(table, truth_column)
    if options.pred:
        predicted = [LabelField(table, [column]) for column in columns]
        load(table, [truth, *predicted, *others])
        if not options.task and _is_regression(truth, predicted):
            return [_regression(field.name, _numbers(truth), _numbers(field)) for field in predicted]
        return _classification(truth, predicted, options.positive)
    if options.probs:
        found = class_probabilities(truth, options.probs, others)
        _check_classes(truth)
        return [_from_columns(truth, *model, options.positive) for model in found]

    scores = [NumberField(table, [column]) for column in columns]
    load(table, [truth, *scores, *others])
    _check_classes(truth)
    labels = _canonical(truth.labels)
    pair = _two_classes(table, labels.unique(maintain_order=True).to_list(), options.positive)
    if not pair:
        many = " For more than two classes, use --probs." * (len(truth.labels) > 2)
        raise Error(
            f"--truth {truth.name} has the labels {truth.labels.listed()}. Say which one --prob is the score of, "
            f"with --positive LABEL.{many}"
        )
    is_positive = recode(truth.labels.codes, (labels == pair[1]).to_numpy())
    return [_from_scores(field.name, is_positive, field.values, pair) for field in scores]


def with_threshold(predictions: Predictions, threshold: float) -> Predictions:
    predicted = (predictions.scores >= threshold).view(np.uint8)
    return replace(predictions, predicted=predicted, traits=predictions.traits | {"labels", "two"})


def _no_scores(rows: Array) -> Array:
    return np.zeros((len(rows), 0))


def _regression(model: str, truth: Array, predicted: Array) -> Predictions:
    return Predictions(model, frozenset({"numbers"}), truth, predicted, _no_scores(truth))


def _from_scores(model: str, truth: Array, scores: Array, classes: tuple[str, str]) -> Predictions:
    ranked = Predictions(model, frozenset({"scores"}), truth, _no_scores(truth), scores, classes)
    if scores.min() < 0 or scores.max() > 1:
        note(f"{quoted(model)} has scores outside 0..1, so it is not read as a probability")
        return ranked
    return with_threshold(replace(ranked, traits=ranked.traits | {"chance", "chances"}), 0.5)


def _from_columns(
    truth: LabelField, model: str, classes: list[str], chances: Array, positive: str | None
) -> Predictions:
    if pair := _two_classes(truth.table, classes, positive):
        if pair[1] not in classes:
            raise Error(f"--probs {model} has no column for the positive class {quoted(pair[1])}.")
        is_positive = recode(truth.labels.codes, (truth.labels.names == pair[1]).to_numpy())
        return _from_scores(model, is_positive, np.ascontiguousarray(chances[:, classes.index(pair[1])]), pair)
    traits = frozenset({"labels", "many", "chances", "columns"})
    return Predictions(model, traits, truth.labels.codes, chances.argmax(axis=1), chances, tuple(classes))


def _task_at_a_glance(table: Table, truth: list[int], predicted: list[int]) -> str | None:
    """Spot plain regression in the first batch, so that millions of numbers need not be coded as labels."""
    columns = truth + predicted
    first, *rest = (table.spelling.numbers(cells) for cells in next(table.batches(columns)).cells(columns))
    has_fractions = any((numbers % 1 != 0).any() for numbers in (first, *rest))
    return "regression" if has_fractions and first.n_unique() > _FEW and not first.null_count() else None


def _numbers(field: LabelField) -> Array:
    field.refuse_spoilt_numbers(always=True)
    assert field.labels.numbers is not None
    return np.asarray(field.labels.numbers[field.labels.codes])


def _is_regression(truth: LabelField, predicted: Sequence[LabelField]) -> bool:
    fields = [truth, *predicted]
    if truth.labels.numbers is None:
        if len(truth.labels) > _FEW or any(field.labels.has_fractions() for field in fields):
            truth.refuse_spoilt_numbers(alternative=" If these are labels, add --task classification.")
        return False
    for field in predicted:
        if field.labels.numbers is None and not field.labels.names.str.contains(r"\d").any():
            return False  # labels of another kind, which the caller reports
        field.refuse_spoilt_numbers(always=True, alternative=" If these are labels, add --task classification.")
    fractions = [field for field in fields if np.any(np.mod(field.labels.numbers, 1))]  # type: ignore[arg-type]
    if not fractions and all(len(field.labels) <= _FEW for field in fields):
        return False
    if not fractions:
        raise Error(f"truth and predictions hold many whole numbers: quantities, or class codes? {_ASK_TASK}.")
    if truth not in fractions and len(truth.labels) == 2:
        raise Error(
            f"--truth {truth.name} has two values, and --pred {fractions[0].name} has fractions. "
            "If they are scores, use --prob; else add --task regression."
        )
    return True


def _canonical(labels: Labels) -> pl.Series:
    """Class codes written with an exponent, as NumPy saves them, count as the whole numbers that they are."""
    if labels.numbers is None:
        return labels.names
    names = zip(labels.names, labels.numbers.tolist())
    return pl.Series([str(int(n)) if re.search("[eE][-+]", name) and n % 1 == 0 else name for name, n in names])


def _check_classes(*fields: LabelField) -> None:
    for field in fields:
        count, rows = len(field.labels), len(field.labels.codes)
        if count > MAX_CLASSES or (count > _FEW and count > 0.9 * rows):
            raise Error(
                f"column {quoted(field.name)} has {count:,} labels in {rows:,} rows ({field.labels.listed()}): an id "
                f"or a quantity, not classes (limit {MAX_CLASSES:,}). Name the class column, or use --task regression."
            )
    fields[0].refuse_twins(*fields[1:])


def _two_classes(table: Table, labels: list[str], given: str | None) -> tuple[str, str] | None:
    """The negative and the positive class, if there is a positive one."""
    if given is None:
        return next((pair for pair in _KNOWN_PAIRS if set(labels) <= set(pair)), None)
    positive = table.spelling.label(given) or given
    if positive not in labels:
        alike = [label for label in labels if label.lower() == positive.lower()]
        if len(alike) != 1 and len(labels) > 1:
            raise Error(f"--positive: {quoted(given)} is not among the labels. Choose from {listed(labels)}.")
        positive = alike[0] if alike else positive
    rest = [label for label in labels if label != positive]
    if len(rest) > 1:
        note(f"scoring {quoted(positive)} against the rest: {listed(rest)}")
    return rest[0] if len(rest) == 1 else f"not {positive}", positive


def _classification(truth: LabelField, predicted: Sequence[LabelField], positive: str | None) -> list[Predictions]:
    _check_classes(truth, *predicted)
    names = {field: _canonical(field.labels).to_list() for field in (truth, *predicted)}
    true_names = set(names[truth])
    for field in predicted:
        both = true_names | set(names[field])
        # One true class that is always mistaken for the other is a bad model, not a bad file.
        one_pair = len(both) == 2 and (truth.labels.numbers is None) == (field.labels.numbers is None)
        stray = positive is not None and len(true_names) == 2 < len(both)
        if stray or (true_names.isdisjoint(names[field]) and not one_pair):
            raise Error(
                f"--truth {truth.name} has the labels {truth.labels.listed()}, but --pred {field.name} has "
                f"{field.labels.listed()}. Spell the classes alike in both, or use --prob for scores."
            )
    classes = list(dict.fromkeys(name for some in names.values() for name in some))
    pair = _two_classes(truth.table, classes, positive)
    if not pair and len(classes) == 2:
        note("no --positive, so both classes are reported")
    code = {name: int(name == pair[1]) if pair else index for index, name in enumerate(classes)}
    codes = {field: recode(field.labels.codes, np.array([code[name] for name in names[field]])) for field in names}
    traits, scores = frozenset({"labels", "two" if pair else "many"}), _no_scores(codes[truth])
    return [Predictions(f.name, traits, codes[truth], codes[f], scores, pair or tuple(classes)) for f in predicted]
