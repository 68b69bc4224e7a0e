"""The first rows."""

from typing import ClassVar

from sampkit.core.assignments import Position, Stored
from sampkit.core.draws import Draws
from sampkit.designs.population import Population
from sampkit.designs.roles import ORDER, STRATA, Roles
from sampkit.designs.sample.sample_design import Chosen
from sampkit.designs.sample.sized import SizedSample
from sampkit.designs.strata import first_of_each, in_order, sizes_of


class Head(SizedSample):
    """Takes the first units of each stratum, in the input's order or by `order_by`."""

    uses: ClassVar = (*STRATA, *ORDER, "cluster")
    by_position: ClassVar = True

    def check(self) -> None:
        super().check()
        self.refuse(
            ["add_weights", "margin"], "needs a random choice: under `method='head'` a row has no chance to invert"
        )

    def is_out_of_core(self, roles: Roles) -> bool:
        return not (roles.strata or roles.order_by or roles.cluster)

    def first_rows(self, roles: Roles) -> int | None:
        return self.n if self.is_out_of_core(roles) else None

    def choose(self, units: Population, noun: str, draws: Draws) -> Chosen:
        counts = self.counts(units, noun, draws)
        if not units.strata and units.ranks is None:
            return Chosen(Position().at_most(int(counts[0]) - 1))
        order = in_order(units.strata, units.rows, units.ranks)
        return Chosen(Stored(first_of_each(order, sizes_of(units.strata, units.rows), counts)))
