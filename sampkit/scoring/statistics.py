"""Estimating statistics of a table's columns, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sampkit.core import settings as read
from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, quoted, suggestion
from sampkit.core.settings import Names, Settings, setting
from sampkit.designs.bootstrap import read_resamples
from sampkit.designs.population import Population
from sampkit.engine.fields import NumberField
from sampkit.engine.labels import LabelColumns, LabelField
from sampkit.engine.scan import Scanned
from sampkit.intervals.classic import Resampling, resample, with_interval
from sampkit.io.table import Table
from sampkit.io.values import typed_label
from sampkit.metrics.metric import Metric, PerClass
from sampkit.metrics.models import Measure, Model, Subset
from sampkit.metrics.statistics import SEPARATORS, Values, parse_statistic, statistic
from sampkit.reports.charts import Chart, Matrix
from sampkit.reports.gates import Rule, failures
from sampkit.reports.report import Report
from sampkit.scoring import charts
from sampkit.scoring.estimation import estimate
from sampkit.scoring.slices import Slices


@dataclass(frozen=True, kw_only=True)
class Estimating(Settings):
    stat: Names = setting(read.several(read.text), ())
    resamples: int = setting(read_resamples, 2000)
    level: float = setting(read.level, 0.95)
    interval: str = setting(read.choice("bca", "percentile"), "bca")
    block: int | None = setting(read.count())

    def check(self) -> None:
        if self.resamples == 1:
            raise Error("`resamples=1` gives no interval. Leave it out for 2,000 resamples.")
        for text in self.stat:
            parse_statistic(text)


class Statistic:
    """One statistic, and the fields that it reads."""

    def __init__(self, table: Table, text: str) -> None:
        kind, argument = parse_statistic(text)
        self.metric: Metric = statistic(text, kind)
        names = [argument]
        if separator := SEPARATORS.get(kind):
            # A name may hold the separator too, so try each place.
            cuts = [[argument[:i], argument[i + 1 :]] for i, character in enumerate(argument) if character == separator]
            names = next((cut for cut in cuts if all(map(table.matches, cut[: 1 if kind == "share" else 2]))), cuts[0])
        self.fields: Sequence[NumberField | LabelField]
        if kind == "share":
            self.fields, self._label = [LabelField(table, [table.find(names[0], "stat")])], names[1]
        else:
            self.fields = [NumberField(table, [table.find(name, "stat")]) for name in names]

    def model(self, scanned: Scanned) -> Model:
        columns = [
            self._matches(scanned[each]) if isinstance(each, LabelField) else scanned[each] for each in self.fields
        ]
        assert issubclass(self.metric.needs, Values)
        return Model(",".join(field.name for field in self.fields), (self.metric.needs(*columns),))

    def _matches(self, column: LabelColumns) -> Array:
        names, label = column.labels.names, typed_label(self._label, column.dataset.spelling)
        column.refuse_twins()
        wanted = names == label if label in names else names.str.to_lowercase() == label.lower()
        if wanted.sum() != 1:
            raise Error(
                f"`stat={quoted(self.metric.name)}`: no row has {quoted(label)}. {suggestion(label, names.head(1000))}"
            )
        return np.asarray(wanted.to_numpy()[column.labels.codes], np.float64)

    def measure(self, place: int) -> Measure:
        assert not isinstance(self.metric.compute, PerClass)
        return Measure(self.metric, place, 0, self.metric.compute)


def statistics_report(
    statistics: Sequence[Statistic],
    scanned: Scanned,
    population: Population,
    slices: Slices,
    estimating: Estimating,
    rules: Sequence[Rule],
    draws: Draws,
) -> Report:
    models = [each.model(scanned) for each in statistics]
    measures = [each.measure(place) for place, each in enumerate(statistics)]
    resampling = Resampling.of(population, estimating.block, draws)
    if resampling.units.rows < 2:
        raise Error(f"`stat` needs at least two {'groups' if population.groups else 'rows'} to resample.")
    # The whole table is resampled and each slice read off it, so a slice's size varies as it would in a new sample.
    sliced = [(by, Subset.of(models, slices.weights, rows), len(resampling.unit_of_row[rows])) for by, rows in slices]
    subsets = [subset for _, subset, _ in sliced]
    replicates, left_out = resample(subsets, measures, resampling, estimating.resamples, estimating.interval == "bca")
    estimates, pictures = [], list[Chart | Matrix]()
    for index, (by, subset, count) in enumerate(sliced):
        for place, measure in enumerate(measures):
            jackknife = None if left_out is None else left_out[index, place]
            found = estimate(measure, [subset], by, count)
            estimates.append(with_interval(found, replicates[index, place], estimating.level, jackknife))
            pictures += charts.of_replicates(estimates[-1], replicates[index, place])
    return Report(slices.names(), estimates, charts=pictures, failures=failures(rules, estimates))
