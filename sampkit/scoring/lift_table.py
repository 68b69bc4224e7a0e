"""The lift table of loaded scores, slice by slice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sampkit.core import settings as read
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.estimates import Estimate, Slice
from sampkit.core.log import note
from sampkit.core.settings import Settings, setting
from sampkit.evaluation.batches import SliceBatches, are_many
from sampkit.evaluation.estimation import estimate
from sampkit.evaluation.slices import Slices
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.methods import intervals_of
from sampkit.intervals.sampling import Sampling
from sampkit.metrics import curves
from sampkit.metrics.catalog import find_metric, measures_of
from sampkit.metrics.models import Model, Subset
from sampkit.metrics.scores import Scores, score_curve
from sampkit.reports.charts import slice_title
from sampkit.reports.gates import Rule, judge
from sampkit.reports.report import Report
from sampkit.scoring import score_charts

MAX_BINS = 10_000
_MOST_BINS_WITH_INTERVALS = 100


@dataclass(frozen=True, kw_only=True)
class LiftOptions(Settings):
    bins: int = setting(read.count(), 10)

    def check(self) -> None:
        if self.bins > MAX_BINS:
            raise Error(f"`bins` is limited to {MAX_BINS:,}. For every threshold, use score with `curve='thresholds'`.")


class Lifter:
    """Made before any row is read, so that a bad rule is refused at once."""

    def __init__(
        self, lifting: LiftOptions, rules: Sequence[Rule], confidence: Confidence | None, draws: Draws
    ) -> None:
        self._bins, self._rules, self._confidence, self._draws = lifting.bins, rules, confidence, draws
        names = list(dict.fromkeys(rule.metric.lower() for rule in rules))
        for name in names:
            if not name.startswith(("lift@", "gain@")):
                raise Error(f"`require`: lift has no figure {quoted(name)}. Name a depth: lift@10% or gain@10%.")
        self._gated = [find_metric(name, "require") for name in names]
        if confidence and self._bins > _MOST_BINS_WITH_INTERVALS:
            raise Error(f"`bins` is limited to {_MOST_BINS_WITH_INTERVALS} with `ci`. Give fewer.")
        depths = range(1, self._bins) if confidence else ()  # at the last, the gain is 1 for certain
        self._gains = [find_metric(f"gain@{100 * number / self._bins:.12f}%", "bins") for number in depths]

    def report(self, models: Sequence[Model], slices: Slices, sampling: Sampling | None) -> Report:
        if not self._confidence and are_many(slices, models):
            return self._of_many(models, slices)
        gated, estimates, tables = len(self._gated), [], []
        for values, rows in slices:
            by, named = slices.named(values, models)
            for model in named:
                subset = Subset.of([model], slices.weights, rows)
                found = self._estimates(subset, by, slices.size(rows), sampling)
                estimates += found[:gated]
                if len(subset):
                    tables.append((by, model.name, self._table(subset, slices, by, found[gated:])))
        names, table = slices.stack(tables)
        pictures = score_charts.of_lift({score_charts.title(model, names, by): bins for by, model, bins in tables})
        return Report(names, estimates, table, charts=pictures, verdicts=judge(self._rules, estimates, names))

    def _of_many(self, models: Sequence[Model], slices: Slices) -> Report:
        batches, tables, orders = SliceBatches(models, slices), [], []
        for batch in batches:
            for place, model in enumerate(models):
                table = curves.lift(batch.summaries[place][0].of(score_curve), self._bins).fill_nan(None)
                tables.append(table.select(pl.lit(model.name).alias("model"), pl.all()))
                orders.append(np.repeat(batch.slices, self._bins))
        codes = np.concatenate(orders)
        order, names = np.argsort(codes, kind="stable"), slices.names(tables[0].columns)
        keys = pl.DataFrame(batches.values, dict.fromkeys(names, pl.String), orient="row")[codes[order]]
        table = pl.concat(tables)
        tables.clear()
        table = keys.hstack(table[order])
        if undefined := table["lift"].null_count() // self._bins // len(models):
            note(f"{counted(undefined, 'slice')} with no positive rows, so lift is undefined")
        first = table.head(self._bins * score_charts.MOST_SHOWN).iter_slices(self._bins)
        shown = {score_charts.title(each["model"][0], names, each.row(0)[: len(names)]): each for each in first}
        estimates = batches.estimates(measures_of(models, self._gated))
        return Report(
            names, estimates, table, charts=score_charts.of_lift(shown), verdicts=judge(self._rules, estimates, names)
        )

    def _estimates(self, subset: Subset, by: Slice, size: int, sampling: Sampling | None) -> list[Estimate]:
        """The figures that rules name, then the gain at each bin's depth."""
        measures = measures_of(subset.models, [*self._gated, *self._gains])
        estimates = [estimate(measure, [subset], by, size) for measure in measures]
        if not sampling or not self._confidence:
            return estimates
        intervals = intervals_of(subset, measures, sampling, self._confidence, self._draws)
        return list(map(intervals.add_to, estimates, measures))

    def _table(self, subset: Subset, slices: Slices, by: Slice, gains: Sequence[Estimate]) -> pl.DataFrame:
        summaries = subset.summaries(0, Scores)
        assert summaries
        curve = summaries.of(score_curve)
        table = curves.lift(curve, self._bins)
        if not curve.tp[-1]:
            note(f"{slice_title(slices.names(), by) or subset.models[0].name}: no positive rows, so lift is undefined")
        if not self._confidence:
            return table
        lower = pl.Series([*(each.lower for each in gains), table["gain"][-1]], dtype=pl.Float64)
        upper = pl.Series([*(each.upper for each in gains), table["gain"][-1]], dtype=pl.Float64)
        depth = table["depth"]
        return table.with_columns(
            gain_lower=lower, gain_upper=upper, cum_lift_lower=lower / depth, cum_lift_upper=upper / depth
        )
