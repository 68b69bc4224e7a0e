"""Bounds for distances such as KS, ECE and PSI, which noise alone makes positive.

Resampling around the estimate would never reach 0. So the gaps are shrunk step by step, noise is added, and the lower
bound is the smallest distance that could still have given the one seen.
"""

from collections.abc import Callable

import numpy as np

from sampkit.core.arrays import Array, spans
from sampkit.core.draws import Draws
from sampkit.intervals.bounds import upper_quantile

_SHRINKS = (0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.98, 1)
MOST_CELLS = 2000


def lower_bound(seen: float, shrunk: Callable[[float], tuple[float, Array]], level: float) -> float:
    """`shrunk` gives the true distance once the gaps are scaled by a factor, and what samples from it would show."""
    last_truth, last_reach = 0.0, None
    for shrink in _SHRINKS:
        truth, replicates = shrunk(shrink)
        reach = upper_quantile(replicates, (1 - level) / 2)
        if reach >= seen * (1 - 1e-12):
            return 0 if last_reach is None else float(np.interp(seen, [last_reach, reach], [last_truth, truth]))
        last_truth, last_reach = truth, reach
    return last_truth


def two_sample_bounds(
    counts: Array, between: Callable[[Array, Array], Array], level: float, resamples: int, draws: Draws
) -> tuple[float, float, float]:
    """The lower bound as a share of the distance, how far above it the upper lies, and the standard error.

    `counts` has a row for each sample. They are drawn afresh and not reweighed, since it is the cells that come out
    empty which drive PSI.
    """

    def distance(table: Array) -> Array:
        shares = table / table.sum(axis=-1, keepdims=True)
        return between(shares[..., 0, :], shares[..., 1, :])

    sizes = counts.sum(axis=1, keepdims=True)
    shares, pooled = counts / sizes, counts.sum(axis=0) / sizes.sum()
    generator, seen = draws.generator(), float(distance(counts))

    def shrunk(shrink: float) -> tuple[float, Array]:
        true, whole_sizes = pooled + shrink * (shares - pooled), np.rint(sizes[:, 0]).astype(np.int64)
        drawn = (generator.multinomial(whole_sizes, true, (stop - start, 2)) for start, stop in spans(resamples, 256))
        return float(distance(true)), np.concatenate(list(map(distance, drawn)))

    lower, replicates = lower_bound(seen, shrunk, level), shrunk(1)[1]
    tail, centred = (1 - level) / 2, replicates - np.median(replicates)
    unseen = np.zeros((2, 1))  # As in Clopper-Pearson, the smaller sample may have missed a value altogether.
    unseen[np.argmin(sizes)] = sizes.min() * (tail ** (-1 / sizes.min()) - 1)
    above = max(upper_quantile(centred, tail), float(distance(np.hstack([counts, unseen]))) - seen)
    return lower / seen if seen else 0, above, float(centred.std(ddof=1))
