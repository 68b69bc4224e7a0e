"""From loaded predictions to the report of `score`: thresholds, estimates, gaps, verdicts, tables and charts."""

from dataclasses import replace

import polars as pl

from sampkit.core.draws import Draws
from sampkit.core.frozen import frozen
from sampkit.evaluation.cases import Cases, SpilledCases
from sampkit.evaluation.evaluate import Evaluation, Tabulator, evaluate
from sampkit.evaluation.one_by_one import SliceResult
from sampkit.intervals.sampling import Sampling
from sampkit.metrics.catalog import measures_of
from sampkit.metrics.classes import Classes
from sampkit.metrics.curves import curve_table
from sampkit.parsing.cell_values import typed_label
from sampkit.reports.gates import judge
from sampkit.reports.report import Report
from sampkit.scoring import score_charts
from sampkit.scoring.calibration_table import with_rate_bounds
from sampkit.scoring.request import Request
from sampkit.scoring.score_charts import Shown
from sampkit.scoring.thresholds import Tuning
from sampkit.scoring.tuning import tune

_MOST_MATRICES = 6


@frozen
class _Curves(Tabulator):
    request: Request
    sampling: Sampling | None
    draws: Draws

    def of_slice(self, result: SliceResult, model: int) -> pl.DataFrame:
        scoring, confidence = self.request.scoring, self.request.confidence
        options = {name: getattr(scoring, name) for name in scoring.given("bins", "equal_rows")}
        table = curve_table(scoring.curve or "", result.subset, model, **options)
        if self.sampling and confidence:
            return with_rate_bounds(table, result.subset, model, self.sampling, confidence, self.draws)
        return table


def score_report(
    cases: Cases | SpilledCases,
    request: Request,
    baseline: int | None,
    tuning_rows: Cases | None,
    draws: Draws,
    units: str,
) -> Report:
    scoring, tuned = request.scoring, None
    if isinstance(scoring.threshold, Tuning):
        assert isinstance(cases, Cases)
        tuned = tune(scoring.threshold, cases, tuning_rows, request.relies_on_threshold)
        cases = tuned.cases
    measures = measures_of(cases.models, request.metrics(cases.models), baseline)
    curves = _Curves(request, cases.sampling if isinstance(cases, Cases) else None, draws) if scoring.curve else None
    kept = cases.slices.rows if scoring.curve else score_charts.MOST_SHOWN + 1
    by, reference = cases.slices.by, scoring.reference
    reference = typed_label(reference, by.dataset.spelling) if by and reference is not None else None
    uncertainty = request.uncertainty(draws)
    found = evaluate(cases, measures, uncertainty, curves, kept, reference)
    estimates = tuned.added_to(found.estimates, measures) if tuned else found.estimates
    if scoring.worst:
        from sampkit.scoring.worst_slices import worst_slices

        assert isinstance(cases, Cases) and uncertainty
        worst = worst_slices(cases, measures, uncertainty)
        found, estimates = replace(found, by=worst.by, table=worst.table), [*estimates, *worst.gaps]
    verdicts = judge(request.rules, estimates, found.by, units)
    report = Report(found.by, estimates, found.table, verdicts=verdicts, omissions=cases.omissions)
    shown = _shown(found, scoring.curve if request.plots else None)
    is_brief = not (scoring.curve or scoring.worst or scoring.metrics or report.by or len(shown) > _MOST_MATRICES)
    if is_brief or scoring.curve == "confusion":
        report = replace(report, matrices=[each.matrix("confusion") for each in shown if each.model.has(Classes)])
    return replace(report, charts=score_charts.of_scores(shown, report, scoring)) if request.plots else report


def _shown(found: Evaluation, curve: str | None) -> list[Shown]:
    """Each model on each of the first slices. A chart of the `curve` draws the report's own table."""
    shown = [
        Shown(found.by, result.by, result.subset, place)
        for result in found.first_slices
        for place in range(len(result.subset.models))
    ]
    if curve is None or found.table is None:
        return shown
    tables = found.table.fill_null(float("nan")).partition_by([*found.by, "model"], include_key=False)
    return [replace(each, asked={curve: table}) for each, table in zip(shown, tables, strict=True)]
