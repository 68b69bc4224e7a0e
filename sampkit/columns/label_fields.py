"""Columns loaded as labels. Each block codes its own texts; the rules for labels meet each distinct text once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from sampkit.columns.fields import not_a_number
from sampkit.columns.scan import Collector, Field
from sampkit.columns.spill import Spiller, stays_behind
from sampkit.core.arrays import Array, code_type, narrow, tabulate
from sampkit.core.arrow import as_numpy, as_series
from sampkit.core.errors import Error, quoted
from sampkit.core.labels import DictionaryCodes, Labels, cross
from sampkit.core.log import note
from sampkit.core.text import as_text
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset, Table
from sampkit.parsing.cell_values import as_labels, is_missing, value_of
from sampkit.parsing.spelling import NO_WORD, NUMBER_WITH_UNIT, Spelling
from sampkit.storage.spans import Spool

Coded = tuple[pa.Array, Array]  # distinct texts, and each row's place among them
_THOUSANDS_POINT = r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$"  # 1.234
_MANY_NUMBERS = 20
_DIGITS = 9


def is_number(labels: pl.Series) -> pl.Series:
    return value_of(labels).is_finite().fill_null(False)


def has_stray_cells(columns: Sequence[Labels]) -> bool:
    """The one rule that tells numbers with stray cells from labels, for columns that are read as one.

    They are numbers if all else is punctuation or an infinity, has a decimal comma, or is a few cells among many
    distinct numbers. 0, 1, 2, 3+ are labels.
    """
    if all(column.numbers is not None for column in columns):
        return False
    names = pl.concat([column.names for column in columns])
    sizes, plain = np.concatenate([column.sizes for column in columns]), is_number(names)
    is_odd = ~plain & names.is_not_null()
    odd, numbers = names.filter(is_odd), names.filter(plain).n_unique()
    if not len(odd):
        return False
    if odd.str.contains(r"^[-+]?\d+([.,]\d+)+$").all() and odd.str.contains(",").any():
        return True
    is_few = sizes[is_odd.to_numpy()].sum() <= max(3, sizes.sum() / 20)
    return (numbers > 0 and odd.str.contains(NO_WORD).all()) or bool(numbers > _MANY_NUMBERS and is_few)


@dataclass(frozen=True, eq=False)
class LabelColumns:
    """What a `LabelField` loaded."""

    dataset: Dataset
    columns: Sequence[int]
    name: str
    each: Sequence[Labels]  # one per column

    @cached_property
    def labels(self) -> Labels:
        """The combinations of the columns."""
        return cross(self.each)[0]

    def first_with(self, which: Array, index: int = 0) -> tuple[str, str]:
        """The place and the label of the first row that has one of these labels."""
        row, code = self.each[index].first_row(which)
        return self.dataset.place(row), self.each[index].names[code]

    def require_numbers(self, index: int = 0, alternative: str = "") -> None:
        """Stop at the first cell that is neither a number nor missing."""
        names = self.each[index].names
        if (odd := (~is_number(names) & names.is_not_null()).to_numpy()).any():
            place, cell = self.first_with(odd, index)
            raise not_a_number(
                self.dataset.spelling, place, self.dataset.all_names[self.columns[index]], cell, alternative
            )

    def refuse_stray_cells(self, index: int = 0, alternative: str = "") -> None:
        """For a column that may hold numbers or labels."""
        if has_stray_cells([self.each[index]]):
            self.require_numbers(index, alternative)

    def refuse_spoilt_numbers(self, index: int = 0, alternative: str = "") -> None:
        """The same, where numbers with units or currency signs would go wrong as labels too."""
        names = self.each[index].names
        if (is_number(names) | names.str.contains(NUMBER_WITH_UNIT).fill_null(False)).sum() > 0.6 * len(names):
            self.require_numbers(index, alternative)
        self.refuse_stray_cells(index, alternative)

    def refuse_case_variants(self, *others: "LabelColumns") -> None:
        """Stop at labels that look like one class typed in two ways."""
        fields = (self, *others)
        if twins := self._case_variants(pl.concat([field.labels.names for field in fields])):
            raise Error(f"{' and '.join(dict.fromkeys(field.dataset.name for field in fields))}: {twins}")

    def warn_of_case_variants(self) -> None:
        for column in self.each:
            if twins := self._case_variants(column.names):
                note(f"{self.dataset.name}: {twins}")

    def _case_variants(self, names: pl.Series) -> str | None:
        names = names.drop_nulls().unique().sort()
        plain = names.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
        twins = plain.filter(plain.is_duplicated())
        if self.dataset.reading.label_case == "keep" or not len(twins):
            return None
        one, other, *_ = names.filter(plain == twins[0])
        how, remedy = "a full stop or the form of a character", "Spell them alike"
        if one.lower() == other.lower():
            how, remedy = "letter case", "Add `label_case='ignore'`"
        return (
            f"the labels {quoted(one)} and {quoted(other)} differ only in {how}. "
            f"{remedy} if they are one, or add `label_case='keep'` if they are two."
        )


class LabelField(Field[LabelColumns]):
    """If `out_of_core`, the rows' codes are never all asked for at once."""

    def __init__(self, table: Table, columns: Sequence[int], required: bool = True, out_of_core: bool = False) -> None:
        super().__init__(table, columns, required)
        self._stays_behind = stays_behind(table, out_of_core)

    def tidied(self, cells: pl.Series) -> pl.Series:
        """What is held of a column's cells."""
        return cells

    def codes_of_block(self, cells: list[pl.Series], block: Block) -> Array:
        return reduce(_paired, (_coded_column(self.tidied(column)) for column in cells))[1]

    def read(self, cells: list[pl.Series], block: Block) -> tuple["_BlockDictionary", Array]:
        coded, missing = [], np.zeros(block.rows, np.bool_)
        for column in cells:
            if self.spelling.decimal_comma and column.dtype == pl.String:
                self._refuse_thousands(column, block)
            texts, codes = _coded_column(self.tidied(column))
            if self.required and (absent := is_missing(as_series(texts), self.spelling)).any():
                missing |= absent.to_numpy()[codes]
            coded.append((texts, codes))
        texts, codes = reduce(_paired, coded)
        return _BlockDictionary(texts, tabulate(codes, len(texts)), None if self._stays_behind else codes), missing

    def _refuse_thousands(self, column: pl.Series, block: Block) -> None:
        if len(rows := column.str.contains(_THOUSANDS_POINT).arg_true()):
            raise not_a_number(self.spelling, block.place(rows[0]), self.name, column[rows[0]])

    def collector(self, spool: Spool) -> Collector[LabelColumns]:
        return _LabelCollector(self, spool)


