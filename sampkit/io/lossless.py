"""Types for the columns of a CSV file that is written as Parquet: only those that lose nothing."""

from collections.abc import Callable
from decimal import Decimal
from functools import reduce

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.io.table import Batch, Table
from sampkit.io.values import as_text


def _is_float(text: pl.Series) -> pl.Series:
    # Programs write 5.0 and 1e-07 for floats; neither says more than the value does.
    fits = text.str.contains(r"^-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?$") & (text.str.len_bytes() <= 15)
    unsure = (~fits & text.cast(pl.Float64, strict=False).is_finite()).arg_true()
    long = text.gather(unsure)
    exact = (as_text(long.cast(pl.Float64)) == long) & long.str.contains(".", literal=True)
    with_exponent = long.filter(long.str.contains("e[-+]")).unique()
    short = [cell for cell in with_exponent if Decimal(cell) == Decimal(repr(float(cell)))]
    return fits.scatter(unsure, exact | long.is_in(short)) if len(unsure) else fits


# Whether each cell's text can be had back from a value of the type. The first type that fits a column wins.
_FITS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "int64": lambda text: text.cast(pl.Int64, strict=False).cast(pl.String) == text,
    "double": _is_float,
    "bool": lambda text: text.is_in(["true", "false"]),
    "date32": lambda text: text.str.to_date("%F", strict=False).cast(pl.String) == text,
}


def lossless_types(table: Table) -> list[pa.DataType]:
    width = len(table.names)
    possible = np.ones((len(_FITS), width), np.bool_)  # narrowed as batches come in, which saves work on later ones

    def has_values(batch: Batch) -> Array:
        columns = batch.text(range(width))
        for fits, test in zip(possible, _FITS.values()):
            if len(open_columns := np.flatnonzero(fits)):
                # End to end, so that a wide table does not cost a call per column.
                text = pl.concat([columns[index] for index in open_columns], rechunk=True)
                passed = (test(text).fill_null(False) | (text == "").fill_null(True)).to_numpy()
                fits[open_columns[~passed.reshape(len(open_columns), -1).all(axis=1)]] = False
        return np.asarray((pl.concat(columns) != "").fill_null(False).to_numpy().reshape(width, -1).any(axis=1))

    possible &= reduce(np.logical_or, table.map(has_values, None))
    return [pa.type_for_alias([*_FITS, "string"][int(np.argmax([*column, True]))]) for column in possible.T]


def typed(cells: pl.Series, kind: pa.DataType) -> pa.Array:
    if cells.dtype == pl.String and kind != pa.string() and (cells == "").any():
        cells = cells.replace("", None)
    return pa.nulls(len(cells), kind) if cells.null_count() == len(cells) else cells.to_arrow().cast(kind)
