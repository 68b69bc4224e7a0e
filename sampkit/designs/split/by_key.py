"""The split in which a row's key alone decides its part."""

from fractions import Fraction
from typing import ClassVar

import numpy as np

from sampkit.core import settings as read
from sampkit.core.assignments import Assignment, Lookup
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.designs.keys import KEY_ALONE, parts_by_key
from sampkit.designs.population import Population
from sampkit.designs.roles import Roles
from sampkit.designs.split.split_design import SplitDesign


class KeyedSplit(SplitDesign):
    uses: ClassVar = ("key",)
    why_not: ClassVar = KEY_ALONE

    def is_out_of_core(self, roles: Roles) -> bool:
        return True

    def assign(self, population: Population, draws: Draws) -> Assignment:
        return split_by_key(population, self.held_out(), draws)


def split_by_key(population: Population, held_out: dict[str, int | Fraction], draws: Draws) -> Assignment:
    assert population.keys
    shares = [size for size in reversed(held_out.values()) if isinstance(size, Fraction)]
    if len(shares) < len(held_out):
        raise Error("`key` cannot give an exact row count. Give a share, such as 0.2, or use `group`.")
    if sum(shares) >= 1:
        raise Error(f"the shares of {read.joined(held_out)} leave train empty. They must add up to less than 1.")
    # Test comes first on the range of draws, so adding a valid part later leaves it as it was.
    backwards = parts_by_key(population.keys, population.passes, [*shares, 1 - sum(shares, Fraction(0))], draws / "key")
    return Lookup(backwards, np.arange(len(shares), -1, -1, dtype=np.uint8))
