"""Bounds for distances such as KS, ECE and PSI, which noise alone makes positive.

Resampling around the estimate would never reach 0. So the gaps are shrunk step by step, noise is added, and the lower
bound is the smallest distance that could still have given the one seen.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from sampkit.core.arrays import Array, spans
from sampkit.core.draws import Draws
from sampkit.intervals.bayesian_bootstrap import BayesianBootstrap
from sampkit.intervals.design_effect import design_effect
from sampkit.intervals.interval import Interval, NoInterval
from sampkit.intervals.replicate_weights import shortfall
from sampkit.intervals.replicates import Replicates, rounded, upper_quantile
from sampkit.metrics.drift import Distribution, TwoSample
from sampkit.metrics.metric import Distance
from sampkit.metrics.models import Measure, Observed

_SHRINKS = (0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.98, 1)  # The bound is interpolated between these steps.
_MOST_CELLS = 2000


def _lower_bound(seen: float, shrunk: Callable[[float], tuple[float, Array]], tail: float) -> float:
    """`shrunk` gives the true distance once the gaps are scaled by a factor, and what samples would show, in order."""
    last_truth, last_reach = 0.0, None
    for shrink in _SHRINKS:
        truth, replicates = shrunk(shrink)
        reach = upper_quantile(replicates, tail)
        if reach >= seen * (1 - 1e-12):
            return 0 if last_reach is None else rounded(np.interp(seen, [last_reach, reach], [last_truth, truth]))
        last_truth, last_reach = truth, reach
    return last_truth


def of_distance(
    stages: Sequence[BayesianBootstrap], measure: Measure, value: float, replicates: Replicates
) -> Interval:
    distance, first = measure.compute, stages[0]
    assert isinstance(distance, Distance)
    figures = [stage.figure(measure) for stage in stages]
    observed = figures[0].observed[0]
    gaps = distance.gaps(observed)
    noise = np.sum([np.vstack(list(map(distance.gaps, each.resamples()))) - gaps for each in figures], axis=0)
    noise /= shortfall(first.units.cases) ** 0.5
    unseen = np.zeros(noise.shape)
    if distance.by_chance:  # A bin with no event shows none of the noise that it has.
        weights, counts = first.subset.weights, 1 if first.counts is None else first.counts
        case_weight = 1 if weights is None else np.average(weights / counts, weights=weights)
        lacking = distance.by_chance(observed) * case_weight * first.units.fpc.max() - noise.var(axis=0)
        unseen = (first.draws / "unseen").generator().normal(0, np.sqrt(lacking.clip(0)), noise.shape)

    @cache
    def shrunk(shrink: float) -> tuple[float, Array]:
        return value * shrink, np.sort(distance.size(shrink * gaps + noise + (1 - shrink) * unseen))

    centred = replicates.shifted(-replicates.plain.mean())  # Their bias is allowed for by the shrinking.

    def bounds(tail: float) -> tuple[float, float]:
        lower, upper = centred.bounds(value, tail)
        return min(lower, _lower_bound(float(distance.size(gaps)[0]), shrunk, tail)), upper

    return replace(Interval.around(value, centred), bounds=bounds)


def of_two_samples(
    observed: Observed, distance: TwoSample, value: float, groups: Array | None, resamples: int, draws: Draws
) -> Interval:
    """The samples are drawn afresh and not reweighted, since it is the cells that come out empty which drive PSI."""
    assert isinstance(observed.rows, Distribution)
    counts = distance.table(observed.rows, observed.weights)
    if counts.shape[1] > _MOST_CELLS:
        raise NoInterval(f"there are more than {_MOST_CELLS:,} labels")
    assert observed.weights is not None
    own_effect = 1 if groups is None else design_effect(observed.rows, observed.weights, groups)
    counts = counts / np.array([[observed.rows.reference.design_effect], [own_effect]])

    def size_of(table: Array) -> Array:
        shares = table / table.sum(axis=-1, keepdims=True)
        return distance.between(shares[..., 0, :], shares[..., 1, :])

    sizes = counts.sum(axis=1, keepdims=True)
    shares, pooled = counts / sizes, counts.sum(axis=0) / sizes.sum()
    generator, seen = draws.generator(), float(size_of(counts))

    @cache
    def shrunk(shrink: float) -> tuple[float, Array]:
        true, whole_sizes = pooled + shrink * (shares - pooled), np.rint(sizes[:, 0]).astype(np.int64).clip(1)
        drawn = (generator.multinomial(whole_sizes, true, (stop - start, 2)) for start, stop in spans(resamples, 256))
        return float(size_of(true)), np.sort(np.concatenate(list(map(size_of, drawn))))

    centred = shrunk(1)[1] - np.median(shrunk(1)[1])

    def bounds(tail: float) -> tuple[float, float]:
        unseen = np.zeros((2, 1))  # As in Clopper-Pearson, the smaller sample may have missed a value altogether.
        unseen[np.argmin(sizes)] = sizes.min() * (tail ** (-1 / sizes.min()) - 1)
        above = max(upper_quantile(centred, tail), float(size_of(np.hstack([counts, unseen]))) - seen)
        return value * _lower_bound(seen, shrunk, tail) / seen if seen else 0, value + above

    return Interval(bounds, float(centred.std(ddof=1)))
