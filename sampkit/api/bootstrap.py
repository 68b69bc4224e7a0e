"""sampkit.bootstrap"""

from dataclasses import replace
from typing import Any, Literal, Unpack, overload

import polars as pl

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    Column,
    ColumnOrValues,
    Columns,
    ColumnsOrValues,
    Cuts,
    Data,
    Frame,
    Grid,
    PartOrReportKeywords,
    Path,
    Paths,
    Range,
    Seed,
    Texts,
)
from sampkit.api.own_keywords import BootstrapKeywords, StatisticKeywords
from sampkit.api.resamples import Resamples
from sampkit.api.resampling import finish, take_destination
from sampkit.columns.scan import scan
from sampkit.core.errors import Error, counted
from sampkit.core.log import note
from sampkit.designs.roles import Roles
from sampkit.engine.load_population import load_population
from sampkit.evaluation.independence import refuse_repeats
from sampkit.evaluation.left_out import left_out_of
from sampkit.evaluation.matching import MatchFields, MatchOptions
from sampkit.evaluation.sampling_fields import SamplingFields
from sampkit.evaluation.slices import SliceFields, SliceOptions
from sampkit.fitting.programs import Programs
from sampkit.intervals.confidence import Confidence
from sampkit.output.delivery import Delivery
from sampkit.output.publish import ReportOptions, publish
from sampkit.output.to_files import Written
from sampkit.reports.omissions import rules_on_figures
from sampkit.reports.report import Report
from sampkit.scoring.load_statistics import Statistic, StatisticOptions, statistics_report


@overload
def bootstrap(data: Data, *, stat: Texts, **keywords: Unpack[StatisticKeywords]) -> Report: ...
@overload
def bootstrap(
    data: Data, *, output: Path, exec: Texts | None = None, counts: bool = False, **keywords: Unpack[BootstrapKeywords]
) -> Written: ...
@overload
def bootstrap(data: Data, *, out_dir: Path, **keywords: Unpack[BootstrapKeywords]) -> Written: ...
@overload
def bootstrap(data: Paths, *, exec: Texts, **keywords: Unpack[BootstrapKeywords]) -> pl.DataFrame: ...
@overload
def bootstrap(data: Frame, *, exec: Texts, **keywords: Unpack[BootstrapKeywords]) -> Frame: ...
@overload
def bootstrap(data: Paths, *, counts: Literal[True], **keywords: Unpack[BootstrapKeywords]) -> pl.DataFrame: ...
@overload
def bootstrap(data: Frame, *, counts: Literal[True], **keywords: Unpack[BootstrapKeywords]) -> Frame: ...
@overload
def bootstrap(data: Paths, **keywords: Unpack[BootstrapKeywords]) -> Resamples[pl.DataFrame]: ...
@overload
def bootstrap(data: Frame, **keywords: Unpack[BootstrapKeywords]) -> Resamples[Frame]: ...
@public
def bootstrap(
    data: Data,
    *,
    resamples: int | None = None,
    n: int | None = None,
    p: Amount | None = None,
    block: int | None = None,
    counts: bool = False,
    strata: ColumnsOrValues | None = None,
    bins: int | None = None,
    cuts: Cuts | None = None,
    group: ColumnsOrValues | None = None,
    exec: Texts | None = None,
    grid: Grid | None = None,
    hide: Columns | None = None,
    with_train: bool = False,
    jobs: int | None = 1,
    stat: Texts | None = None,
    range: Range | None = None,
    level: Amount | None = 0.95,
    interval: Literal["bca", "percentile"] | None = None,
    weight: ColumnOrValues | None = None,
    count: ColumnOrValues | None = None,
    by: ColumnsOrValues | None = None,
    population: Data | None = None,
    match: Columns | None = None,
    totals: Column | None = None,
    seed: Seed = 0,
    **options: Unpack[PartOrReportKeywords],
) -> Any:
    """Draw bootstrap resamples or, with `stat`, estimate statistics with their intervals.

    Returns `Resamples`; a table with `counts` or `exec`; or a `Report` with `stat`.

    Args:
        data: A path or a list of paths; a Polars or pandas frame; an Arrow table; a NumPy array, or a dict of them.
        resamples: How many: 1 unless given, or 2,000 with `stat`.
        n: The size of each as a count, if not the input's.
        p: The same as a share.
        block: Draw runs of so many consecutive rows.
        counts: List every row once with `count`, where 0 is out of bag.
        strata: Draw within each value of these columns.
        bins: Cut numeric strata into so many bins of equal rows.
        cuts: Cut numeric strata at these points.
        group: Draw whole groups of rows with the same values.
        exec: Run each 'CMD {train} {valid}' on each resample. It prints CSV predictions.
        grid: Values to fill in for {name} in a command. Each setting runs on the same resamples.
        hide: Leave these columns, such as the truth, out of {valid}.
        with_train: Predict the training rows too, and add `part`.
        jobs: How many programs run at once.
        stat: "mean:COLUMN" (or sum, median, sd, var, q0.9), "share:COLUMN=VALUE", "ratio:A/B" or "corr:A,B".
        range: The values' limits, such as (1, 5) or (0, "book"). With them there is always an interval.
        level: The confidence level.
        interval: A classic bootstrap interval in place of the usual one. These are too narrow with few events.
        weight: Sampling weights.
        count: How many cases each row stands for.
        by: Report each value of these columns separately.
        population: A table of the whole population. The rows are weighted to its margins.
        match: The columns, in both tables, whose margins those are.
        totals: How many each row of `population` stands for.
        seed: A whole number, or "random".
        options: How to read and where to write; with `stat`, also `require=` and `plot=`.

    >>> import sampkit
    >>> spend = sampkit.bootstrap("data.csv", stat="mean:spend")["mean:spend"]
    >>> spend.lower < spend.value < spend.upper
    True
    """
    call = Call("bootstrap")
    if stat is not None:
        return _estimates(call, data, population)
    if population is not None:
        raise Error("`population` needs `stat`.")
    return _resamples(call, data)


