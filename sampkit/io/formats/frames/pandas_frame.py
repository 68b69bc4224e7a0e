"""pandas frames. pandas is optional, so it is imported only where a frame of it is at hand."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.io.formats.frames.frame import Frame, FrameChunk
from sampkit.io.formats.interface import Added


class PandasFrame(Frame):
    """The named levels of its index can be used as columns; they come after the others."""

    def __init__(self, frame: Any, name: str) -> None:
        self.name, self._frame = name, frame.set_flags(allows_duplicate_labels=True)
        self.names = [str(column) for column in (*frame.columns, *_named_levels(frame))]
        self._chunks = [FrameChunk(name, frame.iloc[a:b], to_arrow, a, b - a) for a, b in self._spans(len(frame))]

    @cached_property
    def schema(self) -> pa.Schema:  # type: ignore[override]
        return pa.schema(to_arrow(self._frame, [column]).field(0) for column in range(len(self.names)))

    def with_index(self, columns: Sequence[int]) -> list[int]:
        width = self._frame.shape[1]
        return [*(column for column in columns if column < width), *range(width, len(self.names))]

    def only(self, columns: Sequence[int]) -> "PandasFrame":
        return PandasFrame(self._frame.iloc[:, [each for each in columns if each < self._frame.shape[1]]], self.name)

    def take(self, rows: Array, added: Added) -> Any:
        taken = self._frame.take(rows)
        for name, cells in added.items():
            taken[name] = cells.to_arrow().to_pandas().array
        return taken

    def extend(self, taken: Any, new: pa.Table, sources: Array) -> Any:
        import pandas as pd

        cells = new.columns[: self._frame.shape[1]] + new.columns[len(self.names) :]
        columns = [_stacked(taken.iloc[:, place], each) for place, each in enumerate(cells)]
        extended = pd.concat(columns, axis=1).set_axis(taken.columns, axis=1)
        return extended.set_axis(taken.index.append(self._frame.index.take(sources)))

    def reorder(self, taken: Any, order: Array) -> Any:
        return taken.take(order)

    def of_columns(self, columns: Added) -> Any:
        return pl.DataFrame(columns).to_pandas()


def _named_levels(frame: Any) -> list[Any]:
    return [level for level in dict.fromkeys(frame.index.names) if level is not None and level not in frame.columns]


def to_arrow(frame: Any, columns: Sequence[int]) -> pa.Table:
    names, width = [*frame.columns, *_named_levels(frame)], frame.shape[1]
    values = (frame.iloc[:, each] if each < width else frame.index.get_level_values(names[each]) for each in columns)
    return pa.Table.from_arrays(list(map(_as_arrow, values)), [str(names[column]) for column in columns])


def _as_arrow(values: Any) -> pa.Array:
    """What only pandas understands, such as periods, intervals or numbers among text, becomes text."""
    import pandas as pd

    if hasattr(values, "sparse"):
        values = values.sparse.to_dense()
    if str(values.dtype).startswith("period[W"):  # A week is spelt as two dates, so its first day stands for it.
        values = values.array.to_timestamp()
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(values, from_pandas=True)
        if (
            pa.types.is_date(array.type)
            and values.dtype == object
            and any(isinstance(each, datetime) for each in values)
        ):
            array = pa.array(pd.to_datetime(values), from_pandas=True)  # Arrow would drop the hours.
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not getattr(kind, "extension_name", "").startswith("pandas."):
            return array
    return pa.array(np.asarray(values.astype(object).map(str), object), pa.string(), mask=np.asarray(values.isna()))


def _stacked(old: Any, cells: pa.ChunkedArray) -> Any:
    """A column above new cells, which came from its values by way of Arrow."""
    import pandas as pd

    if cells.null_count and old.dtype.kind in "iub" and not hasattr(old.dtype, "numpy_dtype"):
        old = pd.Series(np.asarray(old)).convert_dtypes()  # NumPy's whole numbers and flags cannot be missing
    if cells.null_count == len(cells):
        fresh = old.iloc[:0].reset_index(drop=True).reindex(range(len(cells)))
    else:
        fresh = cells.to_pandas(integer_object_nulls=True)
        if cells.type == pa.string() and not pd.api.types.is_string_dtype(old):
            originals = {str(value): value for value in old.dropna().unique()}
            fresh = fresh.astype(object).map(lambda text: originals.get(text, text))
        fresh = fresh.astype(old.dtype)
    return pd.concat([old, fresh], ignore_index=True)
