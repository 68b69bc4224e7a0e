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
from sampkit.engine.fields import not_a_number
from sampkit.engine.scan import Collector, Field
from sampkit.io.arrow import as_numpy, as_series, kernel
from sampkit.io.blocks import Block
from sampkit.io.rules import DRESSED_NUMBER, Spelling
from sampkit.io.table import Dataset, Table
from sampkit.io.values import as_labels, as_text, is_missing, value_of

Coded = tuple[pa.Array, Array]  # distinct texts, and each row's place among them
_THOUSANDS_POINT = r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$"  # 1.234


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

    def refuse_spoilt_numbers(self, index: int = 0, alternative: str = "", always: bool = False) -> None:
        """Stop if a column that is not all numbers seems meant to be (or, with `always`, has to be)."""
        labels = self.each[index]
        if labels.numbers is not None:
            return
        plain = value_of(labels.names).is_finite().fill_null(False)
        numberlike = plain | labels.names.str.contains(DRESSED_NUMBER).fill_null(False)
        odd = (~plain & labels.names.is_not_null()).to_numpy()
        if odd.any() and (always or numberlike.mean() > 0.6):  # type: ignore[operator]
            row = int(np.argmax(odd[labels.codes]))
            name, cell = self.dataset.names[self.columns[index]], labels.names[int(labels.codes[row])]
            raise not_a_number(self.dataset.spelling, self.dataset.place(row), name, cell, alternative)

    def refuse_decimal_commas(self, index: int = 0) -> None:
        """For a column that may hold any labels, but would be treated otherwise if they were read as numbers."""
        names = self.each[index].names
        if names.str.contains(r"^[-+]?\d+([.,]\d+)*$").all() and names.str.contains(",").any():
            self.refuse_spoilt_numbers(index)

    def refuse_twins(self, *others: "LabelColumns") -> None:
        """Stop at labels that look like one class typed in two ways."""
        if self.dataset.reading.label_case == "keep":
            return
        names = pl.concat([field.labels.names for field in (self, *others)]).drop_nulls().unique().sort()
        plain = names.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
        if len(twins := plain.filter(plain.is_duplicated())):
            one, other, *_ = names.filter(plain == twins[0])
            how, remedy = "a full stop or the form of a character", "Spell them alike"
            if one.lower() == other.lower():
                how, remedy = "letter case", "Add `label_case='ignore'`"
            raise Error(
                f"{self.dataset.name}: the labels {quoted(one)} and {quoted(other)} differ only in {how}. "
                f"{remedy} if they are one class, or add `label_case='keep'` if they are two."
            )


class LabelField(Field[LabelColumns]):
    def read(self, cells: list[pl.Series], block: Block) -> tuple[list[Coded], Array]:
        coded, missing = [], np.zeros(block.rows, np.bool_)
        for column in cells:
            if self.spelling.decimal_comma and column.dtype == pl.String:
                self._refuse_thousands(column, block)
            texts, codes = _coded(as_text(column).fill_null("").to_arrow())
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
