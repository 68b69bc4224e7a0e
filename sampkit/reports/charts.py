"""What a report can show besides its figures, before it has a format."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Literal

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.errors import or_missing
from sampkit.core.estimates import DIFFERENCES, Estimate
from sampkit.core.frozen import frozen

MOST_PANELS = 24
_MOST_ROWS = 25


@frozen
class Matrix:
    title: str
    classes: Sequence[str]
    counts: Array  # Truth runs down, and prediction across.


@frozen
class Chart:
    """One panel of a plot. Each series is (x, y); in a histogram x holds the bin edges."""

    kind: Literal["lines", "steps", "marks", "trend", "points", "bars", "histogram", "intervals"]
    title: str
    axes: tuple[str, str]
    series: Mapping[str, tuple[Array, Array]]
    guides: Mapping[str, tuple[Sequence[float], Sequence[float]]] = field(default_factory=dict)
    ticks: Sequence[str] = ()
    # Bounds are of x in an "intervals" chart, and otherwise of y.
    bounds: Mapping[str, tuple[Array, Array]] = field(default_factory=dict)
    # A marker labels a point on a series.
    markers: Mapping[str, tuple[float, float, str]] = field(default_factory=dict)
    remarks: Mapping[str, str] = field(default_factory=dict)  # The legend shows these remarks on its series.
    failed: str = ""  # It names the figures shown here that broke a rule.
    failures: Mapping[str, Array] = field(default_factory=dict)  # It marks those points of each series.
    tick_places: Sequence[float] = ()  # They are 0, 1, 2... unless given.
    is_logarithmic: bool = False


def slice_title(by: Sequence[str], values: Sequence[object]) -> str:
    return ", ".join(f"{name} = {or_missing(value)}" for name, value in zip(by, values))


def of_estimates(estimates: Sequence[Estimate], by: Sequence[str], failed: Sequence[Estimate] = ()) -> list[Chart]:
    """A panel for each metric, with a row for each model, class and slice. Differences come first."""
    by_metric: dict[str, list[Estimate]] = {}
    for each in sorted(estimates, key=lambda each: not each.metric.endswith(DIFFERENCES)):
        if each.value is not None:
            by_metric.setdefault(each.metric, []).append(each)
    charts, failing = [], set(failed)
    for metric, every in by_metric.items():
        if len(every) > _MOST_ROWS:  # What failed is shown first, then the worst.
            every = sorted(every, key=lambda each: (each not in failing, (each.value or 0) * each.better.value))
        figures, has_models = every[:_MOST_ROWS], len({each.model for each in every}) > 1
        values, lower, upper = np.array([(each.value, each.lower, each.upper) for each in figures], np.float64).T
        guides = {"no difference": ([0, 0], [-0.5, len(figures) - 0.5])} if metric.endswith(DIFFERENCES) else {}
        ticks = [
            ", ".join(filter(None, [each.model if has_models else "", each.label, slice_title(by, each.by)]))
            or each.model
            or ""
            for each in figures
        ]
        title = metric if len(figures) == len(every) else f"{metric}: {len(figures)} of {len(every):,}"
        series, bounds = {metric: (values, np.arange(len(figures)))}, {metric: (lower, upper)}
        broken = ", ".join(tick for tick, each in zip(ticks, figures) if each in failing)
        charts.append(Chart("intervals", title, (metric, ""), series, guides, ticks, bounds, failed=broken))
    return charts
