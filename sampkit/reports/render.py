"""A report as CSV, JSON, Markdown, HTML or a terminal table."""

import io
import re
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

import polars as pl

from sampkit.core.log import printable
from sampkit.reports.sheets import Sheet, sheets

if TYPE_CHECKING:
    from sampkit.reports.report import Report


def render(report: "Report", format: str, terminal_width: int | None = None) -> str:
    if format == "csv":
        return _csv(report.frame)
    if format == "json":
        return report.frame.write_json() + "\n"
    if format == "markdown":
        failures = [f"**Failed:** {_escaped(failure)}" for failure in report.failures]
        return "\n\n".join([*failures, *map(_markdown, sheets(report))]) + "\n"
    if format == "html":
        failures = [f"<p><strong>Failed:</strong> {_as_html(failure)}</p>" for failure in report.failures]
        return "\n".join([*failures, *map(_html, sheets(report))])
    return _terminal(report, terminal_width)


def _csv(frame: pl.DataFrame) -> str:
    names = pl.DataFrame({"name": frame.columns}).select(_inert(pl.col("name"))).to_series()
    cells = frame.with_columns(_inert(pl.col(pl.String)), pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0"))
    return cells.rename(dict(zip(frame.columns, names))).write_csv()


def _inert(text: pl.Expr) -> pl.Expr:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    is_formula = text.str.contains(r"^[-=+@]") & ~text.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    return pl.when(~is_formula).then(text).otherwise("'" + text)


def _as_html(text: str) -> str:
    # A notebook would set the text between two dollar signs as mathematics, unless each stands in its own element.
    return escape(printable(text)).replace("$", "<span>$</span>")


def _html(sheet: Sheet) -> str:
    lines = ["<table>"]
    if sheet.title:
        lines.append(f"<caption>{_as_html(sheet.title)}</caption>")
    lines.append("<tr>" + "".join(f"<th>{_as_html(name)}</th>" for name in sheet.header) + "</tr>")
    for row in sheet.rows:
        cells = (f"<strong>{_as_html(cell.text)}</strong>" if cell.best else _as_html(cell.text) for cell in row)
        lines.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    return "\n".join([*lines, "</table>", *(f"<p>{_as_html(note)}</p>" for note in sheet.notes)])


def _escaped(text: str) -> str:
    # An underscore inside a word is plain text already.
    return re.sub(r"[\\`*\[\]<>|~&$#!@:]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _markdown(sheet: Sheet) -> str:
    rows = [[f"**{_escaped(cell.text)}**" if cell.best else _escaped(cell.text) for cell in row] for row in sheet.rows]
    lines = [list(map(_escaped, sheet.header)), [":--"] + ["--:"] * (len(sheet.header) - 1), *rows]
    table = "\n".join("| " + " | ".join(cell.strip() for cell in line) + " |" for line in lines)
    notes = "\n".join(f"- {_escaped(note)}" for note in sheet.notes)
    return "\n\n".join(filter(None, [sheet.title and f"### {_escaped(sheet.title)}", table, notes]))


def _pages(sheet: Sheet, width: int) -> Iterator[list[int]]:
    """The columns that fit side by side; the first is on every page."""
    widths = [
        max(min(len(name), 24), *(len(row[i].text) for row in sheet.rows)) + 2 for i, name in enumerate(sheet.header)
    ]
    marks = 2 if any(cell.best for row in sheet.rows for cell in row) else 0
    page = [0]
    for column in range(1, len(widths)):
        if len(page) > 1 and sum(widths[i] + marks for i in [*page, column]) - marks - 2 > width:
            yield page
            page = [0]
        page.append(column)
    yield page


def _terminal(report: "Report", terminal_width: int | None) -> str:
    from rich.box import Box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    text, ruled = io.StringIO(), Box("    \n    \n ── \n" + "    \n" * 5)
    console = Console(
        file=text, width=terminal_width or 80, force_terminal=terminal_width is not None, force_jupyter=False
    )
    for sheet in sheets(report):
        marked = any(cell.best for row in sheet.rows for cell in row)
        if sheet.title:
            console.print(Text(printable(sheet.title), "bold"))
        for page in _pages(sheet, console.width):
            table = Table(box=ruled, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
            for column in page:
                name = Text(printable(sheet.header[column]))
                table.add_column(name, justify="right" if column and name.plain.strip() else "left", overflow="fold")
            for row in sheet.rows:
                cells = [(printable(row[column].text), row[column].best) for column in page]
                table.add_row(*(Text(f"* {words}", "bold green") if best else Text(words) for words, best in cells))
            console.print(table)
        for note in sheet.notes:
            console.print(Text(printable(note), "dim"))
        if marked:
            console.print(Text("* best", "dim"))
        console.print()
    return text.getvalue().rstrip("\n") + "\n"
