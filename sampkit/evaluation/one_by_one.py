"""Evaluating one slice after the other. Only this strategy has folds and intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, quoted
from sampkit.core.estimates import Estimate, Slice
from sampkit.core.executor import ordered_map, threads_for_rows
from sampkit.core.frozen import frozen
from sampkit.core.host import HOST
from sampkit.core.log import note
from sampkit.core.power import units_to_detect
from sampkit.evaluation.cases import Cases
from sampkit.evaluation.comparisons import adjusted_p_values, gap_between, reference_slices
from sampkit.evaluation.estimation import estimate, figure_of
from sampkit.evaluation.fold_fields import SliceFolds
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.interval import Interval, NoInterval
from sampkit.intervals.methods import IntervalMethod, Intervals
from sampkit.intervals.units import Units
from sampkit.metrics.metric import Metric, limits_of_difference
from sampkit.metrics.models import Measure, Subset
from sampkit.reports.charts import slice_title

_ONE_ROW_FOLDS = "a fold of one row has no ranking, and scores from different folds do not compare"


@frozen
class Uncertainty:
    """What is asked of the resamples."""

    confidence: Confidence
    draws: Draws
    shows_intervals: bool = True
    p_values: bool = False
    selector: Metric | None = None  # The best model by this metric is named, and its figure corrected.
    simplest: bool = False  # The first model within one standard error of that is named in its place.
    detect: float = 0  # The rows that would show such a difference are added.


@frozen
class SliceResult:
    by: Slice
    subset: Subset  # It has all the slice's rows, for tables and charts.
    estimates: Sequence[Estimate]


class _SliceFigures:
    """One slice's estimates, and the way to their intervals."""

    def __init__(self, cases: Cases, measures: Sequence[Measure], values: Slice, rows: Array | slice) -> None:
        self._cases, self._measures = cases, measures
        self.by, models = cases.slices.named(values, cases.models)
        self.folds = cases.folds.of(rows) if cases.folds else None
        self.subsets = [
            Subset.of(models, cases.slices.weights, some) for some in (self.folds.rows if self.folds else [rows])
        ]
        self.whole, size = Subset.joined(self.subsets), cases.slices.size(rows)
        self.estimates = [_over_folds(measure, self.subsets, self.by, size, self.folds) for measure in measures]

    @cached_property
    def one_pass(self) -> Subset:
        """It has each row about once."""
        return Subset.joined([self.subsets[fold] for fold in self.folds.one_pass()]) if self.folds else self.whole

    def intervals(self, method: IntervalMethod) -> Iterator[tuple[Estimate, Interval | None]]:
        """Each estimate with its bounds, or with the reason that it has none."""
        folds = self.folds
        rows = self.one_pass
        of_rows = method.of(rows, self._measures) if len(rows) else None
        for measure, each in zip(self._measures, self.estimates):
            if each.value is None or of_rows is None:
                yield each, None
                continue
            try:
                found = self._over_folds(of_rows, rows, measure, each) if folds else of_rows(measure, each.value)
            except NoInterval as reason:
                yield each.noted(HOST.get().spelt(f"no interval: {reason}")), None
            else:
                yield found.added_to(each, measure.limits, method.confidence.level), found

    def _over_folds(self, of_rows: Intervals, rows: Subset, measure: Measure, mean: Estimate) -> Interval:
        from sampkit.intervals.over_folds import over_folds

        assert self.folds and mean.value is not None
        if self.folds.share_times:
            raise NoInterval("the folds hold out the same times, so score each lead apart")
        if self._cases.splits_groups:
            raise NoInterval("a group has rows in several folds")
        pooled = figure_of(measure, rows)[0]
        return over_folds(of_rows(measure, pooled), pooled, mean.value, mean.se, self.folds.layout)


