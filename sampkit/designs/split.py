"""Dividing rows into train, valid and test. A part's code is its place among the parts, train first."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from sampkit.core.amounts import parse_size
from sampkit.core.arrays import Array, tabulate
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.notes import note
from sampkit.core.plans import Parts, PerRow, Plan, Round, Selection, named, single, stored, where
from sampkit.designs import windows
from sampkit.designs.groups import place_groups
from sampkit.designs.keys import parts_by_key
from sampkit.designs.population import Population
from sampkit.designs.quotas import apportion, count_of
from sampkit.designs.strata import deal, evenly, in_order, scatter, shuffled, sizes_of
from sampkit.options import Design, Split

HeldOut = Mapping[str, int | Fraction]


def check_design(design: Design, extending: bool = False) -> None:
    if design.time:
        design.refuse("strata", "cannot be kept when --time decides the parts. Drop one; check --columns shows drift")
        design.refuse("key", "and --time both decide the parts. Drop one, or use --group to keep units whole")
    else:
        design.refuse("gap time_format", "needs --time COL")
    if design.key and not extending:
        design.refuse("group", "is not needed with --key: a key is already a group. Give one of them")
        design.refuse("strata", "needs the whole table, and --key sees one row. Use --group, or split --extend")


def held_out_sizes(options: Split) -> HeldOut:
    valid = {} if options.valid is None else {"valid": parse_size(options.valid, "--valid")}
    return {**valid, "test": parse_size("0.2" if options.test is None else options.test, "--test")}


def part_counts(held_out: HeldOut, rows: int) -> list[int]:
    counts = {name: count_of(size, rows) for name, size in held_out.items()}
    for name in (name for name, count in counts.items() if not count):
        raise Error(f"--{name} leaves {name} empty: the input has {counted(rows, 'row')}. Give a larger size.")
    if sum(counts.values()) >= rows:
        raise Error(
            f"holding out {counted(sum(counts.values()), 'row')} of {rows:,} leaves train empty. "
            f"Give a smaller {' or '.join(f'--{name}' for name in counts)}; a whole number is a row count."
        )
    return [rows - sum(counts.values()), *counts.values()]


def split_rows(population: Population, held_out: HeldOut, method: str, gap: str | None, draws: Draws) -> PerRow:
    """Each row's part."""
    rows, strata = population.rows, population.strata
    if population.keys:
        return _by_key(population.keys, rows, held_out, draws)
    counts = part_counts(held_out, rows)
    if population.times:
        return _by_time(population, counts, gap)
    if population.groups:
        return _by_group(population, counts, method, draws)
    sizes = sizes_of(strata, rows)
    table = apportion(sizes, counts, draws / "quotas")
    if method == "systematic":
        return stored(scatter(in_order(strata, rows), _interleaved(table, draws / "start")))
    return stored(deal(in_order(strata, rows) if method == "head" else shuffled(strata, rows, draws), table))


def _interleaved(table: Array, draws: Draws) -> Array:
    """Held-out rows at even steps through each stratum, and test rows at even steps among those."""
    part = np.zeros(table.sum(), np.uint8)
    for index in range(1, table.shape[1]):
        pool, wanted = table[:, index - 1 :].sum(axis=1), table[:, index:].sum(axis=1)
        part[part == index - 1] += evenly(pool, wanted, (draws / index).below(pool.clip(1), 0, len(pool)))
    return part


def _by_key(keys: PerRow, rows: int, held_out: HeldOut, draws: Draws) -> PerRow:
    shares = [size for size in reversed(list(held_out.values())) if isinstance(size, Fraction)]
    if len(shares) < len(held_out):
        raise Error("--key cannot give an exact row count. Give a share, such as 0.2, or use --group.")
    if sum(shares) >= 1:
        raise Error("the held-out shares leave train empty. They must add up to less than 1.")
    # Test comes first on the range of draws, so adding --valid later leaves it as it was.
    backwards = parts_by_key(keys, rows, [*shares, 1 - sum(shares, Fraction(0))], draws / "key")
    return lambda start, stop: len(shares) - backwards(start, stop)


def _by_time(population: Population, counts: Sequence[int], gap: str | None) -> PerRow:
    times = population.times
    assert times
    sizes = tabulate(times.codes, len(times.instants))
    cuts = windows.nearest_cuts(sizes, counts, "distinct time")
    train = windows.training_period(times, cuts[1], windows.Span(gap, "--gap", times))
    note("held out from " + ", then from ".join(windows.describe_time(times, cut) for cut in cuts[1:-1]))
    if gap:
        note(f"--gap dropped {counted(int(sizes[train[1] : cuts[1]].sum()), 'training row')}")
    return windows.parts_in_time(population, [train, *zip(cuts[1:], cuts[2:])])


def _by_group(population: Population, counts: Sequence[int], method: str, draws: Draws) -> PerRow:
    if method == "systematic" or (method == "head" and population.strata):
        raise Error(f"--method {method} cannot size whole groups by rows here. Use --method random.")
    population = population.with_groups_in_file_order() if method == "head" else population
    groups = population.groups
    assert groups
    if len(groups) < len(counts):
        raise Error(f"{len(counts)} parts need as many groups, and --group finds {len(groups)}. Use finer groups.")
    if method == "head":
        part = np.repeat(np.arange(len(counts)), np.diff(windows.nearest_cuts(groups.sizes, counts, "group")))
    else:
        part = place_groups(groups, population.strata, [count / population.rows for count in counts], draws)
    return population.per_row(stored(part))


def parts_of(part: PerRow, names: Sequence[str]) -> Parts:
    return {name: where(part, np.equal, code) for code, name in enumerate(names)}


def split_plan(part: PerRow, names: Sequence[str], only: str | None) -> Plan:
    copies = parts_of(part, names)
    if only:
        return single(Selection(copies[only]))
    listing = Selection(where(part, np.less, len(names)), {"part": named(part, names)})
    return Plan(lambda: [Round([listing], [copies])], names)
