"""sampkit.lift"""

from typing import Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    Columns,
    Data,
    Label,
    ReportKeywords,
    Seed,
)
from sampkit.core.errors import Error, counted
from sampkit.designs.roles import Roles
from sampkit.evaluation.independence import refuse_training_rows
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
    data: Data,
    *,
    truth: Column | None = None,
    prob: Columns | None = None,
    positive: Label | None = None,
    on: Columns | None = None,
    model: Column | None = None,
    absent_truth: Label | None = None,
    bins: int = 10,
    ci: bool = False,
    resamples: int | None = None,
    level: Amount | None = None,
    group: Columns | None = None,
    weight: Column | None = None,
    count: Column | None = None,
    by: Columns | None = None,
    seed: Seed = 0,
    **options: Unpack[ReportKeywords],
) -> Report:
    """Tabulate lift and gains, best scores first.

    Args:
        data: A path or a list of paths, a Polars or pandas frame, or an Arrow table.
        truth, prob, positive: The true classes, each model's scores, and the class that they are scores of.
        on, model, absent_truth: As in `score`.
        bins: How many equal shares of the rows.
        ci, resamples, level, group: Add intervals for `gain` and `cum_lift`; with `group`, groups are the units.
        weight, count, by: Sampling weights; how many cases each row stands for; columns to report each value of.
        options: How to read; `require=` for rules such as "lift@10%>=2"; `output=` and `plot=` for files.

    >>> import sampkit
    >>> sampkit.lift("preds.csv", truth="churn", prob="new", bins=4).frame["depth"].to_list()
    [0.25, 0.5, 0.75, 1.0]
    """
    call = Call("lift", locals(), ReportKeywords)
    if prob is None:
        raise Error("`prob=...` is required: scores for the positive class.")
    predicted, lifting, joining = call.take(PredictionOptions), call.take(LiftOptions), call.take(JoinOptions)
    slicing, confidence = slicing_for(call.take(SliceOptions), joining, ScoreOptions()), call.confidence("group")
    roles, reporting, job = call.take(Roles), call.take(ReportOptions), call.job()
    if predicted.is_multilabel:
        raise Error("`truth`: lift is for one class. Name one label's column.")
    lifter = Lifter(lifting, rules_on_figures(reporting.require, intervals=bool(confidence)), confidence, job.draws)
    inputs = open_inputs(job, data, "data", joining, predicted, baseline=None, in_order=False)
    refuse_training_rows(inputs.table, slicing.by)
    loaded = load_into_memory(inputs, Request(predicted, ScoreOptions(), confidence, roles), slicing, job.draws)
    report = lifter.report(loaded)
    summary = f"{counted(loaded.slices.rows, 'row')}, {describe_task(loaded.models[0])}"
    if confidence:
        summary += f", {confidence.describe()} (seed {job.seed})"
    return publish(job, reporting, report, summary)
