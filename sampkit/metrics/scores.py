"""Metrics of the order that scores put the rows in."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from itertools import accumulate
from typing import ClassVar, Self

import numpy as np

from sampkit.core.arrays import Array, dot, running_total, spans
from sampkit.core.errors import Error
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.metrics.classes import TwoClasses
from sampkit.metrics.classification import NO_NEGATIVES, NO_POSITIVES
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

_DEPTH = 16


@frozen
class Scores(Rows):
    truth: Array  # The positive class is 1.
    scores: Array
    classes: tuple[str, str]

    title: ClassVar = "Scores"
    source: ClassVar = "a score for the positive class (`prob`)"

    def other_truths(self, rows: Array) -> list[Array]:
        return [1 - self.truth[rows]]

    def true_classes(self) -> Array:
        return self.truth

    def is_flawless(self) -> bool:
        return parts_classes(self.truth, self.scores)

    def disagreements(self, other: Self) -> Array:
        return depths(self.scores - other.scores)

    def kinds(self) -> Array:
        return depths(self.scores)

    def at_threshold(self, threshold: float | Array) -> TwoClasses:
        return TwoClasses(self.truth, (self.scores >= threshold).view(np.uint8), self.classes)


def parts_classes(truth: Array, scores: Array) -> bool:
    return bool(scores.min(initial=np.inf, where=truth == 1) > scores.max(initial=-np.inf, where=truth == 0))


def depths(scores: Array) -> Array:
    """Codes for about the 16 best scores, the 256 best, and so on; and the same from the other end."""
    codes, steps, low, high = np.zeros(len(scores), np.uint8), [1], np.inf, -np.inf
    while 2 * _DEPTH * steps[-1] < len(scores):
        steps.append(steps[-1] * _DEPTH)
    for step in reversed(steps[:-1]):
        some = scores[::step]
        # These scores include those of the step before, so their edges lie beyond its edges.
        low, high = np.sort(some.compress((some <= low) | (some >= high)))[[_DEPTH, -_DEPTH]]
        codes += scores >= low
        codes += scores >= high
    return codes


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
        return running_total(self.positive)

    @cached_property
    def fp(self) -> Array:
        return running_total(self.negative)

    def per_positive(self, amount: Array) -> Array:
        positives = self.tp[..., -1:] if amount.ndim == self.tp.ndim else self.tp[..., -1]
        return ratio(amount, positives, NO_POSITIVES)

    def _mean_over_positives(self, amount: Callable[[Array, Array, Array], Array]) -> Array:
        """`amount` is of tp, fp and the negatives that tie, at each score. It goes by spans, to hold few of them."""
        parts = [self.totals[..., start:stop] for start, stop in spans(self.totals.shape[-1])]
        above = [0, *accumulate(part.sum(axis=-1, keepdims=True) for part in parts[:-1])]

        def of_span(place: int) -> tuple[Array, Array]:
            part, running = parts[place], running_total(parts[place])
            if place:
                running += above[place]
            tp, fp = running[..., 1, :], running[..., 0, :]
            return dot(part[..., 1, :], amount(tp, fp, part[..., 0, :])), tp[..., -1].copy()

        totals, positives = zip(*ordered_map(of_span, range(len(parts))))
        return ratio(np.asarray(sum(totals)), positives[-1], NO_POSITIVES)

    def roc_auc(self) -> Array:
        negatives_above = self._mean_over_positives(lambda tp, fp, tied: fp - tied / 2)
        return 1 - ratio(negatives_above, self.negative.sum(axis=-1), NO_NEGATIVES)

    def average_precision(self) -> Array:
        return self._mean_over_positives(lambda tp, fp, tied: tp / np.maximum(tp + fp, 1e-300))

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
