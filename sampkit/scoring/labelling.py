"""The sample to label that estimates a model's metrics best.

The scores are cut into strata. Each gets rows by how much its unknown truths would move the metrics, if the model's
probabilities were right (Neyman's allocation), and a part by its size alone, in case they are not.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import polars as pl

from sampkit.core import settings as read
from sampkit.core.arrays import Array, tabulate
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.executor import in_spans
from sampkit.core.labels import Labels, recode
from sampkit.core.plans import Selection
from sampkit.core.settings import Names, required, setting
from sampkit.core.sorting import places_in
from sampkit.core.text import shortest_decimal
from sampkit.designs.population import Population
from sampkit.designs.quotas import allocate
from sampkit.designs.roles import Roles
from sampkit.designs.sample.random import SimpleRandom
from sampkit.evaluation.estimation import figure_of
from sampkit.intervals.influence import influence_values
from sampkit.metrics.catalog import find_metric, measures_for
from sampkit.metrics.models import Subset
from sampkit.metrics.scores import Scores
from sampkit.scoring.load_classes import model_of_scores
from sampkit.scoring.thresholds import at_threshold

_PROPORTIONAL = 0.3
_MOST_STRATA, _ROWS_A_STRATUM, _LEAST_ROWS = 12, 50, 10
_STEPS = 128  # The scores are first cut at so many quantiles, and at as many even steps.


class LabellingSample(SimpleRandom):
    estimate: Names = setting(read.several(read.text), ())
    prob: str = required(read.column, "the model's probabilities")
    threshold: float = setting(read.level, 0.5)

    sizes: ClassVar = ("n", "p")
    uses: ClassVar = ()

    def check(self) -> None:
        self.refuse(
            ["per_stratum", "margin", "allocation", "min_per_stratum", "replace"], "does not apply to `estimate`"
        )
        super().check()
        object.__setattr__(self, "add_weights", True)

    def spread_column(self) -> tuple[str, str]:
        return self.prob, "prob"

    def is_out_of_core(self, roles: Roles) -> bool:
        return False

    def assign(self, population: Population, draws: Draws) -> Selection:
        scores, total = population.spread, self.total(population.rows, "row")
        assert scores is not None
        if scores.min() < 0 or scores.max() > 1:
            raise Error(f"`prob`: {quoted(self.prob)} has scores outside 0..1. Give probabilities, or use `strata`.")
        if total < 2 * _LEAST_ROWS:
            raise Error(f"`estimate` needs {counted(2 * _LEAST_ROWS, 'row')} or more for an interval. Ask for more.")
        quantiles = np.sort(scores)[np.arange(_STEPS) * len(scores) // _STEPS]
        edges = np.unique([*quantiles, *(np.arange(_STEPS) / _STEPS), self.threshold])
        lasts = np.nextafter(edges[1:], -1)
        bins = in_spans(lambda rows: places_in(lasts, scores[rows]).astype(np.uint16), len(scores))
        sizes = tabulate(bins, len(edges))
        used = np.flatnonzero(sizes)
        starts, sizes = edges[used], sizes[used]
        shares = self._shares(np.maximum(tabulate(bins, len(edges), scores)[used] / sizes, starts), sizes)
        firsts = self._first_bins(starts, shares, total)
        names = pl.Series([f"from {shortest_decimal(start)}" for start in starts[firsts].tolist()])
        strata = Labels(recode(bins, np.searchsorted(used[firsts[1:]], np.arange(len(edges)), "right")), names)
        due = np.rint(np.add.reduceat(shares, firsts) * 2**20).astype(np.int64).clip(1)
        counts = allocate(due, total, np.minimum(strata.sizes, _LEAST_ROWS), strata.sizes, draws / "quotas")
        design = _GivenCounts(n=total, add_weights=True, given_counts=counts)
        return design.assign(replace(population, strata=strata, spread=None), draws)

    def _shares(self, chances: Array, sizes: Array) -> Array:
        """Each bin's share of the sample. Every metric counts relative to its own variance in a random sample."""
        truth, weights = np.repeat([1, 0], len(sizes)), np.concatenate([sizes * chances, sizes * (1 - chances)])
        model = at_threshold(
            model_of_scores(self.prob, Scores(truth == 1, np.tile(chances, 2), ("0", "1"))), self.threshold
        )
        weights, variances = weights.clip(1e-9), np.zeros(len(sizes))
        subset = Subset.of([model], weights, slice(None))
        for name in (name for text in self.estimate for name in text.split(",")):
            measure = measures_for([model], 0, find_metric(name, "estimate"))[0]
            if measure.input is None:
                raise Error(f"`estimate`: {measure.name} needs {measure.metric.needs.source}. Name a metric of `prob`.")
            if np.isnan(figure_of(measure, subset)[0]):
                raise Error(f"`estimate`: {measure.name} is undefined at `threshold={self.threshold:g}`. Give another.")
            influences = influence_values(subset, measure) / weights
            if_positive, if_negative = influences.reshape(2, -1)
            variances += (
                chances * (1 - chances) * (if_positive - if_negative) ** 2 / ((weights * influences**2).sum() or 1)
            )
        best = sizes * np.sqrt(variances)
        best = best if best.any() else np.ones(len(sizes))  # Scores of 0 and 1 say nothing of where the errors lie.
        return np.asarray((1 - _PROPORTIONAL) * best / best.sum() + _PROPORTIONAL * sizes / sizes.sum())

    def _first_bins(self, starts: Array, shares: Array, total: int) -> Array:
        """Strata get about equal shares, and none lies across the threshold."""
        count = int(np.clip(total // _ROWS_A_STRATUM, 1, _MOST_STRATA))
        keys = np.floor((np.cumsum(shares) - shares / 2) * count) * 2 + (starts >= self.threshold)
        return np.flatnonzero(np.diff(keys, prepend=-1))


class _GivenCounts(SimpleRandom):
    given_counts: Array = setting(lambda counts, _: counts)

    def counts(self, units: Population, noun: str, draws: Draws) -> Array:
        return self.given_counts
