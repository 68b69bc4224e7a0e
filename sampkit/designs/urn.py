"""Drawing with replacement."""

from functools import cached_property

import numpy as np

from sampkit.core.arrays import Array, narrow, spans, starts_of
from sampkit.core.draws import Draws
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels
from sampkit.designs.quotas import refuse_too_many
from sampkit.designs.strata import in_order, scatter, sizes_of


@frozen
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
        """The copies of each unit."""
        sizes = sizes_of(self.strata, self.units)
        firsts, ends = starts_of(sizes), np.cumsum(self.counts)
        # Bytes stay in the cache. At 4 draws a unit or fewer, 250 copies have a chance below 1e-300.
        counter = np.uint8 if self.weights is None and (self.counts <= 4 * sizes).all() else np.int32
        copies = np.zeros(self.units, counter)
        for start, stop in spans(int(ends[-1]), 1 << 17):
            low, high = np.searchsorted(ends, [start, stop - 1], "right")
            # These draws are usually all in one stratum, and dividing by one number is fast.
            stratum: Array = np.array(low)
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