class OneByOne:
    def __init__(
        self, cases: Cases, measures: Sequence[Measure], uncertainty: Uncertainty | None, reference: str | None
    ) -> None:
        """With a `reference`, the estimates have the gaps from it, and their intervals."""
        self.cases, self.measures, self.uncertainty = cases, measures, uncertainty
        self._rows = dict(cases.slices)
        self._references = {} if reference is None else reference_slices(self._rows, reference)
        self._of_references: dict[Slice, list[tuple[Estimate, Interval | None]]] = {}

    def results(self) -> Iterator[SliceResult]:
        threads = threads_for_rows(self.cases.slices.rows / len(self._rows))
        return map(self._of_slice, self._rows, ordered_map(self._figures, self._rows, threads))

    @cached_property
    def _method(self) -> IntervalMethod:
        asked, cases = self.uncertainty, self.cases
        assert asked and cases.sampling
        return IntervalMethod(
            cases.sampling, asked.confidence, asked.draws, bool(self._references), cases.slices.weights
        )

    def _figures(self, values: Slice) -> _SliceFigures:
        return _SliceFigures(self.cases, self.measures, values, self._rows[values])

    def _of_slice(self, values: Slice, figures: _SliceFigures) -> SliceResult:
        asked = self.uncertainty
        estimates, derived, gaps = figures.estimates, list[Estimate](), list[Estimate]()
        if asked and asked.shows_intervals:
            estimates, differences = [], []
            for place, (each, interval) in enumerate(figures.intervals(self._method)):
                estimates.append(each)
                if not self.measures[place].baseline:
                    gaps += [self._gap(values, place, each, interval)] if values in self._references else []
                elif asked.p_values:
                    differences.append((each, interval.p_value(each.value or 0) if interval else None))
                if asked.detect and self._is_tested(self.measures[place]):
                    derived.append(self._rows_needed(asked, each, interval, figures.one_pass))
            derived += adjusted_p_values(differences)
        if asked and asked.selector:
            derived.append(self._selected(asked, asked.selector, estimates, figures))
        return SliceResult(figures.by, figures.whole, [*estimates, *derived, *gaps])

    def _is_tested(self, measure: Measure) -> bool:
        """If there is a baseline, the differences from it are."""
        return not measure.metric.is_count and bool(measure.baseline) == any(each.baseline for each in self.measures)

    def _gap(self, values: Slice, place: int, own: Estimate, interval: Interval | None) -> Estimate:
        """Both slices are measured in the same resamples, so a group that they share is paired."""
        if (reference := self._references[values]) not in self._rows:
            return gap_between(own, None)
        if reference not in self._of_references:
            self._of_references[reference] = list(self._figures(reference).intervals(self._method))
        other, theirs = self._of_references[reference][place]
        gap = gap_between(own, other)
        if gap.value is None or not (interval and interval.replicates and theirs and theirs.replicates):
            return gap
        found = Interval.around(gap.value, interval.replicates().minus(theirs.replicates()))
        return found.added_to(gap, limits_of_difference(self.measures[place].limits), self._method.confidence.level)

    def _rows_needed(self, asked: Uncertainty, figure: Estimate, interval: Interval | None, rows: Subset) -> Estimate:
        name = figure.metric.removesuffix("_diff") + "_rows"
        needed = Estimate(figure.model, name, None, figure.n, figure.label, by=figure.by)
        if not (interval and figure.se):
            return needed.noted("these rows do not show how the figure varies")
        sampling = self._method.sampling
        units = Units(sampling.first, sampling.among_all(rows).rows, None)
        sampled_share = 1 - float(np.average(units.fpc, weights=units.inside))
        allowance = interval.replicates().allowance if interval.replicates else 0
        count = units_to_detect(asked.detect, units.cases, figure.se, allowance, asked.confidence.level, sampled_share)
        notes = () if units.of_row is None else (f"it counts groups, of which there are now {len(units):,}",)
        return replace(needed, value=count, notes=notes)

    def _selected(
        self,
        asked: Uncertainty,
        selector: Metric,
        estimates: Sequence[Estimate],
        figures: _SliceFigures,
    ) -> Estimate:
        from sampkit.intervals.selection import selected

        sampling, subsets, folds = self.cases.sampling, figures.subsets, figures.folds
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
        subset, draws = Subset.joined(subsets), asked.draws / "select"
        found = selected(subset, candidates, sampling, asked.confidence, draws, asked.simplest)
        where = ", ".join(
            filter(None, ["simplest" if asked.simplest else "best", slice_title(self.cases.slices.names(), found.by)])
        )
        note(f"{where} by {selector.name}: {quoted(found.model)}")
        return found


def _over_folds(
    measure: Measure, subsets: Sequence[Subset], by: Slice, size: int, folds: SliceFolds | None
) -> Estimate:
    found = estimate(measure, subsets, by, size, folds.layout if folds else None)
    if folds and folds.pooled.any() and measure.metric.ranks:
        return replace(found, value=None, se=None, notes=(_ONE_ROW_FOLDS,))
    return replace(found, se=None) if folds and folds.share_times else found
