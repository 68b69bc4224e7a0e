"""A Parquet file as chunks: its row groups, slices of those that are large, or runs of those that are small."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import spans
from sampkit.core.arrow import TEXT_TYPES
from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.io.chunks import File, Piece, Target, TypedChunk, block_bytes
from sampkit.io.formats.interface import Encoder, Format
from sampkit.io.formats.parquet.parquet_writer import ParquetEncoder, ParquetTarget
from sampkit.io.formats.parquet.row_groups import holds_codes, int96_unit, row_bytes, runs_of_groups
from sampkit.io.metadata import RangeIndexes, with_ranges
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Dataset
from sampkit.storage.sources import Source
from sampkit.storage.spans import Span

_BUFFERS_BYTES = 1 << 24  # Each column has its own buffer, and they share so much.
_LOST_TYPE = re.compile(r"field_id=-?\d+ (?P<name>.+) \((?P<kind>Interval|Variant|Geometry|Geography|BSON)\b")


@contextmanager
def _opened(name: str, span: Span, footer: Any = None, **options: Any) -> Iterator[Any]:
    import pyarrow.parquet as pq

    try:
        buffer = min(max(_BUFFERS_BYTES // max(footer.num_columns if footer else 1, 1), 1 << 14), 1 << 22)
        options = {"buffer_size": buffer, "page_checksum_verification": True, **options}
        yield pq.ParquetFile(span.open(), metadata=footer, **options)
    except (pa.ArrowException, OSError) as error:
        raise Error(f"{name} is not readable Parquet ({error}). Fetch or write it again.") from None


@frozen
class Decoder:
    """What it takes to read any row group of one file."""

    name: str
    span: Span
    footer: Any
    int96_unit: str
    stored: Sequence[str]  # The file names its columns so.
    texts: Collection[int]  # These columns are plain strings.
    ranges: RangeIndexes  # They become further columns.

    @cached_property
    def leaves(self) -> dict[int, int]:
        """For each column that is not nested, its place in a row group. Floats of 32 bits are left out."""
        schema = self.footer.schema
        leaves = {
            leaf.path: place for place in range(len(schema)) if (leaf := schema.column(place)).physical_type != "FLOAT"
        }
        is_plain = len(set(self.stored)) == len(self.stored)
        return {column: leaves[name] for column, name in enumerate(self.stored) if name in leaves and is_plain}

    def slices(self, groups: range, first: int, step: int, columns: Sequence[int]) -> Iterator[pa.Table]:
        """Some columns of some row groups, slice by slice. `first` is their first row."""
        # Arrow selects columns by name, and reads dots as paths.
        by_name = len(set(self.stored)) == len(self.stored) and not any("." in name for name in self.stored)
        names = [self.stored[column] for column in columns] if by_name and not self.ranges else None
        options = {"coerce_int96_timestamp_unit": self.int96_unit, "read_dictionary": self._coded(groups, columns)}
        # Fetching a row group ahead saves requests, but a large one of a local file would only take memory.
        is_fetched = self.span.store.is_remote or self.footer.row_group(groups[0]).num_rows <= step
        with _opened(self.name, self.span, self.footer, pre_buffer=is_fetched, **options) as reader:
            for table in _rebatched(reader.iter_batches(step, groups, names, use_threads=len(groups) == 1), step):
                for name, (start, stride) in self.ranges.items():
                    values = start + stride * np.arange(first, first + table.num_rows)
                    table = table.append_column(name, pl.Series(values).to_arrow())
                yield table.select(list(columns)) if names is None else table
                first += table.num_rows

    def _coded(self, groups: range, columns: Sequence[int]) -> list[int]:
        """The leaves of those texts that these row groups hold as codes."""
        abouts = [self.footer.row_group(group) for group in groups]
        leaves = (self.leaves[column] for column in columns if column in self.texts and column in self.leaves)
        return [leaf for leaf in leaves if all(holds_codes(about.column(leaf)) for about in abouts)]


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


@frozen
class ParquetChunk(TypedChunk):
    decoder: Decoder
    groups: range  # There is one, unless they are small.
    group_start: int
    step: int  # A slice has so many rows.
    index: int  # It counts the slices of its row group.
    rows: int
    loaded: tuple[Sequence[int], pa.Table] | None = field(default=None, repr=False)

    def arrow(self, columns: Sequence[int]) -> pa.Table:
        if self.loaded:
            places = {column: place for place, column in enumerate(self.loaded[0])}
            return self.loaded[1].select([places[column] for column in columns])
        return next(islice(self.decoder.slices(self.groups, self.group_start, self.step, columns), self.index, None))

    def place(self, row: int) -> str:
        return f"{self.decoder.name} row {self.group_start + self.index * self.step + row + 1}"

    def first(self, rows: int) -> "ParquetChunk":
        return self if self.index or self.loaded or self.rows <= rows else replace(self, step=rows, rows=rows)

    def ends(self, column: int) -> pl.Series | None:
        leaf = self.decoder.leaves.get(column)
        if leaf is None:
            return None
        found = [self.decoder.footer.row_group(group).column(leaf).statistics for group in self.groups]
        try:
            if not all(each and each.has_min_max for each in found):
                return None
            ends = pl.Series([min(each.min for each in found), max(each.max for each in found)])
        except (ValueError, OverflowError, TypeError, pa.ArrowException):  # Python has no such date.
            return None
        return None if ends.dtype in (pl.Binary, pl.Object) else ends

    def continues(self, previous: Piece) -> bool:
        return isinstance(previous, ParquetChunk) and (previous.decoder, previous.groups) == (self.decoder, self.groups)

    @staticmethod
    def in_turn(pieces: Sequence[Piece], columns: Sequence[int]) -> Iterator[Piece]:
        """A slice can only be reached by decoding those before it, so a large row group is decoded here, once."""
        chunks = {piece.index: piece for piece in pieces if isinstance(piece, ParquetChunk)}
        first = chunks[min(chunks)]
        tables = first.decoder.slices(first.groups, first.group_start, first.step, columns)
        for index, table in enumerate(islice(tables, max(chunks) + 1)):
            if index in chunks:
                yield replace(chunks[index], loaded=(columns, table))

    def unloaded(self) -> "ParquetChunk":
        return replace(self, loaded=None)


class ParquetFile(File):
    kind = "Parquet"

    def __init__(self, source: Source) -> None:
        self.name = source.name
        with _opened(source.name, source.content) as reader:
            footer = reader.metadata
        _refuse_several_files(source, footer)
        opened = partial(_opened, source.name, source.content, footer)
        leaves = [footer.schema.column(index) for index in range(footer.num_columns)]
        int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
        unit = int96_unit(opened, int96, source.name) if int96 else "us"
        with opened(coerce_int96_timestamp_unit=unit) as reader:
            stored = _with_all_it_says(reader.schema_arrow, footer, leaves)
        self.schema, ranges = with_ranges(stored, footer.num_rows)
        self.names = self.schema.names
        self.unwritable = {match["name"]: match["kind"] for match in _LOST_TYPE.finditer(str(footer.schema))}
        self._codec = footer.row_group(0).column(0).compression if footer.num_rows and leaves else "snappy"
        texts = {column for column, kind in enumerate(stored.types) if kind in TEXT_TYPES}
        self._decoder = Decoder(source.name, source.content, footer, unit, stored.names, texts, ranges)
        self._chunks, start = [], 0
        for groups, rows in runs_of_groups(footer, block_bytes(len(leaves))):
            step = rows
            if len(groups) == 1:
                step = max(1, block_bytes(len(leaves)) // row_bytes(opened, footer, groups[0]))
                step = rows if rows <= 3 * step else step  # Whole row groups are decoded side by side.
            for index, (first, last) in enumerate(spans(rows, step)):
                self._chunks.append(ParquetChunk(self._decoder, groups, start, step, index, last - first))
            start += rows

    def pieces(self) -> Sequence[Piece]:
        return self._chunks

    def target(self) -> Target:
        return ParquetTarget({"UNCOMPRESSED": "none", "LZ4_RAW": "lz4", "UNKNOWN": "lz4"}.get(self._codec, self._codec))


class Parquet(Format):
    endings = ("parquet", "pq")

    def recognises(self, source: Source) -> bool:
        head, content = source.content.read(0, 5), source.content
        return head.startswith(b"PAR1") and (head[4:5] < b" " or content.read(content.size - 4) == b"PAR1")

    def open(self, source: Source, reading: ReadOptions) -> File:
        return ParquetFile(source)

    def target(self, ending: str, like: Target | None) -> Target:
        return like if isinstance(like, ParquetTarget) else ParquetTarget()

    def encoder(self, target: Target, dataset: Dataset, indices: bool, nullable: Sequence[int]) -> Encoder:
        assert isinstance(target, ParquetTarget)
        return ParquetEncoder(dataset, indices, nullable, target.codec)


def _refuse_several_files(source: Source, footer: Any) -> None:
    """After `cat`, the last file's footer would be read with the first one's rows."""
    if footer.num_row_groups and footer.num_columns:
        last = footer.row_group(footer.num_row_groups - 1).column(footer.num_columns - 1)
        end = (last.dictionary_page_offset or last.data_page_offset) + last.total_compressed_size
        unused = source.content.size - footer.serialized_size - 8 - end
        if unused > end and b"PAR1PAR1" in source.content.read(end, min(unused, footer.serialized_size + (1 << 20))):
            raise Error(f"{source.name} is several Parquet files in one. Give them side by side, or their folder.")


def _with_all_it_says(schema: pa.Schema, footer: Any, leaves: Sequence[Any]) -> pa.Schema:
    """Arrow overlooks keys that were added to the footer later, and reads the text of an ENUM as bytes."""
    enums = {leaf.path for leaf in leaves if leaf.logical_type.type == "ENUM"}
    fields = [
        each.with_type(pa.string()) if each.name in enums and each.type == pa.binary() else each for each in schema
    ]
    keys = {key: value for key, value in (footer.metadata or {}).items() if key != b"ARROW:schema"}
    return pa.schema(fields, {**(schema.metadata or {}), **keys} or None)
