"""The one judge of what a column holds: numbers, times or labels. docs/files.md states the rule."""

import math
import re
from enum import Enum
from fractions import Fraction
from functools import cached_property

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen
from sampkit.core.labels import FEW
from sampkit.core.sorting import distinct
from sampkit.core.text import as_text
from sampkit.io.table import Table
from sampkit.parsing.cell_values import as_values, is_time, value_of
from sampkit.parsing.dates import DATELIKE
from sampkit.parsing.spelling import NO_WORD, NUMBER_WITH_UNIT

_FEW_STRAY_CELLS, _FEW_STRAY_SHARE = 3, 0.05
_FEW_STRAY_WORDS = 3  # A placeholder such as "unknown" may fill any share of the rows.
_MOSTLY = Fraction(3, 5)
_WITH_SEPARATORS = r"^[-+]?\d+([.,]\d+)+$"
_EARLY_DIGIT = r"^(?s:.){0,3}\d"
_PART_OF_A_DATE = r"\d[-/. ]|\d{4}"
_CODE = r"^[A-Z]+\d"  # V45.8 among 250.01 shows that all are codes.
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|row|source_row|unnamed: 0|)$)|[a-z](Id|ID)$")
_ROWS_GLANCED_AT, _FIRST_LOOK = 10_000, 1000


class Kind(Enum):
    NUMBER = "number"
    TIME = "time"
    LABEL = "label"


@frozen
class ColumnKind:
    """Each question is settled when it is first asked, since most take a pattern or two over every value."""

    values: pl.Series
    counts: Array

    @cached_property
    def kind(self) -> Kind:
        if self.holds_numbers or self.has_stray_cells:
            return Kind.NUMBER
        return Kind.TIME if is_time(self.values.dtype) or self._holds_dates() else Kind.LABEL

    @property
    def holds_numbers(self) -> bool:
        """Whether all its values are numbers. The first of many mostly show that they are not."""
        if len(self.values) > _FIRST_LOOK and infer_kind(self.values.head(_FIRST_LOOK))._is_word.any():
            return False
        return bool(self._is_number.any()) and not self._is_word.any()

    @property
    def holds_measurements(self) -> bool:
        return self.holds_numbers and self.is_continuous

    @cached_property
    def has_stray_cells(self) -> bool:
        """Whether it holds numbers among which some cells are none."""
        if not self._is_word.any():
            return False
        are_few = self.counts.compress(self._is_word).sum() <= self._few_rows
        return _are_strays(self._words, bool(self._is_number.any()), self._has_continuous_numbers, are_few)

    @cached_property
    def are_amounts(self) -> bool:
        """Whether these labels are mostly numbers or amounts such as $12, whose text is in no order."""
        if not self._is_word.any() or not (found := len(distinct(self._numbers[self._is_number])) + len(self._amounts)):
            return False
        return _has_at_most(math.ceil(found / _MOSTLY) - 1, self.values.drop_nulls()) and self.kind == Kind.LABEL

    @property
    def is_continuous(self) -> bool:
        """Whether its numbers are too many, or too fine, to be classes."""
        if self.are_amounts:
            has_fractions = bool(self._amounts.str.contains(r"\d[.,]\d").any())
            return self._has_continuous_numbers or len(self._amounts) > FEW or has_fractions
        return self._has_continuous_numbers and self.kind == Kind.NUMBER

    def _holds_dates(self) -> bool:
        if not self._is_word.any():
            return False
        most_others = self._few_rows - int(self.counts.compress(self._is_number).sum())
        is_date = _dates_among(self._words, self.counts.compress(self._is_word), most_others)
        if is_date is None:
            return False
        has_strays = self._is_number.any() or not is_date.all()
        return not has_strays or not _has_at_most(FEW, self._words.filter(is_date))

    @cached_property
    def _numbers(self) -> Array:
        return np.zeros(0) if is_time(self.values.dtype) else value_of(self.values).to_numpy()

    @cached_property
    def _is_number(self) -> Array:
        return np.asarray(np.isfinite(self._numbers))

    @cached_property
    def _is_word(self) -> Array:
        if is_time(self.values.dtype):
            return np.zeros(0, np.bool_)
        return np.asarray(self.values.is_not_null().to_numpy() & ~self._is_number)

    @cached_property
    def _words(self) -> pl.Series:
        return as_text(self.values if self._is_word.all() else self.values.filter(self._is_word))

    @cached_property
    def _amounts(self) -> pl.Series:
        return self._words.filter(_match(self._words, NUMBER_WITH_UNIT, _EARLY_DIGIT)).unique()

    @cached_property
    def _has_continuous_numbers(self) -> bool:
        return _are_continuous(self._numbers[self._is_number])

    @property
    def _few_rows(self) -> float:
        known = self.counts.compress(self._is_word | self._is_number).sum()
        return max(_FEW_STRAY_CELLS, _FEW_STRAY_SHARE * float(known))


def infer_kind(values: pl.Series, counts: Array | None = None) -> ColumnKind:
    """Judge labels or typed values, in which what is missing is null. `counts` has the rows of each, if not 1."""
    return ColumnKind(values, np.broadcast_to(1, len(values)) if counts is None else counts)


def _dates_among(words: pl.Series, counts: Array, most_others: float) -> Array | None:
    """Marks them, unless the other words have too many rows. The first few words mostly show that."""
    for some in (words.head(len(words) // 10), words) if len(words) > _FIRST_LOOK else (words,):
        is_date = _match(some, DATELIKE, _PART_OF_A_DATE).to_numpy()
        if counts[: len(some)].compress(~is_date).sum() > most_others:
            return None
    return is_date


def _has_at_most(count: int, values: pl.Series) -> bool:
    """Distinct ones. The first mostly show that there are more."""
    return all(some.n_unique() <= count for some in (values.head(4 * count + _FIRST_LOOK), values))


def _all_match(words: pl.Series, pattern: str) -> bool:
    return all(some.str.contains(pattern).all() for some in (words.head(_FIRST_LOOK), words))


def _match(words: pl.Series, pattern: str, sign: str) -> pl.Series:
    """Only words that show the `sign` can match. Most labels do not, which spares a pattern that is slow to compile."""
    marks = words.str.contains(sign)
    return words.str.contains(pattern) if marks.any() else marks


def kind_at_a_glance(table: Table, column: int) -> ColumnKind:
    """Judge by the first rows, to choose how the column is loaded. The pass then checks every row."""
    return infer_kind(as_values(table.head([column], _ROWS_GLANCED_AT)[0], table.spelling))


def _are_continuous(numbers: Array) -> bool:
    # The first few mostly settle it, and spare going through millions.
    return any((some % 1).any() or len(distinct(some)) > FEW for some in (numbers[:_FIRST_LOOK], numbers))


def _are_strays(words: pl.Series, has_numbers: bool, is_continuous: bool, are_few_cells: bool) -> bool:
    """Whether these words are faults in a column of numbers. In 0, 1, 2, 3+ the last is a label."""
    if _all_match(words, _WITH_SEPARATORS) and words.str.contains(",").any():
        return True
    if has_numbers and _all_match(words, NO_WORD):
        return True
    are_few = is_continuous and (are_few_cells or _has_at_most(_FEW_STRAY_WORDS, words))
    return are_few and not words.str.contains(_CODE).any()


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name.strip()))
