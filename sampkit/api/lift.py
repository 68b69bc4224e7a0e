"""sampkit.lift"""

from typing import Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    ColumnOrValues,
    Columns,
    ColumnsOrValues,
    Data,
    Label,
    ReportKeywords,
    Seed,
)
from sampkit.core.errors import Error, counted
from sampkit.designs.roles import Roles
from sampkit.evaluation.independence import refuse_training_rows
from sampkit.evaluation.matching import MatchOptions
from sampkit.evaluation.slices import SliceOptions
from sampkit.output.publish import ReportOptions, publish
from sampkit.reports.omissions import rules_on_figures
from sampkit.reports.report import Report
from sampkit.scoring.joined_inputs import JoinOptions, open_inputs
from sampkit.scoring.lift_table import Lifter, LiftOptions
from sampkit.scoring.load_models import describe_task
from sampkit.scoring.loading import load_into_memory, slicing_for
from sampkit.scoring.prediction_options import PredictionOptions
from sampkit.scoring.request import Request, ScoreOptions


@public
def lift(
    data: Data | None = None,
    *,
    truth: ColumnOrValues | None = None,
    prob: ColumnsOrValues | None = None,
    positive: Label | None = None,
    on: Columns | None = None,
    model: ColumnOrValues | None = None,
    absent_truth: Label | None = None,
    bins: int = 10,
    ci: bool = False,
    resamples: int | None = 2000,
    level: Amount | None = 0.95,
    group: ColumnsOrValues | None = None,
    weight: ColumnOrValues | None = None,
    count: ColumnOrValues | None = None,
    by: ColumnsOrValues | None = None,
    population: Data | None = None,
    match: Columns | None = None,
    totals: Column | None = None,
    seed: Seed = 0,
    **options: Unpack[ReportKeywords],
) -> Report:
    """Tabulate lift and gains, best scores first.

    Args:
        data: A table, as for `split`. It is not needed if the columns are given as arrays.
        truth: The true classes.
        prob: Each model's scores for the positive class.
        positive: The positive class, if it is not 1 or true.
        on: Join the tables in `data`, a list or a dict by name, on these ids.
        model: A long table's column of models.
        absent_truth: The truth of the ids that its file lacks, as where that lists only the positives.
        bins: How many equal shares of the rows.
        ci: Add intervals for `gain` and `cum_lift`.
        resamples: How many resamples give the intervals.
        level: The confidence level.
        group: Rows that are not independent, for intervals.
        weight: Sampling weights.
        count: How many cases each row stands for.
        by: Report each value of these columns separately.
        population: A table of the whole population. The rows are weighted to its margins.
        match: The columns, in both tables, whose margins those are.
        totals: How many each row of `population` stands for.
        seed: A whole number, or "random".
        options: How to read; `require=` for rules such as "lift@10%>=2"; `output=` and `plot=` for files.

    >>> import sampkit
    >>> sampkit.lift("preds.csv", truth="churn", prob="new", bins=4).frame["depth"].to_list()
    [0.25, 0.5, 0.75, 1.0]
    """
    call = Call("lift")
    if prob is None:
        raise Error("`prob=...` is required: scores for the positive class.")
    predicted, lifting, joining = call.take(PredictionOptions), call.take(LiftOptions), call.take(JoinOptions)
    slicing, confidence = slicing_for(call.take(SliceOptions), joining, ScoreOptions()), call.confidence("group")
    roles, matching, reporting, job = call.take(Roles), call.take(MatchOptions), call.take(ReportOptions), call.job()
    if predicted.is_multilabel:
        raise Error("`truth`: lift is for one class. Name one label's column.")
    lifter = Lifter(lifting, rules_on_figures(reporting.require, intervals=bool(confidence)), confidence, job.draws)
    inputs = open_inputs(job, data, "data", joining, predicted, baseline=None, in_order=False)
    refuse_training_rows(inputs.table, slicing.by)
    request = Request(predicted, ScoreOptions(), confidence, roles)
    loaded = load_into_memory(inputs, request, slicing, job.draws, None, matching.population(job, population))
    report = lifter.report(loaded)
    summary = f"{counted(loaded.slices.rows, 'row')}, {describe_task(loaded.models[0])}"
    if confidence:
        summary += f", {confidence.describe()} (seed {job.seed})"
    return publish(job, reporting, report, summary)
