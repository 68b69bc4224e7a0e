"""Arrow IPC, also called Feather: files and streams in, files out."""

import struct
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from sampkit.core.arrays import spans
from sampkit.core.arrow import one_array, take, value_bytes, without_dictionary_views
from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.io.chunks import File, Piece, Target, TypedChunk, block_bytes
from sampkit.io.formats.interface import Encoder, Format, Sink
from sampkit.io.formats.typed import BatchedSink, TypedEncoder, refuse_lost_types
from sampkit.io.lossless import Typing
from sampkit.io.metadata import with_ranges
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Dataset
from sampkit.storage.output_stream import Output
from sampkit.storage.sources import Source
from sampkit.storage.spans import Span, Spool

_HEAD = struct.Struct("qq")
_FILE, _STREAM = b"ARROW1", b"\xff\xff\xff\xff"


def _serialised(rows: pa.Table) -> pa.Buffer:
    buffer = pa.BufferOutputStream()
    with pa.ipc.new_stream(buffer, rows.schema) as stream:
        stream.write(rows)
    return buffer.getvalue()


def _loaded(span: Span) -> pa.Table:
    return pa.ipc.open_stream(span.read()).read_all()


@frozen
class ArrowChunk(TypedChunk):
    name: str
    span: Span
    start: int
    rows: int

    def arrow(self, columns: Sequence[int]) -> pa.Table:
        return _loaded(self.span).select(list(columns))

    def place(self, row: int) -> str:
        return f"{self.name} row {self.start + row + 1}"


class ArrowFile(File):
    """Its batches may be of any size, and a stream's cannot be found without reading it, so they are cut anew."""

    kind = "Arrow"

    def __init__(self, source: Source) -> None:
        self.name, self._chunks = source.name, list[ArrowChunk]()
        content, offset, start = source.converted(partial(_in_chunks, self.name)).content, 0, 0
        while offset < content.size:
            size, rows = _HEAD.unpack(content.read(offset, _HEAD.size))
            offset += _HEAD.size + size
            self._chunks.append(ArrowChunk(self.name, content.slice(offset - size, offset), start, rows))
            start += rows
        self.schema = _loaded(self._chunks.pop(0).span).schema
        self.names = self.schema.names

    def pieces(self) -> Sequence[Piece]:
        return self._chunks

    def target(self) -> Target:
        return ArrowTarget()


def _in_chunks(name: str, content: Span) -> Iterator[bytes | pa.Buffer]:
    """Each is a stream of its own, after its size and its rows. The first has none, and gives the schema."""
    try:
        stored, batches, rows = _open(content)
        stored = pa.schema([each.with_type(without_dictionary_views(each.type)) for each in stored], stored.metadata)
        batches = (batch if batch.schema.equals(stored) else batch.cast(stored) for batch in batches)
        (schema, ranges), start = with_ranges(stored, rows), 0
        for table in chain([pa.Table.from_batches([], stored)], _recut(batches, block_bytes(len(stored)))):
            labels = [first + step * np.arange(start, start + table.num_rows) for first, step in ranges.values()]
            columns = table.columns + [pl.Series(each).to_arrow() for each in labels]
            data = _serialised(pa.Table.from_arrays(columns, schema=schema))
            yield _HEAD.pack(data.size, table.num_rows)
            yield data
            start += table.num_rows
    except (pa.ArrowException, OSError) as error:
        raise Error(f"{name} is not readable Arrow ({error}). Fetch or write it again.") from None


def _open(content: Span) -> tuple[pa.Schema, Iterator[pa.RecordBatch], int]:
    """The rows are counted only if pandas may have stored an index by its length."""
    if content.read(0, len(_FILE)) != _FILE:
        schema = pa.ipc.open_stream(content.open()).schema
        return schema, _streamed(content), sum(map(len, _streamed(content))) if schema.pandas_metadata else 0
    if any(2 * _FILE in content.read(start, stop - start + 11) for start, stop in spans(content.size, 1 << 24)):
        raise pa.ArrowInvalid("it is several files in one")
    file = pa.ipc.open_file(content.open())
    numbers = range(file.num_record_batches)
    rows = sum(len(file.get_batch(number)) for number in numbers) if file.schema.pandas_metadata else 0
    return file.schema, map(file.get_batch, numbers), rows


