"""How a text file is written: its separator, its header and where its data starts and ends."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from sampkit.core.errors import Error, counted, quoted
from sampkit.io.formats.csv import layout
from sampkit.io.formats.csv.records import Record, Syntax, as_utf8, read_records, regular_text
from sampkit.io.reading import Reading
from sampkit.io.sources import Source

MAX_COLUMNS = 100_000
_CANDIDATES = "\t;,|"  # the first wins a tie: commas inside cells are common, tabs are not
_JSON = re.compile(r'\s*(\[\s*)?\{\s*("[^"\n]*"\s*:|\})|\s*\[\s*\[\s*["\d]')
_UTF16_OR_32 = re.compile(rb"\xff\xfe|\xfe\xff|\x00\x00\xfe\xff|([^\x00]\x00){2}|(\x00[^\x00]){2}")


@dataclass(frozen=True)
class Dialect:
    syntax: Syntax
    names: list[str]
    header: bytes | None  # as a regular record
    padded_width: int  # cells in a row that ends in separators
    trimmed: bool  # the header's trailing separators were taken as padding
    typed: bool  # some column holds numbers or dates, so a copy of the header cannot be data
    start: int
    line: int
    end: int
    remarks: tuple[str, ...]


def sniff(source: Source, reading: Reading, trim: bool = True) -> Dialect:
    offset, line, declared = _preamble(source, reading)
    end = _data_end(source, offset, reading.footer_rows or 0)
    head = _head(source, offset, end)
    if _JSON.match("".join(head[:4])):
        raise Error(f"{source.name} is JSON. Convert it to CSV or Parquet first.")
    find_titles = reading.skip_rows is None and not reading.no_header and not reading.header
    delimiter = reading.delimiter or declared or _choose_delimiter(source, head, reading, find_titles)
    rows = _rows(head, delimiter, reading)
    if not rows:
        past = f" after `skip_rows={reading.skip_rows}`" if reading.skip_rows else ""
        raise Error(f"{source.name} is empty{past}. It needs a header and at least one row.")

    titles = layout.find_header(rows) if find_titles else 0
    if titles is None:
        raise Error(
            f"{source.name} line {line}: cannot tell whether {quoted(rows[0].raw.strip())} is a title or the header. "
            "Add `skip_rows=1` if it is a title, `skip_rows=0` if it is the header, or `delimiter='tab'` for a "
            "single column."
        )
    remarks = []
    if titles:
        title = as_utf8(rows[0].cells[0], source.name, line)
        remarks.append(f"{source.name}: skipped {counted(titles, 'line')} above the header, from {quoted(title)}")
    first, body = rows[titles], rows[titles + 1 :]
    offset, line = offset + first.end - len(first.raw), line + first.line - 1
    syntax = Syntax(delimiter, _is_spaced(rows[titles:], delimiter), not reading.no_quotes)
    records = (r for r in read_records(_lines(source, offset, end), syntax, source.name, line) if r.cells)
    header = last = next(records)
    _refuse_doubts(source, reading, header, body, delimiter, end)

    body = body[reading.units_rows or 0 :]
    width, padded_width = _widths(header, body, trim)
    if width > MAX_COLUMNS:
        raise Error(f"{source.name} has {width:,} columns; the limit is {MAX_COLUMNS:,}. Select some first.")
    if reading.no_header:
        names, text = [f"column_{number + 1}" for number in range(width)], None
    else:
        names = [as_utf8(cell, source.name, line) for cell in header.cells[:width]]
        text = regular_text(header, width, syntax).encode("latin-1")
        *_, last = header, *islice(records, reading.units_rows or 0)
        offset, line = offset + last.end, last.next_line
    typed = bool(layout.typed_columns([row for row in body if row.cells != first.cells]))
    return Dialect(
        syntax, names, text, padded_width, width < len(header.cells), typed, offset, line, end, tuple(remarks)
    )


def _lines(source: Source, start: int, stop: int) -> Iterator[str]:
    return source.content.slice(start, stop).lines(source.name)


def _preamble(source: Source, reading: Reading) -> tuple[int, int, str | None]:
    """Step over a BOM, the lines of `skip_rows` and Excel's sep= line."""
    start = source.content.read(0, 4)
    if _UTF16_OR_32.match(start):
        raise Error(f"{source.name} is not UTF-8. If it is Unicode text from Windows, add `encoding='utf-16'`.")
    offset, line, declared = len(BOM_UTF8) if start.startswith(BOM_UTF8) else 0, 1, None
    for text in _lines(source, offset, source.content.size):
        if match := re.fullmatch(r'"?sep=([^\w"])"?[,;\t]*\r?\n?', text, re.IGNORECASE):
            declared = match[1]
        elif line > (reading.skip_rows or 0):
            break
        offset, line = offset + len(text), line + 1
    return offset, line, declared


