"""Rows as an Arrow file."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from sampkit.core.arrow import one_array, without_views
from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.io.chunks import Target
from sampkit.io.formats.interface import Sink
from sampkit.io.formats.typed import BatchedSink, TypedEncoder
from sampkit.storage.output_stream import Output
from sampkit.storage.spans import Span, Spool


def serialised(rows: pa.Table) -> pa.Buffer:
    buffer = pa.BufferOutputStream()
    with pa.ipc.new_stream(buffer, rows.schema) as stream:
        stream.write(rows)
    return buffer.getvalue()


def deserialised(span: Span) -> pa.Table:
    return pa.ipc.open_stream(span.read()).read_all()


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
                self._dictionaries[place] = pa.concat_arrays([known, values]).unique()
        if self._dictionaries:
            self._held.append(self._spool.write(serialised(rows)))
        else:
            self._put(rows)

    def _finish(self) -> None:
        import pyarrow.compute as pc

        for rows in map(deserialised, self._held):
            for place, values in self._dictionaries.items():
                column, field = one_array(rows[place]), rows.field(place)
                codes = pc.index_in(column.dictionary, values).take(column.indices).cast(field.type.index_type)
                rows = rows.set_column(
                    place, field, pa.DictionaryArray.from_arrays(codes, values, ordered=field.type.ordered)
                )
            self._put(rows)
        self._writer.close()

    def _put(self, rows: pa.Table) -> None:
        views = (pa.string_view(), pa.binary_view())
        plain = pa.schema(
            each.with_type(without_views(each.type)) if each.type in views else each for each in rows.schema
        )
        try:
            # Views are made anew, or their buffers would show how the input was cut.
            self._writer.write_table(rows if plain.equals(rows.schema) else rows.cast(plain).cast(rows.schema))
        except pa.ArrowInvalid as error:
            raise Error(f"an Arrow file cannot hold one of the columns ({error}). Use `to='parquet'`.") from None
