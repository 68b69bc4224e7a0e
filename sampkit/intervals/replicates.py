"""From a figure's resampled values to its bounds."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen
from sampkit.intervals.replicate_weights import shortfall

_LEAST_IN_TAIL = 10  # A quantile with fewer resamples beyond it is too noisy to be read off.
_DIGITS = 9  # The last digits of a matrix product may depend on the number of threads.
_ONE_SIGMA = 0.16  # Nearer the middle, a quantile says little of the scale.


@frozen
class Replicates:
    """How far each resample lies from the estimate: as it is, and with the copy of a row for either bound."""

    plain: Array
    low: Array
    high: Array
    degrees_of_freedom: float = math.inf
    units: float = math.inf
    twins: Array | float = 0  # A twin of each unit would move the figure so far.
    sizes: Array | float = 0  # The pseudo-observation has this weight in each resample.

    @cached_property
    def _correction(self) -> float:
        return 1 if math.isinf(self.units) else shortfall(self.units) ** -0.5

    @cached_property
    def se(self) -> float:
        return rounded(self.plain.std(ddof=1) * self._correction)

    @cached_property
    def _in_order(self) -> dict[int, tuple[Array, Array]]:
        # Resamples repeat an estimate's bias. It is taken off once for them, and once for the estimate.
        unbiased, found = (self.plain - 2 * self.plain.mean()) * self._correction, {}
        for side, with_copy in ((-1, self.low), (1, self.high)):
            with_twin = side * self.plain + self.sizes * np.max(side * self.twins, initial=0)
            found[side] = np.sort(np.maximum(side * with_copy, with_twin)), np.sort(side * unbiased)
        return found

    def distance(self, side: int, tail: float) -> float:
        """How far the bound that misses with the chance `tail` lies below (-1) or above (1) the estimate.

        It is the further of two: that with the pseudo-observation, and that of Student's t, which few units call for.
        """
        with_extra, unbiased = self._in_order[side]
        readable = max(tail, min(_LEAST_IN_TAIL / len(unbiased), _ONE_SIGMA))
        z, t = -ndtri(readable), -stdtrit(self.degrees_of_freedom, tail)
        distances = [
            0,
            upper_quantile(with_extra, readable) * -ndtri(tail) / z,
            upper_quantile(unbiased, readable) * t / z,
        ]
        if readable > tail:
            distances.append(self.se * t)
        return rounded(max(distances))

    @property
    def allowance(self) -> float:
        """How far the pseudo-observation moves a bound, on average. It shrinks as 1 / n."""
        return float(np.mean([with_extra for with_extra, _ in self._in_order.values()]))

    def bounds(self, value: float, tail: float) -> tuple[float, float]:
        return value - self.distance(-1, tail), value + self.distance(1, tail)

    def scaled(self, factor: float) -> "Replicates":
        return replace(
            self, plain=self.plain * factor, low=self.low * factor, high=self.high * factor, twins=self.twins * factor
        )

    def negated(self) -> "Replicates":
        return replace(self, plain=-self.plain, low=-self.high, high=-self.low, twins=-self.twins)

    def shifted(self, by: Array | float) -> "Replicates":
        return replace(self, plain=self.plain + by, low=self.low + by, high=self.high + by)

    def minus(self, other: "Replicates") -> "Replicates":
        """Each keeps its own copy, which for two shares gives Fisher's exact test. A twin is of a unit in both."""
        return Replicates(
            self.plain - other.plain,
            self.low - other.high,
            self.high - other.low,
            min(self.degrees_of_freedom, other.degrees_of_freedom),
            min(self.units, other.units),
            self.twins - other.twins,
            self.sizes if np.any(self.twins) else other.sizes,
        )

    @property
    def varies(self) -> bool:
        return bool(self.low.any() or self.high.any() or np.any(self.twins))


def upper_quantile(ordered: Array, tail: float) -> float:
    """The value that a new draw would exceed with this chance. NumPy's default lies further in."""
    return float(np.interp((1 - tail) * (len(ordered) + 1) - 1, np.arange(len(ordered)), ordered))


def rounded(number: float) -> float:
    return float(f"{number:.{_DIGITS}g}")
