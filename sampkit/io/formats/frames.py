"""Tables in memory: Polars, pandas and Arrow. Rows come back as the kind that went in, taken from the frame itself."""

import io
import sys
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array, spans
from sampkit.core.errors import Error, quoted
from sampkit.io.arrow import take
from sampkit.io.formats.interface import Added, File, Piece, Target, block_bytes
from sampkit.io.formats.parquet.write import ParquetTarget
from sampkit.io.formats.typed import TypedChunk, append_columns, to_polars
from sampkit.io.stores import Span, Spool


@dataclass(frozen=True, eq=False)
class FrameChunk(TypedChunk):
    name: str
    frame: Any  # a slice of the caller's frame, or the span in which a lazy frame's batch waits
    start: int
    rows: int

    def arrow(self, columns: Sequence[int]) -> pa.Table:
        if isinstance(self.frame, pa.Table):
            return self.frame.select(list(columns))
        if isinstance(self.frame, Span):
            return _from_polars(pl.read_ipc(self.frame.read(), columns=list(columns)), self.name)
        if isinstance(self.frame, pl.DataFrame):
            return _from_polars(self.frame[:, list(columns)], self.name)
        return _from_pandas(self.frame, columns)

    def place(self, row: int) -> str:
        return f"{self.name} row {self.start + row}"


