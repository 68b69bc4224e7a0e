"""What all formats with typed columns share. Arrow holds their rows, because Polars changes some types on the way."""

import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from sampkit.core.errors import Error, quoted
from sampkit.io.arrow import take
from sampkit.io.blocks import Block
from sampkit.io.formats.interface import Added, Chunk, Encoder, Picker, column_key
from sampkit.io.lossless import Typing
from sampkit.io.table import Dataset


class TypedChunk(Chunk):
    name: str  # of its file

    @abstractmethod
    def arrow(self, columns: Sequence[int]) -> pa.Table:
        """These columns as they are stored. They come in ascending order."""

    def lazy(self, columns: Sequence[int]) -> pl.LazyFrame:
        table, cells = self.arrow(columns), []
        for column, field, stored in zip(columns, table.schema, table.columns):
            if not has_text(field):
                raise Error(
                    f"{self.name}: column {quoted(field.name)} ({field.type}) has a type with no text or CSV form. "
                    "It can only pass through: leave it out or, to write it, use `to='parquet'`."
                )
            array = stored.chunk(0) if stored.num_chunks == 1 else stored.combine_chunks()
            cells.append(pl.Series(column_key(column), _plain(array)))
        return pl.DataFrame(cells).lazy()


class TypedEncoder(Encoder):
    """Rows as typed columns: the input's own, or those that `typing` finds for text."""

    def __init__(self, dataset: Dataset, typing: Typing, indices: bool = False, nullable: Sequence[int] = ()) -> None:
        self._indices, self._typing = indices, typing
        self.schema = pa.schema([("row", pa.int64())]) if indices else _schema(dataset, typing)
        for column in nullable:
            self.schema = self.schema.set(column, self.schema.field(column).with_nullable(True))

    def picker(self, block: Block) -> Picker:
        if self._indices:
            return lambda rows, added: self.from_cells([pl.Series(block.numbers(rows))], added)
        if isinstance(block.chunk, TypedChunk):
            folder = [pa.repeat(pa.scalar(value, pa.string()), block.chunk.rows) for value in block.folder_values]
            whole = pa.Table.from_arrays(block.chunk.arrow(range(block.width)).columns + folder, schema=self.schema)
            return lambda rows, added: append_columns(take(whole, block.in_chunk(rows)), added)
        whole = self.from_cells(block.cells(range(len(self.schema))), {})
        return lambda rows, added: append_columns(take(whole, rows), added)

    def from_cells(self, cells: Sequence[pl.Series | pa.ChunkedArray], added: Added) -> pa.Table:
        """Columns that are Arrow already keep their values."""
        arrays = [
            self._typing.convert(column, kind) if isinstance(column, pl.Series) else column
            for column, kind in zip(cells, self.schema.types)
        ]
        return append_columns(pa.Table.from_arrays(arrays, schema=self.schema), added)


def _schema(dataset: Dataset, typing: Typing) -> pa.Schema:
    schemas = [file.schema for file in dataset.files if file.schema is not None]
    if not schemas:
        return pa.schema(zip(dataset.names, typing.types(dataset)))
    fields = [same[0].with_nullable(any(field.nullable for field in same)) for same in zip(*schemas)]
    return pa.schema(fields + [(name, pa.string()) for name in dataset.names[len(fields) :]], schemas[0].metadata)


def append_columns(table: pa.Table, added: Added) -> pa.Table:
    for name, column in added.items():
        table = table.append_column(name, column.to_arrow())
    return table


def to_polars(table: pa.Table, name: str) -> pl.DataFrame:
    if repeated := [column for column, count in Counter(table.column_names).items() if count > 1]:
        raise Error(
            f"{name} has two columns {quoted(repeated[0])}, and a frame cannot. Rename one, or add `output=...`."
        )
    columns = []
    for field, cells in zip(table.schema, table.columns):
        if pa.types.is_timestamp(field.type) and (field.type.tz or "").startswith(("+", "-")):
            cells = cells.cast(pa.timestamp(field.type.unit, "UTC"))  # Polars knows no zone such as +05:30
        columns.append(pl.Series(field.name, cells))
    return pl.DataFrame({column.name: column for column in columns})


def with_named_ranges(schema: pa.Schema, rows: int) -> tuple[pa.Schema, dict[str, tuple[int, int]]]:
    """pandas stores an index of consecutive ids as a start and a step. As a column, the ids stay with their rows."""
    about, ranges = schema.pandas_metadata or {}, {}
    for place, index in enumerate(about.get("index_columns", [])):
        name = index.get("name") if isinstance(index, dict) else None
        if (
            isinstance(name, str)
            and name not in schema.names
            and len(range(*map(index.get, ("start", "stop", "step")))) == rows
        ):
            ranges[name], about["index_columns"][place] = (index["start"], index["step"]), name
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            about["columns"].append({"name": name, "field_name": name, **types})
            schema = schema.append(pa.field(name, pa.int64()))
    return schema.with_metadata({**schema.metadata, b"pandas": json.dumps(about)}) if ranges else schema, ranges


def has_text(field: pa.Field) -> bool:
    return not _is_pandas_code(field) and _plain(pa.nulls(0, field.type)) is not None


def _is_pandas_code(field: pa.Field) -> bool:
    """Such as a Period, whose stored number means nothing outside pandas."""
    return bool((field.metadata or {}).get(b"ARROW:extension:name", b"").startswith(b"pandas."))


def _plain(array: pa.Array) -> pa.Array | None:
    """The values in a type that Polars takes unharmed, or None if they have no text form."""
    kind, types = array.type, pa.types
    if isinstance(kind, pa.UuidType):
        return pa.array([value and str(value) for value in array.to_pylist()], pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(array.storage) if isinstance(kind, pa.JsonType) else None
    if types.is_dictionary(kind):
        return _plain(array.dictionary_decode())
    if types.is_timestamp(kind):
        return array.cast(pa.timestamp(kind.unit, kind.tz and "UTC"))
    if types.is_decimal(kind):
        return _decimal_text(array)
    for test, target in (
        (types.is_date, pa.date32()),
        (types.is_float16, pa.float32()),
        (types.is_null, pa.string()),
    ):
        if test(kind):
            return array.cast(target)
    tests = (types.is_integer, types.is_floating, types.is_boolean, types.is_time)
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view())
    return array if is_text or any(test(kind) for test in tests) else None


def _decimal_text(array: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    text = array.cast(pa.string())
    if pc.any(pc.match_substring(text, "E")).as_py():  # Arrow writes small decimals with an exponent
        text = pa.array([None if value is None else f"{value:f}" for value in array.to_pylist()], pa.string())
    return pc.replace_substring_regex(text, r"(\.\d*[1-9])0+$|\.0+$", r"\1")
