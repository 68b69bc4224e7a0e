"""sampkit.cv"""

from collections.abc import Sequence
from typing import Any, Unpack, overload

import polars as pl

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    ColumnOrValues,
    Columns,
    ColumnsOrValues,
    Cuts,
    CvMethod,
    Data,
    Frame,
    Grid,
    Length,
    PartKeywords,
    Path,
    Paths,
    Seed,
    Texts,
)
from sampkit.api.own_keywords import CvKeywords
from sampkit.api.resamples import Resamples
from sampkit.api.resampling import finish, take_destination
from sampkit.columns.provenance import AddedRows, refuse_added_rows
from sampkit.designs.cv.train_sizes import with_train_sizes
from sampkit.engine.describe import describe_folds
from sampkit.engine.load_population import load_population
from sampkit.output.delivery import Delivery
from sampkit.output.to_files import Written


@overload
def cv(data: Data, *, output: Path, exec: Texts | None = None, **keywords: Unpack[CvKeywords]) -> Written: ...
@overload
def cv(data: Data, *, out_dir: Path, **keywords: Unpack[CvKeywords]) -> Written: ...
@overload
def cv(data: Paths, *, exec: Texts, **keywords: Unpack[CvKeywords]) -> pl.DataFrame: ...
@overload
def cv(data: Frame, *, exec: Texts, **keywords: Unpack[CvKeywords]) -> Frame: ...
@overload
def cv(data: Paths, **keywords: Unpack[CvKeywords]) -> Resamples[pl.DataFrame]: ...
@overload
def cv(data: Frame, **keywords: Unpack[CvKeywords]) -> Resamples[Frame]: ...
@public
def cv(
    data: Data,
    *,
    folds: int | None = 5,
    repeats: int | None = None,
    method: CvMethod = "kfold",
    valid: Amount | None = 0.2,
    strata: ColumnsOrValues | None = None,
    bins: int | None = None,
    cuts: Cuts | None = None,
    group: ColumnsOrValues | None = None,
    similar: ColumnsOrValues | None = None,
    key: ColumnsOrValues | None = None,
    time: ColumnOrValues | None = None,
    time_format: str | None = None,
    gap: Length | None = None,
    window: Length | None = None,
    horizon: Length | None = None,
    step: Length | None = None,
    exec: Texts | None = None,
    grid: Grid | None = None,
    hide: Columns | None = None,
    with_train: bool = False,
    train_sizes: Amount | Sequence[Amount] | None = None,
    jobs: int | None = 1,
    seed: Seed = 0,
    **options: Unpack[PartKeywords],
) -> Any:
    """Make cross-validation folds. Returns `Resamples`, or with `exec` the held-out rows and their predictions.

    Args:
        data: A path or a list of paths; a Polars or pandas frame; an Arrow table; a NumPy array, or a dict of them.
        folds: How many folds.
        repeats: Draw them anew so many times, and add `repeat`.
        method: "loo" has a fold per row or group; "shuffle" makes independent holdouts.
        valid: The size of each holdout of "shuffle".
        strata: Columns whose distribution is kept.
        bins: Cut numeric strata into so many bins of equal rows.
        cuts: Cut numeric strata at these points.
        group: Rows with the same values stay together.
        similar: Near-copies of these texts stay together.
        key: These columns' values alone decide, so a row keeps its place as the data grows.
        time: Folds along time, each trained on the past.
        time_format: How times are spelt, such as "%d/%m/%Y".
        gap: Drop the training rows this close to the held-out ones, such as "7d".
        window: Train on no more of the past than this.
        horizon: The length of each held-out period.
        step: The distance between time folds, if not the horizon.
        exec: Run each 'CMD {train} {valid}' on each resample. It prints CSV predictions.
        grid: Values to fill in for {name} in a command. Each setting runs on the same resamples.
        hide: Leave these columns, such as the truth, out of {valid}.
        with_train: Predict the training rows too, and add `part`.
        train_sizes: Train on nested subsets of these sizes, such as [0.1, 0.3, 1.0], and add `train_size`.
        jobs: How many programs run at once.
        seed: A whole number, or "random".
        options: How to read, and `output=` or `out_dir=` to write files in place of returning rows.

    >>> import pandas as pd, sampkit
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> customers = pd.read_csv("data.csv")
    >>> folds = sampkit.cv(customers, folds=3, strata="churn", group="user")
    >>> len(cross_val_score(LogisticRegression(), customers[["months", "calls"]], customers["churn"], cv=folds))
    3
    """
    call = Call("cv")
    (program, writing), (design, roles), job = take_destination(call), call.design(), call.job()
    table = job.open(data)
    delivery, marks = Delivery(job, table, writing), AddedRows(table)
    population, scanned = load_population(table, roles, job.draws, [marks], out_of_core=design.is_out_of_core(roles))
    refuse_added_rows(scanned, marks)
    plan = design.assign(population, job.draws)
    describe_folds(population, plan)
    plan = with_train_sizes(plan, population, program.train_sizes, job.draws)
    return finish(scanned.dataset, plan, roles, population, program, delivery)
