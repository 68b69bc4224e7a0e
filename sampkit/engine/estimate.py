"""bootstrap --stat: estimates with standard errors and intervals."""

import math
from dataclasses import asdict, dataclass

import numpy as np

from sampkit.core.amounts import parse_level
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, counted, quoted, suggestion
from sampkit.core.report import Figure, Report
from sampkit.designs.bootstrap import Resampler, check_resamples
from sampkit.engine import charts
from sampkit.engine.choose import check_bootstrap
from sampkit.engine.job import Job
from sampkit.engine.population import load_population
from sampkit.engine.publish import Publisher, Slices
from sampkit.io.fields import LabelField, NumberField
from sampkit.io.table import Table
from sampkit.metrics.intervals import add_interval, replicate
from sampkit.metrics.statistics import SEPARATORS, Estimator, estimator, influence, parse_statistic
from sampkit.options import Bootstrap, Design, Grouping, Reporting, Slicing
from sampkit.reports.gates import failures, parse_rules


@dataclass(frozen=True)
class _Statistic:
    text: str
    kind: str
    fields: list[NumberField | LabelField]
    label: str | None = None  # for a share

    def columns(self) -> list[Array]:
        return [self._matches(field) if isinstance(field, LabelField) else field.values for field in self.fields]

    def _matches(self, field: LabelField) -> Array:
        names, label = field.labels.names, self.label or ""
        field.refuse_twins()
        wanted = names == label if label in names else names.str.to_lowercase() == label.lower()
        if wanted.sum() != 1:
            raise Error(f"--stat {self.text}: no row has {quoted(label)}. {suggestion(label, names.head(1000))}")
        return np.asarray(wanted.to_numpy()[field.labels.codes], np.float64)


def _statistic(table: Table, text: str) -> _Statistic:
    kind, argument = parse_statistic(text)
    names = [argument]
    if separator := SEPARATORS.get(kind):
        # A name may hold the separator too, so try each place.
        cuts = [[argument[:i], argument[i + 1 :]] for i, character in enumerate(argument) if character == separator]
        names = next((cut for cut in cuts if all(map(table.matches, cut[: 1 if kind == "share" else 2]))), cuts[0])
    if kind == "share":
        label = table.spelling.label(names[1]) or names[1]
        return _Statistic(text, kind, [LabelField(table, [table.find(names[0], "--stat")])], label)
    return _Statistic(text, kind, [NumberField(table, [table.find(name, "--stat")]) for name in names])


def estimate(job: Job, options: Bootstrap, design: Grouping, slicing: Slicing, reporting: Reporting) -> None:
    check_bootstrap(options, design)
    options.refuse("count share counts", "does not apply to --stat: an interval needs resamples of the input's size")
    publisher, level = Publisher(job, reporting), parse_level(options.level)
    resamples, rules = check_resamples(options.resamples or 2000), parse_rules(reporting.require, intervals=True)
    if resamples < 2:
        raise Error("-B 1 gives no interval. Leave it out for 2,000 resamples.")
    table = job.read()
    statistics, slices = [_statistic(table, text) for text in dict.fromkeys(options.stat)], Slices(table, slicing)
    fields = [field for statistic in statistics for field in statistic.fields]
    population = load_population(table, Design(**asdict(design)), job.draws, others=[*fields, *slices.fields])
    resampler = Resampler(population, job.draws, options, rescaled=True)
    units = resampler.units
    if units.rows < 2:
        raise Error(f"--stat needs at least two {'groups' if population.groups else 'rows'} to resample.")
    unit_of_row = population.groups.codes if population.groups else np.arange(table.rows)

    # The whole table is resampled and each slice read off it, so a slice's size varies as it would in a new sample.
    report, estimators = Report(slices.names()), list[Estimator]()
    columns = [statistic.columns() for statistic in statistics]
    with np.errstate(all="ignore"):
        for values, rows in slices:
            weights, some_units = slices.weights(rows), unit_of_row[rows]
            weights = np.ones(len(some_units)) if weights is None else weights
            for statistic, whole in zip(statistics, columns):
                estimators.append(
                    made := estimator(statistic.kind, [column[rows] for column in whole], weights, some_units)
                )
                value, model = (
                    made.value(np.ones(units.rows, np.uint8)),
                    ",".join(field.name for field in statistic.fields),
                )
                known, notes = (value, []) if math.isfinite(value) else (None, [made.if_undefined])
                report.figures.append(Figure(model, statistic.text, known, len(some_units), notes=notes, by=values))

    def evaluate(resample: int) -> Array:
        copies = resampler.of_units(resample)
        with np.errstate(all="ignore"):
            return np.array([each.value(copies) for each in estimators])

    jackknife_groups = np.arange(units.rows) // (options.block or 1)
    strata = units.strata.codes if units.strata else np.zeros(jackknife_groups[-1] + 1, np.uint8)
    for figure, each, replicates in zip(report.figures, estimators, replicate(evaluate, resamples, table.rows)):
        with np.errstate(all="ignore"):
            bca = options.interval != "percentile"
            add_interval(figure, replicates, level, influence(each.left_out(jackknife_groups), strata) if bca else None)
        report.charts += charts.of_replicates(figure, replicates) if publisher.plots else []
    report.failures = failures(rules, report.figures)
    kind = f"{level * 100:g}% {'percentile' if options.interval == 'percentile' else 'BCa'} intervals"
    publisher.publish(report, f"{counted(table.rows, 'row')}, {resamples:,} resamples, {kind} (seed {job.seed})")
