"""The unit of work: some rows of a table that can be read alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.arrow import TEXT_TYPES, step_into
from sampkit.core.errors import Error, quoted
from sampkit.core.frozen import frozen
from sampkit.core.text import as_text, decoded, uncoded_cells
from sampkit.io.cells import as_cells
from sampkit.io.chunks import Chunk, Piece, TextChunk, TypedChunk, column_key
from sampkit.io.derived import BadCell
from sampkit.io.row_sets import RowSet
from sampkit.io.shapes import Shape
from sampkit.parsing.spelling import Spelling

# A rule is given a column and its type. Without one, the cells come as they are, and labels may be an Enum.
CellRule = Callable[[pl.Expr, pl.DataType], pl.Expr] | None


def unchanged(cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """Every rule is given labels as text. This one asks for no more, so `Block.select` runs no query for it."""
    return cells


@frozen
class RowFilter(ABC):
    text: str
    column: int  # It is the one compared, which may be the numbers or times of the one `named`.
    named: int

    @abstractmethod
    def holds(self, cells: pl.Series) -> pl.Series: ...

    @abstractmethod
    def may_hold_between(self, ends: pl.Series) -> bool:
        """For stored values of which only the least and the most are known."""


@frozen
class Block:
    """The rows from `start` to `stop` of a table. Designs count rows this way; `numbers` is what users see."""

    chunk: Chunk
    shape: Shape
    selected: RowSet | None = None  # These rows of the chunk meet `where`. None stands for all.
    kept: RowSet | None = None  # These of them also have every value that is needed.
    start: int = 0
    first_number: int = 0
    parsed: Mapping[int, pl.Series] | None = None  # It has text that is about to be asked for more than once.

    @property
    def rows(self) -> int:
        return self.kept.count if self.kept else self.chunk.rows

    @property
    def selected_rows(self) -> int:
        return self.selected.count if self.selected else self.chunk.rows

    @property
    def stop(self) -> int:
        return self.start + self.rows

    def marks(self) -> Array:
        """Its rows among those of its chunk."""
        return self.kept.marks() if self.kept else np.ones(self.chunk.rows, np.bool_)

    def among(self, rows: Array) -> Array:
        """The places in the block of those of a table's rows, ascending, that lie in it."""
        first, last = np.searchsorted(rows, [self.start, self.stop])
        return np.asarray(rows[first:last] - self.start)

    def in_chunk(self, rows: Array) -> Array:
        """The place of the block's rows in its chunk."""
        return np.asarray(np.flatnonzero(self.kept.marks())[rows]) if self.kept else rows

    def numbers(self, rows: Array) -> Array:
        """Row numbers as pandas would give them: dropped rows and rows of bare separators keep theirs."""
        rows = self.in_chunk(rows)
        gaps = self.chunk.gaps()
        return np.asarray(rows + (self.first_number + (np.searchsorted(gaps, rows, "right") if len(gaps) else 0)))

    def place(self, row: int) -> str:
        return self.chunk.place(int(self.in_chunk(np.array(row))))

    def lazy(self, columns: Sequence[int]) -> pl.LazyFrame:
        """The cells of some columns, named by position: c0, c1..."""
        return pl.LazyFrame(dict(zip(map(column_key, columns), self.cells(columns))))

    def _coded(self, columns: Sequence[int]) -> dict[int, pl.Series]:
        """The cells by column, in which labels may be an Enum."""
        wanted = sorted(set(columns))
        if not any(map(self.shape.derivation, wanted)):
            return self._stored(wanted)
        found = {column: uncoded_cells(cells) for column, cells in self._stored(self.shape.roots(wanted)).items()}
        return {column: self._derived(column, found) for column in wanted}

    def _derived(self, column: int, found: dict[int, pl.Series]) -> pl.Series:
        if column not in found:
            derivation = self.shape.derivation(column)
            assert derivation
            if derivation.source is None:
                return derivation.of(pl.Series([self.shape.file], dtype=pl.String)).new_from_index(0, self.rows)
            cells = self._derived(derivation.source, found)
            try:
                found[column] = derivation.of(uncoded_cells(cells))
            except BadCell as bad:
                raise Error(f"{self.place(bad.row)}: {bad.problem}") from None
        return found[column]

    def _stored(self, columns: Sequence[int]) -> dict[int, pl.Series]:
        self.shape.refuse_conflicts(columns)
        if isinstance(self.chunk, TextChunk):
            return self._of_text(self.chunk, columns)
        return self._only_kept(self._of_typed(columns))

    def _only_kept(self, found: dict[int, pl.Series]) -> dict[int, pl.Series]:
        if not self.kept:
            return found
        marks = pl.Series(self.kept.marks())
        return {column: cells.filter(marks) for column, cells in found.items()}

    def _of_typed(self, columns: Sequence[int]) -> dict[int, pl.Series]:
        assert isinstance(self.chunk, TypedChunk)
        cells = {}
        for column in columns:
            top, path = self.shape.path(column)
            place = self.shape.places[top]
            if place is not None and (own := self.chunk.own_cells(place, path)) is not None:
                cells[column] = own
        if rest := [column for column in columns if column not in cells]:
            table = self.arrow(rest)
            cells |= dict(zip(rest, map(as_cells, table.columns, table.column_names)))
        return cells

    def _of_text(self, chunk: TextChunk, columns: Sequence[int]) -> dict[int, pl.Series]:
        stored, found = self.shape.stored(columns), {}
        if self.parsed and {*stored} <= self.parsed.keys():
            found = self._only_kept({place: self.parsed[place] for place in stored})
        elif stored:
            found = dict(zip(stored, chunk.text_where(stored, self.kept.marks()) if self.kept else chunk.text(stored)))

        def cells(column: int) -> pl.Series:
            if (place := self.shape.places[column]) is not None:
                return found[place]
            return pl.repeat(self.shape.constants.get(column), self.rows, dtype=pl.String, eager=True)

        return {column: cells(column) for column in columns}

    def arrow(self, columns: Sequence[int]) -> pa.Table:
        """Typed columns, in the types of the whole table or as dictionaries of those. No row is left out yet."""
        assert isinstance(self.chunk, TypedChunk)
        shape, stored = self.shape, self.shape.stored(columns)
        shape.refuse_conflicts(columns)
        table = self.chunk.arrow(stored) if stored or shape.schema is None else pa.table({})
        if shape.schema is None or (list(columns) == stored and shape.is_as_stored and table.schema == shape.schema):
            return table
        own = dict(zip(stored, table.columns))
        arrays, names = [], []
        for column, path in map(shape.path, columns):
            field, place = shape.schema.field(column), shape.places[column]
            values = self._constant(shape.constants.get(column), field) if place is None else own[place]
            values = self._widened(values, field)
            for name in path:
                values = step_into(values, name)
            arrays.append(values)
            names.append(".".join([field.name, *path]))
        return pa.Table.from_arrays(arrays, names)

    def _constant(self, value: object, field: pa.Field) -> pa.ChunkedArray:
        rows = self.chunk.rows
        return pa.chunked_array([pa.nulls(rows, field.type) if value is None else pa.repeat(value, rows)])

    def _widened(self, values: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
        try:
            is_coded = (
                pa.types.is_dictionary(values.type)
                and values.type.value_type in TEXT_TYPES
                and field.type in TEXT_TYPES
            )
            return values if is_coded or values.type == field.type else values.cast(field.type)
        except pa.ArrowException as error:
            raise Error(
                f"{self.chunk.place(0)} or later: column {quoted(field.name)} does not fit {field.type}, which the "
                f"other "
                f"files need ({error}). Write them with one schema."
            ) from None

    def select(self, wanted: Sequence[tuple[int, CellRule]]) -> list[pl.Series]:
        """What each rule makes of its column. A column is read once, and the rules that change it run as one query."""
        found, expressions = self._coded([column for column, _ in wanted]), {}
        results = [found[column] for column, _ in wanted]
        for place, (column, rule) in enumerate(wanted):
            if rule is unchanged:
                results[place] = uncoded_cells(found[column])
            elif rule:
                expressions[str(place)] = rule(*decoded(pl.col(column_key(column)), found[column].dtype))
        if expressions:
            frame = pl.LazyFrame({column_key(column): cells for column, cells in found.items()})
            for cells in frame.select(**expressions).collect(engine="in-memory"):
                results[int(cells.name)] = cells
        assert all(len(cells) == self.rows for cells in results)
        return results

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        return self.select([(column, unchanged) for column in columns])

    def cells_as(self, kinds: Sequence[pl.DataType]) -> list[pl.Series]:
        """All columns of text, whose cells are known to be of these kinds. Some may still come as text."""
        if isinstance(self.chunk, TextChunk) and self.shape.is_as_stored:
            found = self.chunk.parsed(dict(enumerate(kinds)), self.marks())
            assert all(len(cells) == self.rows for cells in found)
            return found
        return self.cells(range(len(kinds)))

    def surely_matches(self, patterns: Mapping[int, str]) -> bool:
        """True if it is quick to tell that each cell of these columns is empty, or matches its pattern."""
        return isinstance(self.chunk, TextChunk) and self.shape.is_as_stored and self.chunk.surely_matches(patterns)

    def text(self, columns: Sequence[int]) -> list[pl.Series]:
        return [as_text(cells) for cells in self.cells(columns)]

    def with_parsed(self, columns: Sequence[int]) -> "Block":
        """Text is parsed a row at a time, so a second query would cost nearly as much as the first."""
        stored = self.shape.stored(columns)
        if stored and isinstance(self.chunk, TextChunk):
            return replace(self, parsed=dict(zip(stored, self.chunk.text(stored))))
        return self

    def filtered(self, rules: Sequence[RowFilter]) -> "Block":
        """A later rule never sees the rows that an earlier one has left out."""
        block = self
        for rule in rules:
            if block.rows:
                block = block.only(rule.holds(block.cells([rule.column])[0]).to_numpy())
        return replace(block, selected=block.kept)

    def without_missing(self, columns: Sequence[int], spelling: Spelling) -> "Block":
        frame = self.lazy(columns)
        tests = [spelling.lacks_value(pl.col(key), kind) for key, kind in frame.collect_schema().items()]
        return self.only(frame.select(~pl.any_horizontal(tests)).collect().to_series().to_numpy())

    def only_rows(self, rows: Array) -> "Block":
        """`rows` are places in the block."""
        is_kept = np.zeros(self.rows, np.bool_)
        is_kept[rows] = True
        return self.only(is_kept)

    def only(self, is_kept: Array) -> "Block":
        if is_kept.all():
            return self
        if self.kept:
            marks = self.kept.marks()
            marks[marks] = is_kept
            is_kept = marks
        return replace(self, kept=RowSet.of(is_kept))


def runs_of(pieces: Sequence[Piece], least: int = 1) -> Iterator[slice]:
    """Runs of at least so many pieces, but for the last, that part none from the one which it continues."""
    start = 0
    for place, piece in enumerate(pieces):
        if place - start >= least and not piece.continues(pieces[place - 1]):
            yield slice(start, place)
            start = place
    if pieces:
        yield slice(start, len(pieces))


def loaded(columns: Sequence[int] | None, parts: Sequence[tuple[Piece, Shape]]) -> Iterator[tuple[Piece, Shape]]:
    """Ready for a pass that asks for these columns, or for all."""
    for run in runs_of([piece for piece, _ in parts]):
        pieces, shape = [piece for piece, _ in parts[run]], parts[run][0][1]
        stored = shape.stored(range(len(shape.places)) if columns is None else columns)
        ready = pieces[0].in_turn(pieces, stored) if len(pieces) > 1 and stored else pieces
        yield from ((piece, shape) for piece in ready)


def in_turn(columns: Sequence[int] | None, blocks: Sequence[Block]) -> Iterator[Block]:
    for block, (chunk, _) in zip(blocks, loaded(columns, [(block.chunk, block.shape) for block in blocks])):
        assert isinstance(chunk, Chunk)
        yield block if chunk is block.chunk else replace(block, chunk=chunk)
