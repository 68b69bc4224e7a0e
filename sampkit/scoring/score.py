"""Scoring loaded predictions, slice by slice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.estimates import Estimate, Slice
from sampkit.intervals.methods import intervals_of, intervals_over_folds
from sampkit.metrics.catalog import measures_of
from sampkit.metrics.classification import Classes
from sampkit.metrics.models import Measure, Subset
from sampkit.reports.gates import failures
from sampkit.reports.report import Report
from sampkit.scoring import charts
from sampkit.scoring.charts import Shown
from sampkit.scoring.estimation import estimate
from sampkit.scoring.folds import SliceFolds
from sampkit.scoring.loading import Loaded
from sampkit.scoring.request import TUNE_ELSEWHERE, Request
from sampkit.scoring.slices import Slices
from sampkit.scoring.thresholds import Tuning, at_threshold

_MOST_MATRICES = 6
_TUNED_HERE = "threshold tuned on these rows, so optimistic"
_ONE_ROW_FOLDS = "a fold of one row has no ranking, and scores from different folds do not compare"


def report_of(
    scored: Iterable[tuple[Slice, list[Estimate], Subset]], slices: Slices, request: Request, plot: bool
) -> Report:
    """From each slice's estimates, and its rows for tables and charts."""
    scoring, estimates, shown = request.scoring, list[Estimate](), list[Shown]()
    for by, found, subset in scored:
        estimates += found
        if len(subset) and (scoring.curve or plot or len(shown) <= _MOST_MATRICES):
            shown += [Shown(by, subset, place) for place in range(len(subset.models))]
    report = Report(slices.names(), estimates, failures=failures(request.rules, estimates))
    if curve := scoring.curve:
        names, table = slices.stack([(each.by, each.model.name, each.table(curve)) for each in shown])
        report = replace(report, by=names, table=table)
    if curve == "confusion" or not (curve or scoring.metrics or len(shown) > _MOST_MATRICES):
        report = replace(report, matrices=[each.matrix("confusion") for each in shown if each.model.has(Classes)])
    return replace(report, charts=charts.of_scores(shown, estimates, curve)) if plot else report


@dataclass(frozen=True)
class Scorer:
    loaded: Loaded
    request: Request
    tuning_rows: Loaded | None  # other rows, to tune a threshold on
    draws: Draws

    def scored(self) -> Iterator[tuple[Slice, list[Estimate], Subset]]:
        return ((by, *self._score_slice(by, rows)) for by, rows in self.loaded.slices)

    def _subset(self, rows: Array | slice) -> Subset:
        return Subset.of(self.loaded.models, self.loaded.slices.weights, rows)

    def _score_slice(self, by: Slice, rows: Array | slice) -> tuple[list[Estimate], Subset]:
        """The estimates, and all the slice's rows for its tables and charts."""
        loaded, size = self.loaded, self.loaded.slices.size(rows)
        folds = loaded.folds.of(rows) if loaded.folds else None
        subsets = [self._subset(some) for some in folds.rows] if folds else [self._subset(rows)]
        thresholds, is_optimistic = list[Estimate](), False
        if isinstance(tuning := self.request.scoring.threshold, Tuning):
            tuned_on, where = self._rows_to_tune_on(by, subsets, folds)
            best = np.array([[tuning.best(each, place) for place in range(len(each.models))] for each in tuned_on])
            subsets, is_optimistic = list(map(_at_thresholds, subsets, best)), tuned_on is subsets
            thresholds = [
                Estimate(model.name, "threshold", float(value), size, notes=(f"{tuning.rule}: {where}",), by=by)
                for model, value in zip(loaded.models, best.mean(axis=0))
            ]
        whole = Subset.joined(subsets)
        measures = measures_of(loaded.models, self.request.metrics(loaded.models), loaded.baseline)
        estimates = []
        for measure in measures:
            found = estimate(measure, subsets, by, size, folds.layout if folds else None)
            if folds and folds.pooled.any() and measure.metric.ranks:
                found = replace(found, value=None, se=None, notes=(_ONE_ROW_FOLDS,))
            if is_optimistic and issubclass(measure.metric.needs, Classes):
                found = found.noted(_TUNED_HERE)
            estimates.append(found)
        return thresholds + self._with_intervals(estimates, measures, whole, folds), whole

    def _rows_to_tune_on(self, by: Slice, subsets: list[Subset], folds: SliceFolds | None) -> tuple[list[Subset], str]:
        """For each of the subsets, and in words."""
        if other := self.tuning_rows:
            if (rows := other.slices.rows_of(by)) is None:
                raise Error(f"`tune_on` has no rows for {charts.title('the slice', by)}. Add some, or drop `by`.")
            return [Subset.of(other.models, other.slices.weights, rows)] * len(subsets), "tuned on other rows"
        if folds and np.bincount(folds.layout.repeat_of_fold).min() > 1:
            others = [self._subset(folds.others(fold)) for fold in range(len(subsets))]
            return others, "the mean over folds, each tuned on the others"
        if self.request.relies_on_threshold:
            raise Error(f"{TUNE_ELSEWHERE} Here there is no other fold to tune on.")
        return subsets, "tuned on these rows"

    def _with_intervals(
        self, estimates: list[Estimate], measures: Sequence[Measure], whole: Subset, folds: SliceFolds | None
    ) -> list[Estimate]:
        sampling, confidence = self.loaded.sampling, self.request.confidence
        if not sampling or not confidence or not len(whole):
            return estimates
        if folds and self.loaded.splits_groups:
            return [each.noted("no interval: a group has rows in several folds") for each in estimates]
        if folds and not (folds.is_leave_one_out and len(folds.rows) == 1):
            add_to = intervals_over_folds(whole, measures, sampling, confidence, self.draws, folds.layout)
            return list(map(add_to, estimates, measures))
        # With a fold per row, the formula for folds comes to twice the variance of the rows.
        intervals = intervals_of(whole, measures, sampling, confidence, self.draws, inflation=2 if folds else 1)
        return list(map(intervals.add_to, estimates, measures))


def _at_thresholds(subset: Subset, thresholds: Array) -> Subset:
    return Subset(list(map(at_threshold, subset.models, thresholds)), subset.weights, subset.rows)
