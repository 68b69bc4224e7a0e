"""A Parquet file as chunks: its row groups, or slices of those that are large."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.errors import Error
from sampkit.io.formats.interface import File, Format, Piece, Target, block_bytes
from sampkit.io.formats.parquet.write import ParquetTarget
from sampkit.io.formats.typed import TypedChunk, with_named_ranges
from sampkit.io.reading import Reading
from sampkit.io.sources import Source
from sampkit.io.stores import Span


@contextmanager
def _opened(name: str, span: Span, int96_unit: str, footer: Any = None) -> Iterator[Any]:
    import pyarrow.parquet as pq

    try:
        yield pq.ParquetFile(span.open(), metadata=footer, coerce_int96_timestamp_unit=int96_unit)
    except (pa.ArrowException, OSError) as error:
        raise Error(f"{name} is not readable Parquet ({error}). Write it again.") from None


@dataclass(frozen=True, eq=False)
class Decoder:
    """What it takes to read any row group of one file."""

    name: str
    span: Span
    footer: Any
    int96_unit: str
    stored: Sequence[str]  # the names of the columns in the file
    ranges: dict[str, tuple[int, int]]  # further columns, each as a start and a step
    slice_rows: int

    def slices(self, group: int, first: int, columns: Sequence[int]) -> Iterator[pa.Table]:
        """Some columns of a row group, slice by slice. `first` is the group's first row."""
        # Arrow selects columns by name, and reads dots as paths.
        by_name = len(set(self.stored)) == len(self.stored) and not any("." in name for name in self.stored)
        names = [self.stored[column] for column in columns] if by_name and not self.ranges else None
        with _opened(self.name, self.span, self.int96_unit, self.footer) as reader:
            for table in _rebatched(reader.iter_batches(self.slice_rows, [group], names), self.slice_rows):
                for name, (start, step) in self.ranges.items():
                    values = start + step * np.arange(first, first + table.num_rows)
                    table = table.append_column(name, pl.Series(values).to_arrow())
                yield table.select(list(columns)) if names is None else table
                first += table.num_rows


def _rebatched(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """Arrow may end a batch early, as where a dictionary changes."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        table = pa.Table.from_batches([*waiting, batch])
        if table.num_rows >= rows:
            yield table.slice(0, rows)
            table = table.slice(rows)
        waiting = table.to_batches() if table.num_rows else []
    if waiting:
        yield pa.Table.from_batches(waiting)


@dataclass(frozen=True, eq=False)
class ParquetChunk(TypedChunk):
    name: str
    decoder: Decoder
    group: int
    group_start: int
    index: int  # among the slices of its row group
    rows: int
    loaded: tuple[Sequence[int], pa.Table] | None = field(default=None, repr=False)

    def arrow(self, columns: Sequence[int]) -> pa.Table:
        if self.loaded:
            places = {column: place for place, column in enumerate(self.loaded[0])}
            return self.loaded[1].select([places[column] for column in columns])
        return next(islice(self.decoder.slices(self.group, self.group_start, columns), self.index, None))

    def place(self, row: int) -> str:
        return f"{self.name} row {self.group_start + self.index * self.decoder.slice_rows + row + 1}"

    def unloaded(self) -> "ParquetChunk":
        return replace(self, loaded=None)


class ParquetFile(File):
    def __init__(self, source: Source) -> None:
        self.name = source.name
        with _opened(source.name, source.content, "us") as reader:
            footer = reader.metadata
            leaves = [reader.schema.column(index) for index in range(len(reader.schema))]
            int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
            unit = "ns" if int96 and _fits_nanoseconds(reader, int96) else "us"
        with _opened(source.name, source.content, unit, footer) as reader:
            stored = reader.schema_arrow
        self.schema, ranges = with_named_ranges(stored, footer.num_rows)
        self.names = self.schema.names
        groups = [footer.row_group(index) for index in range(footer.num_row_groups)]
        row_bytes = max(4 * len(leaves), sum(group.total_byte_size for group in groups) // max(footer.num_rows, 1), 1)
        step = max(1, 2 * block_bytes(len(leaves)) // row_bytes)
        if step < (largest := max((group.num_rows for group in groups), default=0)) <= 2 * step:
            step = largest  # whole row groups are decoded side by side
        self._decoder = Decoder(source.name, source.content, footer, unit, stored.names, ranges, step)
        self._chunks, start = [], 0
        for number, group in enumerate(groups):
            for index, offset in enumerate(range(0, group.num_rows, step)):
                rows = min(step, group.num_rows - offset)
                self._chunks.append(ParquetChunk(self.name, self._decoder, number, start, index, rows))
            start += group.num_rows

    def pieces(self) -> Sequence[Piece]:
        return self._chunks

    def target(self) -> Target:
        return ParquetTarget()

    def in_turn(self, pieces: Iterable[Piece], columns: Sequence[int]) -> Iterator[Piece]:
        """A slice can only be reached by decoding those before it, so a large row group is decoded here, once."""
        chunks = (piece for piece in pieces if isinstance(piece, ParquetChunk))
        for (group, start), same in groupby(chunks, key=lambda chunk: (chunk.group, chunk.group_start)):
            slices = list(same)
            if len(slices) == 1 or not columns:
                yield from slices
            else:
                for chunk, table in zip(slices, self._decoder.slices(group, start, columns)):
                    yield replace(chunk, loaded=(columns, table))


class Parquet(Format):
    endings = ("parquet", "pq")

    def recognises(self, source: Source) -> bool:
        head, content = source.content.read(0, 5), source.content
        return head.startswith(b"PAR1") and (head[4:5] < b" " or content.read(content.size - 4) == b"PAR1")

    def open(self, source: Source, reading: Reading) -> File:
        return ParquetFile(source)

    def target(self, ending: str, like: Target | None) -> Target:
        return ParquetTarget()


def _fits_nanoseconds(reader: Any, columns: list[str]) -> bool:
    """INT96 has both the range of microseconds and the detail of nanoseconds; Arrow can give only one."""
    for arrow in reader.iter_batches(columns=columns):
        try:
            arrow.cast(pa.schema([(name, pa.timestamp("ns")) for name in arrow.schema.names]))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return False
    return True
