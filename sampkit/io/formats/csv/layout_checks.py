"""Stopping where a row would otherwise be silently taken for what it may not be."""

from collections.abc import Sequence

from sampkit.core.errors import Error, counted, quoted
from sampkit.io.formats.csv import layout
from sampkit.io.formats.csv.aligned import cut_at_spaces
from sampkit.io.formats.csv.records import Record
from sampkit.io.read_options import ReadOptions


def refuse_aligned(name: str, rows: Sequence[Record], reading: ReadOptions) -> None:
    """A table whose columns are set apart by spaces would be read as fewer, and its first row as their names."""
    first, *body = cut_at_spaces([row for row in rows if not row.raw.startswith("#")] or rows)
    width, agreeing = layout.usual_width(body)
    is_table = width > layout.usual_width(rows)[0] and agreeing == len(body) and len(first.cells) >= max(2, width - 1)
    if not is_table or "number" not in layout.typed_columns(body).values():
        return
    is_data = layout.looks_like_data(first, body) and not reading.no_header
    if len(rows[-1].cells) == 1 or (is_data and "  " in rows[-1].cells[0]):
        raise Error(
            f"{name} looks like {width} columns with spaces between them. Add `delimiter='whitespace'`"
            f"{' `no_header=True`' if is_data else ''} if so, or else name its separator with `delimiter`."
        )


def refuse_first_rows(name: str, header: Record, body: Sequence[Record], reading: ReadOptions) -> None:
    place, shown = f"{name} line {header.line}", quoted(header.raw.strip())
    if reading.no_header:
        width, agreeing = layout.usual_width(body)
        remarks = next((number for number, row in enumerate([header, *body]) if len(row.cells) == width), 0)
        if remarks and agreeing > len(body) / 2 and agreeing == len(body) + 1 - remarks:
            above = header.next_line - 1 + body[remarks - 1].line - body[0].line
            raise Error(
                f"{place} has {counted(len(header.cells), 'field')} ({shown}), but most lines have {width}. If it is a "
                f"remark, add `skip_rows={above}`; else see `delimiter`."
            )
        return
    if not reading.header and (layout.looks_like_data(header, body) or layout.names_recur(header, body)):
        why = "" if layout.typed_columns(body) else ": a name recurs among its column's values"
        raise Error(
            f"{place}: the header looks like data ({shown}){why}. "
            "Add `no_header=True` if it is data, or `header=True` if these are the names."
        )
    if reading.units_rows is None and (count := layout.further_header_rows(body)):
        raise Error(
            f"{name} line {header.next_line}: this looks like {counted(count, 'row')} of units or further headings. "
            f"Add `units_rows={count}` to leave that out, `units_rows=0` to keep it, or `skip_rows` if the header is "
            f"there."
        )


def refuse_totals(name: str, last: Record, body: Sequence[Record]) -> None:
    if layout.looks_like_totals(last, body):
        raise Error(
            f"{name}: the last row looks like totals ({quoted(last.raw.strip())}). "
            "Add `footer_rows=1` to leave it out, or `footer_rows=0` to keep it."
        )
