"""What each column is to SMOTE, judged on the whole table: a number, a category, an identifier..."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.text import as_text
from sampkit.parsing.cell_values import as_numbers, is_missing
from sampkit.parsing.spelling import NO_WORD, NUMBER_WITH_UNIT, Spelling

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|row|source_row|unnamed: 0|)$)|[a-z](Id|ID)$")
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(zip|zipcode|postcode|(?<!of[\W_])code)(\d|[\W_]*$))|[a-z](Zip|Code)$")
_YEAR_NAME = re.compile(r"(?i:(^|[\W_])(year|yr)([\W_]|$))|[a-z]Year$|^Year[A-Z]")
_LEAST_RUNNING = 10
_FEW = 50


@dataclass
class Profile:
    """What has been seen of a column. The profiles of blocks merge."""

    known: int = 0  # cells that are not missing
    numbers: int = 0
    numberlike: int = 0  # numbers, and text such as 1,5 or 3 kg
    first_text: int | None = None  # the row
    wordless: int = 0  # punctuation and infinities
    coded: bool = False  # has a leading zero, as in 007
    whole: bool = True
    lowest: float = np.inf
    highest: float = -np.inf
    least_decimals: int = 99
    most_decimals: int = 0
    some: Array = field(default_factory=lambda: np.zeros(0))  # distinct values or hashes, up to a few
    distinct: list[Array] | None = field(default_factory=list)  # values or hashes, for as long as none repeats

    def merge(self, later: "Profile") -> "Profile":
        return Profile(
            self.known + later.known,
            self.numbers + later.numbers,
            self.numberlike + later.numberlike,
            later.first_text if self.first_text is None else self.first_text,
            self.wordless + later.wordless,
            self.coded or later.coded,
            self.whole and later.whole,
            min(self.lowest, later.lowest),
            max(self.highest, later.highest),
            min(self.least_decimals, later.least_decimals),
            max(self.most_decimals, later.most_decimals),
            np.union1d(self.some, later.some)[: _FEW + 1],
            None if self.distinct is None or later.distinct is None else self.distinct + later.distinct,
        )

    @property
    def variety(self) -> int:
        return len(self.some)

    def has_few_values(self) -> bool:
        return 0 < self.variety <= min(_FEW, self.known / 2)

    def is_numeric(self) -> bool:
        return 0 < self.numbers == self.known and not self.coded

    def is_flag(self) -> bool:
        is_within = self.lowest >= 0 and self.highest <= 1
        return self.is_numeric() and self.whole and (is_within or self.some.tolist() == [-1, 1])

    def may_be_dates(self) -> bool:
        """Text, or whole numbers such as 20240131, with 0 for none or 99991231 for no end."""
        fits = 19000101 <= self.highest <= 20991231 or self.highest == 99991231
        is_compact = self.is_numeric() and self.whole and fits and (self.lowest == 0 or self.lowest >= 19000101)
        return is_compact or not self.numbers

    def is_identifier(self) -> bool:
        """Text that never repeats, or a running number: shuffled, or in order with gaps."""
        if self.distinct is None or self.known < 3:
            return False
        values = np.concatenate(self.distinct)
        steps = np.diff(np.sort(values))
        if not self.is_numeric() or not steps.all():
            return bool(steps.all())
        rising = bool((np.diff(values) > 0).all())
        return len(values) >= _LEAST_RUNNING and steps.min() == 1 and steps.mean() <= (10 if rising else 2)


def profiles_of(columns: Sequence[pl.Series], spelling: Spelling, start: int) -> list[Profile]:
    """Of a block's columns, which go through the rules end to end: a wide table then costs only its cells."""
    text = pl.concat(list(map(as_text, columns)), rechunk=True)
    numbers = as_numbers(text, spelling)
    if spelling.decimal_comma:  # the text of typed values has decimal points all the same
        is_typed = pl.Series([column.dtype != pl.String for column in columns]).repeat_by(len(columns[0])).explode()
        numbers = as_numbers(text, Spelling(spelling.missing, False, False)).zip_with(is_typed, numbers)
    is_number, spelt = numbers.is_not_null(), text.str.strip_chars()
    is_text = ~is_number & ~is_missing(text, spelling) if numbers.null_count() else ~is_number
    has_exponent = (is_number & spelt.str.contains_any(["e", "E"])).fill_null(False)
    cells = _Cells(
        numbers.to_numpy(),
        is_text.to_numpy(),
        text.hash().to_numpy().view(np.int64) if is_text.any() else np.zeros(len(text)),
        _matches(spelt, is_text, NUMBER_WITH_UNIT),
        _matches(spelt, is_text, NO_WORD),
        _matches(spelt, is_number, r"^0\d"),
        has_exponent.to_numpy(),
        _decimals(spelt),
        _decimals(as_text(numbers)) if has_exponent.any() else np.zeros(len(text)),
    )
    return [_profile(_Cells(*own), start) for own in zip(*(each.reshape(len(columns), -1) for each in cells))]


class _Cells(NamedTuple):
    number: Array  # NaN if it is none
    is_text: Array
    hash: Array
    is_dressed: Array
    is_wordless: Array
    is_coded: Array
    has_exponent: Array
    decimals: Array  # as it is spelt
    plain_decimals: Array  # as it would be without an exponent


def _matches(text: pl.Series, among: pl.Series, pattern: str) -> Array:
    found = among.to_numpy().copy()
    found[found] = text.filter(among).str.contains(pattern).to_numpy()
    return np.asarray(found)


def _decimals(numbers: pl.Series) -> Array:
    return np.asarray((numbers.str.len_bytes() - numbers.str.find("[.,]") - 1).fill_null(0).to_numpy())


def _profile(cells: _Cells, start: int) -> Profile:
    is_number = ~np.isnan(cells.number)
    values, words = cells.number[is_number], int(cells.is_text.sum())
    profile = Profile(len(values) + words, len(values), len(values) + int(cells.is_dressed.sum()))
    profile.wordless = int(cells.is_wordless.sum())
    if words:
        profile.first_text = start + int(cells.is_text.argmax())
        values = cells.hash[cells.is_text | is_number].astype(np.float64)
    elif len(values):
        is_scientific = cells.has_exponent.any()
        decimals = (cells.plain_decimals if is_scientific else cells.decimals)[is_number]
        profile.least_decimals, profile.most_decimals = int(decimals.min()), int(decimals.max())
        profile.coded, profile.whole = bool(cells.is_coded.any() and not is_scientific), not (values % 1).any()
        profile.lowest, profile.highest = values.min(), values.max()
    unique = np.unique(values) if profile.whole else values[:0]
    profile.some, profile.distinct = unique[: _FEW + 1], [values] if len(unique) == len(values) else None
    return profile


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name.strip()))


def is_named_like_a_code(name: str) -> bool:
    return bool(_CODE_NAME.search(name.strip()))


def is_named_like_a_year(name: str) -> bool:
    return bool(_YEAR_NAME.search(name.strip()))
