"""sampkit.lift"""

from typing import Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Column,
    Columns,
    Data,
    Label,
    ReportOptions,
)
from sampkit.core.errors import Error, counted
from sampkit.engine.publish import Reporting, publish
from sampkit.reports.gates import parse_rules
from sampkit.reports.report import Report
from sampkit.scoring.lift import Lifting, gated_metrics, lift_report
from sampkit.scoring.predictions import Predicted, describe_task, load_models
from sampkit.scoring.slices import SliceFields, Slicing


@public
def lift(
    data: Data,
    *,
    truth: Column | None = None,
    prob: Columns | None = None,
    positive: Label | None = None,
    bins: int = 10,
    weight: Column | None = None,
    by: Columns | None = None,
    **options: Unpack[ReportOptions],
) -> Report:
    """Tabulate lift and gains, best scores first.

    Args:
        data: A path or a list of paths, a Polars or pandas frame, or an Arrow table.
        truth, prob, positive: The true classes, each model's scores, and the class that they are scores of.
        bins: How many equal shares of the rows.
        weight, by: Sampling weights, and columns to report each value of.
        options: How to read; `require=` for rules such as "lift@10%>=2"; `output=` and `plot=` for files.

    >>> import sampkit
    >>> sampkit.lift("preds.csv", truth="churn", prob="new", bins=4).frame["depth"].to_list()
    [0.25, 0.5, 0.75, 1.0]
    """
    call = Call("lift", locals(), ReportOptions)
    if prob is None:
        raise Error("`prob=...` is required: scores for the positive class.")
    predicted, lifting, slicing = call.take(Predicted), call.take(Lifting), call.take(Slicing)
    reporting, job = call.take(Reporting), call.job()
    rules = parse_rules(reporting.require, intervals=False)
    metrics = gated_metrics(rules)
    table = job.open(data)
    slices = SliceFields(table, slicing)
    models, scanned = load_models(table, predicted, slices.fields)
    report = lift_report(models, slices.loaded(scanned), lifting, metrics, rules)
    return publish(job, reporting, report, f"{counted(scanned.dataset.rows, 'row')}, {describe_task(models[0])}")
