"""A sheet of a workbook, read as the CSV that holds each cell's own value. No column is given a type."""

import csv
import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, time, timedelta
from functools import partial
from typing import Any

from sampkit.core.arrays import spans
from sampkit.core.errors import Error, listed, quoted, suggestion
from sampkit.io.formats.csv.read import Csv
from sampkit.io.formats.interface import File, Format, Target
from sampkit.io.reading import FOR_LAYOUT, Reading
from sampkit.io.sources import Source

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


class Excel(Format):
    endings = ("xlsx", "xlsm", "xlsb", "xls", "ods")
    rank = 2

    def recognises(self, source: Source) -> bool:
        head = source.content.read(0, 4)
        if head != b"PK\x03\x04":
            return head == b"\xd0\xcf\x11\xe0"
        try:
            return bool(_WORKBOOK_PARTS & set(zipfile.ZipFile(source.content.open()).namelist()))
        except (zipfile.BadZipFile, OSError):
            return False

    def open(self, source: Source, reading: Reading) -> File:
        name, rows = _sheet(source, reading.sheet)
        margin = min((next((i for i, cell in enumerate(row) if cell != ""), len(row)) for row in rows), default=0)
        start = source.spool.size
        for first, last in spans(len(rows), 1 << 12):
            lines = ([_text(cell, reading.decimal_comma) for cell in row[margin:]] for row in rows[first:last])
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(_blank_if_empty, lines))
            source.spool.write(text.getvalue().encode())
        as_csv = replace(source, name=f"{source.name} [{name}]", content=source.spool.since(start))
        file = Csv().open(as_csv, replace(reading, delimiter=",", no_quotes=False))
        file.name, file.kind, file.options = source.name, "a workbook", (*FOR_LAYOUT, "sheet")
        return file

    def target(self, ending: str, like: Target | None) -> Target:
        raise Error("a workbook is only read. Write CSV instead.")


def _sheet(source: Source, wanted: str | None) -> tuple[str, list[list[Any]]]:
    """Its name and its rows, from the top left corner."""
    import python_calamine as calamine

    try:
        book = calamine.load_workbook(io.BytesIO(source.content.read()))
        sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        if wanted:
            name = _named([each.name for each in sheets], wanted)
        else:
            shown = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]
            name = _the_filled_one([each for each in shown if load(each).height], source.name)
        return name, load(name).to_python(skip_empty_area=False, preserve_errors=True)
    except calamine.CalamineError as error:
        raise Error(f"{source.name} is no readable workbook ({error}). Save the sheet as .xlsx or CSV.") from None


def _named(names: Sequence[str], wanted: str) -> str:
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if alike:
        return alike[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise Error(f"`sheet`: there is no sheet {quoted(wanted)}. {suggestion(wanted, names)}")


def _the_filled_one(filled: Sequence[str], file: str) -> str:
    if not filled:
        raise Error(f"{file} is empty. It needs a header and at least one row.")
    if len(filled) > 1:
        raise Error(f"{file} has several filled sheets: {listed(filled)}. Choose one with `sheet=...`.")
    return filled[0]


def _text(cell: Any, decimal_comma: bool) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", "," if decimal_comma else ".")
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        return f"{'-' if cell < timedelta(0) else ''}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:02g}"
    return str(cell)


def _blank_if_empty(cells: list[str]) -> list[str]:
    """The csv module would write one empty cell as "", which is a row."""
    return [] if cells == [""] else cells
