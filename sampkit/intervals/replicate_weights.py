"""The replicate weights of the Bayesian bootstrap: a Dirichlet draw in each stratum.

Under Dirichlet weights of total concentration A, the mean of n units has the variance s^2 (n - 1) / (n (A + 1)). The
design's is s^2 fpc / n, and the two are equal if A + 1 = (n - 1) / fpc. Plain rows get A = n, which is Rubin's
bootstrap, and so every variance comes out (n - 1) / (n + 1) times what it should be. Student's bound makes up for that.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from sampkit.core.arrays import Array, starts_of, tabulate
from sampkit.core.draws import Draws
from sampkit.core.executor import ordered_map
from sampkit.intervals.dealing import deal
from sampkit.intervals.units import Units

STREAM = 512  # So many resamples are drawn at a time.
_BUCKETS_KEPT = 40_000  # Streams are kept while their buckets add up to fewer, which is 160 MB.
_WORTH_THREADS = 100  # It counts buckets.
_LEAST_CONCENTRATION = 0.01  # Two units need 0, which puts all the weight on one. This gives 99% of that variance.


def shortfall(units: float) -> float:
    """The share of the due variance that Rubin's bootstrap gives."""
    return (max(units, 2) - 1) / (max(units, 2) + 1)


class ReplicateWeights:
    """A weight for each bucket of units in each resample. Their mean is 1."""

    def __init__(self, units: Units, resamples: int, draws: Draws) -> None:
        self._units, self.resamples, self._draws = units, resamples, draws
        self._dealt = dealt = deal(units, draws / "buckets")
        self.bucket_of_row, self.count = units.for_rows(dealt.bucket_of_unit), len(dealt.pattern)
        self.parameters = 1  # So many means are taken from the sample, each at the cost of a degree of freedom.
        self._whole, self._inside = units.whole[dealt.strata], units.inside[dealt.strata]
        variance = (units.fpc[dealt.strata] * shortfall(units.whole.sum())).clip(1e-30)
        concentration = self._whole / variance if units.has_random_size else (self._whole - 1) / variance - 1
        self._per_case = concentration.clip(_LEAST_CONCENTRATION) / self._whole
        self._cell_cases = np.add.reduceat(dealt.pattern, starts_of(dealt.buckets_in_cell))
        self.stratum_of_bucket = (
            np.arange(len(dealt.strata)).repeat(dealt.cells_in_stratum).repeat(dealt.buckets_in_cell)
        )

    def of(self, start: int, stop: int) -> Array:
        """A row for each of these resamples, which lie in one stream."""
        first = start // STREAM * STREAM
        stream = self._kept_streams[first] if first in self._kept_streams else self._drawn(first)
        return stream[start - first : stop - first]

    @cached_property
    def _kept_streams(self) -> dict[int, Array]:
        starts = range(0, self.resamples, STREAM)[: max(1, _BUCKETS_KEPT // self.count)]
        return dict(zip(starts, ordered_map(self._drawn, starts, None if self.count > _WORTH_THREADS else 1)))

    def _drawn(self, start: int) -> Array:
        generator, count = (self._draws / "weights" / start).generator(), min(STREAM, self.resamples - start)

        def gammas(shapes: Array) -> Array:
            if np.allclose(shapes, 1):  # These are the same, and three times as quick.
                return generator.standard_exponential((count, len(shapes)))
            return generator.standard_gamma(shapes, (count, len(shapes))) + 1e-300  # Small shapes can underflow.

        dealt, cases = self._dealt, self._cell_cases
        buckets, cells = dealt.buckets_in_cell, dealt.cells_in_stratum
        of_cell = self._per_case.repeat(cells) * cases
        # Fewer buckets than units need a lower concentration for the same variance.
        within = ((of_cell + 1) * (buckets - 1) / (dealt.units_in_cell - 1).clip(1) - 1).clip(_LEAST_CONCENTRATION)
        shares = gammas((within / cases.clip(1)).repeat(buckets) * dealt.pattern)
        cell_weights = gammas(of_cell)
        if self._units.has_random_size:
            cell_weights /= self._per_case.repeat(cells)
        else:  # A stratum keeps its size, of which the part in this slice varies.
            outside = gammas(self._per_case * (self._whole - self._inside)) * (self._whole > self._inside)
            totals = np.add.reduceat(cell_weights, starts_of(cells), axis=1) + outside
            cell_weights *= (self._whole / totals).repeat(cells, axis=1)
        shares *= (cell_weights / np.add.reduceat(shares, starts_of(buckets), axis=1)).repeat(buckets, axis=1)
        # A bucket may count no case. A product with a sparse matrix takes Fortran's order.
        return np.asfortranarray(shares / dealt.pattern.clip(1))

    @cached_property
    def _sizes(self) -> tuple[Array, Array]:
        """The units and the cases in each bucket."""
        units, counts = tabulate(self._dealt.bucket_of_unit, len(self._dealt.pattern)), self._units.counts
        return units, units if counts is None else np.bincount(self._dealt.bucket_of_unit, counts)

    def twins(self) -> sparse.csr_array:
        """For each bucket, the weights that add one more case of each of its units."""
        units, cases = self._sizes
        return sparse.diags_array(units / cases.clip(1)).tocsr()

    def mean_twins(self) -> sparse.csr_array:
        """For each stratum, the weights that add as much, spread evenly over it."""
        (units, cases), stratum = self._sizes, self.stratum_of_bucket
        each = np.bincount(stratum, units) / np.bincount(stratum) / np.bincount(stratum, cases)
        return sparse.csr_array((each[stratum], (stratum, np.arange(self.count))))

    def displaced(self, of_mean_twins: Array) -> tuple[Array, Array]:
        """A stratum's size is fixed, so an extra unit takes the place of others.

        From what the mean twins add to a figure, this gives what is taken out for one case and for one twin, by bucket.
        """
        units, stratum = self._sizes[0], self.stratum_of_bucket
        fixed = 0 if self._units.has_random_size else self._inside / self._whole
        per_case = (fixed * of_mean_twins * np.bincount(stratum) / np.bincount(stratum, units))[stratum]
        return per_case, per_case * units

    def of_whole_buckets(self, moves: Array) -> Array:
        """A twin is of a whole unit, even where the rows of one lie in several buckets."""
        return moves

    @cached_property
    def spreads(self) -> Array:
        """For each bucket, the root of its finite-population correction."""
        return np.asarray(np.sqrt(self._units.fpc[self._dealt.strata])[self.stratum_of_bucket])
