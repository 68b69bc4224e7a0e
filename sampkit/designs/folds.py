"""Cross-validation designs."""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np

from sampkit.core.amounts import parse_size
from sampkit.core.arrays import Array, code_type, spans, starts_of
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.labels import Labels
from sampkit.core.plans import (
    Column,
    PerRow,
    Plan,
    Round,
    Selection,
    constant,
    every_row,
    lookup,
    named,
    stored,
    where,
)
from sampkit.designs import windows
from sampkit.designs.groups import place_groups
from sampkit.designs.keys import parts_by_key
from sampkit.designs.population import Population
from sampkit.designs.split import parts_of, split_rows
from sampkit.designs.strata import scatter, shuffled
from sampkit.options import Design, Folds

PARTS = ("train", "valid")
MAX_FOLDS = 10_000


def check_folds(options: Folds, design: Design) -> None:
    if design.time:
        options.refuse("method valid", "does not apply to --time, whose folds are windows. See --horizon")
        options.refuse("repeats", "would give the same time folds again. Leave it out")
    else:
        options.refuse("window horizon", "needs --time COL")
    if options.method == "loo":
        options.refuse("folds repeats", "does not apply to --method loo, which has one fold per row or group")
        design.refuse("strata key", "does not apply to --method loo. To leave out whole units, use --group")
    if options.method != "shuffle":
        options.refuse("valid", "needs --method shuffle; in k-fold, -k sets the size")
    if options.folds == 1 and options.method == "kfold" and not design.time:
        raise Error("-k 1 leaves nothing to train on. Give 2 or more, or use split.")
    if (options.folds or 1) > MAX_FOLDS:
        raise Error(f"-k is limited to {MAX_FOLDS:,}. For a fold per row or group, use --method loo.")


def plan_folds(population: Population, options: Folds, design: Design, draws: Draws) -> Plan:
    folds = options.folds or 5
    units = len(population.groups) if population.groups else population.rows
    noun = "group" if population.groups else "row"
    if options.method == "loo":
        folds = max(units, 2)
    if options.method != "shuffle" and not design.time and folds > units:
        remedy = f"Give -k {units} or less." if units > 1 else "There must be at least 2."
        raise Error(f"cannot make {folds} folds from {counted(units, noun)}. {remedy}")

    def rounds() -> Iterator[Round]:
        for repeat in range(1, (options.repeats or 1) + 1):
            tag = {"repeat": constant(repeat)} if options.repeats else {}
            if design.time:
                yield _time_round(population, folds, options, design.gap)
            elif options.method == "shuffle":
                size = {"valid": parse_size(options.valid or "0.2", "--valid")}
                for fold in range(1, folds + 1):
                    part = split_rows(population, size, "random", None, draws / repeat / fold)
                    yield Round(
                        [Selection(where(part, np.equal, 1), {"fold": constant(fold), **tag})], [parts_of(part, PARTS)]
                    )
            elif options.method == "loo":
                yield _partition(population.per_row(np.arange), folds, tag)
            else:
                yield _partition(_assign(population, folds, draws / repeat), folds, tag)

    return Plan(rounds, PARTS, {**({"repeat": options.repeats} if options.repeats else {}), "fold": folds})


def _partition(fold: PerRow, folds: int, tag: dict[str, Column]) -> Round:
    listing = Selection(every_row, {"fold": lambda rows: lookup(fold, rows).astype(np.int64) + 1, **tag})
    tests: dict[str, Callable[[Array, int], Array]] = {"train": np.not_equal, "valid": np.equal}
    return Round([listing], ({name: where(fold, test, i) for name, test in tests.items()} for i in range(folds)))


def _assign(population: Population, folds: int, draws: Draws) -> PerRow:
    rows, strata = population.rows, population.strata
    if population.keys:
        return parts_by_key(population.keys, rows, [Fraction(1, folds)] * folds, draws / "key")
    if population.groups:
        return population.per_row(stored(place_groups(population.groups, strata, [1 / folds] * folds, draws)))
    return stored(scatter(shuffled(strata, rows, draws), _round_robin(strata, rows, folds, draws / "turns")))


def _round_robin(strata: Labels | None, rows: int, folds: int, draws: Draws) -> Array:
    """Folds take turns along the strata. Where a stratum starts with a new lap, the order of turns is drawn anew:
    else a continuous column would give the same folds on every seed."""
    starts = starts_of(strata.sizes) if strata else np.zeros(1, np.int64)
    starts = starts[starts % folds == 0]
    turns = np.argsort(draws.bits(0, len(starts) * folds).reshape(-1, folds), axis=1)
    fold = np.empty(rows, code_type(folds))
    for start, stop in spans(rows):
        position = np.arange(start, stop)
        fold[start:stop] = turns[np.searchsorted(starts, position, "right") - 1, position % folds]
    return fold


def _time_round(population: Population, folds: int, options: Folds, gap: str | None) -> Round:
    times = population.times
    assert times
    horizon = None if options.horizon is None else windows.Span(options.horizon, "--horizon", times)
    window = None if options.window is None else windows.Span(options.window, "--window", times)
    listing, resamples = [], []
    for fold, valid in enumerate(windows.fold_periods(times, folds, horizon), 1):
        train = windows.training_period(times, valid[0], windows.Span(gap, "--gap", times), window)
        part = windows.parts_in_time(population, [train, valid])
        listing.append(Selection(where(part, np.less, 2), {"fold": constant(fold), "part": named(part, PARTS)}))
        resamples.append(parts_of(part, PARTS))
    return Round(listing, resamples)
