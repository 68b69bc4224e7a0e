"""The simple random sample, within strata if there are any."""

from sampkit.core import settings as read
from sampkit.core.assignments import Assignment, Stored
from sampkit.core.draws import Draws
from sampkit.core.settings import setting
from sampkit.designs.cutoffs import take_at_random
from sampkit.designs.population import Population
from sampkit.designs.roles import Roles
from sampkit.designs.sample.sample_design import Chosen
from sampkit.designs.sample.sized import SizedSample
from sampkit.designs.strata import sizes_of
from sampkit.designs.urn import Urn


class SimpleRandom(SizedSample):
    """Takes the units with the smallest draws, so a larger sample contains a smaller one."""

    replace: bool = setting(read.switch, False)

    @property
    def replaces(self) -> bool:
        return self.replace

    def is_out_of_core(self, roles: Roles) -> bool:
        return not (self.replace or self.spread_column() or roles.cluster or roles.weight)

    def choose(self, units: Population, noun: str, draws: Draws) -> Chosen:
        sizes, counts = sizes_of(units.strata, units.rows), self.counts(units, noun, draws)
        copies: Assignment
        if self.replace:
            copies = Stored(Urn(units.rows, units.strata, counts).draw(draws / "replace"))
        else:
            copies = take_at_random(units.strata, sizes, counts, draws, units.passes)
        fraction = None if self.replace else units.per_stratum(counts / sizes)
        return Chosen(copies, units.per_stratum(sizes / counts.clip(1)), fraction)
