"""Polars frames, eager and lazy."""

import copy
import io
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.errors import Error, quoted
from sampkit.core.sorting import stable_order
from sampkit.io.formats.frames.frame import Frame, FrameChunk
from sampkit.io.formats.interface import Added
from sampkit.storage.spans import Span, Spool

_LONG, _LARGE_SHARE = 1 << 17, 0.15


class _EagerChunk(FrameChunk):
    def first(self, rows: int) -> "_EagerChunk":
        return replace(self, cells=self.cells.head(rows), rows=min(rows, self.rows))

    def own_cells(self, column: int, path: Sequence[str]) -> pl.Series | None:
        cells: pl.Series = self.cells.to_series(column).alias("")  # Polars might take its name for a pattern.
        return cells if cells.dtype in (pl.String, pl.Boolean, pl.Float64, pl.Int64, pl.Int32, pl.Int8) else None


class PolarsFrame(Frame):
    def __init__(self, frame: pl.DataFrame, name: str) -> None:
        self.name, self.names, self._frame = name, frame.columns, frame.clone()
        self._chunks = [_EagerChunk(name, frame[a:b], _to_arrow, a, b - a) for a, b in self._spans(frame.height)]

    @cached_property
    def schema(self) -> pa.Schema:  # type: ignore[override]
        return _to_arrow(self._frame.head(0), range(len(self.names))).schema

    def only(self, columns: Sequence[int]) -> "PolarsFrame":
        narrowed = copy.copy(self)
        narrowed._frame = self._frame[:, list(columns)]
        return narrowed

    def take(self, rows: Array, added: Added) -> pl.DataFrame:
        return self._rows(rows).with_columns(cells.alias(name) for name, cells in added.items())

    def _rows(self, rows: Array) -> pl.DataFrame:
        return self._frame[rows]

    def where(self, marks: Array) -> Any:
        """Filtering reads every row, so it pays only for a large share of a long frame. A single run is sliced."""
        count, first = int(np.count_nonzero(marks)), int(marks.argmax())
        if self._frame.height <= _LONG or count < len(marks) * _LARGE_SHARE:
            return super().where(marks)
        if marks[first : first + count].all():
            return self._frame.slice(first, count)
        is_kept = pl.Series(marks)
        return pl.DataFrame({cells.name: cells.filter(is_kept) for cells in self._frame})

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
                    self._chunks.append(
                        FrameChunk(name, spool.write(buffer.getvalue()), _spooled_to_arrow, start + first, last - first)
                    )
                start += batch.height
        except pl.exceptions.PolarsError as error:
            raise Error(f"{name}: the lazy frame cannot be evaluated. Correct its query.", str(error)) from error

    def _rows(self, rows: Array) -> pl.DataFrame:
        order = stable_order(rows)
        ascending, parts = rows[order], [self._frame]
        for chunk in self._chunks:
            first, last = np.searchsorted(ascending, [chunk.start, chunk.start + chunk.rows])
            if first < last:
                batch = pl.read_ipc(chunk.cells.read())[self._frame.columns]
                parts.append(batch[ascending[first:last] - chunk.start])
        return pl.concat(parts)[np.argsort(order)]

    def finish(self, taken: pl.DataFrame) -> pl.LazyFrame:
        return taken.lazy()


def _to_arrow(frame: pl.DataFrame, columns: Sequence[int]) -> pa.Table:
    chosen = frame[:, list(columns)]
    for name, kind in chosen.schema.items():
        if any(word in repr(kind) for word in ("Object", "Int128")):
            raise Error(f"column {quoted(name)} has the type {kind}, which Arrow lacks. Cast it, or leave it out.")
    return chosen.to_arrow()


def _spooled_to_arrow(span: Span, columns: Sequence[int]) -> pa.Table:
    return _to_arrow(pl.read_ipc(span.read(), columns=list(columns)), range(len(columns)))
