"""The Bernoulli sample."""

from fractions import Fraction
from typing import ClassVar

from sampkit.core import settings as read
from sampkit.core.assignments import Constant, Drawn, Position
from sampkit.core.draws import Draws
from sampkit.core.settings import setting
from sampkit.designs.population import Population
from sampkit.designs.quotas import threshold
from sampkit.designs.roles import Roles
from sampkit.designs.sample.sample_design import Chosen, SampleDesign


class Bernoulli(SampleDesign):
    """Each unit is taken or left by itself, so the size varies."""

    p: Fraction = setting(read.share)

    sizes: ClassVar = ("p",)
    uses: ClassVar = ("cluster",)
    random_size: ClassVar = True
    why_not: ClassVar = {
        "n": "is exact, and `method='bernoulli'` is not. Give `p`, or use `method='random'`",
        "strata": "needs exact counts. Use `method='random'`",
    }

    def is_out_of_core(self, roles: Roles) -> bool:
        return not roles.cluster

    def choose(self, units: Population, noun: str, draws: Draws) -> Chosen:
        return Chosen(
            Drawn(Position(), draws).at_most(threshold(self.p)), Constant(float(1 / self.p)), Constant(float(self.p))
        )
