"""A figure's replicates: the Bayesian bootstrap, with one pseudo-observation for each bound.

docs/uncertainty.md derives the method.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial

import numpy as np
from scipy import sparse

from sampkit.core.arrays import Array, spans, tabulate
from sampkit.core.draws import Draws
from sampkit.core.frozen import frozen
from sampkit.intervals.binning import Resolution
from sampkit.intervals.pseudo_observations import (
    Pool,
    chosen_rows,
    clump_sizes,
    weight_donors,
    with_other_predictions,
    with_other_truths,
)
from sampkit.intervals.replicate_weights import STREAM, ReplicateWeights
from sampkit.intervals.replicates import Replicates
from sampkit.intervals.unit_totals import ByUnit, Reweighted, Weightings
from sampkit.intervals.units import Units
from sampkit.metrics.measurements import Measurements
from sampkit.metrics.metric import Quantile, Rows, Summaries
from sampkit.metrics.models import CELLS_A_BATCH, Measure, Observed, Subset, values_of

_BATCHES_KEPT = 48  # Both bounds, and the figures of one summary, share its resamples. Each batch takes up to 2 MB.
_ROUNDING = 1e-12  # A change below this share of a figure is only that of rounding.

Pooling = Callable[[Sequence[Rows], Array, Array], Pool | None]


@frozen
class _Copies:
    buckets: Array
    by_unit: Sequence[ByUnit]  # Each copy is a unit.
    multiples: Array
    clump_sizes: Array


def _resampled(weights: ReplicateWeights, by_unit: ByUnit, resolution: Resolution, start: int, stop: int) -> Summaries:
    return Reweighted(by_unit, weights.of(start, stop), resolution)


class BayesianBootstrap:
    """`buckets` has the bucket of each of the subset's rows."""

    def __init__(
        self,
        subset: Subset,
        units: Units,
        weights: ReplicateWeights,
        buckets: Array,
        counts: Array | None,
        draws: Draws,
    ) -> None:
        self.subset, self.units, self.weights, self.buckets = subset, units, weights, buckets
        self.counts, self.draws = counts, draws
        self.by_unit = cache(partial(ByUnit, units=buckets, count=weights.count))
        self.resampled = lru_cache(_BATCHES_KEPT)(partial(_resampled, weights))
        self._copies: dict[tuple[tuple[Observed, ...], Pooling], _Copies | None] = {}

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Those of the units, unless they share too few buckets."""
        used = int(np.count_nonzero(tabulate(self.buckets, self.weights.count)))
        of_units = max(1, min(self.units.degrees_of_freedom, self.units.cases - self.fitted_means))
        return min(of_units, max(used - 1, 1) if used < len(self.units) else np.inf)

    @property
    def fitted_means(self) -> float:
        """The slice's share of those that matching takes from the sample."""
        return max(1, self.weights.parameters * len(self.subset) / len(self.weights.bucket_of_row))

    def figure(self, measure: Measure) -> "ResampledFigure":
        return ResampledFigure(self, measure)

    def copies(self, inputs: tuple[Observed, ...], pooling: Pooling) -> _Copies | None:
        if (inputs, pooling) not in self._copies:
            self._copies[inputs, pooling] = self._copied(inputs, pooling)
        return self._copies[inputs, pooling]

    def _copied(self, inputs: tuple[Observed, ...], pooling: Pooling) -> _Copies | None:
        pool = pooling([each.rows for each in inputs], *chosen_rows(inputs, self.draws / "copies"))
        if pool is None:
            return None
        weights, size, groups = inputs[0].weights, len(pool.originals), self.units.of_row
        weights = weights if weights is None or self.counts is None else weights / self.counts
        donors = weight_donors(inputs, pool, weights)
        buckets = self.buckets[donors]
        own = self.weights.spreads[buckets] * (1 if weights is None else weights[donors])
        by_unit = [
            ByUnit(Observed(rows, own, are_final=True), np.arange(size), size, self.by_unit(observed))
            for observed, rows in zip(inputs, pool.inputs)
        ]
        multiples = pool.multiples * (1 if self.counts is None else self.counts[pool.originals])
        return _Copies(
            buckets, by_unit, multiples, np.ones(size) if groups is None else clump_sizes(inputs[0].rows, pool, groups)
        )


