"""Summaries under many weightings of the same units.

Each summary is first added up by unit. Any number of weightings is then one matrix product.
"""

import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from sampkit.core.arrays import Array, spans
from sampkit.core.executor import ordered_map
from sampkit.core.host import progress
from sampkit.intervals.binning import Layout, Resolution, layout_of
from sampkit.metrics.metric import Summaries
from sampkit.metrics.models import CELLS_A_BATCH, Measure, Observed, Subset, values_of
from sampkit.metrics.summaries import Contributions, S, weighted
from sampkit.metrics.tallies import Tally

Summariser = Callable[..., Contributions[Any]]
Weightings = Any  # It is a dense or sparse matrix, with a row for each weighting and a column for each unit.

_ROWS_AT_A_TIME = 1 << 17
_MOST_DENSE_CELLS = 1 << 23
_DENSE_ADVANTAGE = 16  # A dense product does so many cells in the time of one sparse entry.


class UnitTotals:
    """What each unit adds to one summary. `units` has the unit of each row."""

    def __init__(
        self,
        found_in: Callable[[slice], Contributions[Any]],
        layout: Layout,
        weights: Array | None,
        units: Array,
        count: int,
    ) -> None:
        self.layout, self.size = layout, layout.blank.totals.size
        is_dense = count * self.size <= min(_MOST_DENSE_CELLS, _DENSE_ADVANTAGE * len(units))

        def of_shard(span: tuple[int, int]) -> Any:
            rows = slice(*span)
            own = units[rows].astype(np.intp)
            matrix = np.zeros((count, self.size)) if is_dense else sparse.csr_array((count, self.size))
            with np.errstate(all="ignore"):
                terms = layout.terms(found_in(rows))
            for places, amounts in terms:
                each = weighted(amounts, None if weights is None else weights[rows])
                each = np.broadcast_to(1.0, len(own)) if each is None else each.astype(np.float64, copy=False)
                if is_dense:
                    np.add.at(matrix.reshape(-1), own * self.size + places, each)
                else:
                    matrix += sparse.csr_array((each, (own, np.broadcast_to(places, own.shape))), matrix.shape)
            return matrix

        shards = list(spans(len(units), max(_ROWS_AT_A_TIME, count * self.size // 2 if is_dense else 0)))
        self._matrix: Any = reduce(operator.iadd, ordered_map(of_shard, shards))

    def under(self, weightings: Weightings) -> Array:
        return _product(weightings, self._matrix).reshape(-1, *self.layout.blank.totals.shape)

    def of_class_under(self, weightings: Weightings, code: int) -> Array:
        """With thousands of classes, one class's figure must not cost what all do."""
        cells = self._by_cell[:, code :: self.layout.blank.totals.shape[-1]]
        return _product(
            weightings, cells.toarray() if sparse.issparse(cells) and sparse.issparse(weightings) else cells
        )

    @cached_property
    def _by_cell(self) -> Any:
        return self._matrix.tocsc() if sparse.issparse(self._matrix) else self._matrix


def _product(left: Any, right: Any) -> Array:
    found = left @ right
    return np.ascontiguousarray(found.toarray() if sparse.issparse(found) else found)


class ByUnit:
    """One input's totals by unit, each made when a metric first asks for it."""

    def __init__(self, observed: Observed, units: Array, count: int, origin: "ByUnit | None" = None) -> None:
        """`units` has the unit of each row. Copies of the rows of an `origin` are summed in its cells."""
        self.observed, self._units, self.count, self._origin = observed, units, count, origin
        self._made: dict[Hashable, UnitTotals] = {}

    def totals(
        self, summariser: Summariser, arguments: tuple[Hashable, ...], resolution: Resolution | None
    ) -> UnitTotals:
        summary = (self._origin or self).observed.of(summariser, *arguments)
        key = summariser, arguments, resolution if isinstance(summary, Tally) else None
        if key not in self._made:
            origin = self._origin.totals(summariser, arguments, resolution) if self._origin else None
            self._made[key] = UnitTotals(
                lambda rows: summariser(self.observed.rows.take(rows), *arguments),
                origin.layout if origin else layout_of(summary, resolution),
                self.observed.weights,
                self._units,
                self.count,
            )
        return self._made[key]


class Reweighted(Summaries):
    """The summaries of some units under several weightings, added to those of `base` if there is one."""

    def __init__(
        self, units: ByUnit, weightings: Weightings, resolution: Resolution | None, base: Summaries | None = None
    ) -> None:
        super().__init__(base.rows if base else units.observed.rows)
        self._units, self._weightings, self._resolution, self._base = units, weightings, resolution, base
        self._last_class: tuple[Hashable, Array] | None = None
        self.cells = 0  # It counts those that were made for one weighting.

    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> S:
        by_unit = self._units.totals(summariser, arguments, self._resolution)
        totals = by_unit.under(self._weightings)
        if self._base:
            totals += self._base.of(summariser, *arguments).totals
        self.cells += by_unit.size
        summary: S = replace(by_unit.layout.blank, totals=totals)
        return summary

    def of_class(self, summariser: Callable[..., Contributions[S]], code: int) -> Array:
        if self._last_class is None or self._last_class[0] != (summariser, code):
            totals = self._units.totals(summariser, (), None).of_class_under(self._weightings, code)
            self._last_class = (
                (summariser, code),
                totals + self._base.of_class(summariser, code) if self._base else totals,
            )
        return self._last_class[1]


def reweighted_values(
    subset: Subset,
    units: Array,
    measures: Sequence[Measure],
    weightings: Callable[[int, int], Array],
    count: int,
    resolution: Resolution | None = None,
) -> Array:
    """A row for each measure, and a column for each of `count` weightings, which are asked for by their range."""
    width = weightings(0, 1).shape[1]
    measured = [each for each in measures if all(side.input is not None for side in each.sides)]
    inputs = {subset.read_by(side) for measure in measured for side in measure.sides}
    by_unit = {each: ByUnit(each, units, width) for each in inputs}

    def under(weights: Array) -> tuple[Array, int]:
        summaries = {each: Reweighted(own, weights, resolution) for each, own in by_unit.items()}
        values = np.full((len(measures), len(weights)), np.nan)
        for row, measure in zip(values, measures):
            if all(side.input is not None for side in measure.sides):
                row[:] = values_of(measure, [summaries[subset.read_by(side)] for side in measure.sides], len(weights))
        return values, sum(each.cells for each in summaries.values())

    cells = max(width, under(np.ones((1, width)))[1])  # This makes the totals, so that threads only read them.
    batches = list(spans(count, max(1, CELLS_A_BATCH // cells)))
    results = ordered_map(lambda batch: under(weightings(*batch))[0], batches)
    return np.hstack(list(progress(results, "resampling", len(batches))))
