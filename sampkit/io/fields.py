"""Loading the few columns that a command interprets, all in one pass, as compact arrays."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from xxhash import xxh64_intdigest

from sampkit.core.arrays import Array, code_type, narrow
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.labels import Labels, cross
from sampkit.io.sources import Spool
from sampkit.io.table import Batch, Table
from sampkit.io.values import DRESSED_NUMBER, as_text, value_of


class Field:
    """Columns being loaded. A missing value in a required field is an error, unless --drop-missing is given."""

    def __init__(self, table: Table, columns: Sequence[int], required: bool = True) -> None:
        self.table, self.columns, self.required = table, columns, required
        self.name = ",".join(table.names[column] for column in columns)
        self.parts: list[Any] = []

    def convert(self, cells: list[pl.Series], batch: Batch) -> tuple[Any, Array]:
        """A batch's values, and which of its rows lack one. Runs on any thread."""
        raise NotImplementedError

    def keep(self, part: Any) -> None:
        self.parts.append(part)


def load(table: Table, fields: Sequence[Field | None], drop_missing: bool = True) -> None:
    wanted = [field for field in fields if field]
    if drop_missing:
        table.drop_missing([column for field in wanted if field.required for column in field.columns])
    columns = [column for field in wanted for column in field.columns]

    def convert(batch: Batch) -> list[tuple[Any, Array]]:
        cells = dict(zip(columns, batch.cells(columns)))
        results = [field.convert([cells[column] for column in field.columns], batch) for field in wanted]
        return [(part, batch.start + np.flatnonzero(missing)) for part, missing in results]

    lacking: dict[Field, tuple[int, int]] = {}
    for results in table.map(convert, columns):
        for field, (part, missing) in zip(wanted, results):
            field.keep(part)
            if field.required and len(missing):
                first, count = lacking.get(field, (int(missing[0]), 0))
                lacking[field] = first, count + len(missing)
    for field, (first, count) in lacking.items():
        raise Error(
            f"{table.place(first)}: column {quoted(field.name)} is missing here ({counted(count, 'row')} in all). "
            "Fill it in, or add --drop-missing to leave such rows out; --na says which texts mean missing."
        )


def not_a_number(table: Table, place: str, name: str, cell: str, alternative: str = "") -> Error:
    remedy = table.spelling.number_remedy(cell)
    return Error(f"{place}: column {quoted(name)} holds {quoted(cell)}, which is not a number. {remedy}{alternative}")


class NumberField(Field):
    def convert(self, cells: list[pl.Series], batch: Batch) -> tuple[Array, Array]:
        numbers = self.table.spelling.numbers(cells[0])
        if numbers.null_count():
            text = as_text(cells[0])
            if len(bad := (numbers.is_null() & ~self.table.spelling.is_missing(text)).arg_true()):
                raise not_a_number(self.table, batch.place(bad[0]), self.name, text[bad[0]])
        values = numbers.to_numpy()
        return values, np.isnan(values)

    @cached_property
    def values(self) -> Array:
        values, filled = np.empty(self.table.rows), 0
        self.parts.reverse()
        while self.parts:
            part = self.parts.pop()
            values[filled : filled + len(part)] = part
            filled += len(part)
        return values


class WeightField(NumberField):
    def convert(self, cells: list[pl.Series], batch: Batch) -> tuple[Array, Array]:
        values, missing = super().convert(cells, batch)
        if len(negative := np.flatnonzero(values < 0)):
            raise Error(
                f"{batch.place(int(negative[0]))}: the weight in {quoted(self.name)} is negative "
                f"({values[negative[0]]:g}). Weights must be 0 or more."
            )
        return values, missing

    @cached_property
    def values(self) -> Array:
        if not any(map(np.any, self.parts)):
            raise Error(f"--weight: every weight in {quoted(self.name)} is 0. Name another column.")
        return super().values


def weight_field(table: Table, name: str | None) -> WeightField | None:
    return None if name is None else WeightField(table, [table.find(name, "--weight")])


