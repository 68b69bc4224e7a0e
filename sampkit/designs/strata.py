"""Strata from columns, and dealing each stratum's rows to parts."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, code_type, narrow, spans, starts_of
from sampkit.core.draws import Draws
from sampkit.core.labels import Labels, cross
from sampkit.core.sorting import stable_order
from sampkit.designs.roles import Roles


def build_strata(columns: Sequence[Labels], roles: Roles, draws: Draws) -> Labels:
    """Codes run along the strata: by the column with the fewest values first, numbers ascending, text seeded."""
    columns = [_binned(column, roles) for column in columns]
    crossed, components = cross(columns)
    if len(columns) == 1 and crossed.numbers is not None:
        return crossed
    ranks = [
        component if column.numbers is not None else (draws / "strata" / index).at(component)
        for index, (column, component) in enumerate(zip(columns, components))
    ]
    slowest_first = sorted(range(len(columns)), key=lambda index: len(columns[index]))
    order = np.lexsort([ranks[index] for index in reversed(slowest_first)])
    return crossed.recoded(np.argsort(order), crossed.values[order])


def _binned(column: Labels, roles: Roles) -> Labels:
    if column.numbers is None or not (roles.bins or roles.cuts):
        return column
    known = ~np.isnan(column.numbers)
    sizes = column.sizes[known]
    if len(sizes) <= (roles.bins or 2):
        return column  # So few values are class codes, given beside the column that is to be cut.
    if roles.bins:
        bins = starts_of(sizes) * roles.bins // sizes.sum()
    else:
        bins = np.searchsorted(np.array(roles.cuts), column.numbers[known])
    _, first, codes = np.unique(bins, return_index=True, return_inverse=True)
    last = np.append(first[1:], len(sizes)) - 1
    names = pl.concat(
        [column.names_of(first) + " to " + column.names_of(last), column.names_of(np.flatnonzero(~known))]
    )
    mapping = np.append(codes, len(first))[: len(column)]
    return column.recoded(mapping, names, np.arange(len(names)))


def sizes_of(strata: Labels | None, rows: int) -> Array:
    return strata.sizes if strata else np.array([rows])


def shuffled(strata: Labels | None, rows: int, draws: Draws) -> Array:
    """The rows stratum by stratum, in random order within each."""
    return draws.order(rows, strata.codes if strata else None)


def in_order(strata: Labels | None, rows: int, ranks: Array | None = None) -> Array:
    """The rows stratum by stratum, by rank within each; ties keep the input's order."""
    keys = [key for key in (strata.codes if strata else None, ranks) if key is not None]
    return stable_order(*keys) if keys else np.arange(rows)


def deal(order: Array, table: Array) -> Array:
    """Each row's part, when every stratum's run of `order` goes to the parts in turn, as the table counts them."""
    strata, parts = table.shape
    return scatter(order, np.repeat(np.tile(np.arange(parts, dtype=code_type(parts)), strata), table.ravel()))


def first_of_each(order: Array, sizes: Array, counts: Array) -> Array:
    """Mark the first counts[s] rows of each stratum's run of `order`."""
    return np.asarray(deal(order, np.column_stack([counts, sizes - counts])) == 0)


def least_of_each(values: Array, strata: Labels | None, counts: Array) -> Array:
    """Mark the counts[s] rows of each stratum that have the least values. Among ties, the first rows win."""
    if strata or not counts[0]:
        return first_of_each(in_order(strata, len(values), values), sizes_of(strata, len(values)), counts)
    limit = np.partition(values, counts[0] - 1)[counts[0] - 1]
    marks = values < limit
    marks[np.flatnonzero(values == limit)[: counts[0] - np.count_nonzero(marks)]] = True
    return np.asarray(marks)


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
    if count == 1:
        return np.arange(len(groups)), np.zeros(len(groups), np.int64), groups.sizes
    pairs, rows = np.unique(groups.codes.astype(code_type(len(groups) * count)) * count + codes, return_counts=True)
    return (pairs // count).astype(np.int64), (pairs % count).astype(np.int64), rows


def strongest(group: Array, code: Array, strength: Array) -> Array:
    """For each group of the pairs above, the code with the greatest strength."""
    if len(group) == group[-1] + 1:  # Each has only one.
        return narrow(code)
    firsts = np.flatnonzero(np.diff(group, prepend=-1))
    best = np.flatnonzero(strength == np.maximum.reduceat(strength, firsts)[group])
    return narrow(code[best[np.diff(group[best], prepend=-1) > 0]])
