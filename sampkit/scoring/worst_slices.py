"""The table of `worst`, and the figure by which it can be gated."""

import math
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from sampkit.core.errors import Error, counted
from sampkit.core.estimates import Better, Estimate
from sampkit.core.frozen import frozen
from sampkit.core.log import note
from sampkit.evaluation.cases import Cases
from sampkit.evaluation.one_by_one import Uncertainty
from sampkit.intervals.methods import IntervalMethod
from sampkit.metrics.metric import Largest
from sampkit.metrics.models import Measure
from sampkit.scoring.request import WORST_GAP
from sampkit.scoring.slice_search import MOST_SLICES, Search, WeakSlice

_FIGURES = ("value", "rest", "gap", "lower", "upper")


@frozen
class WorstSlices:
    by: Sequence[str]
    table: pl.DataFrame
    gaps: Sequence[Estimate]


def worst_slices(cases: Cases, measures: Sequence[Measure], uncertainty: Uncertainty) -> WorstSlices:
    """For each model by the first metric or, with a baseline, for each model's difference from that."""
    assert cases.sampling
    searched, slices = _searched(measures), cases.slices
    method = IntervalMethod(cases.sampling, uncertainty.confidence, uncertainty.draws, True, slices.weights)
    searches, tables, gaps, tried = len(searched) * len(slices.coded()[0]), [], [], 0
    for values, rows in slices:
        by, models = slices.named(values, cases.models)
        for measure in searched:
            search = Search(cases, rows, measure, cases.conditions, method, searches)
            weak, name, tried = search.weak_slices(), models[measure.model].name, tried + search.size
            tables.append((by, name, _table(weak, measure.name)))
            gap = Estimate(name, WORST_GAP, 0.0, slices.size(rows), by=by, better=Better.LOWER)
            if weak:
                gap = replace(gap, value=None if math.isnan(weak[0].gap) else abs(weak[0].gap)).noted(weak[0].words)
            gaps.append(gap if search.size else replace(gap, value=None).noted("too few rows to search"))
    by_names, table = slices.stack(tables)
    more = f"; no more than {MOST_SLICES} are listed" if any(len(each) == MOST_SLICES for *_, each in tables) else ""
    note(f"{table.height or 'none'} of {counted(tried, 'slice')} worse by {searched[0].name} beyond chance{more}")
    return WorstSlices(by_names, table, gaps)


def _searched(measures: Sequence[Measure]) -> list[Measure]:
    metric, has_baseline = measures[0].metric, any(each.baseline for each in measures)
    if metric.better is Better.NEITHER or metric.is_count or isinstance(measures[0].compute, Largest):
        raise Error(
            f"`worst` goes by the first metric, and slices do not compare by {metric.name}. Name another first."
        )
    if measures[0].label is not None:
        raise Error(f"`worst`: {metric.name} has a value for each class. Name one such as {metric.name}_macro first.")
    return [each for each in measures if each.metric.name == metric.name and bool(each.baseline) == has_baseline]


def _table(weak: Sequence[WeakSlice], metric: str) -> pl.DataFrame:
    rows = [(each.words, each.n, metric, *(getattr(each, name) for name in _FIGURES)) for each in weak]
    schema = {"slice": pl.String, "n": pl.Int64, "metric": pl.String, **dict.fromkeys(_FIGURES, pl.Float64)}
    return pl.DataFrame(rows, schema, orient="row")
