"""Sampling designs."""

import numpy as np

from sampkit.core.amounts import parse_number, parse_share
from sampkit.core.arrays import MAX_ROWS, Array, positions_within
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.plans import Column, PerRow, Selection, lookup, stored, where
from sampkit.designs.allocation import sample_size, stratum_counts
from sampkit.designs.bootstrap import Urn
from sampkit.designs.keys import parts_by_key, take_keys
from sampkit.designs.population import Population
from sampkit.designs.quotas import threshold
from sampkit.designs.strata import deal, evenly, in_order, scatter, shuffled, sizes_of
from sampkit.options import Sample, Stratifying

# The copies of each unit, and how many units of the input each copy stands for.
Drawn = tuple[PerRow, PerRow | None]


def check_sample(options: Sample, design: Stratifying) -> None:
    sizes, method = options.given("count", "share", "per_stratum", "every"), options.method
    if len(sizes) != 1:
        given = f"{' and '.join(sizes)} both set the size" if sizes else "the size is missing"
        raise Error(f"{given}. Give one of -n N, -p SHARE, --per-stratum N or, if systematic, --every K.")
    if method != "systematic":
        options.refuse("every start", "needs --method systematic")
    if method in ("random", "bernoulli"):
        options.refuse("order_by", "needs --method systematic or head")
    if method != "random":
        options.refuse("weight replace", "needs --method random")
    if not options.order_by:
        options.refuse("descending time_format", "needs --order-by COL")
    if not design.strata:
        options.refuse("per_stratum allocation min_per_stratum", "needs --strata COL")
    if options.per_stratum or options.every:
        options.refuse("allocation min_per_stratum", f"does not combine with {sizes[0]}. Give -n or -p")
    if options.allocation and options.allocation not in ("proportional", "equal") and not neyman_column(options):
        raise Error(f"--allocation: {quoted(options.allocation)} is unknown. Use proportional, equal or neyman:COL.")
    if options.cluster:
        options.refuse("order_by", "orders rows, and --cluster draws clusters. Sort the file first")
    else:
        options.refuse("per_cluster", "needs --cluster COL")
    if method == "bernoulli":
        options.refuse("count per_stratum", "is exact, and --method bernoulli is not. Give -p, or use --method random")
        design.refuse("strata", "needs exact counts. Use --method random")
    if options.key:
        design.refuse("strata", "needs the whole table, and --key sees one row. Use --cluster for whole units")
        options.refuse("cluster weight replace", "does not combine with --key, which alone decides. Drop one")
        if method in ("systematic", "head"):
            raise Error(f"--method {method} goes by position, and --key by value. Drop one.")
    if method == "head" or options.start is not None:
        options.refuse("add_weights", "needs a random choice: with head or --start a row has no chance to invert")
    if options.weight and not options.replace:
        options.refuse("add_weights", "needs exact inclusion chances, which successive draws lack. Add --replace")
    if options.key and options.count:
        options.refuse("add_weights", "needs a known chance for each key. Give -p in place of -n")


def neyman_column(options: Sample) -> str | None:
    rule, _, column = (options.allocation or "").partition(":")
    return column if rule == "neyman" and column else None


def draw_sample(
    population: Population, options: Sample, ranks: Array | None, spread: Array | None, draws: Draws
) -> Selection:
    """`ranks` orders the rows (--order-by), and `spread` guides Neyman allocation."""
    if options.method in ("systematic", "head"):
        population = population.with_groups_in_file_order()
    clusters = population.groups
    if clusters and spread is not None:
        spread = np.bincount(clusters.codes, spread)
    of_units, stands_for = _draw_units(population.units(), options, ranks, spread, draws)
    copies = population.per_row(of_units)
    weight = population.per_row(stands_for) if stands_for and options.add_weights else None
    if clusters and options.per_cluster:
        taken = np.minimum(clusters.sizes, min(options.per_cluster, MAX_ROWS))
        inside = _first(shuffled(clusters, population.rows, draws / "second stage"), clusters.sizes, taken)
        copies = stored(copies(0, population.rows) * inside(0, population.rows))
        weight = weight and stored(weight(0, population.rows) * (clusters.sizes / taken)[clusters.codes])
    added: dict[str, Column] = {"weight": lambda rows: lookup(weight, rows)} if weight else {}
    return Selection(copies, added)


