"""The one way in: a slice's measures and how its rows were sampled give each estimate its interval."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.estimates import Estimate
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.folds import FoldLayout
from sampkit.intervals.sampling import Sampling
from sampkit.metrics.models import Measure, Subset


class Intervals(Protocol):
    @property
    def degrees_of_freedom(self) -> float:
        """The degrees of freedom of its standard errors."""

    def add_to(self, estimate: Estimate, measure: Measure) -> Estimate: ...


@runtime_checkable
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
