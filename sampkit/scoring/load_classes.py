"""Matching the labels of truth and predictions, and finding the positive class."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
import polars as pl

from sampkit.columns.label_fields import LabelColumns
from sampkit.core.arrays import Array, narrow
from sampkit.core.assignments import Lookup
from sampkit.core.errors import MISSING_LABEL, Error, listed, quoted
from sampkit.core.labels import FEW, Labels, known_pair, recode
from sampkit.core.log import note, warn
from sampkit.evaluation.predicted_columns import PredictedColumns
from sampkit.metrics.classes import Answers, ManyClasses, TwoClasses
from sampkit.metrics.metric import Rows
from sampkit.metrics.models import Model
from sampkit.metrics.probabilities import PositiveProbability
from sampkit.metrics.scores import Scores
from sampkit.parsing.cell_values import typed_label
from sampkit.parsing.spelling import Spelling
from sampkit.parsing.value_hashes import number_hashes

MAX_CLASSES = 2000
_AS_DIGITS = {"true": "1", "false": "0", "1": "1", "0": "0"}


def models_of_scores(truth: LabelColumns, scores: Sequence[tuple[str, Array]], positive: str | None) -> list[Model]:
    check_classes(truth)
    labels = _canonical(truth.labels)
    pair = two_classes(truth.dataset.spelling, labels.unique(maintain_order=True).to_list(), positive)
    if not pair:
        many = " For more than two classes, use `probs`." if len(truth.labels) > 2 else ""
        raise Error(
            f"`truth={quoted(truth.name)}` has the labels {truth.labels.listed()}. "
            f"Say which one `prob` is the score of, "
            f"with `positive=...`.{many}"
        )
    is_positive = recode(truth.labels.codes, (labels == pair[1]).to_numpy())
    return [model_of_scores(name, Scores(is_positive, values, pair)) for name, values in scores]


def model_of_scores(name: str, rows: Scores) -> Model:
    """Scores between 0 and 1 are also probabilities, and predict a class at 0.5."""
    if rows.scores.min() < 0 or rows.scores.max() > 1:
        warn(f"{quoted(name)} has scores outside 0..1, so it is not read as a probability")
        return Model(name, (rows,))
    return Model(name, (rows, PositiveProbability(rows.truth, rows.scores, rows.classes), rows.at_threshold(0.5)))


def is_free_text(truth: LabelColumns, predicted: Sequence[LabelColumns], asked: Sequence[str]) -> bool:
    """Many different answers, of which only the accuracy is wanted or can be had."""
    columns = [truth, *predicted]
    if asked:
        return set(asked) == {"accuracy"} and any(len(column.labels) > FEW for column in columns)
    return all(column.labels.numbers is None for column in columns) and any(map(_are_too_many, columns))


def columns_of_answers(truth: LabelColumns, predicted: Sequence[LabelColumns]) -> PredictedColumns:
    warn("the answers are free text: one is right if it equals the truth")
    if not truth.dataset.reading.label_case:
        truth.refuse_case_variants(*predicted)
    known, count = _canonical(truth.labels), len(truth.labels)
    places = [
        _spelt_like(known, each.labels).replace_strict(known, np.arange(count), default=count).to_numpy()
        for each in predicted
    ]
    answers = [(each.name, Lookup(each.labels.by_row, narrow(own))) for each, own in zip(predicted, places)]
    return PredictedColumns(truth.labels.by_row, answers, Answers)


def columns_of_labels(truth: LabelColumns, predicted: Sequence[LabelColumns], positive: str | None) -> PredictedColumns:
    check_classes(truth, *predicted)
    known = _canonical(truth.labels)
    names = {column: _spelt_like(known, column.labels).drop_nulls().to_list() for column in (truth, *predicted)}
    if _mixes_flags(name for some in names.values() for name in some):
        names = {column: [_AS_DIGITS[name] for name in some] for column, some in names.items()}
    true_names = set(names[truth])
    for column in predicted:
        both = true_names | set(names[column])
        # One true class that is always mistaken for the other is a bad model, not a bad file.
        one_pair = len(both) == 2 and (truth.labels.numbers is None) == (column.labels.numbers is None)
        stray = positive is not None and len(true_names) == 2 < len(both)
        if stray or (names[column] and true_names.isdisjoint(names[column]) and not one_pair):
            raise Error(
                f"`truth={quoted(truth.name)}` has the labels {truth.labels.listed()}, but "
                f"`pred={quoted(column.name)}` "
                f"has {column.labels.listed()}. Spell the classes alike in both, or use `prob` for scores."
            )
    classes = list(dict.fromkeys(name for some in names.values() for name in some))
    pair = two_classes(truth.dataset.spelling, classes, positive)
    if not pair and len(classes) == 2:
        note("no `positive`, so both classes are reported")
    code = {name: int(name == pair[1]) if pair else index for index, name in enumerate(classes)}
    no_answer = 2 if pair else len(classes)
    tables = {each: narrow(np.array([*(code[name] for name in names[each]), no_answer])) for each in names}
    codes = {each: Lookup(each.labels.by_row, tables[each]) for each in names}
    as_input: Callable[[Array, Array], Rows] = (
        partial(_two_classes, pair) if pair else partial(ManyClasses, classes=tuple(classes))
    )
    if not pair and any(each.labels.names.null_count() for each in predicted):
        as_input = partial(ManyClasses, classes=(*classes, MISSING_LABEL), may_abstain=True)
    return PredictedColumns(codes[truth], [(each.name, codes[each]) for each in predicted], as_input)


def _two_classes(pair: tuple[str, str], truth: Array, predicted: Array) -> TwoClasses:
    """A missing prediction is of the other class."""
    return TwoClasses(truth, np.where(predicted == 2, 1 - truth, predicted), pair)


def _canonical(labels: Labels) -> pl.Series:
    """Class codes written with an exponent, as NumPy saves them, count as the whole numbers that they are.

    Beside 1 or 0, true and false are those digits.
    """
    if labels.numbers is None:
        return labels.names.replace(_AS_DIGITS) if _mixes_flags(labels.names.head(5).drop_nulls()) else labels.names
    if not labels.names.str.contains("[eE][-+]").any():
        return labels.names
    names = zip(labels.names, labels.numbers.tolist())
    return pl.Series([str(int(n)) if n % 1 == 0 and re.search("[eE][-+]", name) else name for name, n in names])


def _mixes_flags(names: Iterable[str]) -> bool:
    every = set(names)
    return every <= set(_AS_DIGITS) and bool(every & {"0", "1"})


def _spelt_like(truth: pl.Series, labels: Labels) -> pl.Series:
    """A number that the truth has only in another spelling, as 18.50 for 18.5, is that answer."""
    names = _canonical(labels)
    if names.equals(truth) or not (values := number_hashes(truth)).count():
        return names
    if (is_known := names.is_in(truth.implode()).fill_null(False)).all():
        return names
    twins = pl.DataFrame({"value": values, "name": truth}).drop_nulls().unique("value", keep="first")
    respelt = number_hashes(names).replace_strict(twins["value"], twins["name"], default=None, return_dtype=pl.String)
    return respelt.set(is_known, None).fill_null(names)


def _are_too_many(column: LabelColumns) -> bool:
    count = len(column.labels)
    return count > MAX_CLASSES or (count > FEW and count > 0.9 * column.labels.rows)


def check_classes(*fields: LabelColumns) -> None:
    for field in fields:
        count, rows = len(field.labels), field.labels.rows
        if _are_too_many(field):
            raise Error(
                f"column {quoted(field.name)} has {count:,} labels in {rows:,} rows ({field.labels.listed()}): an id "
                f"or a quantity, not classes (limit {MAX_CLASSES:,}). "
                f"Name the class column, or use `task='regression'`; for free text, `metrics='accuracy'`."
            )
    fields[0].refuse_case_variants(*fields[1:])


def two_classes(spelling: Spelling, labels: list[str], given: str | None) -> tuple[str, str] | None:
    """The negative and the positive class, if there is a positive one."""
    if given is None:
        return known_pair(labels)
    positive = typed_label(given, spelling)
    positive = _AS_DIGITS.get(positive, positive) if _mixes_flags(labels) else positive
    if positive not in labels:
        alike = [label for label in labels if label.lower() == positive.lower()]
        if len(alike) != 1 and len(labels) > 1:
            raise Error(f"`positive`: {quoted(given)} is not among the labels. Choose from {listed(labels)}.")
        positive = alike[0] if alike else positive
    rest = [label for label in labels if label != positive]
    if len(rest) > 1:
        note(f"scoring {quoted(positive)} against the rest: {listed(rest)}")
    return rest[0] if len(rest) == 1 else f"not {positive}", positive
