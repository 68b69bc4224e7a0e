"""The exact interval of a share of independent rows."""

import math

import numpy as np
from scipy.special import betaincinv

from sampkit.core.draws import Draws
from sampkit.intervals.interval import Interval
from sampkit.intervals.replicates import Replicates


def of_share(hits: int, trials: int, resamples: int, draws: Draws) -> Interval:
    """Clopper and Pearson's, which is what the Bayesian bootstrap with a pseudo-observation comes to."""
    misses, share = trials - hits, hits / trials

    def bounds(tail: float) -> tuple[float, float]:
        lower = betaincinv(hits, misses + 1, tail) if hits else 0
        upper = 1 - betaincinv(misses, hits + 1, tail) if misses else 1
        return float(lower), float(upper)

    def replicates() -> Replicates:
        right, wrong, extra = draws.generator().standard_gamma([hits, misses, 1], (resamples, 3)).T
        shares = np.array(
            [right / (right + wrong), right / (right + wrong + extra), 1 - wrong / (right + wrong + extra)]
        )
        return Replicates(*(shares - share))

    return Interval(bounds, math.sqrt(share * (1 - share) / trials), replicates=replicates)
