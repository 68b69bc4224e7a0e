"""True and predicted classes, and the counts that summarise them."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from sampkit.core.arrays import Array, code_type, dot, tabulate
from sampkit.core.errors import Undefined
from sampkit.core.frozen import frozen
from sampkit.metrics.metric import Rows
from sampkit.metrics.summaries import Contributions, Summary, Sums, Term, sums


@frozen
class Answers(Rows):
    """Answers that are right or wrong, however many different ones there are."""

    truth: Array
    predicted: Array
    title: ClassVar = "Any answers"
    source: ClassVar = "predicted classes or free text (`pred`, probabilities, or scores with `threshold`)"

    def is_right(self) -> Array:
        return np.asarray(self.truth == self.predicted)

    def outcomes(self) -> "Contributions[Outcomes]":
        raise Undefined("the answers are free text")

    def are_labels(self) -> bool:
        return True

    def other_truths(self, rows: Array) -> list[Array]:
        return [self._unlike(self.truth[rows]), self.predicted[rows]]

    def with_other_predictions(self, rows: Array) -> Self:
        some = self.take(rows)
        return replace(some, predicted=np.where(some.is_right(), self._unlike(some.truth), some.truth))

    def _unlike(self, answers: Array) -> Array:
        return np.full(len(answers), -2)


@frozen
class Classes(Answers):
    """`truth` and `predicted` are places among the classes."""

    classes: tuple[str, ...]
    may_abstain: bool = False  # If so, the last class stands for a missing prediction.
    title: ClassVar = "Any classes"
    source: ClassVar = "predicted classes (`pred`, probabilities, or scores with `threshold`)"

    def class_names(self) -> tuple[str, ...]:
        return self.classes[: len(self.classes) - self.may_abstain]

    def averaged_classes(self) -> int:
        return len(self._occurring)

    def is_flawless(self) -> bool:
        return bool(self.is_right().all())

    def true_classes(self) -> Array:
        return self.truth

    def kinds(self) -> Array:
        return self.predicted

    def outcomes(self) -> "Contributions[Outcomes]":
        count = len(self.classes)
        if_wrong = (self.truth != self.predicted) * code_type(4 * count).type(count)
        terms = [Term(if_wrong + self.truth), Term(if_wrong + 2 * count + self.predicted)]
        return Contributions(Outcomes(np.zeros((4, count)), count - self.may_abstain), len(self), terms)

    @cached_property
    def _occurring(self) -> Array:
        """The classes of the truth and the predictions; or all, if these rows have only one."""
        count = len(self.class_names())
        found = np.flatnonzero(
            (tabulate(self.truth, len(self.classes)) + tabulate(self.predicted, len(self.classes)))[:count]
        )
        return found if len(found) > 1 else np.arange(len(self.classes))

    def _unlike(self, answers: Array) -> Array:
        return other_classes(answers, self._occurring)


def other_classes(codes: Array, classes: Array) -> Array:
    """For each code another of these classes, which take turns."""
    turns = np.arange(len(codes))
    first, second = classes.take(turns, mode="wrap"), classes.take(turns + 1, mode="wrap")
    return np.where(first == codes, second, first)


class TwoClasses(Classes):
    """The negative class has the code 0, and the positive class 1."""

    title: ClassVar = "Two classes"
    source: ClassVar = "predicted classes with a positive one (`positive`; scores beyond 0..1 need `threshold`)"

    def other_truths(self, rows: Array) -> list[Array]:
        return [1 - self.truth[rows]]


class ManyClasses(Classes):
    title: ClassVar = "More classes"
    source: ClassVar = "classes without a positive one"


@frozen
class Outcomes(Summary):
    """By class: its rows that were found and missed, then its predictions that were right and wrong."""

    real_classes: int

    @property
    def hits(self) -> Array:
        return self.totals[..., 0, :]

    @property
    def misses(self) -> Array:
        return self.totals[..., 1, :]

    @cached_property
    def actual(self) -> Array:
        return np.asarray(self.hits + self.misses)

    @cached_property
    def called(self) -> Array:
        return np.asarray(self.hits + self.totals[..., 3, :])

    @cached_property
    def weight(self) -> Array:
        return np.asarray(self.actual.sum(axis=-1))

    def divisor(self, metric: str) -> Array:
        return np.asarray(
            {"precision": self.called, "recall": self.actual, "f1": (self.called + self.actual) / 2}[metric]
        )

    def unlike(self, one: Array, other: Array) -> Array:
        """The chance that two draws, one by each of these totals, are of different classes."""
        weight = self.weight[..., None]
        return dot(one / weight, (other.sum(axis=-1, keepdims=True) - other) / weight)

    def beyond_chance(self) -> Array:
        weight = self.weight[..., None]
        return np.asarray(self.hits.sum(axis=-1) / self.weight - dot(self.actual / weight, self.called / weight))


def outcomes(rows: Answers) -> Contributions[Outcomes]:
    return rows.outcomes()


def right_rows(rows: Answers) -> Contributions[Sums]:
    return sums(rows.is_right())


def confusion(rows: Classes) -> Contributions[Summary]:
    """Truth down, prediction across."""
    count = len(rows.classes)
    cells = rows.truth.astype(code_type(count * count)) * count + rows.predicted
    return Contributions(Summary(np.zeros((count, count))), len(rows), [Term(cells)])
