"""What all cross-validation designs share."""

from abc import ABC, abstractmethod
from typing import ClassVar

from sampkit.core import settings as read
from sampkit.core.assignments import Constant
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.plans import Column, NumberColumn, Plan
from sampkit.core.settings import setting
from sampkit.designs.design import Design
from sampkit.designs.keys import KEY_ALONE
from sampkit.designs.population import Population
from sampkit.designs.roles import GROUPS, STRATA, Roles

PARTS = ("train", "valid")
MAX_FOLDS = 10_000


def read_folds(value: object, keyword: str) -> int:
    folds = read.count()(value, keyword)
    if folds > MAX_FOLDS:
        raise Error(f"`{keyword}` is limited to {MAX_FOLDS:,}. For a fold per row or group, use `method='loo'`.")
    return folds


class FoldDesign(Design, ABC):
    @abstractmethod
    def assign(self, population: Population, draws: Draws) -> Plan: ...


class RandomFolds(FoldDesign):
    """Folds that can be drawn again and again."""

    folds: int = setting(read_folds, 5)
    repeats: int | None = setting(read.count())

    uses: ClassVar = (*STRATA, *GROUPS, "key")

    def check_roles(self, roles: Roles) -> None:
        if roles.key:
            for keyword, reason in KEY_ALONE.items():
                roles.refuse([keyword], reason)

    def shape(self) -> dict[str, int]:
        return {"repeat": self.repeats, "fold": self.folds} if self.repeats else {"fold": self.folds}

    def repeat_column(self, repeat: int) -> dict[str, Column]:
        return {"repeat": NumberColumn(Constant(repeat))} if self.repeats else {}
