"""A table whose rows are drawn from other tables. A column is fetched when it is first read, and then held."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from operator import methodcaller

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, spans
from sampkit.core.errors import Error, quoted
from sampkit.core.text import as_text
from sampkit.io.chunks import File, Piece, Target, TextChunk, column_key
from sampkit.io.shapes import Shape
from sampkit.io.table import Dataset, Table
from sampkit.parsing.cell_values import stacked
from sampkit.parsing.value_hashes import value_hashes

_ROWS_A_CHUNK = 1 << 17


@dataclass(frozen=True, eq=False)
class Side:
    """What one table gives to the joined one."""

    name: str
    dataset: Dataset
    rows: Array  # the one that stands for each joined row
    members: tuple[Array, Array] | None = None  # if some have several: all their rows, and the joined row of each


Origins = Sequence[tuple[Side, int]]  # the columns that one comes from, which must agree


def joined_table(name: str, columns: Sequence[tuple[str, Origins]], sides: Sequence[Side]) -> Table:
    file = JoinedFile(name, columns, sides)
    return Table(name, file.names, [file], [Shape(range(len(columns)))], sides[0].dataset.reading)


class JoinedFile(File):
    kind = "a join"

    def __init__(self, name: str, columns: Sequence[tuple[str, Origins]], sides: Sequence[Side]) -> None:
        self.name, self.names, self._sides = name, [name for name, _ in columns], sides
        self._origins = [origins for _, origins in columns]
        self._held, self._lock = dict[int, pl.Series](), threading.Lock()
        self.used: set[tuple[Side, int]] = set()
        self._chunks = [_Chunk(self, start, stop - start) for start, stop in spans(len(sides[0].rows), _ROWS_A_CHUNK)]

    def pieces(self) -> Sequence[Piece]:
        return self._chunks

    def target(self) -> Target:
        raise Error("joined rows are scored, not written.")

    def place(self, row: int) -> str:
        places = dict.fromkeys(side.dataset.place(int(side.rows[row])) for side in self._sides[:4])
        return " with ".join(places) + (" and others" if len(self._sides) > 4 else "")

    def release(self) -> None:
        self._held.clear()

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        with self._lock:
            self._fetch([column for column in columns if column not in self._held])
            return [self._held[column] for column in columns]

    def _fetch(self, columns: Sequence[int]) -> None:
        """One pass over each table that is needed."""
        wanted = [(column, side, own) for column in columns for side, own in self._origins[column]]
        for dataset in dict.fromkeys(side.dataset for _, side, _ in wanted):
            self._fetch_from(dataset, [each for each in wanted if each[1].dataset is dataset])

    def _fetch_from(self, dataset: Dataset, wanted: Sequence[tuple[int, Side, int]]) -> None:
        own_columns = sorted({own for _, _, own in wanted})
        found = dict(zip(own_columns, map(stacked, zip(*dataset.map(methodcaller("cells", own_columns), own_columns)))))
        for column, side, own in wanted:
            self._add(column, side, found[own])
            self.used.add((side, own))

    def _add(self, column: int, side: Side, cells: pl.Series) -> None:
        is_first = column not in self._held
        if is_first:
            self._held[column] = cells.gather(side.rows)
        if is_first and not side.members:
            return
        rows, places = side.members or (side.rows, np.arange(len(side.rows)))
        for start, stop in spans(len(rows), 1 << 20):
            ours, theirs = self._held[column].gather(places[start:stop]), cells.gather(rows[start:stop])
            is_one_type = ours.dtype == theirs.dtype
            unlike = ours.ne_missing(theirs).arg_true() if is_one_type else pl.int_range(len(ours), eager=True)
            hashes = [value_hashes(each.gather(unlike), side.dataset.spelling) for each in (ours, theirs)]
            if len(odd := unlike.filter(hashes[0] != hashes[1])):
                first = self._origins[column][0][0]
                del self._held[column]
                raise Error(
                    f"{side.dataset.place(int(rows[start + odd[0]]))} has {quoted(as_text(theirs)[odd[0]])} in column "
                    f"{quoted(self.names[column])}, but {first.dataset.place(int(first.rows[places[start + odd[0]]]))} "
                    f"has {quoted(as_text(ours)[odd[0]])}. Rows of one id or query must agree on it."
                )


@dataclass(frozen=True, eq=False)
class _Chunk(TextChunk):
    file: JoinedFile
    start: int
    rows: int

    def lazy(self, columns: Sequence[int]) -> pl.LazyFrame:
        cells = self.file.cells(columns)
        return pl.LazyFrame(
            {column_key(column): each.slice(self.start, self.rows) for column, each in zip(columns, cells)}
        )

    def place(self, row: int) -> str:
        return self.file.place(self.start + row)
