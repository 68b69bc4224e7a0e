"""The summary that keeps each distinct value: for quantiles, ranks and curves."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self, TypeVar

import numpy as np

from sampkit.core.arrays import Array, running_total, spans, starts_of
from sampkit.core.executor import ordered_map, threads_for_rows
from sampkit.core.frozen import frozen
from sampkit.core.sorting import are_ascending, are_new, counted_values, factorised, stable_order
from sampkit.metrics.summaries import Contributions, Summary, Term


@frozen
class Tally(Summary):
    """The weight at each distinct value, ascending, with a row for each of some classes."""

    values: Array

    is_ordered: ClassVar[bool] = True  # Where values are ordered, neighbours may share a bin.

    def merge(self, later: Self) -> Self:
        if len(self.values) and len(later.values) and self.values[-1] < later.values[0]:
            return replace(
                self, totals=np.hstack([self.totals, later.totals]), values=np.append(self.values, later.values)
            )
        values = np.concatenate([self.values, later.values])
        order = np.argsort(values, kind="stable")  # There are two sorted runs, so this takes linear time.
        values = values[order]
        is_new = are_new(values)
        places = np.empty(len(values), np.intp)
        places[order] = np.cumsum(is_new) - 1
        totals = np.zeros((len(self.totals), np.count_nonzero(is_new)))
        for total, earlier_row, later_row in zip(totals, self.totals, later.totals):
            total[places[: len(self.values)]] = earlier_row
            total[places[len(self.values) :]] += later_row
        return replace(self, totals=totals, values=values[is_new])

    def running(self) -> Array:
        return running_total(self.totals[..., 0, :])

    def value_past(self, running: Array, weight: Array) -> Array:
        """The first value at which the running weight exceeds this; else the last that has any."""
        limit = np.minimum(weight, np.nextafter(running[..., -1], 0))
        places = (running <= limit[..., None]).sum(axis=-1)
        values = np.broadcast_to(self.values, running.shape)
        found = np.take_along_axis(values, places.clip(max=running.shape[-1] - 1)[..., None], -1)[..., 0]
        return np.where(running[..., -1] > 0, found, np.nan)


class Pairs(Tally):
    """The weight of each distinct pair of numbers, which is held as x + iy."""

    is_ordered = False

    def ranks(self, coordinate: Array) -> Array:
        """Of each pair, by one of its numbers: the weight below it, and half of that which ties with it."""
        order = np.argsort(coordinate)
        is_new = np.append(True, np.diff(coordinate[order]) > 0)
        tied = np.add.reduceat(self.totals[..., 0, order], np.flatnonzero(is_new), axis=-1)
        place = np.empty(len(order), np.intp)
        place[order] = np.cumsum(is_new) - 1
        return np.asarray((np.cumsum(tied, axis=-1) - tied / 2)[..., place])


T = TypeVar("T", bound=Tally)


def tally(kind: type[T], values: Array, classes: Array | None = None) -> Contributions[T]:
    """`classes`, if given, are 0 or 1."""
    return Tallying(kind, values, classes)


class Tallying(Contributions[T]):
    """Finding each row's place takes far longer than sorting the values, so it waits until a weight needs it."""

    def __init__(self, kind: type[T], values: Array, classes: Array | None) -> None:
        self.kind, self.values, self.classes, self.rows = kind, values, classes, len(values)

    @cached_property
    def _placed(self) -> tuple[T, list[Term]]:
        distinct, places = factorised(self.values)
        if self.classes is not None:
            places += self.classes.astype(np.intp) * len(distinct)
        return self.kind(np.zeros((1 if self.classes is None else 2, len(distinct))), distinct), [Term(places)]

    @property
    def blank(self) -> T:  # type: ignore[override]
        return self._placed[0]

    @property
    def terms(self) -> Sequence[Term]:  # type: ignore[override]
        return self._placed[1]

    def summary(self, weights: Array | None) -> T:
        """Without weights, sorting the values is enough. Weights that are in order need only be added up."""
        if weights is not None and self.classes is None and are_ascending(self.values):
            if (is_new := are_new(self.values)).all():
                return self.kind(np.asarray(weights[None], np.float64), self.values)
            starts = np.flatnonzero(is_new)
            return self.kind(np.add.reduceat(weights, starts, dtype=np.float64)[None], self.values[starts])
        if weights is not None:
            return super().summary(weights)
        if self.classes is None:
            values, counts = counted_values(self.values)
            return self.kind(counts[None].astype(np.float64), values)
        (values, counts), (ones, their_counts) = ordered_map(
            counted_values,
            [self.values, self.values.compress(self.classes == 1)],
            threads_for_rows(self.rows / 2),
        )
        totals = np.zeros((2, len(values)))

        def fill(span: tuple[int, int]) -> None:
            own = slice(*span)
            among = slice(np.searchsorted(ones, values[own][0]), np.searchsorted(ones, values[own][-1], "right"))
            totals[1, own][np.searchsorted(values[own], ones[among])] = their_counts[among]
            np.subtract(counts[own], totals[1, own], out=totals[0, own])

        list(ordered_map(fill, spans(len(values))))
        return self.kind(totals, values)

    def by_slice(self, weights: Array | None, sizes: Array) -> T:
        """Each slice has its own values, and as many as the longest: its last is repeated, with no weight."""
        slices = np.repeat(np.arange(len(sizes)), sizes)
        order = stable_order(slices, self.values)
        values, firsts = self.values[order], starts_of(sizes)
        ranks = np.cumsum(are_new(values))
        ranks -= np.repeat(ranks[firsts], sizes)
        shape = len(sizes), 1 if self.classes is None else 2, int(ranks.max()) + 1
        classes = 0 if self.classes is None else self.classes[order]
        places = np.ravel_multi_index((slices, classes, ranks), shape)
        totals = np.bincount(places, None if weights is None else weights[order], math.prod(shape))
        distinct = np.repeat(values[firsts + sizes - 1, None], shape[2], axis=1)
        distinct[slices, ranks] = values
        return self.kind(totals.reshape(shape) * 1.0, distinct)
