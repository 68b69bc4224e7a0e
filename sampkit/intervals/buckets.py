"""Random weights for the units of a slice: the Bayesian bootstrap, within strata.

Each unit gets an exponential weight. Many units are dealt at random into a few thousand buckets, which then take their
place, so that a resample costs the same for any number of rows.
"""

import numpy as np

from sampkit.core.arrays import Array, spans, starts_of, tabulate
from sampkit.core.draws import Draws
from sampkit.intervals.sampling import Stage

MOST_BUCKETS = 2048
STREAM = 64  # resamples that share a stream of draws, so that a figure's interval does not depend on the other figures
_MOST_PROBES = 256


def _spread_correction(units: Array | float) -> Array:
    """Exponential weights on n units give (n - 1) / (n + 1) of the variance that they should."""
    return np.asarray(np.sqrt((np.maximum(units, 2) + 1) / (np.maximum(units, 2) - 1)))


class Buckets:
    """The buckets are in the order of their strata."""

    def __init__(self, stage: Stage, rows: Array | slice, weights: Array | None, draws: Draws) -> None:
        self._draws, self._random_size = draws, stage.random_size
        self.unit_of_row: Array | None = None  # within the slice; None if each row is a unit
        units, unit_weights = rows, weights
        if stage.unit_of_row is not None:
            units, self.unit_of_row = np.unique(stage.unit_of_row[rows], return_inverse=True)
            unit_weights = np.bincount(self.unit_of_row, weights)
        size = len(range(stage.rows)[units]) if isinstance(units, slice) else len(units)
        strata = np.zeros(1, np.intp)
        stratum: Array = np.zeros(size, np.uint8)
        if stage.stratum_of_unit is not None:
            strata, stratum = np.unique(stage.stratum_of_unit[units], return_inverse=True)
        counts, sizes = None if stage.counts is None else stage.counts[units], tabulate(stratum, len(strata))

        # Of each stratum: its units in the slice and in all, their due of the variance, and how unevenly they share it.
        self._inside = sizes if counts is None else np.bincount(stratum, counts)
        self._whole, dues, squares = stage.stratum_sizes[strata], sizes, sizes
        if unit_weights is not None:
            each = (unit_weights / unit_weights.max()) ** 2 / (1 if counts is None else counts)
            dues, squares = (
                np.bincount(stratum, each),
                np.bincount(stratum, each**2 / (1 if counts is None else counts)),
            )

        bucket_of_unit, self._per_stratum = _deal(stratum, sizes, dues, counts is None, draws / "buckets")
        self.of_row = bucket_of_unit if self.unit_of_row is None else bucket_of_unit[self.unit_of_row]
        self.count, self.units = int(self._per_stratum.sum()), float(self._inside.sum())
        # A bucket of like units gets a gamma weight.
        self._counts = None if counts is None else np.bincount(bucket_of_unit, counts)
        self._sizes = tabulate(bucket_of_unit, self.count) if self._counts is None else self._counts

        fpc = np.broadcast_to(stage.fpc, len(stage.stratum_sizes))[strata]
        self.fpc = float(fpc.max())
        is_dealt = self._per_stratum < sizes
        scales = np.sqrt(fpc) * _spread_correction(np.where(is_dealt, self._per_stratum, self._whole))
        # Weights must not go below 0, so they get the strata's scales relative to each other, and figures the rest.
        self._scales = scales / (scales.max() or 1)
        self.widening = float(scales.max() * _spread_correction(self.units) / _spread_correction(self._whole.sum()))
        self.degrees_of_freedom = self._freedom(dues * fpc, squares * fpc**2)

    def _freedom(self, dues: Array, squares: Array) -> float:
        """Satterthwaite's degrees of freedom: units less strata if all weigh the same, and fewer if some weigh more."""
        noise = (squares * self._whole / np.maximum(self._whole - 1, 1)).sum()
        return float(max(1, min(dues.sum() ** 2 / (noise or 1), self.units - 1)))

    def random_weights(self, start: int, stop: int) -> Array:
        """A row for each of these resamples. `start` is a multiple of `STREAM`."""
        return np.vstack([self._of_stream(start + first, start + last) for first, last in spans(stop - start, STREAM)])

    def _of_stream(self, start: int, stop: int) -> Array:
        generator, shape = (self._draws / "weights" / start).generator(), (stop - start, self.count)
        if self._counts is None:
            raw = generator.standard_exponential(shape)
        else:
            raw = generator.standard_gamma(self._counts, shape) / self._counts
        return self._scaled(self._within_strata(raw, self._stratum_weights(generator, stop - start)))

    def _stratum_weights(self, generator: np.random.Generator, resamples: int) -> Array:
        """How a stratum's number of units in the slice would vary. A whole stratum of a fixed size does not."""
        shape = (resamples, len(self._inside))
        inside = generator.standard_gamma(self._inside, shape)
        if self._random_size:
            return np.asarray(inside / self._inside)
        outside = generator.standard_gamma(self._whole - self._inside, shape)
        return np.asarray(inside / (inside + outside) * self._whole / self._inside)

    @property
    def probes(self) -> int:
        return min(self.count, _MOST_PROBES)

    def probe_weights(self, start: int, stop: int) -> Array:
        """Each probe adds a copy of a few buckets, to show their influence; of counts, a standard deviation."""
        weights, probe = np.ones((stop - start, self.count)), np.arange(self.count) % self.probes
        probed = np.flatnonzero((start <= probe) & (probe < stop))
        weights[probe[probed] - start, probed] += 1 if self._counts is None else 1 / np.sqrt(self._counts[probed])
        return self._scaled(self._within_strata(weights))

    def units_per_probe(self) -> Array:
        """For counts; else 1, since a bucket acts as one unit."""
        if self._counts is None:
            return np.ones(self.probes)
        probe = np.arange(self.count) % self.probes
        return np.asarray(np.bincount(probe, self._counts) / np.bincount(probe))

    def _within_strata(self, raw: Array, stratum_weights: Array | float = 1) -> Array:
        """Scaled in place, so that each stratum keeps its number of units, times its weight."""
        totals = raw if self.count == self.units else raw * self._sizes  # mostly, a bucket is one unit
        means = np.add.reduceat(totals, starts_of(self._per_stratum), axis=1) / self._inside
        raw *= self._by_bucket(stratum_weights / means)
        return raw

    def _scaled(self, weights: Array) -> Array:
        return weights if (self._scales == 1).all() else np.asarray(1 + self._by_bucket(self._scales) * (weights - 1))

    def _by_bucket(self, by_stratum: Array) -> Array:
        return by_stratum if len(self._inside) == 1 else np.repeat(by_stratum, self._per_stratum, axis=-1)


def _deal(stratum: Array, sizes: Array, dues: Array, may_share: bool, draws: Draws) -> tuple[Array, Array]:
    """Each unit's bucket, and each stratum's number of buckets."""
    if len(stratum) <= MOST_BUCKETS or not may_share:
        order, buckets = np.argsort(stratum, kind="stable"), sizes
    else:
        shares = np.maximum(sizes / len(stratum), dues / dues.sum())
        order, buckets = draws.order(len(stratum), stratum), np.ceil(shares * MOST_BUCKETS).astype(np.int64).clip(8)
        buckets = np.minimum(buckets, sizes)
    bucket_of_unit, firsts, first_buckets = np.empty(len(stratum), np.int32), starts_of(sizes), starts_of(buckets)
    for start, stop in spans(len(order)):
        own = stratum[order[start:stop]] if len(sizes) > 1 else 0
        bucket_of_unit[order[start:stop]] = first_buckets[own] + (np.arange(start, stop) - firsts[own]) % buckets[own]
    return bucket_of_unit, buckets
