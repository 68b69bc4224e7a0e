"""The percentile and BCa intervals, from resamples that are drawn with replacement."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist

import numpy as np

from sampkit.core.arrays import Array, spans
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.estimates import Estimate
from sampkit.core.executor import ordered_map
from sampkit.core.host import progress
from sampkit.designs.bootstrap import MovingBlocks, Resampler
from sampkit.designs.population import Population
from sampkit.designs.urn import Urn
from sampkit.intervals.reweighing import Reweighing
from sampkit.metrics.models import Measure, Subset

_NORMAL = NormalDist()
_MOST_LEFT_OUT = 1000  # beyond this many units, the jackknife leaves out several at a time
_CELLS_A_BATCH = 1 << 18


@dataclass(frozen=True)
class Resampling:
    """How a table is resampled: by rows or whole groups, within strata, or in moving blocks."""

    units: Population
    unit_of_row: Array
    resampler: Resampler
    factor: Array | float  # by which each unit's copies are scaled
    block: int
    draws: Draws

    @staticmethod
    def of(population: Population, block: int | None, draws: Draws) -> "Resampling":
        units, factor = population.units(), 1.0
        resampler: Resampler = Urn(units.rows, None, np.array([units.rows]))
        if block:
            resampler = MovingBlocks(block=block).resampler(units, units.rows, draws)
        elif strata := units.strata:
            if (strata.sizes < 2).any():
                raise Error(
                    f"strata of one {'group' if population.groups else 'row'} say nothing about variance: "
                    f"{strata.listed(strata.sizes < 2)}. Use coarser strata (`bins` or `cuts` for numbers), or none."
                )
            # n draws from a stratum of n would shrink its variance by (n - 1) / n.
            resampler = Urn(units.rows, strata, strata.sizes - 1)
            factor = (strata.sizes / (strata.sizes - 1))[strata.codes]
        unit_of_row = population.groups.codes if population.groups else np.arange(population.rows)
        return Resampling(units, unit_of_row, resampler, factor, block or 1, draws)

    def weights(self, start: int, stop: int) -> Array:
        """Those of the units in each of some resamples."""
        copies = [self.resampler.draw(self.draws / (number + 1)) for number in range(start, stop)]
        return np.asarray(np.array(copies) * self.factor)

    def left_out_count(self) -> int:
        return min(-(-self.units.rows // self.block), _MOST_LEFT_OUT)

    def left_out_weights(self, start: int, stop: int) -> Array:
        """For the jackknife. Within strata, the others make up for those that are left out."""
        bunch = np.arange(self.units.rows) // self.block % self.left_out_count()
        is_out = bunch == np.arange(start, stop)[:, None]
        if not (strata := self.units.strata):
            return np.asarray(1.0 - is_out)
        shares = np.array([np.bincount(strata.codes, row) / strata.sizes for row in is_out])
        return np.asarray(1.0 - is_out + shares[:, strata.codes])


def replicate(reweighings: Sequence[Reweighing], weights: Callable[[int, int], Array], count: int) -> Array:
    """A reweighings x measures x count table."""
    batches = list(spans(count, max(1, _CELLS_A_BATCH // max(each.size for each in reweighings))))
    work = partial(_batch, reweighings, weights)
    results: Iterator[Array] = ordered_map(work, batches) if len(batches) > 1 else map(work, batches)
    return np.concatenate(list(progress(results, "resampling", len(batches))), axis=-1)


def _batch(reweighings: Sequence[Reweighing], weights: Callable[[int, int], Array], batch: tuple[int, int]) -> Array:
    unit_weights = weights(*batch)
    return np.array([each.values(unit_weights) for each in reweighings])


def resample(
    subsets: Sequence[Subset], measures: Sequence[Measure], resampling: Resampling, resamples: int, bca: bool
) -> tuple[Array, Array | None]:
    """The values in each resample and, for BCa, in each step of the jackknife: by subset, then by measure."""
    count = resampling.units.rows
    reweighings = [Reweighing(subset, measures, resampling.unit_of_row[subset.rows], count) for subset in subsets]
    replicates = replicate(reweighings, resampling.weights, resamples)
    return replicates, replicate(reweighings, resampling.left_out_weights, resampling.left_out_count()) if bca else None


def with_interval(estimate: Estimate, replicates: Array, level: float, left_out: Array | None = None) -> Estimate:
    """Percentile bounds or, given the jackknife's values, BCa bounds."""
    defined = replicates[np.isfinite(replicates)]
    if estimate.value is None:
        return estimate
    tails, value = [(1 - level) / 2, (1 + level) / 2], estimate.value
    if len(defined) < len(replicates):
        estimate = estimate.noted(
            f"{len(replicates) - len(defined)} of {len(replicates)} resamples undefined and left out"
        )
    if len(defined) < 2:
        return estimate
    if left_out is not None and defined.min() < defined.max():
        left_out = left_out - left_out[0]
        if adjusted := _bca_tails(value, defined, left_out.mean() - left_out, tails):
            tails = adjusted
        else:
            estimate = estimate.noted("BCa is undefined here, so this is the percentile interval")
    lower, upper = np.quantile(defined, tails).tolist()
    se = float(np.std(defined - defined[0], ddof=1)) if estimate.se is None else estimate.se
    return replace(estimate, lower=lower, upper=upper, se=se)


def _bca_tails(estimate: float, replicates: Array, influence: Array, tails: list[float]) -> list[float] | None:
    gaps = replicates - estimate
    gaps[np.abs(gaps) <= 1e-9 * np.abs(gaps).mean()] = 0  # ties, but for rounding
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
