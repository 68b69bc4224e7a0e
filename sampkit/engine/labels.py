"""Columns loaded as labels. Each block codes its own texts; the rules for labels meet each distinct text once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array, code_type, narrow
from sampkit.core.errors import Error, quoted
from sampkit.core.labels import Labels, cross
from sampkit.core.log import note
from sampkit.engine.fields import not_a_number
from sampkit.engine.scan import Collector, Field
from sampkit.io.arrow import as_numpy, as_series, kernel
from sampkit.io.blocks import Block
from sampkit.io.rules import DRESSED_NUMBER, NO_WORD, Spelling
from sampkit.io.table import Dataset, Table
from sampkit.io.values import as_labels, as_text, is_missing, value_of

Coded = tuple[pa.Array, Array]  # distinct texts, and each row's place among them
_THOUSANDS_POINT = r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$"  # 1.234
_MANY_NUMBERS = 20


def is_number(labels: pl.Series) -> pl.Series:
    return value_of(labels).is_finite().fill_null(False)


def are_spoilt_numbers(columns: Sequence[Labels]) -> bool:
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
        labels = self.each[index]
        row = int(np.argmax(which[labels.codes]))
        return self.dataset.place(row), labels.names[int(labels.codes[row])]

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
        if are_spoilt_numbers([self.each[index]]):
            self.require_numbers(index, alternative)

    def refuse_spoilt_numbers(self, index: int = 0, alternative: str = "") -> None:
        """The same, where numbers with units or currency signs would go wrong as labels too."""
        names = self.each[index].names
        if (is_number(names) | names.str.contains(DRESSED_NUMBER).fill_null(False)).sum() > 0.6 * len(names):
            self.require_numbers(index, alternative)
        self.refuse_stray_cells(index, alternative)

    def refuse_twins(self, *others: "LabelColumns") -> None:
        """Stop at labels that look like one class typed in two ways."""
        if twins := self._twins(pl.concat([field.labels.names for field in (self, *others)])):
            raise Error(twins)

    def note_twins(self) -> None:
        for column in self.each:
            if twins := self._twins(column.names):
                note(twins)

    def _twins(self, names: pl.Series) -> str | None:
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
            f"{self.dataset.name}: the labels {quoted(one)} and {quoted(other)} differ only in {how}. "
            f"{remedy} if they are one, or add `label_case='keep'` if they are two."
        )


class LabelField(Field[LabelColumns]):
    def read(self, cells: list[pl.Series], block: Block) -> tuple[list[Coded], Array]:
        coded, missing = [], np.zeros(block.rows, np.bool_)
        for column in cells:
            if self.spelling.decimal_comma and column.dtype == pl.String:
                self._refuse_thousands(column, block)
            texts, codes = _coded_column(column)
            if self.required and (absent := is_missing(as_series(texts), self.spelling)).any():
                missing |= absent.to_numpy()[codes]
            coded.append((texts, codes))
        return coded, missing

    def _refuse_thousands(self, column: pl.Series, block: Block) -> None:
        if len(rows := column.str.contains(_THOUSANDS_POINT).arg_true()):
            raise not_a_number(self.spelling, block.place(rows[0]), self.name, column[rows[0]])

    def collector(self) -> Collector[LabelColumns]:
        return _LabelCollector(self)


def label_field(table: Table, names: Sequence[str], keyword: str, required: bool = True) -> LabelField | None:
    return LabelField(table, table.find_all(names, keyword), required) if names else None


def _coded_column(cells: pl.Series) -> Coded:
    if cells.dtype.is_integer() and not cells.null_count():  # only the distinct numbers need become text
        numbers, codes = _coded(cells.to_arrow())
        return as_text(as_series(numbers)).to_arrow(), codes
    return _coded(as_text(cells).fill_null("").to_arrow())


def _coded(texts: pa.Array) -> Coded:
    encoded = kernel("dictionary_encode", texts)
    return encoded.dictionary, narrow(as_numpy(encoded.indices))


class _Dictionary:
    """The blocks of one column, under one set of codes. They are merged several at a time."""

    def __init__(self) -> None:
        self.texts = pa.nulls(0, pa.large_string())
        self.codes: list[Array] = []
        self._waiting: list[Coded] = []
        self._waiting_bytes = 0

    def add(self, block: Coded) -> None:
        self._waiting.append(block)
        self._waiting_bytes += block[0].nbytes
        if self._waiting_bytes > max(self.texts.nbytes, 1 << 22):
            self.merge()

    def merge(self) -> None:
        start = len(self.texts)  # the known texts come first, so they keep their codes
        self.texts, places = _coded(pa.concat_arrays([self.texts, *(texts for texts, _ in self._waiting)]))
        for texts, codes in self._waiting:
            self.codes.append(places[start : start + len(texts)][codes])
            start += len(texts)
        self._waiting, self._waiting_bytes = [], 0


class _LabelCollector:
    def __init__(self, field: LabelField) -> None:
        self._field, self._dictionaries = field, [_Dictionary() for _ in field.columns]

    def add(self, part: list[Coded], block: Block) -> None:
        for dictionary, coded in zip(self._dictionaries, part):
            dictionary.add(coded)

    def finish(self, dataset: Dataset) -> LabelColumns:
        for dictionary in self._dictionaries:
            dictionary.merge()
        each = [_labels(as_series(found.texts), found.codes, self._field.spelling) for found in self._dictionaries]
        return LabelColumns(dataset, self._field.columns, self._field.name, each)


def _labels(texts: pl.Series, codes_by_block: Sequence[Array], spelling: Spelling) -> Labels:
    """Merge the texts that are one label, and number the labels in sorted order."""
    label = as_labels(texts, spelling)
    number = value_of(label)
    numeric = number.is_finite().sum() == label.count() > 0
    order = ["number", "label"] if numeric else ["label"]
    ranked = pl.DataFrame({"label": label, "number": number}).with_row_index().sort(order, nulls_last=True)
    distinct = ranked.filter(pl.col("label").ne_missing(pl.col("label").shift()) | (pl.int_range(pl.len()) == 0))
    mapping = np.empty(len(label), code_type(distinct.height))
    mapping[ranked["index"].to_numpy()] = ranked["label"].rle_id().to_numpy()
    codes = np.concatenate([mapping[codes] for codes in codes_by_block])
    return Labels(codes, distinct["label"], distinct["number"].to_numpy() if numeric else None)
