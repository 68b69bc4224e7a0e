"""Whether the X that a model is given has the rows that its folds were drawn for, in their order."""

from typing import Any

import numpy as np
import polars as pl

from sampkit.core.errors import Error, counted, quoted
from sampkit.io.formats.frames.frame import Frame
from sampkit.io.formats.frames.vectors import is_pandas, is_table
from sampkit.io.opening import open_table
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_numbers

_COMPARED_COLUMNS = 3
_REMEDY = "Draw them from the very rows that the model is given, after any sorting."


def row_count(values: Any) -> int:
    return int(values.shape[0]) if hasattr(values, "shape") else len(values)


def refuse_other_length(rows: int, **given: Any) -> None:
    for name, values in given.items():
        if values is not None and row_count(values) != rows:
            size = counted(row_count(values), "row")
            raise Error(f"{name} has {size}, but these resamples were drawn for {rows:,}. {_REMEDY}")


def refuse_other_order(dataset: Dataset, X: Any, name: str) -> None:
    """The pandas index shows it or, where that was reset or there is none, the columns that both have."""
    file = dataset.files[0]
    index = file.pandas_index() if isinstance(file, Frame) else None
    if is_pandas(X) and index is not None and not X.index.equals(index) and not _is_renumbered(X.index):
        if X.index.nlevels == index.nlevels and X.index.isin(index).all():
            raise Error(
                f"{name} has its index in another order than the rows that these resamples were drawn for. {_REMEDY}"
            )
    elif is_table(X) and (moved := _moved_column(dataset, X)):
        raise Error(
            f"{name} has {quoted(moved)} in another order than the rows that these resamples were drawn for. {_REMEDY}"
        )


def _is_renumbered(index: Any) -> bool:
    return index.nlevels == 1 and np.array_equal(index, np.arange(len(index)))


def _moved_column(dataset: Dataset, X: Any) -> str | None:
    """One column may have been permuted on purpose, so none of the others may be in its order."""
    table = open_table(X, ReadOptions(), "X").checked()
    given = table.files[0]
    assert isinstance(given, Frame)
    shared = [name for name in given.names[: given.own_columns()] if dataset.names.count(name) == 1][:_COMPARED_COLUMNS]
    moved = None
    for name in shared:
        ours = dataset.column(dataset.names.index(name))
        theirs = table.column(given.names.index(name))
        if len(theirs) > len(ours):
            theirs = theirs[dataset.row_numbers()]
        if theirs.dtype.is_numeric() and ours.dtype != theirs.dtype:
            # Either may have been rounded to 32 bits.
            ours, theirs = (as_numbers(each, dataset.spelling).cast(pl.Float32) for each in (ours, theirs))
        if _are_equal(ours, theirs):
            if ours.ne_missing(ours.head(1)).any():
                return None
        elif _are_equal(ours.sort(), theirs.sort()):
            moved = name
    return moved


def _are_equal(left: pl.Series, right: pl.Series) -> bool:
    return left.dtype == right.dtype and left.equals(right)