def _head(source: Source, offset: int, end: int) -> list[str]:
    lines, size = [], 0
    for text in _lines(source, offset, end):
        lines.append(text)
        size += len(text.strip())
        if size and ((size > 1 << 18 and len(lines) > 4) or (len(lines) >= 200 and text.strip())):
            break
    return lines


def _rows(lines: Sequence[str], delimiter: str, reading: Reading) -> list[Record]:
    syntax = Syntax(delimiter, delimiter != " ", not reading.no_quotes)
    return [record for record in read_records(lines, syntax) if not record.is_empty()]


def _choose_delimiter(source: Source, head: Sequence[str], reading: Reading, find_titles: bool) -> str:
    """The separator that cuts the header, and most rows, to one width."""
    fits = {}
    for delimiter in (candidate for candidate in _CANDIDATES if any(candidate in line for line in head)):
        rows = _rows(head, delimiter, reading)
        width, agreeing = layout.usual_width(rows)
        titles = layout.find_header(rows) if find_titles and width > 1 else 0
        if width == 1 or (titles is not None and len(rows[titles].cells) == 1):
            continue
        if delimiter == "," and reading.decimal_comma and reading.no_header:
            continue
        if delimiter != "," and len(rows) > 1 and all(len(row.cells) == 1 for row in rows[1:]):
            continue
        stray_quotes = sum('"' in cell for row in rows for cell in row.cells)
        fits[delimiter] = (agreeing / len(rows), -stray_quotes)
    if fits:
        return max(fits, key=fits.__getitem__)
    if ".tsv" in source.name.lower():
        return "\t"
    return ";" if reading.decimal_comma else ","


def _is_spaced(rows: Sequence[Record], delimiter: str) -> bool:
    """Whether a space follows every separator. Before a quote it may be absent, or the quote would not count."""
    unquoted = [re.sub('"[^"]*"', '""', row.raw) for row in rows[:20]]
    tight = re.search(f'{re.escape(delimiter)}[^ "\r\n]', "".join(unquoted))
    return delimiter != " " and delimiter + " " in unquoted[0] and not tight


def _widths(header: Record, body: Sequence[Record], trim: bool) -> tuple[int, int]:
    """The number of columns, and of cells in a row that has trailing separators.

    Padding is believed only where every row seen has it: in a single row it may be a shifted cell.
    """
    width = len(header.cells)
    if trim and body and not header.cells[-1].strip():
        width = min(width, max(map(layout.reach, [header, *body])))
    return width, max(width, min((len(row.cells) for row in body), default=width))


def _tail(source: Source, start: int, end: int) -> list[bytes]:
    offset = max(start, end - (1 << 18))
    lines = source.content.read(offset, end - offset).splitlines(keepends=True)
    return lines[1:] if offset > start else lines  # the first may be cut short


def _data_end(source: Source, start: int, footer_rows: int) -> int:
    end = source.content.size
    for text in reversed(_tail(source, start, end) if footer_rows else []):
        end -= len(text)
        footer_rows -= bool(text.strip(b' \t\r\n,;|"\x1a'))
        if not footer_rows:
            return end
    if footer_rows:
        raise Error(f"`footer_rows`: {source.name} has no footer that long. Give a smaller number.")
    return end


def _refuse_doubts(
    source: Source, reading: Reading, header: Record, body: Sequence[Record], delimiter: str, end: int
) -> None:
    """Stop where a row would otherwise be silently taken for what it may not be."""
    if not (reading.header or reading.no_header) and layout.looks_like_data(header, body):
        raise Error(
            f"{source.name} line {header.line}: the header looks like data ({quoted(header.raw.strip())}). "
            "Add `no_header=True` if it is data, or `header=True` if these are the names."
        )
    if reading.units_rows is None and not reading.no_header and body and layout.looks_like_units(body[0], body[1:]):
        raise Error(
            f"{source.name} line {header.next_line}: this looks like a row of units or a second header. "
            "Add `units_rows=1` to leave it out, `units_rows=0` to keep it, or `skip_rows` if it is the header."
        )
    if reading.footer_rows is None:
        last = [
            row for text in _tail(source, 0, end)[-20:] for row in _rows([text.decode("latin-1")], delimiter, reading)
        ]
        if last and layout.looks_like_totals(last[-1], body):
            raise Error(
                f"{source.name}: the last row looks like totals ({quoted(last[-1].raw.strip())}). "
                "Add `footer_rows=1` to leave it out, or `footer_rows=0` to keep it."
            )
