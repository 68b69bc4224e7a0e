"""The intervals of means over folds: Student's t on the error of `folds.py`."""

from collections.abc import Sequence

from sampkit.core.draws import Draws
from sampkit.core.estimates import Estimate
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.folds import FoldLayout
from sampkit.intervals.sampling import Sampling
from sampkit.intervals.slice import Interval, bounded
from sampkit.intervals.spread import Spread
from sampkit.metrics.metric import Distance, Largest
from sampkit.metrics.models import Measure, Subset


class FoldIntervals:
    """`whole` holds the rows of all the folds."""

    def __init__(
        self,
        whole: Subset,
        measures: Sequence[Measure],
        sampling: Sampling,
        confidence: Confidence,
        draws: Draws,
        layout: FoldLayout,
    ) -> None:
        self._whole, self._layout, self._level = whole, layout, confidence.level
        self.degrees_of_freedom = float(max(layout.folds - 1, 1))
        self._spread = Spread(whole, measures, sampling, confidence.resamples, draws, layout.times_held_out)

    def add_to(self, estimate: Estimate, measure: Measure) -> Estimate:
        value, se = estimate.value, estimate.se
        if value is None:
            return estimate
        if isinstance(measure.compute, Largest):
            return estimate.noted("no interval: a sample says nothing of how large an error can get")
        if se is None:
            return estimate.noted("no interval: one fold shows no variation")
        if se <= 1e-14 * abs(value):
            return estimate.noted("no interval: every fold gives the same value, so nothing shows how far it may vary")
        lower, upper = (value + side * self._reach(measure, se, side) for side in (-1, 1))
        if isinstance(measure.compute, Distance) and not measure.baseline:  # noise makes it positive in every fold
            pooled = float(measure.value(self._whole.observed))
            lower = min(lower, self._spread.lower_distance(measure, pooled, self._level))
        return bounded(estimate, measure, Interval(lower, upper, se), self._level)

    def _reach(self, measure: Measure, se: float, side: int) -> float:
        """Folds that are all nearly perfect agree closely, and yet one more row could have gone wrong."""
        pull = self._spread.imagined_pull(measure, side)
        return max(self._layout.half_width(se, self._level), pull.alone(self._level) if pull else 0)
