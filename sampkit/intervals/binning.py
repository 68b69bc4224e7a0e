"""Fewer distinct values for resampling, so that a resample's cost does not grow with the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sampkit.core.arrays import Array, code_type
from sampkit.core.frozen import frozen
from sampkit.core.sorting import places_in
from sampkit.metrics.summaries import Contributions, Summary, Term
from sampkit.metrics.tallies import Pairs, Tally, Tallying

_MOST_VALUES = 400  # Bins would number about as many.
_GROWTH = 1.15  # From one bin's width to the next, so no bin holds over 7% of a class.
_FINE_BINS = 256  # Similar models differ by less than a wide bin would blur.
_GRID = 64  # Ranks on such a grid keep their correlation to within 1 / 64 squared.


@dataclass(frozen=True)
class Resolution:
    """Bins hold single values at each class's ends and at the `quantile`, and widen from there."""

    quantile: float | None = None
    is_fine: bool = False


@frozen
class Layout:
    """The cells of one summary, for the contributions of any rows."""

    blank: Any
    cell_of: Callable[[Array], Array] | None = None  # It places a tally's values.

    def terms(self, found: Contributions[Any]) -> list[Term]:
        if self.cell_of is None:
            return list(found.like(self.blank).terms)
        width = len(self.blank.values)
        if isinstance(found, Tallying):  # It saves sorting them.
            return [Term(self.cell_of(found.values) + (0 if found.classes is None else found.classes * np.intp(width)))]
        cells = (np.arange(len(self.blank.totals))[:, None] * width + self.cell_of(found.blank.values)).ravel()
        return [Term(cells[term.places], term.amounts) for term in found.terms]


def layout_of(observed: Summary, resolution: Resolution | None) -> Layout:
    """Without a `resolution`, every value keeps its own cell."""
    if not isinstance(observed, Tally):
        return Layout(replace(observed, totals=np.zeros(observed.totals.shape)))
    values = observed.values
    if resolution and isinstance(observed, Pairs) and len(values) > _GRID**2:
        return _on_a_grid(observed)
    if resolution and observed.is_ordered and len(values) > _MOST_VALUES:
        starts = np.unique(np.concatenate([[0], *(_starts(row, resolution) for row in observed.totals)]))
        starts = starts[starts < len(values)]
    else:
        starts = np.arange(len(values))
    middles = starts + np.diff(starts, append=len(values)) // 2
    blank = replace(observed, totals=np.zeros((len(observed.totals), len(starts))), values=values[middles])
    edges = values[starts[1:]]
    if edges.dtype.kind != "f":
        return Layout(blank, lambda some: np.searchsorted(edges, some, "right"))
    return Layout(blank, lambda some: places_in(np.nextafter(edges, -np.inf), some).astype(np.intp, copy=False))


def _on_a_grid(pairs: Pairs) -> Layout:
    ranks = np.arange(1, _GRID) * len(pairs.values) // _GRID
    across, down = (np.sort(each)[ranks] for each in (pairs.values.real, pairs.values.imag))

    def cell_of(values: Array) -> Array:
        return np.searchsorted(across, values.real, "right") * _GRID + np.searchsorted(down, values.imag, "right")

    x, y = np.divmod(np.arange(_GRID**2), _GRID)
    return Layout(Pairs(np.zeros((1, _GRID**2)), x + 1j * y), cell_of)


def _starts(weights: Array, resolution: Resolution) -> Array:
    """The places at which one class's bins start."""
    ranks = np.cumsum(weights > 0, dtype=code_type(len(weights)))
    if not (count := int(ranks[-1])):
        return np.zeros(0, np.intp)
    anchors = [1, count]
    if resolution.quantile is not None:
        running = np.cumsum(weights)
        anchors.append(int(ranks[np.searchsorted(running, running[-1] * resolution.quantile)]))
    steps = np.append(0, _GROWTH ** np.arange(np.log(count) / np.log(_GROWTH))).astype(np.int64)
    wanted = np.add.outer(anchors, np.append(-steps, steps)).ravel()
    if resolution.is_fine:
        wanted = np.append(wanted, np.arange(_FINE_BINS) * count // _FINE_BINS)
    places = np.searchsorted(ranks, wanted.clip(1, count).astype(ranks.dtype))
    return np.append(places, places.max() + 1)
