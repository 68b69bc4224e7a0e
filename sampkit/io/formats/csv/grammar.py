"""What counts as a row of one delimited file: proving a stretch regular, or repairing it record by record."""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from sampkit.core.errors import Error, counted
from sampkit.io.chunks import column_key
from sampkit.io.formats.csv.dialect import Dialect
from sampkit.io.formats.csv.records import HAS_NUL, Record, as_utf8, read_records, regular_text
from sampkit.io.formats.csv.regular import Regular, prove_regular
from sampkit.storage.spans import Span

_ERROR_CELL = re.compile(r"#[A-Za-z/0]+[!?]?|#+")  # A spreadsheet writes #N/A so.


class ValueInPadding(Error):
    """A cell holds a value where the first rows had only trailing separators."""


class _Repair(NamedTuple):
    data: bytes
    size: int  # of the records as they were
    lines: int
    rows: int
    gaps: Sequence[int]
    skipped: Mapping[str, int]


@dataclass(frozen=True, eq=False)
class Grammar:
    """What it takes to read any part of one file."""

    name: str
    dialect: Dialect

    @cached_property
    def _schema(self) -> dict[str, type[pl.String]]:
        return dict.fromkeys(map(column_key, range(len(self.dialect.names))), pl.String)

    @cached_property
    def _numbered_header(self) -> bytes:
        """Keeps Polars from renaming columns, or taking the first bytes for a compression mark."""
        syntax = self.dialect.syntax
        return (syntax.delimiter.join(f'"{key}"' if syntax.quotes else key for key in self._schema) + "\n").encode()

    @cached_property
    def _header_cells(self) -> list[str]:
        return [name.encode().decode("latin-1") for name in self.dialect.names]

    def lazy(self, records: bytes, columns: Sequence[int]) -> pl.LazyFrame:
        """Of regular records."""
        syntax, data = self.dialect.syntax, self._numbered_header + records
        quote = '"' if syntax.quotes else None
        scan = pl.scan_csv(data, separator=syntax.delimiter, quote_char=quote, schema=self._schema)
        return scan if len(columns) == len(self._schema) else scan.select(map(column_key, columns))

    def records(self, span: Span, line: int) -> Iterator[Record]:
        return read_records(span.lines(self.name), self.dialect.syntax, self.name, line)

    def is_data(self, record: Record) -> bool:
        dialect = self.dialect
        if record.is_empty():
            # A table of one column spells an empty cell as "".
            return len(dialect.names) == len(record.cells) == 1 and '"' in record.raw
        if dialect.typed and dialect.header and record.cells[0].endswith(self._header_cells[0]):
            unmarked = record.raw.removeprefix("\xef\xbb\xbf")
            cells = next(read_records([unmarked], dialect.syntax), record).cells
            return cells[: len(dialect.names)] != self._header_cells
        return True

    @cached_property
    def _odd_starts(self) -> list[bytes]:
        """Of records that may not be data."""
        dialect, comment = self.dialect, self.dialect.syntax.comment
        starts = [dialect.header, BOM_UTF8] if dialect.header and dialect.typed else []
        if comment:
            return [*starts, comment.encode("latin-1"), b" "]
        return [*starts, b"#"] if dialect.starts_with_numbers else starts

    def prove(self, data: bytes) -> Regular | None:
        dialect, syntax = self.dialect, self.dialect.syntax
        if syntax.spaced or b"\0" in data:
            return None
        return prove_regular(data, syntax.delimiter, len(dialect.names), self._odd_starts, syntax.quotes, dialect.wary)

    def repair(self, span: Span, line: int, size: int) -> _Repair:
        """The regular version of the records that start in the first `size` bytes."""
        kept, gaps, skipped = list[str](), list[int](), Counter[str]()
        for record in self.records(span, line):
            if self.is_data(record):
                self.check(record)
                kept.append(regular_text(record, len(self.dialect.names), self.dialect.syntax))
            elif self.dialect.syntax.is_comment(record.raw):
                skipped["comment line"] += 1
            else:
                skipped["empty row" if record.is_empty() else "repeated header"] += 1
                if len(record.cells) > 1 or not record.is_empty():
                    gaps.append(len(kept))
            if record.end >= size:
                break
        data = "\n".join([*kept, ""]).encode("latin-1")
        return _Repair(data, record.end, record.next_line - line, len(kept), gaps, skipped)

    def check(self, record: Record) -> None:
        dialect, width = self.dialect, len(self.dialect.names)
        if "\0" in record.raw:
            raise Error(f"{self.name} line {record.line} {HAS_NUL}.")
        if _looks_like_a_comment(record, width, dialect.starts_with_numbers):
            raise Error(f"{self.name} line {record.line} looks like a comment. Add `comment='#'` to skip such lines.")
        if dialect.wary and _joins_whole_rows(record, dialect.syntax.delimiter, width):
            raise Error(
                f"{self.name} line {record.line}: a quote joins lines that are each a whole row. Add `no_quotes=True` "
                "if quotes are plain text here, or `quotes=True` if this is one row."
            )
        if len(record.cells) != width:
            self._check_padding(record)
        if not record.raw.isascii():
            as_utf8(record.raw, self.name, record.line)

    def _check_padding(self, record: Record) -> None:
        cells, width = len(record.cells), len(self.dialect.names)
        if cells == self.dialect.padded_width and not "".join(record.cells[width:]).strip():
            return
        remedy = "Name every column, and quote cells that hold the separator" if cells > width else "Complete the row"
        remedy += f"; or see `delimiter`, `skip_rows` and {'`decimal_comma`' if width == 1 else '`footer_rows`'}."
        raise (ValueInPadding if cells > width else Error)(
            f"{self.name} line {record.line} has {counted(cells, 'field')}, but the table has "
            f"{counted(width, 'column')}. {remedy}"
        )


def _looks_like_a_comment(row: Record, width: int, starts_with_numbers: bool) -> bool:
    is_marked = row.raw.lstrip(" ").startswith("#")
    return is_marked and (len(row.cells) != width or (starts_with_numbers and not _ERROR_CELL.fullmatch(row.cells[0])))


def _joins_whole_rows(row: Record, delimiter: str, width: int) -> bool:
    lines = row.raw.encode("latin-1").splitlines() if row.next_line > row.line + 1 else []
    return bool(lines) and all(line.count(delimiter.encode()) == width - 1 for line in lines)
