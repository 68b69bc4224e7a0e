"""Estimating statistics of a table's columns, with intervals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.scan import Field, Scanned
from sampkit.core import settings as read
from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, quoted, suggestion
from sampkit.core.settings import Names, Settings, setting
from sampkit.core.text import as_text
from sampkit.evaluation.cases import Cases
from sampkit.evaluation.evaluate import evaluate
from sampkit.evaluation.one_by_one import Uncertainty
from sampkit.evaluation.slices import Slices
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.methods import IntervalMethod
from sampkit.intervals.sampling import Sampling
from sampkit.io.table import Table
from sampkit.metrics.catalog import measures_for
from sampkit.metrics.metric import Metric
from sampkit.metrics.models import Model
from sampkit.metrics.statistics import SEPARATORS, Values, parse_statistic, statistic
from sampkit.parsing.cell_values import as_labels, typed_label
from sampkit.reports.charts import Chart, Matrix, of_estimates
from sampkit.reports.gates import Rule, judge
from sampkit.reports.report import Report
from sampkit.scoring import score_charts
from sampkit.scoring.value_range import limits_of, read_range

_OF_FLAGS = {"mean": "share", "sum": "count"}  # The statistics of a yes-or-no column come to these.


class StatisticOptions(Settings):
    stat: Names = setting(read.several(read.text), ())
    block: int | None = setting(read.count())
    range: Names = setting(read_range, ())

    def check(self) -> None:
        for text in self.stat:
            parse_statistic(text)


class Statistic:
    """One statistic, and the fields that it reads."""

    def __init__(self, table: Table, text: str, limits: Names) -> None:
        self._text, (self._kind, argument) = text, parse_statistic(text)
        names = [argument]
        if separator := SEPARATORS.get(self._kind):
            # A name may hold the separator too, so try each place.
            cuts = [[argument[:i], argument[i + 1 :]] for i, character in enumerate(argument) if character == separator]
            named = 1 if self._kind == "share" else 2
            names = next((cut for cut in cuts if all(map(table.matches, cut[:named]))), cuts[0])
        self._label = names.pop() if self._kind == "share" else None
        columns = [table.find(name, "stat") for name in names]
        self._is_boolean = self._kind in _OF_FLAGS and _starts_with_booleans(table, columns[0])
        if self._is_boolean:
            self._kind, self._label = _OF_FLAGS[self._kind], "true"
        self.columns, self.name = columns, ",".join(table.all_names[column] for column in columns)
        self.is_total = self._kind in ("sum", "count")
        kind = NumberField if self._label is None else LabelField
        self.fields: Sequence[Field[Any]] = [kind(table, [column]) for column in columns]
        self._range = limits if self._label is None else ()

    def loaded(self, scanned: Scanned) -> tuple[Metric, Model]:
        kind, columns = self._kind, [scanned[field] for field in self.fields]
        if self._label is not None:
            columns = [self._matches(columns[0], self._label)]
        elif kind in _OF_FLAGS and not self._range and _has_just_0_and_1(columns[0]):
            kind = _OF_FLAGS[kind]
        metric = statistic(self._text, kind)
        assert issubclass(metric.needs, Values)
        values = metric.needs(*columns)
        if self._range:
            least, most = limits_of(self._range, scanned.dataset, self.columns[0], columns[0])
            values = replace(values, least=least, most=most)
        return metric, Model(self.name, (values,))

    def _matches(self, column: LabelColumns, given: str) -> Array:
        names, label = column.labels.names, typed_label(given, column.dataset.spelling)
        column.refuse_case_variants()
        if self._is_boolean and (odd := ~names.is_in(["true", "false"]).to_numpy()).any():
            place, cell = column.first_with(odd)
            raise Error(
                f"{place}: column {quoted(column.name)} holds {quoted(cell)} among true and false. "
                f"Correct it, or see `na`."
            )
        wanted = names == label if label in names else names.str.to_lowercase() == label.lower()
        # Any other label that is absent is more likely misspelt.
        may_be_absent = any({*names, label} <= pair for pair in ({"0", "1"}, {"true", "false"}))
        if wanted.sum() != 1 and not may_be_absent:
            raise Error(
                f"`stat={quoted(self._text)}`: no row has {quoted(label)}. {suggestion(label, names.head(1000))}"
            )
        return np.asarray(wanted.to_numpy()[column.labels.codes], np.float64)


def _starts_with_booleans(table: Table, column: int) -> bool:
    labels = as_labels(as_text(table.head([column])[0].head(100)), table.spelling).drop_nulls()
    return len(labels) > 0 and labels[0] in ("true", "false")


def _has_just_0_and_1(values: Array) -> bool:
    """Both: a column of zeros may as well be amounts."""
    return bool(values.min() == 0 and values.max() == 1 and not (values % 1).any())


def statistics_report(
    loaded: Sequence[tuple[Metric, Model]],
    slices: Slices,
    sampling: Sampling,
    confidence: Confidence,
    rules: Sequence[Rule],
    plot: bool,
    draws: Draws,
) -> Report:
    models = [model for _, model in loaded]
    measures = [measure for place, (metric, _) in enumerate(loaded) for measure in measures_for(models, place, metric)]
    cases, kept = Cases(models, slices, sampling=sampling), score_charts.MOST_SHOWN // len(measures) if plot else 0
    found = evaluate(cases, measures, Uncertainty(confidence, draws), kept=kept)
    pictures = list[Chart | Matrix]()
    has_histograms = len(found.first_slices) * len(measures) == len(found.estimates)
    if plot and (slices.by or not has_histograms):
        pictures += of_estimates(found.estimates, found.by)
    for result in found.first_slices if has_histograms else ():
        intervals = IntervalMethod(sampling, confidence, draws, weights=slices.weights).of(result.subset, measures)
        for measure, each in zip(measures, result.estimates):
            if each.value is not None and each.lower is not None and each.upper is not None:
                replicates = intervals(measure, each.value).replicates
                assert replicates
                pictures += score_charts.of_replicates(each, found.by, each.value + replicates().plain)
    return Report(found.by, found.estimates, charts=pictures, verdicts=judge(rules, found.estimates, found.by))
