"""Any number of files, or a frame, as one table. A `Table` knows its columns; a `Dataset` also knows its blocks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import field, fields, replace
from functools import cached_property, partial
from itertools import accumulate, groupby
from typing import TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.errors import NoRows, listed
from sampkit.core.executor import Executor
from sampkit.core.frozen import frozen
from sampkit.core.host import progress
from sampkit.core.log import warn
from sampkit.core.passes import Passes
from sampkit.io.blocks import Block, RowFilter, in_turn, runs_of
from sampkit.io.chunks import Chunk, Piece
from sampkit.io.first_pass import FirstPass, cannot_match
from sampkit.io.named_columns import NamedColumns
from sampkit.io.row_sets import RowSet
from sampkit.io.shapes import Shape
from sampkit.parsing.cell_values import stacked
from sampkit.storage.sources import Source

R = TypeVar("R")
Work = Callable[[Block], R]


@frozen
class Table(NamedColumns):
    sources: Sequence[Source] = ()  # A frame has no sources.
    folders: Sequence[str] = ()  # These were given as inputs.
    executor: Executor = field(default_factory=Executor)
    passed_over: Sequence[str] = ()  # These files in its folders have the endings of other formats.
    silent: bool = False  # Users need not hear of our temporary files.
    filters: Sequence[RowFilter] = ()
    wanted_rows: int | None = None  # The first pass may stop once it has so many.

    @cached_property
    def _pieces(self) -> list[list[Piece]]:
        return [list(file.pieces()) for file in self.files]

    def head(self, columns: Sequence[int], rows: int = 1000) -> list[pl.Series]:
        found: list[list[pl.Series]] = []
        has_rows, work = False, partial(_first_cells, columns, self.filters)
        for pieces, shape in zip(self._pieces, self.shapes):
            chunk = None
            for place, piece in enumerate(pieces):
                ((chunk, cells),) = self.executor.map(partial(work, rows, shape, chunk), [piece], 1)
                if not has_rows and self.executor.is_local:
                    pieces[place] = chunk  # It stays loaded, so that the first pass need not read it again.
                has_rows |= chunk.rows > 0
                found += [cells] if cells else []
                # A rare filter must not make this a pass over the whole table.
                if found and (rows := rows - chunk.rows) <= 0:
                    return [stacked(parts) for parts in zip(*found)]
        if not found:
            raise no_row_meets(self.name, [rule.text for rule in self.filters]) if has_rows else self._no_rows()
        return [stacked(parts) for parts in zip(*found)]

    def read(self, work: Work[R], columns: Sequence[int], needed: Sequence[int] = ()) -> Iterator[tuple[Block, R]]:
        """Each block, with what `work` made of these columns of it. Rows that lack a `needed` one are left out."""
        files = list(zip((file.name for file in self.files), self._pieces, self.shapes))
        with closing(
            FirstPass(work, columns, needed, self.spelling, self.filters).over(files, self.executor, self.warn)
        ) as blocks:
            for block, result in blocks:
                yield block, result
                if self.wanted_rows and block.stop >= self.wanted_rows:
                    return

    def results(self, work: Work[R], columns: Sequence[int]) -> Iterator[R]:
        return (result for block, result in self.read(work, columns) if block.rows)

    def with_blocks(self, blocks: Sequence[Block]) -> "Dataset":
        if not any(block.chunk.rows for block in blocks):
            raise self._no_rows()
        if not any(block.selected_rows for block in blocks):
            raise no_row_meets(self.name, [rule.text for rule in self.filters])
        header = {each.name: getattr(self, each.name) for each in fields(Table)}
        return Dataset(**header, blocks=tuple(blocks))

    def checked(self) -> "Dataset":
        return self.with_blocks([block for block, _ in self.read(_nothing, [])])

    def warn(self, text: str) -> None:
        if not self.silent:
            warn(text)

    def _no_rows(self) -> NoRows:
        if self.is_delimited:
            return NoRows(f"{self.name} has a header but no rows. If its one line is data, add `no_header=True`.")
        return NoRows(f"{self.name} has no rows. Check the step that made it.")


@frozen
class Dataset(Table):
    """A table in which every row has been checked."""

    blocks: Sequence[Block] = ()

    @property
    def rows(self) -> int:
        return self.blocks[-1].stop

    @property
    def numbered_rows(self) -> int:
        """How many rows have a number, those that were left out included."""
        last = self.blocks[-1]
        return last.first_number + last.chunk.rows + len(last.chunk.gaps())

    def row_numbers(self) -> Array:
        return np.concatenate([block.numbers(np.arange(block.rows)) for block in self.blocks])

    def numbers_of(self, rows: Array) -> Array:
        return rows if self.rows == self.numbered_rows else np.asarray(self._held_numbers[rows])

    @cached_property
    def _held_numbers(self) -> Array:
        """Each part of each fold asks for them."""
        return self.row_numbers()

    @cached_property
    def filled_blocks(self) -> list[Block]:
        return [block for block in self.blocks if block.rows]

    @cached_property
    def batches(self) -> list[list[Block]]:
        """Of the blocks that have rows. A cluster's worker is sent one at a time."""
        blocks = self.filled_blocks
        return [
            blocks[run] for run in runs_of([block.chunk for block in blocks], self.executor.batch_size(len(blocks)))
        ]

    @cached_property
    def passes(self) -> Passes:
        return Passes([(blocks[0].start, blocks[-1].stop) for blocks in self.batches], self.executor)

    def map(self, work: Work[R], columns: Sequence[int] | None, label: str = "reading") -> Iterator[R]:
        results = self.executor.map_batches(work, self.batches, partial(in_turn, columns))
        return progress(results, label, len(self.filled_blocks))

    def read(self, work: Work[R], columns: Sequence[int], needed: Sequence[int] = ()) -> Iterator[tuple[Block, R]]:
        assert not needed, "rows are left out in the first pass"
        return zip(self.filled_blocks, self.map(work, columns), strict=True)

    def column(self, column: int) -> pl.Series:
        """All of its cells, in memory."""
        return stacked([cells for (cells,) in self.map(partial(Block.cells, columns=[column]), [column])])

    def without(self, columns: Sequence[int]) -> "Dataset":
        return self.only([column for column in range(len(self.names)) if column not in columns])

    def only(self, kept: Sequence[int]) -> "Dataset":
        """The same rows, with these columns in this order."""
        schema = self.schema
        if schema is not None:
            schema = pa.schema([schema.field(column) for column in kept])
        shapes = {
            shape: shape.narrowed(kept, schema) for shape in {*self.shapes, *(each.shape for each in self.blocks)}
        }
        return replace(
            self,
            names=[self.names[column] for column in kept],
            filters=(),
            shapes=[shapes[shape] for shape in self.shapes],
            blocks=[replace(block, shape=shapes[block.shape]) for block in self.blocks],
        )

    @property
    def dropped_rows(self) -> int:
        return sum(block.selected_rows for block in self.blocks) - self.rows

    def with_dropped_rows(self) -> "Dataset":
        """The same table before any row was left out for lacking a value."""
        return self._of([replace(block, kept=block.selected) for block in self.blocks])

    @property
    def filtered_rows(self) -> int:
        return sum(block.chunk.rows - block.selected_rows for block in self.blocks)

    def filtered_out(self) -> "Dataset":
        """The rows that `where` left out."""
        others = (
            RowSet.of(~each.selected.marks() if each.selected else np.zeros(each.chunk.rows, np.bool_))
            for each in self.blocks
        )
        return self._of([replace(block, selected=own, kept=own) for block, own in zip(self.blocks, others)])

    def unfiltered(self) -> tuple["Dataset", Array]:
        """The same table with the rows that `where` left out, and the places of its own rows in that."""
        blocks = [
            replace(block, selected=None, kept=RowSet.of(block.kept.marks() | ~block.selected.marks()))
            if block.selected and block.kept
            else block
            for block in self.blocks
        ]
        whole = self._of(blocks)
        return whole, np.searchsorted(whole.row_numbers(), self.row_numbers())

    def only_rows(self, marks: Array) -> "Dataset":
        """As if `where` had left out the others."""
        blocks = (block.only(marks[block.start : block.stop]) for block in self.blocks)
        return self._of([replace(block, selected=block.kept) for block in blocks])

    def within(self, other: "Dataset") -> "Dataset":
        """As if `where` had left out the rows that another choice of the same table's lacks. Dropped rows stay so."""
        pairs = zip(self.blocks, other.blocks, strict=True)
        kept = ((block.only(theirs.marks()[block.marks()]), theirs) for block, theirs in pairs)
        return self._of([replace(block, selected=theirs.selected) for block, theirs in kept])

    def _of(self, blocks: Sequence[Block]) -> "Dataset":
        starts = accumulate((block.rows for block in blocks), initial=0)
        return replace(self, blocks=[replace(block, start=start) for block, start in zip(blocks, starts)])

    def check_unchanged(self) -> None:
        for source in self.sources:
            source.check_unchanged()

    def with_blocks(self, blocks: Sequence[Block]) -> "Dataset":
        return self

    def place(self, row: int) -> str:
        """The file and line of a row, for a message."""
        block = next(block for block in self.blocks if row < block.stop)
        return block.place(row - block.start)

    def file_of(self, rows: Array) -> Array:
        """For each of these rows, a number that only rows of the same file share."""
        starts = [next(blocks).start for _, blocks in groupby(self.filled_blocks, lambda block: block.shape)]
        return np.searchsorted(starts, rows, "right")

    def text_at(self, row: int, columns: Sequence[int]) -> list[str | None]:
        block = next(block for block in self.blocks if row < block.stop)
        return [text[row - block.start] for text in block.text(columns)]


def _nothing(block: Block) -> None:
    pass


def _first_cells(
    columns: Sequence[int], filters: Sequence[RowFilter], rows: int, shape: Shape, previous: Chunk | None, piece: Piece
) -> tuple[Chunk, list[pl.Series]]:
    chunk = piece.read_after(previous)
    block = Block(chunk if filters else chunk.first(rows), shape)
    if cannot_match(chunk, shape, filters) or not (block := block.filtered(filters)).rows:
        return chunk, []
    return chunk, block.only(np.arange(block.rows) < rows).cells(columns)


def no_row_meets(name: str, rules: Sequence[str]) -> NoRows:
    return NoRows(f"no row of {name} meets `where` {listed(rules)}. Check the values, and their letter case.")
