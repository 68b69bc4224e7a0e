"""The one way from cases to estimates. It picks the quickest of three strategies that can do what is asked.

- Streaming holds no rows, but takes only metrics whose summaries stay small.
- Batches score thousands of slices at once, but have no folds or intervals.
- One slice after the other can do everything.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sampkit.core.estimates import Estimate
from sampkit.core.frozen import frozen
from sampkit.evaluation.batches import SliceBatches, are_many, suit_batches
from sampkit.evaluation.cases import Cases, SpilledCases
from sampkit.evaluation.comparisons import with_gaps
from sampkit.evaluation.one_by_one import OneByOne, SliceResult, Uncertainty
from sampkit.evaluation.slices import Slices
from sampkit.evaluation.streaming import Stream
from sampkit.metrics.metric import Summaries
from sampkit.metrics.models import Measure

_MOST_ROWS_HELD = 10_000_000  # Up to so many rows that could stream are held, if their slices are many.


class Tabulator(ABC):
    """Makes a table for each slice and model, such as a curve."""

    @abstractmethod
    def of_slice(self, result: SliceResult, model: int) -> pl.DataFrame: ...


class BatchTabulator(Tabulator):
    @abstractmethod
    def of_batch(self, summaries: Sequence[Summaries]) -> pl.DataFrame:
        """The tables of a batch of slices, one below the other. All must be of one length."""


@frozen
class Evaluation:
    by: Sequence[str]  # These are the names of the slices' columns.
    estimates: Sequence[Estimate]
    first_slices: Sequence[SliceResult] = ()
    table: pl.DataFrame | None = None


def evaluate(
    cases: Cases | SpilledCases,
    measures: Sequence[Measure],
    uncertainty: Uncertainty | None = None,
    tabulator: Tabulator | None = None,
    kept: int = 0,
    reference: str | None = None,
) -> Evaluation:
    """Estimate each measure on each slice, and its gap from any `reference`.

    The rows of up to `kept` slices stay at hand, for charts.
    """
    if reference is not None and not (uncertainty and uncertainty.shows_intervals):
        found = evaluate(cases, measures, uncertainty, tabulator, kept)
        return replace(found, estimates=with_gaps(found.estimates, reference))
    is_plain = not uncertainty and (tabulator is None or isinstance(tabulator, BatchTabulator))
    has_many = is_plain and are_many(cases.slices)
    if isinstance(cases, SpilledCases):
        may_stream = not uncertainty and all(measure.metric.streams for measure in measures)
        if may_stream and not (has_many and cases.slices.rows <= _MOST_ROWS_HELD):
            return _collected(Stream(cases, measures).results(), cases.slices, tabulator, kept)
        cases = cases.in_memory()
    if has_many and suit_batches(cases.models) and not cases.folds:
        return _in_batches(cases, measures, tabulator)
    return _collected(OneByOne(cases, measures, uncertainty, reference).results(), cases.slices, tabulator, kept)


def _collected(results: Iterable[SliceResult], slices: Slices, tabulator: Tabulator | None, kept: int) -> Evaluation:
    estimates, first_slices, tables = list[Estimate](), list[SliceResult](), []
    for result in results:
        estimates += result.estimates
        if len(result.subset) and len(first_slices) < kept:
            first_slices.append(result)
        if len(result.subset) and tabulator:
            models = enumerate(result.subset.models)
            tables += [(result.by, model.name, tabulator.of_slice(result, place)) for place, model in models]
    by, table = slices.stack(tables) if tabulator else (slices.names(), None)
    return Evaluation(by, estimates, first_slices, table)


def _in_batches(cases: Cases, measures: Sequence[Measure], tabulator: Tabulator | None) -> Evaluation:
    batches = SliceBatches(cases.models, cases.slices)
    if not isinstance(tabulator, BatchTabulator):
        return Evaluation(cases.slices.names(), batches.estimates(measures))
    tables, slice_of_row = [], []
    for batch in batches:
        for model, summaries in zip(cases.models, batch.summaries):
            table = tabulator.of_batch(summaries).fill_nan(None)
            tables.append(table.select(pl.lit(model.name).alias("model"), pl.all()))
            slice_of_row.append(np.repeat(batch.slices, table.height // len(batch.slices)))
    codes, table = np.concatenate(slice_of_row), pl.concat(tables)
    tables.clear()
    order, by = np.argsort(codes, kind="stable"), cases.slices.names(table.columns)
    keys = pl.DataFrame(batches.values, dict.fromkeys(by, pl.String), orient="row")[codes[order]]
    return Evaluation(by, batches.estimates(measures), table=keys.hstack(table[order]))
