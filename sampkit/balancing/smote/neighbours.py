"""Exact nearest neighbours, the same on every machine.

A tree or a matrix product proposes candidates, with room for rounding. Distances summed in a fixed order then decide,
and ties go to the earlier row.
"""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import product

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, positions_within, spans, starts_of
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.sorting import distinct, factorised, stable_order

_TREE_DIMENSIONS = 10
_TREE_CELLS = 1 << 14
_ROWS_A_TREE = 1500  # A search in a tree costs as much as comparing with so many rows.
_ROUNDING = 1e-14  # A smaller squared distance may be lost beside the 1 of a differing category.
_BLOCK_CELLS = 1 << 22

Pairs = Iterator[tuple[Array, Array]]


@frozen
class Points:
    """Rows as distances see them. Each array has a row for each, and a column for each feature."""

    numbers: Array  # A missing number is NaN.
    categories: Array

    def distances(self, left: Array, right: Array) -> Array:
        """Squared, and summed in a fixed order."""
        found = (self.categories[left] != self.categories[right]).sum(axis=-1, dtype=np.float64)
        for column in self.numbers.T:
            found += (column[left] - column[right]) ** 2
        return np.asarray(found)

    def nearest(self, k: int, scale: bool) -> Array:
        return self.searched(scale).nearest(k, np.arange(len(self.numbers)))

    def searched(self, scale: bool) -> "Search":
        """Over these rows, each number is scaled by its spread, and a missing one stands at the median."""
        scaled = np.zeros(self.numbers.shape)
        for index, column in enumerate(self.numbers.T):
            known = column[~np.isnan(column)]
            if len(known) and known.min() < known.max():
                filled = column if len(known) == len(column) else np.where(np.isnan(column), np.median(known), column)
                scaled[:, index] = filled / (known.std() if scale else 1)
        categories = np.zeros(self.categories.shape, np.int64)
        for index, column in enumerate(self.categories.T):
            categories[:, index] = np.unique(column, return_inverse=True)[1]
        return Search(scaled, categories)


class Search:
    """Squared distance is Euclidean in `numbers`, plus 1 per differing category."""

    def __init__(self, numbers: Array, categories: Array) -> None:
        # Equal rows would all tie with each other, so search among the distinct ones.
        points, self._point_of, self._sizes = _distinct(np.hstack([numbers, categories]))
        self._space = Points(points[:, : numbers.shape[1]], points[:, numbers.shape[1] :].astype(np.int32))

    def nearest(self, k: int, rows: Array) -> Array:
        """The k nearest other rows of each of these."""
        space, point_of, sizes = self._space, self._point_of, self._sizes
        asked, place_of_row = factorised(point_of[rows])
        searches = _searches(space.numbers, space.categories, asked, min(k + 1, len(sizes)))  # A row finds itself too.
        tables = (_closest(space, pairs, point_of, sizes, k + 1)[asked] for pairs in searches)
        found = reduce(partial(_closest_of_both, space, point_of, asked), tables)[place_of_row]
        is_self = found == rows[:, None]
        is_self[:, -1] |= ~is_self.any(axis=1)
        return np.reshape(found[~is_self], (-1, k))


def _searches(numbers: Array, categories: Array, asked: Array, count: int) -> Iterator[Pairs]:
    """Together they propose all the nearest of each point that is `asked` about."""
    (rows, dimensions), width = numbers.shape, categories.shape[1]
    if dimensions + (categories.max(axis=0, initial=0) + 1).sum() <= _TREE_DIMENSIONS:
        one_hot = [(column[:, None] == np.arange(column.max() + 1)) * 0.5**0.5 for column in categories.T]
        yield _by_tree(np.hstack([numbers, *one_hot]), asked, count)
    elif dimensions <= _TREE_DIMENSIONS and _ROWS_A_TREE << width < rows and _seldom_tie(numbers):
        # A neighbour is also among the nearest, in numbers alone, of the rows that share the categories that it shares.
        far = 2 * np.ptp(numbers, axis=0).sum() + 1
        for is_shared in product([False, True], repeat=width):
            yield _by_tree(np.hstack([numbers, categories[:, list(is_shared)] * far]), asked, count, width * _ROUNDING)
    else:
        yield _by_blocks(numbers, categories, asked, count)


def _seldom_tie(numbers: Array) -> bool:
    return bool(numbers.shape[1] and _distinct(numbers.round(5))[2].max() < _ROWS_A_TREE)


