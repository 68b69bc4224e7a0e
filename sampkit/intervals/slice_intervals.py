"""Which interval each of a slice's figures gets. docs/uncertainty.md gives the methods."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.intervals import exact
from sampkit.intervals.bayesian_bootstrap import BayesianBootstrap
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.distances import of_distance, of_two_samples
from sampkit.intervals.interval import Interval, NoInterval
from sampkit.intervals.quantiles import effective_rows, of_quantile
from sampkit.intervals.replicate_weights import ReplicateWeights
from sampkit.intervals.replicates import Replicates
from sampkit.intervals.sampling import Sampling
from sampkit.intervals.units import Units
from sampkit.metrics.drift import TwoSample
from sampkit.metrics.items import Items
from sampkit.metrics.metric import POSITIVE, Distance, Largest, Quantile, Rows, Share
from sampkit.metrics.models import Measure, Subset
from sampkit.metrics.ranking import Queries
from sampkit.metrics.statistics import Values

_LEAST_EVENTS = 10  # Fewer amounts among equal values say too little of how large the others are.
_NO_LARGEST = "a sample says nothing of how large an error can get"


class SliceIntervals:
    """`shared` has the whole table's replicate weights for each stage, if this slice is not to draw its own."""

    def __init__(
        self,
        subset: Subset,
        sampling: Sampling,
        confidence: Confidence,
        draws: Draws,
        shared: Sequence[ReplicateWeights] | None,
    ) -> None:
        self._subset, self._sampling, self._confidence, self._draws = subset, sampling, confidence, draws
        self._shared = shared
        self._units = [Units(stage, subset.rows, subset.weights) for stage in sampling.stages]
        self._counts = None if sampling.counts is None else sampling.counts[subset.rows]

    def of(self, measure: Measure, value: float) -> Interval:
        with np.errstate(all="ignore"):
            return self._interval(measure, value)

    def _interval(self, measure: Measure, value: float) -> Interval:
        compute, observed, is_single = measure.compute, self._subset.read_by(measure), not measure.baseline
        if measure.baseline and self._are_one_model(measure.model, measure.baseline.model):
            return self._certain(value, "the two models agree on every row")
        if isinstance(compute, Largest):
            if not is_single:
                raise NoInterval(_NO_LARGEST)
            return Interval(lambda tail: (value, None), note=f"no upper bound: {_NO_LARGEST}")
        if isinstance(compute, TwoSample):
            return of_two_samples(
                observed, compute, value, self._units[0].of_row, self._confidence.resamples, self._draws
            )
        if isinstance(compute, Share) and is_single and self._row_weight and compute.is_of_hits(observed):
            hits, trials = (round(float(each) / self._row_weight) for each in compute.counts(observed))
            # Slices that share the resamples are still independent here, so each needs draws of its own.
            draws = self._draws / "share" / self._first_row
            return exact.of_share(hits, trials, self._confidence.resamples, draws)
        if not any(units.fpc.any() for units in self._units):
            return self._certain(value, "the sample is the whole population")
        if self._units[0].cases < 2 and (self._units[0].of_row is not None or observed.rows.unbounded_columns()):
            raise NoInterval(f"one {'row' if self._units[0].of_row is None else 'group'} shows no variation")
        if isinstance(compute, Quantile) and is_single:
            rows = (
                self._units[0].cases
                if self._row_weight
                else effective_rows(self._stages, measure, value, self._confidence.level)
            )
            return of_quantile(observed, measure, int(rows), self._confidence.level, self._replicates(measure))
        for side in measure.sides:
            self._refuse_few_events(self._subset.read_by(side).rows)
        replicates = self._replicates(measure)
        if not replicates.varies:
            return self._without_variation(measure, value)
        if isinstance(compute, Distance) and is_single:
            return of_distance(self._stages, measure, value, replicates)
        if is_single and measure.limits == POSITIVE and value > 0 and observed.rows.unbounded_columns():
            return _of_spread(value, replicates)
        return Interval.around(value, replicates)

    def _certain(self, value: float, why: str) -> Interval:
        nothing = np.zeros(self._confidence.resamples)
        return replace(Interval.around(value, Replicates(nothing, nothing, nothing)), note=why)

    def _without_variation(self, measure: Measure, value: float) -> Interval:
        if not self._units[0].fpc.all():
            return self._certain(value, "it rests on strata that were taken whole")
        if measure.baseline and value == 0 and not self._subset.read_by(measure).rows.are_labels():
            return self._certain(value, "the two models do alike on every row")
        raise NoInterval("every unit gives the same value, so nothing shows how far it may vary")

    def _are_one_model(self, one: int, other: int) -> bool:
        own, theirs = self._subset.models[one].inputs, self._subset.models[other].inputs
        has_numbers = any(not rows.are_labels() or isinstance(rows, Queries) for rows in own)
        return has_numbers and len(own) == len(theirs) and all(map(Rows.equals, own, theirs))

    @property
    def _first_row(self) -> int:
        return 0 if isinstance(self._subset.rows, slice) else int(self._subset.rows[0])

    @cached_property
    def _row_weight(self) -> float | None:
        """What every case weighs, if they are independent and all weigh the same."""
        if not self._sampling.first.is_plain or self._sampling.margins:
            return None
        if self._subset.weights is None:
            return 1
        each = self._subset.weights if self._counts is None else self._subset.weights / self._counts
        return float(each[0]) if np.ptp(each) <= 1e-12 * each[0] else None

    @cached_property
    def _stages(self) -> list[BayesianBootstrap]:
        stages = []
        for number, units in enumerate(self._units, 1):
            draws = self._draws / number
            weights = (
                self._shared[number - 1] if self._shared else ReplicateWeights(units, self._confidence.resamples, draws)
            )
            buckets = weights.bucket_of_row[self._subset.rows if self._shared else slice(None)]
            stages.append(
                BayesianBootstrap(self._subset, units, weights, buckets, self._counts, draws / self._first_row)
            )
        return stages

    def _replicates(self, measure: Measure) -> Replicates:
        """The variation within clusters, if a second stage has some, adds to that between them."""
        first, *second = (stage.figure(measure) for stage in self._stages)
        found = first.replicates().shifted(second[0].deviations() if second else 0)
        if np.isnan(found.low + found.high).any():
            raise NoInterval("the figure is undefined in some resamples")
        if not math.isfinite(found.se):
            raise NoInterval("the numbers are too large")
        return found

    def _refuse_few_events(self, rows: Rows) -> None:
        units, counts = self._units[0], self._sampling.first.counts
        counts = None if counts is None else self._counts
        remedy = "; if the values have limits, give them with `range`" if isinstance(rows, Values | Items) else ""
        for column in rows.unbounded_columns():
            differs = column != _median(column, counts)
            if counts is None:
                events = int(np.count_nonzero(differs if units.of_row is None else np.bincount(units.of_row[differs])))
            else:
                events = int(counts[differs].sum())
            if not events:
                raise NoInterval(f"all values are equal{remedy}")
            if events < min(_LEAST_EVENTS, units.cases / 2):
                raise NoInterval(
                    f"all but {events} of the values are equal, and it takes {_LEAST_EVENTS} that differ{remedy}"
                )


def _of_spread(value: float, replicates: Replicates) -> Interval:
    """A sample that understates a spread also understates its error, so the upper bound is found on the log scale."""

    def bounds(tail: float) -> tuple[float, float]:
        return value - replicates.distance(-1, tail), value * float(np.exp(replicates.distance(1, tail) / value))

    return replace(Interval.around(value, replicates), bounds=bounds)


def _median(column: Array, counts: Array | None) -> float:
    """If most rows have one value, it is this."""
    if counts is None:
        return float(np.partition(column, len(column) // 2)[len(column) // 2])
    order = np.argsort(column)
    return float(column[order[np.searchsorted(np.cumsum(counts[order]), counts.sum() / 2)]])
