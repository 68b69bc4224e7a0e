"""Any number of files, or a frame, as one table. A `Table` knows its columns; a `Dataset` also knows its blocks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import MAX_ROWS, Array
from sampkit.core.errors import Error, NoRows, counted, listed, quoted, suggestion
from sampkit.core.executor import ordered_map
from sampkit.core.host import progress
from sampkit.core.log import note
from sampkit.io.blocks import Block
from sampkit.io.formats.interface import Chunk, File, Piece
from sampkit.io.reading import Reading
from sampkit.io.rules import Spelling
from sampkit.io.shapes import Shape, loosely
from sampkit.io.sources import Source

R = TypeVar("R")
Work = Callable[[Block], R]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    names: Sequence[str]
    files: Sequence[File]
    shapes: Sequence[Shape]  # for each file
    reading: Reading
    sources: Sequence[Source] = ()  # none for a frame
    folders: Sequence[Path] = ()  # that were given as inputs
    nested_names: Sequence[str] = ()  # such as a.b; they are numbered after the columns, and are not written
    silent: bool = False  # a temporary file of ours, of which users need not hear

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling.of(self.reading)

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
        if len(found) > 1:
            names = listed([self.all_names[index] for index in found])
            raise Error(f"`{keyword}`: {quoted(name)} fits {len(found)} columns of {self.name} ({names}). Rename one.")
        return found[0]

    def split_names(self, lists: Sequence[str]) -> list[str]:
        """Take "a,b" apart, unless a column has that very name."""
        return [name for text in lists for name in ([text] if self.matches(text) else text.split(","))]

    def find_all(self, lists: Sequence[str], keyword: str) -> list[int]:
        return list(dict.fromkeys(self.find(name, keyword) for name in self.split_names(lists)))

    def head(self, columns: Sequence[int]) -> list[pl.Series]:
        """The cells of the first rows, without a pass over the table."""
        for file, shape in zip(self.files, self.shapes):
            chunk = None
            for piece in file.pieces():
                chunk = piece.read_after(chunk)
                if chunk.rows:
                    return Block(chunk, shape).cells(columns)
        raise self._no_rows()

    def read(self, work: Work[R], columns: Sequence[int], needed: Sequence[int] = ()) -> Iterator[tuple[Block, R]]:
        """The first pass: check every row, and give each block with what `work` made of these columns of it.

        Rows that lack a `needed` column are left out. `work` is not yet told where its block starts.
        """
        pieces = [file.pieces() for file in self.files]
        tasks = (
            _Task(piece, shape, needed, self.spelling)
            for file, shape, some in zip(self.files, self.shapes, pieces)
            for piece in file.in_turn(some, shape.stored([*columns, *needed]))
        )
        attempts = progress(ordered_map(partial(_attempt, work), tasks), "reading", sum(map(len, pieces)))
        owners = (file for file, some in zip(self.files, pieces) for _ in some)
        start = number = 0
        for file, group in groupby(zip(attempts, owners), key=lambda pair: pair[1]):
            for block, result in self._in_sequence(file, (attempt for attempt, _ in group), work):
                yield replace(block, start=start, first_number=number), result
                start, number = start + block.rows, number + block.chunk.rows + len(block.chunk.gaps())
                if start > MAX_ROWS:
                    raise Error(f"{self.name} passes the limit of {MAX_ROWS:,} rows. Work shard by shard.")

    def _in_sequence(self, file: File, attempts: Iterable["_Attempt"], work: Work[R]) -> Iterator[tuple[Block, R]]:
        """Accept each attempt that starts where the one before it ended. Read the others again, from there."""
        previous, skipped = None, Counter[str]()
        for task, block, result in attempts:
            chunk = block.chunk.following(previous) if block else None
            if chunk is None or block is None:
                chunk = task.piece.read_after(previous)
                block, result = task.visit(chunk, work)
            previous = chunk.unloaded()
            skipped.update(chunk.skipped())
            yield replace(block, chunk=previous), result  # type: ignore[misc]
        for what, count in skipped.items():
            self.note(f"{file.name}: skipped {counted(count, what)}")

    def with_blocks(self, blocks: Sequence[Block]) -> "Dataset":
        if not any(block.chunk.rows for block in blocks):
            raise self._no_rows()
        header = {field.name: getattr(self, field.name) for field in fields(Table)}
        return Dataset(**header, blocks=tuple(blocks))

    def checked(self) -> "Dataset":
        return self.with_blocks([block for block, _ in self.read(_nothing, [])])

    def note(self, text: str) -> None:
        if not self.silent:
            note(text)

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

    def in_turn(self, columns: Sequence[int] | None) -> Iterator[Block]:
        """The blocks that have rows, ready for a pass that asks for these columns, or for all."""
        blocks = iter(self.blocks)
        for file, shape in zip(self.files, self.shapes):
            own = [next(blocks) for _ in file.pieces()]
            wanted = shape.stored(range(len(self.names)) if columns is None else columns)
            for block, chunk in zip(own, file.in_turn((block.chunk for block in own), wanted)):
                assert isinstance(chunk, Chunk)
                if block.rows:
                    yield replace(block, chunk=chunk)

    def map(self, work: Work[R], columns: Sequence[int] | None, label: str = "reading") -> Iterator[R]:
        return progress(ordered_map(work, self.in_turn(columns)), label, len(self.blocks))

    def read(self, work: Work[R], columns: Sequence[int], needed: Sequence[int] = ()) -> Iterator[tuple[Block, R]]:
        assert not needed, "rows are left out in the first pass"
        return zip((block for block in self.blocks if block.rows), self.map(work, columns))

    def with_blocks(self, blocks: Sequence[Block]) -> "Dataset":
        return self

    def place(self, row: int) -> str:
        """The file and line of a row, for a message."""
        block = next(block for block in self.blocks if row < block.stop)
        return block.place(row - block.start)

    def text_at(self, row: int, columns: Sequence[int]) -> list[str | None]:
        block = next(block for block in self.blocks if row < block.stop)
        return [text[row - block.start] for text in block.text(columns)]


@dataclass(frozen=True)
class _Task:
    piece: Piece
    shape: Shape
    needed: Sequence[int]
    spelling: Spelling

    def visit(self, chunk: Chunk, work: Work[R]) -> tuple[Block, R | None]:
        """The block, and the result of the work unless it has no rows."""
        block = Block(chunk, self.shape)
        if self.needed and block.rows:
            block = block.without_missing(self.needed, self.spelling)
        return block, work(block) if block.rows else None


_Attempt = tuple[_Task, Block | None, object]


def _attempt(work: Work[R], task: _Task) -> _Attempt:
    try:
        if chunk := task.piece.attempt():
            return task, *task.visit(chunk, work)
    except Error:
        pass  # it is raised again, with the right line, when the piece is read in sequence
    return task, None, None


def _nothing(block: Block) -> None:
    pass
