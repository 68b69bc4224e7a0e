"""Fewer distinct values for resampling, so that a resample's cost does not grow with the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sampkit.core.arrays import Array
from sampkit.metrics.summaries import Contributions, S, Term
from sampkit.metrics.tallies import Pairs, Tally

_MOST_VALUES = 400
_GRID = 64
_GROWTH = 1.15  # from one bin's width to the next


def binned(found: Contributions[S], weights: Array | None, quantiles: Sequence[float]) -> Contributions[S]:
    """A tally whose bins hold single values at each class's ends and at the quantiles, and widen from there."""
    tally = found.blank
    if isinstance(tally, Pairs) and len(tally.values) > _GRID**2:
        return _on_a_grid(found, tally)
    if not isinstance(tally, Tally) or not tally.is_ordered or len(tally.values) <= _MOST_VALUES:
        return found
    values = len(tally.values)
    starts = np.unique([0, *(start for row in found.summary(weights).totals for start in _starts(row, quantiles))])
    starts = starts[starts < values]
    sizes = np.diff(starts, append=values)
    bin_of_value = np.repeat(np.arange(len(starts), dtype=np.int32), sizes)
    new_place = (np.arange(len(tally.totals), dtype=np.int32)[:, None] * len(starts) + bin_of_value).ravel()
    blank = replace(tally, totals=np.zeros((len(tally.totals), len(starts))), values=tally.values[starts + sizes // 2])
    return Contributions(blank, found.rows, [Term(new_place[term.places], term.amounts) for term in found.terms])


def _on_a_grid(found: Contributions[S], pairs: Pairs) -> Contributions[S]:
    x, y = (
        np.searchsorted(np.sort(each), each) * _GRID // len(each) for each in (pairs.values.real, pairs.values.imag)
    )
    cells, new_place = np.unique(x + 1j * y, return_inverse=True)
    blank = replace(found.blank, totals=np.zeros((1, len(cells))), values=cells)  # type: ignore[call-arg]
    return Contributions(blank, found.rows, [Term(new_place[term.places]) for term in found.terms])


def _starts(weights: Array, quantiles: Sequence[float]) -> Array:
    """The places at which one class's bins start."""
    present = np.flatnonzero(weights)
    if not len(present):
        return present
    running = np.cumsum(weights[present])
    anchors = np.searchsorted(running, running[-1] * np.array([0, *quantiles, 1]))
    steps = np.append(0, _GROWTH ** np.arange(np.log(len(present)) / np.log(_GROWTH))).astype(np.int64)
    ranks = (anchors[:, None] + np.append(-steps, steps)).ravel().clip(0, len(present) - 1)
    return np.append(present[ranks], present[-1] + 1)
