"""Matching the rows of tables by their ids. Every id is accounted for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import polars as pl

from sampkit.columns.joined_table import Side
from sampkit.columns.scan import Collector, Field, Joined
from sampkit.core.arrays import Array, narrow
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, listed
from sampkit.core.log import warn
from sampkit.core.text import as_text
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_labels, plain_moments
from sampkit.parsing.spelling import Spelling
from sampkit.storage.spans import Spool

_TEXT = 1 << 63  # set in the hash of text, and clear in a whole number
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
    return numbers.set(((numbers.cast(pl.String) != text) | (numbers >= _TEXT)).fill_null(False), None)


@dataclass(frozen=True, eq=False)
class Keyed:
    """Some rows of a table, with their ids."""

    name: str
    dataset: Dataset
    columns: Sequence[int]  # of the ids
    ids: Array
    rows: Array | None = None  # None if they are all

    @cached_property
    def _sorted(self) -> tuple[Array, Array, Array]:
        """The distinct ids; the rows in their order; and which of those start an id."""
        order = narrow(np.argsort(self.ids))
        ids = self.ids[order]
        is_new = np.append(True, ids[1:] != ids[:-1])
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

    def side(self, places: Array | slice) -> Side:
        """`places` gives the joined rows, among the distinct ids."""
        distinct, rows, is_new = self._sorted
        firsts = self.first_rows()[places]
        if is_new.all():
            return Side(self.name, self.dataset, firsts)
        joined = np.full(len(distinct), -1)
        joined[places] = np.arange(len(firsts))
        of_row = joined[np.cumsum(is_new) - 1]
        return Side(self.name, self.dataset, firsts, (rows[of_row >= 0], of_row[of_row >= 0]))


def join(tables: Sequence[Keyed], in_order_of: Keyed | None, may_repeat: bool, may_drop: bool) -> list[Side]:
    """Without a table to follow, rows come in the order of their ids, so no file's own order matters."""
    for table in () if may_repeat else tables:
        table.refuse_repeats()
    common = tables[0].distinct
    for table in tables[1:]:
        if not np.array_equal(common, table.distinct):
            if not may_drop:
                raise _unmatched(tables[0], table)
            common = common[_is_in(common, table.distinct)]
    if not len(common):
        raise Error(f"`on`: no id is in all of {listed([table.name for table in tables])}. Check how they are spelt.")
    places: list[Array | slice] = []
    for table in tables:
        if left_out := len(table.distinct) - len(common):
            warn(f"{table.name}: dropped {counted(left_out, 'id')} that another file lacks")
        places.append(np.searchsorted(table.distinct, common) if left_out else slice(None))
    if in_order_of:
        order = narrow(np.argsort(in_order_of.first_rows()[places[tables.index(in_order_of)]]))
        places = [order if isinstance(each, slice) else each[order] for each in places]
    return [table.side(each) for table, each in zip(tables, places)]


def _is_in(ids: Array, others: Array) -> Array:
    return np.asarray(others.take(np.searchsorted(others, ids), mode="clip") == ids)


def _unmatched(one: Keyed, other: Keyed) -> Error:
    faults = []
    for has, lacks in ((one, other), (other, one)):
        if len(rows := has.first_rows()[~_is_in(has.distinct, lacks.distinct)]):
            faults.append(f"{lacks.name} lacks {counted(len(rows), 'id')} of {has.name}, such as {has.examples(rows)}")
    return Error(
        f"`on`: {'; and '.join(faults)}. Complete the files, or add `drop_missing=True` to keep the ids that all have."
    )
