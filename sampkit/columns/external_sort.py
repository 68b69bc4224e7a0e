"""The distinct values of a column in order, found on disk so that memory does not grow with their number."""

from typing import Any

import numpy as np

from sampkit.columns.spill import SavedArray
from sampkit.core.arrays import Array, narrow
from sampkit.core.assignments import Assignment, values_between
from sampkit.core.passes import Passes
from sampkit.core.sorting import are_new, summed_by_value
from sampkit.storage.spans import Spool

_VALUES_IN_MEMORY = 1 << 20
_MOST_RANGES = 256
_SAMPLE_STEP = 1024


def distinct_in_order(values: Assignment, passes: Passes) -> tuple[Array, Array]:
    """The distinct values, ascending, and how many rows lie at or below each. Large ones are mapped from disk.

    Each stretch of rows is sorted into a run. The runs are then merged, one range of values at a time.
    """
    if passes.rows <= _VALUES_IN_MEMORY:
        ordered = np.concatenate(list(passes.map(values_between, values)))
        ordered.sort()
        if (is_new := are_new(ordered)).all():
            return ordered, np.arange(1, len(ordered) + 1)
        return ordered[is_new], np.append(np.flatnonzero(is_new)[1:], len(ordered))
    spool, runs, sample = Spool(), [], []
    for distinct, counts in passes.map(_sorted_run, values):
        runs.append((SavedArray.of(distinct, spool), SavedArray.of(narrow(counts), spool)))
        sample.append(distinct[::_SAMPLE_STEP].copy())
    edges = _range_edges(np.sort(np.concatenate(sample)), sum(len(run) for run, _ in runs))
    cuts = [[0, *np.searchsorted(run.read(), edges), len(run)] for run, _ in runs]
    merged, totals, rows = ArrayOnDisk(edges.dtype), ArrayOnDisk(np.dtype(np.int64)), 0
    for place in range(len(edges) + 1):
        pieces = [[saved.read(cut[place], cut[place + 1]) for saved in run] for run, cut in zip(runs, cuts)]
        distinct, counts = summed_by_value(*(np.concatenate(column) for column in zip(*pieces)))
        merged.append(distinct)
        totals.append(rows + np.cumsum(counts))
        rows += int(counts.sum())
    return merged.mapped(), totals.mapped()


def _sorted_run(start: int, stop: int, values: Assignment) -> tuple[Array, Array]:
    distinct, counts = np.unique(values.values(start, stop), return_counts=True)
    return distinct, counts


def _range_edges(sample: Array, values: int) -> Array:
    ranges = min(values // _VALUES_IN_MEMORY + 1, _MOST_RANGES)
    return sample[np.arange(1, ranges) * len(sample) // ranges]


class ArrayOnDisk:
    def __init__(self, kind: np.dtype[Any]) -> None:
        self._kind, self._spool = kind, Spool(in_memory=0)

    def append(self, values: Array) -> None:
        if len(values):
            self._spool.write(np.ascontiguousarray(values, self._kind).data)

    def mapped(self) -> Array:
        return np.frombuffer(self._spool.mapped(), self._kind)
