"""Arrow tables."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.arrow import take
from sampkit.io.formats.frames.frame import Frame, FrameChunk
from sampkit.io.formats.interface import Added
from sampkit.io.formats.typed import append_columns
from sampkit.io.metadata import with_ranges


class ArrowFrame(Frame):
    def __init__(self, table: pa.Table, name: str) -> None:
        schema, ranges = with_ranges(table.schema, table.num_rows)
        added = [pl.Series(start + step * np.arange(table.num_rows)).to_arrow() for start, step in ranges.values()]
        if added:
            table = pa.Table.from_arrays(table.columns + added, schema=schema)
        self.name, self.names, self.schema, self._table = name, table.column_names, table.schema, table
        self._chunks = [FrameChunk(name, table[a:b], _select, a, b - a) for a, b in self._spans(table.num_rows)]

    def only(self, columns: Sequence[int]) -> "ArrowFrame":
        return ArrowFrame(self._table.select(list(columns)).replace_schema_metadata(), self.name)

    def take(self, rows: Array, added: Added) -> pa.Table:
        return append_columns(take(self._table, rows), added)

    def extend(self, taken: pa.Table, new: pa.Table, sources: Array) -> pa.Table:
        return pa.concat_tables([taken.cast(new.schema), new])

    def reorder(self, taken: pa.Table, order: Array) -> pa.Table:
        return take(taken, order)

    def of_columns(self, columns: Added) -> pa.Table:
        return pl.DataFrame(columns).to_arrow()


def _select(table: pa.Table, columns: Sequence[int]) -> pa.Table:
    return table.select(list(columns))