class LabelField(Field):
    """Each distinct text is coded as it comes, and is made into a label only once, at the end."""

    def __init__(self, table: Table, columns: Sequence[int], required: bool = True) -> None:
        super().__init__(table, columns, required)
        self._seen = [pl.Categories.random() for _ in columns]
        self._alive = [pl.Series(dtype=pl.Categorical(seen)) for seen in self._seen]  # Polars forgets unused ones

    def convert(self, cells: list[pl.Series], batch: Batch) -> tuple[list[Array], Array]:
        codes, missing = [], np.zeros(batch.stop - batch.start, np.bool_)
        for column, seen in zip(cells, self._seen):
            if self.table.spelling.decimal_comma and column.dtype == pl.String:
                for row in column.str.contains(r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$").arg_true()[:1]:  # 1.234
                    raise not_a_number(self.table, batch.place(row), self.name, column[row])
            coded = as_text(column).fill_null("").cast(pl.Categorical(seen))
            codes.append(narrow(coded.to_physical().to_numpy()))
            if self.required:
                distinct = coded.unique()
                absent = distinct.filter(self.table.spelling.is_missing(distinct.cast(pl.String)))
                missing |= np.isin(codes[-1], absent.to_physical().to_numpy())
        return codes, missing

    @cached_property
    def each(self) -> list[Labels]:
        """One set of labels per column."""
        each = [self._labels(index) for index in range(len(self.columns))]
        self.parts, self._seen, self._alive = [], [], []
        return each

    @cached_property
    def labels(self) -> Labels:
        return cross(self.each)[0]

    def _labels(self, index: int) -> Labels:
        label = self.table.spelling.labels(self._seen[index].to_series())
        number = value_of(label)
        numeric = number.is_finite().sum() == label.count() > 0
        order = ["number", "label"] if numeric else ["label"]
        ranked = pl.DataFrame({"label": label, "number": number}).with_row_index().sort(order, nulls_last=True)
        distinct = ranked.filter(pl.col("label").ne_missing(pl.col("label").shift()) | (pl.int_range(pl.len()) == 0))
        mapping = np.empty(len(label), code_type(distinct.height))
        mapping[ranked["index"].to_numpy()] = ranked["label"].rle_id().to_numpy()
        codes = np.concatenate([mapping[part[index]] for part in self.parts])
        return Labels(codes, distinct["label"], distinct["number"].to_numpy() if numeric else None)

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
            name, cell = self.table.names[self.columns[index]], labels.names[int(labels.codes[row])]
            raise not_a_number(self.table, self.table.place(row), name, cell, alternative)

    def refuse_decimal_commas(self, index: int = 0) -> None:
        """For a column that may hold any labels, but would be treated otherwise if they were read as numbers."""
        if (
            self.each[index].names.str.contains(r"^[-+]?\d+([.,]\d+)*$").all()
            and self.each[index].names.str.contains(",").any()
        ):
            self.refuse_spoilt_numbers(index)

    def refuse_twins(self, *others: "LabelField") -> None:
        """Stop at labels that look like one class typed in two ways."""
        if self.table.options.label_case == "keep":
            return
        names = pl.concat([field.labels.names for field in (self, *others)]).drop_nulls().unique().sort()
        plain = names.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
        if len(twins := plain.filter(plain.is_duplicated())):
            one, other, *_ = names.filter(plain == twins[0])
            how, remedy = "a full stop or the form of a character", "Spell them alike"
            if one.lower() == other.lower():
                how, remedy = "letter case", "Add --label-case ignore"
            raise Error(
                f"{self.table.name}: the labels {quoted(one)} and {quoted(other)} differ only in {how}. "
                f"{remedy} if they are one class, or add --label-case keep if they are two."
            )


def label_field(table: Table, names: Sequence[str], flag: str, required: bool = True) -> LabelField | None:
    return LabelField(table, table.find_all(names, flag), required) if names else None


class KeyField(Field):
    """A hash of each row's key, kept on disk so that memory stays flat."""

    def __init__(self, table: Table, columns: Sequence[int]) -> None:
        super().__init__(table, columns)
        self._spool = Spool()

    def convert(self, cells: list[pl.Series], batch: Batch) -> tuple[Array, Array]:
        labels = [self.table.spelling.labels(as_text(column)) for column in cells]
        keys = pl.select(pl.concat_str(labels, separator="\x1f")).to_series()
        encoded = keys.fill_null("").cast(pl.Binary).to_list()
        return np.fromiter(map(xxh64_intdigest, encoded), np.uint64, len(keys)), keys.is_null().to_numpy()

    def keep(self, part: Array) -> None:
        self._spool.write(part.tobytes())

    def hashes(self, start: int, stop: int) -> Array:
        return np.frombuffer(self._spool.read(8 * start, 8 * (stop - start)), np.uint64)
