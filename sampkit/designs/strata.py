"""Strata from columns, and dealing each stratum's rows to parts."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, code_type, narrow, spans, starts_of
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, quoted
from sampkit.core.labels import Labels, cross, recode
from sampkit.options import Stratifying


def build_strata(columns: Sequence[Labels], options: Stratifying, draws: Draws) -> Labels:
    """Codes run along the strata: by the column with the fewest values first, numbers ascending, text seeded."""
    if options.bins:
        options.refuse("cuts", "and --bins both cut numeric strata. Give one of them")
    columns = [_binned(column, options) for column in columns]
    crossed, components = cross(columns)
    if len(columns) == 1 and crossed.numbers is not None:
        return crossed
    ranks = [
        component if column.numbers is not None else (draws / "strata" / index).at(component)
        for index, (column, component) in enumerate(zip(columns, components))
    ]
    slowest_first = sorted(range(len(columns)), key=lambda index: len(columns[index]))
    order = np.lexsort([ranks[index] for index in reversed(slowest_first)])
    return Labels(recode(crossed.codes, np.argsort(order)), crossed.names.gather(order))


def _binned(column: Labels, options: Stratifying) -> Labels:
    if column.numbers is None or not (options.bins or options.cuts):
        return column
    known = ~np.isnan(column.numbers)
    sizes = column.sizes[known]
    if len(sizes) <= (options.bins or 2):
        return column  # a class code beside the column that is to be cut
    if options.bins:
        bins = starts_of(sizes) * options.bins // sizes.sum()
    else:
        bins = np.searchsorted(_cut_points(options.cuts or ""), column.numbers[known])
    _, first, codes = np.unique(bins, return_index=True, return_inverse=True)
    last = np.append(first[1:], len(sizes)) - 1
    names = pl.concat([column.names.gather(first) + " to " + column.names.gather(last), column.names.filter(~known)])
    mapping = np.append(codes, len(first))[: len(column)]
    return Labels(recode(column.codes, mapping), names, np.arange(len(names)))


def _cut_points(text: str) -> Array:
    points = pl.Series(text.split(",")).str.strip_chars().cast(pl.Float64, strict=False)
    if points.is_finite().sum() != len(points):
        raise Error(f"--cuts: {quoted(text)} is not a list of numbers. Write it like 30,50.")
    return points.sort().to_numpy()


def sizes_of(strata: Labels | None, rows: int) -> Array:
    return strata.sizes if strata else np.array([rows])


def shuffled(strata: Labels | None, rows: int, draws: Draws) -> Array:
    """The rows stratum by stratum, in random order within each."""
    return draws.order(rows, strata.codes if strata else None)


def in_order(strata: Labels | None, rows: int, ranks: Array | None = None) -> Array:
    """The rows stratum by stratum, by rank within each; ties keep the input's order."""
    keys = [key for key in (ranks, strata.codes if strata else None) if key is not None]
    return np.lexsort(keys) if keys else np.arange(rows)


def deal(order: Array, table: Array) -> Array:
    """Each row's part, when every stratum's run of `order` goes to the parts in turn, as the table counts them."""
    strata, parts = table.shape
    return scatter(order, np.repeat(np.tile(np.arange(parts, dtype=code_type(parts)), strata), table.ravel()))


def scatter(order: Array, values: Array) -> Array:
    """Values that follow `order`, put back in the input's order."""
    result = np.empty_like(values)
    result[order] = values
    return result


def evenly(sizes: Array, counts: Array, starts: Array) -> Array:
    """Mark counts[s] of each stratum's positions, a step of sizes[s] / counts[s] apart, from starts[s] / counts[s]."""
    ends, marks = np.cumsum(sizes), np.empty(sizes.sum(), np.bool_)
    for start, stop in spans(len(marks)):
        position = np.arange(start, stop)
        stratum = np.searchsorted(ends, position, "right")
        size, count = sizes[stratum], counts[stratum]
        marks[start:stop] = (starts[stratum] - (position - ends[stratum] + size) * count) % size < count
    return marks


def overlaps(groups: Labels, codes: Array, count: int) -> tuple[Array, Array, Array]:
    """Each (group, code) pair that occurs, sorted, with its number of rows."""
    pairs, rows = np.unique(groups.codes.astype(code_type(len(groups) * count)) * count + codes, return_counts=True)
    return (pairs // count).astype(np.int64), (pairs % count).astype(np.int64), rows


def strongest(group: Array, code: Array, strength: Array) -> Array:
    """For each group of the pairs above, the code with the greatest strength."""
    firsts = np.flatnonzero(np.diff(group, prepend=-1))
    best = np.flatnonzero(strength == np.maximum.reduceat(strength, firsts)[group])
    return narrow(code[best[np.diff(group[best], prepend=-1) > 0]])
