"""Columns loaded as numbers, as keys, or as the marks of `balance`."""

import numpy as np
import polars as pl

from sampkit.columns.scan import Collector, Field, Joined, Scanned
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.text import as_text
from sampkit.core.xxh64 import xxh64
from sampkit.io.blocks import Block
from sampkit.io.table import Table
from sampkit.parsing.cell_values import as_labels, as_numbers, bytes_of, is_missing
from sampkit.parsing.spelling import Spelling
from sampkit.storage.spans import Spool

ADDED_ORIGINS = ("copy", "synthetic")


def not_a_number(spelling: Spelling, place: str, name: str, cell: str, alternative: str = "") -> Error:
    remedy = spelling.number_remedy(cell)
    return Error(f"{place}: column {quoted(name)} holds {quoted(cell)}, which is not a number. {remedy}{alternative}")


class NumberField(Field[Array]):
    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        numbers = as_numbers(cells[0], self.spelling)
        if numbers.null_count():
            text = as_text(cells[0])
            if len(bad := (numbers.is_null() & ~is_missing(text, self.spelling)).arg_true()):
                raise not_a_number(self.spelling, block.place(bad[0]), self.name, text[bad[0]])
        values = numbers.to_numpy()
        return values, np.isnan(values)

    def collector(self, spool: Spool) -> Collector[Array]:
        return Joined(np.float64)


class ScoreField(NumberField):
    """Numbers, or true and false as 1 and 0."""

    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        (column,) = cells
        if column.dtype == pl.Boolean or (column.dtype == pl.String and column.str.contains("[uUsS][eE]").any()):
            column = as_text(column).str.replace(r"(?i)^\s*true\s*$", "1").str.replace(r"(?i)^\s*false\s*$", "0")
        return super().read([column], block)


class WeightField(NumberField):
    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        values, missing = super().read(cells, block)
        if len(negative := np.flatnonzero(values < 0)):
            raise Error(
                f"{block.place(int(negative[0]))}: the weight in {quoted(self.name)} is negative "
                f"({values[negative[0]]:g}). Weights must be 0 or more."
            )
        return values, missing


class CountField(NumberField):
    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        values, missing = super().read(cells, block)
        if len(wrong := np.flatnonzero((values < 0) | (values % 1 > 0) | (values > 2**53))):
            raise Error(
                f"{block.place(int(wrong[0]))}: the count in {quoted(self.name)} is {values[wrong[0]]:g}. Counts are "
                "whole numbers of 0 or more; for sampling weights, use `weight`."
            )
        return values, missing


def weight_field(table: Table, name: str | None) -> WeightField | None:
    return None if name is None else WeightField(table, [table.find(name, "weight")])


def weights_in(scanned: Scanned, field: WeightField | None) -> Array | None:
    if field and not scanned[field].any():
        raise Error(f"`weight`: every weight in {quoted(field.name)} is 0. Name another column.")
    return scanned.get(field)


class KeyField(Field[Array]):
    """A hash of each row's key. docs/seeds.md specifies it."""

    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        labels = [as_labels(as_text(column), self.spelling) for column in cells]
        keys = pl.select(pl.concat_str(labels, separator="\x1f")).to_series() if len(labels) > 1 else labels[0]
        return xxh64(*bytes_of(keys)), keys.is_null().to_numpy() if keys.null_count() else np.zeros(0, np.bool_)

    def collector(self, spool: Spool) -> Collector[Array]:
        return Joined(np.uint64)


class AddedRows(Field[Array]):
    """Finds the rows that `balance` marked as added, under any prefix."""

    def __init__(self, table: Table) -> None:
        prefixes = [name.removesuffix("source_row") for name in table.names if name.endswith("source_row")]
        marks = ["origin", *(prefix + "origin" for prefix in prefixes)]
        super().__init__(table, [index for index, name in enumerate(table.names) if name in marks], required=False)

    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        marked = [column.cast(pl.String).is_in(ADDED_ORIGINS).fill_null(False).to_numpy() for column in cells]
        return np.flatnonzero(np.any(marked, axis=0)), np.zeros(0, np.bool_)

    def collector(self, spool: Spool) -> Collector[Array]:
        return _RowCollector(np.int64)


class _RowCollector(Joined):
    def add(self, part: Array, block: Block) -> None:
        super().add(block.start + part, block)


def refuse_added_rows(scanned: Scanned, marks: AddedRows) -> None:
    if len(rows := scanned[marks]):
        raise Error(
            f"{scanned.dataset.place(int(rows[0]))}: {counted(len(rows), 'row')} added by balance would leak into the "
            "held-out rows. Split the original data first, then balance only the training part."
        )