class Frame(File):
    """A caller's frame. Besides being read, it builds results of its own kind."""

    _chunks: list[FrameChunk]

    def pieces(self) -> Sequence[Piece]:
        return self._chunks

    def target(self) -> Target:
        return ParquetTarget()

    def _spans(self, rows: int) -> list[tuple[int, int]]:
        width = max(len(self.names), 1)
        return list(spans(rows, max(1, block_bytes(width) // (2 * width))))

    @abstractmethod
    def take(self, rows: Array, added: Added) -> Any:
        """These rows, which may repeat, with columns appended."""

    @abstractmethod
    def extend(self, taken: Any, new: pa.Table, sources: Array) -> Any:
        """A result of `take` above new rows of the same columns, each of which stems from one of the frame's rows."""

    @abstractmethod
    def reorder(self, taken: Any, order: Array) -> Any: ...

    @abstractmethod
    def of_columns(self, columns: Added) -> Any:
        """A table of this kind that has none of the frame's columns."""

    def finish(self, taken: Any) -> Any:
        """The result as the caller gets it."""
        return taken


class ArrowFrame(Frame):
    def __init__(self, table: pa.Table, name: str) -> None:
        self.name, self.names, self.schema, self._table = name, table.column_names, table.schema, table
        self._chunks = [FrameChunk(name, table[a:b], a, b - a) for a, b in self._spans(table.num_rows)]

    def take(self, rows: Array, added: Added) -> pa.Table:
        return append_columns(take(self._table, rows), added)

    def extend(self, taken: pa.Table, new: pa.Table, sources: Array) -> pa.Table:
        return pa.concat_tables([taken.cast(new.schema), new])

    def reorder(self, taken: pa.Table, order: Array) -> pa.Table:
        return take(taken, order)

    def of_columns(self, columns: Added) -> pa.Table:
        return pl.DataFrame(columns).to_arrow()


class PolarsFrame(Frame):
    def __init__(self, frame: pl.DataFrame, name: str) -> None:
        self.name, self.names, self._frame = name, frame.columns, frame.clone()
        self._chunks = [FrameChunk(name, frame[a:b], a, b - a) for a, b in self._spans(frame.height)]

    @cached_property
    def schema(self) -> pa.Schema:  # type: ignore[override]
        return _from_polars(self._frame.head(0), self.name).schema

    def take(self, rows: Array, added: Added) -> pl.DataFrame:
        return self._rows(rows).with_columns(cells.alias(name) for name, cells in added.items())

    def _rows(self, rows: Array) -> pl.DataFrame:
        return self._frame[rows]

    def extend(self, taken: pl.DataFrame, new: pa.Table, sources: Array) -> pl.DataFrame:
        columns = {}
        for (name, kind), cells in zip(taken.schema.items(), new.columns):
            is_empty = cells.null_count == len(cells)
            columns[name] = pl.Series(dtype=kind).clear(len(cells)) if is_empty else pl.Series("", cells).cast(kind)
        return pl.concat([taken, pl.DataFrame(columns)])

    def reorder(self, taken: pl.DataFrame, order: Array) -> pl.DataFrame:
        return taken[order]

    def of_columns(self, columns: Added) -> pl.DataFrame:
        return pl.DataFrame(columns)


class LazyPolarsFrame(PolarsFrame):
    """Evaluated once, into a spool, since a query may not give the same rows twice."""

    def __init__(self, query: pl.LazyFrame, name: str) -> None:
        try:
            super().__init__(pl.DataFrame(schema=query.collect_schema()), name)
            spool, start = Spool(), 0
            for batch in query.collect_batches():
                for first, last in self._spans(batch.height):
                    buffer = io.BytesIO()
                    batch[first:last].write_ipc(buffer, compression="lz4")
                    self._chunks.append(FrameChunk(name, spool.write(buffer.getvalue()), start + first, last - first))
                start += batch.height
        except pl.exceptions.PolarsError as error:
            raise Error(f"{name}: the lazy frame cannot be evaluated. Correct its query.", str(error)) from error

    def _rows(self, rows: Array) -> pl.DataFrame:
        order = np.argsort(rows, kind="stable")
        ascending, parts = rows[order], [self._frame]
        for chunk in self._chunks:
            first, last = np.searchsorted(ascending, [chunk.start, chunk.start + chunk.rows])
            if first < last:
                parts.append(pl.read_ipc(chunk.frame.read())[ascending[first:last] - chunk.start])
        return pl.concat(parts)[np.argsort(order)]

    def finish(self, taken: pl.DataFrame) -> pl.LazyFrame:
        return taken.lazy()


class PandasFrame(Frame):
    """The named levels of its index can be used as columns; they come after the others."""

    def __init__(self, frame: Any, name: str) -> None:
        self.name, self._frame = name, frame.copy(deep=False)
        self.names = [str(column) for column in (*frame.columns, *_named_levels(frame))]
        self._chunks = [FrameChunk(name, frame.iloc[a:b], a, b - a) for a, b in self._spans(len(frame))]

    @cached_property
    def schema(self) -> pa.Schema:  # type: ignore[override]
        return pa.schema(_from_pandas(self._frame, [column]).field(0) for column in range(len(self.names)))

    def take(self, rows: Array, added: Added) -> Any:
        taken = self._frame.take(rows)
        for name, cells in added.items():
            taken[name] = cells.to_arrow().to_pandas().array
        return taken

    def extend(self, taken: Any, new: pa.Table, sources: Array) -> Any:
        import pandas as pd

        width = self._frame.shape[1]
        columns = []
        for place, cells in enumerate(new.columns[:width] + new.columns[len(self.names) :]):
            old = taken.iloc[:, place]
            if cells.null_count and isinstance(old.dtype, np.dtype) and old.dtype.kind in "iub":
                old = old.convert_dtypes()  # NumPy's whole numbers and flags cannot be missing
            if cells.null_count == len(cells):
                fresh = old.iloc[:0].reset_index(drop=True).reindex(range(len(cells)))
            else:
                fresh = cells.to_pandas(integer_object_nulls=True).astype(old.dtype)
            columns.append(pd.concat([old, fresh], ignore_index=True))
        extended = pd.concat(columns, axis=1).set_axis(taken.columns, axis=1)
        return extended.set_axis(taken.index.append(self._frame.index.take(sources)))

    def reorder(self, taken: Any, order: Array) -> Any:
        return taken.take(order)

    def of_columns(self, columns: Added) -> Any:
        return pl.DataFrame(columns).to_pandas()


def _named_levels(frame: Any) -> list[Any]:
    return [level for level in dict.fromkeys(frame.index.names) if level is not None and level not in frame.columns]


def _from_pandas(frame: Any, columns: Sequence[int]) -> pa.Table:
    names, arrays = [*frame.columns, *_named_levels(frame)], []
    for column in columns:
        values = frame.iloc[:, column] if column < frame.shape[1] else frame.index.get_level_values(names[column])
        try:
            arrays.append(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError, TypeError):  # such as numbers and text in one column
            arrays.append(pa.array(np.asarray(values.map(str), object), pa.string(), mask=np.asarray(values.isna())))
    return pa.Table.from_arrays(arrays, [str(names[column]) for column in columns])


def _from_polars(frame: pl.DataFrame, name: str) -> pa.Table:
    for column, kind in frame.schema.items():
        if kind in (pl.Object, pl.Int128, pl.UInt128):
            raise Error(f"{name}: column {quoted(column)} has the type {kind}, which Arrow lacks. Cast it to String.")
    return frame.to_arrow()


def frame_as_polars(data: Any) -> pl.DataFrame | None:
    """None if it is no frame. A pandas index is left behind."""
    pandas = sys.modules.get("pandas")
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    if pandas and isinstance(data, pandas.DataFrame):
        data = _from_pandas(data, range(data.shape[1]))
    return to_polars(data, "the frame") if isinstance(data, pa.Table) else None


def open_frame(data: Any, name: str) -> Frame:
    pandas = sys.modules.get("pandas")  # it is optional, and whoever holds a pandas frame has imported it
    if isinstance(data, pl.DataFrame):
        return PolarsFrame(data, name)
    if isinstance(data, pl.LazyFrame):
        return LazyPolarsFrame(data, name)
    if isinstance(data, pa.Table):
        return ArrowFrame(data, name)
    if pandas and isinstance(data, pandas.DataFrame):
        return PandasFrame(data, name)
    raise Error(
        f"{name}: cannot read a {type(data).__name__}. Give a path, a list of paths, a Polars or pandas frame, or an "
        "Arrow table."
    )
