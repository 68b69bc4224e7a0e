"""Metrics of the order that scores put the rows in."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from sampkit.core.arrays import Array, dot
from sampkit.core.errors import Error
from sampkit.metrics.classification import NO_NEGATIVES, NO_POSITIVES, TwoClasses
from sampkit.metrics.metric import (
    CORRELATION,
    HIGHER,
    SHARE,
    Distance,
    Metric,
    Rows,
    Summaries,
)
from sampkit.metrics.summaries import Contributions, ratio
from sampkit.metrics.tallies import Tally, tally


@dataclass(frozen=True, eq=False)
class Scores(Rows):
    truth: Array  # 1 for the positive class
    scores: Array
    classes: tuple[str, str]

    title: ClassVar = "Scores"
    source: ClassVar = "a score for the positive class (`prob`)"

    def classes_of_rows(self) -> Array:
        return self.truth

    def mistakes(self) -> Array:
        return among_the_others(self.truth == 1, self.scores)

    def imagined(self) -> Self:
        truth = self.imagined_classes()
        best = np.where(truth == 1, np.inf, -np.inf)
        return replace(self, truth=truth.repeat(2), scores=np.column_stack([-best, best]).ravel())

    def at_threshold(self, threshold: float | Array) -> TwoClasses:
        return TwoClasses(self.truth, (self.scores >= threshold).view(np.uint8), self.classes)


def among_the_others(is_positive: Array, scores: Array) -> Array:
    """The rows whose score would not stand out in the other class: beyond its nearest tenth."""
    if is_positive.all() or not is_positive.any():
        return np.zeros(len(scores), np.bool_)
    high, low = np.quantile(scores[~is_positive], 0.9), np.quantile(scores[is_positive], 0.1)
    return np.asarray(np.where(is_positive, scores <= high, scores >= low))


class ScoreCurve(Tally):
    """The weight of each class at each distinct score. It runs from the best score down, so its values are negated."""

    @cached_property
    def scores(self) -> Array:
        return 0 - self.values

    @property
    def negative(self) -> Array:
        return self.totals[..., 0, :]

    @property
    def positive(self) -> Array:
        return self.totals[..., 1, :]

    @cached_property
    def tp(self) -> Array:
        """Positives at or above each score."""
        return np.cumsum(self.positive, axis=-1)

    @cached_property
    def fp(self) -> Array:
        return np.cumsum(self.negative, axis=-1)

    def per_positive(self, amount: Array) -> Array:
        positives = self.tp[..., -1:] if amount.ndim == self.tp.ndim else self.tp[..., -1]
        return ratio(amount, positives, NO_POSITIVES)

    def roc_auc(self) -> Array:
        pairs_in_order = dot(self.negative, self.tp) - dot(self.negative, self.positive) / 2
        return ratio(self.per_positive(pairs_in_order), self.negative.sum(axis=-1), NO_NEGATIVES)

    def average_precision(self) -> Array:
        steps = np.flatnonzero(self.positive.reshape(-1, self.values.shape[-1]).any(axis=0))
        tp, fp = self.tp[..., steps], self.fp[..., steps]
        return self.per_positive(dot(self.positive[..., steps], tp / np.maximum(tp + fp, 1e-300)))

    def gaps(self) -> Array:
        """Between the two classes' shares at or above each score."""
        return np.asarray(self.per_positive(self.tp) - ratio(self.fp, self.fp[..., -1:], NO_NEGATIVES))

    def recall_at_fpr(self, limit: float) -> Array:
        is_within = ratio(self.fp, self.fp[..., -1:], NO_NEGATIVES) <= limit * (1 + 1e-12)
        return self.per_positive((self.tp * is_within).max(axis=-1))

    def recall_in_top(self, rows: int) -> Array:
        return self.gain(np.minimum(rows / (self.tp + self.fp)[..., -1:], 1))

    def gain(self, depth: float | Array) -> Array:
        """The share of the positives among the best-scored rows. Tied scores on the edge are shared pro rata."""
        rows = self.tp + self.fp
        wanted = depth * rows[..., -1:]
        edge = (rows < wanted).sum(axis=-1, keepdims=True)
        through, tp, positive, negative = (
            np.take_along_axis(each, edge, axis=-1) for each in (rows, self.tp, self.positive, self.negative)
        )
        return self.per_positive((tp - (through - wanted) * positive / (positive + negative))[..., 0])


def score_curve(rows: Scores) -> Contributions[ScoreCurve]:
    return tally(ScoreCurve, -rows.scores, rows.truth)


_ranking = partial(Metric, ranks=True)


def _at_depth(kind: str, percent: str) -> Metric:
    name, depth = f"{kind}@{percent}%", float(percent) / 100
    if not 0 < depth <= 1:
        raise Error(f"{name}: the depth must be above 0% and at most 100%.")
    if kind == "gain":
        about = "Share of all positives found in the best-scored rows; any depth works"
        return _ranking(name, Scores, HIGHER, SHARE, about, lambda s: s.of(score_curve).gain(depth))
    about = "Positive rate of the best-scored rows over the overall rate; any depth works"
    return _ranking(name, Scores, HIGHER, (0, 1 / depth), about, lambda s: s.of(score_curve).gain(depth) / depth)


def _in_top(kind: str, rows: str) -> Metric:
    def compute(summaries: Summaries) -> Array:
        curve = summaries.of(score_curve)
        recall = curve.recall_in_top(int(rows))
        return recall if kind == "recall" else np.asarray(recall * curve.tp[..., -1] / int(rows))

    return _ranking(
        f"{kind}@{rows}", Scores, HIGHER, SHARE, f"`{kind}` of the best-scored rows; any number works", compute
    )


def _at_fpr(text: str) -> Metric:
    limit = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if limit >= 1:
        raise Error(f"recall@fpr={text}: the rate must be below 100%. Write it like 1% or 0.01.")
    about = "The most recall of a threshold with at most this false positive rate; any rate works"
    return _ranking(
        f"recall@fpr={text}", Scores, HIGHER, SHARE, about, lambda s: s.of(score_curve).recall_at_fpr(limit)
    )


# fmt: off
METRICS = (
    _ranking("roc_auc", Scores, HIGHER, SHARE, "Chance that a positive outscores a negative; a tie counts half",
           lambda s: s.of(score_curve).roc_auc(), default=True),
    _ranking("average_precision", Scores, HIGHER, SHARE, "Precision averaged over the positives, without interpolation",
           lambda s: s.of(score_curve).average_precision(), default=True),
    _ranking("gini", Scores, HIGHER, CORRELATION, "2 `roc_auc` - 1", lambda s: 2 * s.of(score_curve).roc_auc() - 1),
    _ranking("ks", Scores, HIGHER, SHARE, "Largest `recall` - `fpr` of any threshold",
           Distance(lambda s: s.of(score_curve).gaps(), np.inf, is_one_sided=True)),
    _at_depth("lift", "10"),
    _at_depth("gain", "10"),
    _in_top("precision", "100"),
    _in_top("recall", "100"),
    _at_fpr("1%"),
)
# fmt: on


def named(name: str) -> Metric | None:
    """The metrics that are not listed."""
    if match := re.fullmatch(r"(precision|recall)@([1-9]\d{0,11})", name):
        return _in_top(match[1], match[2])
    if match := re.fullmatch(r"recall@fpr=(\d*\.?\d+%?)", name):
        return _at_fpr(match[1])
    match = re.fullmatch(r"(lift|gain)@(\d*\.?\d+)%", name)
    return _at_depth(match[1], match[2]) if match else None
