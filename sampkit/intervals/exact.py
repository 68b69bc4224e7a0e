"""Bounds that come from the binomial distribution: for shares, and for quantiles."""

import math

import numpy as np
from scipy.special import betainc, betaincinv

from sampkit.core.arrays import Array
from sampkit.metrics.tallies import Tally


def clopper_pearson(hits: float, trials: float, level: float) -> tuple[float, float]:
    tail, misses = (1 - level) / 2, trials - hits
    lower = betaincinv(hits, misses + 1, tail) if hits else 0
    upper = 1 - betaincinv(misses, hits + 1, tail) if misses else 1
    return float(lower), float(upper)


def order_statistics(values: Tally, share: float, rows: int, level: float) -> tuple[float | None, float | None]:
    """The values at the ranks that hold a quantile between them, as if the tally were of so many independent rows.

    A bound is None where even the smallest or largest value would not do.
    """
    running, tail = values.running(), (1 - level) / 2
    below, above = _rank(share, rows, tail), _rank(1 - share, rows, tail)
    per_row = running[-1] / rows
    lower = values.value_past(running, np.array(per_row * below * (1 - 1e-12))) if below else None
    upper = values.value_past(running, np.array(per_row * (rows - above) * (1 + 1e-12))) if above else None
    return None if lower is None else float(lower), None if upper is None else float(upper)


def what_it_takes(share: float, level: float) -> str:
    """For the smallest of some values to lie below this quantile, at the level of one bound."""
    if not share:
        return "a sample says nothing of how far its extremes can go"
    return f"it takes {math.ceil(math.log((1 - level) / 2) / math.log1p(-share)):,} independent rows"


def beta_quantiles(hits: float, misses: float) -> Array:
    return np.asarray(betaincinv(hits, misses, np.linspace(0, 1, 2002)[1:-1]))


def _rank(share: float, rows: int, tail: float) -> int:
    """The highest rank whose value lies above the quantile no more often than `tail`; 0 if there is none."""
    low, high = 0, rows
    while low < high:
        middle = (low + high + 1) // 2
        if 1 - betainc(middle, rows - middle + 1, share) <= tail:
            low = middle
        else:
            high = middle - 1
    return low
