"""What to expect of the best of several models, whose own figure is too good for having been picked.

Each resample picks the best model on the units that it drew, and scores that one on those that it left out.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.estimates import Estimate
from sampkit.intervals.binning import Resolution
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.dealing import deal
from sampkit.intervals.interval import Interval
from sampkit.intervals.sampling import Sampling
from sampkit.intervals.unit_totals import reweighted_values
from sampkit.intervals.units import Units
from sampkit.metrics.metric import Quantile
from sampkit.metrics.models import Measure, Subset


def selected(
    subset: Subset,
    candidates: Sequence[tuple[Measure, Estimate]],
    sampling: Sampling,
    confidence: Confidence,
    draws: Draws,
    simplest: bool,
) -> Estimate:
    """It has an interval if the winner's own estimate has. With `simplest`, the one-standard-error rule picks it."""
    measures, estimates = [measure for measure, _ in candidates], [estimate for _, estimate in candidates]
    name, sign = f"{estimates[0].metric}_selected", measures[0].metric.better.value
    values = np.array([each.value for each in estimates], np.float64)
    if np.isnan(values).all():
        return replace(estimates[0], model=None, metric=name)
    best = int(np.nanargmax(sign * values))
    centres, drawn, left_out = _resampled(sampling.among_all(subset), measures, sampling, confidence.resamples, draws)
    tolerance, rule = 0.0, f"the best of {len(values)}"
    if simplest:
        tolerance = estimates[best].se or float(np.nanstd(drawn[best]))
        rule = f"the first within one standard error ({tolerance:.2g}) of {rule}"
    best = int(_picks(sign * values, tolerance))
    winner = replace(estimates[best], metric=name, notes=(f"{rule}, corrected for being picked",))
    centre, held_out = centres[best], left_out[_picks(sign * drawn, tolerance), np.arange(confidence.resamples)]
    held_out = held_out[np.isfinite(held_out) & np.isfinite(drawn).any(axis=0)]
    if len(held_out) < confidence.resamples / 2:
        return replace(winner, value=None, se=None, lower=None, upper=None).noted("too few rows to leave some out")
    shift = float(held_out.mean() - centre)
    corrected = replace(
        winner,
        value=float(np.clip(values[best] + shift, *measures[best].metric.limits)),
        se=None,
        lower=None,
        upper=None,
    )
    if winner.lower is None or winner.upper is None:
        return corrected
    tails = [(1 - confidence.level) / 2, (1 + confidence.level) / 2]
    lower, upper = (np.quantile(held_out, tails) - centre + values[best]).tolist()
    bounds = min(lower, winner.lower + shift), max(upper, winner.upper + shift)
    found = Interval(lambda tail: bounds, max(winner.se or 0, float(held_out.std())))
    return found.added_to(corrected, measures[best].metric.limits, confidence.level)


def _picks(merits: Array, tolerance: float) -> Array:
    """The first model that is no further than this from the best. Models lie along the first axis."""
    merits = np.nan_to_num(merits, nan=-np.inf)
    return np.asarray((merits >= merits.max(axis=0) - tolerance).argmax(axis=0))


def _resampled(
    subset: Subset, measures: Sequence[Measure], sampling: Sampling, resamples: int, draws: Draws
) -> tuple[Array, Array, Array]:
    """Each model's value on all these rows, on those that each resample drew, and on those that it left out."""
    units, compute = Units(sampling.first, subset.rows, subset.weights), measures[0].compute
    dealt, resolution = deal(units, draws), Resolution(compute.share if isinstance(compute, Quantile) else None)
    values = partial(reweighted_values, subset, units.for_rows(dealt.bucket_of_unit), measures, resolution=resolution)
    count = len(dealt.pattern)
    copies = (draws / "picks").generator().multinomial(count, np.full(count, 1 / count), resamples).astype(np.uint8)

    def left_out(start: int, stop: int) -> Array:
        is_out = copies[start:stop] == 0
        return np.asarray(is_out * count / is_out.sum(axis=1, keepdims=True).clip(1))  # Totals keep their size.

    drawn = values(lambda start, stop: copies[start:stop] * 1.0, resamples)
    return values(lambda start, stop: np.ones((1, count)), 1)[:, 0], drawn, values(left_out, resamples)
