"""The one way in: how a table's rows were sampled gives the figures of each slice their intervals."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.interval import Interval
from sampkit.intervals.sampling import Sampling
from sampkit.metrics.models import Measure, Subset

if TYPE_CHECKING:
    from sampkit.intervals.replicate_weights import ReplicateWeights

Intervals = Callable[[Measure, float], Interval]  # It takes a figure and its value, and may raise NoInterval.


@frozen
class IntervalMethod:
    """Slices that are to be compared `share_resamples`, which are then those of the whole table and its `weights`."""

    sampling: Sampling
    confidence: Confidence
    draws: Draws
    share_resamples: bool = False
    weights: Array | None = None

    def of(self, subset: Subset, measures: Sequence[Measure]) -> Intervals:
        # These are imported here because SciPy is slow to load, and most runs ask for no interval.
        from sampkit.intervals.classic import ClassicIntervals
        from sampkit.intervals.slice_intervals import SliceIntervals

        subset = self.sampling.among_all(subset)
        if not self.confidence.interval:
            shared = self._shared_weights if self.share_resamples or self.sampling.margins else None
            return SliceIntervals(subset, self.sampling, self.confidence, self.draws, shared).of
        if self.sampling.margins:
            raise Error("`interval` would not match the weights again in each resample. Leave it out.")
        if self.sampling.counts is not None:
            raise Error("`interval` draws whole rows, and under `count` a row is many cases. Leave it out.")
        return ClassicIntervals(subset, measures, self.sampling, self.confidence, self.draws).of

    @cached_property
    def _shared_weights(self) -> list["ReplicateWeights"]:
        from sampkit.intervals.matched_weights import MatchedWeights
        from sampkit.intervals.replicate_weights import ReplicateWeights
        from sampkit.intervals.units import Units

        weights = self.weights if self.sampling.places is None else None
        kind: Callable[..., ReplicateWeights] = ReplicateWeights
        if self.sampling.margins:
            assert weights is not None
            kind = partial(MatchedWeights, margins=self.sampling.margins, weights=weights)
        return [
            kind(Units(stage, slice(None), weights), self.confidence.resamples, self.draws / number)
            for number, stage in enumerate(self.sampling.stages, 1)
        ]
