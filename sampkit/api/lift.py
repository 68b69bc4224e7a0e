"""sampkit.lift"""

from typing import Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    Columns,
    Data,
    Label,
    ReportOptions,
    Seed,
)
from sampkit.core.errors import Error, counted
from sampkit.designs.roles import Roles
from sampkit.engine.publish import Reporting, publish
from sampkit.reports.gates import parse_rules
from sampkit.reports.report import Report
from sampkit.scoring.lift import Lifter, Lifting
from sampkit.scoring.loading import refuse_repeats
from sampkit.scoring.predictions import Predicted, describe_task, load_models
from sampkit.scoring.sampling import SamplingFields
from sampkit.scoring.slices import SliceFields, Slicing


@public
def lift(
    data: Data,
    *,
    truth: Column | None = None,
    prob: Columns | None = None,
    positive: Label | None = None,
    bins: int = 10,
    ci: bool = False,
    resamples: int | None = None,
    level: Amount | None = None,
    group: Columns | None = None,
    weight: Column | None = None,
    count: Column | None = None,
    by: Columns | None = None,
    seed: Seed = 0,
    **options: Unpack[ReportOptions],
) -> Report:
    """Tabulate lift and gains, best scores first.

    Args:
        data: A path or a list of paths, a Polars or pandas frame, or an Arrow table.
        truth, prob, positive: The true classes, each model's scores, and the class that they are scores of.
        bins: How many equal shares of the rows.
        ci, resamples, level, group: Add intervals for `gain` and `cum_lift`; with `group`, groups are the units.
        weight, count, by: Sampling weights; how many cases each row stands for; columns to report each value of.
        options: How to read; `require=` for rules such as "lift@10%>=2"; `output=` and `plot=` for files.

    >>> import sampkit
    >>> sampkit.lift("preds.csv", truth="churn", prob="new", bins=4).frame["depth"].to_list()
    [0.25, 0.5, 0.75, 1.0]
    """
    call = Call("lift", locals(), ReportOptions)
    if prob is None:
        raise Error("`prob=...` is required: scores for the positive class.")
    predicted, lifting, slicing = call.take(Predicted), call.take(Lifting), call.take(Slicing)
    confidence, roles = call.confidence("group"), call.take(Roles)
    reporting, job = call.take(Reporting), call.job()
    lifter = Lifter(lifting, parse_rules(reporting.require, intervals=bool(confidence)), confidence, job.draws)
    table = job.open(data)
    if confidence and not roles.group:
        refuse_repeats(table, slicing)
    slices, sampling = SliceFields(table, slicing), SamplingFields(table, roles, slicing.weight) if confidence else None
    models, scanned = load_models(table, predicted, [*slices.fields, *(sampling.fields if sampling else ())])
    sliced = slices.loaded(scanned)
    report = lifter.report(models, sliced, sampling.loaded(scanned, sliced, job.draws) if sampling else None)
    summary = f"{counted(scanned.dataset.rows, 'row')}, {describe_task(models[0])}"
    if confidence:
        summary += f", {confidence.describe()} (seed {job.seed})"
    return publish(job, reporting, report, summary)
