"""How a text file is written: its separator, its header and where its data starts and ends."""

import re
from collections.abc import Sequence
from itertools import islice

from sampkit.core.errors import Error, counted, quoted
from sampkit.core.frozen import frozen
from sampkit.io.chunks import MAX_COLUMNS
from sampkit.io.formats.csv import layout, layout_checks
from sampkit.io.formats.csv.header import find_header, has_row_names
from sampkit.io.formats.csv.layout import Body
from sampkit.io.formats.csv.margins import Start, find_footer, find_start, last_lines, lines_from
from sampkit.io.formats.csv.records import Record, Syntax, as_utf8, read_records, regular_text
from sampkit.io.read_options import ReadOptions
from sampkit.storage.sources import Source

_MOST_FOOTER_LINES = 40
_CANDIDATES = "\t;,|"  # The first wins a tie, since cells often hold commas and seldom tabs.


@frozen
class Dialect:
    syntax: Syntax
    names: list[str]
    header: bytes | None  # It is a regular record.
    padded_width: int  # A row that ends in separators has so many cells.
    trimmed: bool  # The header's trailing separators were taken as padding.
    typed: dict[int, str]  # If a column has a kind, a copy of the header cannot be data.
    starts_with_numbers: bool  # If so, a line that starts with # cannot be data.
    wary: bool  # Files with tabs or pipes often have stray quotes.
    start: int
    line: int
    end: int
    remarks: tuple[str, ...]
    is_plain: bool  # The header says all, so a file with the same one is written the same way.


def sniff(source: Source, reading: ReadOptions, trim: bool = True) -> Dialect:
    comment = reading.comment and reading.comment.encode().decode("latin-1")
    loose = Syntax(",", True, not reading.no_quotes, comment)
    find_titles = reading.skip_rows is None and not reading.no_header and not reading.header
    start = find_start(source, reading, loose, find_titles)
    end, remarks = source.content.size, list[str]()
    if reading.footer_rows:
        end = _before_footer(source, start, reading, loose, remarks)
    head = _head(source, start.offset, end, loose)
    delimiter = reading.delimiter or start.delimiter or _choose_delimiter(source, head, reading, loose, find_titles)
    rows = _rows(head, delimiter, loose)
    if not rows:
        past = f" after `skip_rows={reading.skip_rows}`" if reading.skip_rows else ""
        raise Error(f"{source.name} is empty{past}. It needs a header and at least one row.")
    if not reading.delimiter:
        layout_checks.refuse_aligned(source.name, rows, reading)
    titles = _count_titles(source.name, rows, start, remarks) if find_titles else 0
    first, body = rows[titles], rows[titles + 1 :]
    offset, line = start.offset + first.end - len(first.raw), start.line + first.line - 1
    syntax = loose._replace(delimiter=delimiter, spaced=_is_spaced(rows[titles:], delimiter))
    records = (r for r in read_records(lines_from(source, offset, end), syntax, source.name, line) if r.cells)
    header = next(records)
    if not reading.no_header and has_row_names(header, body, delimiter):
        header = header._replace(cells=["", *header.cells], raw=delimiter + header.raw)
        remarks.append(f"{source.name}: the first column has no name, as R writes row names")
    below = Body([row for row in body if row.cells != first.cells], reading.na)
    layout_checks.refuse_first_rows(source.name, header, body, below, reading)
    if not reading.no_header:
        layout_checks.refuse_headings(source.name, header, body, below, reading.units_rows)
    last = (row for row in last_lines(source, offset, end, _loosely(delimiter, loose)) if row.cells != first.cells)
    layout_checks.refuse_footer(
        source.name,
        source.content.slice(0, end),
        header,
        list(islice(last, _MOST_FOOTER_LINES)),
        below,
        reading.footer_rows,
    )
    body = body[reading.units_rows or 0 :]
    width, padded_width = _widths(header, body, trim)
    if width > MAX_COLUMNS:
        raise Error(f"{source.name} has {width:,} columns; the limit is {MAX_COLUMNS:,}. Select some first.")
    if reading.no_header:
        names, text = [f"column_{number + 1}" for number in range(width)], None
    else:
        names = [as_utf8(cell, source.name, line) for cell in header.cells[:width]]
        text = regular_text(header, width, syntax).encode("latin-1")
        *_, above = header, *islice(records, reading.units_rows or 0)
        offset, line = offset + above.end, above.next_line
    is_altered = reading.no_header or reading.footer_rows or source.content != source.original
    return Dialect(
        syntax=syntax,
        names=names,
        header=text,
        padded_width=padded_width,
        trimmed=width < len(header.cells),
        typed=below.kinds,
        starts_with_numbers=below.kinds.get(0) in ("number", "date"),
        wary=delimiter in "\t|" and width > 1 and syntax.quotes and not reading.quotes,
        start=offset,
        line=line,
        end=end,
        remarks=tuple(remarks),
        is_plain=not (remarks or is_altered or width < padded_width or delimiter + " " in header.raw),
    )


