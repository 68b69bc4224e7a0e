"""Telling titles, header, further headings and footers from data. docs/text.md has the rule.

The middle rows show which columns hold numbers, dates or paths. Rows at either end that do not fit them are no data.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile

from sampkit.io.formats.csv.records import Record
from sampkit.parsing.spelling import MISSING

_NO_VALUE = {"", "?", "-", ".", "none", "inf", "-inf", "infinity", "-infinity", *MISSING}
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATES = (
    r"\d{1,4}(?P<mark>[-/.])\d\d?(?P=mark)\d{1,4}([T ].*)?",
    rf"(\d{{1,4}}[-/. ]+)?{_MONTH}[-/, ]+\d.*",
    r"\d{4}-[QW]?\d\d?",
)
_KINDS = {
    "date": "|".join(_DATES),
    "number": r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?|(?i:true|false)",
    "path": r"\S.*[/\\].*\.[A-Za-z]\w{1,6}|.+\.(?i:png|jpe?g|tiff?|wav|mp[34]|pdf|txt|csv|json|parquet)",
}
_ANY_KIND = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
_YEAR = re.compile(r"(19|20)\d\d")
_CODE = re.compile(r"\S*\d\S*")
_SUMMARY = re.compile(r"(grand |sub)?totals?\b.{0,30}|(sum|summe|gesamt|average|mean):?", re.IGNORECASE)
_MIDDLE_ROWS, _FIRST_COLUMNS, _LONGEST_VALUE = 24, 200, 300


@lru_cache(4096)
def kind_of(cell: str) -> str | None:
    cell = cell.strip()
    if cell.lower() in _NO_VALUE:
        return None
    match = _ANY_KIND.fullmatch(cell) if len(cell) < _LONGEST_VALUE else None
    return match.lastgroup if match else "text"


def filled(row: Record) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if cell.strip()]


def reach(row: Record) -> int:
    """The number of cells, less the empty ones at the end."""
    return next((len(row.cells) - i for i, cell in enumerate(reversed(row.cells)) if cell.strip()), 0)


def usual_width(rows: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of cells above one (on a tie, the later), and how many rows have it."""
    return next(iter(Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1).most_common(1)), (1, 0))


def _kind_of_column(cells: Sequence[str]) -> str | None:
    """Its values must lie together, whatever comes before and after them."""
    kinds = list(filter(None, map(kind_of, cells)))
    for kind in _KINDS:
        if (count := kinds.count(kind)) and count >= max(min(2, len(kinds)), len(kinds) / 4):
            stretch = len(kinds) - kinds.index(kind) - kinds[::-1].index(kind)
            if count > 0.6 * stretch:
                return kind
    return None


