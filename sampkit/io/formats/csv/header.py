"""Which of the first rows is the header. One that could be is never skipped."""

import re
from collections.abc import Sequence

from sampkit.io.formats.csv.layout import Body, filled, kind_of, reach
from sampkit.io.formats.csv.records import Record

_TITLE = re.compile(r"^#|\b(report|export(ed)?)\b", re.IGNORECASE)
_MOST_TITLES = 50


def find_header(rows: Sequence[Record]) -> int | None:
    """How many title rows stand above the header, or None if there seem to be some but it is not certain."""
    body = Body(rows[1:] or rows)
    if body.width == 1:
        is_named = len(rows) > 2 and kind_of(rows[1].cells[0]) == "text" and bool(body.kinds)
        return int(is_named and len(rows[0].cells) == 1 and _reads_as_title(rows[:1], rows[1]))
    for index, row in enumerate(rows[:_MOST_TITLES]):
        if len(row.cells) == body.width and body.fits(row) and not body.is_header(row) and not _is_remark(row):
            # The row above the data is the header, even if its last names are empty.
            above = max(index - 1, 0)
            return above if len(rows[above].cells) >= body.extent and len(filled(rows[above])) > 1 else 0
        if body.extent <= reach(row) <= body.width and not (
            _is_remark(row) and _has_header_below(rows[index + 1 :], body)
        ):
            break
    else:
        return 0
    titles, below = rows[:index], rows[index + 1 :]
    if not titles or body.is_header(row):
        return index
    if body.kinds or not below or any(len(filled(title)) > 1 for title in titles):
        return 0
    if _reads_as_title(titles, row):  # A table of text gives no better proof.
        return index
    is_doubtful = " " in titles[0].cells[0].strip() or len(titles[0].cells) > 2
    return None if is_doubtful and all(len(other.cells) == body.width for other in below) else 0


def _reads_as_title(titles: Sequence[Record], header: Record) -> bool:
    text = titles[0].cells[0]
    return header.line > titles[-1].next_line or len(text.split()) > 2 or bool(_TITLE.search(text))


def _is_remark(row: Record) -> bool:
    """It is a line such as "# a, b" or "Date:,2024-03-01", which may happen to be as wide as the table."""
    return row.raw.startswith("# ") or row.cells[0].strip().endswith(":")


def _has_header_below(rows: Sequence[Record], body: Body) -> bool:
    return bool(rows) and (_is_remark(rows[0]) or body.is_header(rows[0]))


def names_recur(header: Record, rows: Sequence[Record]) -> bool:
    """In a table of only text, a name among its own column's values is the one sign that it is no name."""
    if len(header.cells) == 1:
        return sum(row.cells == header.cells for row in rows) > 1  # A list of words may well hold "word".
    others = [row.cells for row in rows if row.cells[1:] != header.cells[1:]]
    return any(name.strip() and name == cell for cells in others for name, cell in zip(header.cells, cells))


def has_row_names(header: Record, rows: Sequence[Record], delimiter: str) -> bool:
    """R gives the first column no name. Among commas it gives an empty one, so there a name is more likely lacking."""
    firsts = {row.cells[0] for row in rows if len(row.cells) == len(header.cells) + 1}
    is_like_r = delimiter in "\t " or all(row.raw.startswith('"') for row in rows)
    return is_like_r and len(firsts) == len(rows) and any(row.cells[-1].strip() for row in rows)
