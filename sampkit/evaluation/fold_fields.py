"""The folds of a table of predictions: which rows each holds out, and in which repeat."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.label_fields import LabelField
from sampkit.columns.provenance import FoldColumns, read_provenance
from sampkit.columns.scan import Field, Scanned
from sampkit.core.arrays import Array, lies_in_two, members, narrow, tabulate
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels, cross
from sampkit.core.log import warn
from sampkit.core.settings import Names
from sampkit.core.sorting import factorised
from sampkit.intervals.folds import FoldLayout
from sampkit.io.table import Table
from sampkit.metrics.summaries import weighted


@frozen
class SliceFolds:
    rows: Sequence[Array]  # Each fold's rows are given as places in the table.
    layout: FoldLayout
    pooled: Array  # These folds stand for several of one row each.
    share_times: bool  # Time folds may overlap, which the standard error does not allow for.

    @property
    def share_rows(self) -> bool:
        return self.layout.are_holdouts or self.share_times

    def one_pass(self) -> Array:
        """The first folds, which hold out each row about once."""
        return np.flatnonzero(self.layout.repeat_of_fold == 0)[: self.layout.folds_in_a_pass]


@frozen
class Folds:
    codes: Array  # Each row has the code of its fold, and the codes run through all repeats.
    repeat_of_fold: Array
    pooled: Array
    held_out_ratio: float | None
    are_holdouts: bool
    times: Array | None  # These are the rows' own, if time folds overlap.
    is_in_time: bool
    is_held_out: Array | None  # It marks those rows, if training rows are listed too.

    def of(self, rows: Array | slice) -> SliceFolds:
        """`rows` is a slice only if they are all."""
        if isinstance(rows, slice):
            folds, codes = np.arange(len(self.pooled)), self.codes
            of_folds = members(narrow(codes), len(folds))
        else:
            folds, codes = factorised(self.codes[rows])
            of_folds = [rows.take(some) for some in members(narrow(codes), len(folds))]
        layout = FoldLayout(
            np.unique(self.repeat_of_fold[folds], return_inverse=True)[1], self.held_out_ratio, self.are_holdouts
        )
        share_times = self.times is not None and lies_in_two(self.times[rows], codes)
        return SliceFolds(of_folds, layout, self.pooled[folds], share_times)

    def each_with_the_others(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Among these rows: those of each fold, and the held-out ones of the other folds in its repeat."""
        codes = self.codes[rows]
        repeats = self.repeat_of_fold[codes]
        is_held_out = True if self.is_held_out is None else self.is_held_out[rows]
        for fold in np.unique(codes):
            yield rows[codes == fold], rows[(codes != fold) & (repeats == self.repeat_of_fold[fold]) & is_held_out]

    def splits_any(self, groups: Array) -> bool:
        """Whether a group has rows in two folds that share no rows. Random holdouts overlap in any case."""
        if self.held_out_ratio is not None:
            return False
        in_repeat = groups.astype(np.int64) * (int(self.repeat_of_fold.max()) + 1) + self.repeat_of_fold[self.codes]
        return lies_in_two(in_repeat, self.codes)


class FoldFields:
    """The last named column is the fold, unless one is called so. The others tell repeats apart."""

    def __init__(self, table: Table, names: Names) -> None:
        columns = table.find_all(names, "fold")
        called = [column for column in columns if table.all_names[column].lower().endswith(("fold", "resample"))]
        fold = (called or columns)[-1]
        ours = next((each for each in read_provenance(table).folds if each.fold == fold), None)
        ours = ours or FoldColumns(fold, False, None, None, None, None, None)
        # Unnamed repeats would be pooled fold by fold, and their spread averaged away.
        repeats = sorted({*columns, fold if ours.repeat is None else ours.repeat} - {fold})
        self._fold, self._repeat = LabelField(table, [fold]), LabelField(table, repeats) if repeats else None
        self._is_in_time = ours.lead is not None
        self._train_rows = None if ours.train_rows is None else NumberField(table, [ours.train_rows])
        # Training rows have no rank in time.
        self._times = None if ours.time_rank is None else NumberField(table, [ours.time_rank], required=False)
        self._part = None if ours.part is None else LabelField(table, [ours.part])
        self.fields: list[Field[Any] | None] = [self._fold, self._repeat, self._train_rows, self._times, self._part]

    def loaded(self, scanned: Scanned, counts: Array | None) -> Folds:
        folds: Labels = scanned[self._fold].labels
        repeat_of_fold = np.zeros(len(folds), np.int64)
        if self._repeat:
            folds, (repeat_of_fold, _) = cross([scanned[self._repeat].labels, folds])
        codes = folds.codes
        sizes = folds.sizes if counts is None else tabulate(codes, len(folds), counts)
        parts = scanned[self._part].labels if self._part else None
        is_held_out = (parts.names != "train").to_numpy()[parts.codes] if parts else None
        held_out = sizes if is_held_out is None else tabulate(codes, len(folds), weighted(counts, is_held_out))
        ratio = self._ratio(scanned, codes, held_out)
        are_holdouts, times = ratio is not None and not self._is_in_time, scanned.get(self._times)
        lone = sizes == 1
        if lone.any():
            warn(f"{counted(int(lone.sum()), 'one-row fold')} pooled")
            first_lone = np.full(int(repeat_of_fold.max()) + 1, len(lone))
            np.minimum.at(first_lone, repeat_of_fold[lone], np.flatnonzero(lone))
            kept, mapping = np.unique(
                np.where(lone, first_lone[repeat_of_fold], np.arange(len(lone))), return_inverse=True
            )
            codes, repeat_of_fold, lone = mapping[codes], repeat_of_fold[kept], lone[kept]
        return Folds(codes, repeat_of_fold, lone, ratio, are_holdouts, times, self._is_in_time, is_held_out)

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
