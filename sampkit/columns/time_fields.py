"""Loading a column of times.

Whether 01/02/2024 is in January is for the whole column to say. So each cell is split into a day, which is a label, and
an offset from it. The few distinct days are parsed together, once all are known. A cell that is certain by itself, such
as a typed time, is wholly an offset from the first day of 1970.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from sampkit.columns.coding import dictionary_encode
from sampkit.columns.fields import not_a_number
from sampkit.columns.kinds import Kind, infer_kind
from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.scan import Collector, Field
from sampkit.columns.spill import Spiller
from sampkit.core.arrays import Array
from sampkit.core.assignments import Assignment, Lookup
from sampkit.core.errors import Error, quoted
from sampkit.core.frozen import frozen
from sampkit.core.text import as_text
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset, Table
from sampkit.parsing.cell_values import as_labels, as_values, is_time, value_of
from sampkit.parsing.dates import TimeError, parse_dates, parse_iso, split_clocks
from sampkit.parsing.time_formats import with_named_zone
from sampkit.storage.spans import Spool

ZONE = r"(?i)(?<clock>[T:]\d\d[\d.,]*\s*([ap]m)?)\s*(Z|UTC|GMT|[-+]\d\d:?(\d\d)?)\s*$"
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"
_RUN_TOGETHER = r"^(0?[1-9]|[12]\d|3[01])(0[1-9]|[12]\d|3[01])(19|20)\d\d$"
_EPOCH, _MIDNIGHT_IN_UTC = "1970-01-01", " 00:00Z"
_WHOLE_ZERO, _FLOAT_ZERO = "0", "0e0"  # These are the days of plain numbers. One float makes all of them floats.


@frozen
class TimeColumn:
    """What a `TimeField` loaded."""

    days: LabelColumns
    offsets: Assignment
    pattern: str | None

    def cell(self, row: int) -> str | None:
        return self.days.dataset.text_at(row, self.days.columns)[0]


@frozen
class Instants(Assignment):
    """Each row's time: microseconds since 1970 if it is `dated`, and else a plain number."""

    days: Assignment | None  # There are none if the offsets are whole times.
    offsets: Assignment
    rows: int
    dated: bool

    def values(self, start: int, stop: int) -> Array:
        offsets = self.offsets.values(start, stop)
        return offsets if self.days is None else np.asarray(self.days.values(start, stop) + offsets)

    def for_block(self, start: int, stop: int) -> Assignment:
        return replace(
            self, days=self.days and self.days.for_block(start, stop), offsets=self.offsets.for_block(start, stop)
        )

    def in_memory(self) -> Array:
        return self.for_block(0, self.rows).values(0, self.rows)


class _Split(NamedTuple):
    days: pl.Series
    codes: Array  # Each row has the place of its day.
    offsets: Array


class TimeField(LabelField):
    """Its labels are the days."""

    def __init__(self, table: Table, column: int, pattern: str | None, out_of_core: bool = False) -> None:
        super().__init__(table, [column], True, out_of_core)
        head = as_values(table.head([column])[0], table.spelling).drop_nulls()
        self.pattern = None if pattern == "number" else pattern
        self._are_numbers = pattern == "number" or (not pattern and _are_plain_numbers(head))
        if self.pattern and not is_time(head.dtype):
            self.pattern = with_named_zone(as_text(head), self.pattern)

    def _split(self, cells: pl.Series) -> _Split:
        if self._are_numbers:
            return _of_numbers(as_values(cells, self.spelling))
        if is_time(cells.dtype):
            moments = as_values(cells, self.spelling).dt.epoch("us")
            return _from_the_epoch(moments, bool(getattr(cells.dtype, "time_zone", None)))
        if not self.pattern and (iso := parse_iso(as_text(cells))) and not self.spelling.names_a_time:
            return _from_the_epoch(*iso)
        # Dates repeat, so each distinct one is taken apart once.
        (distinct,), codes = dictionary_encode([cells])
        try:
            found = self._of_text(as_labels(as_text(distinct), self.spelling))
        except TimeError as error:
            raise TimeError(error.where.gather(codes), error.problem) from None
        return _Split(found.days, found.codes.take(codes), found.offsets.take(codes))

    def _of_text(self, text: pl.Series) -> _Split:
        if self.pattern:
            return _from_the_epoch(parse_dates(text, self.pattern), bool(text.str.contains(ZONE).any()))
        dates, clocks, zoned = split_clocks(text)
        (days,), codes = dictionary_encode([(dates + _MIDNIGHT_IN_UTC).zip_with(zoned, dates).fill_null(text)])
        return _Split(days, codes, clocks.to_numpy())

    def codes_of_block(self, block: Block) -> Array:
        return self._split(block.cells(self.columns)[0]).codes

    def offsets_of_block(self, block: Block) -> Array:
        return self._split(block.cells(self.columns)[0]).offsets

    def read(self, cells: list[pl.Series], block: Block) -> tuple[Any, Array]:
        try:
            days, codes, offsets = self._split(cells[0])
        except TimeError as error:
            row = error.where.arg_true()[0]
            cell = as_text(cells[0])[row]
            if self._are_numbers:
                raise not_a_number(self.spelling, block.place(row), self.name, cell) from None
            raise _not_a_time(block.place(row), self.name, cell, error) from None
        coded, missing = self._of_dictionary([days], codes)
        return (coded, None if self._stays_behind else offsets), missing

    def collector(self, spool: Spool) -> Collector[Any]:
        return _TimeCollector(super().collector(spool), Spiller(spool, self.columns, self.offsets_of_block), self)


