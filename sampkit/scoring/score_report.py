"""From the estimates of `score` to its report: gaps, verdicts, tables and charts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import polars as pl

from sampkit.core.estimates import Estimate, Slice
from sampkit.evaluation.batches import SliceBatches
from sampkit.evaluation.comparisons import with_gaps
from sampkit.evaluation.slices import Slices
from sampkit.metrics.catalog import measures_of
from sampkit.metrics.classification import Classes
from sampkit.metrics.models import Subset
from sampkit.parsing.cell_values import typed_label
from sampkit.reports.gates import judge
from sampkit.reports.report import Report
from sampkit.scoring import score_charts
from sampkit.scoring.loading import Loaded
from sampkit.scoring.request import Request
from sampkit.scoring.score_charts import Shown

_MOST_MATRICES = 6
TableOf = Callable[[Shown], pl.DataFrame]


def report_of(
    scored: Iterable[tuple[Slice, list[Estimate], Subset]],
    slices: Slices,
    request: Request,
    plot: bool,
    table_of: TableOf,
    share_groups: bool = False,
) -> Report:
    """From each slice's estimates, and its rows for tables and charts."""
    estimates, shown = list[Estimate](), list[Shown]()
    for by, found, subset in scored:
        estimates += found
        if len(subset) and (request.scoring.curve or len(shown) <= score_charts.MOST_SHOWN):
            shown += [Shown(slices.names(), by, subset, place) for place in range(len(subset.models))]
    return _report(estimates, shown, slices, request, plot, table_of, share_groups)


def report_of_many(loaded: Loaded, request: Request, plot: bool) -> Report:
    measures = measures_of(loaded.models, request.metrics(loaded.models), loaded.baseline)
    estimates = SliceBatches(loaded.models, loaded.slices).estimates(measures)
    return _report(estimates, [], loaded.slices, request, plot, None)


def _report(
    estimates: Sequence[Estimate],
    shown: list[Shown],
    slices: Slices,
    request: Request,
    plot: bool,
    table_of: TableOf | None,
    share_groups: bool = False,
) -> Report:
    scoring = request.scoring
    if scoring.reference is not None:
        assert slices.by
        estimates = with_gaps(estimates, typed_label(scoring.reference, slices.by.dataset.spelling), share_groups)
    report = Report(slices.names(), estimates, verdicts=judge(request.rules, estimates, slices.names()))
    if curve := scoring.curve:
        assert table_of
        shown = [replace(each, asked={curve: table_of(each)}) for each in shown]
        names, table = slices.stack([(each.by, each.model.name, each.table(curve)) for each in shown])
        report = replace(report, by=names, table=table)
    if curve == "confusion" or not (curve or scoring.metrics or report.by or len(shown) > _MOST_MATRICES):
        report = replace(report, matrices=[each.matrix("confusion") for each in shown if each.model.has(Classes)])
    return replace(report, charts=score_charts.of_scores(shown, report, scoring)) if plot else report
