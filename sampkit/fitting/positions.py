"""Resamples as row numbers alone. A fitted model keeps these, so they must hold no cell of the data."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from sampkit.core.arrays import Array, narrow
from sampkit.core.frozen import frozen
from sampkit.core.plans import Plan, Round, chosen_rows
from sampkit.io.table import Dataset

_HELD_OUT = 1  # In a resample's codes, 0 is unused, and a training row has 1 more than its copies.


def positions_of(dataset: Dataset, plan: Plan) -> Iterator[tuple[Array, Array]]:
    for _, parts in plan.resamples():
        train, valid = (dataset.numbers_of(chosen_rows(copies, 0, dataset.rows)) for copies in parts.values())
        yield train, valid


@frozen
class StoredPositions:
    """A code for each row, compressed: one array for each partition into folds, or else for each resample."""

    packed: Sequence[tuple[str, bytes]]
    is_partition: bool

    @staticmethod
    def of(dataset: Dataset, plan: Plan) -> "StoredPositions":
        if plan.is_partition:
            codes = (_fold_codes(dataset, each) for each in plan.rounds)
        else:
            codes = (_resample_codes(dataset, *each) for each in positions_of(dataset, plan))
        packed = [(each.dtype.str, zlib.compress(each.tobytes(), 1)) for each in map(narrow, codes)]
        return StoredPositions(packed, plan.is_partition)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        for kind, packed in self.packed:
            codes = np.frombuffer(zlib.decompress(packed), kind).astype(np.int64)
            if self.is_partition:
                for fold in range(1, codes.max() + 1):
                    yield np.flatnonzero((codes != fold) & (codes > 0)), np.flatnonzero(codes == fold)
            else:
                copies = np.maximum(codes - _HELD_OUT, 0)
                yield np.repeat(np.arange(len(codes)), copies), np.flatnonzero(codes == _HELD_OUT)


def _fold_codes(dataset: Dataset, round: Round) -> Array:
    codes = np.zeros(dataset.numbered_rows, np.int64)
    codes[dataset.row_numbers()] = round.listing[0].added["fold"].cells(np.arange(dataset.rows)).to_numpy()
    return codes


def _resample_codes(dataset: Dataset, train: Array, valid: Array) -> Array:
    codes = np.bincount(train, minlength=dataset.numbered_rows)
    codes[codes > 0] += _HELD_OUT
    codes[valid] = _HELD_OUT
    return codes
