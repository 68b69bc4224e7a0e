"""A Parquet file as a sequence of blocks. Arrow reads it, because Polars changes some types on the way."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from sampkit.core.errors import Error, quoted
from sampkit.io.formats.csv.read import block_bytes
from sampkit.io.sources import Source


@dataclass(frozen=True)
class ParquetBlock:
    file: "ParquetFile"
    first: int
    arrow: pa.RecordBatch
    columns: dict[int, int]  # where each column of the file is in `arrow`
    gaps: Sequence[int] = ()

    @property
    def rows(self) -> int:
        return int(self.arrow.num_rows)

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        cells = []
        for column in columns:
            array = self.arrow.column(self.columns[column])
            if (plain := _plain(array)) is None or _is_pandas_code(self.file.schema.field(column)):
                raise Error(
                    f"{self.file.source.name}: column {quoted(self.file.names[column])} ({array.type}) has a type "
                    "with no text or CSV form. It can only pass through to Parquet: use --to parquet."
                )
            cells.append(pl.Series("", plain))
        return cells

    def place(self, row: int) -> str:
        return f"{self.file.source.name} row {self.first + row + 1}"


class ParquetFile:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._int96_unit = "us"
        with self._reader() as reader:
            self.rows: int = reader.metadata.num_rows
            leaves = [reader.schema.column(index) for index in range(len(reader.schema))]
            stored = sum(reader.metadata.row_group(i).total_byte_size for i in range(reader.num_row_groups))
        if int96 := [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]:
            self._int96_unit = "ns" if self._fits_nanoseconds(int96) else "us"
        with self._reader() as reader:
            self._stored: list[str] = reader.schema_arrow.names
            self.schema, self._ranges = _with_named_ranges(reader.schema_arrow, self.rows)
        self.names: list[str] = self.schema.names
        row_bytes = max(4 * len(leaves), stored // max(self.rows, 1), 1)
        self._block_rows = max(1, 2 * block_bytes(len(leaves)) // row_bytes)

    def estimated_blocks(self) -> int:
        return self.rows // self._block_rows + 1

    def columns_without_text(self) -> list[int]:
        return [i for i, f in enumerate(self.schema) if _plain(pa.nulls(0, f.type)) is None or _is_pandas_code(f)]

    def blocks(self, columns: Sequence[int] | None = None) -> Iterator[ParquetBlock]:
        # Arrow selects columns by name, and reads dots as paths.
        by_name = len(set(self._stored)) == len(self._stored) and not any("." in name for name in self._stored)
        by_name &= columns is not None and not self._ranges
        wanted = (sorted(set(columns or [0]))) if by_name else range(len(self.names))
        names = [self.names[column] for column in wanted] if by_name else None
        first, positions = 0, {column: index for index, column in enumerate(wanted)}
        with self._reader() as reader:
            for group in range(reader.num_row_groups):  # one at a time, or Arrow keeps them all in memory
                for arrow in reader.iter_batches(self._block_rows, [group], names):
                    self.source.check_unchanged()
                    for name, (start, step) in self._ranges.items():
                        values = start + step * np.arange(first, first + arrow.num_rows)
                        arrow = arrow.append_column(name, pl.Series(values).to_arrow())
                    yield ParquetBlock(self, first, arrow, positions)
                    first += arrow.num_rows

    @contextmanager
    def _reader(self, int96_unit: str | None = None) -> Iterator[Any]:
        import pyarrow.parquet as pq

        with self.source.open() as file:
            try:
                yield pq.ParquetFile(file, coerce_int96_timestamp_unit=int96_unit or self._int96_unit)
            except (pa.ArrowException, OSError) as error:
                self.source.check_unchanged()
                raise Error(f"{self.source.name} is not readable Parquet ({error}). Write it again.") from None

    def _fits_nanoseconds(self, columns: list[str]) -> bool:
        """INT96 has both the range of microseconds and the detail of nanoseconds; Arrow can give only one."""
        with self._reader("us") as reader:
            for arrow in reader.iter_batches(columns=columns):
                try:
                    arrow.cast(pa.schema([(name, pa.timestamp("ns")) for name in arrow.schema.names]))
                except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                    return False
        return True


def _with_named_ranges(schema: pa.Schema, rows: int) -> tuple[pa.Schema, dict[str, tuple[int, int]]]:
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
    text = array.cast(pa.string())
    if pc.any(pc.match_substring(text, "E")).as_py():  # Arrow writes small decimals with an exponent
        text = pa.array([None if value is None else f"{value:f}" for value in array.to_pylist()], pa.string())
    return pc.replace_substring_regex(text, r"(\.\d*[1-9])0+$|\.0+$", r"\1")
