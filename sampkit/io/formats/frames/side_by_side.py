"""A frame with arrays that a caller gave in place of its columns' names."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.io.formats.frames.array_frame import ArrayFrame
from sampkit.io.formats.frames.frame import Frame, FrameChunk
from sampkit.io.formats.interface import Added


class SideBySide(Frame):
    """The arrays' columns come last. Rows come back without them, or with `gives_both` as (rows, first array)."""

    def __init__(self, frame: Frame, arrays: ArrayFrame, gives_both: bool = False) -> None:
        self._frame, self._arrays, self._gives_both = frame, arrays, gives_both
        self.name, self.names = frame.name, [*frame.names, *arrays.names]
        self._chunks = [
            FrameChunk(
                self.name,
                (len(frame.names), chunk, arrays.chunk(chunk.start, chunk.start + chunk.rows)),
                _to_arrow,
                chunk.start,
                chunk.rows,
            )
            for chunk in frame.pieces()
        ]

    @cached_property
    def schema(self) -> pa.Schema:  # type: ignore[override]
        return pa.schema([*(self._frame.schema or ()), *self._arrays.schema])

    def with_index(self, columns: Sequence[int]) -> list[int]:
        return [*self._frame.with_index(self._own(columns)), *range(len(self._frame.names), len(self.names))]

    def own_columns(self) -> int:
        return self._frame.own_columns()

    def _own(self, columns: Sequence[int]) -> list[int]:
        return [column for column in columns if column < len(self._frame.names)]

    def only(self, columns: Sequence[int]) -> "SideBySide":
        return SideBySide(self._frame.only(self._own(columns)), self._arrays, self._gives_both)

    def take(self, rows: Array, added: Added) -> tuple[Any, Any]:
        return self._frame.take(rows, added), self._arrays.take(rows, {}) if self._gives_both else {}

    def extend(self, taken: tuple[Any, Any], new: pa.Table, sources: Array) -> tuple[Any, Any]:
        given = range(len(self._frame.names), len(self.names))
        others = [column for column in range(new.num_columns) if column not in given]
        return (
            self._frame.extend(taken[0], new.select(others), sources),
            self._arrays.extend(taken[1], new.select(list(given)), sources),
        )

    def reorder(self, taken: tuple[Any, Any], order: Array) -> tuple[Any, Any]:
        return self._frame.reorder(taken[0], order), self._arrays.reorder(taken[1], order)

    def of_columns(self, columns: Added) -> tuple[Any, Any]:
        return self._frame.of_columns(columns), {}

    def finish(self, taken: tuple[Any, Any]) -> Any:
        rows = self._frame.finish(taken[0])
        return (rows, *taken[1].values()) if taken[1] else rows

    def pandas_index(self) -> Any:
        return self._frame.pandas_index()


def _to_arrow(cells: tuple[int, FrameChunk, FrameChunk], columns: Sequence[int]) -> pa.Table:
    width, left, right = cells
    own, given = [each for each in columns if each < width], [each - width for each in columns if each >= width]
    tables = [chunk.arrow(some) for chunk, some in ((left, own), (right, given)) if some]
    return pa.Table.from_arrays(
        [column for table in tables for column in table.columns],
        schema=pa.schema(field for table in tables for field in table.schema),
    )
