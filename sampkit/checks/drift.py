"""Comparing the columns of tables with those of a reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sampkit.checks.settings import Checking
from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, listed
from sampkit.core.estimates import Estimate
from sampkit.core.labels import Labels
from sampkit.engine.labels import LabelColumns, LabelField, are_spoilt_numbers, is_number
from sampkit.engine.scan import scan
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.methods import with_drift_interval
from sampkit.io.table import Table
from sampkit.io.values import plain_moments, value_of
from sampkit.metrics.catalog import measures_of
from sampkit.metrics.drift import KS, PSI, TVD, distributions
from sampkit.metrics.models import Model, Subset
from sampkit.reports.charts import Chart
from sampkit.scoring.estimation import estimate

_MOST_BARS = 15


@dataclass(frozen=True)
class Comparison:
    """One column's rows per distinct value, in the reference and in another table. Missing is the last value."""

    column: str
    tables: tuple[str, str]
    values: pl.Series
    numbers: Array | None  # the values, ascending, if they are numbers
    reference: Array
    other: Array
    stray: str | None = None  # what makes labels of a column that holds only numbers in the reference

    def estimates(self, confidence: Confidence | None, draws: Draws) -> list[Estimate]:
        rows, counts = distributions(self.reference, self.other, self.numbers is not None)
        models = [Model(self.tables[1], (rows,))]
        subset = Subset.of(models, counts, slice(None))
        measures = measures_of(models, [TVD if self.numbers is None else KS, PSI])
        estimates = [
            replace(estimate(each, [subset], (), int(self.other.sum())), label=self.column) for each in measures
        ]
        if not confidence:
            return estimates
        return [with_drift_interval(*pair, subset, confidence, draws) for pair in zip(estimates, measures)]

    def chart(self) -> Chart:
        counts, axes = dict(zip(self.tables, (self.reference, self.other))), (self.column, "share of rows")
        if self.numbers is not None and len(self.numbers) > _MOST_BARS:
            edges = np.histogram_bin_edges(self.numbers, 20)
            middles = (edges[:-1] + edges[1:]) / 2
            series = {
                table: (middles, np.histogram(self.numbers, edges, weights=rows[:-1])[0] / rows.sum())
                for table, rows in counts.items()
            }
            return Chart("bars", self.column, axes, series)
        both = self.reference + self.other
        kept = np.sort(np.argsort(-both, kind="stable")[: min(_MOST_BARS, np.count_nonzero(both))])
        bars = {table: (np.arange(len(kept)), rows[kept] / rows.sum()) for table, rows in counts.items()}
        ticks = [self.values[int(index)] if index < len(self.values) else "(missing)" for index in kept]
        return Chart("bars", self.column, axes, bars, ticks=ticks)


def compare(tables: Sequence[Table], checking: Checking) -> list[Comparison]:
    """Each later table's columns against the first's: those that are named, or else all that the two share."""
    first = tables[0]
    named = first.split_names(checking.columns)
    wanted = [named or [name for name in _expected(first, checking) if table.matches(name)] for table in tables[1:]]
    names = list(dict.fromkeys(name for some in wanted for name in some))
    references, comparisons = dict(zip(names, _load(first, names))), []
    for table, some in zip(tables[1:], wanted):
        if not some:
            raise Error(f"{first.name} and {table.name} have no column in common. Check their headers.")
        comparisons += [_aligned(references[name], column) for name, column in zip(some, _load(table, some))]
    return comparisons


def _expected(reference: Table, checking: Checking) -> list[str]:
    excluded = reference.find_all(checking.exclude, "exclude")
    return [name for column, name in enumerate(reference.names) if column not in excluded]


def missing_columns(reference: Table, other: Table, rows: int, checking: Checking) -> Estimate:
    missing = [name for name in _expected(reference, checking) if not other.matches(name)]
    notes = (f"lacks {listed(missing)}",) if missing else ()
    return Estimate(other.name, "missing_columns", len(missing), rows, notes=notes)


def _load(table: Table, names: Sequence[str]) -> list[LabelColumns]:
    fields = [LabelField(table, [table.find(name, "columns")], required=False) for name in names]
    scanned = scan(table, fields)
    return [scanned[field] for field in fields]


def _aligned(reference: LabelColumns, other: LabelColumns) -> Comparison:
    """Over the values of either column."""
    sides: list[Labels] = [reference.labels, other.labels]
    # A reference of measurements does not turn into labels because a later file is broken.
    is_measured = reference.labels.numbers is not None and (len(sides[0]) > 20 or sides[0].has_fractions())
    if is_measured or are_spoilt_numbers(sides):
        reference.require_numbers()
        other.require_numbers()
    names = plain_moments(pl.concat([side.names for side in sides]))
    numeric = names.count() > 0 and all(side.numbers is not None or not side.names.count() for side in sides)
    keys = value_of(names) if numeric else names
    ranks = keys.rank("dense") - 1
    count = ranks.drop_nulls().n_unique()
    codes: Array = ranks.fill_null(count).to_numpy()
    first = np.unique(codes, return_index=True)[1][:count]
    left, right = (
        np.bincount(code, side.sizes, count + 1) for code, side in zip(np.split(codes, [len(sides[0])]), sides)
    )
    numbers = keys.gather(first).to_numpy() if numeric else None
    stray = None
    if reference.labels.numbers is not None and not numeric:
        stray = other.labels.names.filter(~is_number(other.labels.names)).drop_nulls()[0]
    tables = reference.dataset.name, other.dataset.name
    return Comparison(reference.name, tables, names.gather(first), numbers, left, right, stray)
