"""A value for each row, from the first pass, that is not held in memory.

On one machine the values wait on disk. On a cluster they may stay behind, and are read again where they are needed.
"""

from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sampkit.columns.scan import Collector, Field
from sampkit.core.arrays import Array, looked_up
from sampkit.core.assignments import Assignment
from sampkit.core.frozen import frozen
from sampkit.io.blocks import Block, CellRule, in_turn
from sampkit.io.table import Dataset, Table
from sampkit.storage.spans import Span, Spool


@frozen
class SavedArray:
    """It stays in memory while its spool has room for that."""

    content: Array | Span
    kind: np.dtype[Any]

    @staticmethod
    def of(values: Array, spool: Spool) -> "SavedArray":
        is_held = spool.reserves(values.nbytes)
        return SavedArray(values if is_held else spool.write(np.ascontiguousarray(values).data), values.dtype)

    def __len__(self) -> int:
        return self.content.size // self.kind.itemsize if isinstance(self.content, Span) else len(self.content)

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        if not isinstance(self.content, Span):
            view = self.content[start:stop]
            view.flags.writeable = False
            return view
        size = None if stop is None else (stop - start) * self.kind.itemsize
        return np.frombuffer(self.content.read(start * self.kind.itemsize, size), self.kind)


@frozen
class _SavedBits:
    """Codes that are all 0 or 1, as those of two classes are, at a bit each."""

    packed: SavedArray

    def read(self, start: int, stop: int) -> Array:
        bits = np.unpackbits(self.packed.read(start // 8, -(-stop // 8)))
        return bits[start % 8 :][: stop - start]


@frozen
class _ByBlock(Assignment):
    borders: Sequence[int]  # They mark where each block starts, and where the last ends.
    mappings: Sequence[SavedArray]  # If there are any, they turn each block's own codes into the table's.

    @abstractmethod
    def _of_block(self, number: int, start: int, stop: int) -> Array: ...

    def _numbers(self, start: int, stop: int) -> range:
        first = min(bisect_right(self.borders, start), len(self.borders) - 1) - 1
        return range(max(first, 0), max(bisect_left(self.borders, stop), first + 1))

    def values(self, start: int, stop: int) -> Array:
        parts = []
        for number in self._numbers(start, stop):
            first, last = self.borders[number], self.borders[number + 1]
            own = self._of_block(number, max(start, first) - first, min(stop, last) - first)
            parts.append(looked_up(self.mappings[number].read(), own) if self.mappings else own)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


@frozen
class _OnDisk(_ByBlock):
    saved: Sequence[SavedArray | _SavedBits]

    def _of_block(self, number: int, start: int, stop: int) -> Array:
        return self.saved[number].read(start, stop)


@frozen
class _Reread(_ByBlock):
    """Cut it down before asking for values: it reads all its blocks at once."""

    blocks: Sequence[Block]
    columns: Sequence[int]
    read: Callable[[Block], Array]

    @cached_property
    def _arrays(self) -> list[Array]:
        return [self.read(block) for block in in_turn(self.columns, self.blocks)]

    def _of_block(self, number: int, start: int, stop: int) -> Array:
        return self._arrays[number][start:stop]

    def for_block(self, start: int, stop: int) -> Assignment:
        numbers = self._numbers(start, stop)
        some = slice(numbers.start, numbers.stop)
        return replace(
            self,
            borders=self.borders[some.start : some.stop + 1],
            mappings=self.mappings[some],
            blocks=self.blocks[some],
        )

    def looked_up(self, table: Array, start: int, stop: int) -> Assignment:
        spool = Spool()
        return replace(self, mappings=[SavedArray.of(table.take(each.read()), spool) for each in self.mappings])


class Spiller:
    """Collects each block's values, or None where they stay behind. `read` gives them again."""

    def __init__(self, spool: Spool, columns: Sequence[int], read: Callable[[Block], Array]) -> None:
        self._spool, self._columns, self._read = spool, columns, read
        self._saved, self._mappings = list[SavedArray | _SavedBits](), list[SavedArray]()

    def add(self, part: Array | None, block: Block) -> None:
        if part is None:
            return
        if part.dtype == np.uint8 and part.max(initial=0) <= 1:
            self._saved.append(_SavedBits(SavedArray.of(np.packbits(part), self._spool)))
        else:
            self._saved.append(SavedArray.of(part, self._spool))

    def add_mapping(self, mapping: Array) -> None:
        self._mappings.append(SavedArray.of(mapping, self._spool))

    def finish(self, dataset: Dataset) -> Assignment:
        blocks = dataset.filled_blocks
        borders = [*(block.start for block in blocks), dataset.rows]
        if self._saved:
            return _OnDisk(borders, self._mappings, self._saved)
        return _Reread(borders, self._mappings, blocks, self._columns, self._read)


def stays_behind(table: Table, out_of_core: bool) -> bool:
    return out_of_core and not table.executor.is_local


class Spilled(Field[Assignment]):
    """Another field's values, not in memory. If `out_of_core`, they are never all asked for at once."""

    def __init__(self, table: Table, field: Field[Array], out_of_core: bool) -> None:
        super().__init__(table, field.columns, field.required)
        self._field, self._stays_behind = field, stays_behind(table, out_of_core)

    def rules(self) -> list[tuple[int, CellRule]]:
        return self._field.rules()

    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array | None, Array]:
        values, missing = self._field.read(cells, block)
        return None if self._stays_behind else values, missing

    def collector(self, spool: Spool) -> Collector[Assignment]:
        return Spiller(spool, self.columns, self._field.of_block)
