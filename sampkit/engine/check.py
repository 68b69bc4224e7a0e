"""The check command."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from sampkit.checks.leakage import LEAKS, PART_NAMES, find_leaks
from sampkit.checks.manifest import verify_manifest
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, NoRows, Undefined, counted, listed
from sampkit.core.labels import Labels
from sampkit.core.notes import note
from sampkit.core.report import Figure, Report
from sampkit.engine import charts
from sampkit.engine.job import Job
from sampkit.engine.publish import Publisher
from sampkit.engine.write import PART_FOLDER
from sampkit.io.fields import LabelField, load
from sampkit.io.sources import DATA_SUFFIXES
from sampkit.io.table import Table
from sampkit.io.values import plain_moments, value_of
from sampkit.metrics.drift import Comparison
from sampkit.options import Check, Reporting
from sampkit.reports.gates import failures, parse_rules


def check(job: Job, options: Check, reporting: Reporting) -> None:
    publisher, rules, report = Publisher(job, reporting), parse_rules(reporting.require, intervals=False), Report()
    if options.manifest is not None:
        options.refuse("key group time time_format exclude columns population", "does not apply to --manifest")
        reporting.refuse("require plot", "does not apply to --manifest")
        report = verify_manifest(options.manifest, job.files, reporting.output)
        return publisher.publish(report, f"{counted(len(report.figures), 'file')} in {options.manifest}")
    if not options.time:
        options.refuse("time_format", "needs --time COL")
    if options.population is not None:
        options.refuse("key group time", "looks for leaks between parts, and --population compares a sample. Drop one")
        samples = _part_sets(job.files, least=1)
        population = job.read([options.population])
        sets = [[population, *(job.read([file]) for files in samples for file in files)]]
    else:
        if not options.columns:
            reporting.refuse("plot", "draws the histograms of --columns COLS. Name some")
        sets = [[job.read([file]) for file in files] for files in _part_sets(job.files, least=2)]
    for tables in (tables for tables in sets if not _lacks_out_of_bag_rows(tables[-1])):
        if options.population is None:
            report.figures += find_leaks(tables, options)
        if options.columns or options.population is not None:
            _compare(tables, options, report)
    limited = {rule.metric.lower() for rule in rules}
    leaks = dict.fromkeys(f.metric for f in report.figures if f.metric in LEAKS and f.metric not in limited)
    report.failures = failures(rules + parse_rules([f"{name}<=0" for name in leaks], False), report.figures)
    verdict = counted(len(report.failures), "failure") if report.failures else "all checks passed"
    publisher.publish(report, f"{counted(len(job.tables), 'file')}, {verdict}")


def _part_sets(files: Sequence[str], least: int) -> list[list[str]]:
    """The sets of parts to check, each with its past first."""
    sets = list(_written_parts(Path(files[0]))) if len(files) == 1 and Path(files[0]).is_dir() else []
    sets = sets or [list(files) or ["-"]]
    for parts in (parts for parts in sets if len(parts) < least):
        raise Error(
            f"{parts[0]} has nothing to be compared with. Give two or more parts, a folder written with -O, or "
            "--population FILE."
        )
    return sets


def _written_parts(folder: Path) -> Iterator[list[str]]:
    entries = sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name))
    # train.csv.gz is "train", but train.smote.csv is another version of it and no part.
    stems = {
        path: Path(re.sub(r"\.(gz|zst)$", "", path.name.lower())).stem
        for path in entries
        if path.suffix.lower() in DATA_SUFFIXES
    }
    if parts := [str(path) for name in PART_NAMES for path, stem in stems.items() if stem == name]:
        yield parts
        if others := [path.name for path, stem in stems.items() if stem not in PART_NAMES]:
            note(f"{folder}: not checked, since no part has such a name: {listed(others)}")
    for path in entries:
        if PART_FOLDER.fullmatch(path.name) and path.is_dir():
            yield from _written_parts(path)


def _lacks_out_of_bag_rows(table: Table) -> bool:
    """A bootstrap resample may draw every row."""
    try:
        return Path(table.name).name.startswith("oob.") and not table.rows
    except NoRows:
        note(f"{table.name} has no rows to check")
        return True


def _compare(tables: list[Table], options: Check, report: Report) -> None:
    """Each later table's columns against the first's."""
    first = tables[0]
    excluded = first.find_all(options.exclude, "--exclude") if options.population else []
    shared = [name for i, name in enumerate(first.names) if i not in excluded and all(t.matches(name) for t in tables)]
    names = first.split_names(options.columns) or shared
    if not names:
        raise Error(f"{first.name} and {tables[1].name} have no column in common. Check their headers.")
    fields = [
        [LabelField(table, [table.find(name, "--columns")], required=False) for name in names] for table in tables
    ]
    for table, some in zip(tables, fields):
        load(table, some, drop_missing=bool(options.population))
        for field in some:
            field.refuse_decimal_commas()
    for table, some in zip(tables[1:], fields[1:]):
        for reference, other in zip(fields[0], some):
            values, comparison = _aligned(reference.labels, other.labels)
            for metric in comparison.metrics():
                figure = Figure(table.name, metric, None, table.rows, reference.name)
                try:
                    figure.value = getattr(comparison, metric)()
                except Undefined as reason:
                    figure.notes.append(str(reason))
                report.figures.append(figure)
            report.charts.append(charts.of_comparison(reference.name, (first.name, table.name), values, comparison))


def _aligned(reference: Labels, other: Labels) -> tuple[pl.Series, Comparison]:
    """Both columns' rows per value, over the values of either."""
    names = plain_moments(pl.concat([reference.names, other.names]))
    numeric = names.count() > 0 and all(
        side.numbers is not None or not side.names.count() for side in (reference, other)
    )
    keys = value_of(names) if numeric else names
    ranks = keys.rank("dense") - 1
    count = ranks.drop_nulls().n_unique()
    codes: Array = ranks.fill_null(count).to_numpy()
    first = np.unique(codes, return_index=True)[1][:count]
    sides = zip(np.split(codes, [len(reference)]), (reference, other))
    left, right = (np.bincount(code, side.sizes, count + 1) for code, side in sides)
    return names.gather(first), Comparison(left, right, keys.gather(first).to_numpy() if numeric else None)
