"""Figures under many weightings of the same units.

Each summary is first added up by unit. Any number of weightings is then one matrix product.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic

import numpy as np

from sampkit.core.arrays import Array, spans
from sampkit.core.errors import Undefined
from sampkit.core.executor import ordered_map
from sampkit.core.host import progress
from sampkit.intervals.binning import binned
from sampkit.metrics.metric import Rows, Summaries
from sampkit.metrics.models import Observed, Subset
from sampkit.metrics.summaries import Contributions, S, weighted

Figure = Callable[[Sequence[Sequence[Summaries]]], Array]  # of the summaries by model, then by input
Weightings = Callable[[int, int], Array]  # the units' weights in each of a range of resamples

_CELLS_A_BATCH = 1 << 18
_ROWS_A_MATRIX = 1 << 21  # making one takes 40 bytes a row


class UnitTotals(Generic[S]):
    """What each unit adds to a summary."""

    def __init__(self, found: Contributions[S], weights: Array | None, units: Array, count: int) -> None:
        self.blank, size = found.blank, found.blank.totals.size
        amounts = [weighted(term.amounts, weights) for term in found.terms]
        self._matrix: Any  # totals x units
        if all(isinstance(term.places, int) for term in found.terms):
            self._matrix = np.zeros((size, count))
            for term, each in zip(found.terms, amounts):
                self._matrix[term.places] += np.bincount(units, each, count)
            return
        from scipy.sparse import csr_array

        self._matrix = csr_array((size, count))
        for term, each in zip(found.terms, amounts):
            places = np.broadcast_to(term.places, found.rows)
            values = np.broadcast_to(1.0 if each is None else each, found.rows)
            for some in (slice(*span) for span in spans(found.rows, _ROWS_A_MATRIX)):
                self._matrix += csr_array((values[some].copy(), (places[some], units[some])), (size, count))

    def under(self, unit_weights: Array) -> S:
        """A summary for each row of weights. Not by BLAS, whose last digit depends on its thread count."""
        if isinstance(self._matrix, np.ndarray):
            totals = np.einsum("bu,tu->bt", unit_weights, self._matrix)
        else:
            totals = np.ascontiguousarray((self._matrix @ unit_weights.T).T)
        return replace(self.blank, totals=totals.reshape(len(unit_weights), *self.blank.totals.shape))


class _ByUnit(Summaries):
    """One input's totals by unit, kept for all weightings. Each imagined row is a further unit, of the mean weight."""

    def __init__(self, observed: Observed, units: Array, count: int, quantiles: Sequence[float] | None) -> None:
        rows, weights = observed.rows, observed.weights
        imagined = None if quantiles is None else rows.imagined()
        self.seen, self.extra = rows, 0 if imagined is None else len(imagined)
        if imagined is not None:
            rows, units = rows.concat(imagined), np.append(units, count + np.arange(self.extra, dtype=units.dtype))
            weights = None if weights is None else np.append(weights, np.full(self.extra, weights.mean()))
        super().__init__(rows)
        self._weights, self._units, self.count, self._quantiles = weights, units, count + self.extra, quantiles
        self.size = 0  # of its summaries, in all

    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> Any:
        found = summariser(self.rows, *arguments)
        if self._quantiles is not None:
            found = binned(found, self._weights, self._quantiles)
        self.size += found.blank.totals.size
        return UnitTotals(found, self._weights, self._units, self.count)


class _Reweighed(Summaries):
    def __init__(self, by_unit: _ByUnit, unit_weights: Array) -> None:
        super().__init__(by_unit.rows)
        self._by_unit, self._unit_weights = by_unit, unit_weights

    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> S:
        totals: Any = self._by_unit.of(summariser, *arguments)
        summary: S = totals.under(self._unit_weights[:, : self._by_unit.count])
        return summary


class Reweighing:
    """`units` gives each row of the subset its unit, of which there are `count`.

    With `quantiles`, the inputs get their imagined rows, and distinct values are put in bins that are fine near these
    shares and near the ends. Without, every weighting is exact.
    """

    def __init__(self, subset: Subset, units: Array, count: int, quantiles: Sequence[float] | None = None) -> None:
        self._rows, self._count = len(subset), count
        self._by_unit = [[_ByUnit(each, units, count, quantiles) for each in model] for model in subset.observed]

    def summaries(self, unit_weights: Array) -> list[list[Summaries]]:
        """With no weight on the imagined rows."""
        extra = max(each.extra for model in self._by_unit for each in model)
        padded = unit_weights
        if extra:
            padded = np.zeros((len(unit_weights), self._count + extra), order="F")  # as a sparse product takes it
            padded[:, : self._count] = unit_weights
        return [[_Reweighed(each, padded) for each in model] for model in self._by_unit]

    def as_observed(self) -> list[list[Summaries]]:
        return self.summaries(np.ones((1, self._count)))

    def with_imagined(self, copies_of: Callable[[Rows], Array]) -> list[list[Summaries]]:
        """A weighting for each imagined row: the rows as they are, and so many copies of it, at the same total."""

        def weights(each: _ByUnit) -> Array:
            copies = copies_of(each.seen) if each.extra else np.zeros(0)
            added = np.hstack([np.ones((each.extra, self._count)), np.diag(copies)])
            return np.asarray(added / (1 + copies / self._rows)[:, None])

        return [[_Reweighed(each, weights(each)) for each in model] for model in self._by_unit]

    def values(self, figures: Sequence[Figure], unit_weights: Array) -> Array:
        """A figures x weightings table, NaN where undefined."""
        summaries, values = self.summaries(unit_weights), np.full((len(figures), len(unit_weights)), np.nan)
        for row, figure in zip(values, figures):
            with suppress(Undefined), np.errstate(all="ignore"):
                row[:] = figure(summaries)
        return values

    def replicate(self, figures: Sequence[Figure], weightings: Weightings, count: int, step: int = 1) -> Array:
        """The same for many weightings, in batches that are multiples of `step`."""
        self.values(figures, np.ones((1, self._count)))  # makes the totals now, so that threads only read them
        size = max(self._count, *(each.size for model in self._by_unit for each in model))
        batches = list(spans(count, step * max(1, _CELLS_A_BATCH // size // step)))

        def of_batch(batch: tuple[int, int]) -> Array:
            return self.values(figures, weightings(*batch))

        results: Iterator[Array] = ordered_map(of_batch, batches) if len(batches) > 2 else map(of_batch, batches)
        return np.asarray(np.hstack(list(progress(results, "resampling", len(batches)))))
