"""Influence values: how far a figure moves, to first order, as each row gains weight."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from sampkit.core.arrays import Array, spans
from sampkit.intervals.binning import Layout, Resolution, layout_of
from sampkit.metrics.metric import Quantile, Summaries
from sampkit.metrics.models import CELLS_A_BATCH, Measure, Observed, Subset, values_of
from sampkit.metrics.summaries import Contributions, S, Term, weighted
from sampkit.metrics.tallies import Tally

_SMOOTH_STEP = 1e-6
_TALLY_STEP = 0.02  # A figure that is read off a tally moves in jumps, so the step must span some.
_STRETCHES = (1, 10, 100)  # Among many ties, only a longer step moves a median at all.


def influence_values(subset: Subset, measure: Measure) -> Array:
    """One for each row, its weight included. They add up to about 0."""
    with np.errstate(all="ignore"):
        own, *baseline = (_of_one_model(subset.read_by(side), replace(side, baseline=None)) for side in measure.sides)
    return np.asarray(own - sum(baseline))


class _Binned(Summaries):
    """Each summary in a few hundred cells. The terms that made it are kept."""

    def __init__(self, observed: Observed, resolution: Resolution) -> None:
        super().__init__(observed.rows)
        self._observed, self._resolution = observed, resolution
        self.terms: dict[Hashable, tuple[Layout, list[Term]]] = {}

    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> S:
        layout = layout_of(self._observed.of(summariser, *arguments), self._resolution)
        terms = layout.terms(summariser(self.rows, *arguments))
        self.terms[summariser, *arguments] = layout, terms
        summary: S = Contributions(layout.blank, len(self.rows), terms).summary(self._observed.weights)
        return summary


class _Nudged(Summaries):
    """Several copies of the summaries. In one of them, each copy has another cell raised."""

    def __init__(self, base: _Binned, key: Hashable, additions: Array) -> None:
        super().__init__(base.rows)
        self._base, self._key, self._additions = base, key, additions

    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> S:
        summary = self._base.of(summariser, *arguments)
        totals = np.repeat(summary.totals[None], len(self._additions), axis=0)
        if (summariser, *arguments) == self._key:
            totals += self._additions.reshape(totals.shape)
        return replace(summary, totals=totals)


def _of_one_model(observed: Observed, measure: Measure) -> Array:
    """A figure is a function of some totals, so a row's influence is their gradient times what it adds to them."""
    base = _Binned(observed, Resolution(measure.compute.share if isinstance(measure.compute, Quantile) else None))
    centre = values_of(measure, [_Nudged(base, None, np.zeros((1, 0)))], 1)[0]
    values, weights = np.zeros(len(observed.rows)), observed.weights
    for key, (layout, terms) in list(base.terms.items()):
        steps = _steps(layout.blank, terms, len(values), weights)
        for stretch in _STRETCHES if isinstance(layout.blank, Tally) else [1]:
            if (slopes := _slopes(measure, base, key, steps * stretch, centre)).any():
                break
        for places, amounts in terms:
            values += slopes[places] * (1 if amounts is None else amounts)
    values -= np.average(values, weights=weights)
    return np.asarray(weighted(values, weights))


def _slopes(measure: Measure, base: _Binned, key: Hashable, steps: Array, centre: float) -> Array:
    gradient = []
    for start, stop in spans(len(steps), max(1, CELLS_A_BATCH // len(steps))):
        nudged = _Nudged(base, key, np.eye(stop - start, len(steps), start) * steps)
        gradient.append((values_of(measure, [nudged], stop - start) - centre) / steps[start:stop])
    return np.nan_to_num(np.concatenate(gradient), posinf=0, neginf=0)


def _steps(blank: Any, terms: list[Term], rows: int, weights: Array | None) -> Array:
    sizes = [Term(places, None if amounts is None else np.abs(amounts)) for places, amounts in terms]
    masses = Contributions(blank, rows, sizes).summary(weights).totals.ravel()
    if isinstance(blank, Tally):
        lightest_class = min(each for each in masses.reshape(blank.totals.shape).sum(axis=-1).ravel() if each)
        return np.full(len(masses), _TALLY_STEP * lightest_class)
    return np.asarray(_SMOOTH_STEP * masses)
