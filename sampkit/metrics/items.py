"""Metrics of items that are scored already, such as an evaluation's answers. Each is a mean over the items."""

import re
from dataclasses import replace
from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.errors import Undefined
from sampkit.core.frozen import frozen
from sampkit.metrics.measurements import Measurements
from sampkit.metrics.metric import ANY, HIGHER, LOWER, SHARE, Metric, Share, Summaries
from sampkit.metrics.summaries import Contributions, Sums, sums


@frozen
class Scored(Measurements):
    """A row for each unit, with its value of each metric."""

    metrics: tuple[str, ...]
    is_lower_better: bool = False
    remark: str | None = None

    def adapted(self, metric: Metric) -> Metric:
        limits = self.limits() if metric.name == "mean" else metric.limits
        return replace(metric, limits=limits, better=LOWER if self.is_lower_better else metric.better)

    def unbounded_columns(self) -> list[Array]:
        return [self.column("mean")] if self.least is None else []

    def column(self, metric: str) -> Array:
        return self.values[:, self.metrics.index(metric)]


class Items(Scored):
    title: ClassVar = "Scored items"
    source: ClassVar = "a score for each item (`value`)"


def values_of(rows: Scored, metric: str) -> Contributions[Sums]:
    return sums(rows.column(metric))


def mean_over_units(metric: str, if_undefined: str = "") -> Share:
    def counts(summaries: Summaries) -> tuple[Array, Array]:
        found = summaries.of(values_of, metric)
        if np.isnan(found.total()).all():
            raise Undefined(if_undefined)
        return found.total(), found.weight

    def is_of_hits(summaries: Summaries) -> bool:
        assert isinstance(summaries.rows, Scored)
        return summaries.rows.limits() == SHARE and not (summaries.rows.column(metric) % 1).any()

    return Share(counts, is_of_hits=is_of_hits)


def scored_items(scores: Array, item_of_row: Array, metrics: list[str]) -> Items:
    """An item may have several rows: its tries."""
    tries, totals = np.bincount(item_of_row), np.bincount(item_of_row, scores)
    columns = {"mean": totals / tries}
    is_right_or_wrong = ((scores == 0) | (scores == 1)).all()
    for name in metrics:
        if name.startswith("pass@"):
            columns[name] = _pass_at(int(name[5:]), tries, totals) if is_right_or_wrong else np.full(len(tries), np.nan)
    counts = " to ".join(dict.fromkeys(f"{count:,}" for count in (tries.min(), tries.max())))
    remark = f"{counts} tries per id" if tries.max() > 1 else None
    return Items(np.column_stack(list(columns.values())), tuple(columns), remark=remark)


def _pass_at(k: int, tries: Array, right: Array) -> Array:
    """The chance that k tries, drawn without replacement, hold a right one: 1 - C(tries - right, k) / C(tries, k)."""
    all_wrong = np.ones(len(tries))
    for drawn in range(min(k, int(tries.max()))):
        all_wrong *= (tries - right - drawn).clip(0) / (tries - drawn).clip(1)
    return np.where(tries >= k, 1 - all_wrong, np.nan)


def _tries(summaries: Summaries) -> str | None:
    assert isinstance(summaries.rows, Scored)
    return summaries.rows.remark


def _pass(k: str) -> Metric:
    about = "Chance that so many of an id's rows hold a right one, without bias; any number works"
    reason = f"it takes scores of 0 or 1, and {k} or more rows of each id"
    return Metric(f"pass@{k}", Items, HIGHER, SHARE, about, mean_over_units(f"pass@{k}", reason), remark=_tries)


METRICS = (
    Metric(
        "mean",
        Items,
        HIGHER,
        ANY,
        "Mean over the ids of their mean score",
        mean_over_units("mean"),
        default=True,
        remark=_tries,
    ),
    _pass("1"),
)


def named(name: str) -> Metric | None:
    """The metrics that are not listed."""
    match = re.fullmatch(r"pass@([1-9]\d{0,5})", name)
    return _pass(match[1]) if match else None
