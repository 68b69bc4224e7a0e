"""Columns loaded as numbers or as keys."""

import numpy as np
import polars as pl

from sampkit.columns.scan import Collector, Field, Joined, Scanned
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, quoted
from sampkit.core.text import as_text
from sampkit.io.blocks import Block
from sampkit.io.table import Table
from sampkit.parsing.cell_values import as_labels, read_numbers
from sampkit.parsing.spelling import Spelling
from sampkit.parsing.value_hashes import xxh64
from sampkit.storage.spans import Spool


def not_a_number(spelling: Spelling, place: str, name: str, cell: str, alternative: str = "") -> Error:
    remedy = spelling.number_remedy(cell)
    return Error(f"{place}: column {quoted(name)} holds {quoted(cell)}, which is not a number. {remedy}{alternative}")


class NumberField(Field[Array]):
    alternative = ""  # It ends the message about a cell that is no number.

    def numbers(self, cells: pl.Series) -> pl.Series:
        return read_numbers(cells, self.spelling)

    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        numbers = self.numbers(cells[0])
        missing = np.isnan(values := numbers.to_numpy())
        if np.count_nonzero(missing) > numbers.null_count():
            stray = numbers.is_nan().arg_true()[0]
            raise not_a_number(self.spelling, block.place(stray), self.name, as_text(cells[0])[stray], self.alternative)
        return values, missing

    def collector(self, spool: Spool) -> Collector[Array]:
        return Joined(np.float64)


class ScoreField(NumberField):
    """Numbers, or true and false as 1 and 0."""

    alternative = " If the cells are labels, name the good one with `positive=...`."

    def numbers(self, cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.Boolean:
            return cells.cast(pl.Float64)
        numbers = super().numbers(cells)
        if not len(odd := numbers.is_nan().arg_true()):
            return numbers
        words = as_text(cells.gather(odd)).str.strip_chars().str.to_lowercase()
        return numbers.clone().scatter(odd, words.replace_strict({"true": 1.0, "false": 0.0}, default=np.nan))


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
        return xxh64(keys), keys.is_null().to_numpy() if keys.null_count() else np.zeros(0, np.bool_)

    def collector(self, spool: Spool) -> Collector[Array]:
        return Joined(np.uint64)
