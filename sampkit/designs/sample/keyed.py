"""The sample by key, which holds as data grows or is sorted."""

from fractions import Fraction
from typing import ClassVar

from sampkit.core import settings as read
from sampkit.core.assignments import Constant
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.settings import setting
from sampkit.designs.keys import parts_by_key, take_keys
from sampkit.designs.population import Population
from sampkit.designs.roles import Roles
from sampkit.designs.sample.sample_design import Chosen, SampleDesign


class KeyedSample(SampleDesign):
    """Takes each key with chance `p`, or the `n` keys with the smallest draws."""

    n: int | None = setting(read.count())
    p: Fraction | None = setting(read.share)
    method: str | None = setting(read.text)

    sizes: ClassVar = ("n", "p")
    uses: ClassVar = ("key",)
    random_size: ClassVar = True
    why_not: ClassVar = {"strata": "needs the whole table, and `key` sees one row. Use `cluster` for whole units"}

    def check(self) -> None:
        super().check()
        if self.method and (self.method != "bernoulli" or self.n):  # With a share, keys are a Bernoulli sample.
            raise Error(f"`method='{self.method}'` does not combine with `key`, which alone decides. Drop one.")
        if self.n:
            self.refuse(["add_weights"], "needs a known chance for each key. Give `p` in place of `n`")

    def is_out_of_core(self, roles: Roles) -> bool:
        return True

    def choose(self, units: Population, noun: str, draws: Draws) -> Chosen:
        assert units.keys
        if self.p is None:
            return Chosen(take_keys(units.keys, units.passes, self.n or 0, draws / "key"))
        part = parts_by_key(units.keys, units.passes, [self.p, 1 - self.p], draws / "key", may_be_empty=True)
        return Chosen(part.equals(0), Constant(float(1 / self.p)), Constant(float(self.p)))
