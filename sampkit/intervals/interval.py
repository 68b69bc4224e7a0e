"""An interval at every level, from which come an estimate's bounds and its p-value."""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist
from typing import TYPE_CHECKING

from sampkit.core.estimates import Estimate
from sampkit.core.frozen import frozen

if TYPE_CHECKING:
    from sampkit.intervals.replicates import Replicates

Bounds = tuple[float | None, float | None]


class NoInterval(Exception):
    """No honest bound exists. The message is the reason."""


@frozen
class Interval:
    """`bounds` gives those that each miss with some chance: 0.025 for a 95% interval."""

    bounds: Callable[[float], Bounds]
    se: float | None = None
    note: str | None = None
    replicates: "Callable[[], Replicates] | None" = None
    least_tail: float = 1e-300  # The method cannot tell smaller chances apart.

    @staticmethod
    def around(value: float, replicates: "Replicates") -> "Interval":
        return Interval(lambda tail: replicates.bounds(value, tail), replicates.se, replicates=lambda: replicates)

    def added_to(self, estimate: Estimate, limits: tuple[float, float], level: float) -> Estimate:
        """The bounds hold the estimate, and lie within the limits."""
        value, (least, most), (lower, upper) = estimate.value, limits, self.bounds((1 - level) / 2)
        assert value is not None
        lower = None if lower is None else min(max(lower, least), value)
        upper = None if upper is None else max(min(upper, most), value)
        se = self.se
        if se == 0 and lower is not None and upper is not None:  # The sample shows no spread, yet there is some.
            se = (upper - lower) / 2 / NormalDist().inv_cdf((1 + level) / 2)
        estimate = replace(estimate, lower=lower, upper=upper, se=se)
        return estimate.noted(self.note) if self.note else estimate

    def p_value(self, value: float) -> float | None:
        """Two-sided: 1 less the highest level at which the interval leaves out 0."""

        def leaves_out_zero(tail: float) -> bool:
            bound = self.bounds(tail)[0 if value > 0 else 1]
            return bound is not None and bound * value > 0

        if not value:
            return 1
        low, high = math.log(self.least_tail), math.log(0.5)
        for _ in range(40):
            middle = (low + high) / 2
            low, high = (low, middle) if leaves_out_zero(math.exp(middle)) else (middle, high)
        return float(f"{2 * math.exp(high):.4g}")
