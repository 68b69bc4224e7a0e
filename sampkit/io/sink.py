"""Writing encoded rows to one output, in their order or shuffled."""

import gzip
import pickle
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from sampkit.core.arrays import members
from sampkit.core.draws import Draws
from sampkit.io.commit import Output
from sampkit.io.encode import Encoder, TextEncoder, take
from sampkit.io.sources import Spool
from sampkit.io.targets import Format

_ROW_GROUP_BYTES = 8 << 20
_SHUFFLE_BITS = 6


class Sink(Protocol):
    def write(self, rows: pa.Table) -> None: ...
    def close(self) -> None: ...


class TextSink:
    def __init__(self, output: Output, header: bytes, compression: str | None) -> None:
        self._output, self._header = output, header
        self._stream: Any = output
        if compression == "gz":
            self._stream = gzip.GzipFile("", "wb", compresslevel=4, fileobj=output, mtime=0)
        elif compression == "zst":
            self._stream = pa.CompressedOutputStream(output, "zstd")

    def write(self, rows: pa.Table) -> None:
        self._stream.write(self._header)  # not before there are rows, so that an early error leaves stdout empty
        self._header = b""
        for records in rows[0].chunks:
            if len(records):
                _, offsets, data = records.buffers()
                bounds = np.frombuffer(offsets, np.int64)[[records.offset, records.offset + len(records)]]
                self._stream.write(data[bounds[0] : bounds[1]])
        self._output.rows += rows.num_rows

    def close(self) -> None:
        self._stream.write(self._header)
        self._stream.close()
        self._output.close()


class ParquetSink:
    """The first write, even of no rows, sets the schema."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._writer: Any = None
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = 0

    def write(self, rows: pa.Table) -> None:
        if not self._writer:
            import pyarrow.parquet as pq

            self._writer = pq.ParquetWriter(self._output, rows.schema)
        if rows.num_rows:
            self._waiting.append(rows)
            self._waiting_bytes += rows.get_total_buffer_size()
            self._output.rows += rows.num_rows
        if self._waiting_bytes > _ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.concat_tables(self._waiting))
        self._waiting, self._waiting_bytes = [], 0

    def close(self) -> None:
        self._flush()
        self._writer.close()
        self._output.close()


def open_sink(output: Output, encoder: Encoder, format: Format, added: Sequence[str]) -> Sink:
    if isinstance(encoder, TextEncoder):
        return TextSink(output, encoder.header(added), format.compression)
    return ParquetSink(output)


class ShuffledSink:
    """Sorts rows by a draw each. They wait on disk in buckets, so a 64th of them is in memory at a time."""

    def __init__(self, inner: Sink, draws: Draws) -> None:
        self._inner, self._draws, self._rows = inner, draws, 0
        self._spool = Spool()
        self._buckets: list[list[tuple[int, int]]] = [[] for _ in range(1 << _SHUFFLE_BITS)]

    def write(self, rows: pa.Table) -> None:
        if not rows.num_rows:
            return self._inner.write(rows)
        draws = self._draws.bits(self._rows, self._rows + rows.num_rows)
        self._rows += rows.num_rows
        top = (draws >> (64 - _SHUFFLE_BITS)).astype(np.uint8)
        for bucket, chosen in zip(self._buckets, members(top, len(self._buckets))):
            if len(chosen):
                data = pickle.dumps((draws[chosen], take(rows, chosen)))
                bucket.append((self._spool.write(data), len(data)))

    def close(self) -> None:
        for bucket in filter(None, self._buckets):
            draws, tables = zip(*(pickle.loads(self._spool.read(*place)) for place in bucket))
            self._inner.write(take(pa.concat_tables(tables), np.argsort(np.concatenate(draws))))
        self._inner.close()
