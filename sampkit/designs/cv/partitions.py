"""Folds that hold out every row once."""

from fractions import Fraction
from functools import partial
from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array, code_type, starts_of
from sampkit.core.assignments import EVERY_ROW, Assignment, Lookup, Position, Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.labels import Labels
from sampkit.core.plans import Column, NumberColumn, OnDemand, Parts, Plan, Round, Selection
from sampkit.designs.cv.fold_design import PARTS, FoldDesign, RandomFolds
from sampkit.designs.groups import place_groups
from sampkit.designs.keys import parts_by_key
from sampkit.designs.population import Population
from sampkit.designs.roles import GROUPS, Roles
from sampkit.designs.strata import scatter, shuffled


class KFold(RandomFolds):
    def check(self) -> None:
        if self.folds == 1:
            raise Error("`folds=1` leaves nothing to train on. Give 2 or more, or use split.")

    def is_out_of_core(self, roles: Roles) -> bool:
        return bool(roles.key)

    def assign(self, population: Population, draws: Draws) -> Plan:
        _check_enough(population, self.folds)
        return Plan(
            OnDemand(partial(self._round, population, draws), self.repeats or 1), PARTS, self.shape(), is_partition=True
        )

    def _round(self, population: Population, draws: Draws, index: int) -> Round:
        return _partition(self._folds(population, draws / (index + 1)), self.folds, self.repeat_column(index + 1))

    def _folds(self, population: Population, draws: Draws) -> Assignment:
        rows, strata, folds = population.rows, population.strata, self.folds
        if population.keys:
            return parts_by_key(population.keys, population.passes, [Fraction(1, folds)] * folds, draws / "key")
        if population.groups:
            return population.per_row(Stored(place_groups(population.groups, strata, [1 / folds] * folds, draws)))
        return Stored(scatter(shuffled(strata, rows, draws), _round_robin(strata, rows, folds, draws / "turns")))


class LeaveOneOut(FoldDesign):
    """A fold for each row, or for each group."""

    uses: ClassVar = GROUPS
    why_not: ClassVar = dict.fromkeys(
        ["strata", "key"], "does not apply to `method='loo'`. To leave out whole units, use `group`"
    )

    def assign(self, population: Population, draws: Draws) -> Plan:
        folds = max(len(population.groups) if population.groups else population.rows, 2)
        _check_enough(population, folds)
        return Plan([_partition(population.per_row(Position()), folds, {})], PARTS, {"fold": folds}, is_partition=True)


def _check_enough(population: Population, folds: int) -> None:
    units, noun = (len(population.groups), "group") if population.groups else (population.rows, "row")
    if folds > units:
        remedy = f"Give `folds={units}` or less." if units > 1 else "There must be at least 2."
        raise Error(f"cannot make {folds} folds from {counted(units, noun)}. {remedy}")


def _partition(fold: Assignment, folds: int, tag: dict[str, Column]) -> Round:
    """From each row's fold, counted from 0."""
    listing = Selection(EVERY_ROW, {"fold": NumberColumn(Lookup(fold, np.arange(1, folds + 1))), **tag})
    return Round([listing], OnDemand(partial(_parts, fold), folds))


def _parts(fold: Assignment, held_out: int) -> Parts:
    return {"train": fold.differs_from(held_out), "valid": fold.equals(held_out)}


def _round_robin(strata: Labels | None, rows: int, folds: int, draws: Draws) -> Array:
    """Folds take turns along the strata. Where a stratum starts with a new lap, the order of turns is drawn anew:
    else a continuous column would give the same folds on every seed."""
    starts = starts_of(strata.sizes) if strata else np.zeros(1, np.int64)
    starts = starts[starts % folds == 0]
    turns = np.argsort(draws.bits(0, len(starts) * folds).reshape(-1, folds), axis=1)
    laps = -(-np.diff(starts, append=rows) // folds)
    return np.repeat(turns.astype(code_type(folds)), laps, axis=0).ravel()[:rows]
