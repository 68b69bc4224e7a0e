"""Rows as typed columns, for the formats and frames that have them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrow import take, value_bytes
from sampkit.core.errors import Error, quoted
from sampkit.io.blocks import Block
from sampkit.io.chunks import TypedChunk
from sampkit.io.formats.interface import Added, Encoder, Picker, Sink
from sampkit.io.formats.sinks import MemorySink
from sampkit.io.lossless import Typing
from sampkit.io.metadata import with_added
from sampkit.io.table import Dataset
from sampkit.storage.output_stream import Output

BATCH_BYTES, _WIDE = 8 << 20, 100


class TypedEncoder(Encoder):
    """Rows as typed columns: the input's own, or those that `typing` finds for text."""

    def __init__(self, dataset: Dataset, typing: Typing, indices: bool = False, nullable: Sequence[int] = ()) -> None:
        self._indices, self._typing = indices, typing
        self.schema = pa.schema([("row", pa.int64())]) if indices else _schema(dataset, typing)
        for column in nullable:
            self.schema = self.schema.set(column, self.schema.field(column).with_nullable(True))

    def picker(self, block: Block) -> Picker:
        if self._indices:
            return lambda rows, added: self.from_cells([pl.Series(block.numbers(rows))], added)
        if isinstance(block.chunk, TypedChunk):
            stored = block.arrow(range(len(self.schema)))
            if stored.schema.equals(self.schema, check_metadata=True):
                return lambda rows, added: append_columns(take(stored, block.in_chunk(rows)), added)
            return lambda rows, added: self.from_cells(take(stored, block.in_chunk(rows)).columns, added)
        whole = self.from_cells(block.cells_as(list(map(self._typing.read_as, self.schema.types))), {})
        return lambda rows, added: append_columns(take(whole, rows), added)

    def from_cells(self, cells: Sequence[pl.Series | pa.ChunkedArray], added: Added) -> pa.Table:
        """Columns that are Arrow already keep their values."""
        arrays = [
            self._typing.convert(column, kind) if isinstance(column, pl.Series) else column
            for column, kind in zip(cells, self.schema.types)
        ]
        return append_columns(pa.Table.from_arrays(arrays, schema=self.schema), added)

    def sink(self, output: Output, added: Sequence[str]) -> Sink:
        """The rows stay in memory, unless a format says otherwise."""
        return MemorySink()


def _schema(dataset: Dataset, typing: Typing) -> pa.Schema:
    return pa.schema(zip(dataset.names, typing.types(dataset))) if dataset.schema is None else dataset.schema


def refuse_lost_types(dataset: Dataset) -> None:
    for file in dataset.files:
        for name, kind in file.unwritable.items():
            if dataset.shapes[0].is_narrowed and name not in dataset.names:
                continue
            raise Error(
                f"{file.name}: column {quoted(name)} has the type {kind}, which would be written as plain bytes. "
                "Convert it first, or use `indices` to list the rows."
            )


def append_columns(table: pa.Table, added: Added) -> pa.Table:
    width = table.num_columns
    for name, column in added.items():
        table = table.append_column(name, column.to_arrow())
    return table.replace_schema_metadata(with_added(table.schema, width).metadata) if added else table


def to_polars(table: pa.Table, name: str) -> pl.DataFrame:
    if repeated := [column for column, count in Counter(table.column_names).items() if count > 1]:
        raise Error(
            f"{name} has two columns {quoted(repeated[0])}, and a frame cannot. Rename one, or add `output=...`."
        )
    columns = []
    for field, cells in zip(table.schema, table.columns):
        if pa.types.is_timestamp(field.type) and (field.type.tz or "").startswith(("+", "-")):
            cells = cells.cast(pa.timestamp(field.type.unit, "UTC"))  # Polars knows no zone such as +05:30.
        columns.append(pl.Series(field.name, cells))
    return pl.DataFrame({column.name: column for column in columns})


class BatchedSink(ABC):
    """Batches end where the rows say, so the bytes do not depend on how the input was cut.

    A write, even of no rows, sets the schema.
    """

    def __init__(self, output: Output) -> None:
        self._output = output
        self._schema: pa.Schema | None = None
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    @property
    def _cuts_its_own_batches(self) -> bool:
        return False

    @abstractmethod
    def _write_batch(self, rows: pa.Table) -> None:
        """The last may be empty."""

    @abstractmethod
    def _finish(self) -> None: ...

    def write(self, rows: pa.Table) -> None:
        self._schema = rows.schema
        self._output.rows += rows.num_rows
        if self._cuts_its_own_batches:
            if self._waiting:
                self._flush()
            return self._write_batch(rows)
        full = BATCH_BYTES * (2 if rows.num_columns > _WIDE else 1)  # Each column of each batch has its own cost.
        for batch in rows.to_batches():
            sizes = np.broadcast_to(sum(map(value_bytes, batch.columns)), batch.num_rows)
            while batch.num_rows:
                running = self._waiting_bytes + np.cumsum(sizes)
                taken = min(int(np.searchsorted(running, full)) + 1, batch.num_rows)
                self._waiting.append(batch.slice(0, taken))
                self._waiting_bytes = int(running[taken - 1])
                if self._waiting_bytes >= full:
                    self._flush()
                batch, sizes = batch.slice(taken), sizes[taken:]

    def _flush(self) -> None:
        self._write_batch(pa.Table.from_batches(self._waiting, self._schema).combine_chunks())
        self._waiting, self._waiting_bytes = [], 0

    def close(self) -> None:
        self._flush()
        self._finish()
        self._output.close()
