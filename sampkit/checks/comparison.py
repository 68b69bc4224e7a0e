"""One column against its reference: the figures, and the picture."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sampkit.checks.value_counts import ValueCounts
from sampkit.columns.kinds import infer_kind
from sampkit.core.arrays import Array, positions_within
from sampkit.core.errors import MISSING_LABEL, listed
from sampkit.core.estimates import Estimate
from sampkit.core.frozen import frozen
from sampkit.core.labels import FEW
from sampkit.core.sorting import are_new, distinct, stable_order
from sampkit.core.text import as_text
from sampkit.evaluation.cases import Cases
from sampkit.evaluation.evaluate import evaluate
from sampkit.evaluation.one_by_one import Uncertainty
from sampkit.evaluation.slices import Slices
from sampkit.intervals.sampling import Sampling, Stage
from sampkit.metrics.catalog import measures_of
from sampkit.metrics.drift import KS, MISSING_RATE, OUT_OF_RANGE, PSI, TVD, UNSEEN, Distribution
from sampkit.metrics.metric import Metric
from sampkit.metrics.models import Model
from sampkit.parsing.cell_values import plain_moments
from sampkit.reports.charts import Chart

_MOST_BARS = 15
_EXAMPLES = 3


@frozen
class Comparison:
    column: str
    tables: tuple[str, str]
    known: pl.Series  # These are the reference's numbers in order, or the labels or times of both tables.
    rows: Distribution
    other: ValueCounts  # It has the values whose positions `rows` gives.
    stray: str | None = None  # It makes labels of a column that holds only numbers in the reference.
    groups: Array | None = None  # It has the group of each of `other`'s values.

    def in_groups(self, components: Sequence[Array], reference_effect: float) -> "Comparison":
        """For values that were counted by slice and group. `components` gives each such cell's slice and group."""
        *slices, groups = (each[self.other.codes()] for each in components)
        rows = replace(self.rows, reference=replace(self.rows.reference, design_effect=reference_effect))
        return replace(self, rows=rows, other=replace(self.other, slices=slices[0] if slices else None), groups=groups)

    def estimates(self, slices: Slices, uncertainty: Uncertainty | None) -> list[Estimate]:
        """`slices` are those of the other table's rows."""
        counts, models = self.other.counts.astype(np.float64), [Model(self.tables[1], (self.rows,))]
        of_values = slices.of_counts(self.other.slices, counts)
        stage = Stage(len(counts), self.groups, counts=counts if self.groups is None else None)
        cases = Cases(models, of_values, sampling=Sampling(stage, counts=counts))
        metrics = self._metrics()
        found = evaluate(cases, measures_of(models, metrics), uncertainty).estimates
        notes = {metric.name: self._examples(metric.name) for metric in metrics if metric in (UNSEEN, OUT_OF_RANGE)}
        in_reference = f"{self.rows.reference.missing / self.rows.reference.rows:.1%} in the reference"
        estimates = []
        for place, each in enumerate(found):
            each = replace(each, label=self.column)
            if each.value and each.metric in notes:
                each = each.noted(f"such as {listed(notes[each.metric][place // len(metrics)])}")
            estimates.append(each.noted(in_reference) if each.value and each.metric == "missing_rate" else each)
        return estimates

    def _metrics(self) -> list[Metric]:
        if not self.rows.reference.is_numeric:
            return [TVD, PSI, MISSING_RATE, UNSEEN]
        are_codes = not infer_kind(self.known.head(FEW + 1)).is_continuous
        return [KS, PSI, MISSING_RATE, *([UNSEEN] if are_codes else []), OUT_OF_RANGE]

    def _examples(self, rule: str) -> dict[int, list[str]]:
        """The commonest values that break a rule, for each slice that has any. Among equals, the least come first."""
        places = np.flatnonzero(self.rows.breaks(rule))
        if not len(places):
            return {}
        ranks = self.other.values.to_numpy() if self.rows.reference.is_numeric else self.rows.positions
        slice_of_value = self.other.codes()
        places = places[stable_order(slice_of_value[places], ranks[places])]
        starts = np.flatnonzero(are_new(slice_of_value[places]) | are_new(ranks[places]))
        totals, places = np.add.reduceat(self.other.counts[places], starts, dtype=np.int64), places[starts]
        slices = slice_of_value[places]
        places = places[stable_order(slices, -totals)][positions_within(np.bincount(slices)) < _EXAMPLES]
        found = pl.DataFrame({"slice": slice_of_value[places], "value": _spelt(self.other.values.gather(places))})
        return dict(found.group_by("slice").agg("value").iter_rows())

    def chart(self, title: str, slice_code: int) -> Chart:
        is_shown = slice(None) if self.other.slices is None else self.other.slices == slice_code
        reference, counts = self.rows.reference, self.other.counts[is_shown]
        ours, axes = np.diff(reference.running), (self.column, "share of rows")
        if reference.is_numeric:
            numbers = self.other.values.to_numpy()[is_shown]
            values = distinct(self.known.to_numpy(), numbers[~np.isnan(numbers)])
            ours = np.bincount(np.searchsorted(values, self.known.to_numpy()), ours, len(values))
            names, places = pl.Series(values), np.searchsorted(values, numbers)
        else:
            names, places = self.known, reference.bins(self.rows.positions[is_shown])
        sides = (np.append(ours, reference.missing), np.bincount(places, counts, len(names) + 1))
        shares = {table: rows / rows.sum() for table, rows in zip(self.tables, sides)}
        if reference.is_numeric and len(names) > _MOST_BARS:
            edges = np.histogram_bin_edges(values, 20)
            middles = (edges[:-1] + edges[1:]) / 2
            series = {
                table: (middles, np.histogram(values, edges, weights=own[:-1])[0]) for table, own in shares.items()
            }
            return Chart("bars", title, axes, series)
        both = sides[0] + sides[1]
        kept = np.sort(np.argsort(-both, kind="stable")[: min(_MOST_BARS, np.count_nonzero(both))])
        ticks = _spelt(names.extend_constant(None, 1).gather(kept)).fill_null(MISSING_LABEL).to_list()
        bars = {table: (np.arange(len(kept)), own[kept]) for table, own in shares.items()}
        return Chart("bars", title, axes, bars, ticks=ticks)


def _spelt(values: pl.Series) -> pl.Series:
    return plain_moments(as_text(values)).alias("value")
