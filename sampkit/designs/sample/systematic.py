"""The systematic sample."""

from fractions import Fraction
from typing import ClassVar

import numpy as np

from sampkit.core import settings as read
from sampkit.core.arrays import MAX_ROWS, Array, positions_within
from sampkit.core.assignments import Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.settings import setting
from sampkit.designs.population import Population
from sampkit.designs.roles import ORDER, STRATA
from sampkit.designs.sample.sample_design import Chosen
from sampkit.designs.sample.sized import SizedSample
from sampkit.designs.strata import evenly, in_order, scatter, sizes_of


class Systematic(SizedSample):
    """Takes units at even steps through each stratum, from a seeded start."""

    every: Fraction | None = setting(read.amount)
    start: int | None = setting(read.count(0))

    sizes: ClassVar = (*SizedSample.sizes, "every")
    uses: ClassVar = (*STRATA, *ORDER, "cluster")
    by_position: ClassVar = True

    def check(self) -> None:
        super().check()
        if self.every is not None and not 1 <= self.every <= MAX_ROWS:
            raise Error(f"`every={float(self.every):g}` is out of range. Give a step from 1 to {MAX_ROWS:,}.")
        if self.start is not None:
            self.refuse(["add_weights"], "needs a random choice: with `start` a row has no chance to invert")

    def choose(self, units: Population, noun: str, draws: Draws) -> Chosen:
        sizes = sizes_of(units.strata, units.rows)
        if self.every:
            pace = (1 / self.every).limit_denominator(MAX_ROWS)
            marks = self._at_pace(sizes, pace, draws)
            weights, fractions = np.full(len(sizes), float(1 / pace)), np.full(len(sizes), float(pace))
        else:
            counts = self.counts(units, noun, draws)
            marks = evenly(sizes, counts, self._starts(sizes, counts, draws))
            weights, fractions = sizes / counts.clip(1), counts / sizes
        copies = scatter(in_order(units.strata, units.rows, units.ranks), marks)
        return Chosen(Stored(copies), units.per_stratum(weights), units.per_stratum(fractions))

    def _starts(self, sizes: Array, counts: Array, draws: Draws) -> Array:
        """Starts for `evenly`, which measures them in steps of 1 / count."""
        if self.start is None:
            return (draws / "start").below(sizes, 0, len(sizes))
        latest = int(((sizes - 1) // counts.clip(1))[counts > 0].min())
        if self.start > latest:
            raise Error(
                f"`start={self.start}` is past the first step, so the sample would fall short. Give 0 to {latest}."
            )
        return self.start * counts

    def _at_pace(self, sizes: Array, pace: Fraction, draws: Draws) -> Array:
        """Mark this share of each stratum's positions, however many that makes."""
        if self.start is None:
            starts = np.repeat((draws / "start").below(pace.denominator, 0, len(sizes)), sizes)
        elif self.start >= sizes.max():
            raise Error(f"`start={self.start}` is past the last row. Give 0 to {sizes.max() - 1}.")
        else:
            starts = np.array([self.start * pace.numerator])
        position = positions_within(sizes)
        marks = (starts - position * pace.numerator) % pace.denominator < pace.numerator
        return np.asarray(marks & (position >= (self.start or 0)))
