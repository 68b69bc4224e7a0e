"""Metrics of predicted probabilities."""

from functools import partial
from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array, divide, tabulate
from sampkit.core.errors import Undefined, listed
from sampkit.core.frozen import frozen
from sampkit.metrics.classes import other_classes
from sampkit.metrics.metric import (
    HIGHER,
    LOWER,
    NEITHER,
    POSITIVE,
    SHARE,
    Distance,
    Metric,
    Rows,
    Summaries,
)
from sampkit.metrics.scores import ScoreCurve, depths, parts_classes
from sampkit.metrics.summaries import Contributions, Summary, Sums, Term, sums
from sampkit.metrics.tallies import tally

CALIBRATION_BINS = 10
_EPSILON = float(np.finfo(np.float64).eps)


@frozen
class Probabilities(Rows):
    truth: Array
    chances: Array
    classes: tuple[str, ...]

    title: ClassVar = "Probabilities"
    source: ClassVar = "probabilities between 0 and 1 (`prob` or `probs`)"

    def averaged_classes(self) -> int:
        return int(np.count_nonzero(_sizes(self)))

    def true_classes(self) -> Array:
        return self.truth


class PositiveProbability(Probabilities):
    """One chance for each row: that of the positive class, whose code is 1."""

    title: ClassVar = "Probability of the positive class"
    source: ClassVar = "probabilities between 0 and 1 (`prob`)"

    def other_truths(self, rows: Array) -> list[Array]:
        return [1 - self.truth[rows]]

    def is_flawless(self) -> bool:
        return parts_classes(self.truth, self.chances)

    def kinds(self) -> Array:
        return depths(self.chances)


class ClassProbabilities(Probabilities):
    """A column of chances for each class."""

    title: ClassVar = "A probability per class"
    source: ClassVar = "a probability column per class (`probs`), without `positive`"

    def other_truths(self, rows: Array) -> list[Array]:
        classes = np.flatnonzero(_sizes(self))
        classes = classes if len(classes) > 1 else np.arange(len(self.classes))
        return [other_classes(self.truth[rows], classes), self.chances[rows].argmax(axis=1)]

    def is_flawless(self) -> bool:
        return bool((self.kinds() == self.truth).all())

    def kinds(self) -> Array:
        return np.asarray(self.chances.argmax(axis=1))


def _sizes(rows: Probabilities) -> Array:
    return tabulate(rows.truth, len(rows.classes))


def log_losses(rows: Probabilities) -> Contributions[Sums]:
    if isinstance(rows, PositiveProbability):
        of_truth = np.abs((rows.truth != 1) - rows.chances)
    else:
        of_truth = rows.chances[np.arange(len(rows)), rows.truth]
    logs = np.log(of_truth.clip(_EPSILON, 1 - _EPSILON, out=of_truth), out=of_truth)
    return sums(np.negative(logs, out=logs))


def squared_errors(rows: Probabilities) -> Contributions[Sums]:
    if isinstance(rows, PositiveProbability):
        return sums((rows.chances - rows.truth) ** 2)
    squares = ((rows.chances - (rows.truth[:, None] == np.arange(len(rows.classes)))) ** 2).sum(axis=1)
    return sums(squares / 2 if len(rows.classes) == 2 else squares)


def expected_errors(rows: Probabilities) -> Contributions[Sums]:
    if isinstance(rows, PositiveProbability):
        return sums(np.minimum(rows.chances, 1 - rows.chances))
    return sums(1 - rows.chances.max(axis=1))


def calibration_bins(chances: Array) -> Array:
    """Of equal width. A chance on an edge is in the lower bin."""
    return np.searchsorted(np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS, chances)


def by_bin(rows: PositiveProbability) -> Contributions[Summary]:
    """In each bin: the weight, the positives expected less those seen, and the variance that the chances imply."""
    bins, chances = calibration_bins(rows.chances), rows.chances
    amounts = [None, chances - rows.truth, chances * (1 - chances)]
    terms = [Term(bins + place * CALIBRATION_BINS, each) for place, each in enumerate(amounts)]
    return Contributions(Summary(np.zeros((len(terms), CALIBRATION_BINS))), len(rows), terms)


def one_against_rest(rows: ClassProbabilities, code: int) -> Contributions[ScoreCurve]:
    return tally(ScoreCurve, -rows.chances[:, code], rows.truth == code)


def _gaps(summaries: Summaries) -> Array:
    totals = summaries.of(by_bin).totals
    return divide(totals[..., 1, :], totals[..., 0, :].sum(axis=-1, keepdims=True))


def _variances_if_calibrated(summaries: Summaries) -> Array:
    totals = summaries.of(by_bin).totals
    return divide(totals[..., 2, :], totals[..., 0, :].sum(axis=-1, keepdims=True) ** 2)


def _mean_auc(by_rows: bool, summaries: Summaries) -> Array:
    """Over the classes that occur in the truth."""
    rows = summaries.rows
    assert isinstance(rows, ClassProbabilities)
    curves = [summaries.of(one_against_rest, code) for code in np.flatnonzero(_sizes(rows)).tolist()]
    if not curves:
        raise Undefined("the weights are all 0")
    sizes = np.array([curve.positive.sum(axis=-1) for curve in curves])
    weights = sizes if by_rows else np.ones(sizes.shape)
    return divide((weights * [curve.roc_auc() for curve in curves]).sum(axis=0), weights.sum(axis=0))


def _absent_classes(summaries: Summaries) -> str | None:
    rows = summaries.rows
    assert isinstance(rows, ClassProbabilities)
    absent = np.flatnonzero(_sizes(rows) == 0)
    return (
        f"left out because not in the truth: {listed([rows.classes[code] for code in absent])}" if len(absent) else None
    )


# fmt: off
METRICS = (
    Metric("log_loss", Probabilities, LOWER, POSITIVE,
           "Mean of -log(probability of the truth), clipped at float64 epsilon",
           lambda s: s.of(log_losses).mean(), default=True),
    Metric("brier", Probabilities, LOWER, POSITIVE,
           "Mean squared error of the probabilities; summed over three or more classes",
           lambda s: s.of(squared_errors).mean(), default=PositiveProbability),
    Metric("ece", PositiveProbability, LOWER, SHARE, "Expected calibration error in 10 equal-width bins",
           Distance(_gaps, 1, _variances_if_calibrated)),
    Metric("bayes_error", Probabilities, NEITHER, SHARE,
           "1 - mean(largest probability): the least error rate, if they are true",
           lambda s: s.of(expected_errors).mean()),
    Metric("roc_auc_macro", ClassProbabilities, HIGHER, SHARE, "AUC of each class against the rest, averaged",
           partial(_mean_auc, False), default=True, ranks=True, averages_classes=True, remark=_absent_classes),
    Metric("roc_auc_weighted", ClassProbabilities, HIGHER, SHARE, "The same, averaged by the classes' rows",
           partial(_mean_auc, True), ranks=True),
)
# fmt: on
