"""Rows as delimited text. Where the separator stays the same, they are the input's own bytes."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.arrow import as_binary, take
from sampkit.core.errors import Error, quoted
from sampkit.core.frozen import frozen
from sampkit.core.text import as_text
from sampkit.io.blocks import Block
from sampkit.io.cells import has_text
from sampkit.io.chunks import Target, TextChunk
from sampkit.io.formats.csv.records import join_cells
from sampkit.io.formats.csv.structure import record_offsets
from sampkit.io.formats.interface import Added, Encoder, Picker, Sink
from sampkit.io.formats.sinks import RecordSink
from sampkit.io.metadata import is_for_pandas_only
from sampkit.io.table import Dataset
from sampkit.storage.output_stream import Output

T = TypeVar("T")


class RecordChunk(TextChunk):
    """A chunk whose rows can be copied without being parsed."""

    @property
    @abstractmethod
    def delimiter(self) -> str: ...

    @property
    @abstractmethod
    def quotes(self) -> bool: ...

    @abstractmethod
    def records(self, is_kept: Array) -> tuple[bytes, Array]:
        """Regular records, each ending in LF, and marks on those that are kept. Some of the others may be left out."""


@frozen
class CsvTarget(Target):
    delimiter: str
    header: bytes | None = None  # An input file has it so.
    has_header: bool = True

    quotes: bool = True
    is_text, has_types = True, False

    @property
    def ending(self) -> str:
        return "tsv" if self.delimiter == "\t" else "csv"


class LinesTarget(CsvTarget):
    """Lines stay as they were. Any added cells follow them, after tabs."""

    @property
    def ending(self) -> str:
        return "txt"


def _as_column(data: bytes, rows: int) -> pa.Table:
    return pa.Table.from_arrays([as_binary(data, record_offsets(data, rows))], ["record"])


class CsvEncoder(Encoder):
    """Gives tables of one column, which holds finished records."""

    def __init__(self, dataset: Dataset, target: CsvTarget, indices: bool) -> None:
        delimiter, self._is_by_lines = target.delimiter, isinstance(target, LinesTarget)
        self._delimiter, self._indices = delimiter, indices
        self._names, self._decimal_comma = dataset.names, dataset.spelling.decimal_comma
        self._input, self._stored = dataset.files[0].target(), len(dataset.files[0].names)
        own, self._is_narrowed = self._input, dataset.shapes[0].is_narrowed
        self._quotes = not isinstance(own, CsvTarget) or own.quotes or own.delimiter != delimiter
        if isinstance(own, LinesTarget) and not self._is_by_lines:
            self._input, self._quotes = target, True
        fields = [] if indices else list(dataset.schema or ())
        self._left_out = {column for column, field in enumerate(fields) if is_for_pandas_only(field)}
        opaque = [field for field in fields if not has_text(field)]
        if opaque and not own.is_text:  # What is nested in JSON is written as JSON.
            raise Error(
                f"{dataset.name}: column {quoted(opaque[0].name)} ({opaque[0].type}) has a type that CSV cannot hold. "
                "Use `to='parquet'`."
            )

    def sink(self, output: Output, added: Sequence[str]) -> Sink:
        return RecordSink(output, self._header(added))

    def _header(self, added: Sequence[str]) -> bytes:
        delimiter, own = self._delimiter, self._input
        if self._indices:
            return join_cells(["row", *added], delimiter).encode() + b"\n"
        if isinstance(own, CsvTarget) and not own.has_header:
            return b""
        if isinstance(own, CsvTarget) and own.delimiter == delimiter and own.header and not self._is_narrowed:
            rest = [join_cells([name], delimiter).encode() for name in (*self._names[self._stored :], *added)]
            return delimiter.encode().join([own.header, *rest]) + b"\n"
        return join_cells([*self._kept(self._names), *added], delimiter).encode() + b"\n"

    def _kept(self, columns: Sequence[T]) -> list[T]:
        return [each for column, each in enumerate(columns) if column not in self._left_out]

    def picker(self, block: Block) -> Picker:
        chunk = block.chunk
        if self._indices:
            return lambda rows, added: self.from_cells([pl.Series(block.numbers(rows))], added)
        if (
            isinstance(chunk, RecordChunk)
            and block.shape.is_as_stored
            and (chunk.delimiter, chunk.quotes) == (self._delimiter, self._quotes)
        ):
            data, is_kept = chunk.records(block.marks())
            records, places = _as_column(data, len(is_kept)), np.flatnonzero(is_kept) if block.kept else None
            return lambda rows, added: self._append(take(records, rows if places is None else places[rows]), added)
        cells = block.cells(range(len(self._names)))
        return lambda rows, added: self.from_cells([column[rows] for column in cells], added)

    def from_cells(self, cells: Sequence[pl.Series], added: Added) -> pa.Table:
        columns = [self._text(column) for column in (*self._kept(cells), *added.values())]
        if not self._quotes and not self._is_by_lines:
            self._refuse_separators(columns)
        if len(columns) == 1:
            columns[0] = columns[0].fill_null("")  # It is written as "", since a blank line is no row.
        buffer = pa.BufferOutputStream()
        frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
        frame.write_csv(
            buffer, include_header=False, separator=self._delimiter, quote_style=None if self._quotes else "never"
        )
        return _as_column(bytes(buffer.getvalue()), frame.height)

    def _refuse_separators(self, columns: Sequence[pl.Series]) -> None:
        for column in columns:
            if column.dtype == pl.String and len(
                odd := column.filter(column.str.contains_any([self._delimiter, "\n", "\r"]))
            ):
                raise Error(f"{quoted(odd[0])} cannot be written without quotes. Choose another format with `to`.")

    def _text(self, column: pl.Series) -> pl.Series:
        if column.dtype.is_float() and self._decimal_comma:
            return as_text(column).str.replace(".", ",", literal=True)
        return column if column.dtype.is_integer() else as_text(column)

    def _append(self, records: pa.Table, added: Added) -> pa.Table:
        if not added or not records.num_rows:
            return records
        # The empty first cell of each ending brings the separator.
        nothing = pl.repeat(None, records.num_rows, dtype=pl.String, eager=True)
        endings = self.from_cells([nothing], added)
        import pyarrow.compute as pc

        glue = pc.binary_slice(endings[0][0], 0, 0)  # pa.scalar(b"") would import pandas.
        joined = pc.binary_join_element_wise(pc.binary_slice(records[0], 0, -1), endings[0], glue)
        return pa.Table.from_arrays([joined], ["record"])
