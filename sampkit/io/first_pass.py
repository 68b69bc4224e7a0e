"""The first pass over a table, which checks every row.

Pieces are attempted side by side. An attempt counts if it starts where the one before it ended; else the piece is read
again from there, and so is one that failed, which then raises its error with the right line.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from sampkit.core.arrays import Array
from sampkit.core.errors import Error, Unavailable, counted
from sampkit.core.executor import Executor
from sampkit.core.host import progress
from sampkit.io.blocks import Block, loaded, runs_of
from sampkit.io.chunks import Chunk, Piece
from sampkit.io.shapes import Shape
from sampkit.parsing.spelling import Spelling

R = TypeVar("R")


class _Visit(NamedTuple):
    chunk: Chunk | None  # None if the piece was a chunk already
    dropped: Array | None
    result: object


@dataclass(frozen=True)
class FirstPass(Generic[R]):
    work: Callable[[Block], R]  # it is not yet told where its block starts
    columns: Sequence[int]  # that it reads
    needed: Sequence[int]  # rows that lack one of these are left out
    spelling: Spelling

    def over(
        self, files: Sequence[tuple[str, Sequence[Piece], Shape]], executor: Executor, warn: Callable[[str], None]
    ) -> Iterator[tuple[Block, R]]:
        """Each block, with what the work made of it if it has rows."""
        parts = [(piece, shape) for _, pieces, shape in files for piece in pieces]
        batches = (parts[run] for run in runs_of([piece for piece, _ in parts], executor.batch_size(len(parts))))
        attempts = executor.map_batches(self._attempt, batches, partial(loaded, [*self.columns, *self.needed]))
        visits, start, number = progress(attempts, "reading", len(parts)), 0, 0
        for name, pieces, shape in files:
            previous, skipped = None, Counter[str]()
            for piece, visit in zip(pieces, visits):
                previous, visit = self._accepted(piece, shape, visit, previous)
                block = Block(previous, shape, visit.dropped, start, number)
                yield block, visit.result  # type: ignore[misc]
                start, number = block.stop, number + previous.rows + len(previous.gaps())
                skipped.update(previous.skipped())
            for what, count in skipped.items():
                warn(f"{name}: skipped {counted(count, what)}")
        next(visits, None)  # lets the map end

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
        if self.needed and block.rows:
            block = block.without_missing(self.needed, self.spelling)
        return _Visit(chunk.unloaded(), block.dropped, self.work(block) if block.rows else None)
