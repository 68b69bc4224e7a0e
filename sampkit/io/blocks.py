"""The unit of work: some rows of a table that can be read alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.io import rules
from sampkit.io.formats.interface import Chunk, column_key
from sampkit.io.rules import Spelling
from sampkit.io.values import as_text


@dataclass(frozen=True, eq=False)
class Block:
    """The rows from `start` to `stop` of a table. Designs count rows this way; `numbers` is what users see."""

    chunk: Chunk
    width: int  # of its file
    folder_values: Sequence[str | None] = ()  # further columns, from folders named like zip=007
    dropped: Array | None = None  # the chunk's rows that lack a needed value
    start: int = 0
    first_number: int = 0

    @property
    def rows(self) -> int:
        return self.chunk.rows - (0 if self.dropped is None else len(self.dropped))

    @property
    def stop(self) -> int:
        return self.start + self.rows

    def in_chunk(self, rows: Array) -> Array:
        """The place of the block's rows in its chunk."""
        return rows if self.dropped is None else np.delete(np.arange(self.chunk.rows), self.dropped)[rows]

    def numbers(self, rows: Array) -> Array:
        """Row numbers as pandas would give them: dropped rows and rows of bare separators keep theirs."""
        rows = self.in_chunk(rows)
        numbers: Array = self.first_number + rows + np.searchsorted(self.chunk.gaps(), rows, "right")
        return numbers

    def place(self, row: int) -> str:
        return self.chunk.place(int(self.in_chunk(np.array(row))))

    def lazy(self, columns: Sequence[int] | None = None) -> pl.LazyFrame:
        """The cells of some columns, or of all. They are named by position: c0, c1..."""
        wanted = sorted(set(range(self.width + len(self.folder_values)) if columns is None else columns))
        stored = [column for column in wanted if column < self.width]
        frame = self.chunk.lazy(stored) if stored else pl.LazyFrame(height=self.chunk.rows)
        if len(stored) < len(wanted):
            values = {column_key(column): self.folder_values[column - self.width] for column in wanted[len(stored) :]}
            frame = frame.with_columns(pl.lit(value, pl.String).alias(key) for key, value in values.items())
        if self.dropped is not None:
            is_kept = ~pl.col("row").is_in(pl.Series(self.dropped, dtype=pl.get_index_type()).implode())
            frame = frame.with_row_index("row").filter(is_kept).drop("row")
        return frame

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        frame = self.lazy(columns).collect() if columns else pl.DataFrame()
        assert not columns or frame.height == self.rows
        return [frame[column_key(column)] for column in columns]

    def text(self, columns: Sequence[int]) -> list[pl.Series]:
        return [as_text(cells) for cells in self.cells(columns)]

    def without_missing(self, columns: Sequence[int], spelling: Spelling) -> "Block":
        frame = self.lazy(columns)
        tests = [spelling.is_missing(rules.text(pl.col(key), kind)) for key, kind in frame.collect_schema().items()]
        dropped = frame.select(pl.any_horizontal(tests).arg_true()).collect().to_series().to_numpy()
        return replace(self, dropped=dropped) if len(dropped) else self
