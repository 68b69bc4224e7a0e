"""Figures drawn along an axis that has an order: time, the size of the training set, or a grid's setting."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from sampkit.core.estimates import Estimate
from sampkit.core.plans import TRAIN_SIZE
from sampkit.reports.charts import Chart, slice_title
from sampkit.reports.gates import Verdict

_PERIOD = re.compile(r"(\d{4})-(?:W(\d\d)|Q(\d)|(\d\d)(?:-(\d\d)(?:[ T](\d\d)[\d:]*)?)?)")
_MOST_LINES, _MOST_TICKS = 16, 12
_WIDE_RANGE = 20  # Settings that span such a factor get a logarithmic axis.
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def ordered_column(by: Sequence[str], estimates: Sequence[Estimate]) -> int | None:
    """The place among the slices' columns of one that holds periods or training sizes."""
    for place, name in enumerate(by):
        labels = {label for each in estimates if each.by and (label := each.by[place]) is not None}
        is_named = name.endswith((TRAIN_SIZE, ":year", ":weekday"))
        if len(labels) > 1 and (is_named or all(map(_PERIOD.fullmatch, labels))):
            return place
    return None


def along_slices(figures: Sequence[Estimate], by: Sequence[str], axis: int, verdicts: Sequence[Verdict]) -> Chart:
    """One metric's figures, with a line for each model, class and value of the other columns."""
    figures = [each for each in figures if each.by and each.by[axis] is not None]
    has_models, others = len({each.model for each in figures}) > 1, [*by[:axis], *by[axis + 1 :]]

    def line_of(each: Estimate) -> str:
        rest = slice_title(others, [*each.by[:axis], *each.by[axis + 1 :]])
        return ", ".join(filter(None, [each.model if has_models else "", each.label, rest])) or each.model or ""

    chart = _lines(figures, line_of, lambda each: each.by[axis] or "", by[axis], verdicts)
    return replace(chart, title=f"Learning curve: {figures[0].metric}") if by[axis].endswith(TRAIN_SIZE) else chart


def validation_curves(
    figures: Sequence[Estimate], by: Sequence[str], picks: Sequence[Estimate], verdicts: Sequence[Verdict]
) -> list[Chart]:
    """One metric's figures, with a chart for each set of models that differ only in their last setting."""
    families: dict[str, list[Estimate]] = {}
    for each in figures:
        families.setdefault((each.model or "").rpartition("=")[0], []).append(each)
    picked = {(each.by, each.model) for each in picks if "train" not in each.by}

    def line_of(each: Estimate) -> str:
        return ", ".join(filter(None, [each.label, slice_title(by, each.by)])) or each.metric

    charts = []
    for family, own in families.items():
        if family and len({each.model for each in own}) > 1:
            chosen = [each for each in own if (each.by, each.model) in picked]
            chart = _lines(own, line_of, lambda each: (each.model or "").rpartition("=")[2], family, verdicts, chosen)
            charts.append(replace(chart, title=f"Validation curve: {own[0].metric}"))
    return charts


def _lines(
    figures: Sequence[Estimate],
    line_of: Callable[[Estimate], str],
    label_of: Callable[[Estimate], str],
    axis: str,
    verdicts: Sequence[Verdict],
    picked: Collection[Estimate] = (),
) -> Chart:
    labels, metric = list(dict.fromkeys(map(label_of, figures))), figures[0].metric
    places = dict(zip(labels, _places(labels)))
    failed = {each for verdict in verdicts for each in verdict.failed}
    lines: dict[str, list[Estimate]] = {}
    for each in sorted(figures, key=lambda each: places[label_of(each)]):
        lines.setdefault(line_of(each), []).append(each)
    shown = list(lines) if len(lines) <= _MOST_LINES else sorted(lines, key=lambda name: failed.isdisjoint(lines[name]))
    series, bounds, failures, markers = {}, {}, {}, {}
    for name in shown[:_MOST_LINES]:
        x = np.array([places[label_of(each)] for each in lines[name]])
        y, lower, upper, se = np.array([(e.value, e.lower, e.upper, e.se) for e in lines[name]], np.float64).T
        series[name], failures[name] = (x, y), np.array([each in failed for each in lines[name]])
        if not np.isnan([lower, upper, se]).all():
            bounds[name] = (y - se, y + se) if np.isnan([lower, upper]).all() else (lower, upper)
        if at := [place for place, each in enumerate(lines[name]) if each in picked]:
            markers[name] = (x[at[0]], y[at[0]], "picked")
    ends = [min(places.values()), max(places.values())]
    rules = (each for each in verdicts if each.limit is not None and each.covered[0].metric == metric)
    ticks = sorted(labels, key=places.__getitem__)[:: -(-len(labels) // _MOST_TICKS)]
    return Chart(
        "trend",
        f"{metric} by {axis}" + (f": {_MOST_LINES} of {len(lines):,} lines" if len(lines) > _MOST_LINES else ""),
        (axis, metric),
        series,
        guides={each.rule: (ends, [each.limit or 0] * 2) for each in rules},
        ticks=ticks,
        tick_places=[places[label] for label in ticks],
        is_logarithmic=all(map(_DECIMAL.fullmatch, labels)) and 0 < ends[0] * _WIDE_RANGE < ends[1],
        bounds=bounds,
        markers=markers,
        failures=failures,
        failed=", ".join(dict.fromkeys(label_of(each) for each in figures if each in failed)),
    )


def _places(labels: Sequence[str]) -> list[float]:
    """Numbers and periods lie as far apart as they are, so that a gap shows. Other labels keep their order."""
    if all(map(_DECIMAL.fullmatch, labels)):
        return list(map(float, labels))
    try:
        return list(map(_day_of, labels))
    except ValueError:
        return list(map(float, range(len(labels))))


def _day_of(period: str) -> float:
    if not (match := _PERIOD.fullmatch(period)):
        raise ValueError(period)
    year, week, quarter, month, day, hour = (int(each or 0) for each in match.groups())
    if week:
        return datetime.fromisocalendar(year, week, 1).toordinal()
    return datetime(year, month or 3 * quarter - 2, day or 1).toordinal() + hour / 24
