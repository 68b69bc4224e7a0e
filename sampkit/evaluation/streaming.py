"""Scoring predicted numbers or labels without holding them: shard by shard, wherever the table's passes run."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sampkit.core.arrays import Array, members, narrow, spans
from sampkit.core.assignments import Assignment
from sampkit.core.errors import Error, Undefined
from sampkit.core.passes import Passes
from sampkit.core.sorting import factorised
from sampkit.evaluation.cases import SpilledCases
from sampkit.evaluation.estimation import estimate, figure_of
from sampkit.evaluation.one_by_one import SliceResult
from sampkit.evaluation.predicted_columns import PredictedColumns
from sampkit.evaluation.slices import NO_WEIGHT
from sampkit.metrics.classes import Classes, confusion
from sampkit.metrics.metric import Rows
from sampkit.metrics.models import SHARD_ROWS, Measure, Observed, Subset
from sampkit.metrics.summaries import Contributions, S, Summary, weighted
from sampkit.metrics.tallies import Tally

Need = tuple[Any, ...]  # A need has a model's place, a summariser and its arguments.
Found = dict[Need, Summary]
_FEW_SLICES = 6


class Stream:
    def __init__(self, cases: SpilledCases, measures: Sequence[Measure]) -> None:
        self._columns, self.models, self._measures = cases.columns, cases.models, measures
        self._by, codes = cases.slices.coded()
        self._values = [cases.weights, cases.counts, codes.by_row if codes else None]
        self._passes = Passes(list(spans(cases.slices.rows, SHARD_ROWS)), cases.executor)
        self._sizes, self._found, self._asked = np.zeros(0), list[Found](), set[Need]()

    def results(self) -> Iterator[SliceResult]:
        self._found = [{} for _ in self._by]
        self._summarise(self._likely_needs())
        if not any(self._found):
            raise Error(NO_WEIGHT)
        for code, by in enumerate(self._by):
            subset = Subset.of(self.models, None, slice(bool(self._found[code])))
            subset.observed = [
                [_Streamed(model.inputs[0], partial(self._summary, code, place))]
                for place, model in enumerate(self.models)
            ]
            estimates = [estimate(measure, [subset], by, int(self._sizes[code])) for measure in self._measures]
            yield SliceResult(by, subset, estimates)

    def _likely_needs(self) -> list[Need]:
        """What the metrics ask of one row, and for one class. Whatever else they ask for takes another pass."""
        subset = Subset.of(self.models, None, slice(None))
        for measure in {(each.model, each.name): each for each in self._measures}.values():
            figure_of(measure, subset)
        needs = [(place, *key) for place, (observed,) in enumerate(subset.observed) for key in observed.made()]
        if self.models[0].has(Classes) and len(self._by) <= _FEW_SLICES:
            needs += [(place, confusion) for place in range(len(self.models))]
        return needs

    def _summary(self, code: int, *need: Any) -> Summary | None:
        if need not in self._asked:
            self._summarise([need])
        return self._found[code].get(need)

    def _summarise(self, needs: Sequence[Need]) -> None:
        self._asked.update(needs)
        self._sizes = np.zeros(len(self._by), np.int64)
        for shard in self._passes.map(partial(_of_shard, needs), self._columns, *self._values):
            for code, (size, found) in shard.items():
                self._sizes[code] += size
                known = self._found[code]
                known |= {need: known[need].merge(each) if need in known else each for need, each in found.items()}


class _Streamed(Observed):
    def __init__(self, rows: Rows, find: Callable[..., Any]) -> None:
        super().__init__(rows, None)
        self._find = find

    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> S:
        summary: S | None = self._find(summariser, *arguments)
        if summary is None:
            raise Undefined("the weights are all 0")
        return summary


def _of_shard(
    needs: Sequence[Need], start: int, stop: int, columns: PredictedColumns, *others: Assignment | None
) -> dict[int, tuple[int, Found]]:
    """By slice: its cases, and its summaries if it has any weight."""
    weights, counts, codes = (each.values(start, stop) if each else None for each in others)
    models, weights, result = columns.models(start, stop), weighted(weights, counts), {}
    for code, rows in _rows_by_code(codes):
        subset, found = Subset.of(models, weights, rows), {}
        for need in needs if len(subset) else ():
            found[need] = _small(subset.observed[need[0]][0].of(*need[1:]))
        size = (stop - start if isinstance(rows, slice) else len(rows)) if counts is None else int(counts[rows].sum())
        result[code] = size, found
    return result


def _rows_by_code(codes: Array | None) -> Iterator[tuple[int, Array | slice]]:
    if codes is None:
        return iter([(0, slice(None))])
    present, places = factorised(codes)
    return zip(present.tolist(), members(narrow(places), len(present)))


def _small(summary: Summary) -> Summary:
    """Medians are not streamed, so only the largest value of a tally is wanted."""
    if isinstance(summary, Tally):
        return replace(summary, totals=summary.totals[:, -1:].copy(), values=summary.values[-1:].copy())
    return summary
