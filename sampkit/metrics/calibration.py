"""The figures by which a risk model's probabilities are validated."""

import numpy as np

from sampkit.core.arrays import Array, dot
from sampkit.core.errors import Undefined
from sampkit.metrics.metric import ANY, NEITHER, POSITIVE, Metric, Summaries
from sampkit.metrics.probabilities import PositiveProbability
from sampkit.metrics.summaries import Contributions, Sums, ratio, sums
from sampkit.metrics.tallies import Tally, tally

_MOST_STEPS = 100


def by_chance(rows: PositiveProbability) -> Contributions[Tally]:
    return tally(Tally, rows.chances, rows.truth)


def observed_and_expected(rows: PositiveProbability) -> Contributions[Sums]:
    return sums(rows.truth.astype(np.float64), rows.chances)


def _recalibrated(summaries: Summaries, with_slope: bool) -> tuple[Array, Array]:
    """The intercept and slope of a logistic regression of the truth on the log odds, by Newton's method."""
    found = summaries.of(by_chance)
    if found.values[0] == 0 or found.values[-1] == 1:
        raise Undefined("a probability is 0 or 1, which has no log odds")
    x, negatives, positives = (
        np.log(found.values / (1 - found.values)),
        found.totals[..., 0, :],
        found.totals[..., 1, :],
    )
    if not negatives.any() or not positives.any():
        raise Undefined("the truth has only one class")
    weights = negatives + positives
    intercept, slope = np.zeros((*weights.shape[:-1], 1)), np.full((*weights.shape[:-1], 1), 0.0 if with_slope else 1.0)
    for _ in range(_MOST_STEPS):
        chances = 1 / (1 + np.exp(-intercept - slope * x))
        gaps, spreads = positives - weights * chances, weights * chances * (1 - chances)
        middle = dot(spreads, x) / spreads.sum(axis=-1)
        centred = x - middle[..., None]
        turn = dot(gaps, centred) / dot(spreads, centred**2) if with_slope else np.zeros(middle.shape)
        shift = gaps.sum(axis=-1) / spreads.sum(axis=-1) - turn * middle
        size = np.maximum(np.abs(shift), np.abs(turn) * np.abs(x).max() / 4)
        brake = np.maximum(size / 2, 1)  # A full step can overshoot from far away.
        intercept, slope = intercept + (shift / brake)[..., None], slope + (turn / brake)[..., None]
        if not (size > 1e-10).any():
            break
    if not (is_settled := size <= 1e-6).any():
        raise Undefined("the probabilities are constant, or part the classes completely")
    return np.where(is_settled, intercept[..., 0], np.nan), np.where(is_settled, slope[..., 0], np.nan)


def _oe_ratio(summaries: Summaries) -> Array:
    found = summaries.of(observed_and_expected)
    return ratio(found.total(0), found.total(1), "every probability is 0")


# fmt: off
METRICS = (
    Metric("calibration_slope", PositiveProbability, NEITHER, ANY,
           "Slope of a logistic regression of the truth on the log odds; below 1 is overconfident",
           lambda s: _recalibrated(s, with_slope=True)[1], is_sliceable=False),
    Metric("calibration_intercept", PositiveProbability, NEITHER, ANY,
           "Its intercept with the slope fixed at 1; above 0, risks are too low",
           lambda s: _recalibrated(s, with_slope=False)[0], is_sliceable=False),
    Metric("oe_ratio", PositiveProbability, NEITHER, POSITIVE, "Observed positives over expected ones", _oe_ratio),
)
# fmt: on
