"""The bias and variance of repeated predictions of the same cases."""

from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array, divide
from sampkit.core.frozen import frozen
from sampkit.metrics.metric import LOWER, POSITIVE, Metric, Summaries
from sampkit.metrics.regression import Numbers, mse
from sampkit.metrics.summaries import Contributions, Sums, ratio, sums


@frozen
class Repeated(Numbers):
    spread: Array  # Its mean over a case's rows is their sample variance. It is NaN for a case's only row.

    title: ClassVar = "Repeated predictions"
    source: ClassVar = "numeric predictions with `decompose=...`"


def repeated(rows: Numbers, cases: Array) -> Repeated:
    """A mean of few predictions lies nearer to them than their expectation does, which n / (n - 1) makes up for."""
    sizes = np.bincount(cases)[cases]
    deviations = rows.error - np.bincount(cases, rows.error)[cases] / sizes
    return Repeated(rows.truth, rows.predicted, divide(deviations**2 * sizes, sizes - 1))


def spreads(rows: Repeated) -> Contributions[Sums]:
    return sums(np.nan_to_num(rows.spread), ~np.isnan(rows.spread) * 1.0)


def _variance(summaries: Summaries) -> Array:
    found = summaries.of(spreads)
    return np.asarray(np.minimum(ratio(found.total(0), found.total(1), "no id is predicted twice"), mse(summaries)))


# fmt: off
METRICS = (
    Metric("bias2", Repeated, LOWER, POSITIVE, "Squared error of each id's expected prediction, noise included",
           lambda s: mse(s) - _variance(s), default=True),
    Metric("variance", Repeated, LOWER, POSITIVE,
           "Sample variance of each id's predictions; with `bias2` it adds up to `mse`", _variance, default=True),
)
# fmt: on
