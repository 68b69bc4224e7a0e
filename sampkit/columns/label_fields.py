"""Columns loaded as labels. Each block codes its own cells, so the rules for labels meet each distinct one once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.columns.coding import dictionary_encode, in_natural_order, sorted_labels, with_few_repeats
from sampkit.columns.fields import not_a_number
from sampkit.columns.kinds import ColumnKind, infer_kind
from sampkit.columns.scan import Collector, Field
from sampkit.columns.spill import Spiller, stays_behind
from sampkit.core import sorting
from sampkit.core.arrays import Array, tabulate
from sampkit.core.errors import Error, quoted
from sampkit.core.frozen import frozen
from sampkit.core.labels import DictionaryCodes, Labels, cross
from sampkit.core.log import warn
from sampkit.core.text import as_text
from sampkit.io.blocks import Block, CellRule
from sampkit.io.table import Dataset, Table
from sampkit.parsing.cell_values import is_missing, stacked, value_of
from sampkit.parsing.spelling import Spelling
from sampkit.storage.spans import Spool

_FEW_LABELS = 100
_THOUSANDS_POINT = r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$"  # The point in 1.234 may separate thousands.


@frozen
class LabelColumns:
    """What a `LabelField` loaded."""

    dataset: Dataset
    columns: Sequence[int]
    name: str
    each: Sequence[Labels]  # Each column has its own labels.

    @cached_property
    def labels(self) -> Labels:
        """The combinations of the columns."""
        return cross(self.each)[0]

    @cached_property
    def kinds(self) -> list[ColumnKind]:
        return [infer_kind(column.values, column.sizes) for column in self.each]

    @property
    def kind(self) -> ColumnKind:
        """That of the first column, for a field that has just one."""
        return self.kinds[0]

    def first_with(self, which: Array, index: int = 0) -> tuple[str, str]:
        """The place and the label of the first row that has one of these labels."""
        row, code = self.each[index].first_row(which)
        return self.dataset.place(row), self.each[index].names_of([code])[0]

    def require_numbers(self, index: int = 0, alternative: str = "") -> None:
        """Stop at the first cell that is neither a number nor missing."""
        values = self.each[index].values
        if (odd := ~np.isfinite(value_of(values).to_numpy()) & values.is_not_null().to_numpy()).any():
            place, cell = self.first_with(odd, index)
            raise not_a_number(
                self.dataset.spelling, place, self.dataset.all_names[self.columns[index]], cell, alternative
            )

    def refuse_stray_cells(self, index: int = 0, alternative: str = "") -> None:
        """For a column that may hold numbers or labels."""
        if self.kinds[index].has_stray_cells:
            self.require_numbers(index, alternative)

    def refuse_spoilt_numbers(self, index: int = 0, alternative: str = "") -> None:
        """The same, where numbers with units or currency signs would go wrong as labels too."""
        if self.kinds[index].has_stray_cells or self.kinds[index].are_amounts:
            self.require_numbers(index, alternative)

    def refuse_case_variants(self, *others: "LabelColumns") -> None:
        """Stop at labels that look like one class typed in two ways."""
        fields = (self, *others)
        if twins := self._case_variants(pl.concat([field.labels.names for field in fields])):
            raise Error(f"{' and '.join(dict.fromkeys(field.dataset.name for field in fields))}: {twins}")

    def warn_of_case_variants(self) -> None:
        for column in self.each:
            if column.numbers is None and (twins := self._case_variants(column.names)):
                warn(f"{self.dataset.name}: {twins}")

    def _case_variants(self, names: pl.Series) -> str | None:
        if self.dataset.reading.label_case == "keep":
            return None
        names = names.drop_nulls()
        if len(sorting.distinct(_plain(names).hash().to_numpy())) == len(sorting.distinct(names.hash().to_numpy())):
            return None
        plain = _plain(names := names.unique().sort())
        if not len(twins := plain.filter(plain.is_duplicated())):
            return None
        one, other, *_ = names.filter(plain == twins[0])
        how, remedy = "a full stop or the form of a character", "Spell them alike"
        if one.lower() == other.lower():
            how, remedy = "letter case", "Add `label_case='ignore'`"
        return (
            f"the labels {quoted(one)} and {quoted(other)} differ only in {how}. "
            f"{remedy} if they are one, or add `label_case='keep'` if they are two."
        )


def _plain(names: pl.Series) -> pl.Series:
    is_ascii = names.str.len_bytes().sum() == names.str.len_chars().sum()
    return (names if is_ascii else names.str.normalize("NFKC")).str.to_lowercase().str.strip_suffix(".")


class LabelField(Field[LabelColumns]):
    """If `out_of_core`, the rows' codes are never all asked for at once."""

    def __init__(self, table: Table, columns: Sequence[int], required: bool = True, out_of_core: bool = False) -> None:
        super().__init__(table, columns, required)
        self._stays_behind = stays_behind(table, out_of_core)

    def rules(self) -> list[tuple[int, CellRule]]:
        return [(column, None) for column in self.columns]

    def tidied(self, cells: pl.Series) -> pl.Series:
        """What is held of a column's cells."""
        return cells

    def codes_of_block(self, block: Block) -> Array:
        return with_few_repeats([self.tidied(column) for column in block.select(self.rules())])[1]

    def read(self, cells: list[pl.Series], block: Block) -> tuple["_BlockDictionary", Array]:
        for column in cells:
            if self.spelling.decimal_comma and column.dtype in (pl.String, pl.Enum):
                self._refuse_thousands(as_text(column), block)
        return self._of_dictionary(*with_few_repeats([self.tidied(column) for column in cells]))

    def _of_dictionary(self, distinct: list[pl.Series], codes: Array) -> tuple["_BlockDictionary", Array]:
        missing = np.zeros(0, np.bool_)
        if self.required and any(_may_lack_a_value(column, self.spelling) for column in distinct):
            is_absent = np.any([is_missing(column, self.spelling).to_numpy() for column in distinct], axis=0)
            missing = is_absent[codes] if is_absent.any() else missing
        sizes = tabulate(codes, len(distinct[0]))
        return _BlockDictionary(distinct, sizes, None if self._stays_behind else codes), missing

    def _refuse_thousands(self, column: pl.Series, block: Block) -> None:
        if len(rows := column.str.contains(_THOUSANDS_POINT).arg_true()):
            raise not_a_number(self.spelling, block.place(rows[0]), self.name, column[rows[0]])

    def collector(self, spool: Spool) -> Collector[LabelColumns]:
        return _LabelCollector(self, spool)


