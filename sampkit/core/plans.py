"""A plan says how many copies of each row go where. Designs make plans, and the engine carries them out."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import cache, cached_property
from itertools import product
from typing import Any, Protocol, TypeVar

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, marked_places, repeated_places, spans_between
from sampkit.core.assignments import Assignment, Compared, Position, Stored
from sampkit.core.frozen import frozen

T = TypeVar("T")
_ROWS_AT_ONCE = 1 << 22
TRAIN_SIZE = "train_size"
Parts = Mapping[str, Assignment]  # A resample gives the copies of each row in each part.


class Column(Protocol):
    """A column to append."""

    def cells(self, rows: Array) -> pl.Series:
        """For rows in ascending order; a row that is written twice is listed twice."""

    def for_block(self, start: int, stop: int) -> "Column": ...


@frozen
class NumberColumn:
    values: Assignment

    def cells(self, rows: Array) -> pl.Series:
        cells = pl.Series(self.values.at(rows))
        return cells.cast(pl.Int64) if cells.dtype.is_integer() else cells

    def for_block(self, start: int, stop: int) -> Column:
        return NumberColumn(self.values.for_block(start, stop))


@frozen
class LabelColumn:
    """Each row's cell is the one among `names` that its code points at."""

    codes: Assignment
    names: pl.Series

    def cells(self, rows: Array) -> pl.Series:
        return self.names[self.codes.at(rows)]

    def for_block(self, start: int, stop: int) -> Column:
        if len(self.names) > max(stop - start, 255):
            return LabelColumn(Position(-start), self.cells(np.arange(start, stop)))
        return LabelColumn(self.codes.for_block(start, stop), self.names)


@frozen
class Selection:
    """One pass over the input: the copies of each row to write, and the columns to append."""

    copies: Assignment
    added: Mapping[str, Column] = field(default_factory=dict)

    def for_block(self, start: int, stop: int) -> "Selection":
        added = {name: column.for_block(start, stop) for name, column in self.added.items()}
        return Selection(self.copies.for_block(start, stop), added)


def worked_out(selections: Sequence[Selection], start: int, stop: int) -> list[Selection]:
    """With the copies of these rows stored. The parts and labels of one assignment share the work of its values."""
    stored = cache(lambda source: Stored(source.values(start, stop), start))
    found = []
    for selection in selections:
        copies, added = selection.copies, dict(selection.added)
        if isinstance(copies, Compared):
            for name, column in added.items():
                if isinstance(column, LabelColumn) and column.codes is copies.source:
                    added[name] = replace(column, codes=stored(copies.source))
            copies = replace(copies, source=stored(copies.source))
        found.append(Selection(Stored(copies.values(start, stop), start), added))
    return found


def chosen_rows(copies: Assignment, start: int, stop: int) -> Array:
    """Each row as often as it has copies."""
    rows = [np.zeros(0, np.int64)]
    for first, last in spans_between(start, stop, _ROWS_AT_ONCE):
        counts = copies.values(first, last)
        is_once_at_most = counts.dtype == np.bool_ or counts.max() <= 1
        rows.append(marked_places(counts.astype(np.bool_, copy=False)) if is_once_at_most else repeated_places(counts))
        if first:
            rows[-1] += first
    return rows[-1] if len(rows) <= 2 else np.concatenate(rows)


class OnDemand(Sequence[T]):
    """Items that are made when they are asked for, so that memory does not grow with their number."""

    def __init__(self, make: Callable[[int], T], count: int) -> None:
        self._make, self._count = make, count

    @cached_property
    def _first(self) -> T:
        """It is kept, since a summary looks at it before it is written."""
        return self._make(0)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        place = range(self._count)[index]
        return self._make(place) if place else self._first

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(self._count))


@frozen
class Round:
    """Resamples that come from one set of draws, such as the folds of one repeat."""

    listing: Sequence[Selection]  # The listing shows the round as one labelled table.
    resamples: Sequence[Parts] = ()


@frozen
class Plan:
    rounds: Sequence[Round]
    parts: Sequence[str] = ()
    shape: Mapping[str, int] = field(default_factory=dict)  # A shape looks like {"repeat": 3, "fold": 5}.
    is_partition: bool = False  # In a partition, each round holds out every row once and trains on the others.
    about_held_out: Mapping[str, Sequence[Assignment]] = field(default_factory=dict)  # Each fold's `lead` is one.
    train_sizes: Sequence[float] = ()  # They are the values of the tag `train_size`, if the shape has it.

    @property
    def resample_count(self) -> int:
        return math.prod(self.shape.values())

    def tags(self) -> Iterator[dict[str, Any]]:
        """What names each resample, such as {"repeat": 1, "fold": 2}."""
        values = [self.train_sizes if name == TRAIN_SIZE else range(1, count + 1) for name, count in self.shape.items()]
        return (dict(zip(self.shape, tag)) for tag in product(*values))

    def resamples(self) -> Iterator[tuple[dict[str, Any], Parts]]:
        return zip(self.tags(), (parts for round in self.rounds for parts in round.resamples))


def single(selection: Selection) -> Plan:
    return Plan([Round([selection])])


def parts_of(part: Assignment, names: Sequence[str]) -> Parts:
    """From each row's part, as a place among the names."""
    return {name: part.equals(code) for code, name in enumerate(names)}
