"""sampkit.split"""

from typing import Any, Unpack, overload

import polars as pl

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    ColumnOrValues,
    ColumnsOrValues,
    Cuts,
    Data,
    Frame,
    Length,
    Moment,
    Part,
    PartKeywords,
    Path,
    Paths,
    Seed,
    SplitMethod,
)
from sampkit.api.own_keywords import SplitKeywords
from sampkit.api.results import Split
from sampkit.columns.provenance import AddedRows, refuse_added_rows
from sampkit.core import settings as read
from sampkit.core.errors import Error
from sampkit.core.plans import LabelColumn, Plan, Round, Selection, parts_of, single
from sampkit.core.settings import Settings, setting
from sampkit.designs.split.extend import Extension
from sampkit.engine.describe import describe_parts
from sampkit.engine.earlier_split import load_extended
from sampkit.engine.load_population import load_population
from sampkit.output.delivery import Delivery
from sampkit.output.to_files import Written
from sampkit.output.write_options import WriteOptions


class _Only(Settings):
    only: str | None = setting(read.choice("train", "valid", "test"))


@overload
def split(data: Data, *, output: Path, only: Part | None = None, **keywords: Unpack[SplitKeywords]) -> Written: ...
@overload
def split(data: Data, *, out_dir: Path, **keywords: Unpack[SplitKeywords]) -> Written: ...
@overload
def split(data: Paths, *, only: Part, **keywords: Unpack[SplitKeywords]) -> pl.DataFrame: ...
@overload
def split(data: Frame, *, only: Part, **keywords: Unpack[SplitKeywords]) -> Frame: ...
@overload
def split(data: Paths, **keywords: Unpack[SplitKeywords]) -> Split[pl.DataFrame]: ...
@overload
def split(data: Frame, **keywords: Unpack[SplitKeywords]) -> Split[Frame]: ...
@public
def split(
    data: Data,
    *,
    test: Amount | None = 0.2,
    valid: Amount | None = None,
    method: SplitMethod = "random",
    strata: ColumnsOrValues | None = None,
    bins: int | None = None,
    cuts: Cuts | None = None,
    group: ColumnsOrValues | None = None,
    similar: ColumnsOrValues | None = None,
    key: ColumnsOrValues | None = None,
    time: ColumnOrValues | None = None,
    time_format: str | None = None,
    gap: Length | None = None,
    per: ColumnsOrValues | None = None,
    test_from: Moment | None = None,
    valid_from: Moment | None = None,
    extend: Path | None = None,
    only: Part | None = None,
    seed: Seed = 0,
    **options: Unpack[PartKeywords],
) -> Any:
    """Divide rows into train, test and, if asked, valid. Returns a `Split`, or with `only` that part's rows.

    Args:
        data: A path or a list of paths; a Polars or pandas frame; an Arrow table; a NumPy array, or a dict of them.
        test: A share such as 0.2, or a whole number of rows.
        valid: The same, for a third part.
        method: With "head", the top rows are the training part.
        strata: Columns whose distribution is kept.
        bins: Cut numeric strata into so many bins of equal rows.
        cuts: Cut numeric strata at these points.
        group: Rows with the same values stay together.
        similar: Near-copies of these texts stay together.
        key: These columns' values alone decide, so a row keeps its place as the data grows.
        time: Train on the past, and hold out the future.
        time_format: How times are spelt, such as "%d/%m/%Y".
        gap: Drop the training rows this close to the held-out ones, such as "7d".
        per: With `time`, hold out the latest rows of each user or series. The sizes are then each one's.
        test_from: The time at which test starts, in place of its size.
        valid_from: The same for valid.
        extend: An earlier split, whose `key` values keep their part.
        only: Return this part's rows alone.
        seed: A whole number, or "random".
        options: How to read, and `output=` or `out_dir=` to write files in place of returning rows.

    >>> import pandas as pd, sampkit
    >>> customers = pd.read_csv("data.csv")
    >>> train, test = sampkit.split(customers, test=0.25, group="user")
    >>> len(test), set(train["user"]) & set(test["user"])
    (250, set())
    """
    call = Call("split")
    writing, wanted, (design, roles), job = call.take(WriteOptions), call.take(_Only).only, call.design(), call.job()
    if wanted and writing.out_dir:
        raise Error("`only` writes one part, and `out_dir` all of them. Use `output=...`.")
    table = job.open(data)
    delivery, marks = Delivery(job, table, writing), AddedRows(table)
    if isinstance(design, Extension):
        population, scanned = load_extended(job, table, design.extend, roles, [marks])
    else:
        population, scanned = load_population(
            table, roles, job.draws, [marks], out_of_core=design.is_out_of_core(roles)
        )
    refuse_added_rows(scanned, marks)

    names, part = design.part_names(population), design.assign(population, job.draws)
    parts = parts_of(part, names)
    if wanted and wanted not in names:
        raise Error(f"`only='{wanted}'`: there is no such part. Add `{wanted}=...`.")
    describe_parts(population, parts)
    if wanted:
        return delivery.deliver(scanned.dataset, single(Selection(parts[wanted])))
    labelled = Selection(part.at_most(len(names) - 1), {"part": LabelColumn(part, pl.Series(names))})
    plan = Plan([Round([labelled], [parts])], names)
    if writing.to_files:
        return delivery.deliver(scanned.dataset, plan)
    builder = delivery.builder(scanned.dataset)
    frames = dict(zip(names, builder.parts(parts, {})))
    return Split(frames["train"], frames.get("valid"), frames.get("test"), builder, plan)