def _draw_units(units: Population, options: Sample, ranks: Array | None, spread: Array | None, draws: Draws) -> Drawn:
    rows, strata, noun = units.rows, units.strata, "cluster" if options.cluster else "row"
    if units.keys and options.count:
        return take_keys(units.keys, rows, options.count, draws / "key"), None
    if units.keys or options.method == "bernoulli":
        share = parse_share(options.share or "", "-p")
        weight = _per_stratum(units, np.array([float(1 / share)]))
        if units.keys:
            part = parts_by_key(units.keys, rows, [share, 1 - share], draws / "key", may_be_empty=True)
            return where(part, np.equal, 0), weight
        return where(draws.bits, np.less_equal, threshold(share)), weight
    if options.every:
        return _every(units, options, ranks, draws)
    if options.method == "head" and not strata and ranks is None:
        return where(np.arange, np.less, sample_size(options, rows, noun)), None

    sizes, counts = sizes_of(strata, rows), stratum_counts(units, options, spread, noun, draws / "quotas")
    weight = _per_stratum(units, sizes / counts.clip(1))
    if units.weights is not None:
        return _weighted(units, units.weights, counts, options.replace, noun, draws)
    if options.replace:
        return stored(Urn(rows, strata, counts).draw(draws / "replace")), weight
    if options.method == "systematic":
        marks = evenly(sizes, counts, _starts(sizes, counts, options.start, draws))
        return stored(scatter(in_order(strata, rows, ranks), marks)), weight
    if options.method == "head":
        return _first(in_order(strata, rows, ranks), sizes, counts), None
    if strata:
        return _first(shuffled(strata, rows, draws), sizes, counts), weight
    return where(draws.bits, np.less_equal, draws.cutoff(rows, int(counts[0]))), weight


def _per_stratum(units: Population, values: Array) -> PerRow:
    strata = units.strata
    return lambda start, stop: values[strata.codes[start:stop]] if strata else np.full(stop - start, values[0])


def _first(order: Array, sizes: Array, counts: Array) -> PerRow:
    return stored(deal(order, np.column_stack([counts, sizes - counts])) == 0)


def _starts(sizes: Array, counts: Array, start: int | None, draws: Draws) -> Array:
    """Starts for `evenly`, which measures them in steps of 1 / count."""
    if start is None:
        return (draws / "start").below(sizes, 0, len(sizes))
    latest = int(((sizes - 1) // counts.clip(1))[counts > 0].min())
    if start > latest:
        raise Error(f"--start {start} is past the first step, so the sample would fall short. Give 0 to {latest}.")
    return start * counts


def _every(units: Population, options: Sample, ranks: Array | None, draws: Draws) -> Drawn:
    step = parse_number(options.every or "", "--every")
    if not 1 <= step <= MAX_ROWS:
        raise Error(f"--every {options.every} is out of range. Give a step from 1 to {MAX_ROWS:,}.")
    pace = (1 / step).limit_denominator(MAX_ROWS)
    sizes = sizes_of(units.strata, units.rows)
    if options.start is None:
        starts = np.repeat((draws / "start").below(pace.denominator, 0, len(sizes)), sizes)
    elif options.start >= sizes.max():
        raise Error(f"--start {options.start} is past the last row. Give 0 to {sizes.max() - 1}.")
    else:
        starts = np.array([options.start * pace.numerator])
    position = positions_within(sizes)
    marks = (starts - position * pace.numerator) % pace.denominator < pace.numerator
    marks &= position >= (options.start or 0)
    weight = _per_stratum(units, np.full(len(sizes), float(1 / pace)))
    return stored(scatter(in_order(units.strata, units.rows, ranks), marks)), weight


def _weighted(units: Population, weights: Array, counts: Array, replace: bool, noun: str, draws: Draws) -> Drawn:
    strata, rows = units.strata, units.rows
    codes = strata.codes if strata else np.zeros(rows, np.uint8)
    available = np.bincount(codes, weights > 0).astype(np.int64)
    if (short := available < (counts.clip(0, 1) if replace else counts)).any():
        first = int(np.argmax(short))
        place = f" in stratum {quoted(strata.names[first])}" if strata else ""
        raise Error(
            f"cannot draw {counts[first]:,}{place}: only {counted(int(available[first]), noun)} with a weight above 0. "
            + ("Ask for fewer, or add --replace." if available[first] else "Check the --weight column.")
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        if replace:
            stands_for = (np.bincount(codes, weights) / counts.clip(1))[codes] / weights
            return stored(Urn(rows, strata, counts, weights).draw(draws / "replace")), stored(stands_for)
        # An exponential race: sorting by these times is the same as drawing one at a time.
        arrival = np.log(-np.log(draws.uniform(0, rows))) - np.log(weights)
    return _first(in_order(strata, rows, arrival), sizes_of(strata, rows), counts), None
