"""Parquet through Polars, which encodes one file on all cores. It changes some types, so it gets only the others."""

import base64
import io
import queue
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from sampkit.core.errors import Error
from sampkit.storage.output_stream import Output

_CODECS: dict[str, Any] = {"none": "uncompressed", "snappy": "snappy", "zstd": "zstd", "lz4": "lz4", "gzip": "gzip"}
_ZSTD_LEVEL = 2
_MOST_GROUP_ROWS = 1 << 17
_MOST_COLUMNS = 100  # With more, Polars takes longer than Arrow does, and twice the memory.
_PATIENCE = 0.02  # After so many seconds, each side looks whether the other has given up.


def suits_polars(schema: pa.Schema, codec: str) -> bool:
    """Whether every reader then finds the names, types and metadata that Arrow would have written."""
    try:
        has_nul = "\0" in "".join([*schema.names, *_footer_of(schema)])
    except UnicodeDecodeError:
        return False
    are_named_apart = len({*schema.names} - {""}) == len(schema)
    are_plain = all(field.nullable and not field.metadata and _keeps_its_type(field.type) for field in schema)
    return (
        are_plain and are_named_apart and not has_nul and codec.lower() in _CODECS and 0 < len(schema) <= _MOST_COLUMNS
    )


def _footer_of(schema: pa.Schema) -> dict[str, str]:
    """Arrow's own schema among these keys tells its readers the very types."""
    keys = {key.decode(): value.decode() for key, value in (schema.metadata or {}).items()}
    return keys | {"ARROW:schema": base64.b64encode(schema.serialize()).decode()}


def _keeps_its_type(kind: pa.DataType) -> bool:
    if pa.types.is_timestamp(kind):
        return kind.unit != "s" and kind.tz in (None, "UTC")
    plain = (pa.float32(), pa.float64(), pa.bool_(), pa.date32(), pa.string(), pa.large_string())
    return bool(pa.types.is_integer(kind) or kind in plain)


class PolarsWriter:
    """Polars asks for rows, where a sink is handed them, so it runs on a thread behind a queue."""

    def __init__(self, output: Output, first: pa.Table, codec: str) -> None:
        self._output, self._done = _Relay(output), Future[None]()
        self._waiting: queue.Queue[pa.Table | None] = queue.Queue(1)
        output.writer = Thread(target=self._run, args=(first.schema, first.num_rows, _CODECS[codec.lower()]))
        output.writer.start()

    def write_table(self, rows: pa.Table | None) -> None:
        while not self._done.done():
            with suppress(queue.Full):
                return self._waiting.put(rows, timeout=_PATIENCE)
        self._done.result()

    def close(self) -> None:
        self.write_table(None)
        self._done.result()

    def _frames(self, *asked: object) -> Iterator[pl.DataFrame]:
        while not self._output.target.closed:
            with suppress(queue.Empty):
                if (rows := self._waiting.get(timeout=_PATIENCE)) is None:
                    return
                yield pl.DataFrame(rows)

    def _run(self, schema: pa.Schema, rows: int, codec: Any) -> None:
        try:
            register_io_source(self._frames, schema=pl.Schema(schema)).sink_parquet(
                self._output,  # type: ignore[call-overload]
                compression=codec,
                compression_level=_ZSTD_LEVEL if codec == "zstd" else None,
                row_group_size=min(max(rows, 1), _MOST_GROUP_ROWS),
                metadata=_footer_of(schema),
            )
            self._done.set_result(None)
        except BaseException as error:
            self._done.set_exception(self._output.failure or error)


class _Relay(io.RawIOBase):
    """Keeps the error of a failed write, which Polars would put in its own words."""

    def __init__(self, target: Output) -> None:
        self.target = target
        self.failure: Exception | None = None

    def write(self, data: Any) -> int:
        try:
            return self.target.write(data)
        except (Error, OSError) as error:
            self.failure = error
            raise
