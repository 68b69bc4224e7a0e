"""Nested subsets of each fold's training rows, for a learning curve."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from sampkit.core import settings as read
from sampkit.core.arrays import Array, positions_within
from sampkit.core.assignments import Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.plans import TRAIN_SIZE, OnDemand, Parts, Plan, Round, chosen_rows
from sampkit.designs.population import Population

Size = int | Fraction


def read_sizes(value: Any, keyword: str) -> tuple[Size, ...]:
    given = read.several(lambda each, _: each)(value, keyword)
    words = [word for each in given for word in (each.split(",") if isinstance(each, str) else [each])]
    sizes = [read.size(word, keyword) for word in words]
    if len({type(size) for size in sizes}) > 1 or 0 in sizes:
        raise Error(f"`{keyword}` takes counts of rows or shares, not both, and none of 0. Write it like 10%,30%,100%.")
    return tuple(sorted(set(sizes)))


def with_train_sizes(plan: Plan, population: Population, sizes: Sequence[Size], draws: Draws) -> Plan:
    """All of the plan's folds at the first size, then all at the next."""
    if not sizes:
        return plan
    return replace(
        plan,
        rounds=OnDemand(partial(_round, plan, population, sizes, draws / "train sizes"), len(sizes) * len(plan.rounds)),
        shape={TRAIN_SIZE: len(sizes), **plan.shape},
        about_held_out={name: list(of_folds) * len(sizes) for name, of_folds in plan.about_held_out.items()},
        train_sizes=[size if isinstance(size, int) else float(size) for size in sizes],
    )


def _round(plan: Plan, population: Population, sizes: Sequence[Size], draws: Draws, index: int) -> Round:
    place, repeat = divmod(index, len(plan.rounds))
    folds = plan.rounds[repeat].resamples
    return Round([], OnDemand(partial(_parts, folds, population, sizes[place], draws / repeat), len(folds)))


def _parts(folds: Sequence[Parts], population: Population, size: Size, draws: Draws, fold: int) -> Parts:
    rows = chosen_rows(folds[fold]["train"], 0, population.rows)
    if size > len(rows):
        raise Error(f"`train_sizes`: fold {fold + 1} has only {len(rows):,} training rows. Give less, or shares.")
    turns, wanted = _turns(population, rows, draws / fold), size if isinstance(size, int) else round(size * len(rows))
    is_trained_on = np.zeros(population.rows, np.bool_)
    is_trained_on[rows] = turns <= np.sort(turns)[max(wanted, 1) - 1]
    return {**folds[fold], "train": Stored(is_trained_on)}


def _turns(population: Population, rows: Array, draws: Draws) -> Array:
    """The order in which these rows join the subset. Those of one group, key or time join together."""
    if population.times:
        return -population.times.ranks().at(rows).astype(np.int64)
    if population.keys:
        return draws.at(population.keys.at(rows))
    units = population.groups.codes[rows] if population.groups else rows
    _, firsts, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    strata = population.strata.codes[rows[firsts]] if population.strata else np.zeros(len(firsts), np.uint8)
    order, sizes = draws.order(len(firsts), strata), np.bincount(strata)
    # Each stratum is spread evenly over the turns, and has its first unit among the very first.
    within = positions_within(sizes)
    depths = np.where(within, within + (draws / "ties").uniform(0, len(order)), 0) / sizes.repeat(sizes)
    turns = np.empty(len(order), np.int64)
    turns[order[np.argsort(depths, kind="stable")]] = np.arange(len(order))
    return np.asarray(turns[unit_of_row])
