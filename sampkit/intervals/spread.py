"""How a slice's figures move when its units are reweighed. Each table of values is made when it is first needed."""

import math
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from sampkit.core.arrays import Array, divide, spans
from sampkit.core.draws import Draws
from sampkit.intervals.bounds import Pull, fade_of, stretch_of
from sampkit.intervals.buckets import STREAM, Buckets
from sampkit.intervals.distances import lower_bound
from sampkit.intervals.reweighing import Figure, Reweighing
from sampkit.intervals.sampling import Sampling, Stage
from sampkit.metrics.metric import POSITIVE, Distance, Quantile, Rows, Summaries
from sampkit.metrics.models import Measure, Subset

AllSummaries = Sequence[Sequence[Summaries]]


class _StageSpread:
    def __init__(
        self, subset: Subset, stage: Stage, quantiles: Sequence[float], draws: Draws, inflation: float
    ) -> None:
        self.buckets = Buckets(stage, subset.rows, subset.weights, draws)
        self.reweighing = Reweighing(subset, self.buckets.of_row, self.buckets.count, quantiles)
        self.widening = self.buckets.widening * inflation**0.5

    def centres(self, figures: Sequence[Figure]) -> Array:
        """Their values with no reweighing, as a column. Binning may move them a little off the estimates."""
        return self.reweighing.values(figures, np.ones((1, self.buckets.count)))

    def deviations(self, figures: Sequence[Figure], resamples: int) -> Array:
        values = self.reweighing.replicate(figures, self.buckets.random_weights, resamples, STREAM)
        return np.asarray((values - self.centres(figures)) * self.widening)


