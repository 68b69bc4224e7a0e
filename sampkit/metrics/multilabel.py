"""Metrics of rows that may each have several labels."""

from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen
from sampkit.metrics import classification
from sampkit.metrics.classes import Answers, Outcomes, outcomes, right_rows
from sampkit.metrics.metric import HIGHER, LOWER, SHARE, Compute, Metric, PerClass, Rows, Summaries
from sampkit.metrics.scores import ScoreCurve
from sampkit.metrics.summaries import Contributions, Term, ratio
from sampkit.metrics.tallies import tally


def _with_one_flipped(flags: Array) -> Array:
    """The labels take turns."""
    turns = np.arange(len(flags)) % flags.shape[1]
    return np.asarray(flags != (turns[:, None] == np.arange(flags.shape[1])))


@frozen
class LabelSets(Answers):
    """`truth` and `predicted` have a column of flags for each label."""

    classes: tuple[str, ...]
    title: ClassVar = "Several labels a row"
    source: ClassVar = "a pattern such as `truth='y_{}'`, with one in `pred` or `probs`"

    def is_right(self) -> Array:
        return np.asarray((self.truth == self.predicted).all(axis=1))

    def outcomes(self) -> Contributions[Outcomes]:
        count, terms = len(self.classes), []
        for code, (truth, predicted) in enumerate(zip(self.truth.T, self.predicted.T)):
            hits = truth & predicted
            cells = (hits, truth ^ hits, hits, predicted ^ hits)
            terms += [Term(row * count + code, marks) for row, marks in enumerate(cells)]
        return Contributions(Outcomes(np.zeros((4, count)), count), len(self), terms)

    def class_names(self) -> tuple[str, ...]:
        return self.classes

    def kinds(self) -> Array:
        """Each row's rarest predicted label."""
        return np.asarray(self.predicted[:, np.argsort(self.predicted.sum(axis=0))].argmax(axis=1))

    def other_truths(self, rows: Array) -> list[Array]:
        return [_with_one_flipped(self.truth[rows]), self.predicted[rows]]

    def with_other_predictions(self, rows: Array) -> Self:
        return replace(self.take(rows), predicted=_with_one_flipped(self.predicted[rows]))


@frozen
class LabelScores(Rows):
    truth: Array
    scores: Array
    classes: tuple[str, ...]
    title: ClassVar = "A score for each of several labels"
    source: ClassVar = "a pattern such as `truth='y_{}'`, with one in `probs`"

    def class_names(self) -> tuple[str, ...]:
        return self.classes

    def kinds(self) -> Array:
        return np.asarray(self.scores.argmax(axis=1))

    def other_truths(self, rows: Array) -> list[Array]:
        return [_with_one_flipped(self.truth[rows])]

    def at_threshold(self, threshold: float | Array) -> LabelSets:
        return LabelSets(self.truth, self.scores >= threshold, self.classes)


def curve_of_label(rows: LabelScores, code: int) -> Contributions[ScoreCurve]:
    return tally(ScoreCurve, -rows.scores[:, code], rows.truth[:, code])


def pooled_curve(rows: LabelScores) -> Contributions[ScoreCurve]:
    found = tally(ScoreCurve, -rows.scores.T.ravel(), rows.truth.T.ravel())
    return Contributions(
        found.blank, len(rows), list(map(Term, np.split(np.asarray(found.terms[0].places), len(rows.classes))))
    )


def _micro(metric: str, summaries: Summaries) -> Array:
    found = summaries.of(outcomes)
    return ratio(found.hits.sum(axis=-1), found.divisor(metric).sum(axis=-1), "no row has, or is given, any label")


def _hamming_loss(summaries: Summaries) -> Array:
    found, rows = summaries.of(outcomes), summaries.of(right_rows)
    return np.asarray((found.actual + found.called - 2 * found.hits).mean(axis=-1) / rows.weight)


def _of_label(metric: str, code: int, name: str) -> Compute:
    return lambda summaries: getattr(summaries.of(curve_of_label, code), metric)()


def _macro(metric: str, summaries: Summaries) -> Array:
    assert isinstance(summaries.rows, LabelScores)
    each = [_of_label(metric, *label)(summaries) for label in enumerate(summaries.rows.classes)]
    return np.asarray(np.mean(each, axis=0))


def _of_sets(name: str) -> list[Metric]:
    (per_label,), (macro,) = (
        [each for each in classification.METRICS if each.name == wanted] for wanted in (name, f"{name}_macro")
    )
    return [
        replace(per_label, needs=LabelSets),
        replace(macro, needs=LabelSets, also_for=None),
        Metric(
            f"{name}_micro", LabelSets, HIGHER, SHARE, f"`{name}` of all labels pooled", partial(_micro, name), True
        ),
    ]


def _of_scores(name: str) -> list[Metric]:
    metric = partial(Metric, needs=LabelScores, better=HIGHER, limits=SHARE, ranks=True)
    return [
        metric(name, about=f"`{name}` of each label", compute=PerClass(partial(_of_label, name))),
        metric(
            f"{name}_macro",
            about="The same, averaged over labels",
            compute=partial(_macro, name),
            default=True,
            averages_classes=True,
        ),
        metric(
            f"{name}_micro",
            about="The same, of all labels pooled",
            compute=lambda s: getattr(s.of(pooled_curve), name)(),
        ),
    ]


METRICS = (
    Metric("hamming_loss", LabelSets, LOWER, SHARE, "Share of all labels that are wrong", _hamming_loss, default=True),
    *(metric for name in ("precision", "recall", "f1") for metric in _of_sets(name)),
    *(metric for name in ("roc_auc", "average_precision") for metric in _of_scores(name)),
)
