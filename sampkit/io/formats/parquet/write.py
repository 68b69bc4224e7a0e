"""Rows as Parquet. Row groups end where the rows say, so the bytes do not depend on how the input was cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sampkit.io.arrow import kernel, value_bytes
from sampkit.io.commit import Output
from sampkit.io.formats.interface import Encoder, Sink, Target
from sampkit.io.formats.typed import TypedEncoder
from sampkit.io.lossless import Typing
from sampkit.io.table import Dataset

ROW_GROUP_BYTES = 8 << 20


@dataclass(frozen=True)
class ParquetTarget(Target):
    @property
    def ending(self) -> str:
        return "parquet"

    def encoder(self, dataset: Dataset, indices: bool = False, nullable: Sequence[int] = ()) -> Encoder:
        return ParquetEncoder(dataset, Typing(), indices, nullable)


class ParquetEncoder(TypedEncoder):
    def sink(self, output: Output, added: Sequence[str]) -> Sink:
        return ParquetSink(output)


def _repetitive_columns(rows: pa.Table) -> list[str] | bool:
    """Those that are worth a dictionary. For numbers that seldom repeat, it costs both time and space."""
    if any(pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) for kind in rows.schema.types):
        return True  # their leaves go by other names
    head = rows.slice(0, 4096)
    return [
        name
        for name, cells in zip(head.column_names, head.columns)
        if cells.type not in (pa.int64(), pa.float64()) or len(kernel("unique", cells)) < len(cells) / 2
    ]


class ParquetSink:
    """A write, even of no rows, sets the schema."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._writer: Any = None
        self._schema: pa.Schema | None = None
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    def write(self, rows: pa.Table) -> None:
        self._schema = rows.schema
        self._output.rows += rows.num_rows
        for batch in rows.to_batches():
            sizes = np.broadcast_to(sum(map(value_bytes, batch.columns)), batch.num_rows)
            while batch.num_rows:
                running = self._waiting_bytes + np.cumsum(sizes)
                taken = min(int(np.searchsorted(running, ROW_GROUP_BYTES)) + 1, batch.num_rows)
                self._waiting.append(batch.slice(0, taken))
                self._waiting_bytes = int(running[taken - 1])
                if self._waiting_bytes >= ROW_GROUP_BYTES:
                    self._flush()
                batch, sizes = batch.slice(taken), sizes[taken:]

    def _flush(self) -> None:
        group = pa.Table.from_batches(self._waiting, self._schema).combine_chunks()  # or pages would follow chunks
        if not self._writer:
            import pyarrow.parquet as pq

            self._writer = pq.ParquetWriter(self._output, group.schema, use_dictionary=_repetitive_columns(group))
        if group.num_rows:
            self._writer.write_table(group)
        self._waiting, self._waiting_bytes = [], 0

    def close(self) -> None:
        self._flush()
        self._writer.close()
        self._output.close()
