"""Telling titles, header, units and totals from data, by the look of the first rows. docs/text.md has the rules."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from sampkit.io.formats.csv.records import Record
from sampkit.parsing.spelling import MISSING

_NO_VALUE = {"", "?", "-", ".", "none", "inf", "-inf", *MISSING}
_KINDS = {
    "date": r"\d{1,4}(?P<mark>[-/.])(\d\d?|[A-Za-z]{3})(?P=mark)\d{1,4}([T ].*)?",
    "number": r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?",
}
_ANY_KIND = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(r"[(\[].{1,20}[)\]]|%|[kmc]?[mg]|m?s|kwh?|usd|eur|gbp|years?|days?|units?", re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub)?totals?\b.{0,30}|(sum|summe|gesamt):?", re.IGNORECASE)
_TITLE = re.compile(r"^#|\b(report|export(ed)?)\b", re.IGNORECASE)
_ERROR_CELL = re.compile(r"#[A-Za-z/0]+[!?]?|#+")  # as a spreadsheet writes #N/A
_MOST_TITLES = 50
_MOST_FURTHER_HEADERS = 3


@lru_cache(4096)
def _kind(cell: str) -> str | None:
    cell = cell.strip()
    if cell.lower() in _NO_VALUE:
        return None
    match = _ANY_KIND.fullmatch(cell)
    return match.lastgroup if match else "text"


def reach(row: Record) -> int:
    """The number of cells, less the empty ones at the end."""
    return next((len(row.cells) - i for i, cell in enumerate(reversed(row.cells)) if cell.strip()), 0)


def _filled(row: Record) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def usual_width(rows: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of cells above one (on a tie, the later), and how many rows have it."""
    return next(iter(Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1).most_common(1)), (1, 0))


def typed_columns(body: Sequence[Record]) -> dict[int, str]:
    """The columns that hold numbers or dates nearly throughout."""
    width = usual_width(body)[0]
    rows = [row.cells[:200] for row in body if len(row.cells) == width][:20]
    return _typed(tuple(map(tuple, rows)))


@lru_cache(16)  # several rules ask about the same rows
def _typed(rows: tuple[tuple[str, ...], ...]) -> dict[int, str]:
    typed = {}
    for index, kinds in enumerate(zip(*map(_kinds, rows))):
        for kind in _KINDS:
            if kinds.count(kind) > 0.6 * (len(kinds) - kinds.count(None)):
                typed[index] = kind
    return typed


@lru_cache(128)
def _kinds(cells: tuple[str, ...]) -> list[str | None]:
    return list(map(_kind, cells))


def _over_typed(row: Record, body: Sequence[Record]) -> list[tuple[str, str | None, str]]:
    """The row's cells above typed columns: each with its own kind and the column's."""
    typed = typed_columns(body).items()
    return [(row.cells[i].strip(), _kind(row.cells[i]), kind) for i, kind in typed if i < len(row.cells)]


def looks_like_data(row: Record, body: Sequence[Record]) -> bool:
    cells = [(cell, own == kind) for cell, own, kind in _over_typed(row, body) if own]
    if not cells or not all(same for _, same in cells):
        return False
    # Wide tables name columns by year, and pandas names them 0, 1, 2.
    years = all(_YEAR.fullmatch(cell) for cell, _ in cells) and not any(map(_YEAR.fullmatch, body[0].cells))
    numbered = [cell for cell in row.cells if cell]
    return not years and not (len(numbered) > 1 and numbered == [str(i) for i in range(len(numbered))])


def names_recur(header: Record, body: Sequence[Record]) -> bool:
    """In a table of only text, a name among its own column's values is the one sign that it is no name."""
    if typed_columns(body):
        return False
    if len(header.cells) == 1:
        return sum(row.cells == header.cells for row in body) > 1  # a list of words may well hold "word"
    others = [row.cells for row in body if row.cells[1:] != header.cells[1:]]
    return any(name.strip() and name == cell for cells in others for name, cell in zip(header.cells, cells))


def further_header_rows(body: Sequence[Record]) -> int:
    """Rows of units, or of a survey's questions and codes."""
    counts = range(_MOST_FURTHER_HEADERS, 0, -1)
    return next((n for n in counts if len(body) > n and all(_is_further_header(row, body[n:]) for row in body[:n])), 0)


def _is_further_header(row: Record, body: Sequence[Record]) -> bool:
    typed = _over_typed(row, body)
    if not typed or any(own not in (None, "text") for _, own, _ in typed):
        return False
    words = [cell for cell, own, _ in typed if own]
    if {cell.strip() for cell in row.cells} == {"", "-"}:
        return True  # "no unit" under each number
    if len(body) > 1 and any(map(_UNIT.fullmatch, words)):
        return True
    if len(body) <= 3:
        return False
    if len(set(words)) > 1 or 0 < _filled(row) == len(words) < len(row.cells):
        return True
    # Else it must lack the numbers that all other rows have, and share no answer with columns whose answers repeat.
    columns = list(zip(*(other.cells for other in body if len(other.cells) == len(row.cells))))
    is_alone = all(all(map(_kind, columns[index])) for index in typed_columns(body) if index < len(columns))
    answers = [
        (cell, cells)
        for cell, cells in zip(row.cells, columns)
        if _kind(cell) and 1 < len(set(cells)) <= len(cells) / 2
    ]
    return is_alone and bool(answers) and not any(cell in cells for cell, cells in answers)


