"""A report as CSV, JSON, Markdown, HTML or a terminal table."""

import io
import re
from collections.abc import Iterator

import polars as pl

from sampkit.core.log import printable
from sampkit.reports.findings import Findings
from sampkit.reports.html import as_page
from sampkit.reports.sheets import Cell, Sheet, sheets


def pieces_of(report: Findings, format: str, terminal_width: int | None = None) -> Iterator[str]:
    """The text, in pieces that are small enough to hold."""
    if format == "csv":
        yield from (_csv(frame, has_header=not number) for number, frame in enumerate(report.frames()))
    elif format == "json":
        yield from (("," if number else "[") + frame.write_json()[1:-1] for number, frame in enumerate(report.frames()))
        yield "]\n"
    else:
        yield render(report, format, terminal_width)


def render(report: Findings, format: str, terminal_width: int | None = None) -> str:
    """For people."""
    if format == "markdown":
        failures = [f"**Failed:** {_escaped(failure)}" for failure in report.failures]
        return "\n\n".join([*failures, *map(_markdown, sheets(report))]) + "\n"
    if format == "html":
        return as_page(report)
    return _terminal(report, terminal_width)


def _csv(frame: pl.DataFrame, has_header: bool) -> str:
    names = pl.DataFrame({"name": frame.columns}).select(_inert(pl.col("name"))).to_series()
    cells = frame.with_columns(_inert(pl.col(pl.String)), pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0"))
    return cells.rename(dict(zip(frame.columns, names))).write_csv(include_header=has_header)


def _inert(text: pl.Expr) -> pl.Expr:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    is_formula = (
        text.str.contains(r"^[-=+@]")
        & ~text.is_in(["@file", "@folder"])
        & ~text.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    )
    return pl.when(~is_formula).then(text).otherwise("'" + text)


def _escaped(text: str) -> str:
    # An underscore inside a word is plain text already.
    return re.sub(r"[\\`*\[\]<>|~&$#!@:]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _markdown(sheet: Sheet) -> str:
    rows = [
        [f"**{_escaped(cell.text)}**" if cell.best else _escaped(cell.text) + " ✗" * cell.failed for cell in row]
        for row in sheet.rows
    ]
    lines = [
        list(map(_escaped, sheet.header)),
        [":--"] * sheet.keys + ["--:"] * (len(sheet.header) - sheet.keys),
        *rows,
    ]
    table = "\n".join("| " + " | ".join(cell.strip() for cell in line) + " |" for line in lines)
    notes = "\n".join(f"- {_escaped(note)}" for note in sheet.notes)
    return "\n\n".join(filter(None, [sheet.title and f"### {_escaped(sheet.title)}", table, notes]))


def _pages(sheet: Sheet, width: int) -> Iterator[list[int]]:
    """The columns that fit side by side; those that name the rows are on every page."""
    widths = [
        max(min(len(name), 24), *(len(row[i].text) + 2 * (row[i].best or row[i].failed) for row in sheet.rows)) + 2
        for i, name in enumerate(sheet.header)
    ]
    page = list(range(sheet.keys))
    for column in range(sheet.keys, len(widths)):
        if len(page) > sheet.keys and sum(widths[i] for i in [*page, column]) - 2 > width:
            yield page
            page = list(range(sheet.keys))
        page.append(column)
    yield page


def _marked(cell: Cell) -> tuple[str, str]:
    """Its text and style."""
    text = printable(cell.text)
    return (f"! {text}", "bold red") if cell.failed else (f"* {text}", "bold green") if cell.best else (text, "")


def _terminal(report: Findings, terminal_width: int | None) -> str:
    from rich.box import Box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    text, ruled = io.StringIO(), Box("    \n    \n ── \n" + "    \n" * 5)
    console = Console(
        file=text, width=terminal_width or 80, force_terminal=terminal_width is not None, force_jupyter=False
    )
    for sheet in sheets(report):
        cells = [cell for row in sheet.rows for cell in row]
        if sheet.title:
            console.print(Text(printable(sheet.title), "bold"))
        for page in _pages(sheet, console.width):
            table = Table(box=ruled, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
            for column in page:
                name = Text(printable(sheet.header[column]))
                table.add_column(
                    name, justify="right" if column >= sheet.keys and name.plain.strip() else "left", overflow="fold"
                )
            for row in sheet.rows:
                table.add_row(*(Text(*_marked(row[column])) for column in page))
            if page[-1] < len(sheet.header) - 1:
                table.caption = " "
            console.print(table)
        for note in sheet.notes:
            console.print(Text(printable(note), "dim"))
        if any(cell.best and not cell.failed for cell in cells):
            console.print(Text("* best", "dim"))
        if any(cell.failed for cell in cells):
            console.print(Text("! failed", "dim"))
        console.print()
    return "\n".join(line.rstrip() for line in text.getvalue().rstrip().split("\n")) + "\n"
