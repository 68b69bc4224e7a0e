"""Loading the few columns that a command interprets, all in one pass.

A `Field` is an expression over a block's lazy frame, and a last step in NumPy. It runs on any thread.
Its `Collector` merges the blocks' results, in their order.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import polars as pl

from sampkit.core.arrays import MAX_ROWS, Array
from sampkit.core.errors import Error, counted, listed, quoted
from sampkit.core.frozen import frozen
from sampkit.io.blocks import Block, CellRule, unchanged
from sampkit.io.table import Dataset, Table
from sampkit.storage.spans import Spool

_HELD_BYTES = 1 << 25  # Past so many, what the fields set aside goes to disk.

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Collector(Protocol[T_co]):
    def add(self, part: Any, block: Block) -> None: ...
    def finish(self, dataset: Dataset) -> T_co: ...


class Field(ABC, Generic[T]):
    """Columns to load. A missing value in a required field is an error, unless such rows are being left out."""

    def __init__(self, table: Table, columns: Sequence[int], required: bool = True) -> None:
        self.columns, self.required, self.spelling = tuple(columns), required, table.spelling
        self.name = ",".join(table.all_names[column] for column in columns)

    def rules(self) -> list[tuple[int, CellRule]]:
        """The expressions that it needs of a block, each with its column."""
        return [(column, unchanged) for column in self.columns]

    @abstractmethod
    def read(self, cells: list[pl.Series], block: Block) -> tuple[Any, Array]:
        """From what its expressions gave: a block's values, and a mask of the rows that lack one."""

    def of_block(self, block: Block) -> Any:
        return self.read(block.select(self.rules()), block)[0]

    @abstractmethod
    def collector(self, spool: Spool) -> Collector[T]: ...


class Joined:
    """Collects arrays end to end. Its buffer grows in place, so the whole is never held twice."""

    def __init__(self, kind: type[np.generic]) -> None:
        self._kind, self._bytes = kind, bytearray()

    def add(self, part: Array, block: Block) -> None:
        self._bytes += np.ascontiguousarray(part, self._kind).data

    def finish(self, dataset: Dataset) -> Array:
        return np.frombuffer(self._bytes, self._kind)


@frozen
class Scanned:
    dataset: Dataset
    results: Mapping[Field[Any], Any]

    def __getitem__(self, field: Field[T]) -> T:
        result: T = self.results[field]
        return result

    def get(self, field: Field[T] | None) -> T | None:
        return self[field] if field else None


def scan(
    table: Table, fields: Sequence[Field[Any] | None], also_needed: Sequence[int] = (), out_of_core: bool = False
) -> Scanned:
    """The first scan of a table also checks it and, if asked, leaves out the rows that lack a needed value.

    Unless the work is `out_of_core`, holding nothing for each row, their number is limited.
    """
    spool = Spool(_HELD_BYTES)
    collectors = {field: field.collector(spool) for field in fields if field}
    needed = _columns_to_drop_by(table, list(collectors), also_needed)
    columns = [column for field in collectors for column in field.columns]
    blocks = []
    lacking: dict[Field[Any], tuple[int, int]] = {}  # Each pair has the first such row and their count.
    for block, results in table.read(partial(_read_block, list(collectors)), columns, needed):
        blocks.append(block)
        if block.stop > MAX_ROWS and not out_of_core:
            raise Error(
                f"{table.name} passes {MAX_ROWS:,} rows, the limit for work that holds something for each row. "
                "Sample it first, or choose a design that does not."
            )
        for (field, collector), (part, missing) in zip(collectors.items(), results or ()):
            collector.add(part, block)
            if field.required and len(missing):
                first, count = lacking.get(field, (block.start + int(missing[0]), 0))
                lacking[field] = first, count + len(missing)
    dataset = table.with_blocks(blocks)
    if needed:
        _tell_dropped(dataset, needed)
    if lacking:
        field, (first, count) = next(iter(lacking.items()))
        raise Error(
            f"{dataset.place(first)}: column {quoted(field.name)} is missing here ({counted(count, 'row')} in all). "
            "Fill it in, or add `drop_missing=True` to leave such rows out; `na` says which texts mean missing."
        )
    return Scanned(dataset, {field: collector.finish(dataset) for field, collector in collectors.items()})


def _read_block(fields: Sequence[Field[Any]], block: Block) -> list[tuple[Any, Array]]:
    rules = [field.rules() for field in fields]
    columns = iter(block.select([rule for own in rules for rule in own]))
    results = (field.read([next(columns) for _ in own], block) for field, own in zip(fields, rules))
    return [(part, np.flatnonzero(missing)) for part, missing in results]


def _columns_to_drop_by(table: Table, fields: Sequence[Field[Any]], also_needed: Sequence[int]) -> list[int]:
    if not table.reading.drop_missing or isinstance(table, Dataset):
        return []
    needed = [*(column for field in fields if field.required for column in field.columns), *also_needed]
    if not needed:
        raise Error("`drop_missing` has nothing to do here (a missing stratum is kept). Leave it out.")
    return list(dict.fromkeys(needed))


def _tell_dropped(dataset: Dataset, needed: Sequence[int]) -> None:
    names = listed([dataset.all_names[column] for column in needed])
    if not dataset.rows:
        raise Error(f"{dataset.name}: every row lacks a value in {names}. Check the columns and `na`.")
    if dropped := dataset.dropped_rows:
        dataset.warn(f"{dataset.name}: dropped {counted(dropped, 'row')} with a missing value in {names}")
