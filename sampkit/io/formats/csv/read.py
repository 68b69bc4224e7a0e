"""A delimited file as a sequence of regular blocks. The first pass checks them; later passes just read."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import polars as pl

from sampkit.core.errors import Error, counted
from sampkit.core.notes import note
from sampkit.io.formats.csv.dialect import sniff
from sampkit.io.formats.csv.records import Record, as_utf8, read_records, regular_text
from sampkit.io.formats.csv.regular import prove_regular
from sampkit.io.sources import Source, Spool
from sampkit.options import Reading


def block_bytes(columns: int) -> int:
    """Larger for wide tables, where the cost of a block is per column. The variable is for tests."""
    return max(1, int(os.environ.get("SAMPKIT_BLOCK_BYTES", min(max(4 << 20, columns << 14), 20 << 20))))


class _ValueInPadding(Error):
    """A cell holds a value where the first rows had only trailing separators."""


@dataclass(frozen=True)
class TextBlock:
    file: "TextFile"
    offset: int
    size: int
    line: int
    lines: int
    rows: int
    crlf: bool = False
    repaired: tuple[int, int] | None = None  # where the regular version lies in the spool
    gaps: Sequence[int] = ()  # for each skipped row that keeps its number, the rows before it
    loaded: bytes | None = field(default=None, repr=False)

    def data(self) -> bytes:
        """Regular records, each ending in LF."""
        if self.repaired:
            assert self.file.spool
            return self.file.spool.read(*self.repaired)
        data = self.loaded or self.file.source.read(self.offset, self.size)
        data = data if data.endswith(b"\n") else data + b"\n"
        return data.replace(b"\r\n", b"\n") if self.crlf else data

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        # Our own header keeps Polars from renaming columns, or taking the first bytes for a compression mark.
        scan = pl.scan_csv(self.file.numbered + self.data(), separator=self.file.delimiter, schema=self.file.schema)
        wanted = sorted(set(columns))
        frame = (scan if len(wanted) == len(self.file.names) else scan.select(f"c{c}" for c in wanted)).collect()
        assert frame.height == self.rows
        return [frame[f"c{column}"] for column in columns]

    def place(self, row: int) -> str:
        records = (record for record in self.file.records(self.offset, self.line) if self.file.is_data(record))
        return f"{self.file.source.name} line {next(islice(records, row, None)).line}"


class TextFile:
    def __init__(self, source: Source, options: Reading) -> None:
        self.source = source
        self.spool: Spool | None = None
        self._prepare(options, trim=True)
        if self.dialect.trimmed:
            # Only the whole file can show that an unnamed last column is empty.
            try:
                list(self.blocks())
            except _ValueInPadding:
                self._prepare(options, trim=False)

    def _prepare(self, options: Reading, trim: bool) -> None:
        self.dialect = sniff(self.source, options, trim)
        self.names, self.delimiter = self.dialect.names, self.dialect.syntax.delimiter
        self.schema = dict.fromkeys((f"c{index}" for index in range(len(self.names))), pl.String)
        self.numbered = (self.delimiter.join(f'"{name}"' for name in self.schema) + "\n").encode()
        self._header_cells = [name.encode().decode("latin-1") for name in self.names]
        self._block_bytes = block_bytes(len(self.names))
        self._known: list[TextBlock] = []
        self._offset, self._line = self.dialect.start, self.dialect.line
        self._skipped = {"empty row": 0, "repeated header": 0}

    def estimated_blocks(self) -> int:
        return self.source.size // self._block_bytes + 1

    def blocks(self) -> Iterator[TextBlock]:
        yield from list(self._known)
        while self._offset < self.dialect.end:
            block = self._regular_block() or self._repaired_block()
            self._offset, self._line = block.offset + block.size, block.line + block.lines
            self._known.append(replace(block, loaded=None))
            yield block
        for what, count in self._skipped.items():
            if count:
                note(f"{self.source.name}: skipped {counted(count, what)}")

    def records(self, offset: int, line: int) -> Iterator[Record]:
        lines = self.source.lines(offset, self.dialect.end)
        return read_records(lines, self.dialect.syntax, self.source.name, line)

    def is_data(self, record: Record) -> bool:
        if record.is_empty():
            return len(self.names) == 1 and '"' in record.raw  # how one column spells an empty cell
        if self.dialect.typed and self.dialect.header and record.cells[0].endswith(self._header_cells[0]):
            unmarked = record.raw.removeprefix("\xef\xbb\xbf")
            cells = next(read_records([unmarked], self.dialect.syntax), record).cells
            return cells[: len(self.names)] != self._header_cells
        return True

    def _regular_block(self) -> TextBlock | None:
        left = self.dialect.end - self._offset
        data = self.source.read(self._offset, min(self._block_bytes, left))
        if len(data) == left and not data.endswith(b"\n"):
            data += b"\n"
        if self.dialect.syntax.spaced or (not self.dialect.syntax.quotes and b'"' in data):
            return None
        header = self.dialect.header if self.dialect.typed else None
        proof = prove_regular(data, self.delimiter, len(self.names), header)
        if not proof:
            return None
        size, loaded = min(proof.size, left), data[: proof.size]
        return TextBlock(self, self._offset, size, self._line, proof.lines, proof.rows, proof.crlf, loaded=loaded)

    def _repaired_block(self) -> TextBlock:
        kept: list[str] = []
        gaps = []
        budget, width = self._block_bytes, len(self.names)
        for record in self.records(self._offset, self._line):
            if self.is_data(record):
                if len(record.cells) != width:
                    self._check_padding(record)
                if not record.raw.isascii():
                    as_utf8(record.raw, self.source.name, record.line)
                kept.append(regular_text(record, width, self.dialect.syntax))
            else:
                self._skipped["empty row" if record.is_empty() else "repeated header"] += 1
                if len(record.cells) > 1 or not record.is_empty():
                    gaps.append(len(kept))
            if record.end >= budget:
                break
        data = "\n".join([*kept, ""]).encode("latin-1")
        self.spool = self.spool or Spool()
        lines, stored = record.next_line - self._line, (self.spool.write(data), len(data))
        return TextBlock(self, self._offset, record.end, self._line, lines, len(kept), repaired=stored, gaps=gaps)

    def _check_padding(self, record: Record) -> None:
        cells, width = len(record.cells), len(self.names)
        padded = cells == self.dialect.padded_width
        if padded and not "".join(record.cells[width:]).strip():
            return
        remedy = "Name every column, and quote cells that hold the separator" if cells > width else "Complete the row"
        remedy += f"; or see -d, --skip-rows and {'--decimal-comma' if width == 1 else '--footer-rows'}."
        raise (_ValueInPadding if cells > width else Error)(
            f"{self.source.name} line {record.line} has {counted(cells, 'field')}, but the table has "
            f"{counted(width, 'column')}. {remedy}"
        )
