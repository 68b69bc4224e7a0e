"""SMOTE and its variants, which differ in their base rows. Start here: `synthesis.py` then makes the new ones."""

from fractions import Fraction
from typing import ClassVar

import numpy as np

from sampkit.balancing.balance_design import BalanceDesign
from sampkit.balancing.smote.feature_roles import HeldColumns
from sampkit.balancing.smote.recipes import Growth, count_uses
from sampkit.balancing.smote.synthesis import Synthesis
from sampkit.core import settings as read
from sampkit.core.arrays import Array, members
from sampkit.core.assignments import EVERY_ROW
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.labels import Labels
from sampkit.core.log import warn
from sampkit.core.plans import Selection
from sampkit.core.settings import setting
from sampkit.designs.quotas import rounded
from sampkit.output.write_options import WriteOptions

_MOST_NEIGHBOURS = 1000


_BORDERLINE_NEIGHBOURS = 10


class Smote(BalanceDesign):
    """Keeps every row, and appends new ones."""

    neighbors: int = setting(read.count(), 5)
    grow: Fraction | None = setting(read.amount)

    sizes: ClassVar = (*BalanceDesign.sizes, "grow")

    makes_rows: ClassVar = True
    looks_across: ClassVar[bool] = False  # Some variants look at the rows of other classes.

    def check(self) -> None:
        super().check()
        if self.neighbors > _MOST_NEIGHBOURS:
            raise Error(f"`neighbors` is limited to {_MOST_NEIGHBOURS:,}. The usual number is 5.")
        if self.grow is not None and self.grow < 1:
            raise Error(f"`grow={float(self.grow):g}` would shrink the classes. Give 1 or more, or use sample.")

    def check_writing(self, writing: WriteOptions) -> None:
        writing.refuse(["indices"], "cannot list the new rows that SMOTE makes. Use `mark`, or `method='up'`")

    def wanted(self, sizes: list[int]) -> list[int]:
        return [rounded(size * self.grow) for size in sizes] if self.grow else super().wanted(sizes)

    def assign(self, classes: Labels, targets: Array, draws: Draws) -> Selection:
        return Selection(EVERY_ROW)

    def held_classes(self, classes: Labels, targets: Array) -> Array:
        if (lonely := (targets > classes.sizes) & (classes.sizes < 2)).any():
            raise Error(f"SMOTE needs 2 rows of a class, and {classes.listed(lonely)} has 1. Use `method='up'`.")
        return np.asarray((targets > classes.sizes) | bool(self.clean or self.looks_across))

    def priorities(self, columns: HeldColumns, codes: Array) -> Array:
        """For each held row, a whole number in proportion to which it is a base."""
        return np.ones(len(codes), np.int64)

    def new_rows(self, columns: HeldColumns, classes: Labels, targets: Array, draws: Draws) -> Synthesis:
        codes, wanted, growths = classes.codes[columns.held], targets - classes.sizes, []
        priorities, rows_by_class = self.priorities(columns, codes), members(codes, len(classes))
        for code in np.flatnonzero(wanted).tolist():
            rows, name, own_draws = rows_by_class[code], quoted(classes.names[code]), draws / "smote" / code
            if not priorities[rows].any():
                raise Error(f"no row of class {name} lies at its border with another. Use `method='smote'`.")
            k = min(self.neighbors, len(rows) - 1)
            if k < self.neighbors:
                warn(f"class {name} has {counted(len(rows), 'row')}: neighbours lowered to {k}")
            uses = count_uses(priorities[rows], int(wanted[code]), own_draws / "base")
            growths.append(Growth(rows, columns.points(rows).nearest(k, not self.no_scale), uses, own_draws))
        return Synthesis(columns, growths, self.mark)

    def _strangers(self, columns: HeldColumns, codes: Array, k: int) -> tuple[Array, int]:
        """How many of each row's nearest in the whole table are of another class, and of how many."""
        k = min(k, len(codes) - 1)
        neighbours = columns.points(np.arange(len(codes))).nearest(k, not self.no_scale)
        return (codes[neighbours] != codes[:, None]).sum(axis=1), k


class Borderline(Smote):
    """Borderline-SMOTE 1 starts from the rows of whose neighbours half or more, but not all, are of other classes."""

    looks_across: ClassVar = True

    def priorities(self, columns: HeldColumns, codes: Array) -> Array:
        strangers, k = self._strangers(columns, codes, _BORDERLINE_NEIGHBOURS)
        return np.asarray((k / 2 <= strangers) & (strangers < k), np.int64)


class Adasyn(Smote):
    """ADASYN starts from each row in proportion to its neighbours of other classes."""

    looks_across: ClassVar = True

    def priorities(self, columns: HeldColumns, codes: Array) -> Array:
        return self._strangers(columns, codes, self.neighbors)[0]
