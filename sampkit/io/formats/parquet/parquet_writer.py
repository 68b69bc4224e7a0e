"""Rows as Parquet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sampkit.core.errors import Error
from sampkit.io.chunks import Target
from sampkit.io.formats.interface import Sink
from sampkit.io.formats.typed import BatchedSink, TypedEncoder, refuse_lost_types
from sampkit.io.lossless import Typing
from sampkit.io.table import Dataset
from sampkit.storage.output_stream import Output


@dataclass(frozen=True)
class ParquetTarget(Target):
    codec: str = "snappy"

    @property
    def ending(self) -> str:
        return "parquet"


class ParquetEncoder(TypedEncoder):
    def __init__(self, dataset: Dataset, indices: bool, nullable: Sequence[int], codec: str) -> None:
        if not indices:
            refuse_lost_types(dataset)
        super().__init__(dataset, Typing(), indices, nullable)
        self._codec = codec

    def sink(self, output: Output, added: Sequence[str]) -> Sink:
        return ParquetSink(output, self._codec)


def _repetitive_columns(rows: pa.Table) -> list[str] | bool:
    """Those that are worth a dictionary. For numbers that seldom repeat, it costs both time and space."""
    if any(pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) for kind in rows.schema.types):
        return True  # Their leaves go by other names.
    head = rows.slice(0, 4096)
    return [
        name
        for name, cells in zip(head.column_names, head.columns)
        if cells.type not in (pa.int64(), pa.float64()) or len(pc.unique(cells)) < len(cells) / 2
    ]


class ParquetSink(BatchedSink):
    def __init__(self, output: Output, codec: str) -> None:
        super().__init__(output)
        self._codec = codec
        self._writer: Any = None

    def _write_batch(self, rows: pa.Table) -> None:
        import pyarrow.parquet as pq

        try:
            self._writer = self._writer or pq.ParquetWriter(
                self._output,
                rows.schema,
                compression=self._codec,
                use_dictionary=_repetitive_columns(rows),
                write_page_checksum=True,
                write_batch_size=1 << 15,
            )
            if rows.num_rows:
                self._writer.write_table(rows)
        except pa.ArrowNotImplementedError as error:
            raise Error(f"Parquet cannot hold one of the columns ({error}). Use `to='arrow'`.") from None

    def _finish(self) -> None:
        self._writer.close()
