"""Thousands of slices, scored a batch at a time: they take the place of resamples on a summary's leading axis."""

from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np

from sampkit.core.arrays import Array, positions_within, starts_of
from sampkit.core.errors import Undefined
from sampkit.core.estimates import Slice
from sampkit.core.frozen import frozen
from sampkit.core.sorting import stable_order
from sampkit.evaluation.estimation import blank_estimate, figure_of
from sampkit.evaluation.slices import Slices
from sampkit.metrics.classes import Answers, ManyClasses, TwoClasses
from sampkit.metrics.drift import Distribution
from sampkit.metrics.metric import Rows, Summaries
from sampkit.metrics.models import Measure, Model, Subset
from sampkit.metrics.probabilities import PositiveProbability
from sampkit.metrics.regression import Numbers
from sampkit.metrics.scores import Scores
from sampkit.metrics.summaries import ZERO_DIVISORS, Contributions, S
from sampkit.reports.grid import EstimateGrid

MANY = 200
_CELLS_A_BATCH = 1 << 18
_OF_PLAIN_ROWS = (Numbers, Answers, TwoClasses, ManyClasses, Scores, PositiveProbability, Distribution)


def are_many(slices: Slices) -> bool:
    return not slices.by_model and slices.by is not None and len(slices.by.labels) > MANY


def suit_batches(models: Sequence[Model]) -> bool:
    return all(type(rows) in _OF_PLAIN_ROWS for model in models for rows in model.inputs)


class _BySlice(Summaries):
    def __init__(self, rows: Rows, weights: Array | None, sizes: Array) -> None:
        super().__init__(rows)
        self._weights, self._sizes = weights, sizes

    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> S:
        return summariser(self.rows, *arguments).by_slice(self._weights, self._sizes)


@frozen
class Batch:
    slices: Array
    summaries: list[list[Summaries]]  # They are indexed by model, then by input.


class SliceBatches:
    """Slices of like size go together. One that has no weight is in none."""

    def __init__(self, models: Sequence[Model], slices: Slices) -> None:
        values, labels = slices.coded()
        assert labels
        self.values: list[Slice] = values
        self.cases = (
            labels.sizes if slices.counts is None else np.bincount(labels.codes, slices.counts).astype(np.int64)
        )
        self._models, self._weights = models, slices.weights
        self._order = stable_order(labels.codes)
        if slices.weights is not None:
            self._order = self._order[slices.weights[self._order] > 0]
        self._sizes = np.bincount(labels.codes[self._order], minlength=len(labels))
        self._firsts = starts_of(self._sizes)

    def subset(self, code: int) -> Subset:
        return Subset.of(self._models, self._weights, self._order[self._firsts[code] :][: self._sizes[code]])

    def __iter__(self) -> Iterator[Batch]:
        largest_first = np.argsort(-self._sizes, kind="stable")[: np.count_nonzero(self._sizes)]
        classes, start = max(len(rows.class_names()) for rows in self._models[0].inputs), 0
        while start < len(largest_first):
            count = max(1, _CELLS_A_BATCH // max(self._sizes[largest_first[start]], classes))
            codes, start = largest_first[start : start + count], start + count
            sizes = self._sizes[codes]
            rows = self._order[np.repeat(self._firsts[codes], sizes) + positions_within(sizes)]
            weights = None if self._weights is None else self._weights[rows]
            yield Batch(codes, [[_BySlice(each.take(rows), weights, sizes) for each in m.inputs] for m in self._models])

    def estimates(self, measures: Sequence[Measure]) -> EstimateGrid:
        blanks = [blank_estimate(measure, self._models) for measure in measures]
        grid = EstimateGrid(self.values, self.cases, blanks)
        is_left = np.ones((len(measures), len(self.values)), np.bool_)
        for batch in self:
            for place, measure in enumerate(measures):
                if measure.metric.is_sliceable and not measure.metric.remark:
                    is_left[place, batch.slices] = _fill(grid, place, measure, batch)
        for code in np.flatnonzero(is_left.any(axis=0)).tolist():  # These slices are worked out alone.
            subset = self.subset(code)
            for place in np.flatnonzero(is_left[:, code]).tolist():
                value, notes = figure_of(measures[place], subset)
                grid.set(place, code, value, tuple(dict.fromkeys(notes)))
        return grid


def _fill(grid: EstimateGrid, place: int, measure: Measure, batch: Batch) -> Array:
    """Returns the slices that are undefined for a reason that it could not tell."""
    zeros: list[tuple[Array, str]] = []
    token = ZERO_DIVISORS.set(zeros)
    try:
        values = measure.value(batch.summaries)
    except Undefined as reason:
        values = np.full(len(batch.slices), np.nan)
        zeros.append((np.ones(len(values), np.bool_), str(reason)))
    finally:
        ZERO_DIVISORS.reset(token)
    is_left = np.ones(len(values), np.bool_)
    for is_zero, reason_given in zeros:  # The first reason counts, as it would for a slice alone.
        is_undefined = is_left & is_zero.reshape(len(values), -1).all(axis=1)
        grid.set(place, batch.slices[is_undefined], np.nan, (reason_given,))
        is_left &= ~is_undefined
    is_known = is_left & np.isfinite(values)
    grid.set(place, batch.slices[is_known], values[is_known], ())
    return np.asarray(is_left & ~is_known)