def _streamed(content: Span) -> Iterator[pa.RecordBatch]:
    """Streams may follow each other, as after `cat`."""
    file, schema = content.open(), None
    while file.tell() < content.size:
        stream = pa.ipc.open_stream(file)
        if not stream.schema.equals(schema := schema or stream.schema):
            raise pa.ArrowInvalid("it is several streams with different columns")
        yield from stream


def _recut(batches: Iterator[pa.RecordBatch], size: int) -> Iterator[pa.Table]:
    """Into tables of about so many bytes, once decoded."""
    waiting, held = list[pa.RecordBatch](), 0
    for batch in filter(len, batches):
        batch.validate(full=True)
        per_row = int(np.mean(sum(value_bytes(column, decoded=True) for column in batch.columns))) + 1
        for first, last in spans(len(batch), max(1, size // per_row)):
            waiting += take(pa.Table.from_batches([batch[first:last]]), np.arange(last - first)).to_batches()
            held += per_row * (last - first)
            if held >= size / 2:
                yield pa.Table.from_batches(waiting).combine_chunks()
                waiting, held = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting).combine_chunks()


@frozen
class ArrowTarget(Target):
    @property
    def ending(self) -> str:
        return "arrow"


class ArrowEncoder(TypedEncoder):
    def sink(self, output: Output, added: Sequence[str]) -> Sink:
        return ArrowSink(output)


class ArrowSink(BatchedSink):
    """A file has one dictionary for a column, so batches that use any wait on disk until all of it is known."""

    def __init__(self, output: Output) -> None:
        super().__init__(output)
        self._writer: Any = None
        self._spool, self._held = Spool(), list[Span]()
        self._dictionaries: dict[int, pa.Array] = {}

    def _write_batch(self, rows: pa.Table) -> None:
        self._writer = self._writer or pa.ipc.new_file(self._output, rows.schema)
        if not rows.num_rows:
            return
        for place, column in enumerate(rows.columns):
            if pa.types.is_dictionary(column.type):
                values = one_array(column).dictionary
                known = self._dictionaries.get(place, values[:0])
                self._dictionaries[place] = pc.unique(pa.concat_arrays([known, values]))
        if self._dictionaries:
            self._held.append(self._spool.write(_serialised(rows)))
        else:
            self._put(rows)

    def _finish(self) -> None:
        for rows in map(_loaded, self._held):
            for place, values in self._dictionaries.items():
                column, field = one_array(rows[place]), rows.field(place)
                codes = pc.index_in(column.dictionary, values).take(column.indices).cast(field.type.index_type)
                rows = rows.set_column(
                    place, field, pa.DictionaryArray.from_arrays(codes, values, ordered=field.type.ordered)
                )
            self._put(rows)
        self._writer.close()

    def _put(self, rows: pa.Table) -> None:
        try:
            self._writer.write_table(rows)
        except pa.ArrowInvalid as error:
            raise Error(f"an Arrow file cannot hold one of the columns ({error}). Use `to='parquet'`.") from None


class Arrow(Format):
    endings = ("arrow", "feather", "ipc", "arrows")
    rank = 1

    def recognises(self, source: Source) -> bool:
        return source.content.read(0, 8).startswith((_FILE + b"\0", _STREAM))

    def open(self, source: Source, reading: ReadOptions) -> File:
        return ArrowFile(source)

    def target(self, ending: str, like: Target | None) -> Target:
        return ArrowTarget()

    def encoder(self, target: Target, dataset: Dataset, indices: bool, nullable: Sequence[int]) -> Encoder:
        if not indices:
            refuse_lost_types(dataset)
        return ArrowEncoder(dataset, Typing(), indices, nullable)
