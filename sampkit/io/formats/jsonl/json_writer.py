"""Rows as JSON Lines. Those that came from JSON Lines are the input's own bytes."""

from collections import Counter
from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.arrow import as_series, one_array, take
from sampkit.core.errors import Error, quoted
from sampkit.core.frozen import frozen
from sampkit.io.blocks import Block
from sampkit.io.cells import as_cells, has_json, json_objects
from sampkit.io.chunks import Target
from sampkit.io.formats.interface import Added, Encoder, Picker, Sink
from sampkit.io.formats.jsonl.json_chunks import JsonChunk
from sampkit.io.formats.jsonl.json_members import with_only
from sampkit.io.formats.sinks import RecordSink
from sampkit.io.formats.typed import TypedEncoder
from sampkit.io.lossless import Typing
from sampkit.io.metadata import is_for_pandas_only
from sampkit.io.table import Dataset
from sampkit.storage.output_stream import Output


@frozen
class JsonTarget(Target):
    is_text = True

    @property
    def ending(self) -> str:
        return "jsonl"


class JsonEncoder(Encoder):
    """Gives tables of one column, which holds finished lines."""

    def __init__(self, dataset: Dataset, indices: bool, nullable: Sequence[int]) -> None:
        self._indices, self._names = indices, dataset.names
        self._typed = TypedEncoder(dataset, Typing(), indices, nullable)
        fields = self._typed.schema
        if repeated := [name for name, count in Counter(fields.names).items() if count > 1]:
            raise Error(f"{dataset.name} has two columns {quoted(repeated[0])}, and JSON cannot. Rename one.")
        if opaque := [field for field in fields if not has_json(field)]:
            raise Error(
                f"{dataset.name}: column {quoted(opaque[0].name)} ({opaque[0].type}) has no JSON form. "
                f"Use `to='parquet'`."
            )

    def sink(self, output: Output, added: Sequence[str]) -> Sink:
        return RecordSink(output, b"")

    def picker(self, block: Block) -> Picker:
        if self._indices or not isinstance(block.chunk, JsonChunk):
            pick = self._typed.picker(block)
            return lambda rows, added: _lines(pick(rows, added))
        if block.shape.is_narrowed:
            records = _as_records(with_only(block.chunk.lines(), block.chunk.keys.depth, self._names))
        else:
            records = pa.Table.from_arrays([block.chunk.records()], ["record"])

        def copy(rows: Array, added: Added) -> pa.Table:
            constants = {
                self._names[column]: pl.repeat(value, len(rows), dtype=pl.String, eager=True)
                for column, value in block.shape.constants.items()
            }
            return _with_keys(take(records, block.in_chunk(rows)), {**constants, **added})

        return copy

    def from_cells(self, cells: Sequence[pl.Series | pa.ChunkedArray], added: Added) -> pa.Table:
        return _lines(self._typed.from_cells(cells, added))


def _as_records(lines: pl.Series) -> pa.Table:
    return pa.Table.from_arrays([lines.cast(pl.Binary).to_arrow()], ["record"])


def _lines(rows: pa.Table) -> pa.Table:
    rows = rows.select([place for place, field in enumerate(rows.schema) if not is_for_pandas_only(field)])
    try:
        lines = json_objects(rows.column_names, list(map(one_array, rows.columns)), rows.num_rows, ending="\n")
    except OverflowError:
        for name, values in zip(rows.column_names, rows.columns):
            as_cells(values, name)  # It names the column whose date is beyond the calendar.
        raise
    return _as_records(lines)


def _with_keys(records: pa.Table, added: Added) -> pa.Table:
    if not added or not records.num_rows:
        return records
    members = json_objects(list(added), [cells.to_arrow() for cells in added.values()], records.num_rows).str.slice(1)
    opened = as_series(one_array(records[0])).cast(pl.String).str.strip_suffix("}\n")
    is_empty = opened.str.strip_chars_end() == "{"
    return _as_records(opened + members.zip_with(is_empty, "," + members) + "\n")
