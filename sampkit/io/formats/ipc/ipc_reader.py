"""An Arrow file or stream as chunks: its own batches if they have about the size of a block, and else new ones."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import spans
from sampkit.core.arrow import as_binary, as_series, take, value_bytes, without_dictionary_views
from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.io.chunks import File, Piece, Target, TypedChunk, block_bytes
from sampkit.io.formats.interface import Encoder, Format
from sampkit.io.formats.ipc.ipc_writer import ArrowEncoder, ArrowTarget, deserialised, serialised
from sampkit.io.formats.typed import refuse_lost_types
from sampkit.io.lossless import Typing
from sampkit.io.metadata import with_ranges
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Dataset
from sampkit.storage.sources import Source
from sampkit.storage.spans import Span

_LEEWAY = 4  # A batch that is read as it is may be so many times as large as a block.
_HEAD = struct.Struct("qq")
_FILE, _STREAM = b"ARROW1", b"\xff\xff\xff\xff"


@frozen
class ArrowChunk(TypedChunk):
    name: str
    span: Span
    batch: int | None  # It is the number of one in a whole file. Without it, the span is a stream of this chunk alone.
    start: int
    rows: int

    def arrow(self, columns: Sequence[int]) -> pa.Table:
        if self.batch is None:
            return deserialised(self.span).select(list(columns))
        file = pa.ipc.open_file(self.span.open(), options=pa.ipc.IpcReadOptions(included_fields=list(columns)))
        return pa.Table.from_batches([file.get_batch(self.batch)]).select(range(len(columns)))

    def place(self, row: int) -> str:
        return f"{self.name} row {self.start + row + 1}"


class ArrowFile(File):
    kind = "Arrow"

    def __init__(self, source: Source) -> None:
        self.name = source.name
        with _naming_faults(source.name):
            if _is_a_file(source.content):
                _refuse_several_files(source)
            self.schema, self._chunks = _as_stored(source) or _cut_anew(source)
        self.names = self.schema.names

    def pieces(self) -> Sequence[Piece]:
        return self._chunks

    def target(self) -> Target:
        return ArrowTarget()


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise Error(f"{name} is not readable Arrow ({error}). Fetch or write it again.") from None


def _is_a_file(content: Span) -> bool:
    return content.read(0, len(_FILE)) == _FILE


def _refuse_several_files(source: Source) -> None:
    """After `cat`, one file's last bytes are followed by the next one's first."""
    stretches = (
        source.content.slice(start, stop + 2 * len(_FILE)) for start, stop in spans(source.content.size, 1 << 22)
    )
    if any(source.executor.map(_has_a_seam, stretches)):
        raise pa.ArrowInvalid("it is several files in one")


def _has_a_seam(stretch: Span) -> bool:
    return as_series(as_binary(stretch.read(), np.array([0, stretch.size]))).bin.contains(2 * _FILE).any()


def _as_stored(source: Source) -> tuple[pa.Schema, list[ArrowChunk]] | None:
    """None unless it is a file whose batches can be read as they are."""
    content = source.content
    if not _is_a_file(content):
        return None
    file = pa.ipc.open_file(content.open())
    size, batches = block_bytes(len(file.schema)), file.num_record_batches
    if not size / _LEEWAY**2 * batches <= content.size <= size * _LEEWAY * batches:
        return None
    if not _without_dictionary_views(file.schema).equals(file.schema):
        return None
    first = file.get_batch(0)
    first.validate(full=True)
    if _dictionary_bytes(first) > size / _LEEWAY**2:  # They are read again with each batch.
        return None
    take(pa.Table.from_batches([first]), np.arange(0))  # This fails for a type whose rows cannot be picked.
    chunks, start = [], 0
    for number, (rows, row_bytes) in enumerate(source.executor.map(partial(_checked, content), range(batches))):
        if rows * row_bytes > size * _LEEWAY:
            return None
        chunks += [ArrowChunk(source.name, content, number, start, rows)] if rows else []
        start += rows
    schema, ranges = with_ranges(file.schema, start)
    return None if ranges else (schema, chunks)


def _dictionary_bytes(batch: pa.RecordBatch) -> int:
    return sum(column.dictionary.nbytes for column in batch.columns if pa.types.is_dictionary(column.type))


def _checked(content: Span, number: int) -> tuple[int, int]:
    """A batch's rows, and the bytes of each."""
    batch = pa.ipc.open_file(content.open()).get_batch(number)
    return len(batch), _checked_row_bytes(batch) if len(batch) else 0


def _checked_row_bytes(batch: pa.RecordBatch) -> int:
    """The mean, once decoded."""
    batch.validate(full=True)
    return int(np.mean(sum(value_bytes(column, decoded=True) for column in batch.columns))) + 1


def _without_dictionary_views(schema: pa.Schema) -> pa.Schema:
    return pa.schema([each.with_type(without_dictionary_views(each.type)) for each in schema], schema.metadata)


def _cut_anew(source: Source) -> tuple[pa.Schema, list[ArrowChunk]]:
    content, offset, start, chunks = source.converted(partial(_in_chunks, source.name)).content, 0, 0, []
    while offset < content.size:
        size, rows = _HEAD.unpack(content.read(offset, _HEAD.size))
        offset += _HEAD.size + size
        chunks.append(ArrowChunk(source.name, content.slice(offset - size, offset), None, start, rows))
        start += rows
    return deserialised(chunks[0].span).schema, chunks[1:]


def _in_chunks(name: str, content: Span) -> Iterator[bytes | pa.Buffer]:
    """Each is a stream of its own, after its size and its rows. The first has none, and gives the schema."""
    with _naming_faults(name):
        stored, batches, rows = _open(content)
        stored = _without_dictionary_views(stored)
        batches = (batch if batch.schema.equals(stored) else batch.cast(stored) for batch in batches)
        (schema, ranges), start = with_ranges(stored, rows), 0
        for table in chain([pa.Table.from_batches([], stored)], _recut(batches, block_bytes(len(stored)))):
            labels = [first + step * np.arange(start, start + table.num_rows) for first, step in ranges.values()]
            columns = table.columns + [pl.Series(each).to_arrow() for each in labels]
            data = serialised(pa.Table.from_arrays(columns, schema=schema))
            yield _HEAD.pack(data.size, table.num_rows)
            yield data
            start += table.num_rows


def _open(content: Span) -> tuple[pa.Schema, Iterator[pa.RecordBatch], int]:
    """The rows are counted only if pandas may have stored an index by its length."""
    if not _is_a_file(content):
        schema = pa.ipc.open_stream(content.open()).schema
        return schema, _streamed(content), sum(map(len, _streamed(content))) if schema.pandas_metadata else 0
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
        per_row = _checked_row_bytes(batch)
        for first, last in spans(len(batch), max(1, size // per_row)):
            waiting += take(pa.Table.from_batches([batch[first:last]]), np.arange(last - first)).to_batches()
            held += per_row * (last - first)
            if held >= size / 2:
                yield pa.Table.from_batches(waiting).combine_chunks()
                waiting, held = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting).combine_chunks()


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