def _resamples(call: Call, data: Data) -> Any:
    call.refuse(["weight"], "needs `stat`. For weighted draws, use sample with `weight` and `replace=True`")
    call.refuse(
        ["count", "range", "by", "level", "interval", "format", "require", "plot", "match", "totals"], "needs `stat`"
    )
    (program, writing), (design, roles), job = take_destination(call), call.design(), call.job()
    if others := writing.given("out_dir") + program.given("exec"):
        design.refuse(["counts"], f"gives one table, so it does not combine with `{others[0]}`. Drop one")
    table = job.open(data)
    delivery = Delivery(job, table, writing)
    population, scanned = load_population(table, roles, job.draws)
    plan = design.assign(population, job.draws)
    note(counted(design.resamples, "resample"))
    if design.counts:
        return delivery.deliver(scanned.dataset, plan)
    return finish(scanned.dataset, plan, roles, None, program, delivery)


def _estimates(call: Call, data: Data, population: Data | None) -> Report:
    for_rows = [*Programs.keywords(), "to", "keep", "indices", "shuffle", "shards", "prefix", "manifest", "out_dir"]
    call.refuse(for_rows, "does not apply to `stat`, which gives a report")
    call.refuse(["n", "p", "counts"], "does not apply to `stat`: an interval needs resamples of the input's size")
    estimating, slicing, reporting = call.take(StatisticOptions), call.take(SliceOptions), call.take(ReportOptions)
    confidence, roles, options, job = call.take(Confidence), call.take(Roles), call.take(MatchOptions), call.job()
    if estimating.block:
        roles.refuse(["strata", "group"], "does not combine with `block`, which draws runs of rows. Drop one")
    rules = rules_on_figures(reporting.require, intervals=True)
    table = job.open(data)
    if not roles.group:
        refuse_repeats(table, slicing.by)
    statistics = [Statistic(table, text, estimating.range) for text in dict.fromkeys(estimating.stat)]
    slices = SliceFields(table, slicing)
    sampling = SamplingFields(table, roles, slicing.weight, estimating.block)
    fields = [field for statistic in statistics for field in statistic.fields]
    matching = MatchFields(table, census) if (census := options.population(job, population)) else None
    scanned = scan(table, [*fields, *slices.fields, *sampling.fields, *(matching.fields if matching else ())])
    loaded, sliced = [statistic.loaded(scanned) for statistic in statistics], slices.loaded(scanned)
    if not matching and any(statistic.is_total for statistic in statistics):
        sampling.refuse_lost_rows(scanned)
    design = sampling.loaded(scanned, sliced, job.draws)
    if matching:
        sliced, matched = matching.matched(scanned, sliced, design)
        design = matched or design
    report = statistics_report(loaded, sliced, design, confidence, rules, reporting.wants_charts, job.draws)
    columns = {statistic.name: statistic.columns for statistic in statistics}
    report = replace(report, omissions=left_out_of(scanned.dataset, [], columns, slicing))
    return publish(job, reporting, report, f"{counted(sliced.rows, 'row')}, {confidence.describe()} (seed {job.seed})")
