"""One model's predictions, and the summaries of them that metrics ask for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sampkit.core.arrays import Array, in_threads, spans
from sampkit.core.errors import Undefined, quoted
from sampkit.metrics import summaries
from sampkit.metrics.confusion import Confusion
from sampkit.metrics.ranking import Ranking
from sampkit.metrics.summaries import Moments, Tally

SHARD_ROWS = 1 << 19
_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Predictions:
    """With classes, `truth` and `predicted` are codes; where one class is the positive, its code is 1.

    `traits` say which metrics apply; the catalog lists them.
    """

    model: str
    traits: frozenset[str]
    truth: Array
    predicted: Array
    scores: Array  # one for the positive class, or a column per class; of no width if there are none
    classes: tuple[str, ...] = ()
    ids: Array | None = None  # which rows repeat the same case

    @property
    def error(self) -> Array:
        return np.asarray(self.predicted - self.truth)

    def task(self) -> str:
        if "numbers" in self.traits:
            return "regression"
        return f"{len(self.classes)} classes" if "many" in self.traits else f"positive class {quoted(self.classes[1])}"

    def take(self, rows: Array | slice) -> "Predictions":
        ids = None if self.ids is None else self.ids[rows]
        return replace(self, truth=self.truth[rows], predicted=self.predicted[rows], scores=self.scores[rows], ids=ids)


def _chance_of_truth(p: Predictions) -> Array:
    if p.scores.ndim == 1:
        return np.where(p.truth == 1, p.scores, 1 - p.scores)
    return np.asarray(p.scores[np.arange(len(p.truth)), p.truth])


def _brier(p: Predictions) -> Array:
    if p.scores.ndim == 1:
        return np.asarray((p.scores - p.truth) ** 2)
    squares = ((p.scores - (p.truth[:, None] == np.arange(len(p.classes)))) ** 2).sum(axis=1)
    return np.asarray(squares / 2 if len(p.classes) == 2 else squares)


LOSSES: dict[str, Callable[[Predictions], Array]] = {
    "absolute": lambda p: np.abs(p.error),
    "squared": lambda p: p.error**2,
    "relative": lambda p: np.abs(p.error / p.truth),
    "logarithmic": lambda p: (np.log1p(p.predicted) - np.log1p(p.truth)) ** 2,
    "log_loss": lambda p: -np.log(_chance_of_truth(p).clip(_EPSILON, 1 - _EPSILON)),
    "brier": _brier,
    "doubt": lambda p: np.minimum(p.scores, 1 - p.scores) if p.scores.ndim == 1 else 1 - p.scores.max(axis=1),
}


def _weigh_errors_by_id(p: Predictions) -> Callable[[Array], Tally]:
    assert p.ids is not None
    (ids, index), errors = np.unique(p.ids, return_inverse=True), p.error
    return lambda weights: Tally(ids, np.array([np.bincount(index, weights), np.bincount(index, weights * errors)]))


Weigher = Callable[[Predictions], Callable[[Array], Any]]


def _prepared(prepare: Weigher, predictions: Predictions) -> Callable[[Array], Any]:
    # A loss that is not finite becomes an undefined metric, with its reason.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return prepare(predictions)


@dataclass
class Cases:
    """Predictions to be summarised once, shard by shard, or many times with the sorting kept."""

    predictions: Predictions
    resampled: bool = False
    _prepared: dict[str, Callable[[Array], Any]] = field(default_factory=dict)

    def summarise(self, name: str, prepare: Weigher, weights: Array | None) -> Any:
        if self.resampled and weights is not None:
            if name not in self._prepared:
                self._prepared[name] = _prepared(prepare, self.predictions)
            return self._prepared[name](weights)

        def of_shard(span: tuple[int, int]) -> Any:
            shard = self.predictions.take(slice(*span))
            return _prepared(prepare, shard)(np.ones(len(shard.truth)) if weights is None else weights[slice(*span)])

        shards = list(spans(len(self.predictions.truth), SHARD_ROWS))
        return summaries.merge(list((in_threads if len(shards) > 1 else map)(of_shard, shards)))


class Evidence:
    """Cases under one weight vector. Each summary is made when a metric first asks for it."""

    def __init__(self, cases: Cases, weights: Array | None) -> None:
        self.predictions, self._cases, self._weights = cases.predictions, cases, weights
        self._made: dict[str, Any] = {}

    def _summary(self, name: str, prepare: Weigher) -> Any:
        if name not in self._made:
            self._made[name] = self._cases.summarise(name, prepare, self._weights)
        return self._made[name]

    def total(self, loss: str, if_undefined: str = "the errors are too large") -> tuple[float, float]:
        """A loss's weighted sum, and the total weight."""
        total, weight, unusable = self._summary(loss, lambda p: summaries.weigh_sum(LOSSES[loss](p))).tolist()
        if unusable:
            raise Undefined(if_undefined)
        return total, weight

    def mean(self, loss: str, if_undefined: str = "the errors are too large") -> float:
        total, weight = self.total(loss, if_undefined)
        return total / weight

    def moments(self, name: str) -> Moments:
        """Of "truth", "predicted" or "error"."""
        moments: Moments = self._summary(name, lambda p: summaries.weigh_moments(getattr(p, name)))
        return moments

    @property
    def error_sizes(self) -> Tally:
        sizes: Tally = self._summary("sizes", lambda p: summaries.weigh_tally(LOSSES["absolute"](p)))
        return sizes

    @property
    def squared_bias(self) -> float:
        """The mean, over rows, of the squared mean error of the row's id."""
        weights, errors = self._summary("by id", _weigh_errors_by_id).weights
        return float((errors[weights > 0] ** 2 / weights[weights > 0]).sum() / weights.sum())

    def spread(self) -> float:
        """The total sum of squares, as a divisor."""
        if not (squares := self.moments("truth").squares):
            raise Undefined("the truth is constant")
        return squares

    @cached_property
    def confusion(self) -> Confusion:
        classes = self.predictions.classes
        shape = len(classes), len(classes)
        return Confusion(
            self._summary("confusion", lambda p: summaries.weigh_cells(p.truth, p.predicted, shape)), classes
        )

    def ranking_of(self, label: int) -> Ranking:
        """One class against the rest."""

        def prepare(p: Predictions) -> Callable[[Array], Tally]:
            return summaries.weigh_tally(-(p.scores if p.scores.ndim == 1 else p.scores[:, label]), p.truth == label)

        return Ranking(self._summary(f"ranking {label}", prepare))

    @cached_property
    def ranking(self) -> Ranking:
        return self.ranking_of(1)

    def mean_auc(self, weighted: bool) -> float:
        """Over the classes that occur in the truth."""
        support = self.confusion.actual
        present = np.flatnonzero(support).tolist()
        areas = [self.ranking_of(label).roc_auc() for label in present]
        return float(np.average(areas, weights=support[present] if weighted else None))
