"""The bias and variance of repeated predictions of the same cases."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array, divide
from sampkit.metrics.metric import (
    LOWER,
    POSITIVE,
    Metric,
    Summaries,
)
from sampkit.metrics.regression import Numbers, mse
from sampkit.metrics.summaries import Contributions, Term
from sampkit.metrics.tallies import Tally


@dataclass(frozen=True, eq=False)
class Repeated(Numbers):
    ids: Array  # which rows predict the same case

    title: ClassVar = "Repeated predictions"
    source: ClassVar = "numeric predictions with `decompose=...`"


class ById(Tally):
    """The weight, then the summed error, of each id."""

    is_ordered = False


def errors_by_id(rows: Repeated) -> Contributions[ById]:
    ids, places = np.unique(rows.ids, return_inverse=True)
    terms = [Term(places), Term(places + len(ids), rows.error)]
    return Contributions(ById(np.zeros((2, len(ids))), ids), len(rows), terms)


def _squared_bias(summaries: Summaries) -> Array:
    totals = summaries.of(errors_by_id).totals
    weights, errors = totals[..., 0, :], totals[..., 1, :]
    return divide(np.nansum(divide(errors**2, weights), axis=-1), weights.sum(axis=-1))


# fmt: off
METRICS = (
    Metric("bias2", Repeated, LOWER, POSITIVE, "Squared error of each id's mean prediction, noise included",
           _squared_bias, default=True),
    Metric("variance", Repeated, LOWER, POSITIVE,
           "Variance of each id's predictions; with `bias2` it adds up to `mse`",
           lambda s: np.maximum(mse(s) - _squared_bias(s), 0), default=True),
)
# fmt: on
