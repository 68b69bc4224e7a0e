"""An assignment gives each row a value: its part, its fold, how many copies to write, or its weight.

Assignments are data, so they can be pickled. Most are rules that hold nothing per row.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sampkit.core.arrays import Array, code_type, looked_up
from sampkit.core.draws import Draws
from sampkit.core.frozen import frozen
from sampkit.core.sorting import places_in


class Assignment(ABC):
    @abstractmethod
    def values(self, start: int, stop: int) -> Array: ...

    def for_block(self, start: int, stop: int) -> "Assignment":
        """The same for these rows, without what only other rows need."""
        return Stored(self.values(start, stop), start)

    def at(self, rows: Array) -> Array:
        if not len(rows):
            return self.values(0, 0)
        first = int(rows.min())
        return np.asarray(self.values(first, int(rows.max()) + 1).take(rows - first))

    def looked_up(self, table: Array, start: int, stop: int) -> "Assignment":
        """The entries that these rows point at, without the rest of a large table."""
        return Stored(table.take(self.values(start, stop)), start)

    def tally(self) -> tuple[Array, Array] | None:
        """Its values, and a strata x values table of their rows, where that is known without a pass."""
        return None

    def equals(self, value: int) -> "Assignment":
        return Compared(self, np.equal, value)

    def differs_from(self, value: int) -> "Assignment":
        return Compared(self, np.not_equal, value)

    def at_most(self, value: int) -> "Assignment":
        return Compared(self, np.less_equal, value)


def values_between(start: int, stop: int, assignment: Assignment) -> Array:
    """For `Passes.map`."""
    return assignment.values(start, stop)


@frozen
class Stored(Assignment):
    array: Array
    first: int = 0  # The array starts at this row.

    def values(self, start: int, stop: int) -> Array:
        return self.array[start - self.first : stop - self.first]

    def at(self, rows: Array) -> Array:
        return self.array.take(rows - self.first if self.first else rows)


@frozen
class Constant(Assignment):
    value: float

    def values(self, start: int, stop: int) -> Array:
        return np.full(stop - start, self.value)

    def at(self, rows: Array) -> Array:
        return self.values(0, len(rows))

    def for_block(self, start: int, stop: int) -> Assignment:
        return self


@frozen
class Position(Assignment):
    """The row's own number, counted from `first`."""

    first: int = 0

    def values(self, start: int, stop: int) -> Array:
        return np.arange(start + self.first, stop + self.first)

    def for_block(self, start: int, stop: int) -> Assignment:
        return self


EVERY_ROW = Constant(True)


@frozen
class Derived(Assignment):
    """A function of another assignment."""

    source: Assignment

    @abstractmethod
    def apply(self, values: Array) -> Array: ...

    def values(self, start: int, stop: int) -> Array:
        return self.apply(self.source.values(start, stop))

    def for_block(self, start: int, stop: int) -> Assignment:
        return replace(self, source=self.source.for_block(start, stop))

    def tally(self) -> tuple[Array, Array] | None:
        known = self.source.tally()
        return (self.apply(known[0]), known[1]) if known else None


@frozen
class Drawn(Derived):
    """A 64-bit draw for each row. The source is the counter: its position, or the hash of its key."""

    draws: Draws

    def apply(self, values: Array) -> Array:
        return self.draws.at(values)


@frozen
class Compared(Derived):
    test: np.ufunc
    value: int

    def apply(self, values: Array) -> Array:
        return np.asarray(self.test(values, self.value))


@frozen
class Ranges(Derived):
    """Which range a value falls in. Each edge is the last value of its range."""

    edges: Array

    def apply(self, values: Array) -> Array:
        return places_in(self.edges, values).astype(code_type(len(self.edges) + 1), copy=False)


@frozen
class Lookup(Derived):
    """A value for each code, such as each group's part."""

    table: Array

    def apply(self, values: Array) -> Array:
        return looked_up(self.table, values)

    def for_block(self, start: int, stop: int) -> Assignment:
        if len(self.table) > stop - start:
            return self.source.for_block(start, stop).looked_up(self.table, start, stop)
        return super().for_block(start, stop)


@frozen
class SideBySide(Assignment):
    """Rows by columns. Each column stays in one piece, for work that goes through them in turn."""

    columns: Sequence[Assignment]

    def values(self, start: int, stop: int) -> Array:
        return np.stack([column.values(start, stop) for column in self.columns]).T

    def for_block(self, start: int, stop: int) -> Assignment:
        return SideBySide([column.for_block(start, stop) for column in self.columns])
