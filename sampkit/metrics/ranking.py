"""Metrics and tables of scores, from the weight of each class at each distinct score."""

from functools import cached_property

import numpy as np

from sampkit.core.arrays import Array, dot
from sampkit.core.errors import Undefined
from sampkit.metrics.summaries import Tally

CALIBRATION_BINS = 10


def divide(top: Array, bottom: Array | float) -> Array:
    """NaN where the divisor is 0."""
    return np.asarray(np.divide(top, bottom, out=np.full(len(top), np.nan), where=np.asarray(bottom) != 0))


class Ranking:
    """Everything here runs from the best score down, so the tally is of negated scores."""

    def __init__(self, tally: Tally) -> None:
        self._negated, (self.negative, self.positive) = tally.values, tally.weights

    @cached_property
    def scores(self) -> Array:
        return 0 - self._negated

    @cached_property
    def tp(self) -> Array:
        """Positives at or above each score."""
        return np.cumsum(self.positive)

    @cached_property
    def fp(self) -> Array:
        return np.cumsum(self.negative)

    def _positives(self) -> float:
        if not self.tp[-1]:
            raise Undefined("no positive rows in the truth")
        return float(self.tp[-1])

    def _negatives(self) -> float:
        if not (negatives := float(self.negative.sum())):
            raise Undefined("no negative rows in the truth")
        return negatives

    def roc_auc(self) -> float:
        pairs = self._positives() * self._negatives()
        return (dot(self.negative, self.tp) - dot(self.negative, self.positive) / 2) / pairs

    def average_precision(self) -> float:
        steps = np.flatnonzero(self.positive)
        return dot(self.positive[steps], self.tp[steps] / (self.tp[steps] + self.fp[steps])) / self._positives()

    def ks(self) -> float:
        return float(np.abs(self.tp / self._positives() - self.fp / self._negatives()).max())

    def positives_within(self, depths: Array) -> Array:
        """Among the best-scored shares of the rows; tied scores on an edge are shared pro rata."""
        rows = self.tp + self.fp
        return np.asarray(np.interp(depths * rows[-1], np.append(0, rows), np.append(0, self.tp)))

    def gain(self, depth: float) -> float:
        return float(self.positives_within(np.array([depth]))[0]) / self._positives()

    def calibration(self) -> tuple[Array, Array, Array]:
        """Weight, summed score and positives in each equal-width bin; a score on an edge is in the lower bin."""
        bins = np.searchsorted(np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS, self.scores)
        rows = self.positive + self.negative
        weight, score, positive = (
            np.bincount(bins, w, CALIBRATION_BINS) for w in (rows, rows * self.scores, self.positive)
        )
        return weight, score, positive

    def ece(self) -> float:
        weight, score, positive = self.calibration()
        return float(np.abs(score - positive).sum() / weight.sum())

    def best_threshold(self, rule: str, costs: tuple[float, float]) -> float:
        """By "youden", "f1" or "cost" (of a false positive and a false negative). The highest wins a tie."""
        positives, negatives = self._positives(), self._negatives()
        # Calling no row positive is a choice too.
        thresholds = np.append(np.nextafter(self.scores[0], np.inf), self.scores)
        tp, fp = np.append(0, self.tp), np.append(0, self.fp)
        if rule == "youden":
            merit = np.append(-np.inf, (tp * negatives - fp * positives)[1:])
        elif rule == "f1":
            merit = tp / (tp + fp + positives)
        else:
            merit = -(costs[0] * fp + costs[1] * (positives - tp))
        return float(thresholds[np.argmax(merit >= merit.max() - 1e-13 * abs(merit.max()))])
