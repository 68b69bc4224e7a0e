"""Scoring loaded predictions, slice by slice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, quoted
from sampkit.core.estimates import Estimate, Slice
from sampkit.core.log import note
from sampkit.evaluation.comparisons import p_values
from sampkit.evaluation.estimation import estimate
from sampkit.evaluation.fold_fields import SliceFolds
from sampkit.intervals.methods import Intervals, intervals_of, intervals_over_folds
from sampkit.metrics.catalog import measures_of
from sampkit.metrics.classification import Answers
from sampkit.metrics.curves import curve_table
from sampkit.metrics.models import Measure, Model, Subset
from sampkit.reports.charts import slice_title
from sampkit.scoring import score_charts
from sampkit.scoring.calibration_table import with_rate_bounds
from sampkit.scoring.loading import Loaded
from sampkit.scoring.request import TUNE_ELSEWHERE, Request
from sampkit.scoring.score_charts import Shown
from sampkit.scoring.thresholds import Tuning, at_threshold

_TUNED_HERE = "threshold tuned on these rows, so optimistic"
_SHARED_TIMES = "no interval: the folds hold out the same times, so score each lead apart"
_ONE_ROW_FOLDS = "a fold of one row has no ranking, and scores from different folds do not compare"


@dataclass(frozen=True)
class Scorer:
    loaded: Loaded
    request: Request
    tuning_rows: Loaded | None  # other rows, to tune a threshold on
    draws: Draws

    def scored(self) -> Iterator[tuple[Slice, list[Estimate], Subset]]:
        for values, rows in self.loaded.slices:
            yield self._score_slice(values, rows)

    def table_of(self, shown: Shown) -> pl.DataFrame:
        scoring, sampling, confidence = self.request.scoring, self.loaded.sampling, self.request.confidence
        options = {name: getattr(scoring, name) for name in scoring.given("bins", "equal_rows")}
        table = curve_table(scoring.curve or "", shown.subset, shown.place, **options)
        if sampling and confidence:
            return with_rate_bounds(table, shown.subset, shown.place, sampling, confidence, self.draws)
        return table

    def _subset(self, rows: Array | slice, models: Sequence[Model] = ()) -> Subset:
        return Subset.of(models or self.loaded.models, self.loaded.slices.weights, rows)

    def _score_slice(self, values: Slice, rows: Array | slice) -> tuple[Slice, list[Estimate], Subset]:
        """The estimates, and all the slice's rows for its tables and charts."""
        loaded, size = self.loaded, self.loaded.slices.size(rows)
        (by, models), folds = (
            loaded.slices.named(values, loaded.models),
            loaded.folds.of(rows) if loaded.folds else None,
        )
        subsets = [self._subset(some, models) for some in (folds.rows if folds else [rows])]
        thresholds, is_optimistic = list[Estimate](), False
        if isinstance(tuning := self.request.scoring.threshold, Tuning):
            tuned_on, where = self._rows_to_tune_on(values, subsets, folds)
            best = np.array([[tuning.best(each, place) for place in range(len(each.models))] for each in tuned_on])
            subsets, is_optimistic = list(map(_at_thresholds, subsets, best)), tuned_on is subsets
            thresholds = [
                Estimate(model.name, "threshold", float(value), size, notes=(f"{tuning.rule}: {where}",), by=by)
                for model, value in zip(models, best.mean(axis=0))
            ]
        whole, estimates = Subset.joined(subsets), []
        for measure in self._measures:
            found = estimate(measure, subsets, by, size, folds.layout if folds else None)
            if folds and folds.pooled.any() and measure.metric.ranks:
                found = replace(found, value=None, se=None, notes=(_ONE_ROW_FOLDS,))
            if folds and folds.share_times:
                found = replace(found, se=None)
            if is_optimistic and issubclass(measure.metric.needs, Answers):
                found = found.noted(_TUNED_HERE)
            estimates.append(found)
        estimates, tests = self._with_intervals(estimates, whole, folds)
        return by, [*thresholds, *estimates, *tests, *self._selected(estimates, subsets, folds)], whole

    @cached_property
    def _measures(self) -> list[Measure]:
        return measures_of(self.loaded.models, self.request.metrics(self.loaded.models), self.loaded.baseline)

    def _rows_to_tune_on(self, by: Slice, subsets: list[Subset], folds: SliceFolds | None) -> tuple[list[Subset], str]:
        """For each of the subsets, and in words."""
        if other := self.tuning_rows:
            if (rows := other.slices.rows_of(by)) is None:
                raise Error(
                    f"`tune_on` has no rows for {slice_title(other.slices.names(), by)}. Add some, or drop `by`."
                )
            return [Subset.of(other.models, other.slices.weights, rows)] * len(subsets), "tuned on other rows"
        if folds and not folds.share_rows and np.bincount(folds.layout.repeat_of_fold).min() > 1:
            others = [self._subset(folds.others(fold)) for fold in range(len(subsets))]
            return others, "the mean over folds, each tuned on the others"
        if self.request.relies_on_threshold:
            raise Error(f"{TUNE_ELSEWHERE} Here there is no other fold, with other rows, to tune on.")
        return subsets, "tuned on these rows"

    def _with_intervals(
        self, estimates: list[Estimate], whole: Subset, folds: SliceFolds | None
    ) -> tuple[list[Estimate], list[Estimate]]:
        """The estimates, and any p-values."""
        sampling, confidence, measures = self.loaded.sampling, self.request.confidence, self._measures
        if not sampling or not confidence or not self.request.shows_intervals:
            return estimates, []
        intervals: Intervals | None = None
        if folds and (folds.share_times or self.loaded.splits_groups):
            reason = _SHARED_TIMES if folds.share_times else "no interval: a group has rows in several folds"
            estimates = [each.noted(reason) for each in estimates]
        elif folds and len(whole) and not (folds.is_leave_one_out and len(folds.rows) == 1):
            intervals = intervals_over_folds(whole, measures, sampling, confidence, self.draws, folds.layout)
        elif len(whole):  # with a fold per row, the formula for folds comes to twice the variance of the rows
            intervals = intervals_of(whole, measures, sampling, confidence, self.draws, inflation=2 if folds else 1)
        if intervals:
            estimates = list(map(intervals.add_to, estimates, measures))
        if not self.request.scoring.p_values:
            return estimates, []
        return estimates, p_values(estimates, confidence.level, intervals.degrees_of_freedom if intervals else 1)

    def _selected(
        self, estimates: Sequence[Estimate], subsets: Sequence[Subset], folds: SliceFolds | None
    ) -> list[Estimate]:
        selector, sampling, confidence = self.request.selector, self.loaded.sampling, self.request.confidence
        if not selector or not sampling or not confidence:
            return []
        from sampkit.intervals.selection import selected

        candidates = [pair for pair in zip(self._measures, estimates) if pair[0].name == selector.name]
        if len(candidates) != len(self.loaded.models):
            raise Error(
                f"`select`: {selector.name} has a value for each class. Name one such as {selector.name}_macro."
            )
        if len(candidates) < 2:
            raise Error("`select` needs two or more models, of the same rows. For a long table, add `on=...`.")
        if folds and sampling.first.unit_of_row is None:  # a row must not be both drawn and left out
            if folds.share_rows:
                raise Error(
                    "`select` would take repeated predictions for new rows. "
                    "Add `group=...`, the column that names a row."
                )
            subsets = [each for each, repeat in zip(subsets, folds.layout.repeat_of_fold) if not repeat]
        found = selected(Subset.joined(subsets), candidates, sampling, confidence, self.draws / "select")
        where = score_charts.title("best", self.loaded.slices.names(), found.by)
        note(f"{where} by {selector.name}: {quoted(found.model)}")
        return [found]


def _at_thresholds(subset: Subset, thresholds: Array) -> Subset:
    return Subset(list(map(at_threshold, subset.models, thresholds)), subset.weights, subset.rows)
