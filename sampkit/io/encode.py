"""Turning a batch's chosen rows, and the columns added to them, into Arrow tables ready for a sink."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from sampkit.core.arrays import Array
from sampkit.io.formats.csv.read import TextBlock, TextFile
from sampkit.io.formats.csv.records import join_cells
from sampkit.io.formats.csv.regular import record_offsets
from sampkit.io.formats.parquet import ParquetBlock, ParquetFile
from sampkit.io.lossless import lossless_types, typed
from sampkit.io.table import Batch, Table
from sampkit.io.targets import Format
from sampkit.io.values import as_text

Added = Mapping[str, pl.Series]
Picker = Callable[[Array, Added], pa.Table]  # rows of one batch, with their added cells


def take(table: pa.Table, rows: Array) -> pa.Table:
    # Handed a NumPy array, Arrow would import pandas, which doubles the start-up time.
    indices = pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(np.ascontiguousarray(rows, np.int64))])
    try:
        return table.take(indices)
    except pa.ArrowNotImplementedError:  # view types have no take kernel
        plain = pa.schema([field.with_type(_without_views(field.type)) for field in table.schema])
        return table.cast(plain).take(indices).cast(table.schema)


def _without_views(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)


def _records(data: bytes, rows: int) -> pa.Table:
    buffers = [None, pa.py_buffer(record_offsets(data, rows)), pa.py_buffer(data)]
    return pa.Table.from_arrays([pa.Array.from_buffers(pa.large_binary(), rows, buffers)], ["record"])


class TextEncoder:
    """Rows as finished records. Where the separator stays the same, they are the input's own bytes."""

    def __init__(self, table: Table, delimiter: str, indices: bool) -> None:
        self._table, self._delimiter, self.indices = table, delimiter, indices

    def header(self, added: Sequence[str]) -> bytes:
        first, table = self._table.files[0], self._table
        if self.indices:
            return join_cells(["row", *added], self._delimiter).encode() + b"\n"
        if isinstance(first, TextFile) and first.dialect.header is None:
            return b""
        if isinstance(first, TextFile) and first.delimiter == self._delimiter and first.dialect.header:
            rest = [join_cells([name], self._delimiter).encode() for name in (*table.folder_names, *added)]
            return self._delimiter.encode().join([first.dialect.header, *rest]) + b"\n"
        return join_cells([*table.names, *added], self._delimiter).encode() + b"\n"

    def picker(self, batch: Batch) -> Picker:
        block = batch.block
        if self.indices:
            return lambda rows, added: self.from_text([pl.Series(batch.numbers(rows))], added)
        if isinstance(block, TextBlock) and block.file.delimiter == self._delimiter and not batch.folder_values:
            records = _records(block.data(), block.rows)
            return lambda rows, added: self._append(take(records, batch.in_block(rows)), added)
        cells = batch.cells(range(len(self._table.names)))
        return lambda rows, added: self.from_text([column.gather(rows) for column in cells], added)

    def from_text(self, cells: Sequence[pl.Series], added: Added) -> pa.Table:
        columns = [self._text(column) for column in (*cells, *added.values())]
        if len(columns) == 1:
            columns[0] = columns[0].fill_null("")  # written as "", since a blank line is no row
        return _records(self._csv(columns), len(columns[0]))

    def _text(self, column: pl.Series) -> pl.Series:
        if column.dtype.is_float() and self._table.spelling.decimal_comma:
            return as_text(column).str.replace(".", ",", literal=True)
        return column if column.dtype.is_integer() else as_text(column)

    def _csv(self, columns: Sequence[pl.Series]) -> bytes:
        buffer = pa.BufferOutputStream()
        frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
        frame.write_csv(buffer, include_header=False, separator=self._delimiter)
        return bytes(buffer.getvalue())

    def _append(self, records: pa.Table, added: Added) -> pa.Table:
        if not added or not records.num_rows:
            return records
        # The empty first cell of each ending brings the separator.
        nothing = pl.repeat(None, records.num_rows, dtype=pl.String, eager=True)
        endings = self.from_text([nothing], added)
        glue = pc.binary_slice(endings[0][0], 0, 0)  # an empty scalar; pa.scalar would import pandas
        joined = pc.binary_join_element_wise(pc.binary_slice(records[0], 0, -1), endings[0], glue)
        return pa.Table.from_arrays([joined], ["record"])


class ArrowEncoder:
    """Rows as typed columns: Parquet's own, or the types that a CSV's columns take without loss."""

    def __init__(self, table: Table, indices: bool, nullable: Sequence[int]) -> None:
        self.indices, first = indices, table.files[0]
        if indices:
            self.schema = pa.schema([("row", pa.int64())])
        elif isinstance(first, ParquetFile):
            schemas = [file.schema for file in table.files if isinstance(file, ParquetFile)]
            fields = [same[0].with_nullable(any(field.nullable for field in same)) for same in zip(*schemas)]
            self.schema = pa.schema(
                fields + [(name, pa.string()) for name in table.folder_names], first.schema.metadata
            )
        else:
            self.schema = pa.schema(zip(table.names, lossless_types(table)))
        for column in nullable:
            self.schema = self.schema.set(column, self.schema.field(column).with_nullable(True))

    def picker(self, batch: Batch) -> Picker:
        if self.indices:
            return lambda rows, added: self.from_text([pl.Series(batch.numbers(rows))], added)
        if isinstance(batch.block, ParquetBlock):
            folder = [pa.repeat(pa.scalar(value, pa.string()), batch.block.rows) for value in batch.folder_values]
            whole = pa.Table.from_arrays(batch.block.arrow.columns + folder, schema=self.schema)
            return lambda rows, added: _append_columns(take(whole, batch.in_block(rows)), added)
        whole = self.from_text(batch.cells(range(len(self.schema))), {})
        return lambda rows, added: _append_columns(take(whole, rows), added)

    def from_text(self, cells: Sequence[pl.Series | pa.ChunkedArray], added: Added) -> pa.Table:
        """Columns that are Arrow already keep their values."""
        arrays = [typed(c, kind) if isinstance(c, pl.Series) else c for c, kind in zip(cells, self.schema.types)]
        return _append_columns(pa.Table.from_arrays(arrays, schema=self.schema), added)


def _append_columns(table: pa.Table, added: Added) -> pa.Table:
    for name, column in added.items():
        column = column.cast(pl.Int64) if column.dtype.is_integer() else column
        table = table.append_column(name, column.to_arrow())
    return table


Encoder = TextEncoder | ArrowEncoder


def encoder_for(table: Table, format: Format, indices: bool = False, nullable: Sequence[int] = ()) -> Encoder:
    return TextEncoder(table, format.delimiter, indices) if format.delimiter else ArrowEncoder(table, indices, nullable)