class Body:
    """The rows below a possible header. `missing` has further words that stand for no value."""

    def __init__(self, rows: Sequence[Record], missing: Collection[str] = ()) -> None:
        self.width, self._missing = usual_width(rows)[0], {word.lower() for word in missing}
        self.rows = [row for row in rows if len(row.cells) == self.width]

    @cached_property
    def _middle(self) -> list[Record]:
        return self.rows[max(0, (len(self.rows) - _MIDDLE_ROWS) // 2) :][:_MIDDLE_ROWS]

    @cached_property
    def kinds(self) -> dict[int, str]:
        """Those of the columns that have one."""
        columns = zip(*(row.cells[:_FIRST_COLUMNS] for row in self._middle))
        return {column: kind for column, cells in enumerate(columns) if (kind := _kind_of_column(cells))}

    @cached_property
    def extent(self) -> int:
        """Most rows reach so far."""
        return sorted(map(reach, self._middle))[len(self._middle) // 2] if self._middle else 1

    def _cells(self, row: Record) -> dict[int, str]:
        """Those that have a value, in the columns that have a kind."""
        cells = {column: row.cells[column].strip() for column in self.kinds if column < len(row.cells)}
        return {column: cell for column, cell in cells.items() if kind_of(cell) and cell.lower() not in self._missing}

    def fits(self, row: Record) -> list[int]:
        return [column for column, cell in self._cells(row).items() if kind_of(cell) == self.kinds[column]]

    def misfits(self, row: Record) -> list[int]:
        """A word is none if the data has it too, as it may "unknown", or has several words in that column."""
        odd = (column for column, cell in self._cells(row).items() if kind_of(cell) != self.kinds[column])
        words = {column: {cell for cell in self._among_data(column, row) if kind_of(cell) == "text"} for column in odd}
        return [column for column, known in words.items() if len(known) < 2 and row.cells[column] not in known]

    @cached_property
    def _data(self) -> list[Record]:
        """From the first row that has a value of its column's kind to the last."""
        first = next((place for place, row in enumerate(self.rows) if self.fits(row)), 0)
        last = next((place for place in reversed(range(len(self.rows))) if self.fits(self.rows[place])), -1)
        return self.rows[first : last + 1]

    def _among_data(self, column: int, besides: Record) -> list[str]:
        return [row.cells[column] for row in self._data if row.cells != besides.cells]

    def _lacks_what_all_have(self, row: Record, columns: Collection[int]) -> bool:
        lacking = (column for column in columns if column >= len(row.cells) or not row.cells[column].strip())
        return any(all(cell.strip() for cell in self._among_data(column, row)) for column in lacking)

    def is_data(self, row: Record) -> bool:
        """For a row that might be the header."""
        cells = self._cells(row)
        if not cells or len(self.fits(row)) < len(cells):
            return False
        # Wide tables name columns by year, and pandas names them 0, 1, 2.
        are_years = all(map(_YEAR.fullmatch, cells.values())) and not any(map(_YEAR.fullmatch, self.rows[0].cells))
        numbered = [cell for cell in row.cells if cell]
        return not are_years and not (len(numbered) > 1 and numbered == [str(i) for i in range(len(numbered))])

    def is_header(self, row: Record) -> bool:
        """Whether it has names above the columns that have a kind."""
        cells = self._cells(row)
        return bool(cells) and not self.is_data(row) and all(_YEAR.fullmatch(cells[each]) for each in self.fits(row))

    def is_like_data(self, row: Record) -> bool:
        is_whole = len(row.cells) == self.width and len(filled(row)) > self.width / 2
        return is_whole and not self.misfits(row) and not self._is_summary(row)

    def headings(self, rows: Sequence[Record], follow_others: bool) -> int:
        """How many of the first rows are units, notes or a survey's questions.

        One with a value that fits, such as a payment whose date is "Pending", counts only beside other headings.
        """
        run = list(takewhile(lambda row: self.misfits(row) or self._has_only_labels(row), rows))
        return len(run) if len(run) < len(rows) and (follow_others or not all(map(self.fits, run))) else 0

    def _has_only_labels(self, row: Record) -> bool:
        """It lacks the values that all rows have, and has dashes, or answers that no row gives."""
        if self.fits(row) or len(row.cells) != self.width or not self._lacks_what_all_have(row, self.kinds):
            return {cell.strip() for cell in row.cells} == {"", "-"}
        answers = ((row.cells[column], self._among_data(column, row)) for column in filled(row))
        return all(
            cell == "-" or (cell not in cells and 1 < len(set(cells)) <= len(cells) / 2) for cell, cells in answers
        )

    def footer(self, last: Sequence[Record]) -> int:
        """How many filled lines at the end are totals or notes. `last` has the lines from the end, empty ones too."""
        count = 0
        for row, above in zip(last, last[1:]):
            if row.is_empty():
                continue
            if not self.kinds or row.raw.count('"') % 2 or not self._is_footer(row, above):
                return count
            count += 1
        return 0

    def _is_footer(self, row: Record, above: Record) -> bool:
        first, *others = filled(row)
        misfits = [column for column in self.misfits(row) if not _CODE.fullmatch(row.cells[column].strip())]
        if misfits and (not self.fits(row) or (first in misfits and len(row.cells) == self.width)):
            return True
        is_set_off = above.is_empty() or len(row.cells[first].split()) > 2 or ":" in row.cells[first]
        is_note = is_set_off and not others and not self.fits(row) and self._lacks_what_all_have(row, self.kinds)
        return is_note or self._is_summary(row)

    def _is_summary(self, row: Record) -> bool:
        """By its label; or it has none, and holds at least the sum of a column."""
        if row.is_empty() or len(row.cells) != self.width:
            return False
        if _SUMMARY.fullmatch(row.cells[first := filled(row)[0]].strip()):
            return self._among_data(first, row).count(row.cells[first]) < 1
        if not self._lacks_what_all_have(row, range(self.width)):
            return False
        return any(_adds_up(row.cells[each], self._among_data(each, row)) for each in self.fits(row))


def _adds_up(cell: str, cells: Sequence[str]) -> bool:
    """The `cells` may be only the first of their column."""
    try:
        total, *numbers = (float(each.replace(",", ".")) for each in (cell, *filter(kind_of, cells)))
    except ValueError:
        return False
    is_a_sum = math.isclose(total, sum(numbers), rel_tol=1e-6) or (
        len(numbers) > 100 and total > sum(map(abs, numbers))
    )
    return is_a_sum and sum(map(bool, numbers)) > 1 and total not in range(10)  # Small counts add up by chance.


def is_plain(row: Record, kinds: dict[int, str]) -> bool:
    """Whether a row is data beyond doubt, with no other rows to go by."""
    fit = [column < len(row.cells) and kind_of(row.cells[column]) == kind for column, kind in kinds.items()]
    return (
        bool(fit) and all(fit) and len(filled(row)) == len(row.cells) and not _SUMMARY.fullmatch(row.cells[0].strip())
    )
