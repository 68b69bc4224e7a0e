"""The sample with probability proportional to size, without replacement."""

from functools import partial
from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array, divide, starts_of, tabulate
from sampkit.core.assignments import Derived, Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.executor import in_spans
from sampkit.core.log import note, warn
from sampkit.designs.population import Population
from sampkit.designs.roles import STRATA, Roles
from sampkit.designs.sample.sample_design import Chosen
from sampkit.designs.sample.sized import SizedSample
from sampkit.designs.sample.weighted import check_available
from sampkit.designs.strata import shuffled, sizes_of

_CERTAIN = 1 - 1e-9  # The rest is rounding error.


class ProportionalToSize(SizedSample):
    """Lays each stratum's units end to end in random order, each as long as its chance, and takes steps of 1."""

    uses: ClassVar = (*STRATA, "cluster", "weight")
    why_not: ClassVar = {"replace": "does not apply to `method='pps'`. For weighted draws with it, drop `method`"}

    def check_roles(self, roles: Roles) -> None:
        super().check_roles(roles)
        if not roles.weight:
            raise Error("`method='pps'` needs `weight=...`, the column of sizes.")

    def choose(self, units: Population, noun: str, draws: Draws) -> Chosen:
        strata, sizes, counts = units.strata, units.weights, self.counts(units, noun, draws)
        assert sizes is not None
        codes = strata.codes if strata else np.zeros(units.rows, np.uint8)
        check_available(codes, sizes, counts, strata, noun)
        certain, chances = _chances(codes, sizes, counts)
        if certain.any():
            note(f"{counted(int(certain.sum()), noun)} large enough to be certain")
        if empty := int(np.count_nonzero(sizes == 0)):
            warn(f"{counted(empty, noun)} of size 0 had no chance, and the sample says nothing of them")
        order = shuffled(strata, units.rows, draws / "pps")
        steps = counts - np.bincount(codes[certain], minlength=len(counts))
        lengths = in_spans(lambda places: chances.take(order[places]), units.rows)
        is_taken = certain.copy()
        is_taken[order.compress(_stepped_on(lengths, sizes_of(strata, units.rows), steps, draws / "start"))] = True
        chances[certain] = 1
        return Chosen(Stored(is_taken), _Inverse(Stored(chances)), Stored(chances), certain)


class _Inverse(Derived):
    def apply(self, values: Array) -> Array:
        return divide(1, values)


def _chances(codes: Array, sizes: Array, counts: Array) -> tuple[Array, Array]:
    """Which units are certain, and the chances of the others. Setting some aside may make more of them certain."""
    certain = np.zeros(len(sizes), np.bool_)
    while True:
        left = counts - np.bincount(codes[certain], minlength=len(counts))
        per_size = np.nan_to_num(divide(left, tabulate(codes, len(counts), sizes)))
        chances = in_spans(partial(_times_own, sizes, per_size, codes), len(sizes))
        if chances.max() < _CERTAIN:
            return certain, chances
        certain |= chances >= _CERTAIN
        sizes = sizes * ~certain


def _times_own(sizes: Array, factors: Array, codes: Array, rows: slice) -> Array:
    return np.asarray(sizes[rows] * factors.take(codes[rows]))


def _stepped_on(chances: Array, sizes: Array, steps: Array, draws: Draws) -> Array:
    """For units that come stratum by stratum. Their chances are overwritten."""
    ends, firsts = np.cumsum(chances, out=chances), starts_of(sizes)

    def by_unit(of_strata: Array) -> Array:
        return np.repeat(of_strata, sizes) if len(sizes) > 1 else of_strata

    ends -= by_unit(np.where(firsts > 0, ends[firsts - 1], 0))
    # So that rounding cannot change the number of steps, each stratum ends exactly at its own.
    lasts = ends[firsts + sizes - 1]
    ends /= by_unit(np.where(lasts > 0, lasts, np.inf))
    ends *= by_unit(steps)
    ends -= by_unit(draws.uniform(0, len(sizes)))
    passed = np.ceil(ends, out=ends)
    passed += by_unit(starts_of(steps))
    return np.append(passed[0] > 0, passed[1:] > passed[:-1])
