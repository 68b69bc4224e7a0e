"""Metrics of forecasts: of their points, against a history, and of their intervals."""

import re
from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array, divide
from sampkit.core.frozen import frozen
from sampkit.metrics.measurements import Measurements
from sampkit.metrics.metric import LOWER, NEITHER, POSITIVE, SHARE, Metric, Share, Summaries
from sampkit.metrics.regression import Numbers
from sampkit.metrics.statistics import Flags
from sampkit.metrics.summaries import Contributions, Sums, ratio, sums


@frozen
class ScaledErrors(Measurements):
    """Each absolute error, over its series' mean change from one season to the next."""

    series: Array
    title: ClassVar = "Forecasts with a history"
    source: ClassVar = "numeric predictions with `history=...` and `time=...`"
    task: ClassVar = "regression"

    def own_weights(self, weights: Array | None) -> Array:
        """Every series counts the same, however many rows it has."""
        each = np.ones(len(self)) if weights is None else weights
        return np.asarray(each / np.bincount(self.series, each)[self.series])


@frozen
class Covered(Flags):
    """1 where the truth lies within the bounds."""

    title: ClassVar = "Predicted intervals"
    source: ClassVar = "bounds (`lower` and `upper`)"
    task: ClassVar = "regression"


@frozen
class Widths(Measurements):
    title: ClassVar = Covered.title
    source: ClassVar = Covered.source
    task: ClassVar = "regression"


def values(rows: Measurements) -> Contributions[Sums]:
    return sums(rows.values)


def errors_and_sizes(rows: Numbers) -> Contributions[Sums]:
    return sums(np.abs(rows.error), np.abs(rows.truth))


def symmetric_errors(rows: Numbers) -> Contributions[Sums]:
    return sums(np.nan_to_num(divide(2 * np.abs(rows.error), np.abs(rows.truth) + np.abs(rows.predicted))))


def pinball_losses(rows: Numbers, share: float) -> Contributions[Sums]:
    return sums(np.maximum(-share * rows.error, (1 - share) * rows.error))


def _wape(summaries: Summaries) -> Array:
    found = summaries.of(errors_and_sizes)
    return ratio(found.total(0), found.total(1), "the truth is all 0")


def _pinball(share: str) -> Metric:
    about = "Mean loss of a prediction of this quantile; any share works"
    return Metric(
        f"pinball@{share}", Numbers, LOWER, POSITIVE, about, lambda s: s.of(pinball_losses, float(share)).mean()
    )


# fmt: off
METRICS = (
    Metric("wape", Numbers, LOWER, POSITIVE, "Sum of absolute errors over the sum of the truth's sizes", _wape),
    Metric("smape", Numbers, LOWER, (0, 2), "Mean of twice the absolute error over both sizes; 0 where both are 0",
           lambda s: s.of(symmetric_errors).mean()),
    _pinball("0.9"),
    Metric("mase", ScaledErrors, LOWER, POSITIVE,
           "Mean over series of the absolute error, over that of repeating the last season in its history",
           lambda s: s.of(values).mean("a series never changes in its history"), default=True),
    Metric("coverage", Covered, NEITHER, SHARE, "Share of rows whose truth lies within the bounds, or on one",
           Share(lambda s: (s.of(values).total(), s.of(values).weight)), default=True),
    Metric("width", Widths, LOWER, POSITIVE, "Mean distance between the bounds", lambda s: s.of(values).mean(),
           default=True),
)
# fmt: on


def named(name: str) -> Metric | None:
    """The metrics that are not listed."""
    match = re.fullmatch(r"pinball@(0?\.\d*[1-9]\d*)", name)
    return _pinball(match[1]) if match else None
