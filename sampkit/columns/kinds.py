"""The one judge of what a column holds: numbers, times or labels. docs/files.md states the rule."""

import math
import re
from enum import Enum
from fractions import Fraction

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
    kind: Kind
    strays: Array  # It marks the values that do not fit the kind.
    is_continuous: bool = False  # Its numbers are too many, or too fine, to be classes.
    are_amounts: bool = False  # These labels are mostly numbers or amounts such as $12, whose text is in no order.

    @property
    def holds_numbers(self) -> bool:
        """Whether all its values are numbers."""
        return self.kind == Kind.NUMBER and not self.strays.any()

    @property
    def holds_measurements(self) -> bool:
        return self.holds_numbers and self.is_continuous

    @property
    def has_stray_cells(self) -> bool:
        """Whether it holds numbers among which some cells are none."""
        return self.kind == Kind.NUMBER and bool(self.strays.any())


def infer_kind(values: pl.Series, counts: Array | None = None) -> ColumnKind:
    """Judge labels or typed values, in which what is missing is null. `counts` has the rows of each, if not 1."""
    no_strays = np.zeros(len(values), np.bool_)
    if is_time(values.dtype):
        return ColumnKind(Kind.TIME, no_strays)
    numbers = value_of(values).to_numpy()
    is_number, is_known = np.isfinite(numbers), values.is_not_null().to_numpy()
    is_word, is_continuous = is_known & ~is_number, _are_continuous(numbers[is_number])
    if not is_word.any():
        return ColumnKind(Kind.NUMBER if is_number.any() else Kind.LABEL, no_strays, is_continuous)
    counts = np.ones(len(values), np.int64) if counts is None else counts
    words, few = as_text(values.filter(is_word)), max(_FEW_STRAY_CELLS, _FEW_STRAY_SHARE * counts[is_known].sum())
    if _are_strays(words, is_number.any(), is_continuous, counts[is_word].sum() <= few):
        return ColumnKind(Kind.NUMBER, is_word, is_continuous)
    is_date = _dates_among(words, counts.compress(is_word), few - int(counts.compress(is_number).sum()))
    if is_date is not None:
        is_stray = is_known.copy()
        is_stray[is_word] = ~is_date
        if not is_stray.any() or not _has_at_most(FEW, words.filter(is_date)):
            return ColumnKind(Kind.TIME, is_stray)
    amounts = words.filter(_match(words, NUMBER_WITH_UNIT, _EARLY_DIGIT)).unique()
    found = len(distinct(numbers[is_number])) + len(amounts)
    are_amounts = _has_at_most(math.ceil(found / _MOSTLY) - 1, values.drop_nulls())
    is_continuous = is_continuous or len(amounts) > FEW or bool(amounts.str.contains(r"\d[.,]\d").any())
    return ColumnKind(Kind.LABEL, no_strays, is_continuous and are_amounts, are_amounts)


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