def _may_lack_a_value(distinct: pl.Series, spelling: Spelling) -> bool:
    """Most blocks have the same few labels, so the answer for those is kept."""
    if len(distinct) > _FEW_LABELS or not (distinct.dtype == pl.String or distinct.dtype.is_integer()):
        return True
    return _lacks_a_value(frozenset(distinct.to_list()), distinct.dtype, spelling)


@lru_cache(64)
def _lacks_a_value(labels: frozenset[object], kind: pl.DataType, spelling: Spelling) -> bool:
    return is_missing(pl.Series(list(labels), dtype=kind), spelling).any()


def label_field(
    table: Table, names: Sequence[str], keyword: str, required: bool = True, out_of_core: bool = False
) -> LabelField | None:
    return LabelField(table, table.find_all(names, keyword), required, out_of_core) if names else None


class _BlockDictionary(NamedTuple):
    distinct: list[pl.Series]
    sizes: Array
    codes: Array | None


class _LabelCollector:
    """Puts the blocks' dictionaries under one set of codes. They are merged several at a time."""

    def __init__(self, field: LabelField, spool: Spool) -> None:
        self._field, self._spiller = field, Spiller(spool, field.columns, field.codes_of_block)
        self._merged: list[_BlockDictionary] = []  # It holds one, once anything has been merged.
        self._waiting: list[_BlockDictionary] = []
        self._merged_bytes = self._waiting_bytes = 0

    def add(self, part: _BlockDictionary, block: Block) -> None:
        self._spiller.add(part.codes, block)
        self._waiting.append(part._replace(codes=None))
        self._waiting_bytes += _bytes_in(part.distinct) + 1000
        if self._waiting_bytes > max(4 * self._merged_bytes, 1 << 22):
            self._merge()

    def _merge(self) -> None:
        # The known entries come first, so they keep their codes.
        parts = [*self._merged, *self._waiting]
        distinct, places = _united([part.distinct for part in parts])
        start = sum(len(part.sizes) for part in self._merged)
        for part in self._waiting:
            self._spiller.add_mapping(places[start : start + len(part.sizes)].copy())
            start += len(part.sizes)
        sizes = np.bincount(places, np.concatenate([part.sizes for part in parts])).astype(np.int64)
        self._merged, self._merged_bytes = [_BlockDictionary(distinct, sizes, None)], _bytes_in(distinct)
        self._waiting, self._waiting_bytes = [], 0

    def finish(self, dataset: Dataset) -> LabelColumns:
        if self._waiting:
            self._merge()
        pa.default_memory_pool().release_unused()  # Arrow would keep the memory that merging many labels took.
        field, (distinct, sizes, _) = self._field, self._merged[0]
        dictionary = DictionaryCodes(self._spiller.finish(dataset), sizes, dataset.passes)
        each = []
        for column, cells in zip(field.columns, distinct):
            labels, derivation = sorted_labels(cells, field.spelling), dataset.shapes[0].derivation(column)
            if derivation and (order := derivation.order()):
                labels = in_natural_order(labels, order)
            each.append(replace(labels, dictionary=dictionary))
        return LabelColumns(dataset, field.columns, field.name, each)


def _united(dictionaries: Sequence[list[pl.Series]]) -> tuple[list[pl.Series], Array]:
    """Their entries as they appear, and the place of each. Mostly, all blocks have the same few."""
    first, count = dictionaries[0], len(dictionaries[0][0])
    if count <= _FEW_LABELS and all(all(map(_are_the_same, first, other)) for other in dictionaries[1:]):
        return first, np.tile(np.arange(count, dtype=np.uint8), len(dictionaries))
    return dictionary_encode([stacked(column) for column in zip(*dictionaries)], as_they_appear=True)


def _are_the_same(one: pl.Series, other: pl.Series) -> bool:
    """To Polars, -0 equals 0."""
    return not one.dtype.is_float() and one.equals(other, check_dtypes=True)


def _bytes_in(columns: Sequence[pl.Series]) -> int:
    return int(sum(column.estimated_size() for column in columns))