def _count_titles(name: str, rows: Sequence[Record], start: Start, remarks: list[str]) -> int:
    titles = find_header(rows)
    if titles is None:
        raise Error(
            f"{name} line {start.line}: cannot tell whether {rows[0].shown()} is a title or the header. "
            f"Add `skip_rows={start.line}` if it is a title, `skip_rows={start.line - 1}` if it is the header, or "
            "`delimiter='tab'` for a single column."
        )
    if start.remarks:
        remarks.append(f"{name}: skipped {counted(start.remarks + titles, 'line')} above the header")
    elif titles:
        title = as_utf8(rows[0].cells[0], name, start.line)
        remarks.append(f"{name}: skipped {counted(titles, 'line')} above the header, from {quoted(title)}")
    return titles


def _before_footer(source: Source, start: Start, reading: ReadOptions, loose: Syntax, remarks: list[str]) -> int:
    """The byte at which the data ends."""
    end, count = source.content.size, reading.footer_rows or 0
    head = _head(source, start.offset, end, loose)
    above = head[: max(2, len(head) - count)]
    delimiter = reading.delimiter or start.delimiter or _choose_delimiter(source, above, reading, loose, False)
    body = Body(_rows(above, delimiter, loose)[1:])
    footer = find_footer(
        source.name, list(last_lines(source, start.offset, end, _loosely(delimiter, loose))), count, body
    )
    if rows := [row for row in footer if body.is_like_data(row)]:
        shown = rows[-1].shown()
        remarks.append(f"{source.name}: `footer_rows` left out {counted(len(rows), 'row')} like the data, from {shown}")
    return end - sum(len(row.raw) for row in footer)


def _head(source: Source, offset: int, end: int, syntax: Syntax) -> list[str]:
    lines, size, comments = [], 0, 0
    for text in lines_from(source, offset, end):
        lines.append(text)
        if syntax.is_comment(text):
            comments += 1
            continue
        size += len(text.strip())
        if size and ((size > 1 << 18 and len(lines) > 4) or (len(lines) - comments >= 200 and text.strip())):
            break
    return lines


def _loosely(delimiter: str, syntax: Syntax) -> Syntax:
    return syntax._replace(delimiter=delimiter, spaced=delimiter != " ")


def _rows(lines: Sequence[str], delimiter: str, syntax: Syntax) -> list[Record]:
    return [record for record in read_records(lines, _loosely(delimiter, syntax)) if not record.is_empty()]


def _choose_delimiter(
    source: Source, head: Sequence[str], reading: ReadOptions, syntax: Syntax, find_titles: bool
) -> str:
    """The separator that cuts the header, and most rows, to one width."""
    fits = {}
    for delimiter in (candidate for candidate in _CANDIDATES if any(candidate in line for line in head)):
        rows = _rows(head, delimiter, syntax)
        width, agreeing = layout.usual_width(rows)
        titles = find_header(rows) if find_titles and width > 1 else 0
        is_under_a_remark = reading.no_header and agreeing >= max(2, len(rows) - 3, len(rows) * 0.6)
        if width == 1 or (titles is not None and len(rows[titles].cells) == 1 and not is_under_a_remark):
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
    tight = re.search(f'{re.escape(delimiter)}[^ "\r\n{re.escape(delimiter)}]', "".join(unquoted))
    return delimiter != " " and delimiter + " " in unquoted[0] and not tight


def _widths(header: Record, body: Sequence[Record], trim: bool) -> tuple[int, int]:
    """The number of columns, and of cells in a row that has trailing separators.

    Padding is believed only where every row seen has it: in a single row it may be a shifted cell.
    """
    width = len(header.cells)
    if trim and body and not header.cells[-1].strip():
        width = min(width, max(map(layout.reach, [header, *body])))
    return width, max(width, min((len(row.cells) for row in body), default=width))
