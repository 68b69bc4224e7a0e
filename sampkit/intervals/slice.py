"""The intervals of one slice's figures. docs/uncertainty.md gives each method, and how well it holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.estimates import Estimate
from sampkit.intervals import exact
from sampkit.intervals.bounds import away_from_limit, distance_to_bound, effective_events, t_over_z
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.distances import MOST_CELLS, two_sample_bounds
from sampkit.intervals.sampling import Sampling
from sampkit.intervals.spread import Spread
from sampkit.metrics.drift import Distribution, TwoSample
from sampkit.metrics.metric import Distance, Largest, Quantile, Share
from sampkit.metrics.models import Measure, Observed, Subset

_LEAST_EVENTS = 10
_FEW_GROUPS = 10  # too few to tell how alike their rows are


class NoInterval(Exception):
    """No honest bound exists. The message is the reason."""


@dataclass(frozen=True)
class Interval:
    lower: float | None
    upper: float | None
    se: float | None = None
    note: str | None = None


class SliceIntervals:
    """`inflation` multiplies every variance."""

    def __init__(
        self,
        subset: Subset,
        measures: Sequence[Measure],
        sampling: Sampling,
        confidence: Confidence,
        draws: Draws,
        inflation: float = 1,
    ) -> None:
        self._subset, self._sampling, self._level, self._inflation = subset, sampling, confidence.level, inflation
        self._draws = draws
        resampled = [
            each
            for each in measures
            if not self._is_exact_share(each) and not isinstance(each.compute, Largest | TwoSample)
        ]
        self._spread = Spread(subset, resampled, sampling, confidence.resamples, draws, inflation)

    def add_to(self, estimate: Estimate, measure: Measure) -> Estimate:
        if estimate.value is None:
            return estimate
        try:
            with np.errstate(all="ignore"):
                found = self._interval(measure, estimate.value)
        except NoInterval as reason:
            return estimate.noted(f"no interval: {reason}")
        return bounded(estimate, measure, found, self._level)

    @property
    def degrees_of_freedom(self) -> float:
        return self._spread.buckets.degrees_of_freedom

    def replicates(self, measure: Measure, value: float) -> Array:
        """For a picture."""
        if not self._is_exact_share(measure):
            return value + self._spread.deviations(measure)
        hits, trials = self._share_counts(measure)
        return exact.beta_quantiles(hits + 0.5, trials - hits + 0.5)

    def _interval(self, measure: Measure, value: float) -> Interval:
        if self._is_exact_share(measure):
            hits, trials = self._share_counts(measure)
            return Interval(*exact.clopper_pearson(hits, trials, self._level), math.sqrt(value * (1 - value) / trials))
        if isinstance(measure.compute, Largest):
            if measure.baseline:
                raise NoInterval("a sample says nothing of how large an error can get")
            return Interval(value, None, note="no upper bound: a sample says nothing of how large an error can get")
        if isinstance(measure.compute, TwoSample):
            return self._of_two_samples(measure, measure.compute, value)
        if not self._spread.fpc:
            return Interval(value, value, 0, "the sample is the whole population")
        if self._spread.buckets.units < 2:
            raise NoInterval(f"one {'row' if self._sampling.first.unit_of_row is None else 'group'} shows no variation")
        if isinstance(measure.compute, Quantile) and not measure.baseline:
            return self._of_quantile(measure, measure.compute)
        return self._by_reweighing(measure, value)

    def _observed(self, measure: Measure) -> Observed:
        assert measure.input is not None
        return self._subset.observed[measure.model][measure.input]

    @cached_property
    def _row_weight(self) -> float | None:
        """What every row weighs, if the rows are plain and all weigh the same."""
        weights, stage = self._subset.weights, self._sampling.first
        if not stage.is_plain or not len(self._subset):
            return None
        if weights is None:
            return 1
        each = weights if stage.counts is None else weights / stage.counts[self._subset.rows]
        return float(each[0]) if np.ptp(each) <= 1e-12 * each[0] else None

    def _is_exact_share(self, measure: Measure) -> bool:
        if not isinstance(measure.compute, Share) or measure.baseline or measure.input is None:
            return False
        return self._row_weight is not None and measure.compute.is_of_hits(self._observed(measure))

    def _share_counts(self, measure: Measure) -> tuple[float, float]:
        assert isinstance(measure.compute, Share) and self._row_weight
        hits, trials = (
            round(float(each) / self._row_weight) for each in measure.compute.counts(self._observed(measure))
        )
        return hits / self._inflation, trials / self._inflation

    def _of_two_samples(self, measure: Measure, distance: TwoSample, value: float) -> Interval:
        observed = self._observed(measure)
        assert isinstance(observed.rows, Distribution)
        counts = distance.table(observed.rows, observed.weights)
        if counts.shape[1] > MOST_CELLS:
            raise NoInterval(f"there are more than {MOST_CELLS:,} labels")
        below, above, se = two_sample_bounds(counts, distance.between, self._level, self._spread.resamples, self._draws)
        return Interval(below * value, value + above, se)

    def _of_quantile(self, measure: Measure, quantile: Quantile) -> Interval:
        """By order statistics. Under a design they are those of as many independent rows as would be equally sure."""
        rows = self._spread.buckets.units / self._inflation
        if self._row_weight is None:
            rows = (
                self._spread.effective_rows(measure)
                / t_over_z(self._spread.buckets.degrees_of_freedom, self._level) ** 2
            )
            if self._spread.buckets.units < _FEW_GROUPS:
                rows = min(rows, self._spread.buckets.units)
        values = self._observed(measure).of(quantile.summariser)
        lower, upper = exact.order_statistics(values, quantile.share, max(1, int(rows)), self._level)
        lacking = [
            f"no {side} bound: {exact.what_it_takes(share, self._level)}"
            for side, bound, share in (("lower", lower, quantile.share), ("upper", upper, 1 - quantile.share))
            if bound is None
        ]
        se = None if lacking else float(self._spread.deviations(measure).std(ddof=1))
        return Interval(lower, upper, se, "; ".join(lacking) or None)

    def _by_reweighing(self, measure: Measure, value: float) -> Interval:
        spread, deviations = self._spread, self._spread.deviations(measure)
        for each in filter(None, (measure, measure.baseline)):
            self._check_events(self._observed(each))
        if len(deviations) < spread.resamples:
            raise NoInterval("the figure is undefined in some resamples")
        if not np.isfinite(deviations.std()):
            raise NoInterval("the numbers are too large")
        is_distance = isinstance(measure.compute, Distance) and not measure.baseline
        if is_distance:
            deviations = deviations - np.median(deviations)
        is_constant = deviations.std() <= 1e-12 * abs(value)
        influences = np.zeros(0) if is_constant else spread.influences(measure)
        events = effective_events(influences, spread.buckets.units_per_probe())
        below, above = (
            distance_to_bound(
                deviations, side, self._level, spread.buckets.degrees_of_freedom, spread.pulls(measure, side, events)
            )
            for side in (-1, 1)
        )
        if below + above <= 1e-11 * abs(value):
            raise NoInterval("every unit gives the same value, so nothing shows how far it may vary")
        is_unbounded = bool(self._observed(measure).rows.unbounded_columns())
        if (is_unbounded or spread.buckets.degrees_of_freedom < _FEW_GROUPS) and not measure.baseline:
            below, above = away_from_limit(value, below, above, measure.metric.limits)
        lower = value - below
        if is_distance:
            lower = min(lower, spread.lower_distance(measure, value, self._level))
        return Interval(lower, value + above, 0 if is_constant else float(deviations.std(ddof=1)))

    def _check_events(self, observed: Observed) -> None:
        """A few amounts among many equal values say too little of how large the others are."""
        buckets, counts = self._spread.buckets, self._sampling.first.counts
        for column in observed.rows.unbounded_columns():
            differs = column != _commonest(column, None if counts is None else counts[self._subset.rows])
            if counts is None:
                units = buckets.unit_of_row
                events = int(np.count_nonzero(differs if units is None else np.bincount(units[differs])))
            else:
                events = int(counts[self._subset.rows][differs].sum())
            if not events:
                raise NoInterval(
                    "all values are equal; for how often a value occurs, use the statistic share:COL=VALUE"
                )
            if events < min(_LEAST_EVENTS, buckets.units / 2):
                raise NoInterval(f"all but {events} of the values are equal, and it takes {_LEAST_EVENTS} that differ")


def _commonest(column: Array, counts: Array | None) -> float:
    """The value that most rows have, if any does: it must be their median."""
    if counts is None:
        return float(np.partition(column, len(column) // 2)[len(column) // 2])
    order = np.argsort(column)
    return float(column[order[np.searchsorted(np.cumsum(counts[order]), counts.sum() / 2)]])


def bounded(estimate: Estimate, measure: Measure, found: Interval, level: float) -> Estimate:
    """The estimate with an interval that holds it, within the metric's range."""
    assert estimate.value is not None
    (least, most), value, se = measure.metric.limits, estimate.value, found.se
    if measure.baseline:
        least, most = least - most, most - least
    lower = None if found.lower is None else min(max(found.lower, least), value)
    upper = None if found.upper is None else max(min(found.upper, most), value)
    # The sample shows no spread, which is not to say that there is none.
    if se == 0 and lower is not None and upper is not None:
        se = (upper - lower) / 2 / float(ndtri((1 + level) / 2))
    estimate = replace(estimate, lower=lower, upper=upper, se=se)
    return estimate.noted(found.note) if found.note else estimate
