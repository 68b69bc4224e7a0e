"""A delimited file as chunks of regular records.

The file is cut by position, and each piece guesses where its first record starts, so that all can be checked at once.
A guess holds if the piece before it ended there. Else it is read again in sequence.
"""

from abc import abstractmethod
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen
from sampkit.core.sorting import distinct
from sampkit.io.chunks import Chunk, Piece
from sampkit.io.formats.csv import regular_records
from sampkit.io.formats.csv.csv_writer import RecordChunk
from sampkit.io.formats.csv.cutting import cells_of
from sampkit.io.formats.csv.dialect import Dialect
from sampkit.io.formats.csv.grammar import Grammar
from sampkit.io.formats.csv.structure import QUOTE
from sampkit.io.formats.csv.tidying import Tidying
from sampkit.storage.sources import Source
from sampkit.storage.spans import MAX_ROW_BYTES, Span

_STRETCHES, _LEAST_ROWS_A_STRETCH = 512, 4
_FEW = 0.6  # With more rows for each stretch, it is quicker to read them all.


@frozen
class DelimitedChunk(RecordChunk):
    grammar: Grammar
    rows: int
    is_regular: bool

    @property
    def delimiter(self) -> str:
        return self.grammar.dialect.syntax.delimiter

    @property
    def quotes(self) -> bool:
        return self.grammar.dialect.syntax.quotes

    def text(self, columns: Sequence[int]) -> list[pl.Series]:
        return self.text_where(columns, np.ones(self.rows, np.bool_))

    def text_where(self, columns: Sequence[int], is_kept: Array) -> list[pl.Series]:
        if self._is_best_parsed(len(columns), is_kept):
            return self.parsed(dict.fromkeys(columns, pl.String()), is_kept)
        found, is_kept = self._tidying(is_kept)
        if found.structure.is_spaced:
            found = self.grammar.tidying_again(found.records, is_regular=True)
        return cells_of(found, len(self.grammar.dialect.names), columns, is_kept)

    def parsed(self, kinds: Mapping[int, pl.DataType], is_kept: Array) -> list[pl.Series]:
        if not self._is_best_parsed(len(kinds), is_kept):
            return super().parsed(kinds, is_kept)
        records, is_kept = self.records(is_kept)
        return regular_records.parsed(records, self.grammar.dialect, kinds).filter(pl.Series(is_kept)).get_columns()

    def _is_best_parsed(self, columns: int, is_kept: Array) -> bool:
        """A few of the cells are cut out sooner than Polars parses the records."""
        cells = self.rows * len(self.grammar.dialect.names)
        return self.is_regular and columns * int(np.count_nonzero(is_kept)) > cells / 2

    def surely_matches(self, patterns: Mapping[int, str]) -> bool:
        records, _ = self.records(np.ones(self.rows, np.bool_))
        return regular_records.all_match(records, self.grammar.dialect, patterns)

    def records(self, is_kept: Array) -> tuple[bytes, Array]:
        if self.is_regular:
            return self._data(is_kept)
        found, is_kept = self._tidying(is_kept)
        return found.records, is_kept

    def _tidying(self, is_kept: Array) -> tuple[Tidying, Array]:
        data, is_kept = self._data(is_kept)
        return self.grammar.tidying_again(data, self.is_regular), is_kept

    @abstractmethod
    def _data(self, is_kept: Array) -> tuple[bytes, Array]:
        """As `records`, but as they stand in the file."""