def label_field(
    table: Table, names: Sequence[str], keyword: str, required: bool = True, out_of_core: bool = False
) -> LabelField | None:
    return LabelField(table, table.find_all(names, keyword), required, out_of_core) if names else None


def _coded_column(cells: pl.Series) -> Coded:
    if cells.dtype.is_integer() and not cells.null_count():  # only the distinct numbers need become text
        numbers, codes = _coded(cells.to_arrow())
        return as_text(as_series(numbers)).to_arrow(), codes
    text = as_text(cells)
    return _coded((text.fill_null("") if text.null_count() else text).to_arrow())


def _coded(texts: pa.Array) -> Coded:
    encoded = pc.dictionary_encode(texts)
    return encoded.dictionary, narrow(as_numpy(encoded.indices))


def _paired(left: Coded, right: Coded) -> Coded:
    """The pairs that occur. The text of a pair is the first's, then the second's and its length."""
    pairs, codes = _coded(pl.Series(left[1].astype(np.int64) * len(right[0]) + right[1]).to_arrow())
    first, second = (
        as_series(texts).gather(own)
        for (texts, _), own in zip((left, right), np.divmod(as_numpy(pairs), len(right[0])))
    )
    return (first + second + second.str.len_chars().cast(pl.String).str.zfill(_DIGITS)).to_arrow(), codes


def _unpaired(texts: pl.Series, count: int) -> list[pl.Series]:
    if count == 1:
        return [texts]
    rest = texts.str.head(-_DIGITS)
    cut = rest.str.len_chars() - texts.str.tail(_DIGITS).cast(pl.Int64)
    return [*_unpaired(rest.str.slice(0, cut), count - 1), rest.str.slice(cut)]


class _BlockDictionary(NamedTuple):
    texts: pa.Array
    sizes: Array
    codes: Array | None


class _LabelCollector:
    """Puts the blocks' kinds under one set of codes. They are merged several at a time."""

    def __init__(self, field: LabelField, spool: Spool) -> None:
        self._field, self._holder = field, Spiller(spool, field.columns, field.codes_of_block)
        self._texts = pa.nulls(0, pa.large_string())
        self._sizes: Array = np.zeros(0)
        self._waiting: list[_BlockDictionary] = []
        self._waiting_bytes = 0

    def add(self, part: _BlockDictionary, block: Block) -> None:
        self._holder.add(part.codes, block)
        self._waiting.append(part._replace(codes=None))
        self._waiting_bytes += part.texts.nbytes + 1000
        if self._waiting_bytes > max(self._texts.nbytes, 1 << 22):
            self._merge()

    def _merge(self) -> None:
        start = len(self._texts)  # the known texts come first, so they keep their codes
        self._texts, places = _coded(pa.concat_arrays([self._texts, *(part.texts for part in self._waiting)]))
        self._sizes = np.bincount(places, np.concatenate([self._sizes, *(part.sizes for part in self._waiting)]))
        for part in self._waiting:
            self._holder.add_mapping(places[start : start + len(part.texts)])
            start += len(part.texts)
        self._waiting, self._waiting_bytes = [], 0

    def finish(self, dataset: Dataset) -> LabelColumns:
        self._merge()
        pa.default_memory_pool().release_unused()  # what merging many labels took, which Arrow would keep
        field, dictionary = (
            self._field,
            DictionaryCodes(self._holder.finish(dataset), self._sizes.astype(np.int64), dataset.passes),
        )
        each = [
            _labels(texts, dictionary, field.spelling)
            for texts in _unpaired(as_series(self._texts), len(field.columns))
        ]
        return LabelColumns(dataset, field.columns, field.name, each)


def _labels(texts: pl.Series, dictionary: DictionaryCodes, spelling: Spelling) -> Labels:
    """Merge the texts that are one label, and number the labels in sorted order."""
    label = as_labels(texts, spelling)
    number = value_of(label)
    numeric = number.is_finite().sum() == label.count() > 0
    order = ["number", "label"] if numeric else ["label"]
    ranked = pl.DataFrame({"label": label, "number": number}).with_row_index().sort(order, nulls_last=True)
    distinct = ranked.filter(pl.col("label").ne_missing(pl.col("label").shift()) | (pl.int_range(pl.len()) == 0))
    mapping = np.empty(len(label), code_type(distinct.height))
    mapping[ranked["index"].to_numpy()] = ranked["label"].rle_id().to_numpy()
    return Labels(mapping, distinct["label"], distinct["number"].to_numpy() if numeric else None, dictionary)
