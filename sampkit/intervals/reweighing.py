"""Figures under many weightings of the same units, which are rows or groups of them.

Each summary is first added up by unit. Any number of weightings is then one matrix product.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.errors import Undefined
from sampkit.metrics.metric import Summaries
from sampkit.metrics.models import Measure, Observed, Subset
from sampkit.metrics.summaries import Contributions, S, weighted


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
        else:
            from scipy.sparse import csr_array

            entries = np.concatenate([np.ones(found.rows) if each is None else each for each in amounts])
            places = np.concatenate([np.broadcast_to(term.places, found.rows) for term in found.terms])
            self._matrix = csr_array((entries, (places, np.tile(units, len(amounts)))), (size, count))

    def under(self, unit_weights: Array) -> S:
        """A summary for each row of weights."""
        if isinstance(self._matrix, np.ndarray):
            totals = np.einsum("bu,tu->bt", unit_weights, self._matrix)
        else:
            totals = np.ascontiguousarray((self._matrix @ unit_weights.T).T)
        return replace(self.blank, totals=totals.reshape(len(unit_weights), *self.blank.totals.shape))


class _ByUnit(Summaries):
    """One input's totals by unit. They are kept for all weightings."""

    def __init__(self, observed: Observed, units: Array, count: int) -> None:
        super().__init__(observed.rows)
        self._weights, self._units, self._count = observed.weights, units, count
        self.size = 0  # of its summaries, in all

    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> Any:
        found = summariser(self.rows, *arguments)
        self.size += found.blank.totals.size
        return UnitTotals(found, self._weights, self._units, self._count)


class _Reweighed(Summaries):
    def __init__(self, by_unit: _ByUnit, unit_weights: Array) -> None:
        super().__init__(by_unit.rows)
        self._by_unit, self._unit_weights = by_unit, unit_weights

    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> S:
        totals: Any = self._by_unit.of(summariser, *arguments)
        summary: S = totals.under(self._unit_weights)
        return summary


class Reweighing:
    """`units` gives each row of the subset its unit, of which there are `count`."""

    def __init__(self, subset: Subset, measures: Sequence[Measure], units: Array, count: int) -> None:
        self._measures = measures
        self._by_unit = [[_ByUnit(each, units, count) for each in model] for model in subset.observed]
        self.values(np.ones((1, count)))  # makes the totals now, so that threads only read them
        self.size = max(count, *(each.size for model in self._by_unit for each in model))

    def values(self, unit_weights: Array) -> Array:
        """A measures x weightings table, NaN where undefined."""
        summaries = [[_Reweighed(each, unit_weights) for each in model] for model in self._by_unit]
        values = np.full((len(self._measures), len(unit_weights)), np.nan)
        for row, measure in zip(values, self._measures):
            with suppress(Undefined):
                row[:] = measure.value(summaries)
        return values
