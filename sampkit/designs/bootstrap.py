"""Bootstrap resamples. A resample is the number of copies of each row."""

from fractions import Fraction
from functools import partial
from typing import ClassVar, Protocol

import numpy as np

from sampkit.core import settings as read
from sampkit.core.arrays import MAX_ROWS, Array, narrow
from sampkit.core.assignments import EVERY_ROW, Constant, Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.frozen import frozen
from sampkit.core.plans import Column, NumberColumn, OnDemand, Plan, Round, Selection
from sampkit.core.settings import required, setting
from sampkit.designs.design import Design
from sampkit.designs.population import Population
from sampkit.designs.quotas import apportion, count_of
from sampkit.designs.roles import STRATA
from sampkit.designs.strata import sizes_of
from sampkit.designs.urn import Urn

MAX_RESAMPLES = 1_000_000


def read_resamples(value: object, keyword: str) -> int:
    count = read.count()(value, keyword)
    if count > MAX_RESAMPLES:
        raise Error(f"`{keyword}` is limited to {MAX_RESAMPLES:,}. A few thousand are enough for an interval.")
    return count


class Resampler(Protocol):
    def draw(self, draws: Draws) -> Array:
        """The copies of each unit."""


class Bootstrap(Design):
    """Draws rows or whole groups with replacement. Each stratum keeps its share."""

    resamples: int = setting(read_resamples, 1)
    n: int | None = setting(read.count())
    p: Fraction | None = setting(read.amount)
    counts: bool = setting(read.switch, False)

    uses: ClassVar[tuple[str, ...]] = (*STRATA, "group")

    def check(self) -> None:
        if self.n:
            self.refuse(["p"], "and `n` both set the size. Give one of them")

    def resampler(self, units: Population, size: int, draws: Draws) -> Resampler:
        sizes = sizes_of(units.strata, units.rows)
        laps, rest = divmod(size, units.rows)
        counts = sizes * laps + apportion(sizes, [units.rows - rest, rest], draws / "quotas")[:, 1]
        return Urn(units.rows, units.strata, counts)

    def assign(self, population: Population, draws: Draws) -> Plan:
        units = population.units()
        size = self.n or count_of(Fraction(1) if self.p is None else self.p, units.rows)
        if not 0 < size <= MAX_ROWS:
            raise Error(
                f"`{'n' if self.n else 'p'}`: a resample of {counted(size, 'row')} is out of range. "
                f"Give 1 to {MAX_ROWS:,}."
            )
        make_round = partial(self._round, population, self.resampler(units, size, draws), draws)
        return Plan(OnDemand(make_round, self.resamples), ("train", "oob"), {"resample": self.resamples})

    def _round(self, population: Population, resampler: Resampler, draws: Draws, index: int) -> Round:
        copies = population.per_row(Stored(narrow(resampler.draw(draws / (index + 1)))))
        tag: dict[str, Column] = {"resample": NumberColumn(Constant(index + 1))} if self.resamples > 1 else {}
        listing = (
            Selection(EVERY_ROW, {**tag, "count": NumberColumn(copies)}) if self.counts else Selection(copies, tag)
        )
        return Round([listing], [{"train": copies, "oob": copies.equals(0)}])


class MovingBlocks(Bootstrap):
    """Draws runs of consecutive rows, for a series."""

    block: int = required(read.count(), "the length of a run")

    uses: ClassVar[tuple[str, ...]] = ()
    why_not: ClassVar = dict.fromkeys(
        ["strata", "group"], "does not combine with `block`, which draws runs of rows. Drop one"
    )

    def resampler(self, units: Population, size: int, draws: Draws) -> Resampler:
        if self.block >= units.rows:
            raise Error(f"`block={self.block}` leaves nothing to draw from {units.rows:,} rows. Use shorter ones.")
        return _Runs(units.rows, self.block, size)


@frozen
class _Runs:
    rows: int
    length: int
    size: int

    def draw(self, draws: Draws) -> Array:
        starts = draws.below(self.rows - self.length + 1, 0, -(-self.size // self.length))
        ends = starts + self.length
        ends[-1] -= len(starts) * self.length - self.size  # The last run is cut to make up the size.
        steps = np.bincount(starts, minlength=self.rows + 1) - np.bincount(ends, minlength=self.rows + 1)
        return np.cumsum(steps)[:-1]
