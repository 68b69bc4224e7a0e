"""What a design sees of a column of times."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from sampkit.core.arrays import Array, spans
from sampkit.core.assignments import Assignment, Ranges
from sampkit.core.frozen import frozen

DAY = 86_400 * 10**6


@frozen
class Times:
    """Dates count in microseconds since 1970. A rank is a place among the distinct `instants`.

    `instants` and `rows_through` may lie on disk, so search or slice them, and never copy them whole.
    """

    of_rows: Assignment
    in_order: Callable[[], tuple[Array, Array]]  # It sorts them once, if a design asks for the two properties below.
    dated: bool
    zoned: bool  # The instants are then in UTC.
    read: Callable[[str, str], Fraction]  # It turns the value of a keyword into an instant.
    local: Array | None = None  # These are the instants on the local clock, if they have a zone and are days apart.

    @property
    def instants(self) -> Array:
        return self.in_order()[0]

    @property
    def rows_through(self) -> Array:
        """The rows at or before each instant."""
        return self.in_order()[1]

    def on_the_calendar(self) -> "Times":
        """For counting days and months, which daylight saving and the zone must not move."""
        if (local := self.local) is None:
            return self
        return replace(self, in_order=lambda: (local, self.rows_through), zoned=False, local=None)

    def rows_before(self, rank: int) -> int:
        return int(self.rows_through[rank - 1]) if rank else 0

    def ranks(self) -> Assignment:
        return Ranges(self.of_rows, self.instants)

    def are_apart_by(self, step: int) -> bool:
        stretches = (self.instants[start : stop + 1] for start, stop in spans(len(self.instants) - 1))
        return all(np.diff(stretch).min() >= step for stretch in stretches)

    def are_whole_days(self) -> bool:
        return not any((self.instants[start:stop] % DAY).any() for start, stop in spans(len(self.instants)))
