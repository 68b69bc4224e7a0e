"""Loading the parts as hashes of their rows, keys and groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sampkit.checks.check_options import CheckOptions
from sampkit.columns.kinds import Kind, infer_kind, is_named_like_an_id
from sampkit.columns.provenance import AddedRows
from sampkit.columns.scan import Collector, Field, Joined, scan
from sampkit.columns.time_fields import TimeColumn, time_field
from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.executor import in_spans
from sampkit.core.frozen import frozen
from sampkit.core.sorting import are_new, is_among
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset, Table
from sampkit.parsing.cell_values import value_of
from sampkit.parsing.value_hashes import Precision, hashes_by_column
from sampkit.storage.spans import Spool

_TELLING_COLUMNS = 3
_LEAST_IDS = 20  # Fewer values may all differ by chance.
_MOST_COPIES = 0.1  # If a larger share of the rows are copies, the table just has few kinds of rows.
_ID_TEXT = r"^\S*\d\S*$"


class _HashField(Field[Array]):
    def __init__(self, table: Table, columns: Sequence[int], required: bool, precision: Precision = pl.Float64) -> None:
        super().__init__(table, columns, required)
        self._precision = precision

    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        hashes = hashes_by_column(cells, self.spelling, self._precision)
        places = Draws("check").bits(0, len(cells))[:, None]  # With these, swapped cells make another row.
        return Draws("check").at(hashes ^ places).sum(axis=0), (hashes == 0).any(axis=0)

    def collector(self, spool: Spool) -> Collector[Array]:
        return Joined(np.uint64)


@frozen
class Hashed:
    dataset: Dataset
    columns: Sequence[int]
    hashes: Array
    is_suspect: Array | None = None  # The other rows are known to be unlike any row of any part.

    def suspects(self) -> Array:
        return self.hashes if self.is_suspect is None else self.hashes.compress(self.is_suspect)

    def within(self, rows: Dataset) -> "Hashed":
        pairs = zip(self.dataset.blocks, rows.blocks, strict=True)
        marks = np.concatenate([theirs.marks()[own.marks()] for own, theirs in pairs])
        is_suspect = None if self.is_suspect is None else self.is_suspect[marks]
        return Hashed(self.dataset.within(rows), self.columns, self.hashes[marks], is_suspect)


@frozen
class Part:
    dataset: Dataset  # It has all the rows.
    complete: Dataset  # It has those that `drop_missing` leaves.
    hashed: Mapping[str, Hashed]  # They go by the metric that they are for.
    times: TimeColumn | None
    added_rows: Array | None  # They are there if it has the marks of balance.
    likeness: Hashed | None = None  # It hashes the rows without their ids, and with numbers in 32 bits.

    def only_rows(self, marks: Array, checking: CheckOptions) -> "Part":
        """For a first part, whose added rows do not count. Only its times are read again."""
        dataset = self.dataset.only_rows(marks)
        complete = self.complete.within(dataset)
        hashed = {metric: each.within(dataset) for metric, each in self.hashed.items()}
        times = _time_field(complete, checking)
        found = scan(complete, [times])[times] if times else None
        return Part(dataset, complete, hashed, found, None, self.likeness and self.likeness.within(dataset))


def load_parts(tables: Sequence[Table], compared: Sequence[Sequence[int]], checking: CheckOptions) -> list[Part]:
    """`compared` has each table's columns that make a row."""
    heads = tables[0].head(compared[0]) if compared[0] else []
    names = [tables[0].names[column] for column in compared[0]]
    rows = pl.DataFrame([cells.alias(str(place)) for place, cells in enumerate(heads)]).n_unique() if heads else 0
    describing = [place for place, (name, cells) in enumerate(zip(names, heads)) if not _is_an_id(name, cells, rows)]
    # Rows that differ in a few varied columns need no further look.
    telling = sorted(describing or range(len(heads)), key=lambda place: -heads[place].n_unique())[:_TELLING_COLUMNS]
    parts = [_load(table, [own[place] for place in telling], checking) for table, own in zip(tables, compared)]
    if not telling:
        return parts
    glimpses = _with_suspects([part.hashed["shared_rows"] for part in parts])
    parts = [replace(part, hashed={**part.hashed, "shared_rows": own}) for part, own in zip(parts, glimpses)]
    if not any(len(shared_hashes(glimpses[index], glimpses[:index])) for index in range(1, len(glimpses))):
        return parts
    return [_with_whole_rows(part, own, [own[place] for place in describing]) for part, own in zip(parts, compared)]


