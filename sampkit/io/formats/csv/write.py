"""Rows as delimited text. Where the separator stays the same, they are the input's own bytes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from sampkit.io.arrow import take
from sampkit.io.blocks import Block
from sampkit.io.commit import Output
from sampkit.io.formats.csv.records import join_cells
from sampkit.io.formats.csv.regular import record_offsets
from sampkit.io.formats.interface import Added, Chunk, Encoder, Picker, Sink, Target
from sampkit.io.sinks import RecordSink
from sampkit.io.table import Dataset
from sampkit.io.values import as_text


class RecordChunk(Chunk):
    """A chunk whose rows can be copied without being parsed."""

    @property
    @abstractmethod
    def delimiter(self) -> str: ...

    @abstractmethod
    def records(self) -> bytes:
        """Regular records, each ending in LF."""


@dataclass(frozen=True)
class CsvTarget(Target):
    delimiter: str
    header: bytes | None = None  # as an input file has it
    has_header: bool = True

    is_text = True

    @property
    def ending(self) -> str:
        return "tsv" if self.delimiter == "\t" else "csv"

    def encoder(self, dataset: Dataset, indices: bool = False, nullable: Sequence[int] = ()) -> Encoder:
        return CsvEncoder(dataset, self.delimiter, indices)


def _as_column(data: bytes, rows: int) -> pa.Table:
    buffers = [None, pa.py_buffer(record_offsets(data, rows)), pa.py_buffer(data)]
    return pa.Table.from_arrays([pa.Array.from_buffers(pa.large_binary(), rows, buffers)], ["record"])


class CsvEncoder(Encoder):
    """Gives tables of one column, which holds finished records."""

    def __init__(self, dataset: Dataset, delimiter: str, indices: bool) -> None:
        self._delimiter, self._indices = delimiter, indices
        self._names, self._decimal_comma = dataset.names, dataset.spelling.decimal_comma
        self._input, self._stored = dataset.files[0].target(), len(dataset.files[0].names)

    def sink(self, output: Output, added: Sequence[str]) -> Sink:
        return RecordSink(output, self._header(added))

    def _header(self, added: Sequence[str]) -> bytes:
        delimiter, own = self._delimiter, self._input
        if self._indices:
            return join_cells(["row", *added], delimiter).encode() + b"\n"
        if isinstance(own, CsvTarget) and not own.has_header:
            return b""
        if isinstance(own, CsvTarget) and own.delimiter == delimiter and own.header:
            rest = [join_cells([name], delimiter).encode() for name in (*self._names[self._stored :], *added)]
            return delimiter.encode().join([own.header, *rest]) + b"\n"
        return join_cells([*self._names, *added], delimiter).encode() + b"\n"

    def picker(self, block: Block) -> Picker:
        chunk = block.chunk
        if self._indices:
            return lambda rows, added: self.from_cells([pl.Series(block.numbers(rows))], added)
        if isinstance(chunk, RecordChunk) and chunk.delimiter == self._delimiter and not block.folder_values:
            records = _as_column(chunk.records(), chunk.rows)
            return lambda rows, added: self._append(take(records, block.in_chunk(rows)), added)
        cells = block.cells(range(len(self._names)))
        return lambda rows, added: self.from_cells([column.gather(rows) for column in cells], added)

    def from_cells(self, cells: Sequence[pl.Series], added: Added) -> pa.Table:
        columns = [self._text(column) for column in (*cells, *added.values())]
        if len(columns) == 1:
            columns[0] = columns[0].fill_null("")  # written as "", since a blank line is no row
        buffer = pa.BufferOutputStream()
        frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
        frame.write_csv(buffer, include_header=False, separator=self._delimiter)
        return _as_column(bytes(buffer.getvalue()), frame.height)

    def _text(self, column: pl.Series) -> pl.Series:
        if column.dtype.is_float() and self._decimal_comma:
            return as_text(column).str.replace(".", ",", literal=True)
        return column if column.dtype.is_integer() else as_text(column)

    def _append(self, records: pa.Table, added: Added) -> pa.Table:
        if not added or not records.num_rows:
            return records
        import pyarrow.compute as pc

        # The empty first cell of each ending brings the separator.
        nothing = pl.repeat(None, records.num_rows, dtype=pl.String, eager=True)
        endings = self.from_cells([nothing], added)
        glue = pc.binary_slice(endings[0][0], 0, 0)  # an empty scalar; pa.scalar would import pandas
        joined = pc.binary_join_element_wise(pc.binary_slice(records[0], 0, -1), endings[0], glue)
        return pa.Table.from_arrays([joined], ["record"])
