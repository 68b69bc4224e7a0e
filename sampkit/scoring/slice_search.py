"""Testing the slices that screening proposes, at a level that allows for all that it looked at."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import NormalDist

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.errors import Error
from sampkit.core.executor import ordered_map, threads_for_rows
from sampkit.core.frozen import frozen
from sampkit.evaluation.cases import Cases
from sampkit.evaluation.estimation import figure_of
from sampkit.evaluation.search.conditions import Conditions
from sampkit.evaluation.search.screening import Screening
from sampkit.intervals.influence import influence_values
from sampkit.intervals.interval import NoInterval
from sampkit.intervals.methods import IntervalMethod
from sampkit.intervals.replicates import Replicates
from sampkit.intervals.units import Units
from sampkit.metrics.metric import limits_of_difference
from sampkit.metrics.models import Measure, Subset

MOST_SLICES = 10
_MOST_FALSE_LEADS = 8
_SCREENING_SLACK = 0.7  # Influence values only approximate a gap, so slices somewhat short of the level are tested too.
_LEAST_UNITS = 10


@frozen
class WeakSlice:
    words: str
    n: int
    value: float
    rest: float
    lower: float | None = None
    upper: float | None = None

    @property
    def gap(self) -> float:
        return self.value - self.rest


class Search:
    """For one figure on some rows. All `searches` of a report together err with the chance 1 - level."""

    def __init__(
        self,
        cases: Cases,
        rows: Array | slice,
        measure: Measure,
        columns: Sequence[Conditions],
        method: IntervalMethod,
        searches: int,
    ) -> None:
        self._cases, self._measure, self._method = cases, measure, method
        whole = Subset.of(cases.models, cases.slices.weights, rows)
        self._whole = whole.rows
        self._rows = np.arange(cases.slices.rows)[whole.rows]
        self.value, notes = figure_of(measure, whole)
        if np.isnan(self.value):
            raise Error(
                f"`worst` cannot go by {measure.name}, which is undefined: {notes[0]}. Name another metric first."
            )
        self._screening = Screening(columns, whole.rows, self._amounts(whole))
        self.size = self._screening.size
        self._threads = threads_for_rows(len(self._rows))
        self._tail = (1 - method.confidence.level) / (searches * max(self.size, 2))

    def _amounts(self, whole: Subset) -> list[Array | None]:
        harms = -self._measure.metric.better.value * influence_values(whole, self._measure)
        counts = None if self._cases.slices.counts is None else self._cases.slices.counts[whole.rows]
        variances = harms**2 / (1 if counts is None else counts)
        if (groups := self._method.sampling.groups) is not None:
            own = groups[whole.rows]
            variances = np.bincount(own, harms)[own] ** 2 / np.bincount(own)[own]
        return [counts, whole.weights, harms, variances]

    def weak_slices(self) -> list[WeakSlice]:
        """The worst comes first, and before it any whose figure is undefined."""
        return sorted(self._in_turn(), key=lambda each: -np.nan_to_num(abs(each.gap), nan=np.inf))

    def _in_turn(self) -> Iterator[WeakSlice]:
        """A later slice must be weak even without the rows of those before it, or it would only repeat them."""
        is_open, is_screened = np.ones(len(self._rows), np.bool_), np.ones(len(self._rows), np.bool_)
        errors, found, false_leads = -_SCREENING_SLACK * NormalDist().inv_cdf(self._tail), 0, 0
        while found < MOST_SLICES and false_leads < _MOST_FALSE_LEADS and (leader := self._screening.leader(errors)):
            marks = leader.marks(self._whole)
            among = [np.ones_like(is_open), is_open] if found else [is_open]
            tests = list(ordered_map(partial(self._if_weak, leader.words, marks), among, self._threads))
            if all(tests) and (weak := tests[0]):
                found, is_open = found + 1, is_open & ~marks
                yield weak
            else:
                false_leads += 1
            self._screening.leave_out(np.flatnonzero(marks & is_screened))
            is_screened &= ~marks

    def _if_weak(self, words: str, marks: Array, among: Array) -> WeakSlice | None:
        slices, measure, inside, outside = self._cases.slices, self._measure, marks & among, ~marks & among
        own, rest = (
            Subset.of(self._cases.models, slices.weights, self._rows.compress(side)) for side in (inside, outside)
        )
        value, other = figure_of(measure, own)[0], figure_of(measure, rest)[0]
        if np.isnan(other) or (value - other) * measure.metric.better.value >= 0:
            return None
        found = WeakSlice(words, slices.size(own.rows), value, other)
        if np.isnan(value) or not (gaps := self._gaps(own, value, rest, other)):
            # The figure is undefined, or no resample moves it, so the rows' influence values decide.
            is_sure = self._screening.errors_between(inside, outside) > -NormalDist().inv_cdf(self._tail)
            return found if is_sure and min(self._units(own), self._units(rest)) >= _LEAST_UNITS else None
        lower, upper = np.clip(gaps.bounds(value - other, self._tail), *limits_of_difference(measure.limits)).tolist()
        return replace(found, lower=lower, upper=upper) if lower * upper > 0 else None

    def _units(self, subset: Subset) -> float:
        sampling = self._method.sampling
        return Units(sampling.first, sampling.among_all(subset).rows, None).cases

    def _gaps(self, own: Subset, value: float, rest: Subset, other: float) -> Replicates | None:
        """Where all of one side's values are equal, it is taken to vary as the other's do."""
        ours, theirs = self._replicates(own, value), self._replicates(rest, other)
        if ours and theirs:
            return ours.minus(theirs)
        units = [self._units(own), self._units(rest)]
        if min(units) < _LEAST_UNITS or not (known := ours or theirs):
            return None
        scaled = known.scaled((sum(units) / units[1 if ours else 0]) ** 0.5)
        return scaled if ours else scaled.negated()

    def _replicates(self, subset: Subset, value: float) -> Replicates | None:
        try:
            interval = self._method.of(subset, [self._measure])(self._measure, value)
        except NoInterval:
            return None
        return interval.replicates() if interval.replicates else None
