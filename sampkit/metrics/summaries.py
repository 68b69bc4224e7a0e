"""Weighted summaries of rows. Metrics read only these.

A summary is an array of totals to which each row adds, in proportion to its weight. So the summaries of shards merge,
and a resample is the same sum under other weights. `totals` may have a leading axis, with an entry for each resample:
a metric that is written with `...` indexing then gives all their values at once.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from sampkit.core.arrays import Array, divide, dot, starts_of, tabulate, total_of
from sampkit.core.errors import Undefined
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen


@frozen
class Summary:
    totals: Array

    def merge(self, later: Self) -> Self:
        return replace(self, totals=self.totals + later.totals)


S = TypeVar("S", bound=Summary)


# Where it is set, `ratio` adds which of many slices it left undefined, and why.
ZERO_DIVISORS = ContextVar[list[tuple[Array, str]] | None]("zero divisors", default=None)


class Term(NamedTuple):
    """Each row adds its weight times its amount to one of the totals."""

    places: Array | int  # Places are in the flattened totals, with one for each row or one for all.
    amounts: Array | None = None  # None stands for 1 in every row.


class Contributions(Generic[S]):
    """What each row adds to a summary. Work that does not depend on the weights, such as sorting, is done once."""

    def __init__(self, blank: S, rows: int, terms: Sequence[Term]) -> None:
        self.blank, self.rows, self.terms = blank, rows, terms

    def like(self, other: S) -> "Contributions[S]":
        """The same, in the layout of a summary of other rows, so that their totals can be added."""
        return self

    def summary(self, weights: Array | None) -> S:
        totals = np.zeros(self.blank.totals.size)
        for places, amounts in self.terms:
            if isinstance(places, np.ndarray):
                totals += tabulate(places, len(totals), weighted(amounts, weights))
            elif amounts is not None and weights is not None:
                totals[places] += dot(amounts, weights)
            else:
                each = weighted(amounts, weights)
                totals[places] += self.rows if each is None else total_of(each)
        return replace(self.blank, totals=totals.reshape(self.blank.totals.shape))

    def by_slice(self, weights: Array | None, sizes: Array) -> S:
        """With a leading axis of slices, whose rows come one after the other."""
        width = self.blank.totals.size
        totals, firsts = np.zeros(len(sizes) * width), np.repeat(np.arange(len(sizes)) * width, sizes)
        for places, amounts in self.terms:
            totals += np.bincount(firsts + places, weighted(amounts, weights), len(totals))
        return replace(self.blank, totals=totals.reshape(len(sizes), *self.blank.totals.shape))


def weighted(amounts: Array | None, weights: Array | None) -> Array | None:
    if amounts is None or weights is None:
        return weights if amounts is None else amounts
    return np.asarray(amounts * weights)


def merge_all(parts: Sequence[S]) -> S:
    """In pairs, so that large summaries are merged only a few times."""
    while len(parts) > 1:
        pairs = [parts[first : first + 2] for first in range(0, len(parts), 2)]
        parts = list(ordered_map(_merge_pair, pairs))
    return parts[0]


def _merge_pair(pair: Sequence[S]) -> S:
    return pair[0].merge(pair[1]) if len(pair) == 2 else pair[0]


def ratio(top: Array, bottom: Array, if_zero: str) -> Array:
    """A divisor of 0 is `Undefined` for a table, and NaN for some of many resamples."""
    if not np.any(bottom):
        raise Undefined(if_zero)
    if (zeros := ZERO_DIVISORS.get()) is not None:
        zeros.append((bottom == 0, if_zero))
    return divide(top, bottom)


class Sums(Summary):
    """The total weight, then the weighted sum of each of some columns."""

    @property
    def weight(self) -> Array:
        return self.totals[..., 0]

    def total(self, column: int = 0) -> Array:
        return self.totals[..., 1 + column]

    def mean(self, if_not_finite: str = "the numbers are too large") -> Array:
        if not np.isfinite(self.total()).any():
            raise Undefined(if_not_finite)
        return divide(self.total(), self.weight)


def sums(*columns: Array) -> Contributions[Sums]:
    terms = [Term(0), *(Term(place, column) for place, column in enumerate(columns, 1))]
    return Contributions(Sums(np.zeros(len(terms))), len(columns[0]), terms)


@frozen
class Moments(Summary):
    """Sums of the products of (1, x, y...), each column measured from an origin near its middle to keep its digits."""

    origins: Array

    @property
    def weight(self) -> Array:
        return self.totals[..., 0, 0]

    def mean(self, column: int = 0) -> Array:
        return np.asarray(self.origins[..., column] + divide(self.totals[..., 0, 1 + column], self.weight))

    def products(self, one: int, other: int) -> Array:
        """The sum of the products of two columns about their means; `one` is not after `other`."""
        first, second = self.totals[..., 0, 1 + one], self.totals[..., 0, 1 + other]
        return np.asarray(self.totals[..., 1 + one, 1 + other] - divide(first * second, self.weight))

    def squares(self, column: int = 0) -> Array:
        """About the mean. What rounding alone could have left is 0."""
        squares = self.products(column, column)
        return np.where(squares <= 1e-13 * self.totals[..., 1 + column, 1 + column], 0, squares)

    def correlation(self) -> Array:
        scale = np.sqrt(self.squares(0) * self.squares(1))
        return np.asarray(np.clip(ratio(self.products(0, 1), scale, "a column is constant"), -1, 1))

    def merge(self, later: Self) -> Self:
        shift = np.eye(len(self.origins) + 1)
        shift[1:, 0] = later.origins - self.origins
        symmetric = later.totals + np.triu(later.totals, 1).T
        return replace(self, totals=self.totals + np.triu(np.einsum("ai,ij,bj->ab", shift, symmetric, shift)))


def moments(*columns: Array) -> Contributions[Moments]:
    return _Centred(columns, np.array([np.median(column[:: len(column) // 256 + 1]) for column in columns]))


class _Centred(Contributions[Moments]):
    """`origins` has one for each column, or one for each of its rows."""

    def __init__(self, columns: Sequence[Array], origins: Array) -> None:
        self._columns, size = columns, len(columns) + 1
        factors = [None, *(column - origin for column, origin in zip(columns, origins))]
        pairs = combinations_with_replacement(range(size), 2)
        terms = [Term(one * size + other, weighted(factors[one], factors[other])) for one, other in pairs]
        super().__init__(Moments(np.zeros((size, size)), origins), len(columns[0]), terms)

    def like(self, other: Moments) -> "_Centred":
        return _Centred(self._columns, other.origins)

    def by_slice(self, weights: Array | None, sizes: Array) -> Moments:
        origins = np.array([column[starts_of(sizes)] for column in self._columns])
        centred = _Centred(self._columns, np.repeat(origins, sizes, axis=1))
        return replace(Contributions.by_slice(centred, weights, sizes), origins=origins.T)