def _closest(space: Points, proposed: Pairs, point_of: Array, sizes: Array, count: int) -> Array:
    """For each point, the rows that are closest among those of the points that are proposed for it."""
    rows_by_point, firsts = stable_order(point_of), starts_of(sizes)
    closest = np.empty((len(sizes), count), np.int64)
    for left, right in proposed:
        distance, taken = space.distances(left, right), np.minimum(sizes[right], count)
        row = rows_by_point[np.repeat(firsts[right], taken) + positions_within(taken)]
        left, distance = np.repeat(left, taken), np.repeat(distance, taken)
        is_in_order = (np.diff(left) != 0) | (np.diff(distance) > 0)  # A tree finds neighbours so, but for ties.
        order = np.arange(len(left)) if is_in_order.all() else stable_order(left, distance, row)
        starts = np.flatnonzero(np.diff(left[order], prepend=-1))
        closest[left[order[starts]]] = row[order[starts[:, None] + np.arange(count)]]
    return closest


def _closest_of_both(space: Points, point_of: Array, asked: Array, one: Array, other: Array) -> Array:
    rows = np.sort(np.hstack([one, other]), axis=1)
    distances = space.distances(asked[:, None], point_of[rows])
    distances[:, 1:][rows[:, 1:] == rows[:, :-1]] = np.inf
    return np.take_along_axis(rows, np.argsort(distances, axis=1, kind="stable")[:, : one.shape[1]], axis=1)


def _distinct(points: Array) -> tuple[Array, Array, Array]:
    if len(distinct(pl.DataFrame(points, orient="row").hash_rows().to_numpy())) == len(points):
        return points, np.arange(len(points)), np.ones(len(points), np.int64)
    packed = np.ascontiguousarray(points + 0.0).view(f"V{8 * points.shape[1]}").ravel()
    _, first, point_of, sizes = np.unique(packed, return_index=True, return_inverse=True, return_counts=True)
    return points[first], point_of, sizes


def _by_tree(points: Array, asked: Array, count: int, slack: float = 0) -> Pairs:
    """Squared distances that differ by less than the `slack` may tie."""
    from scipy.spatial import KDTree

    tree = KDTree(points, leafsize=32, balanced_tree=False)

    def propose(wanted: int, rows: Array) -> tuple[Array, Array, Array]:
        """The pairs that are settled, and the rows that may have more neighbours at their last distance."""
        distances, found = tree.query(points[rows], wanted)
        within = distances <= np.hypot(distances[:, count - 1, None], slack**0.5) * (1 + 1e-9)
        left, place = np.nonzero(within & ~within[:, -1:])
        return rows[left], found[left, place], rows[within[:, -1]]

    # In the order of the tree, each search finds in the cache what the one before it read.
    unsettled, wanted = tree.indices[np.isin(tree.indices, asked)], count + 1
    while len(unsettled):
        batches = (unsettled[start:stop] for start, stop in spans(len(unsettled), max(1, _TREE_CELLS // wanted)))
        tied = []
        for left, right, open_rows in ordered_map(partial(propose, wanted), batches):
            tied.append(open_rows)
            yield left, right
        unsettled, wanted = np.concatenate(tied), wanted * 4


def _by_blocks(numbers: Array, categories: Array, asked: Array, count: int) -> Pairs:
    centred = numbers - np.median(numbers, axis=0)
    norms = (centred**2).sum(axis=1)
    # Each row's own norm is left out: it does not change the order.
    lefts, rights = np.column_stack([centred, np.ones(len(norms))]), np.vstack([-2 * centred.T, norms])
    columns = np.ascontiguousarray(categories.T)
    stripes = min(len(norms), max(256, 4 * count))

    def propose(span: tuple[int, int]) -> tuple[Array, Array]:
        block = asked[slice(*span)]
        distances = lefts[block] @ rights
        if len(columns):
            distances += sum((column[block, None] != column for column in columns), np.uint16(0))
        # The count-th smallest among the minima of some stripes is a cheap upper bound, and a close one.
        minima = distances[:, : len(norms) // stripes * stripes].reshape(len(distances), -1, stripes).min(axis=1)
        bound = np.partition(minima, count - 1, axis=1)[:, count - 1]
        rounding = 1e-10 * (4 * norms[block] + np.abs(bound))
        left, right = np.divmod(np.flatnonzero(distances <= (bound + rounding)[:, None]), len(norms))
        return block[left], right

    return ordered_map(propose, spans(len(asked), max(1, _BLOCK_CELLS // len(norms))))
