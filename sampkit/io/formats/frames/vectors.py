"""One column's values, from NumPy, pandas, Polars, Arrow or a list."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.errors import Error, quoted


def is_pandas(value: Any) -> bool:
    return hasattr(type(value), "iloc")


def is_table(value: Any) -> bool:
    return hasattr(type(value), "columns")


def as_numpy(values: Any) -> Array:
    """Masked and unlike entries stay what they are, in an array of objects."""
    if np.ma.is_masked(values):
        return np.array(values.tolist(), object)
    try:
        array = np.asarray(values)
    except ValueError:
        return np.fromiter(values, object)  # Its entries are lists of different lengths.
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        return np.array(values, object)  # NumPy would spell a NaN among text as "nan".
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_arrow(values: Any, name: str) -> pa.Array:
    """What only pandas understands, such as periods, intervals or numbers among text, becomes text."""
    if isinstance(values, pl.Series):
        return values.to_arrow()
    try:
        typed = _typed(values)
        return _as_text(values) if typed is None else typed
    except UnicodeEncodeError as error:
        raise Error(
            f"column {quoted(name)} holds {error.object[:60]!a}, which has half of a surrogate pair and so is no text. "
            "Decode its source with the right encoding."
        ) from None


def _typed(values: Any) -> pa.Array | None:
    if hasattr(values, "sparse"):
        values = values.sparse.to_dense()
    if str(values.dtype).startswith("period[W"):  # A week is spelt as two dates, so its first day stands for it.
        values = values.array.to_timestamp()
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(values, from_pandas=True)
        if pa.types.is_date(array.type) and values.dtype == object and any(isinstance(v, datetime) for v in values):
            array = pa.array(np.array(values, "datetime64[us]"), from_pandas=True)  # Arrow would drop the hours.
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not getattr(kind, "extension_name", "").startswith("pandas."):
            return array
    return None


def _as_text(values: Any) -> pa.Array:
    cells = np.asarray(values.astype(object))
    is_missing = np.asarray(values.isna()) if hasattr(values, "isna") else np.equal(cells, None) | (cells != cells)  # type: ignore[call-overload]
    return pa.array(list(map(str, cells)), pa.string(), mask=is_missing)
