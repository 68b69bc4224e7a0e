"""Any number of files, or a frame, as one table. A `Table` knows its columns; a `Dataset` also knows its blocks."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from itertools import accumulate, groupby
from typing import TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.errors import Error, NoRows, quoted, suggestion
from sampkit.core.executor import Executor
from sampkit.core.host import progress
from sampkit.core.log import warn
from sampkit.core.passes import Passes
from sampkit.io.blocks import Block, in_turn, runs_of
from sampkit.io.chunks import Chunk, File, Piece
from sampkit.io.first_pass import FirstPass
from sampkit.io.read_options import ReadOptions
from sampkit.io.shapes import Shape, loosely
from sampkit.parsing.cell_values import stacked
from sampkit.parsing.spelling import Spelling
from sampkit.storage.sources import Source

R = TypeVar("R")
Work = Callable[[Block], R]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    names: Sequence[str]
    files: Sequence[File]
    shapes: Sequence[Shape]  # for each file
    reading: ReadOptions
    sources: Sequence[Source] = ()  # none for a frame
    folders: Sequence[str] = ()  # that were given as inputs
    nested_names: Sequence[str] = ()  # such as a.b; they are numbered after the columns, and are not written
    executor: Executor = field(default_factory=Executor)
    passed_over: Sequence[str] = ()  # These files in its folders have the endings of other formats.
    silent: bool = False  # a temporary file of ours, of which users need not hear

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling.of(self.reading.na, self.reading.decimal_comma, self.reading.label_case == "ignore")

    @cached_property
    def all_names(self) -> list[str]:
        return [*self.names, *self.nested_names]

    @property
    def schema(self) -> pa.Schema | None:
        """None for text, which has no types."""
        return self.files[0].schema if self.shapes[0].schema is None else self.shapes[0].schema

    @property
    def is_delimited(self) -> bool:
        return "delimiter" in self.files[0].options

    @cached_property
    def _by_loose_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for column, name in enumerate(self.all_names):
            found.setdefault(loosely(name), []).append(column)
        return found

    def matches(self, name: str) -> list[int]:
        alike = self._by_loose_name.get(
            loosely(f"column_{name}" if self.reading.no_header and name.isdigit() else name), []
        )
        if not alike and re.fullmatch(r"@[1-9]\d*", name) and int(name[1:]) <= len(self.names):
            return [int(name[1:]) - 1]
        alike = [column for column in alike if column < len(self.names)] or alike
        return [column for column in alike if self.all_names[column] == name] or alike

    def find(self, name: str, keyword: str) -> int:
        found = self.matches(name)
        if not found:
            hint = ""
            if len(self.names) == 1 and self.is_delimited:
                hint = " The file reads as one column: give its separator with `delimiter`."
            raise Error(
                f"`{keyword}`: no column {quoted(name)} in {self.name}. {suggestion(name, self.all_names)}{hint}"
            )
        if len(found) > 1 and not all(same is not False for _, same in self.read(partial(_are_equal, found), found)):
            names = ", ".join(f"{quoted(self.all_names[column])} is @{column + 1}" for column in found[:5])
            raise Error(
                f"`{keyword}`: {quoted(name)} fits {len(found)} columns of {self.name}. Name one by its place: {names}."
            )
        return found[0]

    def split_names(self, lists: Sequence[str]) -> list[str]:
        """Take "a,b" apart and fill in any *, unless a column has that very name."""
        names = (name for text in lists for name in ([text] if self.matches(text) else text.split(",")))
        return [found for name in names for found in self._fitting(name)]

    def _fitting(self, pattern: str) -> list[str]:
        """Case is ignored only if no name fits exactly."""
        if "*" not in pattern or self.matches(pattern):
            return [pattern]
        names = self.all_names if "." in pattern else self.names
        for spelt in (str.strip, loosely):
            shape = re.compile(".*".join(map(re.escape, spelt(pattern).split("*"))), re.DOTALL)
            if found := [name for name in names if shape.fullmatch(spelt(name))]:
                return found
        return [pattern]

    def find_all(self, lists: Sequence[str], keyword: str) -> list[int]:
        return list(dict.fromkeys(self.find(name, keyword) for name in self.split_names(lists)))

    @cached_property
    def _pieces(self) -> list[list[Piece]]:
        return [list(file.pieces()) for file in self.files]

    def head(self, columns: Sequence[int], rows: int = 1000) -> list[pl.Series]:
        """The cells of the first rows, without a pass over the table."""
        found: list[list[pl.Series]] = []
        for pieces, shape in zip(self._pieces, self.shapes):
            chunk = None
            for place, piece in enumerate(pieces):
                ((chunk, cells),) = self.executor.map(partial(_first_cells, columns, rows, shape, chunk), [piece], 1)
                if not found and self.executor.is_local:
                    pieces[place] = chunk  # It stays loaded, so that the first pass need not read it again.
                found += [cells] if cells else []
                if (rows := rows - chunk.rows) <= 0:
                    return [stacked(parts) for parts in zip(*found)]
        if not found:
            raise self._no_rows()
        return [stacked(parts) for parts in zip(*found)]

    def read(self, work: Work[R], columns: Sequence[int], needed: Sequence[int] = ()) -> Iterator[tuple[Block, R]]:
        """Each block, with what `work` made of these columns of it. Rows that lack a `needed` one are left out."""
        files = list(zip((file.name for file in self.files), self._pieces, self.shapes))
        return FirstPass(work, columns, needed, self.spelling).over(files, self.executor, self.warn)

    def with_blocks(self, blocks: Sequence[Block]) -> "Dataset":
        if not any(block.chunk.rows for block in blocks):
            raise self._no_rows()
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


@dataclass(frozen=True, eq=False)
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

    def without(self, columns: Sequence[int]) -> "Dataset":
        """The same rows, less these columns."""
        kept, schema = [column for column in range(len(self.names)) if column not in columns], self.schema
        if schema is not None:
            schema = pa.schema([schema.field(column) for column in kept])
        shapes = {
            shape: shape.narrowed(kept, schema) for shape in {*self.shapes, *(each.shape for each in self.blocks)}
        }
        return replace(
            self,
            names=[self.names[column] for column in kept],
            nested_names=(),
            shapes=[shapes[shape] for shape in self.shapes],
            blocks=[replace(block, shape=shapes[block.shape]) for block in self.blocks],
        )

    @property
    def dropped_rows(self) -> int:
        return sum(block.chunk.rows for block in self.blocks) - self.rows

    def with_dropped_rows(self) -> "Dataset":
        """The same table before any row was left out for lacking a value."""
        starts = accumulate((block.chunk.rows for block in self.blocks), initial=0)
        return replace(self, blocks=[replace(each, dropped=None, start=at) for each, at in zip(self.blocks, starts)])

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


def _are_equal(columns: Sequence[int], block: Block) -> bool:
    first, *others = block.text(columns)
    return all(first.equals(other) for other in others)


def _nothing(block: Block) -> None:
    pass


def _first_cells(
    columns: Sequence[int], rows: int, shape: Shape, previous: Chunk | None, piece: Piece
) -> tuple[Chunk, list[pl.Series]]:
    chunk = piece.read_after(previous)
    return chunk, [cells.head(rows) for cells in Block(chunk, shape).cells(columns)] if chunk.rows else []
