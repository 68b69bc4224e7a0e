"""Rows as Parquet."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from sampkit.core.arrow import TEXT_TYPES, is_list, one_array
from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.io.chunks import Target
from sampkit.io.formats.interface import Sink
from sampkit.io.formats.parquet.polars_writer import PolarsWriter, suits_polars
from sampkit.io.formats.typed import BatchedSink, TypedEncoder, refuse_lost_types
from sampkit.io.lossless import Typing
from sampkit.io.table import Dataset
from sampkit.storage.output_stream import Output

_FIRST_LOOK = 4096


@frozen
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


def _repetitive_columns(rows: pa.Table) -> list[str]:
    """Those that are worth a dictionary. For values that seldom repeat, it costs both time and space."""
    head = rows.slice(0, _FIRST_LOOK if rows.num_columns <= 100 else _FIRST_LOOK // 8)
    leaves = (leaf for name, cells in zip(head.column_names, head.columns) for leaf in _leaves(name, one_array(cells)))
    return [path for path, cells in leaves if not _seldom_repeat(cells)]


def _leaves(path: str, cells: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """Parquet stores each as a column, under this path."""
    if isinstance(cells.type, pa.BaseExtensionType):
        yield from _leaves(path, cells.storage)
    elif pa.types.is_struct(cells.type):
        for field, child in zip(cells.type, cells.flatten()):
            yield from _leaves(f"{path}.{field.name}", child)
    elif pa.types.is_map(cells.type):
        yield from _leaves(f"{path}.key_value", cells.values[:_FIRST_LOOK])
    elif is_list(cells.type):
        yield from _leaves(f"{path}.list.element", cells.flatten()[:_FIRST_LOOK])
    else:
        yield path, cells


def _seldom_repeat(cells: pa.Array) -> bool:
    is_plain = pa.types.is_primitive(cells.type) or cells.type in TEXT_TYPES
    return bool(is_plain and cells.type != pa.float16() and len(cells.unique()) >= len(cells) / 2)


class ParquetSink(BatchedSink):
    def __init__(self, output: Output, codec: str) -> None:
        super().__init__(output)
        self._codec = codec
        self._writer: Any = None
        self._buffered: Any = None

    @property
    def _cuts_its_own_batches(self) -> bool:
        """Polars does, once the first has shown how many rows a row group should have."""
        return isinstance(self._writer, PolarsWriter)

    def _write_batch(self, rows: pa.Table) -> None:
        try:
            self._writer = self._writer or self._writer_for(rows)
            if rows.num_rows:
                self._writer.write_table(rows)
        except pa.ArrowNotImplementedError as error:
            raise Error(f"Parquet cannot hold one of the columns ({error}). Use `to='arrow'`.") from None

    def _writer_for(self, rows: pa.Table) -> Any:
        if suits_polars(rows.schema, self._codec):
            return PolarsWriter(self._output, rows, self._codec)
        import pyarrow.parquet as pq

        # Arrow writes each page by itself, and would wait for Python's lock each time.
        self._buffered = pa.BufferedOutputStream(pa.PythonFile(self._output, "w"), 1 << 20)
        return pq.ParquetWriter(
            self._buffered,
            rows.schema,
            compression=self._codec,
            use_dictionary=_repetitive_columns(rows),
            write_page_checksum=True,
            write_batch_size=1 << 15,
        )

    def _finish(self) -> None:
        self._writer.close()
        if self._buffered:
            self._buffered.close()
