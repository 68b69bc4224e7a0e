"""sampkit.bootstrap"""

from dataclasses import replace
from typing import Literal, Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import (
    Amount,
    BootstrapKeywords,
    Column,
    Columns,
    Cuts,
    Data,
    Grid,
    Range,
    Returned,
    Seed,
    Texts,
)
from sampkit.api.resampling import finish, take_destination
from sampkit.api.results import Resamples
from sampkit.columns.scan import scan
from sampkit.core.errors import counted
from sampkit.core.log import note
from sampkit.designs.roles import Roles
from sampkit.engine.load_population import load_population
from sampkit.evaluation.independence import refuse_repeats
from sampkit.evaluation.left_out import left_out_of
from sampkit.evaluation.sampling_fields import SamplingFields
from sampkit.evaluation.slices import SliceFields, SliceOptions
from sampkit.fitting.programs import Programs
from sampkit.intervals.confidence import Confidence
from sampkit.output.delivery import Delivery
from sampkit.output.publish import ReportOptions, publish
from sampkit.reports.omissions import rules_on_figures
from sampkit.reports.report import Report
from sampkit.scoring.load_statistics import Statistic, StatisticOptions, statistics_report


@public
def bootstrap(
    data: Data,
    *,
    resamples: int | None = None,
    n: int | None = None,
    p: Amount | None = None,
    block: int | None = None,
    counts: bool = False,
    strata: Columns | None = None,
    bins: int | None = None,
    cuts: Cuts | None = None,
    group: Columns | None = None,
    exec: Texts | None = None,
    grid: Grid | None = None,
    hide: Columns | None = None,
    with_train: bool = False,
    jobs: int | None = None,
    stat: Texts | None = None,
    range: Range | None = None,
    level: Amount | None = None,
    interval: Literal["bca", "percentile"] | None = None,
    weight: Column | None = None,
    count: Column | None = None,
    by: Columns | None = None,
    seed: Seed = 0,
    **options: Unpack[BootstrapKeywords],
) -> Resamples | Report | Returned:
    """Draw bootstrap resamples or, with `stat`, estimate statistics with their intervals.

    Returns `Resamples`; a table with `counts` or `exec`; or a `Report` with `stat`.

    Args:
        data: A path or a list of paths, a Polars or pandas frame, or an Arrow table.
        resamples: How many: 1 unless given, or 2,000 with `stat`.
        n, p: The size of each, as a count or a share, if not the input's.
        strata, bins, cuts, group, block: Draw within strata, whole groups, or runs of so many consecutive rows.
        counts: List every row once with `count`, where 0 is out of bag.
        exec, jobs, grid, hide, with_train: As in `cv`.
        stat: "mean:COLUMN" (or sum, median, sd, var, q0.9), "share:COLUMN=VALUE", "ratio:A/B" or "corr:A,B".
        range: The values' limits, such as (1, 5) or (0, "book"). With them there is always an interval.
        level, interval: The confidence level (0.95 unless given), and "percentile" or "bca" for a classic interval.
        weight, count, by: For `stat`: sampling weights, the cases that each row stands for, and columns to slice by.
        options: How to read and where to write; with `stat`, also `require=` and `plot=`.

    >>> import sampkit
    >>> spend = sampkit.bootstrap("data.csv", stat="mean:spend")["mean:spend"]
    >>> spend.lower < spend.value < spend.upper
    True
    """
    call = Call("bootstrap", locals(), BootstrapKeywords)
    return _resamples(call, data) if stat is None else _estimates(call, data)


def _resamples(call: Call, data: Data) -> Resamples | Returned:
    call.refuse(["weight"], "needs `stat`. For weighted draws, use sample with `weight` and `replace=True`")
    call.refuse(["count", "range", "by", "level", "interval", "format", "require", "plot"], "needs `stat`")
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
    return finish(scanned.dataset, plan, program, delivery)


def _estimates(call: Call, data: Data) -> Report:
    for_rows = [*Programs.keywords(), "to", "keep", "indices", "shuffle", "shards", "prefix", "manifest", "out_dir"]
    call.refuse(for_rows, "does not apply to `stat`, which gives a report")
    call.refuse(["n", "p", "counts"], "does not apply to `stat`: an interval needs resamples of the input's size")
    estimating, slicing, reporting = call.take(StatisticOptions), call.take(SliceOptions), call.take(ReportOptions)
    confidence, roles, job = call.take(Confidence), call.take(Roles), call.job()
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
    scanned = scan(table, [*fields, *slices.fields, *sampling.fields])
    loaded, sliced = [statistic.loaded(scanned) for statistic in statistics], slices.loaded(scanned)
    if any(statistic.is_total for statistic in statistics):
        sampling.refuse_lost_rows(scanned)
    design = sampling.loaded(scanned, sliced, job.draws)
    report = statistics_report(loaded, sliced, design, confidence, rules, reporting.wants_charts, job.draws)
    columns = {statistic.name: statistic.columns for statistic in statistics}
    report = replace(report, omissions=left_out_of(scanned.dataset, [], columns, slicing))
    return publish(job, reporting, report, f"{counted(sliced.rows, 'row')}, {confidence.describe()} (seed {job.seed})")
