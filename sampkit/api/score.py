"""sampkit.score"""

from typing import Literal, Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    Columns,
    Data,
    Label,
    ReportOptions,
    Seed,
    Texts,
)
from sampkit.core.errors import counted
from sampkit.designs.roles import Roles
from sampkit.engine.publish import Reporting, publish
from sampkit.reports.report import Report
from sampkit.scoring.loading import load, load_for_tuning
from sampkit.scoring.predictions import Predicted, describe_task
from sampkit.scoring.request import Request, Scoring
from sampkit.scoring.score import Scorer, report_of
from sampkit.scoring.slices import Slicing
from sampkit.scoring.streaming import Stream


@public
def score(
    data: Data,
    *,
    truth: Column | None = None,
    pred: Columns | None = None,
    prob: Columns | None = None,
    probs: Texts | None = None,
    positive: Label | None = None,
    task: Literal["regression", "classification"] | None = None,
    threshold: float | str | None = None,
    tune_on: Data | None = None,
    metrics: Texts | None = None,
    fold: Columns | None = None,
    baseline: Column | None = None,
    decompose: Column | None = None,
    curve: Literal["roc", "pr", "thresholds", "calibration", "confusion"] | None = None,
    ci: bool = False,
    resamples: int | None = None,
    level: Amount | None = None,
    interval: Literal["percentile", "bca"] | None = None,
    group: Columns | None = None,
    strata: Columns | None = None,
    weight: Column | None = None,
    count: Column | None = None,
    by: Columns | None = None,
    seed: Seed = 0,
    **options: Unpack[ReportOptions],
) -> Report:
    """Measure and compare models from their predictions. A failed gate does not raise: see `Report.passed`.

    Args:
        data: A path or a list of paths, a Polars or pandas frame, or an Arrow table.
        truth: The true values. It is required.
        pred, prob, probs: A model each: predicted numbers or labels; scores for the positive class; or patterns such
            as "p_{}" for a probability per class.
        positive, task: The positive class, and what `pred` holds, where sampkit cannot tell.
        threshold: Positive at or above this score (0.5 unless given), or "youden", "f1" or "cost:FP,FN".
        tune_on: Other rows with the same columns, on which such a rule is tuned.
        metrics: Their names, or "all". docs/metrics.md lists them.
        fold, baseline, decompose: Average over folds; add differences from a model; split MSE by this id.
        curve: Give this table in place of the metrics.
        ci, resamples, level, interval: Add intervals. docs/uncertainty.md has the methods.
        group, strata: For intervals: rows that belong together, and strata that were sampled apart.
        weight, count, by: Sampling weights; how many cases each row stands for; columns to report each value of.
        options: How to read; `require=` for rules such as "roc_auc>=0.8"; `output=` and `plot=` for files.

    >>> import sampkit
    >>> report = sampkit.score("preds.csv", truth="churn", prob="new", require="roc_auc>=0.75")
    >>> round(report["roc_auc"].value, 2), report.passed
    (0.78, True)
    """
    call = Call("score", locals(), ReportOptions)
    predicted, scoring, slicing = call.take(Predicted), call.take(Scoring), call.take(Slicing)
    confidence, roles = call.confidence("group", "strata"), call.take(Roles)
    reporting, job = call.take(Reporting), call.job()
    request = Request(predicted, scoring, confidence, roles, reporting.require, tune_on is not None)
    table, plot = job.open(data), bool(reporting.plot)
    if request.may_stream and not plot:
        stream = Stream(table, request, slicing)
        models, slices, scored = stream.models, stream.slices, stream.scored()
    else:
        loaded, tuning_rows = load(table, request, slicing, job.draws), None
        if tune_on is not None:
            tuning_rows = load_for_tuning(job.open_other(tune_on, "tune_on"), request, slicing, loaded)
        models, slices, scored = (
            list(loaded.models),
            loaded.slices,
            Scorer(loaded, request, tuning_rows, job.draws).scored(),
        )
    report = report_of(scored, slices, request, plot)
    summary = f"{counted(slices.rows, 'row')}, {describe_task(models[0])}"
    if confidence:
        summary += f", {confidence.describe()} " + ("from the folds" if scoring.fold else f"(seed {job.seed})")
    return publish(job, reporting, report, summary)