@frozen
class CsvChunk(DelimitedChunk):
    span: Span
    start: int  # The span starts at this byte of the file.
    line: int
    lines: int
    landmarks: Sequence[int]  # The first row of each stretch starts at these bytes of the span.
    kept_numbers: Sequence[int] = ()
    not_data: Mapping[str, int] = field(default_factory=dict)
    loaded: Tidying | None = field(default=None, repr=False)

    def _tidying(self, is_kept: Array) -> tuple[Tidying, Array]:
        return (self.loaded, is_kept) if self.loaded else super()._tidying(is_kept)

    def _data(self, is_kept: Array) -> tuple[bytes, Array]:
        """For a few rows, only the stretches that hold them are read."""
        if self.loaded:
            return self.loaded.structure.data, is_kept
        if self.span.store.is_remote or not 0 < np.count_nonzero(is_kept) <= len(self.landmarks) * _FEW:
            return ended(self.span.read()), is_kept
        step, bounds = _rows_a_stretch(self.rows), [*self.landmarks, self.span.size]
        stretches = distinct(np.flatnonzero(is_kept) // step).tolist()
        data = b"".join(self.span.read(bounds[each], bounds[each + 1] - bounds[each]) for each in stretches)
        return ended(data), np.concatenate([is_kept[each * step : (each + 1) * step] for each in stretches])

    def place(self, row: int) -> str:
        records = filter(self.grammar.is_data, self.grammar.records(self.span, self.line))
        return f"{self.grammar.name} line {next(islice(records, row, None)).line}"

    def gaps(self) -> Sequence[int]:
        return self.kept_numbers

    def skipped(self) -> Mapping[str, int]:
        return self.not_data

    def following(self, previous: Chunk | None) -> "CsvChunk | None":
        start, line = _position_after(previous, self.grammar.dialect)
        return replace(self, line=line) if start == self.start else None

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's coordinator holds every chunk, so what only saves time stays behind."""
        return {**self.__dict__, "loaded": None, "landmarks": ()}

    def unloaded(self) -> "CsvChunk":
        return replace(self, loaded=None)


def _rows_a_stretch(rows: int) -> int:
    return max(rows // _STRETCHES, _LEAST_ROWS_A_STRETCH)


def ended(data: bytes) -> bytes:
    return data if data.endswith(b"\n") else data + b"\n"


def _position_after(previous: Chunk | None, dialect: Dialect) -> tuple[int, int]:
    """The byte and the line at which the next chunk starts."""
    if isinstance(previous, CsvChunk):
        return previous.start + previous.span.size, previous.line + previous.lines
    return dialect.start, dialect.line


@frozen
class CsvPiece(Piece):
    """The records that start from byte `start` up to `stop`."""

    source: Source
    grammar: Grammar
    start: int
    stop: int

    def attempt(self) -> Chunk | None:
        start = self._guess_border(self.start)
        return None if start is None or start >= self.stop else self._chunk(start, 1)

    def read_after(self, previous: Chunk | None) -> Chunk:
        start, line = _position_after(previous, self.grammar.dialect)
        rest = self.source.content.slice(start, self.grammar.dialect.end)
        if start >= self.stop:  # A long record has swallowed this piece.
            return CsvChunk(
                self.grammar,
                rows=0,
                is_regular=True,
                span=rest.slice(0, 0),
                start=start,
                line=line,
                lines=0,
                landmarks=(),
            )
        return self._chunk(start, line) or self.grammar.refuse(rest, line)

    def _guess_border(self, offset: int) -> int | None:
        """Where the first record at or after an offset seems to start."""
        dialect = self.grammar.dialect
        if offset in (dialect.start, dialect.end):
            return offset
        size, rest = 1 << 13, self.source.content.slice(offset - 1, dialect.end)
        while len((window := rest.read(0, size)).splitlines()) < 4 and size < min(rest.size, self.stop - self.start):
            size *= 8
        # A CR at the window's end may be half of a line's end.
        window = window if size >= rest.size else window.removesuffix(b"\r")
        lengths = [len(line) for line in window.splitlines(keepends=True) if line.endswith((b"\n", b"\r"))]
        if not lengths:
            return dialect.end if size >= rest.size else None
        return offset + self._break_outside_quotes(window, np.cumsum(lengths) - 1)

    def _break_outside_quotes(self, window: bytes, breaks: Array) -> int:
        """Either the first line break, or the first that has an odd number of quotes between the two."""
        parity = np.searchsorted(np.flatnonzero(np.frombuffer(window, np.uint8) == QUOTE), breaks) % 2
        others = breaks[parity != parity[0]]
        if len(others) and not ((found := self.grammar.tidying(window[breaks[0] + 1 :])) and found.size):
            return int(others[0])
        return int(breaks[0])

    def _chunk(self, start: int, line: int) -> CsvChunk | None:
        """The whole records up to the next piece's border. What is cut short there is left to that piece."""
        grammar, stop = self.grammar, self._guess_border(self.stop) or self.stop
        data, is_last = self.source.content.read(start, stop - start), stop == grammar.dialect.end
        found = grammar.tidying(ended(data) if is_last else data)
        if not found or len(data) - found.size > (0 if is_last else MAX_ROW_BYTES):
            return None
        span = self.source.content.slice(start, start + min(found.size, len(data)))
        landmarks = array("i", found.row_starts[:: _rows_a_stretch(found.rows)].tolist())
        return CsvChunk(
            grammar,
            found.rows,
            found.is_needless,
            span,
            start,
            line,
            found.lines,
            landmarks,
            found.gaps,
            found.skipped,
            found,
        )
