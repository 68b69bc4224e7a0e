"""The lift command."""

from dataclasses import asdict, replace

from sampkit.core.errors import Error, counted, quoted
from sampkit.core.notes import note
from sampkit.core.report import Report
from sampkit.engine import charts
from sampkit.engine.job import Job
from sampkit.engine.predictions import load_predictions
from sampkit.engine.publish import Publisher, Slices
from sampkit.metrics import curves
from sampkit.metrics.assess import Assessment
from sampkit.metrics.catalog import find_metric
from sampkit.options import Lift, Predicted, Reporting, Scores, Slicing
from sampkit.reports.gates import failures, parse_rules


def lift(job: Job, scores: Scores, options: Lift, slicing: Slicing, reporting: Reporting) -> None:
    scores.required("prob")
    if options.bins > curves.MAX_BINS:
        raise Error(f"--bins is limited to {curves.MAX_BINS:,}. For every threshold, use score --curve thresholds.")
    publisher, rules = Publisher(job, reporting), parse_rules(reporting.require, intervals=False)
    for rule in (rule for rule in rules if not rule.metric.lower().startswith(("lift@", "gain@"))):
        raise Error(f"--require: lift has no figure {quoted(rule.metric)}. Name a depth: lift@10% or gain@10%.")
    metrics = [find_metric(name, "--require") for name in dict.fromkeys(rule.metric.lower() for rule in rules)]
    table = job.read()
    slices, report, tables = Slices(table, slicing), Report(), []
    models = load_predictions(table, Predicted(**asdict(scores)), slices.fields)
    for values, rows in slices:
        assessment = Assessment([model.take(rows) for model in models], slices.weights(rows), [slice(None)])
        report.figures += [replace(figure, by=values) for figure in assessment.figures(metrics)]
        for evidence in assessment.evidence[0]:
            tables.append((values, evidence.predictions.model, curves.lift(evidence.ranking, options.bins)))
            if not evidence.ranking.tp[-1]:
                note(f"{charts.title(evidence.predictions.model, values)}: no positive rows, so lift is undefined")
    report.by, report.table = slices.stack(tables)
    report.charts = charts.of_lift({charts.title(model, values): bins for values, model, bins in tables})
    report.failures = failures(rules, report.figures)
    publisher.publish(report, f"{counted(table.rows, 'row')}, {models[0].task()}")
