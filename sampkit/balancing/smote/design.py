"""SMOTE's settings. Start here: `synthesis.py` then makes the rows."""

from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import numpy as np

from sampkit.balancing.classes import BalanceDesign
from sampkit.balancing.smote.columns import read_columns
from sampkit.balancing.smote.synthesis import Synthesis
from sampkit.core import settings as read
from sampkit.core.arrays import Array
from sampkit.core.assignments import EVERY_ROW
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.labels import Labels
from sampkit.core.plans import Selection
from sampkit.core.settings import Names, setting
from sampkit.designs.quotas import rounded
from sampkit.engine.copy import NewRows, Writing
from sampkit.engine.labels import LabelColumns

_MOST_NEIGHBOURS = 1000


@dataclass(frozen=True, kw_only=True)
class Smote(BalanceDesign):
    """Keeps every row, and appends new ones."""

    neighbors: int = setting(read.count(), 5)
    features: Names = setting(read.columns, ())
    exclude: Names = setting(read.columns, ())
    categorical: Names = setting(read.columns, ())
    no_scale: bool = setting(read.switch, False)
    grow: Fraction | None = setting(read.amount)

    sizes: ClassVar = (*BalanceDesign.sizes, "grow")

    def check(self) -> None:
        super().check()
        if self.neighbors > _MOST_NEIGHBOURS:
            raise Error(f"`neighbors` is limited to {_MOST_NEIGHBOURS:,}. The usual number is 5.")
        if self.grow is not None and self.grow < 1:
            raise Error(f"`grow={float(self.grow):g}` would shrink the classes. Give 1 or more, or use sample.")

    def check_writing(self, writing: Writing) -> None:
        writing.refuse(["indices"], "cannot list the new rows that SMOTE makes. Use `mark`, or `method='up'`")

    def wanted(self, sizes: list[int]) -> list[int]:
        return [rounded(size * self.grow) for size in sizes] if self.grow else super().wanted(sizes)

    def assign(self, classes: Labels, targets: Array, draws: Draws) -> Selection:
        return Selection(EVERY_ROW)

    def new_rows(self, target: LabelColumns, targets: Array, draws: Draws) -> NewRows:
        classes = target.labels
        wanted = targets - classes.sizes
        if (lonely := (wanted > 0) & (classes.sizes < 2)).any():
            raise Error(f"SMOTE needs 2 rows of a class, and {classes.listed(lonely)} has 1. Use `method='up'`.")
        held = np.flatnonzero((wanted > 0)[classes.codes])
        columns = read_columns(target, held, self.features, self.exclude, self.categorical)
        return Synthesis(columns, classes, wanted, self.neighbors, not self.no_scale, self.mark, draws)
