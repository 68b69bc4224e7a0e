"""The ways of balancing that only drop, repeat or weigh rows."""

from dataclasses import replace
from fractions import Fraction
from typing import ClassVar

import numpy as np
import polars as pl

from sampkit.balancing.balance_design import BalanceDesign
from sampkit.core.arrays import Array
from sampkit.core.assignments import EVERY_ROW, Lookup, Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels
from sampkit.core.passes import Passes
from sampkit.core.plans import Column, NumberColumn, Selection
from sampkit.designs.cutoffs import take_at_random
from sampkit.designs.quotas import rounded
from sampkit.designs.roles import Roles
from sampkit.designs.urn import Urn
from sampkit.io.table import Dataset


class DownSampling(BalanceDesign):
    """Drops rows of the larger classes at random."""

    def is_out_of_core(self, roles: Roles) -> bool:
        return not (self.mark or self.clean)

    def wanted(self, sizes: list[int]) -> list[int]:
        cap = self.per_class or rounded(min(sizes) / (self.ratio or Fraction(1)))
        return [min(size, cap) for size in sizes]

    def assign(self, classes: Labels, targets: Array, draws: Draws) -> Selection:
        passes = classes.dictionary.passes if classes.dictionary else Passes.over(classes.rows)
        return Selection(take_at_random(classes, classes.sizes, targets, draws, passes))


class UpSampling(BalanceDesign):
    """Keeps every row, and repeats rows of the smaller classes, drawn with replacement."""

    def assign(self, classes: Labels, targets: Array, draws: Draws) -> Selection:
        return Selection(Stored(Urn(classes.rows, classes, targets - classes.sizes).draw(draws) + 1))


class ClassWeights(BalanceDesign):
    """Appends weights that average 1."""

    changes_rows: ClassVar = False

    def check(self) -> None:
        super().check()
        self.refuse(["clean"], "would change the class sizes under the weights. Clean first, with `method='none'`")

    def is_out_of_core(self, roles: Roles) -> bool:
        return not self.mark

    def assign(self, classes: Labels, targets: Array, draws: Draws) -> Selection:
        weights = targets / classes.sizes * (classes.rows / targets.sum())
        return Selection(EVERY_ROW, {"weight": NumberColumn(Lookup(classes.by_row, weights))})


class Unchanged(BalanceDesign):
    """Leaves the class sizes to the cleaning."""

    def check(self) -> None:
        if not self.clean:
            raise Error("`method='none'` would change nothing. Add `clean='tomek'` or `clean='enn'`.")
        self.refuse(self.sizes, "does not apply to `method='none'`, which only cleans")

    def wanted(self, sizes: list[int]) -> list[int]:
        return sizes

    def assign(self, classes: Labels, targets: Array, draws: Draws) -> Selection:
        return Selection(EVERY_ROW)


@frozen
class _Origin:
    """The first copy of a row is the original."""

    def cells(self, rows: Array) -> pl.Series:
        return pl.Series(["original", "copy"]).gather((np.diff(rows, prepend=-1) == 0).astype(np.uint32))

    def for_block(self, start: int, stop: int) -> Column:
        return self


def marked(selection: Selection, dataset: Dataset) -> Selection:
    marks: dict[str, Column] = {"origin": _Origin(), "source_row": NumberColumn(Stored(dataset.row_numbers()))}
    return replace(selection, added={**selection.added, **marks})
