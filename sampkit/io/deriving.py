"""From a name such as amount:5, ts:week, replies.0 or @file to the column that it stands for."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrow import is_list
from sampkit.core.errors import Error, quoted
from sampkit.core.sorting import distinct
from sampkit.core.text import as_text, shortest_decimal
from sampkit.io.blocks import Block
from sampkit.io.derived import (
    PERIODS,
    Bands,
    Derivation,
    FileName,
    FurtherColumns,
    JsonItem,
    Moments,
    Numbers,
    Path,
    Periods,
)
from sampkit.io.read_options import ReadOptions
from sampkit.parsing.cell_values import as_labels
from sampkit.parsing.dates import TimeError, parse_dates, split_clocks
from sampkit.parsing.spelling import Spelling

FILE_COLUMNS = {"@file": FileName(None, of_folder=False), "@folder": FileName(None, of_folder=True)}
_MOST_BANDS = 10_000
_DAY_OR_MONTH_FIRST = r"^\s*\d\d?\W+\d\d?\W+\d"


class Source(Protocol):
    """What deriving needs of a table."""

    @property
    def name(self) -> str: ...
    @property
    def names(self) -> Sequence[str]: ...
    @property
    def all_names(self) -> list[str]: ...
    @property
    def further(self) -> FurtherColumns: ...
    @property
    def schema(self) -> pa.Schema | None: ...
    @property
    def spelling(self) -> Spelling: ...
    @property
    def reading(self) -> ReadOptions: ...
    def matches(self, name: str) -> list[int]: ...
    def head(self, columns: Sequence[int], rows: int = 1000) -> list[pl.Series]: ...
    def results(self, work: Callable[[Block], Any], columns: Sequence[int]) -> Iterator[Any]: ...


def _added(table: Source, name: str, origin: Callable[[], Path | Derivation]) -> int:
    return len(table.names) + table.further.place_of(name, origin)


def derived_column(table: Source, name: str) -> int | None:
    """None if the name has no such form, or starts with no column of the table."""
    if name in FILE_COLUMNS:
        return _added(table, name, lambda: FILE_COLUMNS[name])
    if match := re.fullmatch(r"(.+?):([a-z]+):(.*%.*)|(.+):(\d+|[a-z]+|cuts=.*)", name):
        base, form = match[1] or match[4], match[2] or match[5]
        if (form in PERIODS or re.match(r"\d|cuts=", form)) and len(found := table.matches(base)) == 1:
            make = (
                partial(_periods, table, found[0], form, match[3])
                if form in PERIODS
                else partial(_bands, table, found[0], form)
            )
            return _added(table, name, make)
    for dot in reversed([match.start() for match in re.finditer(r"\.", name)]):
        if re.match(r"-?\d+(\.|$)", name[dot + 1 :]) and len(found := table.matches(name[:dot])) == 1:
            return _item(table, name, found[0], name[dot + 1 :].split("."))
    top, _, rest = name.rpartition(".")
    return _item(table, name, found[0], [rest]) if top and len(found := table.matches(top)) == 1 else None


def refuse_own_bands(table: Source, names: Sequence[str], keyword: str) -> None:
    """For names that are compared between tables, each of which would cut its own bands of equal rows."""
    for name in names:
        if name not in table.names and (match := re.fullmatch(r"(.+):\d+", name)):
            raise Error(
                f"`{keyword}`: each table would cut {quoted(name)} at its own points. Name {quoted(match[1])} itself, "
                f"or give the points, as in {match[1]}:cuts=30/50."
            )


def hint_for(table: Source, name: str) -> str | None:
    """For a name that starts with a column, and goes on in a way that means nothing."""
    base, colon, _ = name.partition(":")
    if not colon or not table.matches(base):
        return None
    return f"Write {base}:5 for five bands, {base}:cuts=30/50 for your own, or a period: {base}:{', '.join(PERIODS)}."


def numbers_of(table: Source, column: int) -> int:
    name = table.all_names[column]
    return _added(table, f"{name} (as numbers)", lambda: Numbers(column, name, table.spelling))


def moments_of(table: Source, column: int, pattern: str | None = None) -> int:
    name = table.all_names[column]
    return _added(table, f"{name} (as times {pattern})", partial(_moments, table, column, pattern))


def _moments(table: Source, column: int, pattern: str | None) -> Moments:
    moments = Moments(column, table.all_names[column], table.spelling, pattern)
    if pattern or not as_text(table.head([column], 100)[0]).str.contains(_DAY_OR_MONTH_FIRST).any():
        return moments
    dates = pl.concat(table.results(partial(_dates_in, column, table.spelling), [column])).unique().sort()
    try:
        return replace(moments, days=dict(zip(dates, parse_dates(dates))))
    except TimeError as error:
        raise Error(f"{table.name}: {moments.problem(dates.filter(error.where)[0], error)}") from None


def _dates_in(column: int, spelling: Spelling, block: Block) -> pl.Series:
    labels = as_labels(block.text([column])[0].unique(), spelling).drop_nulls()
    try:
        return split_clocks(labels)[0].fill_null(labels).unique()
    except TimeError:
        return labels.clear()  # The cell is named when it is read.


def _periods(table: Source, column: int, period: str, pattern: str | None) -> Periods:
    return Periods(moments_of(table, column, pattern), period)


def _bands(table: Source, column: int, form: str) -> Bands:
    name, source = table.all_names[column], numbers_of(table, column)
    if form.startswith("cuts="):
        try:
            edges = sorted({float(cut) for cut in form.removeprefix("cuts=").split("/")})
        except ValueError:
            edges = [math.nan]
        if not all(map(math.isfinite, edges)):
            raise Error(f"{quoted(f'{name}:{form}')}: the cuts must be numbers. Write them like {name}:cuts=30/50.")
        cuts = list(map(shortest_decimal, edges))
        between = (f"over {low} up to {high}" for low, high in zip(cuts, cuts[1:]))
        return Bands(source, edges, [f"up to {cuts[0]}", *between, f"over {cuts[-1]}"])
    if not 2 <= (count := int(form)) <= _MOST_BANDS:
        raise Error(f"{quoted(f'{name}:{form}')}: give from 2 to {_MOST_BANDS:,} bands, as in {name}:5.")
    numbers = np.concatenate([[], *table.results(partial(_numbers_in, source), [source])])
    if not len(numbers):
        raise Error(f"{table.name}: column {quoted(name)} has no numbers to cut into bands. Name another.")
    numbers.sort()
    lasts = np.unique(numbers[-(-np.arange(1, count + 1) * len(numbers) // count) - 1])
    if np.count_nonzero(numbers[1:] != numbers[:-1]) < count:
        lasts = distinct(numbers)
    firsts = numbers[np.append(0, np.searchsorted(numbers, lasts[:-1], "right"))]
    labels = [
        f"{shortest_decimal(low)} to {shortest_decimal(high)}" for low, high in zip(firsts.tolist(), lasts.tolist())
    ]
    return Bands(source, lasts[:-1].tolist(), labels)


def _numbers_in(column: int, block: Block) -> Any:
    return block.cells([column])[0].drop_nulls().to_numpy()


def _item(table: Source, name: str, column: int, steps: Sequence[str]) -> int | None:
    """Typed lists and fields are followed as they are stored, and text as JSON."""
    origin = (column, ()) if column < len(table.names) else table.further.origins[column - len(table.names)]
    if table.schema is not None and not isinstance(origin, Derivation):
        path = (origin[0], (*origin[1], *steps))
        if _leads_somewhere(table.schema.field(path[0]).type, path[1]):
            return _added(table, name, lambda: path)
    cells = as_text(table.head([column])[0]).drop_nulls().str.strip_chars_start()
    if not cells.str.contains(r"^[\[{]").any() or not JsonItem(column, steps).of(cells).count():
        return None
    return _added(table, name, lambda: JsonItem(column, steps))


def _leads_somewhere(kind: pa.DataType, steps: Sequence[str]) -> bool:
    for step in steps:
        if is_list(kind) and re.fullmatch(r"-?\d{1,9}", step):
            kind = kind.value_type
        elif pa.types.is_struct(kind) and kind.get_all_field_indices(step):
            kind = kind.field(kind.get_all_field_indices(step)[0]).type
        else:
            return False
    return True
