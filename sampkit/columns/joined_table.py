"""A table whose rows are drawn from other tables. A column is fetched when it is first read, and then held."""

import threading
from collections.abc import Collection, Sequence
from operator import methodcaller

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, spans
from sampkit.core.arrow import copied
from sampkit.core.errors import Error, quoted
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.text import as_text
from sampkit.io.chunks import File, Piece, Target, TextChunk
from sampkit.io.shapes import Shape
from sampkit.io.table import Dataset, Table
from sampkit.parsing.cell_values import stacked
from sampkit.parsing.value_hashes import value_hashes

_ROWS_A_CHUNK = 1 << 17


@frozen
class Side:
    """What one table gives to the joined one."""

    name: str
    dataset: Dataset
    rows: Array  # One of these stands for each joined row.
    # If some joined rows have several members, the pair gives all the members and the joined row of each.
    members: tuple[Array, Array] | None = None
    is_present: Array | None = None  # It marks the joined rows that it has, unless it has all.

    def has(self, row: int) -> bool:
        return self.is_present is None or bool(self.is_present[row])


@frozen
class JoinedColumn:
    name: str
    origins: Sequence[tuple[Side, int | None]]  # They must agree. None stands for a 1 in each row of its side.
    if_absent: str | None = None  # It fills the rows that none of those sides has.

    def is_absent(self) -> Array:
        marks = [
            np.zeros(len(side.rows), np.bool_) if side.is_present is None else ~side.is_present
            for side, _ in self.origins
        ]
        return np.asarray(np.all(marks, axis=0))


def joined_table(name: str, columns: Sequence[JoinedColumn], sides: Sequence[Side]) -> Table:
    file = JoinedFile(name, columns, sides)
    return Table(name, file.names, [file], [Shape(range(len(columns)))], sides[0].dataset.reading)


class JoinedFile(File):
    kind = "a join"

    def __init__(self, name: str, columns: Sequence[JoinedColumn], sides: Sequence[Side]) -> None:
        self.name, self.names, self.columns, self._sides = name, [each.name for each in columns], columns, sides
        self._held, self._lock = dict[int, pl.Series](), threading.Lock()
        self.used: set[tuple[Side, int | None]] = set()
        self._chunks = [_Chunk(self, start, stop - start) for start, stop in spans(len(sides[0].rows), _ROWS_A_CHUNK)]

    def pieces(self) -> Sequence[Piece]:
        return self._chunks

    def target(self) -> Target:
        raise Error("joined rows are scored, not written.")

    def place(self, row: int) -> str:
        places = dict.fromkeys(side.dataset.place(int(side.rows[row])) for side in self._sides[:4] if side.has(row))
        return " with ".join(places) + (" and others" if len(self._sides) > 4 else "")

    def release(self) -> None:
        self._held.clear()

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        with self._lock:
            self._fetch([column for column in columns if column not in self._held])
            return [self._held[column] for column in columns]

    def _fetch(self, columns: Sequence[int]) -> None:
        """Make one pass over each table that is needed. Nothing is kept of columns that disagree."""
        wanted = [(column, side, own) for column in columns for side, own in self.columns[column].origins]
        found: dict[int, pl.Series] = {}
        for dataset in dict.fromkeys(side.dataset for _, side, _ in wanted):
            of_dataset = [each for each in wanted if each[1].dataset is dataset]
            cells = _whole_columns(dataset, {own for _, _, own in of_dataset})
            for column, side, own in of_dataset:
                found[column] = self._merged(column, found.get(column), side, cells[own])
                self.used.add((side, own))
        for column, merged in found.items():
            filler = self.columns[column].if_absent
            self._held[column] = (
                as_text(merged).set(pl.Series(self.columns[column].is_absent()), filler) if filler else merged
            )

    def _merged(self, column: int, earlier: pl.Series | None, side: Side, cells: pl.Series) -> pl.Series:
        """What earlier sides gave, with its empty cells filled from this one. The other cells must agree."""
        if earlier is None and side.members is None:
            own = _gathered(cells, side.rows)
            return own if side.is_present is None else own.scatter(np.flatnonzero(~side.is_present), None)
        places = np.arange(len(side.rows)) if side.is_present is None else np.flatnonzero(side.is_present)
        rows, places = side.members or (side.rows[places], places)
        merged = cells.clear(len(side.rows)) if earlier is None else earlier
        if merged.dtype != cells.dtype:
            merged, cells = as_text(merged), as_text(cells)
        for start, stop in spans(len(rows), 1 << 20):
            where, theirs = places[start:stop], cells[rows[start:stop]]
            if len(new := (merged[where].is_null() & theirs.is_not_null()).arg_true().reverse()):
                merged = merged.scatter(where[new.to_numpy()], theirs[new])
            ours = merged[where]
            unlike = (ours != theirs).fill_null(False).arg_true()
            hashes = [value_hashes(each[unlike], side.dataset.spelling) for each in (ours, theirs)]
            if len(odd := unlike.filter(hashes[0] != hashes[1])):
                row = int(where[odd[0]])
                first = next(other for other, _ in self.columns[column].origins if other.has(row))
                raise Error(
                    f"{side.dataset.place(int(rows[start + odd[0]]))} has {quoted(as_text(theirs)[odd[0]])} in column "
                    f"{quoted(self.names[column])}, but {first.dataset.place(int(first.rows[row]))} "
                    f"has {quoted(as_text(ours)[odd[0]])}. Rows of one id or query must agree on it."
                )
        return merged


def _gathered(cells: pl.Series, rows: Array) -> pl.Series:
    """Text is copied into its new order, since every later look at scattered text would miss the cache."""
    if np.array_equal(rows, np.arange(len(cells), dtype=rows.dtype)):
        return cells
    parts = ordered_map(lambda span: copied(cells[rows[slice(*span)]]), spans(len(rows), _ROWS_A_CHUNK))
    return pl.concat(parts, rechunk=False)


def absent_rows(table: Table, column: int) -> Array | None:
    """Marks the rows whose id is in none of the files that have this column. None if the table is no join."""
    file = table.files[0]
    if not isinstance(file, JoinedFile) or column >= len(file.columns):
        return None
    (side, own), *others = file.columns[column].origins
    inner = None if others or own is None else absent_rows(side.dataset, own)
    if inner is None:
        return file.columns[column].is_absent()
    rows, places = side.members or (side.rows, np.arange(len(side.rows)))
    return np.asarray(np.bincount(places, ~inner[side.dataset.row_numbers()][rows]) == 0)


def _whole_columns(dataset: Dataset, columns: Collection[int | None]) -> dict[int | None, pl.Series]:
    stored = sorted(column for column in columns if column is not None)
    blocks = dataset.map(methodcaller("cells", stored), stored) if stored else ()
    found: dict[int | None, pl.Series] = {
        column: stacked(parts).rechunk() for column, parts in zip(stored, zip(*blocks))
    }
    if None in columns:
        found[None] = pl.repeat(1, dataset.rows, eager=True)
    return found


@frozen
class _Chunk(TextChunk):
    file: JoinedFile
    start: int
    rows: int

    def text(self, columns: Sequence[int]) -> list[pl.Series]:
        return [cells.slice(self.start, self.rows) for cells in self.file.cells(columns)]

    def place(self, row: int) -> str:
        return self.file.place(self.start + row)