def has_row_names(header: Record, body: Sequence[Record], delimiter: str) -> bool:
    """R gives the first column no name. Among commas it gives an empty one, so there a name is more likely lacking."""
    firsts = {row.cells[0] for row in body if len(row.cells) == len(header.cells) + 1}
    is_like_r = delimiter in "\t " or all(row.raw.startswith('"') for row in body)
    return is_like_r and len(firsts) == len(body) and any(row.cells[-1].strip() for row in body)


def looks_like_a_comment(row: Record, width: int, starts_with_numbers: bool) -> bool:
    is_marked = row.raw.lstrip(" ").startswith("#")
    return is_marked and (len(row.cells) != width or (starts_with_numbers and not _ERROR_CELL.fullmatch(row.cells[0])))


def joins_whole_rows(row: Record, delimiter: str, width: int) -> bool:
    lines = row.raw.encode("latin-1").splitlines() if row.next_line > row.line + 1 else []
    return bool(lines) and all(line.count(delimiter.encode()) == width - 1 for line in lines)


def is_like_the_data(row: Record, body: Sequence[Record]) -> bool:
    is_whole = len(row.cells) == usual_width(body)[0] and not looks_like_totals(row, body)
    return (
        is_whole
        and all(own in (None, kind) for _, own, kind in _over_typed(row, body))
        and _filled(row) > len(row.cells) / 2
    )


def has_a_value_in(row: Record, typed: Sequence[int]) -> bool:
    """Whether it has a number or a date in one of these columns, as no row of headings has."""
    return any(_kind(row.cells[index]) in _KINDS for index in typed if index < len(row.cells))


def _first_word(row: Record) -> tuple[int, str]:
    return next(((index, cell.strip()) for index, cell in enumerate(row.cells) if cell.strip()), (0, ""))


def starts_like_totals(row: Record) -> bool:
    return bool(_TOTAL.fullmatch(_first_word(row)[1]))


def looks_like_totals(row: Record, body: Sequence[Record]) -> bool:
    if not starts_like_totals(row) or row.raw.count('"') % 2 or not typed_columns(body):
        return False
    index, _ = _first_word(row)
    return sum(other.cells[index : index + 1] == [row.cells[index]] for other in body) <= 1


def find_header(rows: Sequence[Record]) -> int | None:
    """How many title rows stand above the header, or None if there seem to be some but it is not certain."""
    width = usual_width(rows)[0]
    if width == 1:
        named = len(rows) > 2 and _kind(rows[1].cells[0]) == "text" and bool(typed_columns(rows[2:]))
        return int(named and _reads_as_title(rows[:1], rows[1]))
    extent = max(reach(row) for row in rows if len(row.cells) == width)
    for index, row in enumerate(rows[:_MOST_TITLES]):
        body = rows[index + 1 :]
        if looks_like_data(row, body) and len(row.cells) == width:
            # The row above the data is the header, even if its last names are empty.
            above = max(index - 1, 0)
            return above if len(rows[above].cells) >= extent and _filled(rows[above]) > 1 else 0
        if reach(row) == extent and not _is_remark(row, body):
            break
    else:
        return 0
    titles = rows[:index]
    if _is_header(body) and _filled(body[0]) == extent and set(map(_kind, row.cells)) & set(_KINDS):
        return None  # such as "Report,2024" above the names
    if not titles or _is_header(rows[index:]):
        return index
    if typed_columns(body) or not body or any(_filled(title) > 1 for title in titles):
        return 0
    if _reads_as_title(titles, row):  # a table of text gives no better proof
        return index
    doubtful = " " in titles[0].cells[0].strip() or len(titles[0].cells) > 2
    return None if doubtful and all(len(other.cells) == width for other in body) else 0


def _reads_as_title(titles: Sequence[Record], header: Record) -> bool:
    text = titles[0].cells[0]
    return header.line > titles[-1].next_line or len(text.split()) > 2 or bool(_TITLE.search(text))


def _is_remark(row: Record, below: Sequence[Record]) -> bool:
    """A line such as "# a, b" or "Date:,2024-03-01" that happens to be as wide as the table."""
    marked = [each.raw.startswith("# ") or each.cells[0].strip().endswith(":") for each in (row, *below[:1])]
    return marked[0] and (marked[1:] == [True] or _is_header(below))


def _is_header(rows: Sequence[Record]) -> bool:
    """Whether the first row has names above columns of numbers or dates."""
    cells = [cell for cell in _over_typed(rows[0], rows[1:]) if cell[0]] if rows else []
    named = all(own and (own != kind or _YEAR.fullmatch(cell)) for cell, own, kind in cells)
    return bool(cells) and named and not looks_like_data(rows[0], rows[1:])
