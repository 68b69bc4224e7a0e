"""Leaks between parts. Only a hash of each row, key or group is held."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, spans
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, listed
from sampkit.core.notes import note
from sampkit.core.report import Figure
from sampkit.engine.population import AddedRows
from sampkit.io.fields import Field, LabelField, load
from sampkit.io.table import Batch, Table
from sampkit.io.times import instants_of
from sampkit.io.values import Spelling, as_text, plain_moments
from sampkit.options import Check

LEAKS = ("shared_rows", "shared_keys", "shared_groups", "time_overlap", "added_rows")
PART_NAMES = ("train", "training", "valid", "validation", "val", "dev", "oob", "eval", "test", "holdout")  # past first
_EXAMPLES = 3
_TEXT_OF_DIGITS = r"^[-+]?(0\d|\d{16,}$)"  # a code with a leading zero, or a whole number too long for a float
# Columns that tell copies of one row apart: sampkit's own, and the unnamed index that pandas and R write.
_BOOKKEEPING = {"resample", "fold", "repeat", "", "unnamed: 0", "__index_level_0__"}


def _number_hashes(text: pl.Series) -> pl.Series:
    """Null where the text does not compare as a number."""
    number = text.cast(pl.Float64, strict=False) + 0.0
    return pl.select(pl.when(number.is_finite() & ~text.str.contains(_TEXT_OF_DIGITS)).then(number.hash())).to_series()


def _by_value(text: pl.Series, spelling: Spelling) -> Array:
    """A hash that is the same for the same value in CSV and Parquet; 0 where missing."""
    plain = _number_hashes(text)  # most cells need none of the slower rules for labels
    hashes = plain.fill_null(0).to_numpy().copy()
    if len(rest := (plain.is_null() | text.is_in(spelling.missing)).arg_true()):
        label = spelling.labels(text.gather(rest))
        as_label = pl.when(label.is_not_null()).then(plain_moments(label).hash()).otherwise(0)
        hashes[rest.to_numpy()] = pl.select(pl.coalesce(_number_hashes(label), as_label)).to_series().to_numpy()
    return hashes


class _Hashes(Field):
    def convert(self, cells: list[pl.Series], batch: Batch) -> tuple[Array, Array]:
        # End to end, so that a wide table does not cost a call per column.
        text = pl.concat([as_text(column) for column in cells], rechunk=True)
        hashes = _by_value(text, self.table.spelling).reshape(len(cells), -1)
        places = Draws("check").bits(0, len(cells))[:, None]  # so that swapped cells make another row
        return Draws("check").at(hashes ^ places).sum(axis=0), (hashes == 0).any(axis=0)

    def values(self) -> Array:
        self.parts = [np.concatenate(self.parts)] if len(self.parts) > 1 else self.parts
        return np.asarray(self.parts[0])


@dataclass(frozen=True)
class _Part:
    table: Table
    hashes: dict[str, _Hashes]
    times: LabelField | None
    marks: AddedRows


def _row_columns(table: Table, exclude: Sequence[str]) -> dict[tuple[str, int], int]:
    """The columns that say what a row is, by name and by count among those of that name."""
    names = [name.strip().casefold() for name in table.names]
    ignored = {column for name in table.split_names(exclude) for column in table.matches(name)}
    if marks := {column for column, name in enumerate(names) if name.endswith("source_row")}:
        ignored |= {*marks, *AddedRows(table).columns}
    labels = [column for column, name in enumerate(names) if name.endswith(("part", "split", "set"))]
    ignored |= {c for c, cell in zip(labels, table.text_at(0, labels)) if (cell or "").strip().lower() in PART_NAMES}
    found, seen = {}, Counter[str]()
    for column, name in enumerate(names):
        seen[name] += 1
        if column not in ignored and name not in _BOOKKEEPING:
            found[name, seen[name]] = column
    return found


def _compared_columns(tables: Sequence[Table], exclude: Sequence[str]) -> list[list[int]]:
    """For each table, the columns that all have, in one order."""
    for name in tables[0].split_names(exclude):
        next((table for table in tables if table.matches(name)), tables[0]).find(name, "--exclude")
    keyed = [_row_columns(table, exclude) for table in tables]
    shared = [[found[key] for key in keyed[0] if all(key in other for other in keyed)] for found in keyed]
    if not shared[0]:
        raise Error(f"{tables[0].name} and the other parts have no column to compare. Check headers and --exclude.")
    if skipped := {name for table, used in zip(tables, shared) for name in np.delete(table.names, used).tolist()}:
        note(f"rows compared without {listed(sorted(skipped))}")
    return shared


def find_leaks(tables: Sequence[Table], options: Check) -> list[Figure]:
    """Each table after the first is checked against all those before it."""
    parts = []
    for table, columns in zip(tables, _compared_columns(tables, options.exclude)):
        hashes = {"shared_rows": _Hashes(table, columns, required=False)}
        for metric, names, flag in (("shared_keys", options.key, "--key"), ("shared_groups", options.group, "--group")):
            hashes |= {metric: _Hashes(table, table.find_all(names, flag))} if names else {}
        times = None if options.time is None else LabelField(table, [table.find(options.time, "--time")])
        parts.append(part := _Part(table, hashes, times, AddedRows(table)))
        load(table, [*hashes.values(), times, part.marks])
    time_fields = [part.times for part in parts if part.times]
    instants = instants_of(time_fields, options.time_format)[0] if time_fields else []

    figures = []
    for index, part in enumerate(parts[1:], 1):
        figures += [_shared(metric, part, parts[:index]) for metric in part.hashes]
        if part.times:
            figures.append(_time_overlap(time_fields[: index + 1], instants))
        if part.marks.columns:
            rows, table = part.marks.rows, part.table
            notes = [f"added by balance, first at {table.place(int(row))}" for row in rows[:1]]
            figures.append(Figure(table.name, "added_rows", len(rows), table.rows, notes=notes))
    return figures


def _among(values: Array, ordered: Array) -> Array:
    return np.asarray(ordered.take(np.searchsorted(ordered, values), mode="clip") == values)


def _shared(metric: str, part: _Part, earlier: Sequence[_Part]) -> Figure:
    field, table = part.hashes[metric], part.table
    theirs = np.concatenate([other.hashes[metric].values() for other in earlier])
    theirs.sort()
    mine = np.sort(field.values())
    shared = mine[np.concatenate([_among(mine[a:b], theirs) for a, b in spans(len(mine))])]
    distinct = int(np.count_nonzero(shared[1:] != shared[:-1])) + bool(len(shared))
    found = (a + i for a, b in spans(len(mine)) for i in np.flatnonzero(_among(field.values()[a:b], shared)).tolist())
    examples: dict[int, str] = {}
    while len(examples) < min(distinct, _EXAMPLES):
        if (value := field.values()[row := next(found)]) in examples:
            continue
        other = next(other for other in earlier if value in other.hashes[metric].values())
        if metric == "shared_rows":
            twin = int(np.argmax(other.hashes[metric].values() == value))
            examples[value] = f"{table.place(row)} = {other.table.place(twin)}"
        else:
            examples[value] = f"{listed(table.text_at(row, field.columns))} is also in {other.table.name}"
    count = len(shared) if metric == "shared_rows" else distinct
    return Figure(table.name, metric, count, table.rows, notes=list(examples.values()))


def _time_overlap(fields: Sequence[LabelField], instants: Sequence[Array]) -> Figure:
    """Rows of the last field that are not later than every row of the others."""
    *earlier, field = fields
    latest = max(range(len(earlier)), key=lambda index: instants[index].max())
    mine = instants[len(earlier)]
    count, notes = int(field.labels.sizes[mine <= instants[latest].max()].sum()), []
    if count:
        start, end = (
            field.labels.names[int(mine.argmin())],
            earlier[latest].labels.names[int(instants[latest].argmax())],
        )
        notes.append(f"starts at {start}, but {earlier[latest].table.name} runs to {end}")
    return Figure(field.table.name, "time_overlap", count, field.table.rows, notes=notes)
