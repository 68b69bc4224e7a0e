"""The limits that `range` puts on some values. Either may be a column."""

from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.scan import scan
from sampkit.core import settings as read
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, quoted
from sampkit.core.settings import Names
from sampkit.io.table import Dataset
from sampkit.metrics.measurements import Limit


def read_range(value: Any, keyword: str) -> Names:
    ends = tuple(end.strip() for text in read.several(read.label)(value, keyword) for end in text.split(","))
    if len(ends) not in (0, 2):
        raise Error(f"`{keyword}`: {quoted(value)} is not two limits. Write 1,5, or name a column, as in 0,book.")
    return ends


def limits_of(ends: Names, dataset: Dataset, column: int, values: Array) -> tuple[Limit, Limit]:
    """`values` are those of the `column`, which must lie within the limits."""
    least, most = (_limit(end, dataset) for end in ends)
    if len(outside := np.flatnonzero((values < least) | (values > most))):
        row = int(outside[0])
        raise Error(
            f"{dataset.place(row)}: {quoted(dataset.all_names[column])} is {values[row]:g}, which lies outside "
            f"`range={quoted(','.join(ends))}`. Correct it, or give the true limits with the lower one first."
        )
    return least, most


def _limit(end: str, dataset: Dataset) -> Limit:
    try:
        if np.isfinite(number := float(end)):
            return number
    except ValueError:
        pass
    field = NumberField(dataset, [dataset.find(end, "range")], required=False)
    limits = scan(dataset, [field])[field]
    if len(lacking := np.flatnonzero(np.isnan(limits))):
        raise Error(f"{dataset.place(int(lacking[0]))}: {quoted(field.name)} is a limit, and is missing. Fill it in.")
    return limits
