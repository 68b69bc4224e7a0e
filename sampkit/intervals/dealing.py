"""Dealing many units at random into about a thousand buckets, which are resampled in their place.

A resample then costs the same for any number of rows. The standard error gains a noise of 1 / sqrt(2 * buckets).
"""

import numpy as np

from sampkit.core.arrays import Array, narrow, positions_within, starts_of, tabulate
from sampkit.core.draws import Draws
from sampkit.core.frozen import frozen
from sampkit.intervals.units import Units

BUCKETS = 1024  # With so many, that noise is 2%, which is less than that of 2,000 resamples.
_STEPS = 8  # Numbers within a factor of 2 ** (1 / 8) count as alike, which is 4% of a variance either way.


@frozen
class Dealt:
    """Buckets lie in cells, and cells in strata, each in order. A cell has the units that vary alike."""

    bucket_of_unit: Array
    buckets_in_cell: Array
    cells_in_stratum: Array
    strata: Array  # Each stands for all that were combined with it.
    units_in_cell: Array
    pattern: Array  # It has the cases in each bucket, of the one stratum that stands for the others.


def deal(units: Units, draws: Draws) -> Dealt:
    cell, stratum_of_cell = _cells(units)
    sizes = buckets = tabulate(cell, len(stratum_of_cell))
    leader = np.arange(len(sizes))
    if len(units) > BUCKETS:
        shares = sizes / len(units)
        if units.weights is not None and len(sizes) > 1:
            shares = np.maximum(shares, np.bincount(cell, units.variances) / units.variances.sum())
        buckets = np.minimum(np.ceil(shares * BUCKETS).astype(np.int64).clip(max(2, BUCKETS // len(sizes))), sizes)
        if units.counts is None and units.cell is None and 2 * len(sizes) > BUCKETS:
            leader = _leaders(units, buckets, shares)
    leaders, place = np.unique(leader, return_inverse=True)
    firsts = starts_of(buckets[leaders])[place]
    if len(sizes) == 1:  # The general way below takes four times the memory.
        bucket_of_unit = np.resize(narrow(np.arange(buckets[0])), len(units))
        draws.generator().shuffle(bucket_of_unit)
    else:
        shuffled = draws.generator().permutation(len(units))
        bucket_of_unit = np.empty(len(units), np.int32)
        turns = positions_within(sizes) % buckets.repeat(sizes)
        bucket_of_unit[shuffled[np.argsort(cell[shuffled], kind="stable")]] = firsts.repeat(sizes) + turns
    is_leading = slice(None) if len(leaders) == len(sizes) else (leader == np.arange(len(leader)))[cell]
    own = bucket_of_unit[is_leading]
    pattern = tabulate(own, int(buckets[leaders].sum())) if units.counts is None else np.bincount(own, units.counts)
    strata, cells_in_stratum = np.unique(stratum_of_cell[leaders], return_counts=True)
    return Dealt(bucket_of_unit, buckets[leaders], cells_in_stratum, strata, sizes[leaders], pattern)


def _step(numbers: Array) -> Array:
    return np.asarray(np.rint(_STEPS * np.log2(numbers.clip(1e-9))), np.int64)


def _cells(units: Units) -> tuple[Array, Array]:
    """Each unit's cell, and each cell's stratum. A row that counts many cases varies less than one that counts few."""
    if (units.counts is None and units.cell is None) or len(units) <= BUCKETS:
        return units.stratum, np.arange(len(units.inside))
    kinds = np.zeros(len(units), np.int64) if units.counts is None else _step(units.counts.clip(1))
    if units.cell is not None:
        kinds = kinds * (int(units.cell.max()) + 1) + units.cell
    width = int(kinds.max()) + 1
    cells, cell = np.unique(units.stratum.astype(np.int64) * width + kinds, return_inverse=True)
    return narrow(cell), cells // width


def _leaders(units: Units, buckets: Array, shares: Array) -> Array:
    """Small strata of one shape share their replicate weights, as combined strata do in a survey's replicates."""
    shapes = np.column_stack([units.inside, _step(units.whole / units.inside), _step(units.fpc), buckets])
    order = np.lexsort(shapes.T)
    starts = np.flatnonzero(np.append(True, np.diff(shapes[order], axis=0).any(axis=1)))
    sizes = np.diff(starts, append=len(order))
    wanted = np.ceil(np.add.reduceat(shares[order], starts) * BUCKETS / buckets[order[starts]]).astype(np.int64)
    leader = np.empty(len(order), np.int64)
    leader[order] = order[starts.repeat(sizes) + positions_within(sizes) % wanted.clip(1).repeat(sizes)]
    return leader
