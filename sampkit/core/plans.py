"""A plan says how many copies of each row go where. Designs make plans; the engine writes them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import polars as pl

from sampkit.core.arrays import Array

PerRow = Callable[[int, int], Array]  # a value for each row from start to stop
Column = Callable[[Array], Array | pl.Series]  # the cells to append to the given rows
Parts = Mapping[str, PerRow]  # one resample: the copies of each row in each part


@dataclass(frozen=True)
class Selection:
    """One pass over the input: the copies of each row to write, and the columns to append."""

    copies: PerRow
    added: Mapping[str, Column] = field(default_factory=dict)


@dataclass(frozen=True)
class Round:
    """Resamples that come from one set of draws, such as the folds of one repeat."""

    listing: Iterable[Selection]  # the round as a labelled table
    resamples: Iterable[Parts] = ()


@dataclass(frozen=True)
class Plan:
    """Rounds are made on demand, so memory does not grow with their number."""

    rounds: Callable[[], Iterable[Round]]
    parts: Sequence[str] = ()
    shape: Mapping[str, int] = field(default_factory=dict)  # such as {"repeat": 3, "fold": 5}

    def tags(self) -> Iterator[dict[str, int]]:
        """What names each resample, in the order that the rounds give them."""
        return (dict(zip(self.shape, tag)) for tag in product(*(range(1, n + 1) for n in self.shape.values())))


def single(selection: Selection) -> Plan:
    return Plan(lambda: [Round([selection])])


def stored(values: Array) -> PerRow:
    return lambda start, stop: values[start:stop]


def where(codes: PerRow, test: Callable[[Array, int], Array], code: int) -> PerRow:
    return lambda start, stop: test(codes(start, stop), code)


def every_row(start: int, stop: int) -> Array:
    return np.ones(stop - start, np.bool_)


def lookup(values: PerRow, rows: Array) -> Array:
    """The values of rows that come in ascending order."""
    return values(int(rows[0]), int(rows[-1]) + 1)[rows - rows[0]] if len(rows) else values(0, 0)


def constant(value: float) -> Column:
    return lambda rows: np.full(len(rows), value)


def named(codes: PerRow, names: Sequence[str]) -> Column:
    return lambda rows: pl.Series(names).gather(lookup(codes, rows).astype(np.uint32))
