"""What counts as a row of one delimited file: for a block at once or, to name a fault, record by record."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cached_property
from typing import NoReturn

import numpy as np
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.arrow import as_binary
from sampkit.core.errors import Error, counted
from sampkit.core.frozen import frozen
from sampkit.io.formats.bit_masks import count_before, is_marked, positions_of
from sampkit.io.formats.csv.dialect import Dialect
from sampkit.io.formats.csv.records import BLANKS, HAS_NUL, Record, as_utf8, read_records
from sampkit.io.formats.csv.structure import QUOTE, Structure
from sampkit.io.formats.csv.tidying import Tidying
from sampkit.storage.spans import MAX_ROW_BYTES, Span, as_span

_ERROR_CELL = re.compile(r"#[A-Za-z/0]+[!?]?|#+")  # A spreadsheet writes #N/A so.
_PROBED_COLUMNS = 8


class ValueInPadding(Error):
    """A cell holds a value where the first rows had only trailing separators."""


@frozen
class Grammar:
    """What it takes to read any part of one file."""

    name: str
    dialect: Dialect

    @cached_property
    def _header_cells(self) -> list[str]:
        return [name.encode().decode("latin-1") for name in self.dialect.names]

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

    def tidying(self, data: bytes) -> Tidying | None:
        """Of the whole records at the start of `data`. None if one is broken, which `refuse` can then explain."""
        found = Structure(data, self.dialect.syntax)
        if (size := int(found.ends[-1]) + 1 if len(found.ends) else 0) < len(data):
            found = Structure(data[:size], self.dialect.syntax)
        if found.has_text_after_a_quote() or (
            size > MAX_ROW_BYTES and (found.ends - found.starts).max() > MAX_ROW_BYTES
        ):
            return None
        try:
            tidying = self._sorted_out(found)
        except Error:
            return None
        return tidying if tidying and (_is_text(found.data) or _is_text(tidying.records)) else None

    def tidying_again(self, data: bytes, is_regular: bool) -> Tidying:
        """For records that have been checked."""
        if is_regular:
            return Tidying.of_rows(Structure(data, self.dialect.syntax._replace(spaced=False, comment=None)))
        tidying = self._sorted_out(Structure(data, self.dialect.syntax))
        assert tidying
        return tidying

    def _sorted_out(self, found: Structure) -> Tidying | None:
        """Tell rows from comments, empty rows and headers, and count their cells."""
        dialect, width = self.dialect, len(self.dialect.names)
        cells = np.diff(count_before(found.separators, found.ends), prepend=0) + 1
        # Most records are plain rows, as their cells and first byte show. From here on, arrays are about the others.
        is_padded = (cells == dialect.padded_width) & (dialect.padded_width != width)
        is_odd = ((cells != width) & ~is_padded) | self._odd_first_bytes.take(found.text.take(found.starts))
        if not (is_odd.any() or is_padded.any() or dialect.wary):
            return Tidying.of_rows(found)
        odd = np.flatnonzero(is_odd)
        cells, starts, ends = cells[odd], found.starts[odd], found.ends[odd]
        is_comment, is_header = np.zeros((2, len(odd)), np.bool_)
        if comment := dialect.syntax.comment:
            is_comment[found.starting_with(comment.encode("latin-1"), found.past_spaces(starts))] = True
        is_empty = found.are_blank(starts, ends) & ~is_comment
        if width == 1:  # A table of one column spells an empty cell as "".
            quotes = found.quoting.quotes
            is_empty &= (cells > 1) | (count_before(quotes, starts) == count_before(quotes, ends))
        for place in self._doubtful(found, odd, cells, odd[is_comment | is_empty]):
            record = next(self.records(as_span(found.data[found.starts[place] : found.ends[place] + 1]), 1))
            if self.is_data(record):
                self.check(record)
            else:
                is_header[np.searchsorted(odd, place)] = True
        is_row = ~(is_comment | is_empty | is_header)
        if (is_row & (cells != width) & ~is_padded[odd]).any():
            return None
        is_padded[odd[~is_row]] = False
        padded = np.flatnonzero(is_padded)
        if (cuts := found.padding_of(padded, dialect.padded_width - width)) is None:
            return None
        rows_before = odd - np.cumsum(~is_row) + 1
        gaps = rows_before[is_header | (is_empty & (cells > 1))].tolist()
        kinds = {"comment line": is_comment, "empty row": is_empty, "repeated header": is_header}
        skipped = {name: int(marks.sum()) for name, marks in kinds.items() if marks.any()}
        return Tidying(found, odd[~is_row], cuts, found.ends[padded], gaps, skipped)

    @cached_property
    def _odd_first_bytes(self) -> Array:
        """Marks those with which an empty row, a comment or a header may start."""
        dialect, marks = self.dialect, np.zeros(256, np.bool_)
        words = [BOM_UTF8, b"#", dialect.names[0].encode(), (dialect.syntax.comment or "").encode("latin-1")]
        marks[
            [*range(QUOTE + 1), *BLANKS.encode(), ord(dialect.syntax.delimiter), *(word[0] for word in words if word)]
        ] = True
        return marks

    def _doubtful(self, found: Structure, odd: Array, cells: Array, settled: Array) -> list[int]:
        """The few records that must be read one by one: they may be a header, a comment, or rows that a quote joins."""
        dialect, starts = self.dialect, found.starts[odd]
        places = [np.zeros(0, np.intp)]
        if dialect.header and dialect.typed:  # Only beside numbers or dates can the columns' names not be data.
            places.append(self._like_the_header(found, odd[cells >= len(dialect.names)]))
            places.append(odd[found.starting_with(BOM_UTF8, starts)])
        if dialect.starts_with_numbers:
            places.append(odd[found.starting_with(b"#", found.past_spaces(starts))])
        if dialect.wary and (found.breaks & found.quoting.inside).any():
            lines = positions_of(found.breaks)
            is_whole = np.diff(count_before(found.delimiters, lines), prepend=0) == len(dialect.names) - 1
            places.append(np.searchsorted(found.ends, lines[is_whole & is_marked(found.quoting.inside, lines)]))
        return sorted({*np.concatenate(places).tolist()}.difference(settled.tolist()))

    def _like_the_header(self, found: Structure, records: Array) -> Array:
        """Those whose first few cells are the columns' names."""
        for column, name in enumerate(self.dialect.names[:_PROBED_COLUMNS]):
            if len(records):
                records = found.having(name.strip().partition('"')[0].encode(), column, records)
        return records

    def refuse(self, span: Span, line: int) -> NoReturn:
        """Name the first broken record."""
        for record in filter(self.is_data, self.records(span, line)):
            self.check(record)
        raise AssertionError(f"{self.name} was taken for broken after line {line}")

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
        if cells == self.dialect.padded_width and not "".join(record.cells[width:]).strip(BLANKS):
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


def _is_text(data: bytes) -> bool:
    if np.frombuffer(data, np.int8).min(initial=1) > 0:  # It is ASCII without NUL, which takes one look.
        return True
    try:
        as_binary(data, np.array([0, len(data)])).view(pa.large_string()).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return b"\0" not in data
