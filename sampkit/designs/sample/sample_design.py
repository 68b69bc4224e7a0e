"""What all samples share: clusters, a second stage and weights. A design itself only chooses among units."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from sampkit.core import settings as read
from sampkit.core.arrays import MAX_ROWS, Array
from sampkit.core.assignments import Assignment, Constant, Derived, Lookup, Position, Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.core.plans import NumberColumn, Selection
from sampkit.core.settings import setting
from sampkit.designs.design import Design
from sampkit.designs.population import Population
from sampkit.designs.roles import Roles
from sampkit.designs.sample import design_columns
from sampkit.designs.strata import first_of_each, shuffled


@frozen
class Chosen:
    copies: Assignment  # Copies are counted for each unit.
    weights: Assignment | None = None  # Each copy stands for this many units of the input, if that is known.
    fraction: Assignment | None = None  # This share of its stratum's units was drawn, without replacement.
    certain: Array | None = None  # These units were not left to chance.


class SampleDesign(Design, ABC):
    per_cluster: int | None = setting(read.count())
    add_weights: bool = setting(read.switch, False)

    sizes: ClassVar[tuple[str, ...]]  # These fields can set the size.
    by_position: ClassVar[bool] = False  # A design that goes by position takes clusters in the input's order.
    random_size: ClassVar[bool] = False

    @abstractmethod
    def choose(self, units: Population, noun: str, draws: Draws) -> Chosen:
        """The units are rows or clusters, as `noun` says."""

    def spread_column(self) -> tuple[str, str] | None:
        """The numbers that guide the allocation, and the keyword that names them."""
        return None

    def check(self) -> None:
        if len(given := self.given(*self.sizes)) != 1:
            problem = f"{read.joined(given)} both set the size" if given else "the size is missing"
            raise Error(f"{problem}. Give {read.joined((f'{size}=...' for size in self.sizes), 'or')}.")

    def check_roles(self, roles: Roles) -> None:
        if not roles.cluster:
            self.refuse(["per_cluster"], "needs `cluster=...`")

    def first_rows(self, roles: Roles) -> int | None:
        """How many it takes, if it needs no others."""
        return None

    def assign(self, population: Population, draws: Draws) -> Selection:
        if self.by_position:
            population = population.with_groups_in_file_order()
        clusters, rows = population.groups, population.rows
        units = population.units()
        chosen = self.choose(units, "cluster" if clusters else "row", draws)
        copies = population.per_row(chosen.copies)
        weights = population.per_row(chosen.weights) if chosen.weights and self.add_weights else None
        design = self._carried(population, units, chosen) if weights else {}
        if clusters and self.per_cluster:
            taken = np.minimum(clusters.sizes, min(self.per_cluster, MAX_ROWS))
            inside = first_of_each(shuffled(clusters, rows, draws / "second stage"), clusters.sizes, taken)
            copies = Stored(copies.values(0, rows) * inside)
            if chosen.weights and weights:
                of_clusters = chosen.weights.values(0, len(clusters)) * (clusters.sizes / taken)
                weights = Lookup(Stored(clusters.codes), of_clusters)
                if chosen.fraction:
                    design[design_columns.WITHIN] = Lookup(Stored(clusters.codes), taken / clusters.sizes)
        if not weights:
            return Selection(copies)
        design[design_columns.ROWS] = Constant(sum(population.passes.map(_total, copies)))
        columns = {f"weight_{ending}": values for ending, values in design.items()}
        return Selection(
            copies, {name: NumberColumn(values) for name, values in {"weight": weights, **columns}.items()}
        )

    def _carried(self, population: Population, units: Population, chosen: Chosen) -> dict[str, Assignment]:
        """The fewest columns from which an interval can tell the design."""
        columns = {}
        strata = units.per_stratum(np.arange(1, (len(units.strata) if units.strata else 1) + 1))
        if chosen.certain is not None and chosen.certain.any():
            columns[design_columns.STRATUM] = population.per_row(Stored(strata.values(0, units.rows) * ~chosen.certain))
        elif units.strata:
            columns[design_columns.STRATUM] = population.per_row(strata)
        if population.groups:
            columns[design_columns.UNIT] = population.per_row(Position(1))
        elif population.keys:
            columns[design_columns.UNIT] = _Shortened(population.keys)
        if chosen.fraction:
            columns[design_columns.CHANCE if self.random_size else design_columns.FRACTION] = population.per_row(
                chosen.fraction
            )
        return columns


def _total(start: int, stop: int, copies: Assignment) -> int:
    return int(copies.values(start, stop).sum())


class _Shortened(Derived):
    """A hash in the 15 digits that a spreadsheet keeps."""

    def apply(self, values: Array) -> Array:
        return values >> 16
