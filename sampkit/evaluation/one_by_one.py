"""Evaluating one slice after the other. Only this strategy has folds and intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, quoted
from sampkit.core.estimates import Estimate, Slice
from sampkit.core.log import note
from sampkit.evaluation.cases import Cases
from sampkit.evaluation.comparisons import p_values
from sampkit.evaluation.estimation import estimate
from sampkit.evaluation.fold_fields import SliceFolds
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.methods import Intervals, intervals_of, intervals_over_folds
from sampkit.metrics.metric import Metric
from sampkit.metrics.models import Measure, Subset
from sampkit.reports.charts import slice_title

_SHARED_TIMES = "no interval: the folds hold out the same times, so score each lead apart"
_ONE_ROW_FOLDS = "a fold of one row has no ranking, and scores from different folds do not compare"


@dataclass(frozen=True)
class Uncertainty:
    """What is asked of the resamples."""

    confidence: Confidence
    draws: Draws
    shows_intervals: bool = True
    p_values: bool = False
    selector: Metric | None = None  # The best model by this metric is named, and its figure corrected.


@dataclass(frozen=True)
class SliceResult:
    by: Slice
    subset: Subset  # It has all the slice's rows, for tables and charts.
    estimates: Sequence[Estimate]
    intervals: Intervals | None = None


@dataclass(frozen=True)
class OneByOne:
    cases: Cases
    measures: Sequence[Measure]
    uncertainty: Uncertainty | None

    def results(self) -> Iterator[SliceResult]:
        return (self._of_slice(values, rows) for values, rows in self.cases.slices)

    def _of_slice(self, values: Slice, rows: Array | slice) -> SliceResult:
        slices = self.cases.slices
        by, models = slices.named(values, self.cases.models)
        folds = self.cases.folds.of(rows) if self.cases.folds else None
        subsets = [Subset.of(models, slices.weights, some) for some in (folds.rows if folds else [rows])]
        whole, size = Subset.joined(subsets), slices.size(rows)
        estimates = [_over_folds(measure, subsets, by, size, folds) for measure in self.measures]
        asked, intervals, derived = self.uncertainty, None, list[Estimate]()
        if asked and asked.shows_intervals:
            estimates, intervals = self._with_intervals(asked, estimates, whole, folds)
        if asked and asked.p_values:
            derived += p_values(estimates, asked.confidence.level, intervals.degrees_of_freedom if intervals else 1)
        if asked and asked.selector:
            derived.append(self._selected(asked, asked.selector, estimates, subsets, folds))
        return SliceResult(by, whole, [*estimates, *derived], intervals)

    def _with_intervals(
        self, asked: Uncertainty, estimates: list[Estimate], whole: Subset, folds: SliceFolds | None
    ) -> tuple[list[Estimate], Intervals | None]:
        sampling, confidence, measures = self.cases.sampling, asked.confidence, self.measures
        assert sampling
        if folds and (folds.share_times or self.cases.splits_groups):
            reason = _SHARED_TIMES if folds.share_times else "no interval: a group has rows in several folds"
            return [each.noted(reason) for each in estimates], None
        if not len(whole):
            return estimates, None
        if folds and not (folds.is_leave_one_out and len(folds.rows) == 1):
            intervals = intervals_over_folds(whole, measures, sampling, confidence, asked.draws, folds.layout)
        else:  # With a fold per row, the formula for folds comes to twice the variance of the rows.
            intervals = intervals_of(whole, measures, sampling, confidence, asked.draws, inflation=2 if folds else 1)
        return list(map(intervals.add_to, estimates, measures)), intervals

    def _selected(
        self,
        asked: Uncertainty,
        selector: Metric,
        estimates: Sequence[Estimate],
        subsets: Sequence[Subset],
        folds: SliceFolds | None,
    ) -> Estimate:
        from sampkit.intervals.selection import selected

        sampling = self.cases.sampling
        assert sampling
        candidates = [pair for pair in zip(self.measures, estimates) if pair[0].name == selector.name]
        if len(candidates) != len(self.cases.models):
            raise Error(
                f"`select`: {selector.name} has a value for each class. Name one such as {selector.name}_macro."
            )
        if len(candidates) < 2:
            raise Error("`select` needs two or more models, of the same rows. For a long table, add `on=...`.")
        if folds and sampling.first.unit_of_row is None:  # A row must not be both drawn and left out.
            if folds.share_rows:
                raise Error(
                    "`select` would take repeated predictions for new rows. "
                    "Add `group=...`, the column that names a row."
                )
            subsets = [each for each, repeat in zip(subsets, folds.layout.repeat_of_fold) if not repeat]
        found = selected(Subset.joined(subsets), candidates, sampling, asked.confidence, asked.draws / "select")
        where = ", ".join(filter(None, ["best", slice_title(self.cases.slices.names(), found.by)]))
        note(f"{where} by {selector.name}: {quoted(found.model)}")
        return found


def _over_folds(
    measure: Measure, subsets: Sequence[Subset], by: Slice, size: int, folds: SliceFolds | None
) -> Estimate:
    found = estimate(measure, subsets, by, size, folds.layout if folds else None)
    if folds and folds.pooled.any() and measure.metric.ranks:
        return replace(found, value=None, se=None, notes=(_ONE_ROW_FOLDS,))
    return replace(found, se=None) if folds and folds.share_times else found
