"""The commands that choose rows: sample, split, cv and bootstrap."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.errors import Error, counted
from sampkit.core.notes import note
from sampkit.core.plans import Plan, Round, single
from sampkit.designs.bootstrap import Resampler, check_resamples, plan_bootstrap
from sampkit.designs.folds import check_folds, plan_folds
from sampkit.designs.population import Population
from sampkit.designs.sample import check_sample, draw_sample, neyman_column
from sampkit.designs.split import check_design, held_out_sizes, parts_of, split_plan, split_rows
from sampkit.engine.describe import describe_parts, refuse_empty, rows_by_stratum
from sampkit.engine.execute import parse_command, with_predictions
from sampkit.engine.extend import extend
from sampkit.engine.job import Job
from sampkit.engine.population import AddedRows, load_population, refuse_added_rows
from sampkit.engine.write import Writer
from sampkit.io.fields import LabelField, NumberField, weight_field
from sampkit.io.times import read_times
from sampkit.options import (
    Bootstrap,
    Design,
    Executing,
    Folds,
    Grouping,
    PartsWriting,
    Sample,
    Split,
    Stratifying,
    Writing,
)

_FOLDS_DESCRIBED = 10


def sample(job: Job, options: Sample, strata: Stratifying, writing: Writing) -> None:
    check_sample(options, strata)
    table = job.read()
    writer = Writer(job, table, writing)
    table.find_all(options.cluster, "--cluster")
    order = None if options.order_by is None else LabelField(table, [table.find(options.order_by, "--order-by")])
    spread = NumberField(table, [table.find(name, "--allocation")]) if (name := neyman_column(options)) else None
    design = Design(**asdict(strata), group=options.cluster, key=options.key)
    population = load_population(table, design, job.draws, weight_field(table, options.weight), [order, spread])
    ranks = _ranks(order, options) if order else None
    selection = draw_sample(population, options, ranks, spread.values if spread else None, job.draws)
    if population.strata:
        describe_parts(population, {"sample": selection.copies}, may_be_empty=True)
    writer.write(single(selection))


def _ranks(field: LabelField, options: Sample) -> Array:
    """By time, by number, or else as text."""
    ranks = field.labels.codes
    if options.time_format or field.labels.names.str.contains(r"\d[-/. ]\w+[-/. ]\d|\d,? \d{4}|^\w{3,9} \d{4}$").all():
        ranks = read_times(field, options.time_format).codes
    else:
        field.refuse_spoilt_numbers()
    return -ranks.astype(np.int64) if options.descending else ranks


def split(job: Job, options: Split, design: Design, writing: PartsWriting) -> None:
    check_design(design, extending=options.extend is not None)
    if flags := design.given("time", "key"):
        options.refuse("method", f"does not apply when {flags[0]} decides the parts. Drop one")
    if writing.out_dir is not None:
        options.refuse("only", "writes one part, and -O all of them. Use -o FILE")
    held_out = held_out_sizes(options)
    table = job.read()
    writer, marks = Writer(job, table, writing), AddedRows(table)
    if options.extend is not None:
        population, names, part = extend(job, table, options, design, marks)
    else:
        population, names = load_population(table, design, job.draws, others=[marks]), ["train", *held_out]
        part = split_rows(population, held_out, options.method, design.gap, job.draws)
    refuse_added_rows(marks)
    if options.only and options.only not in names:
        raise Error(f"--only {options.only}: there is no such part. Add --{options.only} SIZE.")
    describe_parts(population, parts_of(part, names), may_be_empty=not design.time)
    writer.write(split_plan(part, names, options.only))


def cv(job: Job, options: Folds, design: Design, executing: Executing, writing: PartsWriting) -> None:
    check_design(design)
    check_folds(options, design)
    words = parse_command(executing, writing)
    table = job.read()
    writer, marks = Writer(job, table, writing), AddedRows(table)
    population = load_population(table, design, job.draws, others=[marks])
    refuse_added_rows(marks)
    plan = _described(plan_folds(population, options, design, job.draws), population, design, options.method)
    with with_predictions(table, plan, words, executing.jobs or 1, writing) as final:
        writer.write(final)


def _described(plan: Plan, population: Population, design: Design, method: str) -> Plan:
    """The same plan, which adds its first round to the summary as that is made."""
    folds = plan.shape["fold"]
    note(counted(folds, "fold") + (f", {counted(plan.shape['repeat'], 'repeat')}" if "repeat" in plan.shape else ""))

    def rounds() -> Iterator[Round]:
        for index, round in enumerate(plan.rounds()):
            if design.time:
                for fold, parts in enumerate(round.resamples, 1):
                    sizes = {name: int(rows_by_stratum(population, copies).sum()) for name, copies in parts.items()}
                    for name, size in sizes.items():
                        refuse_empty(f"{name} of fold {fold}", size)
                    if folds <= _FOLDS_DESCRIBED:
                        note(f"fold{fold}: train {sizes['train']:,}, valid {sizes['valid']:,}")
            elif index == 0 and folds <= _FOLDS_DESCRIBED:
                round = replace(round, resamples=list(round.resamples))
                held_out = {f"fold{fold}": parts["valid"] for fold, parts in enumerate(round.resamples, 1)}
                describe_parts(population, dict(*round.resamples) if method == "shuffle" else held_out)
            yield round

    return replace(plan, rounds=rounds)


def check_bootstrap(options: Bootstrap, design: Grouping) -> None:
    if options.count:
        options.refuse("share", "and -n both set the size. Give one of them")
    if options.block:
        design.refuse("strata group", "does not combine with --block, which draws runs of rows. Drop one")


def bootstrap(job: Job, options: Bootstrap, design: Grouping, executing: Executing, writing: PartsWriting) -> None:
    check_bootstrap(options, design)
    options.refuse("level interval", "needs --stat")
    if flags := writing.given("out_dir") + executing.given("command"):
        options.refuse("counts", f"writes one table, so it does not combine with {flags[0]}. Drop one")
    resamples, words = check_resamples(options.resamples or 1), parse_command(executing, writing)
    table = job.read()
    writer = Writer(job, table, writing)
    population = load_population(table, Design(**asdict(design)), job.draws)
    plan = plan_bootstrap(Resampler(population, job.draws, options), resamples, options.counts)
    note(counted(resamples, "resample"))
    with with_predictions(table, plan, words, executing.jobs or 1, writing) as final:
        writer.write(final)
