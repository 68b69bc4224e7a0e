"""The first pass over a table, which checks every row.

Pieces are attempted side by side. An attempt counts if it starts where the one before it ended; else the piece is read
again from there, and so is one that failed, which then raises its error with the right line.
"""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from sampkit.core.errors import Error, Unavailable, counted
from sampkit.core.executor import Executor
from sampkit.core.frozen import frozen
from sampkit.core.host import progress
from sampkit.io.blocks import Block, RowFilter, loaded, runs_of
from sampkit.io.chunks import Chunk, Piece
from sampkit.io.row_sets import RowSet
from sampkit.io.shapes import Shape
from sampkit.parsing.spelling import Spelling

R = TypeVar("R")


class _Visit(NamedTuple):
    chunk: Chunk | None  # None means that the piece was a chunk already.
    selected: RowSet | None
    kept: RowSet | None
    result: object


@frozen
class FirstPass(Generic[R]):
    work: Callable[[Block], R]  # The work is not yet told where its block starts.
    columns: Sequence[int]  # The work reads these columns.
    needed: Sequence[int]  # Rows that lack one of these are left out.
    spelling: Spelling
    filters: Sequence[RowFilter]

    def over(
        self, files: Sequence[tuple[str, Sequence[Piece], Shape]], executor: Executor, warn: Callable[[str], None]
    ) -> Generator[tuple[Block, R], None, None]:
        """Each block, with what the work made of it if it has rows."""
        unread = {
            id(piece) for _, pieces, shape in files for piece in pieces if cannot_match(piece, shape, self.filters)
        }
        parts = [(piece, shape) for _, pieces, shape in files for piece in pieces if id(piece) not in unread]
        batches = (parts[run] for run in runs_of([piece for piece, _ in parts], executor.batch_size(len(parts))))
        attempts = executor.map_batches(self._attempt, batches, partial(loaded, self._all_columns))
        visits, start, number = progress(attempts, "reading", len(parts)), 0, 0
        for name, pieces, shape in files:
            previous, skipped = None, Counter[str]()
            for piece in pieces:
                if isinstance(piece, Chunk) and id(piece) in unread:
                    nothing = RowSet(np.zeros(0, np.uint8), piece.rows, 0)
                    previous, visit = piece, _Visit(None, nothing, nothing, None)
                else:
                    previous, visit = self._accepted(piece, shape, next(visits), previous)
                block = Block(previous, shape, visit.selected, visit.kept, start, number)
                yield block, visit.result  # type: ignore[misc]
                start, number = block.stop, number + previous.rows + len(previous.gaps())
                skipped.update(previous.skipped())
            for what, count in skipped.items():
                warn(f"{name}: skipped {counted(count, what)}")
        next(visits, None)  # One more step lets the map end.

    @property
    def _all_columns(self) -> list[int]:
        return [*self.columns, *self.needed, *(rule.column for rule in self.filters)]

    def _attempt(self, part: tuple[Piece, Shape]) -> _Visit | None:
        piece, shape = part
        try:
            if chunk := piece.attempt():
                visit = self._visit(chunk, shape)
                return visit._replace(chunk=None) if chunk is piece else visit
        except Unavailable:
            raise
        except Error:
            pass
        return None

    def _accepted(
        self, piece: Piece, shape: Shape, visit: _Visit | None, previous: Chunk | None
    ) -> tuple[Chunk, _Visit]:
        if visit and (chunk := visit.chunk.following(previous) if visit.chunk else piece.read_after(previous)):
            return chunk.unloaded(), visit
        chunk = piece.read_after(previous)
        return chunk.unloaded(), self._visit(chunk, shape)

    def _visit(self, chunk: Chunk, shape: Shape) -> _Visit:
        block = Block(chunk, shape)
        if (self.filters or self.needed) and block.rows:
            block = block.with_parsed(self._all_columns).filtered(self.filters)
        if self.needed and block.rows:
            block = block.without_missing(self.needed, self.spelling)
        return _Visit(chunk.unloaded(), block.selected, block.kept, self.work(block) if block.rows else None)


def cannot_match(piece: Piece, shape: Shape, filters: Sequence[RowFilter]) -> bool:
    """By the least and the most that a format has recorded of a chunk's columns."""
    for rule in filters if isinstance(piece, Chunk) else ():
        place = shape.places[rule.named] if rule.named < len(shape.places) else None
        ends = None if place is None or not isinstance(piece, Chunk) else piece.ends(place)
        if ends is not None and not rule.may_hold_between(ends):
            return True
    return False
