"""sampkit.balance"""

from typing import Any, Literal, Unpack, overload

import polars as pl

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    BalanceMethod,
    Column,
    ColumnOrValues,
    Columns,
    Data,
    Frame,
    Path,
    Paths,
    RowKeywords,
    Seed,
    Vector,
)
from sampkit.api.own_keywords import BalanceKeywords
from sampkit.balancing.cleaning import cleaned
from sampkit.balancing.random_balancing import marked
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import scan
from sampkit.core.arrays import Array
from sampkit.core.plans import single
from sampkit.output.delivery import Delivery
from sampkit.output.to_files import Written
from sampkit.output.write_options import WriteOptions


@overload
def balance(data: Data, *, target: ColumnOrValues, output: Path, **keywords: Unpack[BalanceKeywords]) -> Written: ...
@overload
def balance(data: Paths, *, target: Column, **keywords: Unpack[BalanceKeywords]) -> pl.DataFrame: ...
@overload
def balance(data: Frame, *, target: Column, **keywords: Unpack[BalanceKeywords]) -> Frame: ...
@overload
def balance(data: Frame, *, target: Vector | list[Any], **keywords: Unpack[BalanceKeywords]) -> tuple[Frame, Array]: ...
@public
def balance(
    data: Data,
    *,
    target: ColumnOrValues | None = None,
    method: BalanceMethod = "down",
    ratio: Amount | None = 1,
    per_class: int | None = None,
    clean: Literal["tomek", "enn"] | None = None,
    mark: bool = False,
    neighbors: int | None = 5,
    features: Columns | None = None,
    exclude: Columns | None = None,
    categorical: Columns | None = None,
    no_scale: bool = False,
    grow: Amount | None = None,
    seed: Seed = 0,
    **options: Unpack[RowKeywords],
) -> Any:
    """Even out the classes of training data. Split first: copies or blends of a row must not reach a held-out part.

    Args:
        data: A path or a list of paths; a Polars or pandas frame; an Arrow table; a NumPy array, or a dict of them.
        target: The class column, which is required. If it is given as values, they come back too, as (rows, classes).
        method: How to balance. "none" only cleans.
        ratio: The smallest class over the largest, afterwards.
        per_class: The size for each class to reach, in place of a ratio.
        clean: Then drop Tomek links, or rows with a near neighbour of another class.
        mark: Append `origin` and `source_row`.
        neighbors: SMOTE chooses among so many nearest rows.
        features: The only columns that SMOTE uses.
        exclude: Columns that SMOTE leaves empty.
        categorical: Numeric columns that SMOTE is to treat as categories.
        no_scale: Measure distance in the columns' own units.
        grow: Make every class so many times its size.
        seed: A whole number, or "random".
        options: How to read, and `output=` to write a file in place of returning rows.

    >>> import sampkit
    >>> even = sampkit.balance("data.csv", target="churn", method="smote")
    >>> even["churn"].mean()
    0.5
    """
    call = Call("balance")
    writing, (design, roles), job = call.take(WriteOptions), call.design(), call.job()
    design.check_writing(writing)
    table = job.open(data)
    delivery, is_out_of_core = Delivery(job, table, writing), design.is_out_of_core(roles)
    field = LabelField(table, [table.find(design.target, "target")], out_of_core=is_out_of_core)
    classes = scan(table, [field], out_of_core=is_out_of_core)[field]
    targets = design.targets(classes)
    selection, columns = design.assign(classes.labels, targets, job.draws), design.columns(classes, targets)
    new_rows = design.new_rows(columns, classes.labels, targets, job.draws) if columns else None
    if design.clean:
        selection, new_rows, targets = cleaned(design, columns, classes.labels, selection, new_rows)
    design.describe(classes.labels, targets)
    if design.mark:
        selection = marked(selection, classes.dataset)
    return delivery.deliver(classes.dataset, single(selection), new_rows)
