"""What all ways of balancing share: the classes, and the sizes that they are to reach."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import ClassVar

import numpy as np

from sampkit.balancing.smote.feature_roles import HeldColumns, read_columns
from sampkit.balancing.smote.synthesis import Synthesis
from sampkit.columns.label_fields import LabelColumns
from sampkit.core import settings as read
from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, quoted
from sampkit.core.labels import FEW, Labels, known_pair
from sampkit.core.log import note, warn
from sampkit.core.plans import Selection
from sampkit.core.settings import Names, required, setting
from sampkit.designs.design import Design
from sampkit.designs.quotas import refuse_too_many, rounded
from sampkit.designs.roles import Roles
from sampkit.output.write_options import WriteOptions

_CLASSES_SHOWN = 10


class BalanceDesign(Design, ABC):
    target: str = required(read.column, "the class column")
    ratio: Fraction | None = setting(read.share)
    per_class: int | None = setting(read.count())
    mark: bool = setting(read.switch, False)

    clean: str | None = setting(read.choice("tomek", "enn"))
    features: Names = setting(read.columns, ())
    exclude: Names = setting(read.columns, ())
    categorical: Names = setting(read.columns, ())
    no_scale: bool = setting(read.switch, False)
    sizes: ClassVar[tuple[str, ...]] = ("ratio", "per_class")  # These fields can set the class sizes.
    changes_rows: ClassVar[bool] = True

    makes_rows: ClassVar[bool] = False

    @abstractmethod
    def assign(self, classes: Labels, targets: Array, draws: Draws) -> Selection:
        """What becomes of the input's own rows."""

    def columns(self, target: LabelColumns, targets: Array) -> HeldColumns | None:
        """The cells between which distances are measured, if any are."""
        if not (self.clean or self.makes_rows):
            return None
        held = np.flatnonzero(self.held_classes(target.labels, targets)[target.labels.codes])
        return read_columns(target, held, self.features, self.exclude, self.categorical, self.makes_rows)

    def held_classes(self, classes: Labels, targets: Array) -> Array:
        return np.ones(len(classes), np.bool_)

    def new_rows(self, columns: HeldColumns, classes: Labels, targets: Array, draws: Draws) -> Synthesis | None:
        return None

    def check(self) -> None:
        if len(given := self.given(*self.sizes)) > 1:
            raise Error(f"{read.joined(given)} both set the class sizes. Give one of them.")

        if not (self.clean or self.makes_rows):
            for_distances = ["features", "exclude", "categorical", "no_scale"]
            self.refuse(for_distances, "is about distances. It goes with `method='smote'` or `clean=...`")

    def check_writing(self, writing: WriteOptions) -> None:
        """Refuse a form of output that cannot show the result."""

    def wanted(self, sizes: list[int]) -> list[int]:
        """Each class's size afterwards. Unless a design says otherwise, the smaller classes grow."""
        floor = self.per_class or rounded(max(sizes) * (self.ratio or Fraction(1)))
        return [max(size, floor) for size in sizes]

    def targets(self, target: LabelColumns) -> Array:
        classes = target.labels
        target.refuse_case_variants()
        _check_classes(classes, target.name, self.per_class is not None)
        wanted = self.wanted(classes.sizes.tolist())
        if not self.is_out_of_core(Roles()):
            refuse_too_many(sum(wanted))
        targets = np.array(wanted)
        if self.per_class and (short := targets != self.per_class).any():
            warn(f"this method cannot bring these to {self.per_class:,} rows: {classes.listed(short)}")
        return targets

    def describe(self, classes: Labels, after: Array) -> None:
        if self.changes_rows:
            for name, size, new_size in zip(classes.names[:_CLASSES_SHOWN], classes.sizes, after):
                note(f"class {quoted(name)}: {size:,} -> {new_size:,}")
        if len(classes) == 2 and (after != classes.sizes).any():
            names = classes.names.to_list()
            pair = known_pair(names)
            positive = names.index(pair[1]) if pair else int(np.argmin(classes.sizes))
            shares = f"{after[positive] / after.sum():.6g},{classes.sizes[positive] / classes.rows:.6g}"
            note(f"to undo the shift in probabilities of {quoted(names[positive])}, score with `prior={shares}`")


def _check_classes(classes: Labels, name: str, sized: bool) -> None:
    if len(classes) < 2:
        raise Error(f"`target`: {name} has only the class {classes.listed()}. Name a column with two or more.")
    many, numbers, mostly_distinct = len(classes) > FEW, classes.numbers, len(classes) > classes.rows / 2
    remedy = ""
    if numbers is None:
        continuous = many and mostly_distinct
    elif (numbers % 1).any():
        continuous = many or (mostly_distinct and len(classes) > 2)
    else:
        are_codes = numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(classes) - 1
        continuous = many and (mostly_distinct or not (are_codes or sized))
        remedy = "" if mostly_distinct else " For class codes, give `per_class=...`."
    if continuous:
        raise Error(
            f"`target`: {name} has {len(classes):,} values and looks continuous, not like classes. To even out its "
            f"ranges, use sample with `strata`, `cuts` and `allocation='equal'`.{remedy}"
        )