def _with_suspects(glimpses: Sequence[Hashed]) -> list[Hashed]:
    """They are the rows whose hash another row has too, in any part."""
    hashes = np.concatenate([each.hashes for each in glimpses])
    hashes.sort()
    is_new = are_new(hashes)
    hashes = hashes[:-1][is_new[:-1] & ~is_new[1:]]
    return [replace(each, is_suspect=is_among(each.hashes, hashes)) for each in glimpses]


def _is_an_id(name: str, head: pl.Series, distinct_rows: int) -> bool:
    """By its name, or because it has whole numbers or codes that repeat only where a few whole rows do."""
    if is_named_like_an_id(name):
        return True
    least = max(distinct_rows, (1 - _MOST_COPIES) * len(head), _LEAST_IDS)
    if head.n_unique() < least or not (head.dtype.is_integer() or head.dtype == pl.String):
        return False
    kind = infer_kind(head)
    if kind.holds_numbers:
        return not (value_of(head) % 1 != 0).any()
    return kind.kind == Kind.LABEL and bool(head.str.contains(_ID_TEXT).all())


def _with_whole_rows(part: Part, columns: Sequence[int], describing: Sequence[int]) -> Part:
    """A row whose glimpse is not repeated is unlike any other, so that hash serves for its whole."""
    dataset, is_repeated = part.dataset, part.hashed["shared_rows"].is_suspect
    assert is_repeated is not None
    fields = _HashField(dataset, columns, False), _HashField(dataset, describing or columns, False, pl.Float32)
    scanned = scan(dataset.only_rows(is_repeated), fields) if is_repeated.any() else None

    def of_all_rows(field: _HashField) -> Hashed:
        if scanned and is_repeated.all():
            return Hashed(dataset, field.columns, scanned[field])
        # They are mixed anew, or they could equal the whole hash of a row that has their cells in another order.
        hashes = Draws("glimpse").at(part.hashed["shared_rows"].hashes)
        hashes[is_repeated] = scanned[field] if scanned else ()
        return Hashed(dataset, field.columns, hashes, is_repeated)

    rows, likeness = map(of_all_rows, fields)
    return replace(part, hashed={**part.hashed, "shared_rows": rows}, likeness=likeness)


def _load(table: Table, columns: Sequence[int], checking: CheckOptions) -> Part:
    rows, marks = _HashField(table, columns, False, pl.Float32) if columns else None, AddedRows(table)
    units = {
        "shared_keys": table.find_all(checking.key, "key"),
        "shared_groups": table.find_all(checking.group, "group"),
    }
    fields = {metric: _HashField(table, own, True) for metric, own in units.items() if own}
    times = _time_field(table, checking)
    needed = [table.find(checking.target, "target")] if checking.target else []
    complete = whole = scan(table, [rows, *fields.values(), times, marks], needed)
    if complete.dataset.dropped_rows:  # A row that lacks a key may be in two parts all the same.
        whole = scan(complete.dataset.with_dropped_rows(), [rows, marks])
    hashed = {"shared_rows": Hashed(whole.dataset, columns, whole[rows])} if rows else {}
    hashed |= {metric: Hashed(complete.dataset, field.columns, complete[field]) for metric, field in fields.items()}
    return Part(whole.dataset, complete.dataset, hashed, complete.get(times), whole[marks] if marks.columns else None)


def _time_field(table: Table, checking: CheckOptions) -> Field[TimeColumn] | None:
    return time_field(table, table.find(checking.time, "time"), checking.time_format) if checking.time else None


def shared_hashes(own: Hashed, earlier: Sequence[Hashed]) -> Array:
    """In order, once for each row that has one of the earlier ones."""
    theirs = np.concatenate([other.suspects() for other in earlier])
    theirs.sort()
    mine = np.sort(own.suspects())
    return mine.compress(in_spans(lambda rows: is_among(mine[rows], theirs), len(mine)))
