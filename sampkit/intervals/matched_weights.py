"""Replicate weights that are matched to the population again in every resample."""

from functools import cached_property

import numpy as np
from scipy import sparse

from sampkit.core.arrays import Array, tabulate
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.intervals.raking import Margins, additive_fit
from sampkit.intervals.replicate_weights import ReplicateWeights
from sampkit.intervals.units import Units

_MOST_PIECES = 100_000
_TOLERANCE = 1e-5  # That is far below the noise of resampling.


class MatchedWeights(ReplicateWeights):
    """Its buckets are the pieces of the dealt ones that lie in one cell. Only groups of rows make several pieces."""

    def __init__(self, units: Units, resamples: int, draws: Draws, margins: Margins, weights: Array) -> None:
        super().__init__(units, resamples, draws)
        keys = self.bucket_of_row.astype(np.int64) * margins.cells + margins.cell_of_row
        pieces, self.bucket_of_row = np.unique(keys, return_inverse=True)
        if len(pieces) > _MOST_PIECES:
            raise Error(
                f"`match`: {margins.cells:,} combinations are too many to resample. Match fewer columns, or bands."
            )
        self._whole_bucket, self._cell = np.divmod(pieces, margins.cells)
        self.count, self.parameters, self._margins = len(pieces), margins.parameters, margins
        self._masses = np.bincount(self.bucket_of_row, weights)
        self._cases = (
            tabulate(self.bucket_of_row, self.count)
            if units.counts is None
            else np.bincount(self.bucket_of_row, units.counts)
        )

    def _drawn(self, start: int) -> Array:
        weights = super()._drawn(start)[:, self._whole_bucket]
        to_cells = sparse.csr_array((self._masses, (np.arange(self.count), self._cell)))
        weights *= self._margins.factors(weights @ to_cells, _TOLERANCE)[:, self._cell]
        return np.asfortranarray(weights)

    @cached_property
    def _twin_weights(self) -> Array:
        return np.asarray(super().twins().diagonal()[self._whole_bucket])

    def twins(self) -> sparse.csr_array:
        return sparse.diags_array(self._twin_weights).tocsr()

    def mean_twins(self) -> sparse.csr_array:
        return self.twins()

    def displaced(self, of_mean_twins: Array) -> tuple[Array, Array]:
        """The margins are fixed, so an extra unit takes the place of what they predict of it."""
        groupings = [levels[self._cell] for levels in self._margins.levels]
        if not self._units.has_random_size:
            groupings.append(self.stratum_of_bucket[self._whole_bucket])
        added = self._masses * self._twin_weights
        per_twin = added * additive_fit(of_mean_twins / added.clip(1e-300), self._masses, groupings)
        return per_twin / (self._cases * self._twin_weights).clip(1e-300), per_twin

    def of_whole_buckets(self, moves: Array) -> Array:
        return np.bincount(self._whole_bucket, moves)

    @cached_property
    def spreads(self) -> Array:
        return np.asarray(np.sqrt(self._units.fpc[self._dealt.strata])[self.stratum_of_bucket[self._whole_bucket]])
