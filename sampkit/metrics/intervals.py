"""Intervals from the values that a figure takes in resamples. NaN marks a resample in which it was undefined."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from sampkit.core.arrays import Array, in_threads
from sampkit.core.notes import progress
from sampkit.core.report import Figure

_NORMAL = NormalDist()


def replicate(evaluate: Callable[[int], Array], resamples: int, rows: int) -> Array:
    """A figures x resamples table."""
    numbers = range(1, resamples + 1)
    # On small tables threads would only fight over the interpreter.
    results = in_threads(evaluate, numbers) if rows > 20_000 else map(evaluate, numbers)
    return np.array(list(progress(results, "resampling", resamples))).T


def add_interval(figure: Figure, replicates: Array, level: float, influence: Array | None = None) -> None:
    """Percentile bounds or, given each unit's jackknife influence, BCa bounds."""
    defined = replicates[np.isfinite(replicates)]
    if figure.value is None:
        return
    if len(defined) < len(replicates):
        figure.notes.append(f"{len(replicates) - len(defined)} of {len(replicates)} resamples undefined and left out")
    if len(defined) < 2:
        return
    tails = [(1 - level) / 2, (1 + level) / 2]
    if influence is not None and defined.min() < defined.max():
        if adjusted := _bca_tails(figure.value, defined, influence, tails):
            tails = adjusted
        else:
            figure.notes.append("BCa is undefined here, so this is the percentile interval")
    figure.lower, figure.upper = np.quantile(defined, tails).tolist()
    if figure.se is None:
        figure.se = float(np.std(defined - defined[0], ddof=1))


def _bca_tails(estimate: float, replicates: Array, influence: Array, tails: list[float]) -> list[float] | None:
    gaps = replicates - estimate
    gaps[np.abs(gaps) <= 1e-9 * np.abs(gaps).mean()] = 0  # ties, but for rounding
    below = float((1 - np.sign(gaps)).mean() / 2)
    largest = np.abs(influence).max()
    if not 0 < below < 1 or not 0 < largest < np.inf:
        return None
    influence = influence / largest
    acceleration = float((influence**3).sum() / (6 * (influence**2).sum() ** 1.5))
    bias = _NORMAL.inv_cdf(below)
    shifted = [bias + _NORMAL.inv_cdf(tail) for tail in tails]
    if any(acceleration * z >= 1 for z in shifted):
        return None
    return [_NORMAL.cdf(bias + z / (1 - acceleration * z)) for z in shifted]
