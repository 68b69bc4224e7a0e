"""Metrics of a confusion table: truth down, prediction across."""

import math
from collections.abc import Sequence

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.errors import Undefined, listed
from sampkit.metrics.catalog import Noted

_NO_POSITIVES, _NO_NEGATIVES = "no positive rows in the truth", "no negative rows in the truth"


def ratio(top: float, bottom: float, if_zero: str) -> float:
    if not bottom:
        raise Undefined(if_zero)
    return float(top / bottom)


class Confusion:
    def __init__(self, table: Array, classes: Sequence[str]) -> None:
        self.table, self.classes = table, classes
        self.hits, self.actual, self.called = np.diag(table), table.sum(axis=1), table.sum(axis=0)
        self.total = float(table.sum())

    def cell(self, truth: int, predicted: int) -> float:
        return float(self.table[truth, predicted])

    def accuracy(self) -> float:
        return float(self.hits.sum()) / self.total

    def commonest_share(self) -> float:
        return float(self.actual.max()) / self.total

    def prevalence(self) -> float:
        return float(self.actual[1]) / self.total

    def rate_in_truth(self, truth: int, predicted: int) -> float:
        """For two classes: the share of one true class that gets a prediction."""
        return ratio(self.table[truth, predicted], self.actual[truth], _NO_POSITIVES if truth else _NO_NEGATIVES)

    def rate_in_predicted(self, truth: int, predicted: int) -> float:
        reason = f"no row is predicted {'positive' if predicted else 'negative'}"
        return ratio(self.table[truth, predicted], self.called[predicted], reason)

    def precision(self, label: int) -> float:
        return ratio(self.hits[label], self.called[label], f"{listed([self.classes[label]])} is never predicted")

    def recall(self, label: int) -> float:
        return ratio(self.hits[label], self.actual[label], f"{listed([self.classes[label]])} is not in the truth")

    def f_score(self, label: int, beta: float = 1) -> float:
        reason = f"{listed([self.classes[label]])} is neither in the truth nor predicted"
        return ratio((1 + beta**2) * self.hits[label], beta**2 * self.actual[label] + self.called[label], reason)

    def balanced_accuracy(self) -> float:
        present = self.actual > 0
        if present.sum() < 2:
            raise Undefined("the truth has only one class")
        return float((self.hits[present] / self.actual[present]).mean())

    def _beyond_chance(self) -> float:
        return self.accuracy() - float((self.actual / self.total * (self.called / self.total)).sum())

    def _unlike(self, one: Array, other: Array) -> float:
        """The chance that two draws, one by each of these totals, are of different classes."""
        return float((one / self.total * ((other.sum() - other) / self.total)).sum())

    def mcc(self) -> float:
        spread = self._unlike(self.actual, self.actual) * self._unlike(self.called, self.called)
        return ratio(self._beyond_chance(), math.sqrt(spread), "the truth or the predictions have only one class")

    def kappa(self) -> float:
        reason = "truth and predictions are all of one class"
        return ratio(self._beyond_chance(), self._unlike(self.actual, self.called), reason)

    def average(self, metric: str, how: str) -> float:
        """Over the classes that occur in the truth or the predictions."""
        if how == "micro":
            return self.accuracy()
        bottom = {"precision": self.called, "recall": self.actual, "f1": (self.called + self.actual) / 2}[metric]
        values = np.divide(self.hits, bottom, out=np.zeros(len(bottom)), where=bottom > 0)
        weights = self.actual if how == "weighted" else self.actual + self.called > 0
        mean = float(np.average(values, weights=weights))
        lacking = self.actual if metric == "recall" else self.called
        if zeros := [self.classes[label] for label in np.flatnonzero((weights > 0) & (lacking == 0)).tolist()]:
            why = "not in the truth" if metric == "recall" else "never predicted"
            return Noted(mean, f"counted as 0 because {why}: {listed(zeros)}")
        return mean
