"""The distinct values of a column in order, found on disk so that memory does not grow with their number."""

from typing import Any

import numpy as np

from sampkit.columns.spill import SavedArray
from sampkit.core.arrays import Array, narrow
from sampkit.core.assignments import Assignment, values_between
from sampkit.core.executor import cores, ordered_map
from sampkit.core.passes import Passes
from sampkit.core.sorting import counted_values, summed_by_value
from sampkit.storage.spans import Spool

_VALUES_IN_MEMORY = 1 << 20
_MOST_RANGES = 256
_SAMPLE_STEP = 1024


def distinct_in_order(values: Assignment, passes: Passes) -> tuple[Array, Array]:
    """The distinct values, ascending, and how many rows lie at or below each. Large ones are mapped from disk.

    Each stretch of rows is sorted into a run. The runs are then merged, two ranges of values at a time.
    """
    if passes.rows <= _VALUES_IN_MEMORY:
        distinct, counts = counted_values(np.concatenate(list(passes.map(values_between, values))))
        return distinct, np.cumsum(counts)
    spool, runs, sample = Spool(), [], []
    for distinct, counts in passes.map(_sorted_run, values):
        runs.append((SavedArray.of(distinct, spool), SavedArray.of(narrow(counts), spool)))
        sample.append(distinct[::_SAMPLE_STEP].copy())
    edges = _range_edges(np.sort(np.concatenate(sample)), sum(len(run) for run, _ in runs))
    cuts = [[0, *np.searchsorted(run.read(), edges), len(run)] for run, _ in runs]

    def of_range(place: int) -> tuple[Array, Array]:
        pieces = [[saved.read(cut[place], cut[place + 1]) for saved in run] for run, cut in zip(runs, cuts)]
        distinct, counts = summed_by_value(*(np.concatenate(column) for column in zip(*pieces)))
        return distinct, np.cumsum(counts, out=counts)

    merged, totals, rows = ArrayOnDisk(edges.dtype), ArrayOnDisk(np.dtype(np.int64)), 0
    for distinct, running in ordered_map(of_range, range(len(edges) + 1), min(cores(), 2)):
        merged.append(distinct)
        totals.append(running + rows)
        rows += int(running[-1:].sum())
    return merged.mapped(), totals.mapped()


def _sorted_run(start: int, stop: int, values: Assignment) -> tuple[Array, Array]:
    return counted_values(values.values(start, stop))


def _range_edges(sample: Array, values: int) -> Array:
    ranges = min(2 * values // _VALUES_IN_MEMORY + 1, _MOST_RANGES)
    return sample[np.arange(1, ranges) * len(sample) // ranges]


class ArrayOnDisk:
    def __init__(self, kind: np.dtype[Any]) -> None:
        self._kind, self._spool = kind, Spool(in_memory=0)

    def append(self, values: Array) -> None:
        if len(values):
            self._spool.write(np.ascontiguousarray(values, self._kind).data)

    def mapped(self) -> Array:
        return np.frombuffer(self._spool.mapped(), self._kind)
