"""sampkit.sample"""

from typing import Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    Columns,
    Cuts,
    Data,
    Returned,
    RowKeywords,
    Seed,
)
from sampkit.core.plans import single
from sampkit.engine.describe import describe_parts
from sampkit.engine.load_population import load_population
from sampkit.output.delivery import Delivery
from sampkit.output.write_options import WriteOptions


@public
def sample(
    data: Data,
    *,
    n: int | None = None,
    p: Amount | None = None,
    per_stratum: int | None = None,
    margin: Amount | None = None,
    level: Amount | None = None,
    method: str = "random",
    every: Amount | None = None,
    start: int | None = None,
    order_by: Column | None = None,
    descending: bool = False,
    time_format: str | None = None,
    strata: Columns | None = None,
    bins: int | None = None,
    cuts: Cuts | None = None,
    allocation: str | None = None,
    min_per_stratum: int | None = None,
    cluster: Columns | None = None,
    per_cluster: int | None = None,
    weight: Column | None = None,
    replace: bool = False,
    key: Columns | None = None,
    add_weights: bool = False,
    seed: Seed = 0,
    **options: Unpack[RowKeywords],
) -> Returned:
    """Draw a random, systematic, stratified, cluster, weighted or keyed sample. Rows keep the input's order.

    Args:
        data: A path or a list of paths, a Polars or pandas frame, or an Arrow table.
        n, p, per_stratum, every: The size: a count, a share, a count for each stratum, or a systematic step.
        margin, level: Or the size that estimates any share within this margin, at this level (0.95 unless given).
        method: "random", "bernoulli", "systematic", "head", or "pps" for chances in exact proportion to `weight`.
        start, order_by, descending, time_format: Where systematic and head samples start, and their order.
        strata, bins, cuts: Columns whose distribution is kept, and how to cut numeric ones.
        allocation, min_per_stratum: Among strata: "proportional", "equal" or "neyman:COLUMN", and a floor.
        cluster, per_cluster: Draw whole clusters, and then this many rows from each.
        weight, replace: Draw in proportion to a column; draw with replacement.
        key: Decide by these columns' values alone, so that the choice survives growth and sorting.
        add_weights: Append `weight`: how many input rows each row stands for.
        options: How to read, and `output=` to write a file in place of returning rows.

    >>> import polars as pl, sampkit
    >>> customers = pl.read_csv("data.csv")
    >>> sampkit.sample(customers, per_stratum=5, strata="region").shape
    (20, 8)
    """
    call = Call("sample", locals(), RowKeywords)
    writing, (design, roles), job = call.take(WriteOptions), call.design(), call.job()
    table = job.open(data, design.first_rows(roles))
    delivery = Delivery(job, table, writing)
    population, scanned = load_population(
        table, roles, job.draws, spread=design.spread_column(), out_of_core=design.is_out_of_core(roles)
    )
    selection = design.assign(population, job.draws)
    if population.strata:
        describe_parts(population, {"sample": selection.copies})
    return delivery.deliver(scanned.dataset, single(selection))
