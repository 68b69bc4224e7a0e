"""Sinks that do not depend on the format: finished records, and rows in shuffled order."""

import pickle

import numpy as np
import pyarrow as pa

from sampkit.core.arrays import Array, members
from sampkit.core.arrow import take
from sampkit.core.draws import Draws
from sampkit.core.executor import ordered_map
from sampkit.core.sorting import stable_order
from sampkit.io.formats.interface import Sink
from sampkit.storage.output_stream import Output
from sampkit.storage.spans import Span, Spool

_SHUFFLE_BITS = 6
_WORTH_THREADS = 1 << 20


class MemorySink:
    def __init__(self) -> None:
        self.tables: list[pa.Table] = []

    def write(self, rows: pa.Table) -> None:
        self.tables.append(rows)

    def close(self) -> None:
        pass


class RecordSink:
    """Takes tables of one column, which holds each row's bytes."""

    def __init__(self, output: Output, header: bytes) -> None:
        self._output, self._stream, self._header = output, output.compressing(), header

    def write(self, rows: pa.Table) -> None:
        self._stream.write(self._header)  # It waits for rows, so that an early error leaves stdout empty.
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


class ShuffledSink:
    """Sorts rows by a draw each. They wait on disk in buckets, so each thread holds a 64th of them at a time."""

    def __init__(self, inner: Sink, draws: Draws) -> None:
        self._inner, self._draws, self._rows = inner, draws, 0
        self._spool = Spool()
        self._buckets: list[list[Span]] = [[] for _ in range(1 << _SHUFFLE_BITS)]

    def write(self, rows: pa.Table) -> None:
        if not rows.num_rows:
            return self._inner.write(rows)
        draws = self._draws.bits(self._rows, self._rows + rows.num_rows)
        self._rows += rows.num_rows
        top = (draws >> (64 - _SHUFFLE_BITS)).astype(np.uint8)

        def save(bucket: tuple[list[Span], Array]) -> None:
            saved, chosen = bucket
            if len(chosen):
                saved.append(self._spool.write(pickle.dumps((draws[chosen], take(rows, chosen)), protocol=5)))

        threads = None if rows.get_total_buffer_size() > _WORTH_THREADS else 1
        list(ordered_map(save, zip(self._buckets, members(top, len(self._buckets))), threads, ahead=len(self._buckets)))

    def close(self) -> None:
        for rows in ordered_map(_in_order_of_draws, filter(None, self._buckets)):
            self._inner.write(rows)
        self._inner.close()


def _in_order_of_draws(bucket: list[Span]) -> pa.Table:
    draws, tables = zip(*(pickle.loads(span.read()) for span in bucket))
    return take(pa.concat_tables(tables), stable_order(np.concatenate(draws)))
