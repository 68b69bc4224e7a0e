"""Independent random holdouts."""

from fractions import Fraction
from functools import partial

from sampkit.core import settings as read
from sampkit.core.assignments import Constant
from sampkit.core.draws import Draws
from sampkit.core.plans import NumberColumn, OnDemand, Plan, Round, Selection, parts_of
from sampkit.core.settings import setting
from sampkit.designs.cv.fold_design import PARTS, RandomFolds
from sampkit.designs.population import Population
from sampkit.designs.roles import Roles
from sampkit.designs.split.by_key import split_by_key
from sampkit.designs.split.by_rows import split_at_random
from sampkit.designs.split.split_design import part_counts


class Holdouts(RandomFolds):
    """Each fold is a new split, so a row may be held out several times, or never."""

    valid: int | Fraction = setting(read.size, Fraction(1, 5))

    def is_out_of_core(self, roles: Roles) -> bool:
        return not roles.has_groups

    def assign(self, population: Population, draws: Draws) -> Plan:
        rounds = OnDemand(partial(self._round, population, draws), self.folds * (self.repeats or 1))
        return Plan(rounds, PARTS, self.shape())

    def _round(self, population: Population, draws: Draws, index: int) -> Round:
        repeat, fold = index // self.folds + 1, index % self.folds + 1
        held_out, draws = {"valid": self.valid}, draws / repeat / fold
        if population.keys:
            part = split_by_key(population, held_out, draws)
        else:
            part = split_at_random(population, part_counts(held_out, population.rows), draws)
        added = {"fold": NumberColumn(Constant(fold)), **self.repeat_column(repeat)}
        return Round([Selection(part.equals(1), added)], [parts_of(part, PARTS)])
