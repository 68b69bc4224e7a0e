"""sampkit.cv"""

from typing import Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    Columns,
    Cuts,
    Data,
    Grid,
    Length,
    PartKeywords,
    Returned,
    Seed,
    Texts,
)
from sampkit.api.resampling import finish, take_destination
from sampkit.api.results import Resamples
from sampkit.columns.provenance import AddedRows, refuse_added_rows
from sampkit.engine.describe import describe_folds
from sampkit.engine.load_population import load_population
from sampkit.output.delivery import Delivery


@public
def cv(
    data: Data,
    *,
    folds: int | None = None,
    repeats: int | None = None,
    method: str = "kfold",
    valid: Amount | None = None,
    strata: Columns | None = None,
    bins: int | None = None,
    cuts: Cuts | None = None,
    group: Columns | None = None,
    key: Columns | None = None,
    time: Column | None = None,
    time_format: str | None = None,
    gap: Length | None = None,
    window: Length | None = None,
    horizon: Length | None = None,
    step: Length | None = None,
    exec: Texts | None = None,
    grid: Grid | None = None,
    hide: Columns | None = None,
    with_train: bool = False,
    jobs: int | None = None,
    seed: Seed = 0,
    **options: Unpack[PartKeywords],
) -> Resamples | Returned:
    """Make cross-validation folds. Returns `Resamples`, or with `exec` the held-out rows and their predictions.

    Args:
        data: A path or a list of paths, a Polars or pandas frame, or an Arrow table.
        folds, repeats: How many folds (5 unless given), and how often to draw them anew.
        method: "kfold"; "loo", a fold per row or group; or "shuffle", independent holdouts of size `valid`.
        strata, bins, cuts, group, key: As in `split`.
        time, time_format, gap, window, horizon: Folds along time, each trained on the `window` before its `horizon`.
        step: The distance between time folds, if not the horizon.
        exec, jobs: Run each 'CMD {train} {valid}' on each fold, so many at once. It prints CSV predictions.
        grid: Values to fill in for {name} in a command. Each setting runs on the same folds.
        hide, with_train: Leave these columns out of {valid}; put the training rows first in it, and add `part`.
        options: How to read, and `output=` or `out_dir=` to write files in place of returning rows.

    >>> import pandas as pd, sampkit
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> customers = pd.read_csv("data.csv")
    >>> folds = sampkit.cv(customers, folds=3, strata="churn", group="user")
    >>> len(cross_val_score(LogisticRegression(), customers[["months", "calls"]], customers["churn"], cv=folds))
    3
    """
    call = Call("cv", locals(), PartKeywords)
    (program, writing), (design, roles), job = take_destination(call), call.design(), call.job()
    table = job.open(data)
    delivery, marks = Delivery(job, table, writing), AddedRows(table)
    population, scanned = load_population(table, roles, job.draws, [marks], out_of_core=design.is_out_of_core(roles))
    refuse_added_rows(scanned, marks)
    plan = design.assign(population, job.draws)
    describe_folds(population, plan)
    return finish(scanned.dataset, plan, program, delivery)
