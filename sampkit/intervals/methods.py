"""The one way in: a slice's measures and how its rows were sampled give each estimate its interval."""

from collections.abc import Sequence
from typing import Protocol

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.estimates import Estimate
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.folds import FoldLayout
from sampkit.intervals.sampling import Sampling
from sampkit.metrics.drift import Distributions, TwoSample
from sampkit.metrics.models import Measure, Subset


class Intervals(Protocol):
    @property
    def degrees_of_freedom(self) -> float:
        """The degrees of freedom of its standard errors."""

    def add_to(self, estimate: Estimate, measure: Measure) -> Estimate: ...


class ResampledIntervals(Intervals, Protocol):
    def replicates(self, measure: Measure, value: float) -> Array:
        """Values that the figure might have had, for a picture."""


def intervals_of(
    subset: Subset,
    measures: Sequence[Measure],
    sampling: Sampling,
    confidence: Confidence,
    draws: Draws,
    inflation: float = 1,
) -> ResampledIntervals:
    """`inflation` multiplies every variance."""
    # Imported here because SciPy is slow to load, and most runs ask for no interval.
    from sampkit.intervals.classic import ClassicIntervals
    from sampkit.intervals.slice import SliceIntervals

    if confidence.interval:
        if sampling.counts is not None:
            raise Error("`interval` draws whole rows, and under `count` a row is many cases. Leave it out.")
        return ClassicIntervals(subset, measures, sampling, confidence, draws)
    return SliceIntervals(subset, measures, sampling, confidence, draws, inflation)


def intervals_over_folds(
    whole: Subset,
    measures: Sequence[Measure],
    sampling: Sampling,
    confidence: Confidence,
    draws: Draws,
    layout: FoldLayout,
) -> Intervals:
    from sampkit.intervals.over_folds import FoldIntervals

    return FoldIntervals(whole, measures, sampling, confidence, draws, layout)


def with_drift_interval(
    estimate: Estimate, measure: Measure, subset: Subset, confidence: Confidence, draws: Draws
) -> Estimate:
    """The subset is two samples of plain rows, as counts."""
    from sampkit.intervals.binning import binned
    from sampkit.intervals.distances import MOST_CELLS, two_sample_bounds
    from sampkit.intervals.slice import Interval, bounded

    distance, (rows,) = measure.compute, subset.models[0].inputs
    assert isinstance(distance, TwoSample) and isinstance(rows, Distributions)
    if estimate.value is None:
        return estimate
    counts = binned(distance.summariser(rows), subset.weights, []).summary(subset.weights)
    if counts.totals.shape[1] > MOST_CELLS:
        return estimate.noted(f"no interval: there are more than {MOST_CELLS:,} labels")
    below, above, se = two_sample_bounds(counts, distance.between, confidence.level, confidence.resamples, draws)
    return bounded(estimate, measure, Interval(below * estimate.value, estimate.value + above, se), confidence.level)
