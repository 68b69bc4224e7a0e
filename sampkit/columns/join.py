"""Matching the rows of tables by their ids. Every id is accounted for."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from operator import attrgetter

import numpy as np
import polars as pl

from sampkit.columns.joined_table import Side
from sampkit.columns.scan import Collector, Field, Joined
from sampkit.core.arrays import Array, narrow
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, listed, quoted
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.once import once
from sampkit.core.sorting import are_new, distinct, is_among, stable_order
from sampkit.core.text import as_text
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_labels, bytes_of, plain_moments
from sampkit.parsing.spelling import Spelling
from sampkit.storage.spans import Spool

_TEXT = 1 << 63  # This bit is set in the hash of text, and clear in a whole number.
_EXAMPLES = 3


class IdField(Field[Array]):
    """A number for each id, by the rules for labels. Whole numbers stand for themselves, and so keep their order."""

    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        ids = [_numbered(column, self.spelling) for column in cells]
        numbers = reduce(
            lambda left, right: Draws("id").at(left) ^ right, (each.fill_null(0).to_numpy() for each in ids)
        )
        return numbers, np.any([each.is_null().to_numpy() for each in ids], axis=0)

    def collector(self, spool: Spool) -> Collector[Array]:
        return Joined(np.uint64)


def _numbered(cells: pl.Series, spelling: Spelling) -> pl.Series:
    numbers = _whole_numbers(cells) if not spelling.missing_numbers else pl.Series([None], dtype=pl.UInt64)
    if not numbers.null_count():
        return numbers
    labels = plain_moments(as_labels(as_text(cells), spelling))
    return _whole_numbers(labels).fill_null((labels.hash() | _TEXT).set(labels.is_null(), None))


def _whole_numbers(cells: pl.Series) -> pl.Series:
    """Null where a cell is not spelt just as a whole number is."""
    if cells.dtype.is_integer():
        return cells.cast(pl.Int64, strict=False).cast(pl.UInt64, strict=False)
    text = as_text(cells)
    numbers = text.cast(pl.UInt64, strict=False)
    if not numbers.count():
        return numbers
    offsets, data = bytes_of(text)
    is_respelt = (data.take(offsets[:-1], mode="clip") <= ord("0")) & (np.diff(offsets) > 1)  # It has a sign or a zero.
    return numbers.set((pl.Series(is_respelt) | (numbers >= _TEXT)).fill_null(False), None)


@frozen
class Keyed:
    """Some rows of a table, with their ids."""

    name: str
    dataset: Dataset
    columns: Sequence[int]  # These columns hold the ids.
    ids: Array
    rows: Array | None = None  # None stands for all rows.
    filtered_ids: Array | None = None  # They are those of the rows that `where` left out.

    @once
    def _sorted(self) -> tuple[Array, Array, Array]:
        """The distinct ids; the rows in their order; and which of those start an id."""
        order = narrow(stable_order(self.ids))
        ids = self.ids[order]
        is_new = are_new(ids)
        return ids if is_new.all() else ids[is_new], order if self.rows is None else self.rows[order], is_new

    @property
    def distinct(self) -> Array:
        return self._sorted[0]

    def examples(self, rows: Array) -> str:
        first = np.sort(rows)[:_EXAMPLES].tolist()
        ids = dict.fromkeys(" / ".join(map(str, self.dataset.text_at(row, self.columns))) for row in first)
        return f"{listed(list(ids))} (the first at {self.dataset.place(first[0])})"

    def first_rows(self) -> Array:
        _, rows, is_new = self._sorted
        return rows if is_new.all() else np.minimum.reduceat(rows, np.flatnonzero(is_new))

    def refuse_repeats(self) -> None:
        _, rows, is_new = self._sorted
        if not is_new.all():
            repeated = self.first_rows()[np.diff(np.flatnonzero(is_new), append=len(rows)) > 1]
            raise Error(
                f"`on`: {self.name} repeats {counted(len(repeated), 'id')}, such as {self.examples(repeated)}. "
                f"Remove the "
                "repeats, or add the columns that tell them apart."
            )

    def refuse_ids_of_several_files(self) -> None:
        """Files that each count their ids from 0 give unrelated items one id. Tries would come equally often."""
        _, rows, is_new = self._sorted
        starts = np.flatnonzero(is_new)
        tries, files = np.diff(starts, append=len(rows)), self.dataset.file_of(rows)
        if (
            tries.min() < tries.max()
            and (np.minimum.reduceat(files, starts) < np.maximum.reduceat(files, starts)).any()
        ):
            names = ",".join(["@file", *(self.dataset.all_names[column] for column in self.columns)])
            raise Error(
                f"`on`: the files of {self.name} share ids, which have from {tries.min():,} to {tries.max():,} rows. "
                f"If each file counts its own items, give `on={quoted(names)}`. If they are tries of one item, put "
                "them in one file."
            )

    def side(self, ids: Array, order: Array | None) -> Side:
        """What it gives to a table of these ids, which are ascending, once that is put in this order."""
        own, rows, is_new = self._sorted
        places, is_present = np.arange(len(ids)) if order is None else order, None
        if len(ids) > len(own):
            nearest = np.searchsorted(own, ids).clip(max=len(own) - 1)
            is_present, places = (own[nearest] == ids)[places], nearest[places]
        side = Side(self.name, self.dataset, self.first_rows()[places], is_present=is_present)
        if is_new.all():
            return side
        joined_rows = np.arange(len(ids)) if is_present is None else np.flatnonzero(is_present)
        row_of_id = np.empty(len(own), np.int64)
        row_of_id[places[joined_rows]] = joined_rows
        return replace(side, members=(rows, row_of_id[np.cumsum(is_new) - 1]))


def sort_ids(tables: Sequence[Keyed]) -> None:
    """Side by side, rather than when each is first asked."""
    list(ordered_map(attrgetter("distinct"), tables))


def without_filtered_ids(tables: Sequence[Keyed]) -> list[Keyed]:
    """An id that `where` has removed from one table is removed from all, and so is not unmatched."""
    removed = [
        each.filtered_ids[~is_among(each.filtered_ids, each.distinct)]
        for each in tables
        if each.filtered_ids is not None
    ]
    if not any(map(len, removed)):
        return list(tables)
    unwanted, found = distinct(*removed), []
    for table in tables:
        if not len(kept := np.flatnonzero(~is_among(table.ids, unwanted))):
            raise Error(f"`where` leaves no id of {table.name}. Check the rules, and how the ids are spelt.")
        found.append(replace(table, ids=table.ids[kept], rows=kept if table.rows is None else table.rows[kept]))
    return found


def join(tables: Sequence[Keyed], in_order_of: Keyed | None, may_lack: Collection[Keyed], remedy: str) -> list[Side]:
    """A row for each id of any table. Only those that `may_lack` ids need not have them all.

    Without a table to follow, rows come in the order of their ids, so no file's own order matters.
    """
    ids = tables[0].distinct
    for table in tables[1:]:
        if not np.array_equal(ids, table.distinct):
            ids = distinct(ids, table.distinct)
    for table in tables:
        if len(table.distinct) < len(ids) and table not in may_lack:
            other = next(each for each in tables if not is_among(each.distinct, table.distinct).all())
            first, second = sorted([table, other], key=tables.index)
            raise _unmatched(first, second, may_lack, remedy)
        if len(table.distinct) < len(ids) and not is_among(table.distinct, tables[0].distinct).any():
            raise Error(f"`on`: no id is in both {listed([tables[0].name, table.name])}. Check how they are spelt.")
    order = None
    if in_order_of:
        leader = in_order_of.side(ids, None)
        is_absent = None if leader.is_present is None else ~leader.is_present
        order = narrow(stable_order(leader.rows) if is_absent is None else stable_order(is_absent, leader.rows))
    return [table.side(ids, order) for table in tables]


def _unmatched(one: Keyed, other: Keyed, may_lack: Collection[Keyed], remedy: str) -> Error:
    faults = []
    for has, lacks in ((one, other), (other, one)):
        if lacks not in may_lack and len(rows := has.first_rows()[~is_among(has.distinct, lacks.distinct)]):
            faults.append(f"{lacks.name} lacks {counted(len(rows), 'id')} of {has.name}, such as {has.examples(rows)}")
    return Error(f"`on`: {'; and '.join(faults)}. {remedy}")