@frozen
class _TimeCollector:
    days: Collector[LabelColumns]
    offsets: Spiller
    field: TimeField

    def add(self, part: tuple[Any, Array | None], block: Block) -> None:
        self.days.add(part[0], block)
        self.offsets.add(part[1], block)

    def finish(self, dataset: Dataset) -> TimeColumn:
        return TimeColumn(self.days.finish(dataset), self.offsets.finish(dataset), self.field.pattern)


def time_field(table: Table, column: int, pattern: str | None, out_of_core: bool = False) -> Field[TimeColumn]:
    return cast(Field[TimeColumn], TimeField(table, column, pattern, out_of_core))


def _are_plain_numbers(head: pl.Series) -> bool:
    """Digits such as 20240131 may be dates, which takes the whole column to tell."""
    if infer_kind(head).kind != Kind.NUMBER:
        return False
    return not any(as_text(head).str.contains(pattern).all() for pattern in (_COMPACT_DATE, _RUN_TOGETHER))


def _on_one_day(day: str, values: pl.Series) -> _Split:
    """A missing value has no day."""
    if not values.has_nulls():
        return _Split(pl.Series([day]), np.zeros(len(values), np.uint8), values.to_numpy())
    days = pl.Series([None, day] if values.count() else [None], dtype=pl.String)
    return _Split(days, values.is_not_null().to_numpy().view(np.uint8), values.fill_null(0).to_numpy())


def _from_the_epoch(moments: pl.Series, zoned: bool) -> _Split:
    return _on_one_day(_EPOCH + _MIDNIGHT_IN_UTC if zoned else _EPOCH, moments)


def _of_numbers(values: pl.Series) -> _Split:
    numbers = value_of(values)
    if (strays := values.is_not_null() & ~numbers.is_finite().fill_null(False)).any():
        raise TimeError(strays, "which is not a number")
    # Counts of nanoseconds do not fit a float.
    whole = values.cast(pl.Int64, strict=False)
    if whole.count() == values.count() and not (numbers % 1 != 0).any():
        return _on_one_day(_WHOLE_ZERO, whole)
    return _on_one_day(_FLOAT_ZERO, numbers)


def _not_a_time(place: str, name: str, cell: str | None, error: TimeError) -> Error:
    return Error(f"{place}: column {quoted(name)} holds {quoted(cell)}, {error.problem}.")


def instants_of(columns: Sequence[TimeColumn]) -> list[Instants]:
    """The times of some columns, whose days are read as those of one."""
    days, dated = _parsed_days(columns)
    own_days = np.split(days, np.cumsum([len(column.days.labels) for column in columns])[:-1])
    return [
        Instants(
            None if dated and not own.any() else Lookup(column.days.labels.by_row, own),
            column.offsets,
            column.days.dataset.rows,
            dated,
        )
        for column, own in zip(columns, own_days)
    ]


def _parsed_days(columns: Sequence[TimeColumn]) -> tuple[Array, bool]:
    """The time of every column's labels, end to end, and whether they are dates rather than plain numbers."""
    names, first = pl.concat([column.days.labels.names for column in columns]), columns[0].days
    if len(names) == 1 and names[0] in (_EPOCH, _EPOCH + _MIDNIGHT_IN_UTC):
        return np.zeros(1, np.int64), True
    if not names.str.contains(_COMPACT_DATE).all() and infer_kind(names).holds_numbers:
        if names.str.contains(_RUN_TOGETHER).all():
            raise Error(
                f"{first.dataset.name}: column {quoted(first.name)} holds {quoted(names[0])}, which may be a date. "
                "Say how to read it: `time_format='%d%m%Y'`, '%m%d%Y' or 'number'."
            )
        whole = names.cast(pl.Int64, strict=False)
        return (value_of(names) if whole.null_count() else whole).to_numpy(), False
    try:
        return parse_dates(names).to_numpy(), True
    except TimeError as error:
        marks = np.split(error.where.to_numpy(), np.cumsum([len(column.days.labels) for column in columns])[:-1])
        column, is_bad = next((column, is_bad) for column, is_bad in zip(columns, marks) if is_bad.any())
        row, _ = column.days.labels.first_row(is_bad)
        raise _not_a_time(column.days.dataset.place(row), column.days.name, column.cell(row), error) from None
