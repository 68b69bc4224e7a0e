"""The statistics of `bootstrap` with `stat`: figures of any columns, with no model."""

import re
from dataclasses import field, replace

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.errors import Error, quoted
from sampkit.core.frozen import frozen
from sampkit.metrics.measurements import Limit, Measurements
from sampkit.metrics.metric import (
    ANY,
    CORRELATION,
    NEITHER,
    POSITIVE,
    SHARE,
    Compute,
    Metric,
    Quantile,
    Share,
    Summaries,
)
from sampkit.metrics.summaries import Contributions, Moments, Sums, moments, ratio, sums
from sampkit.metrics.tallies import Tally, tally

SEPARATORS = {"share": "=", "ratio": "/", "corr": ","}  # These marks divide the argument of a statistic.


@frozen
class Values(Measurements):
    second: Array | None = None  # A ratio and a correlation have two columns.

    def adapted(self, metric: Metric) -> Metric:
        lies_in_range = metric.about == "mean" or isinstance(metric.compute, Quantile)
        return replace(metric, limits=self.limits()) if lies_in_range else metric

    def unbounded_columns(self) -> list[Array]:
        return _columns(self) if self.least is None else []


@frozen
class Flags(Values):
    """Values that can only be 0 or 1."""

    least: Limit | None = field(default=0, kw_only=True)
    most: Limit | None = field(default=1, kw_only=True)


class CountedValues(Values):
    """For statistics in which the total weight stands for a number of rows."""

    def own_weights(self, weights: Array | None) -> Array | None:
        """Weights below 1 are scaled so that the smallest is 1."""
        return None if weights is None else weights / weights.min(initial=1)


def _columns(rows: Values) -> list[Array]:
    return [rows.values] if rows.second is None else [rows.values, rows.second]


def value_sums(rows: Values) -> Contributions[Sums]:
    return sums(*_columns(rows))


def value_moments(rows: Values) -> Contributions[Moments]:
    return moments(*_columns(rows))


def value_tally(rows: Values) -> Contributions[Tally]:
    return tally(Tally, rows.values)


def _ratio(summaries: Summaries) -> Array:
    totals = summaries.of(value_sums)
    return ratio(totals.total(0), totals.total(1), "the divisor adds up to 0")


def _variance(summaries: Summaries) -> Array:
    found = summaries.of(value_moments)
    return ratio(found.squares(), np.maximum(found.weight - 1, 0), "too few rows")


def interpolated(values: Tally, share: float) -> Array:
    """NumPy's default definition, with a row of weight 2 filling two places in the sorted order."""
    running = values.running()
    place, fraction = np.divmod(np.maximum(running[..., -1] - 1, 0) * share, 1)
    low, high = (values.value_past(running, each + 1e-9) for each in (place, place + 1))
    return np.asarray(low + fraction * (high - low))


_KINDS: dict[str, tuple[type[Values], tuple[float, float], Compute]] = {
    "mean": (Values, ANY, lambda s: s.of(value_sums).mean()),
    "sum": (Values, ANY, lambda s: s.of(value_sums).total()),
    "share": (Flags, SHARE, Share(lambda s: (s.of(value_sums).total(), s.of(value_sums).weight))),
    "count": (Flags, POSITIVE, lambda s: s.of(value_sums).total()),  # A count is the sum of a column of flags.
    "ratio": (Values, ANY, _ratio),
    "var": (CountedValues, POSITIVE, _variance),
    "sd": (CountedValues, POSITIVE, lambda s: np.sqrt(_variance(s))),
    "corr": (Values, CORRELATION, lambda s: s.of(value_moments).correlation()),
}


def parse_statistic(text: str) -> tuple[str, str]:
    """Its kind and its argument."""
    kind, _, argument = text.partition(":")
    kind = kind.strip().lower()
    known = kind in _KINDS.keys() - {"count"} or re.fullmatch(r"median|q(0?\.\d+|[01](\.0*)?)", kind)
    if not known or not argument or SEPARATORS.get(kind, "") not in argument:
        raise Error(
            f"`stat`: cannot read {quoted(text)}. Write mean:COL (or sum, median, sd, var, q0.9), share:COL=VALUE, "
            "ratio:A/B or corr:A,B."
        )
    return kind, argument


def _share_below(kind: str) -> float:
    return 0.5 if kind == "median" else float(kind[1:])


def statistic(name: str, kind: str) -> Metric:
    needs, limits, compute = _KINDS.get(kind) or (
        CountedValues,
        ANY,
        Quantile(value_tally, _share_below(kind), interpolated),
    )
    return Metric(name, needs, NEITHER, limits, kind, compute)
