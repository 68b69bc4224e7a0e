"""sampkit.score"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    Columns,
    Data,
    Label,
    Length,
    Range,
    ReportKeywords,
    Seed,
    Texts,
)
from sampkit.core.errors import counted
from sampkit.designs.roles import Roles
from sampkit.evaluation.slices import SliceOptions
from sampkit.output.publish import ReportOptions, publish
from sampkit.reports.report import Report
from sampkit.scoring.joined_inputs import JoinOptions, open_inputs
from sampkit.scoring.load_forecasts import History, HistoryOptions
from sampkit.scoring.load_label_lists import holds_label_lists
from sampkit.scoring.load_models import describe_task
from sampkit.scoring.loading import load, load_for_tuning, slicing_for
from sampkit.scoring.prediction_options import PredictionOptions
from sampkit.scoring.request import Request, ScoreOptions
from sampkit.scoring.score_report import score_report


@public
def score(
    data: Data,
    *,
    truth: Column | None = None,
    pred: Columns | None = None,
    prob: Columns | None = None,
    probs: Texts | None = None,
    value: Columns | None = None,
    lower: Columns | None = None,
    upper: Columns | None = None,
    query: Columns | None = None,
    on: Columns | None = None,
    model: Column | None = None,
    absent_truth: Label | None = None,
    missing_wrong: bool = False,
    skip_empty: bool = False,
    minimize: bool = False,
    range: Range | None = None,
    prior: str | Sequence[Amount] | None = None,
    history: Data | None = None,
    series: Columns | None = None,
    time: Column | None = None,
    time_format: str | None = None,
    season: int | Length | None = None,
    positive: Label | None = None,
    task: Literal["regression", "classification"] | None = None,
    threshold: float | str | None = None,
    tune_on: Data | None = None,
    metrics: Texts | None = None,
    fold: Columns | None = None,
    baseline: Column | None = None,
    p_values: bool = False,
    reference: Label | None = None,
    select: str | None = None,
    decompose: Column | None = None,
    curve: Literal["roc", "pr", "thresholds", "calibration", "net-benefit", "confusion"] | None = None,
    bins: int | None = None,
    equal_rows: bool = False,
    ci: bool = False,
    resamples: int | None = None,
    level: Amount | None = None,
    interval: Literal["percentile", "bca"] | None = None,
    group: Columns | None = None,
    strata: Columns | None = None,
    block: int | None = None,
    weight: Column | None = None,
    count: Column | None = None,
    by: Columns | None = None,
    seed: Seed = 0,
    **options: Unpack[ReportKeywords],
) -> Report:
    """Measure and compare models from their predictions. A failed gate does not raise: see `Report.passed`.

    Args:
        data: A path or a list of paths, a Polars or pandas frame, or an Arrow table.
        truth: The true values; "y_{}" for a column per label.
        pred, prob, probs: A model each: predicted numbers or labels; scores for the positive class; or patterns such
            as "p_{}" for a probability per class.
        value: Scores that the items have already, in place of truth and predictions.
        lower, upper: The bounds of predicted intervals.
        query: Rank the rows of each query by `prob`, with `truth` as their relevance.
        on, model: Join the tables in `data`, a list or a dict by name, on these ids; a long table's column of models.
        absent_truth: The truth of the ids that its file lacks, as where that lists only the positives.
        skip_empty: Leave out the queries that have nothing relevant. They score 0 otherwise.
        minimize: A lower `value` is better.
        range: The limits of `value`, such as (1, 5). With them there is always an interval.
        missing_wrong: A missing predicted label is a wrong answer.
        prior: The share of positives in balanced training data and in real data, to undo the shift between them.
        history, series, time, time_format, season: Earlier values of the truth, which scale `mase`.
        positive, task: The positive class, and what `pred` holds, where sampkit cannot tell.
        threshold: Positive at or above this score (0.5 unless given), "youden", "f1", "cost:FP,FN", or a limit such
            as "precision>=0.9".
        tune_on: Other rows with the same columns, on which such a rule is tuned.
        metrics: Their names, or "all". docs/metrics.md lists them.
        fold, baseline, decompose: Average over folds; add differences from a model; split MSE by this id.
        p_values, reference, select: Test those differences; add gaps from a slice; pick the best model by a metric.
        curve, bins, equal_rows: Give this table in place of the metrics; the bins of "calibration".
        ci, resamples, level, interval: Add intervals. docs/uncertainty.md has the methods.
        group, strata, block: For intervals: rows that belong together, strata sampled apart, or runs of a series.
        weight, count, by: Sampling weights; how many cases each row stands for; columns to report each value of.
        options: How to read; `require=` for rules such as "roc_auc>=0.8"; `output=` and `plot=` for files.

    >>> import sampkit
    >>> report = sampkit.score("preds.csv", truth="churn", prob="new", require="roc_auc>=0.75")
    >>> round(report["roc_auc"].value, 2), report.passed
    (0.78, True)
    """
    call = Call("score", locals(), ReportKeywords)
    predicted, scoring, joining = call.take(PredictionOptions), call.take(ScoreOptions), call.take(JoinOptions)
    slicing, seasons = slicing_for(call.take(SliceOptions), joining, scoring), call.take(HistoryOptions)
    confidence = call.confidence("group", "strata", needed=bool(scoring.p_values or scoring.select))
    roles, reporting, job = call.take(Roles), call.take(ReportOptions), call.job()
    if history is not None:
        predicted = seasons.checked_for(predicted)
    else:
        seasons.refuse(HistoryOptions.keywords(), "needs `history=...`")
    if not confidence:
        scoring.refuse(["block"], "needs `ci=True`")
    request_for = partial(
        Request,
        scoring=scoring,
        confidence=confidence,
        roles=roles,
        requirements=reporting.require,
        tunes_elsewhere=tune_on is not None,
        shows_intervals=ci or scoring.p_values,
        plots=reporting.wants_charts,
    )
    request = request_for(predicted)
    opened = partial(
        open_inputs,
        job,
        joining=joining,
        predicted=request.predicted,
        baseline=scoring.baseline,
        in_order=bool(scoring.block),
    )
    inputs = opened(data, "data")
    if holds_label_lists(inputs.table, inputs.predicted):
        inputs = replace(inputs, predicted=replace(inputs.predicted, label_lists=True, task=None))
        request = request_for(replace(predicted, label_lists=True))
    past = (
        None
        if history is None
        else History(job.open_other(history, "history", replace(job.reading, where=())), seasons)
    )
    cases = load(inputs, request, slicing, job.draws, past)
    tuning_rows = None if tune_on is None else load_for_tuning(opened(tune_on, "tune_on"), slicing, cases.models)
    report = score_report(cases, request, inputs.baseline, tuning_rows, job.draws)
    units = ("query", "queries") if predicted.query else ("id", "ids") if joining.on else ("row", "rows")
    summary = f"{counted(cases.slices.rows, *units)}, {describe_task(cases.models[0])}"
    if confidence and request.shows_intervals:
        summary += f", {confidence.describe()} " + ("from the folds" if scoring.fold else f"(seed {job.seed})")
    return publish(job, reporting, report, summary)
