"""Delimited text a record at a time, by the csv module: for a file's head, and to name a broken line."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from sampkit.core.errors import Error, quoted
from sampkit.storage.spans import MAX_ROW_BYTES

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))  # The whole process shares this limit.

BLANKS = " \t\x1a"  # Old programs end a file with the last of these.
HAS_NUL = (
    "has a NUL byte, so it is binary or damaged. Save it as CSV again; if it is text, remove them with tr -d '\\0'"
)


class Record(NamedTuple):
    """Text here is Latin-1, a character per byte, so lengths are offsets in the file."""

    cells: list[str]
    raw: str
    line: int
    end: int  # So many bytes have been read.
    next_line: int

    def shown(self, column: int | None = None) -> str:
        """The record, or one cell, for a message."""
        text = self.raw if column is None else self.cells[column]
        return quoted(text.encode("latin-1").decode(errors="replace").strip())

    def is_empty(self) -> bool:
        return not "".join(self.cells).strip(BLANKS)


class Syntax(NamedTuple):
    delimiter: str
    spaced: bool  # Spaces after a separator are not part of the cell.
    quotes: bool
    comment: str | None = None

    def is_comment(self, line: str) -> bool:
        return self.comment is not None and line.lstrip(" ").startswith(self.comment)


def read_records(lines: Iterable[str], syntax: Syntax, name: str | None = None, line: int = 1) -> Iterator[Record]:
    """Given the file's name, broken quoting is an error; without one it is forgiven, for a first look."""
    taken: list[str] = []
    end = 0

    def remembered() -> Iterator[str]:
        size = 0
        for text in lines:
            size = size + len(text) if taken else len(text)
            if size > MAX_ROW_BYTES:
                raise csv.Error("field larger than limit")
            taken.append(text)
            yield "\n" if len(taken) == 1 and syntax.is_comment(text) else text

    reader = csv.reader(
        remembered(),
        delimiter=syntax.delimiter,
        skipinitialspace=syntax.spaced,
        quoting=csv.QUOTE_MINIMAL if syntax.quotes else csv.QUOTE_NONE,
        strict=name is not None,
    )
    try:
        for cells in reader:
            raw = "".join(taken)
            end += len(raw)
            yield Record(cells, raw, line, end, line + len(taken))
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        if name is None:
            return
        if "expected after" in str(error):
            fault = "a quoted cell has text after its closing quote, or is never closed"
        elif "limit" in str(error):
            fault = f"a quote is never closed, or the row passes the limit of {MAX_ROW_BYTES >> 20} MB"
        else:
            fault = "a quote is never closed"
        remedy = (
            'Close it, and write "" for a quote inside quotes; if quotes are plain text here, add `no_quotes=True`.'
        )
        raise Error(f"{name} line {line}: {fault}. {remedy}") from None


@cache
def _patterns(delimiter: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    special = f'"\r\n{re.escape(delimiter)}'
    cell = f'(?:(?:"[^"]*+")++|[^{special}]*+)'
    return re.compile(f"{cell}(?:{re.escape(delimiter)}{cell})*+"), re.compile(f"[{special}]")


def join_cells(cells: Sequence[str], delimiter: str) -> str:
    """A record with no more quotes than it needs."""
    needs_quotes = _patterns(delimiter)[1].search
    record = delimiter.join('"' + cell.replace('"', '""') + '"' if needs_quotes(cell) else cell for cell in cells)
    return record if len(cells) > 1 or record.strip() else f'"{record}"'


def regular_text(record: Record, width: int, syntax: Syntax) -> str:
    """The record as it was written if that is regular, and else with no more quotes than it needs."""
    if not syntax.quotes:
        return syntax.delimiter.join(record.cells[:width])
    raw = record.raw.rstrip("\r\n")
    well_quoted = '"' not in raw or _patterns(syntax.delimiter)[0].fullmatch(raw)
    if well_quoted and not syntax.spaced and len(record.cells) == width:
        return raw
    return join_cells(record.cells[:width], syntax.delimiter)


def as_utf8(text: str, name: str, line: int) -> str:
    try:
        return text.encode("latin-1").decode()
    except UnicodeDecodeError:
        raise Error(
            f"{name} line {line} is not UTF-8. Name the file's encoding, such as `encoding='cp1252'` "
            "(Excel on Windows)."
        ) from None
