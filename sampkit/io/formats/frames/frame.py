"""What all kinds of frame share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from sampkit.core.arrays import Array, marked_places, spans
from sampkit.core.frozen import frozen
from sampkit.io.chunks import File, Target, TypedChunk, block_bytes
from sampkit.io.formats.interface import Added
from sampkit.io.formats.parquet.parquet_writer import ParquetTarget

_MOST_ROWS = 1 << 18


@frozen
class FrameChunk(TypedChunk):
    name: str
    cells: Any  # The cells are a slice of the caller's frame, or the span in which a lazy frame's batch waits.
    to_arrow: Callable[[Any, Sequence[int]], pa.Table]  # It gives some columns of `cells`.
    start: int
    rows: int

    def arrow(self, columns: Sequence[int]) -> pa.Table:
        return self.to_arrow(self.cells, columns)

    def place(self, row: int) -> str:
        return f"{self.name} row {self.start + row}"


class Frame(File):
    """A caller's frame. Besides being read, it builds results of its own kind."""

    kind = "a frame"
    _chunks: list[FrameChunk]

    def pieces(self) -> Sequence[FrameChunk]:
        return self._chunks

    @property
    def rows(self) -> int:
        return sum(chunk.rows for chunk in self._chunks)

    def column(self, column: int) -> pa.ChunkedArray:
        return pa.concat_tables([chunk.arrow([column]) for chunk in self._chunks], promote_options="permissive")[0]

    def own_columns(self) -> int:
        """How many come before an index's levels and any arrays that were given beside it."""
        return len(self.names)

    def pandas_index(self) -> Any:
        return None

    def target(self) -> Target:
        return ParquetTarget()

    def _spans(self, rows: int) -> list[tuple[int, int]]:
        """Of about one size, so that no thread is left working alone."""
        width = max(len(self.names), 1)
        count = math.ceil(rows / max(1, min(block_bytes(width) // (2 * width), _MOST_ROWS)))
        return list(spans(rows, math.ceil(rows / count))) if rows else []

    def with_index(self, columns: Sequence[int]) -> list[int]:
        """These columns, and then any that stay with the rows whatever is chosen."""
        return list(columns)

    @abstractmethod
    def only(self, columns: Sequence[int]) -> "Frame": ...

    @abstractmethod
    def take(self, rows: Array, added: Added) -> Any:
        """These rows, which may repeat, with columns appended."""

    def where(self, marks: Array) -> Any:
        return self.take(marked_places(marks), {})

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