class ResampledFigure:
    def __init__(self, bootstrap: BayesianBootstrap, measure: Measure) -> None:
        self._bootstrap, self._weights, self._measure = bootstrap, bootstrap.weights, measure
        self._inputs = tuple(map(bootstrap.subset.read_by, measure.sides))
        self._by_unit = [bootstrap.by_unit(each) for each in self._inputs]
        share = measure.compute.share if isinstance(measure.compute, Quantile) else None
        self._resolution = Resolution(share, is_fine=measure.baseline is not None)
        self.observed = [Reweighted(each, np.ones((1, each.count)), self._resolution) for each in self._by_unit]
        # Bins may move it a little off the estimate.
        self._centre = float(values_of(measure, self.observed, 1)[0])
        own = values_of(replace(measure, baseline=None), self.observed[:1], 1)[0]
        self._rounding = _ROUNDING * max(abs(self._centre), abs(own))
        self._copies_moves: dict[Pooling, Array] = {}
        self._batch = STREAM
        while self._batch > 16 and self._batch * self.observed[0].cells > CELLS_A_BATCH:
            self._batch //= 2

    def resamples(self) -> Iterator[Summaries]:
        """The model's summaries, in batches."""
        return (self._resampled(*span)[0] for span in spans(self._weights.resamples, self._batch))

    def _resampled(self, start: int, stop: int) -> list[Summaries]:
        return [self._bootstrap.resampled(each, self._resolution, start, stop) for each in self._by_unit]

    def deviations(self) -> Array:
        """Those of the resamples with no pseudo-observation."""
        return self._in_batches(self._weights.resamples, self._resampled)

    def replicates(self) -> Replicates:
        plain, bootstrap = self.deviations(), self._bootstrap
        generator = (bootstrap.draws / "pseudo-observations").generator()
        # These are exponential, and evenly spaced to lessen their noise.
        sizes = generator.permutation(-np.log((np.arange(len(plain)) + 0.5) / len(plain)))
        low, high = (self._with_furthest_copy(side, plain, sizes, generator) for side in (-1, 1))
        units = bootstrap.units.cases / bootstrap.fitted_means
        return Replicates(plain, low, high, bootstrap.degrees_of_freedom, units, self._twins, sizes)

    @cached_property
    def _displaced(self) -> tuple[Array, Array]:
        return self._weights.displaced(self._moves(self._by_unit, self._weights.mean_twins()))

    @cached_property
    def _twins(self) -> Array:
        """How far a twin of each unit moves the figure. Twins serve for unbounded values, and for groups."""
        rows, is_difference = self._inputs[0].rows, self._measure.baseline is not None
        compares_values = is_difference and isinstance(rows, Measurements) and not rows.are_labels()
        if self._bootstrap.units.of_row is None and self._copies(with_other_truths) and not compares_values:
            return np.zeros(1)
        moves = self._moves(self._by_unit, self._weights.twins()) - self._displaced[1]
        moves = self._rounded(self._weights.of_whole_buckets(moves * self._weights.spreads))
        return np.append(moves, -moves) if is_difference else moves  # Either model might have been the one to gain.

    def _with_furthest_copy(self, side: int, plain: Array, sizes: Array, generator: np.random.Generator) -> Array:
        """Copies have another truth, and in three cases may have another prediction.

        Two models' labels may agree by chance. A small class may never have been predicted. And a figure may not depend
        on the truth, unless strata that were taken whole make it certain.
        """
        measure, found = self._measure, [self._with_copies(with_other_truths, side, sizes, generator)]
        is_unmoved = found[0] is None and self._weights.spreads.all() and not self._twins.any()
        if (measure.baseline and self._inputs[0].rows.are_labels()) or measure.metric.averages_classes or is_unmoved:
            found.append(self._with_copies(with_other_predictions, side, sizes, generator))
        return np.asarray(side * np.max([side * each for each in (plain, *found) if each is not None], axis=0))

    def _with_copies(self, pooling: Pooling, side: int, sizes: Array, generator: np.random.Generator) -> Array | None:
        """The deviations with copies that are drawn in proportion to their moves. None if no copy moves that way."""
        if not (copies := self._copies(pooling)):
            return None
        displaced = (self._displaced[0] * self._weights.spreads)[copies.buckets]
        if pooling not in self._copies_moves:
            each_alone = sparse.eye_array(len(displaced), format="csr")
            self._copies_moves[pooling] = self._rounded(self._moves(copies.by_unit, each_alone) - displaced)
        chances = (side * self._copies_moves[pooling]).clip(0) * copies.multiples
        if not chances.any():
            return None
        # The more groups show what a bad one is like, the less need is there to suppose that a whole one fails.
        scales = np.maximum(1, copies.clump_sizes / (1 + np.count_nonzero(side * self._twins > 0)))
        extras = self._extras(chances, scales, sizes, generator)
        return np.asarray(self._with(copies, extras) - extras @ displaced)

    def _copies(self, pooling: Pooling) -> _Copies | None:
        return self._bootstrap.copies(self._inputs, pooling)

    def _extras(self, chances: Array, scales: Array, sizes: Array, generator: np.random.Generator) -> Weightings:
        """For each resample, the weights of its copies."""
        # A small class biases its own figure by about what half a row does, and biases add up in an average.
        each = max(1, self._inputs[0].rows.averaged_classes() // 2) if self._measure.metric.averages_classes else 1
        picks = generator.choice(len(chances), len(sizes) * each, p=chances / chances.sum())
        sizes = np.column_stack([sizes, generator.standard_exponential((len(sizes), each - 1))]).ravel()
        starts = np.arange(0, len(picks) + 1, each)
        return sparse.csr_array((sizes * scales[picks], picks, starts), (len(starts) - 1, len(chances)))

    def _with(self, copies: _Copies, extras: Weightings) -> Array:
        def summaries(start: int, stop: int) -> list[Summaries]:
            bases, some = self._resampled(start, stop), extras[start:stop]
            return [Reweighted(each, some, self._resolution, base) for each, base in zip(copies.by_unit, bases)]

        return self._in_batches(extras.shape[0], summaries)

    def _moves(self, by_unit: Sequence[ByUnit], additions: Weightings) -> Array:
        """How far each addition to the rows as they are moves the figure."""

        def summaries(start: int, stop: int) -> list[Summaries]:
            some = additions[start:stop]
            return [Reweighted(each, some, self._resolution, base) for each, base in zip(by_unit, self.observed)]

        return np.nan_to_num(self._in_batches(additions.shape[0], summaries), posinf=0, neginf=0)

    def _in_batches(self, count: int, summaries: Callable[[int, int], Sequence[Summaries]]) -> Array:
        values = [
            values_of(self._measure, summaries(start, stop), stop - start) for start, stop in spans(count, self._batch)
        ]
        return self._rounded(np.concatenate(values) - self._centre)

    def _rounded(self, changes: Array) -> Array:
        return np.where(np.abs(changes) <= self._rounding, 0, changes)
