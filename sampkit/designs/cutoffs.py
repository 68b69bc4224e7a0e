"""Dealing each stratum's rows to the parts in the order of their draws, without sorting them.

The first k of a stratum's n rows are those up to its k-th smallest draw. Draws are uniform, so that one lies in a
narrow band around k / n. One pass counts the draws below the band, and keeps the few inside it. The parts of a
long table are not held: they follow from the draws again whenever they are needed.
"""

from collections.abc import Iterable
from dataclasses import field, replace
from functools import partial

import numpy as np

from sampkit.core.arrays import MAX_ROWS, Array, spans_between, starts_of, tabulate
from sampkit.core.assignments import Assignment, Stored
from sampkit.core.draws import Draws
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels
from sampkit.core.passes import Passes
from sampkit.core.sorting import stable_order
from sampkit.designs.strata import deal, shuffled

_LAST_DRAW = np.iinfo(np.uint64).max
_MOST_ROWS_HELD = 1 << 24
_BAND = 6  # A band spans this many standard deviations each way, and is widened if it misses.


@frozen
class Dealt(Assignment):
    strata: Assignment | None
    draws: Draws
    cutoffs: Array  # Each part but the last has its last draw in each stratum here.
    table: Array | None

    def values(self, start: int, stop: int) -> Array:
        part = np.zeros(stop - start, np.uint8)
        for first, last in spans_between(start, stop):
            bits, codes = self.draws.bits(first, last), _codes(self.strata, first, last)
            for cutoff in self.cutoffs:
                part[first - start : last - start] += bits > cutoff.take(codes)
        return part

    def for_block(self, start: int, stop: int) -> Assignment:
        return replace(self, strata=self.strata and self.strata.for_block(start, stop), table=None)

    def tally(self) -> tuple[Array, Array] | None:
        return None if self.table is None else (np.arange(self.table.shape[1]), self.table)


@frozen
class _Held(Stored):
    table: Array = field(kw_only=True)

    def tally(self) -> tuple[Array, Array]:
        return np.arange(self.table.shape[1]), self.table


def _codes(strata: Assignment | None, start: int, stop: int) -> Array:
    return strata.values(start, stop).astype(np.intp) if strata else np.zeros(1, np.intp)


def deal_at_random(strata: Labels | None, table: Array, draws: Draws, passes: Passes) -> Assignment:
    """Each row's part. `table` has the rows of each stratum and part."""
    if strata and passes.rows <= MAX_ROWS and _bands_hold_over(passes.rows / 4, table):
        # Small strata lie wholly in their bands, so they are sorted.
        return _Held(deal(shuffled(strata, passes.rows, draws), table), table=table)
    ranks, sizes = np.cumsum(table, axis=1)[:, :-1].T, table.sum(axis=1)
    codes, width = strata.by_row if strata else None, _BAND
    is_held = passes.executor.is_local and passes.rows <= _MOST_ROWS_HELD
    while True:
        survey = _Survey.of(passes.map(partial(_survey, draws, *_bands(ranks, sizes, width), is_held), codes))
        if (cutoffs := survey.cutoffs(ranks, sizes)) is not None:
            return _Held(survey.parts(cutoffs), table=table) if is_held else Dealt(codes, draws, cutoffs, table)
        width *= 4


def take_at_random(strata: Labels | None, sizes: Array, counts: Array, draws: Draws, passes: Passes) -> Assignment:
    """Marks the rows with the counts[s] smallest draws of each stratum."""
    return deal_at_random(strata, np.column_stack([counts, sizes - counts]), draws, passes).equals(0)


def _bands_hold_over(rows: float, table: Array) -> bool:
    if len(table) > rows:
        return True
    ranks, sizes = np.cumsum(table, axis=1)[:, :-1].T, table.sum(axis=1)
    lower, upper = _bands(ranks, sizes, _BAND)
    return bool(((upper - lower) / 2.0**64 * sizes).sum() + ranks.size > rows)


def _bands(ranks: Array, sizes: Array, width: float) -> tuple[Array, Array]:
    is_open = (ranks > 0) & (ranks < sizes)
    reach = width * (np.sqrt(ranks * (1 - ranks / sizes)) + 2) * is_open
    lower, upper = (((ranks + side * reach) / sizes).clip(0, 1) for side in (-1, 1))
    return _as_draws(lower), _as_draws(upper)


def _as_draws(shares: Array) -> Array:
    return np.where(shares < 1, (shares % 1 * 2.0**64).astype(np.uint64), np.uint64(_LAST_DRAW))


@frozen
class _Survey:
    """What a pass finds. A band is that of one cut in one stratum, and they are numbered cut by cut."""

    below: Array  # It counts the rows below each band.
    inside: Array  # It has the band, the draw and the row of each that lies inside one.
    reached: Array  # If the parts are held, it has for each row the number of bands that its draw lies in or above.

    @staticmethod
    def of(stretches: Iterable["_Survey"]) -> "_Survey":
        below, inside, reached = np.zeros((), np.int64), [], []
        for each in stretches:
            below = below + each.below
            inside.append(each.inside)
            reached.append(each.reached)
        return _Survey(below, np.hstack(inside), np.concatenate(reached))

    def cutoffs(self, ranks: Array, sizes: Array) -> Array | None:
        """None if a band misses."""
        bands, bits, _ = self.inside
        counts = np.bincount(bands.astype(np.intp), minlength=ranks.size)
        places, is_open = (ranks - self.below - 1).ravel(), ((ranks > 0) & (ranks < sizes)).ravel()
        if ((places < 0) | (places >= counts))[is_open].any():
            return None
        cutoffs = np.where(ranks.ravel() > 0, np.uint64(_LAST_DRAW), np.uint64(0))
        cutoffs[is_open] = bits[stable_order(bands, bits)][(starts_of(counts) + places)[is_open]]
        return cutoffs.reshape(ranks.shape)

    def parts(self, cutoffs: Array) -> Array:
        """Only a row inside a band may have reached it without passing its cutoff."""
        bands, bits, rows = self.inside
        parts = self.reached.copy()
        np.subtract.at(parts, rows[bits <= cutoffs.take(bands.astype(np.intp))], 1)
        return parts


def _survey(
    draws: Draws, lower: Array, upper: Array, is_held: bool, start: int, stop: int, strata: Assignment | None
) -> _Survey:
    below, found, count = np.zeros(lower.shape, np.int64), [], lower.shape[1]
    reached = np.zeros(stop - start if is_held else 0, np.uint8)
    for first, last in spans_between(start, stop, max(1 << 16, count)):
        bits, codes = draws.bits(first, last), _codes(strata, first, last)
        for cut in range(len(lower)):
            is_below = bits < lower[cut].take(codes)
            below[cut] += tabulate(codes.compress(is_below), count) if strata else np.count_nonzero(is_below)
            inside = np.flatnonzero(~is_below & (bits <= upper[cut].take(codes)))
            bands = cut * count + codes.take(inside, mode="clip")
            found.append([bands.astype(np.uint64), bits[inside], (first + inside).astype(np.uint64)])
            if is_held:
                reached[first - start : last - start] += ~is_below
    return _Survey(below, np.hstack(found), reached)
