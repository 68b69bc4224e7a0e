"""Text in which each line is a row: a log, or a list of files. A line is written back as it was."""

from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from sampkit.core.arrow import as_series
from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.io.chunks import File, Piece, Target, TextChunk
from sampkit.io.formats.csv.csv_writer import LinesTarget
from sampkit.io.formats.csv.records import HAS_NUL
from sampkit.io.formats.text_lines import lines_of, stretches
from sampkit.storage.sources import Source
from sampkit.storage.spans import Span


@frozen
class LinesChunk(TextChunk):
    name: str
    span: Span
    line: int
    rows: int

    def text(self, columns: Sequence[int]) -> list[pl.Series]:
        text = as_series(lines_of(self.span.read()).view(pa.large_string())).str.strip_suffix("\n")
        return [text.replace("", None)]

    def place(self, row: int) -> str:
        return f"{self.name} line {self.line + row}"


class LinesFile(File):
    kind, options, names = "read by lines", ("encoding", "lines"), ("line",)

    def __init__(self, source: Source) -> None:
        self.name, parts = source.name, stretches(source.content, source.name)
        self._chunks, line = [], 1
        for span, (rows, fault) in zip(parts, source.executor.map(_checked, parts)):
            if fault:
                raise Error(f"{self.name} line {line + rows} {fault}.")
            self._chunks.append(LinesChunk(self.name, span, line, rows))
            line += rows

    def pieces(self) -> Sequence[Piece]:
        return self._chunks

    def target(self) -> Target:
        return LinesTarget("\t", has_header=False, quotes=False)


def _checked(span: Span) -> tuple[int, str | None]:
    """Its lines; or those before the first that is no text, and what is wrong with that."""
    data = span.read()
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return data.count(b"\n", 0, error.start), "is not UTF-8. Name the file's encoding, such as `encoding='cp1252'`"
    if b"\0" in data:
        return data.count(b"\n", 0, data.index(b"\0")), HAS_NUL
    return len(lines_of(data)), None
