"""Splits with exact sizes: at random, at even steps, or from the top."""

from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.assignments import Assignment, Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.labels import Labels
from sampkit.designs import windows
from sampkit.designs.cutoffs import deal_at_random
from sampkit.designs.groups import place_groups
from sampkit.designs.population import Population
from sampkit.designs.quotas import apportion
from sampkit.designs.roles import GROUPS, STRATA, Roles
from sampkit.designs.split.split_design import SplitDesign, part_counts
from sampkit.designs.strata import deal, evenly, in_order, scatter, sizes_of


class RandomSplit(SplitDesign):
    """Deals each stratum's rows to the parts in the order of their draws, or places whole groups."""

    uses: ClassVar = (*STRATA, *GROUPS)

    def is_out_of_core(self, roles: Roles) -> bool:
        return not roles.has_groups

    def assign(self, population: Population, draws: Draws) -> Assignment:
        return split_at_random(population, part_counts(self.held_out(), population.rows), draws)


def split_at_random(population: Population, counts: list[int], draws: Draws) -> Assignment:
    rows, strata = population.rows, population.strata
    if groups := population.groups:
        _check_enough(groups, counts)
        return population.per_row(Stored(place_groups(groups, strata, [count / rows for count in counts], draws)))
    return deal_at_random(strata, _quotas(population, counts, draws), draws, population.passes)


class SystematicSplit(SplitDesign):
    """Holds out rows at even steps through each stratum, and takes test rows at even steps among those."""

    uses: ClassVar = STRATA

    def assign(self, population: Population, draws: Draws) -> Assignment:
        table = _quotas(population, part_counts(self.held_out(), population.rows), draws)
        part = np.zeros(population.rows, np.uint8)
        for index in range(1, table.shape[1]):
            pool, wanted = table[:, index - 1 :].sum(axis=1), table[:, index:].sum(axis=1)
            starts = (draws / "start" / index).below(pool.clip(1), 0, len(pool))
            part[part == index - 1] += evenly(pool, wanted, starts)
        return Stored(scatter(in_order(population.strata, population.rows), part))


class HeadSplit(SplitDesign):
    """Trains on the top of each stratum, or on the groups that appear first."""

    uses: ClassVar = (*STRATA, *GROUPS)

    def check_roles(self, roles: Roles) -> None:
        if roles.has_groups:
            roles.refuse(["strata"], "cannot be kept for whole groups under `method='head'`. Use `method='random'`")

    def assign(self, population: Population, draws: Draws) -> Assignment:
        population = population.with_groups_in_file_order()
        counts = part_counts(self.held_out(), population.rows)
        if groups := population.groups:
            _check_enough(groups, counts)
            cuts = windows.nearest_cuts(np.cumsum(groups.sizes), counts, "group")
            return population.per_row(Stored(np.repeat(np.arange(len(counts)), np.diff(cuts))))
        return Stored(deal(in_order(population.strata, population.rows), _quotas(population, counts, draws)))


def _quotas(population: Population, counts: list[int], draws: Draws) -> Array:
    return apportion(sizes_of(population.strata, population.rows), counts, draws / "quotas")


def _check_enough(groups: Labels, counts: list[int]) -> None:
    if len(groups) < len(counts):
        raise Error(f"{len(counts)} parts need as many groups, and `group` finds {len(groups)}. Use finer groups.")
