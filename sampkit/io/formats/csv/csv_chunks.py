"""A delimited file as chunks of regular records.

The file is cut by position, and each piece guesses where its first record starts, so that all can be checked at once.
A guess holds if the piece before it ended there. Else it is read again in sequence.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.io.chunks import Chunk, Piece
from sampkit.io.formats.csv.csv_writer import RecordChunk
from sampkit.io.formats.csv.dialect import Dialect
from sampkit.io.formats.csv.grammar import Grammar
from sampkit.io.formats.csv.regular import LF, QUOTE
from sampkit.storage.sources import Source
from sampkit.storage.spans import Span


@dataclass(frozen=True, eq=False)
class DelimitedChunk(RecordChunk):
    grammar: Grammar

    @property
    def delimiter(self) -> str:
        return self.grammar.dialect.syntax.delimiter

    @property
    def quotes(self) -> bool:
        return self.grammar.dialect.syntax.quotes

    def lazy(self, columns: Sequence[int]) -> pl.LazyFrame:
        return self.grammar.lazy(self.records(), columns)


@dataclass(frozen=True, eq=False)
class CsvChunk(DelimitedChunk):
    span: Span
    start: int  # of the span, in the file
    line: int
    lines: int
    rows: int
    crlf: bool = False
    is_tidy: bool = True
    repaired: Span | None = None  # the regular version of untidy records, in the process that made it
    kept_numbers: Sequence[int] = ()
    not_data: Mapping[str, int] = field(default_factory=dict)
    loaded: bytes | None = field(default=None, repr=False)

    def records(self) -> bytes:
        if self.repaired:
            return self.repaired.read()
        if not self.is_tidy:
            return self.grammar.repair(self.span, self.line, self.span.size).data
        data = self.loaded or ended(self.span.read())
        return data.replace(b"\r\n", b"\n") if self.crlf else data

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
        return {**self.__dict__, "repaired": None, "loaded": None}

    def unloaded(self) -> "CsvChunk":
        return replace(self, loaded=None)


def ended(data: bytes) -> bytes:
    return data if data.endswith(b"\n") else data + b"\n"


def _position_after(previous: Chunk | None, dialect: Dialect) -> tuple[int, int]:
    """The byte and the line at which the next chunk starts."""
    if isinstance(previous, CsvChunk):
        return previous.start + previous.span.size, previous.line + previous.lines
    return dialect.start, dialect.line


@dataclass(frozen=True)
class CsvPiece(Piece):
    """The records that start from byte `start` up to `stop`."""

    source: Source
    grammar: Grammar
    start: int
    stop: int

    def attempt(self) -> Chunk | None:
        start = self._guess_border(self.start)
        return None if start is None or start >= self.stop else self._regular(start, 1) or self._repaired(start, 1)

    def read_after(self, previous: Chunk | None) -> Chunk:
        start, line = _position_after(previous, self.grammar.dialect)
        if start >= self.stop:  # a long record has swallowed this piece
            return CsvChunk(self.grammar, self.source.content.slice(start, start), start, line, lines=0, rows=0)
        return self._regular(start, line) or self._repaired(start, line)

    def _guess_border(self, offset: int) -> int | None:
        """Where the first record at or after an offset seems to start."""
        dialect = self.grammar.dialect
        if offset in (dialect.start, dialect.end):
            return offset
        size, rest = 1 << 13, self.source.content.slice(offset - 1, dialect.end)
        while (window := rest.read(0, size)).count(b"\n") < 3 and size < min(rest.size, self.stop - self.start):
            size *= 8
        text = np.frombuffer(window, np.uint8)
        breaks = np.flatnonzero(text == LF)
        if not len(breaks):
            return dialect.end if size >= rest.size else None
        return offset + self._break_outside_quotes(window, breaks, np.flatnonzero(text == QUOTE))

    def _break_outside_quotes(self, window: bytes, breaks: Array, quotes: Array) -> int:
        """Either the first line break, or the first that has an odd number of quotes between the two."""
        parity = np.searchsorted(quotes, breaks) % 2
        others = breaks[parity != parity[0]]
        if len(others) and not self.grammar.prove(window[breaks[0] + 1 :]):
            return int(others[0])
        return int(breaks[0])

    def _regular(self, start: int, line: int) -> CsvChunk | None:
        stop = self._guess_border(self.stop)
        if stop is None or stop <= start:
            return None
        span = self.source.content.slice(start, stop)
        data = ended(span.read())
        proof = self.grammar.prove(data)
        if not proof or proof.size < len(data):
            return None
        return CsvChunk(self.grammar, span, start, line, proof.lines, proof.rows, proof.crlf, loaded=data)

    def _repaired(self, start: int, line: int) -> CsvChunk:
        grammar, content = self.grammar, self.source.content
        found = grammar.repair(content.slice(start, grammar.dialect.end), line, self.stop - start)
        span, repaired = content.slice(start, start + found.size), self.source.spool.write(found.data)
        return CsvChunk(
            grammar, span, start, line, found.lines, found.rows, False, False, repaired, found.gaps, found.skipped
        )
