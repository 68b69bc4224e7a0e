"""Stopping where a row would otherwise be silently taken for what it may not be."""

from collections.abc import Sequence

from sampkit.core.errors import Error, counted
from sampkit.io.formats.csv import layout
from sampkit.io.formats.csv.aligned import cut_at_spaces
from sampkit.io.formats.csv.header import names_recur
from sampkit.io.formats.csv.layout import Body
from sampkit.io.formats.csv.records import Record
from sampkit.io.read_options import ReadOptions
from sampkit.storage.spans import Span


def refuse_aligned(name: str, rows: Sequence[Record], reading: ReadOptions) -> None:
    """A table whose columns are set apart by spaces would be read as fewer, and its first row as their names."""
    first, *body = cut_at_spaces([row for row in rows if not row.raw.startswith("#")] or rows)
    width, agreeing = layout.usual_width(body)
    is_table = width > layout.usual_width(rows)[0] and agreeing == len(body) and len(first.cells) >= max(2, width - 1)
    if not is_table or "number" not in Body(body).kinds.values():
        return
    is_data = Body(body).is_data(first) and not reading.no_header
    if len(rows[-1].cells) == 1 or (is_data and "  " in rows[-1].cells[0]):
        raise Error(
            f"{name} looks like {width} columns with spaces between them. Add `delimiter='whitespace'`"
            f"{' `no_header=True`' if is_data else ''} if so, or else name its separator with `delimiter`."
        )


def refuse_first_rows(name: str, header: Record, rows: Sequence[Record], body: Body, reading: ReadOptions) -> None:
    place, shown = f"{name} line {header.line}", header.shown()
    if reading.no_header:
        width, agreeing = layout.usual_width(rows)
        remarks = next((number for number, row in enumerate([header, *rows]) if len(row.cells) == width), 0)
        if remarks and agreeing > len(rows) / 2 and agreeing == len(rows) + 1 - remarks:
            above = header.next_line - 1 + rows[remarks - 1].line - rows[0].line
            raise Error(
                f"{place} has {counted(len(header.cells), 'field')} ({shown}), but most lines have {width}. If it is a "
                f"remark, add `skip_rows={above}`; else see `delimiter`."
            )
        return
    if not reading.header and (body.is_data(header) if body.kinds else names_recur(header, rows)):
        why = "" if body.kinds else ": a name recurs among its column's values"
        remedy = "`lines=True`" if body.kinds == {0: "path"} and body.width == 1 else "`no_header=True`"
        raise Error(
            f"{place}: the header looks like data ({shown}){why}. "
            f"Add {remedy} if it is data, or `header=True` if these are the names."
        )


def refuse_headings(name: str, header: Record, rows: Sequence[Record], body: Body, answer: int | None) -> None:
    """`rows` are those below the header, and `answer` is how many of them the user has called headings."""
    known = answer or 0
    rest = [row for row in rows[known:] if row.cells != header.cells]
    if answer == 0 or not (count := body.headings(rest, follow_others=bool(answer))):
        return
    last = rest[count - 1]
    above = header.next_line - 1 + last.line - rows[0].line
    keep = "name its word with `na`" if answer else "add `units_rows=0`"
    line = header.next_line + rest[0].line - rows[0].line
    raise Error(
        f"{name} line {line}: this looks like {counted(count, 'row')} of units or further "
        f"headings ({rest[0].shown()}). Add `units_rows={known + count}` to leave that out, or "
        f"`skip_rows={above}` if the last of it is the header. If it is data, {keep}."
    )


def refuse_footer(
    name: str, text: Span, header: Record, last: Sequence[Record], body: Body, answer: int | None
) -> None:
    """`last` has the lines from the end of the `text`, which lacks those that the user's `answer` has left out."""
    if answer == 0 or not (count := body.footer(last)):
        return
    place, first = [(place, row) for place, row in enumerate(last) if not row.is_empty()][count - 1]
    line, what = sum(1 for _ in text.lines(name)) - place, first.shown()
    keep = "correct it, or name its word with `na`" + ("" if answer else "; `footer_rows=0` keeps it as it is")
    if misfits := [column for column in body.misfits(first) if column < len(header.cells)]:
        what = f"column {header.shown(misfits[0])} holds {first.shown(misfits[0])}, so this"
    raise Error(
        f"{name} line {line}: {what} looks like totals or notes. Add `footer_rows={(answer or 0) + count}` to leave "
        f"out the rows from here on. If it is data, {keep}."
    )
