"""A sheet of a workbook, read as the CSV that holds each cell's own value. No column is given a type."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, time, timedelta
from functools import partial, reduce
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from sampkit.core.arrays import spans
from sampkit.core.errors import Error, listed, quoted, suggestion
from sampkit.io.chunks import File, Target
from sampkit.io.formats.csv.csv_reader import Csv
from sampkit.io.formats.interface import Format
from sampkit.io.read_options import FOR_LAYOUT, ReadOptions
from sampkit.storage.sources import Source
from sampkit.storage.spans import Span

_MOST_EMPTY_CELLS = 8_000_000  # They take 40 bytes each.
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

    def open(self, source: Source, reading: ReadOptions) -> File:
        _refuse_far_cells(source)
        with _workbook(source.name, source.content) as book:
            name = _choose_sheet(book, reading.sheet, source.name)
        as_csv = source.converted(partial(_as_csv, source.name, name, reading.decimal_comma))
        as_csv = replace(as_csv, name=f"{source.name} [{name}]")
        file = Csv().open(as_csv, replace(reading, delimiter=",", no_quotes=False))
        file.name, file.kind, file.options = source.name, "a workbook", (*FOR_LAYOUT, "sheet")
        return file

    def target(self, ending: str, like: Target | None) -> Target:
        raise Error("a workbook is only read. Write CSV instead.")


def _refuse_far_cells(source: Source) -> None:
    """A sheet is held as a full rectangle, so one stray cell can cost gigabytes. Each cell's XML takes some bytes."""
    if source.content.read(0, 2) != b"PK":
        return
    with suppress(zipfile.BadZipFile, zlib.error), zipfile.ZipFile(source.content.open()) as archive:
        for part in archive.infolist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", part.filename) or part.file_size > _MOST_EMPTY_CELLS:
                continue
            xml = pl.Series([archive.read(part).decode(errors="replace")])
            cells = xml.str.extract_all(r'<(?:\w+:)?c [^>]*\br="[A-Z]+\d+"(?:[^>]*[^/>])?>').explode().drop_nulls()
            letters, rows = cells.str.extract_groups(r'\br="([A-Z]+)(\d+)"').struct.unnest()
            last = letters.str.pad_start(3).max() if len(cells) else ""
            columns = reduce(lambda number, letter: 26 * number + ord(letter) - 64, str(last).strip(), 0)
            height = int(rows.cast(pl.Int64).to_numpy().max(initial=0))
            if columns * height - len(cells) > _MOST_EMPTY_CELLS:
                raise Error(
                    f"{source.name} has a sheet of {len(cells):,} cells that reaches to {str(last).strip()}{height}. "
                    f"The limit is {_MOST_EMPTY_CELLS:,} empty ones: delete the stray cells, or save it as CSV."
                )


@contextmanager
def _workbook(name: str, content: Span) -> Iterator[Any]:
    import python_calamine as calamine

    try:
        yield calamine.load_workbook(io.BytesIO(content.read()))
    except calamine.CalamineError as error:
        raise Error(f"{name} is no readable workbook ({error}). Save the sheet as .xlsx or CSV.") from None


def _choose_sheet(book: Any, wanted: str | None, file: str) -> str:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted:
        return _named([each.name for each in sheets], wanted)
    shown = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    if len(shown) > 1:
        shown = [name for name in shown if book.get_sheet_by_name(name, load_merged_cells=False).height]
    return _the_filled_one(shown, file)


def _as_csv(name: str, sheet: str, decimal_comma: bool, content: Span) -> Iterator[bytes]:
    """From the first row, so that lines are the sheet's rows; and from the first column that is filled."""
    with _workbook(name, content) as book:
        rows = _cells(book, sheet)
    is_filled = (any(cell != "" for cell in column) for column in _columns_of(rows))
    margin = next((place for place, filled in enumerate(is_filled) if filled), 0)
    for first, last in spans(len(rows), 1 << 14):
        columns = (_texts(each, decimal_comma) for each in islice(_columns_of(rows[first:last]), margin, None))
        # An empty text would be written as "", which is a row.
        frame = pl.DataFrame({str(place): each.set(each == "", None) for place, each in enumerate(columns)})
        yield frame.write_csv(include_header=False).encode()


def _columns_of(rows: Sequence[Sequence[Any]]) -> Iterator[Iterator[Any]]:
    return (map(itemgetter(place), rows) for place in range(len(rows[0]) if rows else 0))


def _cells(book: Any, name: str) -> list[list[Any]]:
    """A label that is merged down a column holds for each of its rows. A number does not: it would count twice."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # The reader gives no merged cells for .ods.
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows: list[list[Any]] = sheet.to_python(False, preserve_errors=True)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left == right < len(row) and isinstance(rows[top][left], str | date):
                row[left] = rows[top][left]
    return rows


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


def _texts(column: Iterable[Any], decimal_comma: bool) -> pl.Series:
    """Text, and numbers that need no exponent, are spelt at once."""
    cells = list(column)
    if (kinds := set(map(type, cells))) == {str}:
        return pl.Series(cells, dtype=pl.String)
    floats = cells if kinds == {float} else [cell if type(cell) is float else np.nan for cell in cells]
    numbers = np.array(floats, np.float64)
    is_plain = ((np.abs(numbers) >= 1e-4) & (np.abs(numbers) <= 1e15)) | (numbers == 0)
    text = pl.Series(numbers).cast(pl.String).str.strip_suffix(".0")
    text = text.str.replace(".", ",", literal=True) if decimal_comma else text
    others = np.flatnonzero(~is_plain)
    spelt = [cell if type(cell) is str else _text(cell, decimal_comma) for cell in map(cells.__getitem__, others)]
    return text.scatter(others, pl.Series(spelt, dtype=pl.String))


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
