"""Random weights for the units of a slice: the Bayesian bootstrap, within strata.

Each unit gets an exponential weight. Many units are dealt at random into a few thousand buckets, which then take their
place, so that a resample costs the same for any number of rows.
"""

import numpy as np

from sampkit.core.arrays import Array, positions_within, spans, starts_of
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
        units, self._draws, self._random_size = stage.units_of(rows), draws, stage.random_size
        unit_of_row = np.arange(len(units))
        if stage.unit_of_row is not None:
            units, unit_of_row = np.unique(units, return_inverse=True)
        strata, stratum = np.zeros(1, np.intp), np.zeros(len(units), np.intp)
        if stage.stratum_of_unit is not None:
            strata, stratum = np.unique(stage.stratum_of_unit[units], return_inverse=True)
        counts = np.ones(len(units)) if stage.counts is None else stage.counts[units]
        unit_weights = np.bincount(unit_of_row, weights)
        squares = (unit_weights / unit_weights.max()) ** 2 / counts  # each unit's due of the variance

        # Of each stratum: its units in the slice, and in all.
        self._inside, self._whole = np.bincount(stratum, counts), stage.stratum_sizes[strata]
        bucket_of_unit, self._per_stratum = _deal(stratum, squares, stage.counts is None, draws / "buckets")
        self.of_row, self.count, self.unit_of_row = (
            bucket_of_unit[unit_of_row],
            int(self._per_stratum.sum()),
            unit_of_row,
        )
        self._sizes = np.bincount(bucket_of_unit, counts)
        self._counts = None if stage.counts is None else self._sizes  # a bucket of like units gets a gamma weight
        self.units = float(counts.sum())

        unsampled = np.broadcast_to(stage.unsampled, len(stage.stratum_sizes))[strata]
        self.unsampled = float(unsampled.max())
        is_dealt = self._per_stratum < np.bincount(stratum)
        scales = np.sqrt(unsampled) * _spread_correction(np.where(is_dealt, self._per_stratum, self._whole))
        # Weights must not go below 0, so they get the strata's scales relative to each other, and figures the rest.
        self._scales = scales / (scales.max() or 1)
        self.widening = float(scales.max() * _spread_correction(self.units) / _spread_correction(self._whole.sum()))
        self.freedom = self._freedom(squares * unsampled[stratum], counts, self._whole[stratum])

    def _freedom(self, dues: Array, counts: Array, stratum_sizes: Array) -> float:
        """Satterthwaite's degrees of freedom: units less strata if all weigh the same, and fewer if some weigh more."""
        dues = dues / (dues.max() or 1)
        noise = (dues**2 / counts * stratum_sizes / np.maximum(stratum_sizes - 1, 1)).sum()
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
        is_probed = np.arange(self.count) % self.probes == np.arange(start, stop)[:, None]
        return self._scaled(self._within_strata(1 + is_probed / np.sqrt(1 if self._counts is None else self._counts)))

    def units_per_probe(self) -> Array:
        """For counts; else 1, since a bucket acts as one unit."""
        if self._counts is None:
            return np.ones(self.probes)
        probe = np.arange(self.count) % self.probes
        return np.asarray(np.bincount(probe, self._counts) / np.bincount(probe))

    def _within_strata(self, raw: Array, stratum_weights: Array | float = 1) -> Array:
        """Scaled so that each stratum keeps its number of units, times its weight."""
        means = np.add.reduceat(raw * self._sizes, starts_of(self._per_stratum), axis=1) / self._inside
        return np.asarray(raw * self._by_bucket(stratum_weights / means))

    def _scaled(self, weights: Array) -> Array:
        return weights if (self._scales == 1).all() else np.asarray(1 + self._by_bucket(self._scales) * (weights - 1))

    def _by_bucket(self, by_stratum: Array) -> Array:
        return by_stratum if len(self._inside) == 1 else np.repeat(by_stratum, self._per_stratum, axis=-1)


def _deal(stratum: Array, dues: Array, may_share: bool, draws: Draws) -> tuple[Array, Array]:
    """Each unit's bucket, and each stratum's number of buckets."""
    sizes = np.bincount(stratum)
    if len(stratum) <= MOST_BUCKETS or not may_share:
        order, buckets = np.argsort(stratum, kind="stable"), sizes
    else:
        shares = np.maximum(sizes / len(stratum), np.bincount(stratum, dues) / dues.sum())
        order, buckets = draws.order(len(stratum), stratum), np.ceil(shares * MOST_BUCKETS).astype(np.int64).clip(8)
        buckets = np.minimum(buckets, sizes)
    bucket_of_unit = np.empty(len(stratum), np.int32)
    bucket_of_unit[order] = np.repeat(starts_of(buckets), sizes) + positions_within(sizes) % np.repeat(buckets, sizes)
    return bucket_of_unit, buckets
