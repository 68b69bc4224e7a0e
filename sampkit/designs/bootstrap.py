"""Drawing with replacement. A resample is the number of copies of each row."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from sampkit.core.amounts import parse_share
from sampkit.core.arrays import MAX_ROWS, Array, narrow, spans, starts_of
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.labels import Labels
from sampkit.core.plans import Column, Plan, Round, Selection, constant, every_row, lookup, stored, where
from sampkit.designs.population import Population
from sampkit.designs.quotas import apportion, count_of, refuse_too_many
from sampkit.designs.strata import in_order, scatter, sizes_of
from sampkit.options import Bootstrap

MAX_RESAMPLES = 1_000_000


@dataclass(frozen=True)
class Urn:
    """Draws counts[s] times from each stratum, every unit of it equally likely or as `weights` say."""

    units: int
    strata: Labels | None
    counts: Array
    weights: Array | None = None

    def __post_init__(self) -> None:
        refuse_too_many(float(self.counts.sum(dtype=np.float64)))

    @cached_property
    def _order(self) -> Array | None:
        return narrow(in_order(self.strata, self.units)) if self.strata else None

    @cached_property
    def _ladder(self) -> Array:
        """Running weights, in which each stratum spans one unit of length."""
        assert self.weights is not None
        codes = self.strata.codes if self.strata else np.zeros(self.units, np.uint8)
        shares = self.weights / np.bincount(codes, self.weights).clip(1e-300)[codes]
        return np.cumsum(shares if self._order is None else shares[self._order])

    def draw(self, draws: Draws) -> Array:
        sizes = sizes_of(self.strata, self.units)
        firsts, ends = starts_of(sizes), np.cumsum(self.counts)
        # Bytes stay in the cache. At 4 draws a unit or fewer, 250 copies have a chance below 1e-300.
        counter = np.uint8 if self.weights is None and (self.counts <= 4 * sizes).all() else np.int32
        copies = np.zeros(self.units, counter)
        for start, stop in spans(int(ends[-1]), 1 << 17):
            low, high = np.searchsorted(ends, [start, stop - 1], "right")
            stratum: Array = np.array(low)  # usually these draws are all in one, and dividing by one number is fast
            if high > low:
                lengths = np.diff(ends[low : high + 1].clip(start, stop), prepend=start)
                stratum = np.repeat(np.arange(low, high + 1), lengths)
            if self.weights is None:
                drawn = draws.below(sizes[stratum], start, stop)
                drawn += firsts[stratum]
            else:
                top = self._ladder[firsts[stratum] + sizes[stratum] - 1]
                drawn = np.searchsorted(self._ladder, top - draws.uniform(start, stop))
            np.add.at(copies, drawn, counter(1))
        return copies if self._order is None else scatter(self._order, copies)


def check_resamples(count: int) -> int:
    if count > MAX_RESAMPLES:
        raise Error(f"-B is limited to {MAX_RESAMPLES:,}. A few thousand are enough for an interval.")
    return count


class Resampler:
    """Bootstrap resamples of a population: within strata, by whole groups, or in moving blocks."""

    def __init__(self, population: Population, draws: Draws, options: Bootstrap, rescaled: bool = False) -> None:
        self.population, self._draws, self._block = population, draws, options.block
        self.units = units = population.units()
        size = parse_share(options.share, "-p", above_one=True) if options.share else Fraction(1)
        self._size = options.count or count_of(size, units.rows)
        if not 0 < self._size <= MAX_ROWS:
            raise Error(f"a resample of {counted(self._size, 'row')} is out of range. Give 1 to {MAX_ROWS:,}.")
        if options.block and options.block >= units.rows:
            raise Error(f"--block {options.block} leaves nothing to draw from {units.rows:,} rows. Use shorter ones.")
        sizes, self._factor = sizes_of(units.strata, units.rows), None
        laps, rest = divmod(self._size, units.rows)
        counts = sizes * laps + apportion(sizes, [units.rows - rest, rest], draws / "quotas")[:, 1]
        if rescaled and units.strata:
            if (sizes < 2).any():
                noun = "group" if population.groups else "row"
                raise Error(
                    f"strata of one {noun} say nothing about variance: {units.strata.listed(sizes < 2)}. "
                    "Use coarser strata (--bins or --cuts for numbers), or none."
                )
            # n draws from a stratum of n would shrink its variance by (n - 1) / n.
            counts, self._factor = sizes - 1, (sizes / (sizes - 1))[units.strata.codes]
        self._urn = Urn(units.rows, units.strata, counts)

    def of_units(self, resample: int) -> Array:
        draws = self._draws / resample
        copies = self._blocks(self._block, draws) if self._block else self._urn.draw(draws)
        return copies if self._factor is None else copies * self._factor

    def of_rows(self, resample: int) -> Array:
        copies, groups = self.of_units(resample), self.population.groups
        return copies[groups.codes] if groups else copies

    def _blocks(self, length: int, draws: Draws) -> Array:
        rows = self.units.rows
        starts = draws.below(rows - length + 1, 0, -(-self._size // length))
        ends = starts + length
        ends[-1] -= len(starts) * length - self._size
        return np.cumsum(np.bincount(starts, minlength=rows + 1) - np.bincount(ends, minlength=rows + 1))[:-1]


def plan_bootstrap(resampler: Resampler, resamples: int, counts: bool) -> Plan:
    def one(resample: int) -> Round:
        copies = stored(narrow(resampler.of_rows(resample)))
        tag: dict[str, Column] = {"resample": constant(resample)} if resamples > 1 else {}
        listing = Selection(copies, tag)
        if counts:
            listing = Selection(every_row, {**tag, "count": lambda rows: lookup(copies, rows)})
        return Round([listing], [{"train": copies, "oob": where(copies, np.equal, 0)}])

    def rounds() -> Iterator[Round]:
        return map(one, range(1, resamples + 1))

    return Plan(rounds, ("train", "oob"), {"resample": resamples})
