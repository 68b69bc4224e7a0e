"""The folds of a table of predictions: which rows each holds out, and in which repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import Field, Scanned
from sampkit.core.arrays import Array, lies_in_two, members
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.labels import Labels, cross
from sampkit.core.log import note
from sampkit.core.settings import Names
from sampkit.intervals.folds import FoldLayout
from sampkit.io.table import Table


@dataclass(frozen=True)
class SliceFolds:
    rows: Sequence[Array]  # of each fold, as places in the table
    layout: FoldLayout
    pooled: Array  # which folds stand for several of one row each
    are_holdouts: bool  # drawn at random, so they share rows; the standard error allows for that
    share_times: bool  # time folds that overlap; it does not allow for that

    @property
    def share_rows(self) -> bool:
        return self.are_holdouts or self.share_times

    @property
    def is_leave_one_out(self) -> bool:
        return bool(self.pooled.all())

    def others(self, fold: int) -> Array:
        """The rows of the other folds in its repeat."""
        repeats = self.layout.repeat_of_fold
        same = [self.rows[other] for other in np.flatnonzero(repeats == repeats[fold]).tolist() if other != fold]
        return np.concatenate([np.zeros(0, np.int64), *same])


@dataclass(frozen=True)
class Folds:
    codes: Array  # of each row's fold, which run through all repeats
    repeat_of_fold: Array
    pooled: Array
    held_out_ratio: float | None
    are_holdouts: bool
    times: Array | None  # each row's, if time folds overlap

    def of(self, rows: Array | slice) -> SliceFolds:
        places = np.arange(len(self.codes))[rows]
        folds, codes = np.unique(self.codes[rows], return_inverse=True)
        layout = FoldLayout(np.unique(self.repeat_of_fold[folds], return_inverse=True)[1], self.held_out_ratio)
        share_times = self.times is not None and lies_in_two(self.times[rows], codes)
        of_folds = [places[some] for some in members(codes, len(folds))]
        return SliceFolds(of_folds, layout, self.pooled[folds], self.are_holdouts, share_times)

    def splits_any(self, groups: Array) -> bool:
        """Whether a group has rows in two folds that share no rows. Random holdouts overlap in any case."""
        if self.held_out_ratio is not None:
            return False
        in_repeat = groups.astype(np.int64) * (int(self.repeat_of_fold.max()) + 1) + self.repeat_of_fold[self.codes]
        return lies_in_two(in_repeat, self.codes)


class FoldFields:
    """The last named column is the fold, unless one is called so. The others tell repeats apart."""

    def __init__(self, table: Table, names: Names, by: Names) -> None:
        columns = table.find_all(names, "fold")
        called = [column for column in columns if table.all_names[column].lower().endswith(("fold", "resample"))]
        fold = (called or columns)[-1]
        prefix = table.all_names[fold].lower().removesuffix("fold").removesuffix("resample") if called else ""
        # Unnamed repeats would be pooled fold by fold, and their spread averaged away.
        unnamed = set(table.matches(prefix + "repeat")) - set(table.find_all(by, "by"))
        repeats = sorted({*columns, *unnamed} - {fold})
        self._fold, self._repeat = LabelField(table, [fold]), LabelField(table, repeats) if repeats else None
        train_rows = table.matches(prefix + "train_rows")
        self._is_in_time = bool(train_rows) and train_rows[0] + 1 in table.matches(prefix + "lead")
        self._train_rows = NumberField(table, train_rows[:1]) if train_rows else None
        times = table.matches(prefix + "time_rank") if self._is_in_time else []
        self._times = NumberField(table, times[:1], required=False) if times else None  # training rows have none
        self.fields: list[Field[Any] | None] = [self._fold, self._repeat, self._train_rows, self._times]

    def loaded(self, scanned: Scanned, counts: Array | None) -> Folds:
        folds: Labels = scanned[self._fold].labels
        repeat_of_fold = np.zeros(len(folds), np.int64)
        if self._repeat:
            folds, (repeat_of_fold, _) = cross([scanned[self._repeat].labels, folds])
        codes, sizes = folds.codes, np.bincount(folds.codes, counts)
        ratio = self._ratio(scanned, codes, sizes)
        are_holdouts, times = ratio is not None and not self._is_in_time, scanned.get(self._times)
        lone = sizes == 1
        if lone.any():
            note(f"{counted(int(lone.sum()), 'one-row fold')} pooled")
            first_lone = np.full(int(repeat_of_fold.max()) + 1, len(lone))
            np.minimum.at(first_lone, repeat_of_fold[lone], np.flatnonzero(lone))
            kept, mapping = np.unique(
                np.where(lone, first_lone[repeat_of_fold], np.arange(len(lone))), return_inverse=True
            )
            return Folds(mapping[codes], repeat_of_fold[kept], lone[kept], ratio, are_holdouts, times)
        return Folds(codes, repeat_of_fold, lone, ratio, are_holdouts, times)

    def _ratio(self, scanned: Scanned, codes: Array, sizes: Array) -> float | None:
        if not self._train_rows:
            return None
        train_rows = scanned[self._train_rows]
        if len(wrong := np.flatnonzero(train_rows <= 0)):
            raise Error(
                f"{scanned.dataset.place(int(wrong[0]))}: column {quoted(self._train_rows.name)} is read as the number "
                "of rows that the fold was trained on, and must be above 0. If it is something else, rename it."
            )
        return float(sizes.mean() / (np.bincount(codes, train_rows) / np.bincount(codes)).mean())
