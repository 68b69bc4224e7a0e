"""The one judge of what a column holds: numbers, times or labels. docs/files.md states the rule."""

import re
from enum import Enum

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
_MOSTLY = 0.6
_WITH_SEPARATORS = r"^[-+]?\d+([.,]\d+)+$"
_EARLY_DIGIT = r"^(?s:.){0,3}\d"
_PART_OF_A_DATE = r"\d[-/. ]|\d{4}"
_CODE = r"^[A-Z]+\d"  # V45.8 among 250.01 shows that all are codes.
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|row|source_row|unnamed: 0|)$)|[a-z](Id|ID)$")
_ROWS_GLANCED_AT = 10_000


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
    if _are_strays(words.unique(), is_number.any(), is_continuous, counts[is_word].sum() <= few):
        return ColumnKind(Kind.NUMBER, is_word, is_continuous)
    is_date = is_word.copy()
    is_date[is_word] = _match(words, DATELIKE, _PART_OF_A_DATE).to_numpy()
    others = counts[is_known & ~is_date].sum()
    if not others or (others <= few and words.filter(is_date[is_word]).n_unique() > FEW):
        return ColumnKind(Kind.TIME, is_known & ~is_date)
    amounts = words.filter(_match(words, NUMBER_WITH_UNIT, _EARLY_DIGIT)).unique()
    are_amounts = len(distinct(numbers[is_number])) + len(amounts) > _MOSTLY * values.drop_nulls().n_unique()
    is_continuous = is_continuous or len(amounts) > FEW or bool(amounts.str.contains(r"\d[.,]\d").any())
    return ColumnKind(Kind.LABEL, no_strays, is_continuous and are_amounts, are_amounts)


def _match(words: pl.Series, pattern: str, sign: str) -> pl.Series:
    """Only words that show the `sign` can match. Most labels do not, which spares a pattern that is slow to compile."""
    marks = words.str.contains(sign)
    return words.str.contains(pattern) if marks.any() else marks


def kind_at_a_glance(table: Table, column: int) -> ColumnKind:
    """Judge by the first rows, to choose how the column is loaded. The pass then checks every row."""
    return infer_kind(as_values(table.head([column], _ROWS_GLANCED_AT)[0], table.spelling))


def _are_continuous(numbers: Array) -> bool:
    # The first few mostly settle it, and spare going through millions.
    return any((some % 1).any() or len(distinct(some)) > FEW for some in (numbers[:1000], numbers))


def _are_strays(words: pl.Series, has_numbers: bool, is_continuous: bool, are_few_cells: bool) -> bool:
    """Whether these distinct words are faults in a column of numbers. In 0, 1, 2, 3+ the last is a label."""
    if words.str.contains(_WITH_SEPARATORS).all() and words.str.contains(",").any():
        return True
    if has_numbers and words.str.contains(NO_WORD).all():
        return True
    if words.str.contains(_CODE).any():
        return False
    return is_continuous and (are_few_cells or len(words) <= _FEW_STRAY_WORDS)


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name.strip()))
