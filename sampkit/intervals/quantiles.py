"""The interval of a quantile, by order statistics.

The pseudo-observation lies beyond all values here, so a bound is a value that was seen, or else there is none.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import betainc, ndtri, stdtrit

from sampkit.core.arrays import Array, divide
from sampkit.intervals.bayesian_bootstrap import BayesianBootstrap
from sampkit.intervals.interval import Bounds, Interval
from sampkit.intervals.replicate_weights import shortfall
from sampkit.intervals.replicates import Replicates
from sampkit.metrics.measurements import Measurements
from sampkit.metrics.metric import Quantile, Summaries
from sampkit.metrics.models import Measure, Observed


def of_quantile(observed: Observed, measure: Measure, rows: int, level: float, replicates: Replicates) -> Interval:
    """As if the values were of so many independent `rows`. A range's ends stand in for bounds beyond the sample."""
    quantile, rows = measure.compute, max(1, rows)
    assert isinstance(quantile, Quantile)
    values, share = observed.of(quantile.summariser), quantile.share
    running, has_range = values.running(), isinstance(observed.rows, Measurements) and observed.rows.least is not None
    least, most = measure.metric.limits if has_range else (None, None)

    def at_rank(rank: float) -> float:
        return float(values.value_past(running, np.array(running[-1] / rows * rank)))

    def bounds(tail: float) -> Bounds:
        below, above = _rank(share, rows, tail), _rank(1 - share, rows, tail)
        return at_rank(below * (1 - 1e-12)) if below else least, at_rank(
            (rows - above) * (1 + 1e-12)
        ) if above else most

    lacking = [
        f"no {side} bound: {_what_it_takes(beyond, level)}"
        for side, bound, beyond in zip(("lower", "upper"), bounds((1 - level) / 2), (share, 1 - share))
        if bound is None
    ]
    if lacking:
        return Interval(bounds, note="; ".join(lacking))
    return Interval(bounds, replicates.se, replicates=lambda: replicates)


def effective_rows(stages: Sequence[BayesianBootstrap], measure: Measure, value: float, level: float) -> float:
    """How many independent rows would be as sure of the share of values below the quantile. It is Woodruff's method."""
    quantile, first = measure.compute, stages[0]
    assert isinstance(quantile, Quantile)

    def below(summaries: Summaries) -> Array:
        tally = summaries.of(quantile.summariser)
        weights = tally.totals[..., 0, :]
        return divide(weights[..., tally.values <= value].sum(axis=-1), weights.sum(axis=-1))

    figures = [stage.figure(measure) for stage in stages]
    share = float(below(figures[0].observed[0])[0])
    variance = sum(np.concatenate(list(map(below, each.resamples()))).var() for each in figures)
    weights = (
        np.ones(len(first.subset))
        if first.subset.weights is None
        else first.subset.weights / first.subset.weights.max()
    )
    by_weights = weights.sum() ** 2 / (weights**2 / (1 if first.counts is None else first.counts)).sum()
    most = by_weights / min(1, sum(stage.units.fpc.max() for stage in stages))
    rows = share * (1 - share) * shortfall(first.units.cases) / variance if variance > 1e-24 else first.units.cases
    tail = (1 - level) / 2
    return float(min(rows, most) * (ndtri(tail) / stdtrit(first.degrees_of_freedom, tail)) ** 2)


def _what_it_takes(share: float, level: float) -> str:
    """For the smallest of some values to lie below this quantile, at the level of one bound."""
    if not share:
        return "a sample says nothing of how far its extremes can go"
    return f"it takes {math.ceil(math.log((1 - level) / 2) / math.log1p(-share)):,} independent rows"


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
