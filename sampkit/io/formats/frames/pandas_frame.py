"""pandas frames. pandas is optional, so it is imported only where a frame of it is at hand."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array, as_slice
from sampkit.core.errors import Error, quoted
from sampkit.io.formats.frames.frame import Frame, FrameChunk
from sampkit.io.formats.frames.vectors import as_arrow
from sampkit.io.formats.interface import Added

_LOOSE_COLUMNS = 50  # A frame of a hundred blocks makes pandas warn, and a copy merges them.


class PandasFrame(Frame):
    """The named levels of its index can be used as columns; they come after the others."""

    def __init__(self, frame: Any, name: str) -> None:
        if swapped := [
            column for column, kind in zip(frame.columns, frame.dtypes) if getattr(kind, "byteorder", "") == ">"
        ]:
            raise Error(
                f"{name}: column {quoted(swapped[0])} is big-endian, which pandas cannot work on. Convert it, as in "
                "column.astype(column.dtype.newbyteorder('='))."
            )
        self.name, self._frame = name, frame.set_flags(allows_duplicate_labels=True)
        self.names = [str(column) for column in (*frame.columns, *_named_levels(frame))]
        self._chunks = [FrameChunk(name, frame.iloc[a:b], to_arrow, a, b - a) for a, b in self._spans(len(frame))]

    @cached_property
    def schema(self) -> pa.Schema:  # type: ignore[override]
        return pa.schema(to_arrow(self._frame, [column]).field(0) for column in range(len(self.names)))

    def with_index(self, columns: Sequence[int]) -> list[int]:
        width = self._frame.shape[1]
        return [*(column for column in columns if column < width), *range(width, len(self.names))]

    def own_columns(self) -> int:
        return int(self._frame.shape[1])

    def pandas_index(self) -> Any:
        return self._frame.index

    def only(self, columns: Sequence[int]) -> "PandasFrame":
        return PandasFrame(self._frame.iloc[:, [each for each in columns if each < self._frame.shape[1]]], self.name)

    def take(self, rows: Array, added: Added) -> Any:
        run = as_slice(rows)
        taken = self._frame.iloc[run].copy() if isinstance(run, slice) else self._frame.take(rows)
        for count, (name, cells) in enumerate(added.items(), 1):
            taken[name] = cells.to_arrow().to_pandas().array
            if not count % _LOOSE_COLUMNS:
                taken = taken.copy()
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
    chosen = [str(names[column]) for column in columns]
    return pa.Table.from_arrays(list(map(as_arrow, values, chosen)), chosen)


def _stacked(old: Any, cells: pa.ChunkedArray) -> Any:
    """A column above new cells, which came from its values by way of Arrow."""
    import pandas as pd

    if cells.null_count and old.dtype.kind in "iub" and not hasattr(old.dtype, "numpy_dtype"):
        old = pd.Series(np.asarray(old)).convert_dtypes()  # NumPy's whole numbers and flags cannot be missing.
    if cells.null_count == len(cells):
        fresh = old.iloc[:0].reset_index(drop=True).reindex(range(len(cells)))
    else:
        fresh = cells.to_pandas(integer_object_nulls=True)
        if cells.type == pa.string() and not pd.api.types.is_string_dtype(old):
            originals = {str(value): value for value in old.dropna().unique()}
            fresh = fresh.astype(object).map(lambda text: originals.get(text, text))
        fresh = fresh.astype(old.dtype)
    return pd.concat([old, fresh], ignore_index=True)
