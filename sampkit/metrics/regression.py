"""Metrics of predicted numbers."""

from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array, dot
from sampkit.core.frozen import frozen
from sampkit.metrics.metric import (
    ANY,
    AT_MOST_ONE,
    CORRELATION,
    HIGHER,
    LOWER,
    NEITHER,
    POSITIVE,
    Largest,
    Metric,
    Quantile,
    Rows,
    Summaries,
)
from sampkit.metrics.summaries import Contributions, Moments, Sums, moments, ratio, sums
from sampkit.metrics.tallies import Pairs, Tally, tally


@frozen
class Numbers(Rows):
    truth: Array
    predicted: Array

    title: ClassVar = "Regression"
    source: ClassVar = "numeric predictions (`pred`)"

    task: ClassVar = "regression"

    @property
    def error(self) -> Array:
        return np.asarray(self.predicted - self.truth)

    def unbounded_columns(self) -> list[Array]:
        return [self.error]


def squared_errors(rows: Numbers) -> Contributions[Sums]:
    return sums(rows.error**2)


def absolute_errors(rows: Numbers) -> Contributions[Sums]:
    return sums(np.abs(rows.error))


def relative_errors(rows: Numbers) -> Contributions[Sums]:
    return sums(np.abs(rows.error / rows.truth))


def squared_log_errors(rows: Numbers) -> Contributions[Sums]:
    return sums((np.log1p(rows.predicted) - np.log1p(rows.truth)) ** 2)


def moments_of(rows: Numbers, column: str) -> Contributions[Moments]:
    return moments(getattr(rows, column))


def error_sizes(rows: Numbers) -> Contributions[Tally]:
    return tally(Tally, np.abs(rows.error))


def joint_moments(rows: Numbers) -> Contributions[Moments]:
    return moments(rows.truth, rows.predicted)


def pairs(rows: Numbers) -> Contributions[Pairs]:
    return tally(Pairs, rows.truth + 1j * rows.predicted)


def _spearman(summaries: Summaries) -> Array:
    found = summaries.of(pairs)
    weights = found.totals[..., 0, :]
    x, y = (
        found.ranks(each) / weights.sum(axis=-1, keepdims=True) - 0.5 for each in (found.values.real, found.values.imag)
    )
    scale = np.sqrt(dot(weights, x * x) * dot(weights, y * y))
    return np.asarray(
        ratio(
            dot(weights, x * y), np.where(scale > 1e-12 * weights.sum(axis=-1), scale, 0), "a column is constant"
        ).clip(-1, 1)
    )


def mse(summaries: Summaries) -> Array:
    return summaries.of(squared_errors).mean("the errors are too large")


def _sst(summaries: Summaries) -> Array:
    return summaries.of(moments_of, "truth").squares()


def _ssm(summaries: Summaries) -> Array:
    predicted, truth = summaries.of(moments_of, "predicted"), summaries.of(moments_of, "truth")
    return np.asarray(predicted.squares() + predicted.weight * (predicted.mean() - truth.mean()) ** 2)


def _r2(summaries: Summaries) -> Array:
    return 1 - ratio(summaries.of(squared_errors).total(), _sst(summaries), "the truth is constant")


def _explained_variance(summaries: Summaries) -> Array:
    return 1 - ratio(summaries.of(moments_of, "error").squares(), _sst(summaries), "the truth is constant")


def _midpoint(sizes: Tally, share: float) -> Array:
    """Where that share of the weight ends exactly between two values, their mean."""
    running = sizes.running()
    below, above = (sizes.value_past(running, running[..., -1] * share * slack) for slack in (1 - 1e-13, 1 + 1e-13))
    return np.asarray((below + above) / 2)


# fmt: off
METRICS = (
    Metric("rmse", Numbers, LOWER, POSITIVE, "Root mean squared error", lambda s: np.sqrt(mse(s)), default=True),
    Metric("mse", Numbers, LOWER, POSITIVE, "Mean squared error", mse, default=True),
    Metric("mae", Numbers, LOWER, POSITIVE, "Mean absolute error",
           lambda s: s.of(absolute_errors).mean("the errors are too large"), default=True),
    Metric("r2", Numbers, HIGHER, AT_MOST_ONE, "1 - SSE / SST", _r2, default=True),
    Metric("sse", Numbers, LOWER, POSITIVE, "Sum of squared errors", lambda s: s.of(squared_errors).total()),
    Metric("sst", Numbers, NEITHER, POSITIVE, "Sum of (truth - mean truth)^2", _sst),
    Metric("ssm", Numbers, NEITHER, POSITIVE, "Sum of (prediction - mean truth)^2", _ssm),
    Metric("mean_error", Numbers, NEITHER, ANY, "Mean of prediction - truth",
           lambda s: s.of(moments_of, "error").mean()),
    Metric("median_ae", Numbers, LOWER, POSITIVE, "Median absolute error", Quantile(error_sizes, 0.5, _midpoint),
           streams=False),
    Metric("max_error", Numbers, LOWER, POSITIVE, "Largest absolute error", Largest(error_sizes)),
    Metric("mape", Numbers, LOWER, POSITIVE, "Mean absolute error relative to the truth, as a share",
           lambda s: s.of(relative_errors).mean("the truth has a 0")),
    Metric("rmsle", Numbers, LOWER, POSITIVE, "RMSE of log(1 + value)",
           lambda s: np.sqrt(s.of(squared_log_errors).mean("a value is -1 or less"))),
    Metric("explained_variance", Numbers, HIGHER, AT_MOST_ONE, "1 - variance of the errors / variance of the truth",
           _explained_variance),
    Metric("baseline_rmse", Numbers, NEITHER, POSITIVE, "RMSE of always predicting the mean",
           lambda s: np.sqrt(_sst(s) / s.of(moments_of, "truth").weight)),
    Metric("pearson", Numbers, HIGHER, CORRELATION, "Correlation of truth and prediction",
           lambda s: s.of(joint_moments).correlation()),
    Metric("spearman", Numbers, HIGHER, CORRELATION, "Correlation of their ranks", _spearman, streams=False,
           is_sliceable=False),
)
# fmt: on
