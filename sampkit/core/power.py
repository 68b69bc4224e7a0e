"""How many rows a test needs."""

import math
from statistics import NormalDist

_POWER = NormalDist().inv_cdf(0.8)


def units_to_detect(
    difference: float, units: float, se: float, allowance: float, level: float, sampled_share: float
) -> int:
    """Those at which a two-sided test shows a true `difference` in 80% of samples.

    With so many `units`, a bound lies z times `se` from the estimate, and its `allowance` further.
    """
    reach = se * (NormalDist().inv_cdf((1 + level) / 2) + _POWER)
    # This solves difference = reach / sqrt(growth) + allowance / growth.
    growth = ((reach + math.sqrt(reach**2 + 4 * difference * allowance)) / (2 * difference)) ** 2
    return max(2, math.ceil(units * growth / (1 - sampled_share + sampled_share * growth)))


def growth_to_settle(value: float, bound: float, se: float, limit: float) -> float:
    """The factor in rows at which the bound would clear the limit in 80% of samples, if the estimate is the truth."""
    return ((abs(value - bound) + _POWER * se) / (value - limit)) ** 2
