"""The percentile and BCa intervals, for those who ask for them by name. They are too narrow with few events."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, tabulate
from sampkit.core.draws import Draws
from sampkit.core.labels import Labels
from sampkit.core.sorting import factorised
from sampkit.designs.bootstrap import MovingBlocks, Resampler
from sampkit.designs.population import Population
from sampkit.designs.urn import Urn
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.interval import Interval, NoInterval
from sampkit.intervals.replicates import Replicates
from sampkit.intervals.sampling import Sampling, Stage
from sampkit.intervals.unit_totals import reweighted_values
from sampkit.metrics.models import Measure, Subset

_NORMAL = NormalDist()
_MOST_LEFT_OUT = 1000  # Beyond this many units, the jackknife leaves out several at a time.


class _Resampling:
    """Draws with replacement: rows or whole groups, within strata, or moving blocks."""

    def __init__(self, stage: Stage, block: int | None, draws: Draws) -> None:
        if block:
            stage = Stage(stage.rows)
        self.stage, self._draws = stage, draws
        self._factor: Array | float = 1.0
        self._resampler: Resampler = Urn(stage.units, None, np.array([stage.units]))
        if block:
            self._resampler = MovingBlocks(block=block).resampler(Population(stage.rows), stage.rows, draws)
        elif stage.stratum_of_unit is not None:
            sizes = stage.stratum_sizes
            strata = Labels(stage.stratum_of_unit, pl.Series(np.arange(len(sizes))))
            # Drawing n from a stratum of n would shrink its variance by (n - 1) / n.
            drawn = np.maximum(sizes - 1, 1)
            self._resampler, self._factor = Urn(stage.units, strata, drawn), (sizes / drawn)[strata.codes]

    def weights(self, start: int, stop: int) -> Array:
        copies = [self._resampler.draw(self._draws / (number + 1)) for number in range(start, stop)]
        return np.asarray(np.array(copies) * self._factor)


class _Jackknife:
    """Leaves out one bunch of units at a time. The units of one bunch and stratum make a cell, and share a weight."""

    def __init__(self, stage: Stage, block: int) -> None:
        self.count, self._stage = min(-(-stage.units // block), _MOST_LEFT_OUT), stage
        keys = np.arange(stage.units) // block % self.count
        if stage.stratum_of_unit is not None:
            keys += stage.stratum_of_unit.astype(np.int64) * self.count
        cells, self.cell_of_unit = factorised(keys)
        self._strata, self._bunches = np.divmod(cells, self.count)
        self._sizes = tabulate(self.cell_of_unit, len(cells))

    def weights(self, start: int, stop: int) -> Array:
        """Within strata, the others make up for those that are left out."""
        is_out = self._bunches == np.arange(start, stop)[:, None]
        if self._stage.stratum_of_unit is None:
            return np.asarray(1.0 - is_out)
        shares = np.array([np.bincount(self._strata, row * self._sizes) / self._stage.stratum_sizes for row in is_out])
        return np.asarray(1.0 - is_out + shares[:, self._strata])


class ClassicIntervals:
    """The whole table is resampled and the slice read off it, so a slice's size varies as it would in a new sample."""

    def __init__(
        self, subset: Subset, measures: Sequence[Measure], sampling: Sampling, confidence: Confidence, draws: Draws
    ) -> None:
        resampling, self._confidence, self._left_out = (
            _Resampling(sampling.first, sampling.block, draws),
            confidence,
            {},
        )
        units = resampling.stage.units_of(subset.rows)
        resampled = reweighted_values(subset, units, measures, resampling.weights, confidence.resamples)
        self._replicates = dict(zip(measures, resampled))
        if confidence.interval == "bca":
            jackknife = _Jackknife(resampling.stage, sampling.block or 1)
            cells = jackknife.cell_of_unit[units]
            left_out = reweighted_values(subset, cells, measures, jackknife.weights, jackknife.count)
            self._left_out = dict(zip(measures, left_out))

    def of(self, measure: Measure, value: float) -> Interval:
        replicates, confidence = self._replicates[measure], self._confidence
        defined, notes = replicates[np.isfinite(replicates)], []
        if len(defined) < 2:
            raise NoInterval("the figure is undefined in nearly all resamples")
        if len(defined) < len(replicates):
            notes.append(f"{len(replicates) - len(defined)} of {len(replicates)} resamples undefined and left out")
        influence, tail = None, (1 - confidence.level) / 2
        if confidence.interval == "bca" and defined.min() < defined.max():
            left_out = self._left_out[measure]
            influence = (left_out - left_out[0]).mean() - (left_out - left_out[0])
            if not _bca_tails(value, defined, influence, [tail, 1 - tail]):
                influence = None
                notes.append("BCa is undefined here, so this is the percentile interval")

        def bounds(tail: float) -> tuple[float, float]:
            tails = [tail, 1 - tail]
            adjusted = None if influence is None else _bca_tails(value, defined, influence, tails)
            lower, upper = np.quantile(defined, adjusted or tails).tolist()
            return lower, upper

        deviations, se = np.nan_to_num(replicates - value), float(np.std(defined - defined[0], ddof=1))
        paired = Replicates(deviations, deviations, deviations)
        return Interval(bounds, se, "; ".join(notes) or None, lambda: paired, least_tail=1 / (len(defined) + 1))


def _bca_tails(estimate: float, replicates: Array, influence: Array, tails: list[float]) -> list[float] | None:
    gaps = replicates - estimate
    gaps[np.abs(gaps) <= 1e-9 * np.abs(gaps).mean()] = 0  # These would be ties but for rounding.
    below = float((1 - np.sign(gaps)).mean() / 2)
    largest = np.abs(influence).max()
    if not 0 < below < 1 or not 0 < largest < np.inf:
        return None
    influence = influence / largest
    acceleration = float((influence**3).sum() / (6 * (influence**2).sum() ** 1.5))
    bias = _NORMAL.inv_cdf(below)
    shifted = [bias + _NORMAL.inv_cdf(tail) for tail in tails]
    if any(acceleration * z >= 1 for z in shifted):
        return None
    return [_NORMAL.cdf(bias + z / (1 - acceleration * z)) for z in shifted]