class Spread:
    def __init__(
        self,
        subset: Subset,
        measures: Sequence[Measure],
        sampling: Sampling,
        resamples: int,
        draws: Draws,
        inflation: float,
    ) -> None:
        self._subset, self._measures, self._sampling, self.resamples = subset, measures, sampling, resamples
        self._draws, self._inflation = draws, inflation
        self._figures: list[Figure] = [measure.value for measure in measures]
        self._sizes: dict[type[Rows], tuple[Array, Array]] = {}
        self._counted: dict[tuple[int, int], Array | float] = {}
        self._moved: dict[Measure, Array] = {}
        self._places = {measure: place for place, measure in enumerate(measures)}

    @cached_property
    def _stages(self) -> list[_StageSpread]:
        quantiles = sorted({each.compute.share for each in self._measures if isinstance(each.compute, Quantile)})
        stages = filter(None, (self._sampling.first, self._sampling.second))
        return [
            _StageSpread(self._subset, stage, quantiles, self._draws / number, self._inflation)
            for number, stage in enumerate(stages, 1)
        ]

    @property
    def buckets(self) -> Buckets:
        return self._stages[0].buckets

    @property
    def fpc(self) -> float:
        """0 if the sample is the whole population, and 1 if it is a negligible share."""
        return min(1.0, sum(stage.buckets.fpc for stage in self._stages))

    def _deviations_of(self, figures: Sequence[Figure]) -> Array:
        return np.asarray(sum(stage.deviations(figures, self.resamples) for stage in self._stages))

    @cached_property
    def _deviations(self) -> Array:
        return self._deviations_of(self._figures)

    def deviations(self, measure: Measure) -> Array:
        """From the estimate, in each resample in which the figure is defined."""
        found: Array = self._deviations[self._places[measure]]
        return np.asarray(found[np.isfinite(found)])

    @cached_property
    def _influences(self) -> Array:
        first = self._stages[0]
        probed = first.reweighing.replicate(self._figures, self.buckets.probe_weights, self.buckets.probes)
        return np.asarray(np.nan_to_num(probed - first.centres(self._figures)))

    def influences(self, measure: Measure) -> Array:
        return np.asarray(self._influences[self._places[measure]])

    def pulls(self, measure: Measure, side: int, events: float) -> list[Pull]:
        """The strongest of the imagined rows, and a twin of the strongest unit that was seen."""
        pulls = [self.imagined_pull(measure, side, events)]
        per_probe = self.buckets.units_per_probe()
        if events and (furthest := (side * self.influences(measure) / np.sqrt(per_probe)).max()) > 0:
            units = float(per_probe.sum())
            if side > 0 and measure.metric.limits == POSITIVE and not measure.baseline:
                furthest *= max(map(stretch_of, self._rows(measure).unbounded_columns()), default=1)
            pulls.append(Pull(side * float(furthest) * (units + 1), units, float(self._fade(events))))
        return [pull for pull in pulls if pull]

    def _rows(self, measure: Measure) -> Rows:
        assert measure.input is not None
        return self._subset.models[measure.model].inputs[measure.input]

    def _fade(self, events: Array | float) -> Array:
        return np.asarray(fade_of(events) * self.fpc**0.5)

    def _mistakes(self, measure: Measure) -> Array | float:
        """For each imagined class, its rows with a mistake, or those without if they are fewer."""
        assert measure.input is not None
        if (key := (measure.model, measure.input)) not in self._counted:
            rows = self._rows(measure)
            wrong, classes, wanted = rows.mistakes(), rows.classes_of_rows(), rows.imagined_classes()
            self._counted[key] = np.inf
            if wrong is not None:
                counts = self._sampling.first.counts
                cells = classes.astype(np.int64) * 2 + wrong
                found = np.bincount(cells, None if counts is None else counts[self._subset.rows], 2 * wanted.max() + 2)
                self._counted[key] = found.reshape(-1, 2)[wanted].min(axis=1) / self._inflation
        return self._counted[key]

    @cached_property
    def _imagined(self) -> list[AllSummaries]:
        reweighing = self._stages[0].reweighing
        once, twice = (reweighing.with_imagined(partial(self._imagined_sizes, copies)) for copies in (1, 2))
        return [reweighing.as_observed(), once, twice]

    def _imagined_sizes(self, copies: int, rows: Rows) -> Array:
        """An imagined row weighs what a case of its own class does, however light or heavy the other classes are."""
        return np.asarray(copies * self._class_sizes(rows)[0].repeat(2))

    def _moves(self, measure: Measure) -> Array:
        """By one and by two copies, then by class, then for the worst and the best row."""
        if measure not in self._moved:
            centre, once, twice = (measure.alone(summaries) for summaries in self._imagined)
            self._moved[measure] = np.reshape([once - centre, twice - centre], (2, -1, 2))
        return self._moved[measure]

    def imagined_pull(self, measure: Measure, side: int, events: float = np.inf) -> Pull | None:
        rows = self._rows(measure)
        if rows.unbounded_columns():
            return None
        moves, evidence = self._moves(measure), np.minimum(events, self._mistakes(measure))
        if measure.baseline:  # one row, on which each model may do its worst or its best
            moves = (moves[:, :, :, None] - self._moves(measure.baseline)[:, :, None, :]).reshape(2, -1, 4)
            evidence = np.minimum(evidence, self._mistakes(measure.baseline))
        row_sizes, unit_sizes = self._class_sizes(rows)
        # A group that is wrong throughout cannot be ruled out until some errors show how they are spread.
        sizes = np.maximum(1, unit_sizes / row_sizes / (1 + evidence) ** 2) * self._inflation
        sizes, fades = (
            np.broadcast_to(each, moves.shape[1]).repeat(moves.shape[2]) for each in (sizes, self._fade(evidence))
        )
        return Pull.strongest(moves[0].ravel(), moves[1].ravel(), sizes, fades, side)

    @cached_property
    def _row_weights(self) -> tuple[Array, Array]:
        """In mean rows: what each row weighs, and what each of the cases that it counts does."""
        weights, counts = self._subset.weights, self._sampling.counts
        weights = np.ones(len(self._subset)) if weights is None else weights / weights.mean()
        return weights, weights if counts is None else weights / counts[self._subset.rows]

    def _class_sizes(self, rows: Rows) -> tuple[Array, Array]:
        """For each imagined class: the typical weight of one of its rows, and of its rows in one unit."""
        if type(rows) not in self._sizes:  # all models share the truth
            (weights, each), classes, wanted = self._row_weights, rows.classes_of_rows(), rows.imagined_classes()
            count = int(wanted.max()) + 1
            of_rows = of_units = _typical(classes, weights, each, count)
            if self.buckets.unit_of_row is not None:
                cells, cell = np.unique(self.buckets.unit_of_row * count + classes, return_inverse=True)
                totals = np.bincount(cell, weights)
                of_units = _typical(cells % count, totals, totals, count)
            self._sizes[type(rows)] = of_rows[wanted], of_units[wanted]
        return self._sizes[type(rows)]

    def effective_rows(self, measure: Measure) -> float:
        """How many independent rows would be as sure of the share of values below a quantile."""
        figure = partial(_share_up_to, measure, float(measure.value(self._subset.observed)))
        share, variance = float(self._stages[0].centres([figure])[0, 0]), float(self._deviations_of([figure]).var())
        weights, each = self._row_weights
        most = float(weights.sum() ** 2 / (weights * each).sum()) / self.fpc
        return min(share * (1 - share) / variance, most) if variance > 1e-24 else min(self.buckets.units, most)

    def lower_distance(self, measure: Measure, value: float, level: float) -> float:
        first, distance, model, place = self._stages[0], measure.compute, measure.model, measure.input
        assert isinstance(distance, Distance) and place is not None

        def gaps_under(batch: tuple[int, int]) -> Array:
            return distance.gaps(first.reweighing.summaries(self.buckets.random_weights(*batch))[model][place])

        observed = first.reweighing.as_observed()[model][place]
        gaps, widening = distance.gaps(observed), math.hypot(*(stage.widening for stage in self._stages))
        noise = widening * (np.vstack(list(map(gaps_under, spans(self.resamples, STREAM)))) - gaps)
        unseen = np.zeros(noise.shape)
        if distance.by_chance:  # a bin with no event shows none of the noise that it has
            weights, each = self._row_weights
            row_weight = (weights * each).mean() * (1 if self._subset.weights is None else self._subset.weights.mean())
            lacking = distance.by_chance(observed) * row_weight * self.fpc * self._inflation - noise.var(axis=0)
            unseen = (self._draws / "unseen").generator().normal(0, np.sqrt(lacking.clip(0)), noise.shape)

        def shrunk(shrink: float) -> tuple[float, Array]:
            return value * shrink, distance.size(shrink * gaps + noise + (1 - shrink) * unseen)

        return lower_bound(float(distance.size(gaps)[0]), shrunk, level)


def _typical(classes: Array, weights: Array, sizes: Array, count: int) -> Array:
    """The weighted mean size in each class. An absent class gets the largest."""
    means = divide(np.bincount(classes, weights * sizes, count), np.bincount(classes, weights, count))
    return np.asarray(np.nan_to_num(means, nan=np.nanmax(means)))


def _share_up_to(measure: Measure, value: float, summaries: AllSummaries) -> Array:
    assert isinstance(measure.compute, Quantile) and measure.input is not None
    tally = summaries[measure.model][measure.input].of(measure.compute.summariser)
    weights = tally.totals[..., 0, :]
    return divide(weights[..., tally.values <= value].sum(axis=-1), weights.sum(axis=-1))
