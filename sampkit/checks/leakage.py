"""Leaks between parts. Only a hash of each row, key or group is held."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from sampkit.checks.check_options import CheckOptions
from sampkit.checks.compared_columns import compared_columns
from sampkit.columns.provenance import AddedRows
from sampkit.columns.scan import Collector, Field, Joined, scan
from sampkit.columns.time_fields import TimeColumn, instants_of, time_field
from sampkit.core.arrays import Array, spans
from sampkit.core.draws import Draws
from sampkit.core.errors import listed
from sampkit.core.estimates import Estimate
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset, Table
from sampkit.parsing.value_hashes import hashes_by_column
from sampkit.storage.spans import Spool

LEAKS = ("shared_rows", "shared_keys", "shared_groups", "time_overlap", "added_rows")
_EXAMPLES = 3
_TELLING_COLUMNS = 4


class _HashField(Field[Array]):
    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        hashes = hashes_by_column(cells, self.spelling)
        places = Draws("check").bits(0, len(cells))[:, None]  # so that swapped cells make another row
        return Draws("check").at(hashes ^ places).sum(axis=0), (hashes == 0).any(axis=0)

    def collector(self, spool: Spool) -> Collector[Array]:
        return Joined(np.uint64)


@dataclass(frozen=True)
class Part:
    dataset: Dataset
    hashes: dict[str, Array]  # by the metric that they are for
    columns: dict[str, Sequence[int]]  # that were hashed
    times: TimeColumn | None
    added_rows: Array | None  # if it has the marks of balance


def load_parts(tables: Sequence[Table], checking: CheckOptions) -> list[Part]:
    compared = compared_columns(tables, checking)
    # Rows that differ in a few varied columns need no further look.
    telling = _most_varied(tables[0], compared[0])
    parts = [_load(table, [own[place] for place in telling], checking) for table, own in zip(tables, compared)]
    if len(telling) == len(compared[0]) or not any(
        len(_shared_hashes("shared_rows", part, parts[:index])) for index, part in enumerate(parts[1:], 1)
    ):
        return parts
    return [_with_whole_rows(part, own) for part, own in zip(parts, compared)]


def _most_varied(table: Table, columns: Sequence[int]) -> list[int]:
    """Their places. By the first rows, one is enough if it is like an id."""
    if len(columns) <= _TELLING_COLUMNS:
        return list(range(len(columns)))
    heads = table.head(columns)
    counts = np.array([cells.n_unique() for cells in heads])
    wanted = 1 if counts.max() == len(heads[0]) else _TELLING_COLUMNS
    return list(np.argsort(-counts, kind="stable")[:wanted].tolist())


def _with_whole_rows(part: Part, columns: Sequence[int]) -> Part:
    field = _HashField(part.dataset, columns, required=False)
    return replace(part, hashes={**part.hashes, "shared_rows": scan(part.dataset, [field])[field]})


def _load(table: Table, columns: Sequence[int], checking: CheckOptions) -> Part:
    fields = {"shared_rows": _HashField(table, columns, required=False)} if columns else {}
    if checking.key:
        fields["shared_keys"] = _HashField(table, table.find_all(checking.key, "key"))
    if checking.group:
        fields["shared_groups"] = _HashField(table, table.find_all(checking.group, "group"))
    times = time_field(table, table.find(checking.time, "time"), checking.time_format) if checking.time else None
    marks = AddedRows(table)
    needed = [table.find(checking.target, "target")] if checking.target else []
    scanned = scan(table, [*fields.values(), times, marks], needed)
    return Part(
        scanned.dataset,
        {metric: scanned[field] for metric, field in fields.items()},
        {metric: field.columns for metric, field in fields.items()},
        scanned.get(times),
        scanned[marks] if marks.columns else None,
    )


def find_leaks(parts: Sequence[Part]) -> list[Estimate]:
    """Each part after the first is checked against all those before it."""
    times = [part.times for part in parts if part.times]
    instants = [each.in_memory() for each in instants_of(times)] if times else []
    estimates = []
    for index, part in enumerate(parts[1:], 1):
        estimates += [_shared(metric, part, parts[:index]) for metric in part.hashes]
        if part.times:
            estimates.append(_time_overlap(times[: index + 1], instants))
        if (rows := part.added_rows) is not None:
            notes = (f"added by balance, first at {part.dataset.place(int(rows[0]))}",) if len(rows) else ()
            estimates.append(Estimate(part.dataset.name, "added_rows", len(rows), part.dataset.rows, notes=notes))
    return estimates


def _among(values: Array, ordered: Array) -> Array:
    return np.asarray(ordered.take(np.searchsorted(ordered, values), mode="clip") == values)


def _shared_hashes(metric: str, part: Part, earlier: Sequence[Part]) -> Array:
    """In order, once for each row of the part that has one."""
    theirs = np.concatenate([other.hashes[metric] for other in earlier])
    theirs.sort()
    mine = np.sort(part.hashes[metric])
    return np.asarray(mine[np.concatenate([_among(mine[start:stop], theirs) for start, stop in spans(len(mine))])])


def _shared(metric: str, part: Part, earlier: Sequence[Part]) -> Estimate:
    shared = _shared_hashes(metric, part, earlier)
    distinct = int(np.count_nonzero(shared[1:] != shared[:-1])) + 1 if len(shared) else 0
    examples = _examples(metric, part, earlier, shared, min(distinct, _EXAMPLES)) if distinct else ()
    count = len(shared) if metric == "shared_rows" else distinct
    return Estimate(part.dataset.name, metric, count, part.dataset.rows, notes=examples)


def _examples(metric: str, part: Part, earlier: Sequence[Part], shared: Array, count: int) -> tuple[str, ...]:
    """Of the first few distinct values that are shared."""
    hashes, examples = part.hashes[metric], dict[int, str]()
    rows = (start + np.flatnonzero(_among(hashes[start:stop], shared)) for start, stop in spans(len(hashes)))
    for row in chain.from_iterable(some.tolist() for some in rows):
        if (value := hashes[row]) not in examples:
            other = next(other for other in earlier if value in other.hashes[metric])
            if metric == "shared_rows":
                twin = int(np.argmax(other.hashes[metric] == value))
                examples[value] = f"{part.dataset.place(row)} = {other.dataset.place(twin)}"
            else:
                cells = part.dataset.text_at(row, part.columns[metric])
                examples[value] = f"{listed(cells)} is also in {other.dataset.name}"
        if len(examples) == count:
            break
    return tuple(examples.values())


def _time_overlap(columns: Sequence[TimeColumn], instants: Sequence[Array]) -> Estimate:
    """Rows of the last column that are not later than every row of the others."""
    *earlier, column = columns
    latest = max(range(len(earlier)), key=lambda index: instants[index].max())
    mine, theirs, other = instants[len(earlier)], instants[latest], earlier[latest]
    count = int(np.count_nonzero(mine <= theirs.max()))
    found = Estimate(column.days.dataset.name, "time_overlap", count, len(mine))
    if not count:
        return found
    start, end = column.cell(int(mine.argmin())), other.cell(int(theirs.argmax()))
    return found.noted(f"starts at {start}, but {other.days.dataset.name} runs to {end}")
