"""Rows as Parquet. Row groups end where the rows say, so the bytes do not depend on how the input was cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sampkit.io.arrow import value_bytes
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


class ParquetSink:
    """The first write, even of no rows, sets the schema."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._writer: Any = None
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    def write(self, rows: pa.Table) -> None:
        if not self._writer:
            import pyarrow.parquet as pq

            self._writer = pq.ParquetWriter(self._output, rows.schema)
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
        if self._waiting:
            self._writer.write_table(pa.Table.from_batches(self._waiting).combine_chunks())  # or pages follow chunks
        self._waiting, self._waiting_bytes = [], 0

    def close(self) -> None:
        self._flush()
        self._writer.close()
        self._output.close()
