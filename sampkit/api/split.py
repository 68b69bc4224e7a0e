"""sampkit.split"""

from dataclasses import dataclass
from typing import Literal, Unpack

import polars as pl

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    Columns,
    Cuts,
    Data,
    Length,
    Moment,
    PartKeywords,
    Path,
    Returned,
    Seed,
)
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
from sampkit.output.write_options import WriteOptions


@dataclass(frozen=True, kw_only=True)
class _Only(Settings):
    only: str | None = setting(read.choice("train", "valid", "test"))


@public
def split(
    data: Data,
    *,
    test: Amount | None = None,
    valid: Amount | None = None,
    method: str = "random",
    strata: Columns | None = None,
    bins: int | None = None,
    cuts: Cuts | None = None,
    group: Columns | None = None,
    key: Columns | None = None,
    time: Column | None = None,
    time_format: str | None = None,
    gap: Length | None = None,
    test_from: Moment | None = None,
    valid_from: Moment | None = None,
    extend: Path | None = None,
    only: Literal["train", "valid", "test"] | None = None,
    seed: Seed = 0,
    **options: Unpack[PartKeywords],
) -> Split | Returned:
    """Divide rows into train, test and, if asked, valid. Returns a `Split`, or with `only` that part's rows.

    Args:
        data: A path or a list of paths, a Polars or pandas frame, or an Arrow table.
        test, valid: A share such as 0.2, or a whole number of rows. Test is 0.2 unless given.
        method: "random", "systematic", or "head", which trains on the top.
        strata, bins, cuts: Columns whose distribution each part keeps, and how to cut numeric ones.
        group: Rows with the same values stay together.
        key: These columns' values alone decide, so a row keeps its part as data grows.
        time, time_format, gap: Train on the past, less the rows within `gap` of the held-out ones.
        test_from, valid_from: The times at which those parts start, in place of their sizes.
        extend: An earlier split, whose `key` values keep their part.
        options: How to read, and `output=` or `out_dir=` to write files in place of returning rows.

    >>> import pandas as pd, sampkit
    >>> customers = pd.read_csv("data.csv")
    >>> train, test = sampkit.split(customers, test=0.25, group="user")
    >>> len(test), set(train["user"]) & set(test["user"])
    (250, set())
    """
    call = Call("split", locals(), PartKeywords)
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
