"""sampkit.score"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    ColumnOrValues,
    Columns,
    ColumnsOrValues,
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
from sampkit.evaluation.matching import MatchOptions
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
    data: Data | None = None,
    *,
    truth: ColumnOrValues | None = None,
    pred: ColumnsOrValues | None = None,
    prob: ColumnsOrValues | None = None,
    probs: ColumnsOrValues | None = None,
    value: ColumnsOrValues | None = None,
    lower: ColumnsOrValues | None = None,
    upper: ColumnsOrValues | None = None,
    query: ColumnsOrValues | None = None,
    on: Columns | None = None,
    model: ColumnOrValues | None = None,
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
    season: int | Length | None = 1,
    positive: Label | None = None,
    task: Literal["regression", "classification"] | None = None,
    threshold: float | str | None = 0.5,
    tune_on: Data | None = None,
    metrics: Texts | None = None,
    fold: ColumnsOrValues | None = None,
    baseline: Column | None = None,
    p_values: bool = False,
    reference: Label | None = None,
    select: str | None = None,
    simplest: bool = False,
    worst: Columns | None = None,
    detect: Amount | None = None,
    decompose: ColumnOrValues | None = None,
    curve: Literal["roc", "pr", "thresholds", "calibration", "net-benefit", "confusion"] | None = None,
    bins: int | None = 10,
    equal_rows: bool = False,
    ci: bool = False,
    resamples: int | None = 2000,
    level: Amount | None = 0.95,
    interval: Literal["percentile", "bca"] | None = None,
    group: ColumnsOrValues | None = None,
    strata: ColumnsOrValues | None = None,
    block: int | None = None,
    weight: ColumnOrValues | None = None,
    count: ColumnOrValues | None = None,
    by: ColumnsOrValues | None = None,
    population: Data | None = None,
    match: Columns | None = None,
    totals: Column | None = None,
    seed: Seed = 0,
    **options: Unpack[ReportKeywords],
) -> Report:
    """Measure and compare models from their predictions. A failed gate does not raise: see `Report.passed`.

    Args:
        data: A table, as for `split`. It is not needed if the columns are given as arrays.
        truth: The true values; "y_{}" or a matrix for a column per label.
        pred: Predicted numbers or labels. A list, or a dict such as {"lr": p1}, gives several models.
        prob: Scores for the positive class.
        probs: A probability per class: a pattern such as "p_{}", or the matrix of predict_proba.
        value: Scores that the items have already, in place of truth and predictions.
        lower: The lower bounds of predicted intervals.
        upper: Their upper bounds.
        query: Rank the rows of each query by `prob`, with `truth` as their relevance.
        on: Join the tables in `data`, a list or a dict by name, on these ids.
        model: A long table's column of models.
        absent_truth: The truth of the ids that its file lacks, as where that lists only the positives.
        missing_wrong: A missing predicted label is a wrong answer.
        skip_empty: Leave out the queries that have nothing relevant. They score 0 otherwise.
        minimize: A lower `value` is better.
        range: The limits of `value`, such as (1, 5). With them there is always an interval.
        prior: The share of positives in balanced training data and in real data, to undo the shift between them.
        history: Earlier values of the truth, which scale `mase`.
        series: The columns that tell its series apart.
        time: Its order in time.
        time_format: How times are spelt, such as "%d/%m/%Y".
        season: The rows, or the span of time, in one of its seasons.
        positive: The positive class, if it is not 1 or true.
        task: What `pred` holds, where sampkit cannot tell.
        threshold: Positive at or above this score; or "youden", "f1", "cost:FP,FN" or a limit such as "precision>=0.9".
        tune_on: Other rows with the same columns, on which such a rule is tuned.
        metrics: Their names, or "all". docs/metrics.md lists them.
        fold: Average over these folds.
        baseline: Add each model's differences from this one.
        p_values: Test those differences.
        reference: Add each slice's gaps from this one.
        select: Pick the best model by this metric, and allow for the choice.
        simplest: Pick the first model that is within one standard error of the best.
        worst: Give the slices of these columns ("*" for all) where the first metric is worse than in the rest.
        detect: Add the rows at which a true difference of this size would show in 80% of tests.
        decompose: Split the MSE into bias and variance by this id.
        curve: Give this table in place of the metrics.
        bins: The bins of the "calibration" curve.
        equal_rows: Give those bins equal rows, not equal widths.
        ci: Add confidence intervals.
        resamples: How many resamples give the intervals.
        level: The confidence level.
        interval: A classic bootstrap interval in place of the usual one. These are too narrow with few events.
        group: Rows that are not independent, for intervals.
        strata: Strata that were sampled apart, for intervals.
        block: The rows are a series, and runs of so many are resampled.
        weight: Sampling weights.
        count: How many cases each row stands for.
        by: Report each value of these columns separately.
        population: A table of the whole population. The rows are weighted to its margins.
        match: The columns, in both tables, whose margins those are.
        totals: How many each row of `population` stands for.
        seed: A whole number, or "random".
        options: How to read; `require=` for rules such as "roc_auc>=0.8"; `output=` and `plot=` for files.

    >>> import sampkit
    >>> report = sampkit.score("preds.csv", truth="churn", prob="new", require="roc_auc>=0.75")
    >>> round(report["roc_auc"].value, 2), report.passed
    (0.78, True)
    """
    call = Call("score")
    predicted, scoring, joining = call.take(PredictionOptions), call.take(ScoreOptions), call.take(JoinOptions)
    slicing, seasons = slicing_for(call.take(SliceOptions), joining, scoring), call.take(HistoryOptions)
    confidence = call.confidence("group", "strata", needed=scoring.needs_resamples)
    roles, matching, reporting, job = call.take(Roles), call.take(MatchOptions), call.take(ReportOptions), call.job()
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
        shows_intervals=ci or scoring.p_values or bool(scoring.detect),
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
    cases = load(inputs, request, slicing, job.draws, past, matching.population(job, population))
    tuning_rows = None if tune_on is None else load_for_tuning(opened(tune_on, "tune_on"), slicing, cases.models)
    units = ("query", "queries") if predicted.query else ("id", "ids") if joining.on else ("row", "rows")
    report = score_report(cases, request, inputs.baseline, tuning_rows, job.draws, units[1])
    summary = f"{counted(cases.slices.rows, *units)}, {describe_task(cases.models[0])}"
    if confidence and request.shows_intervals:
        summary += f", {confidence.describe()} " + ("from the folds" if scoring.fold else f"(seed {job.seed})")
    return publish(job, reporting, report, summary)
