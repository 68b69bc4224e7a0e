"""What each column is to SMOTE, judged on the whole table: a number, a category, an identifier..."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.expressions import CELLS, evaluated
from sampkit.core.frozen import frozen
from sampkit.core.sorting import distinct
from sampkit.parsing.cell_values import bytes_of, is_time, read_numbers, starts_like
from sampkit.parsing.spelling import Spelling

_CODE_NAME = re.compile(r"(?i:(^|[\W_])(zip|zipcode|postcode|(?<!of[\W_])code)(\d|[\W_]*$))|[a-z](Zip|Code)$")
MOST_DIGITS = 12  # A new number has no more than these.


@frozen
class Profile:
    """What has been seen of a column. The profiles of blocks merge."""

    known: int = 0  # It counts the cells that are not missing.
    numbers: int = 0
    coded: bool = False  # A cell has a leading zero, as in 007.
    whole: bool = True
    has_zero: bool = False
    lowest: float = np.inf
    highest: float = -np.inf
    least_decimals: int = 99
    most_decimals: int = 0
    distinct: tuple[Array, ...] | None = ()  # These are its values or their hashes, for as long as none repeats.

    def merge(self, later: "Profile") -> "Profile":
        return Profile(
            known=self.known + later.known,
            numbers=self.numbers + later.numbers,
            coded=self.coded or later.coded,
            whole=self.whole and later.whole,
            has_zero=self.has_zero or later.has_zero,
            lowest=min(self.lowest, later.lowest),
            highest=max(self.highest, later.highest),
            least_decimals=min(self.least_decimals, later.least_decimals),
            most_decimals=max(self.most_decimals, later.most_decimals),
            distinct=None if self.distinct is None or later.distinct is None else self.distinct + later.distinct,
        )

    def is_numeric(self) -> bool:
        return 0 < self.numbers == self.known and not self.coded

    def is_flag(self) -> bool:
        is_within = self.lowest >= 0 and self.highest <= 1
        is_signed = (self.lowest, self.highest) == (-1, 1) and not self.has_zero
        return self.is_numeric() and self.whole and (is_within or is_signed)

    def may_be_compact_dates(self) -> bool:
        """Whether it holds whole numbers such as 20240131 or 202401, with 0 for none or 99991231 for no end."""
        if not self.is_numeric() or not self.whole:
            return False
        for first, last, endless in ((19000101, 20991231, 99991231), (190001, 209912, 999912)):
            if (first <= self.highest <= last or self.highest == endless) and (
                self.lowest == 0 or self.lowest >= first
            ):
                return True
        return False

    def never_repeats(self) -> bool:
        if self.distinct is None or self.known < 3:
            return False
        return bool(np.diff(np.sort(np.concatenate(self.distinct))).all())


def profiles_of(columns: Sequence[pl.Series], spelling: Spelling) -> list[Profile]:
    """Of a block's columns. Those of one type go through the rules end to end, so a wide table costs only its cells."""
    found: dict[int, Profile] = {}
    for kind in {column.dtype for column in columns}:
        places = [place for place, column in enumerate(columns) if column.dtype == kind]
        cells = _examined(pl.concat([columns[place] for place in places], rechunk=True), spelling)
        by_column = zip(*(each.reshape(len(places), -1) for each in cells))
        found |= {place: _profile(_Cells(*own)) for place, own in zip(places, by_column)}
    return [found[place] for place in range(len(columns))]


class _Cells(NamedTuple):
    number: Array  # It is NaN where a cell is none.
    is_word: Array
    hash: Array
    is_coded: Array
    decimals: Array  # They are -1 where the spelling does not show them.


def _examined(cells: pl.Series, spelling: Spelling) -> _Cells:
    if is_time(cells.dtype):
        parsed = evaluated(pl.when(~spelling.lacks_value(CELLS, cells.dtype)).then(np.nan), cells)
    else:
        parsed = read_numbers(cells, spelling)
    is_word = parsed.is_nan().fill_null(False).to_numpy()
    hashes = cells.hash().to_numpy().view(np.int64) if is_word.any() else np.zeros(len(cells))
    if cells.dtype != pl.String:
        return _Cells(parsed.to_numpy(), is_word, hashes, np.zeros(len(cells), np.bool_), np.full(len(cells), -1))
    return _Cells(parsed.to_numpy(), is_word, hashes, *_as_spelt(cells, spelling.decimal_comma))


def _as_spelt(cells: pl.Series, decimal_comma: bool) -> tuple[Array, Array]:
    """Whether each has a leading zero, and its decimals. Both matter only where the cell is a number."""
    _, data = bytes_of(cells)
    if data.view(np.int8).min(initial=127) <= ord(" "):  # It has a blank, or what may be one beyond ASCII.
        cells = cells.str.strip_chars()
    mark = "," if decimal_comma else "."
    decimals = (cells.str.len_bytes().cast(pl.Int64) - cells.str.find(mark, literal=True) - 1).fill_null(0)
    if (data == ord("e")).any() or (data == ord("E")).any():
        decimals = decimals.set(cells.str.contains_any(["e", "E"]).fill_null(False), -1)
    return starts_like(cells, "0#"), decimals.to_numpy()


def _profile(cells: _Cells) -> Profile:
    is_number = ~np.isnan(cells.number)
    values, words = cells.number.compress(is_number), int(cells.is_word.sum())
    if words:
        hashes = cells.hash[cells.is_word | is_number].astype(np.float64)
        return Profile(len(values) + words, len(values), distinct=_if_distinct(hashes))
    if not len(values):
        return Profile()
    decimals, whole = cells.decimals.compress(is_number), np.array_equal(values, np.rint(values))
    is_spelt_plainly = decimals.min() >= 0
    return Profile(
        known=len(values),
        numbers=len(values),
        coded=bool(is_spelt_plainly and (cells.is_coded & is_number).any()),
        whole=whole,
        has_zero=not values.all(),
        lowest=values.min(),
        highest=values.max(),
        least_decimals=max(int(decimals.min()), 0),
        most_decimals=int(decimals.max()) if is_spelt_plainly else _decimals_needed(values),
        distinct=_if_distinct(values) if whole else None,
    )


def _if_distinct(values: Array) -> tuple[Array] | None:
    return (values,) if len(distinct(values)) == len(values) else None


def decimals_that_fit(largest: float) -> int:
    return min(max(0, MOST_DIGITS - 1 - math.floor(math.log10(largest))), 300) if largest else 0


def _decimals_needed(values: Array) -> int:
    """The fewest that keep every value, or as many as fit."""
    most = decimals_that_fit(np.abs(values).max())
    for decimals in range(max(most - MOST_DIGITS, 0), most):
        if all(np.array_equal(some.round(decimals), some) for some in (values[:100], values)):
            return decimals
    return most


def is_named_like_a_code(name: str) -> bool:
    return bool(_CODE_NAME.search(name.strip()))
