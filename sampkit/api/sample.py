"""sampkit.sample"""

from collections.abc import Mapping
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
    Path,
    Paths,
    RowKeywords,
    SampleMethod,
    Seed,
    Texts,
)
from sampkit.api.own_keywords import SampleKeywords
from sampkit.core.plans import single
from sampkit.engine.describe import describe_parts
from sampkit.engine.load_population import load_population
from sampkit.output.delivery import Delivery
from sampkit.output.to_files import Written
from sampkit.output.write_options import WriteOptions


@overload
def sample(data: Data, *, output: Path, **keywords: Unpack[SampleKeywords]) -> Written: ...
@overload
def sample(data: Paths, **keywords: Unpack[SampleKeywords]) -> pl.DataFrame: ...
@overload
def sample(data: Frame, **keywords: Unpack[SampleKeywords]) -> Frame: ...
@public
def sample(
    data: Data,
    *,
    n: int | None = None,
    p: Amount | None = None,
    per_stratum: int | None = None,
    margin: Amount | None = None,
    level: Amount | None = 0.95,
    method: SampleMethod = "random",
    every: Amount | None = None,
    start: int | None = None,
    order_by: ColumnOrValues | None = None,
    descending: bool = False,
    time_format: str | None = None,
    strata: ColumnsOrValues | None = None,
    bins: int | None = None,
    cuts: Cuts | None = None,
    allocation: str | Mapping[str, Amount] | None = "proportional",
    min_per_stratum: int | None = None,
    cluster: ColumnsOrValues | None = None,
    per_cluster: int | None = None,
    weight: ColumnOrValues | None = None,
    replace: bool = False,
    key: ColumnsOrValues | None = None,
    add_weights: bool = False,
    estimate: Texts | None = None,
    prob: ColumnOrValues | None = None,
    threshold: float = 0.5,
    seed: Seed = 0,
    **options: Unpack[RowKeywords],
) -> Any:
    """Draw a random, systematic, stratified, cluster, weighted or keyed sample. Rows keep the input's order.

    Args:
        data: A path or a list of paths; a Polars or pandas frame; an Arrow table; a NumPy array, or a dict of them.
        n: The size as a count.
        p: The size as a share.
        per_stratum: The size as a count for each stratum.
        margin: The size that estimates any share within this margin.
        level: The confidence level of `margin`.
        method: How to choose. With "pps", chances are in exact proportion to `weight`.
        every: The step of a systematic sample.
        start: The first row of a systematic sample. The seed picks it unless given.
        order_by: The order of a systematic or head sample.
        descending: Reverse that order.
        time_format: How times are spelt, such as "%d/%m/%Y".
        strata: Columns whose distribution is kept.
        bins: Cut numeric strata into so many bins of equal rows.
        cuts: Cut numeric strata at these points.
        allocation: "proportional", "equal", "neyman:COLUMN", or shares such as {"web": 0.7, "code": 0.3}.
        min_per_stratum: Take at least so many from each stratum.
        cluster: Draw whole clusters of rows with the same values.
        per_cluster: Then draw so many rows from each.
        weight: Draw in proportion to this.
        replace: Draw with replacement.
        key: These columns' values alone decide, so a row keeps its place as the data grows.
        add_weights: Append `weight`: how many input rows each row stands for.
        estimate: Choose the rows to label that estimate these metrics best, and add their weights.
        prob: The model's probabilities, for `estimate`.
        threshold: The probability from which that model predicts the positive class.
        seed: A whole number, or "random".
        options: How to read, and `output=` to write a file in place of returning rows.

    >>> import polars as pl, sampkit
    >>> customers = pl.read_csv("data.csv")
    >>> sampkit.sample(customers, per_stratum=5, strata="region").shape
    (20, 8)
    """
    call = Call("sample")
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
