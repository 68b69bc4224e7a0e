"""sampkit.balance"""

from typing import Literal, Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    Columns,
    Data,
    Returned,
    RowKeywords,
    Seed,
)
from sampkit.balancing.cleaning import cleaned
from sampkit.balancing.random_balancing import marked
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import scan
from sampkit.core.plans import single
from sampkit.output.delivery import Delivery
from sampkit.output.write_options import WriteOptions


@public
def balance(
    data: Data,
    *,
    target: Column | None = None,
    method: str = "down",
    ratio: Amount | None = None,
    per_class: int | None = None,
    clean: Literal["tomek", "enn"] | None = None,
    mark: bool = False,
    neighbors: int | None = None,
    features: Columns | None = None,
    exclude: Columns | None = None,
    categorical: Columns | None = None,
    no_scale: bool = False,
    grow: Amount | None = None,
    seed: Seed = 0,
    **options: Unpack[RowKeywords],
) -> Returned:
    """Even out the classes of training data. Split first: copies or blends of a row must not reach a held-out part.

    Args:
        data: A path or a list of paths, a Polars or pandas frame, or an Arrow table.
        target: The class column. It is required.
        method: "down", "up", "smote", "borderline", "adasyn", "weights", or "none" to clean only.
        clean: Then drop Tomek links, or rows with a near neighbour of another class.
        ratio, per_class: The smallest class over the largest afterwards (1 unless given), or the size to reach.
        mark: Append `origin` and `source_row`.
        neighbors, no_scale, grow: For SMOTE: how many nearest rows, distance in the columns' own units, and a
            factor for every class.
        features, exclude, categorical: For SMOTE: the only columns to use, those to leave empty, and categories.
        options: How to read, and `output=` to write a file in place of returning rows.

    >>> import sampkit
    >>> even = sampkit.balance("data.csv", target="churn", method="smote")
    >>> even["churn"].mean()
    0.5
    """
    call = Call("balance", locals(), RowKeywords)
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
