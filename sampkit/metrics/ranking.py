"""Metrics of ranked lists. Each is a mean over queries; where scores tie, it is also the mean over their orders."""

import re
from collections.abc import Sequence
from dataclasses import field
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array, divide, narrow, positions_within, starts_of
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.sorting import are_new, stable_order
from sampkit.metrics.items import Scored, mean_over_units
from sampkit.metrics.metric import HIGHER, SHARE, Metric

_ROWS_AT_A_TIME = 1 << 16


@frozen
class Queries(Scored):
    score_sums: Array = field(kw_only=True)  # They show whether two models gave the same scores.

    title: ClassVar = "Ranking"
    source: ClassVar = "scores (`prob`) with `query=...`"


def scored_queries(relevance: Array, scores: Array, sizes: Array, metrics: Sequence[str]) -> Queries:
    """The rows come query by query. One that was not retrieved has the score -inf."""
    ends = np.cumsum(sizes)
    cuts = np.unique([0, *np.searchsorted(ends, np.arange(0, ends[-1], _ROWS_AT_A_TIME)), len(sizes)])

    def of_some(queries: tuple[int, int]) -> Array:
        first, last = queries
        rows = slice(ends[first] - sizes[first], ends[last - 1])
        lists = _Lists(relevance[rows], scores[rows], sizes[first:last])
        return np.column_stack([lists.values(name) for name in metrics])

    values = np.vstack(list(ordered_map(of_some, zip(cuts, cuts[1:])))).clip(0, 1)
    score_sums = np.add.reduceat(np.where(scores > -np.inf, scores, 0), ends - sizes)
    return Queries(values, tuple(metrics), least=0, most=1, score_sums=score_sums)


class _Lists:
    """Some queries' rows, best score first. A tie is a run of rows of one query and one score."""

    def __init__(self, relevance: Array, scores: Array, sizes: Array) -> None:
        self._query, self._starts = np.repeat(narrow(np.arange(len(sizes))), sizes), starts_of(sizes)
        order = self._best_first(scores)
        self._gains, scores, self._places = relevance[order], scores[order], positions_within(sizes)
        self._is_retrieved = scores > -np.inf
        starts_a_tie = (self._places == 0) | are_new(scores)
        self._tie, self._tie_starts = np.cumsum(starts_a_tie) - 1, np.flatnonzero(starts_a_tie)

    def _best_first(self, values: Array) -> Array:
        order = np.argsort(-values)
        return order[stable_order(self._query[order])]

    def values(self, metric: str) -> Array:
        kind, _, depth = metric.partition("@")
        is_seen = self._is_retrieved & (self._places < int(depth)) if depth else self._is_retrieved
        total = partial(np.add.reduceat, indices=self._starts)
        if kind == "ndcg":
            discounts = (self._places < int(depth or len(self._places))) / np.log2(self._places + 2)
            ideal = self._gains[self._best_first(self._gains)]
            found = total(self._in_tie(self._gains) / self._tied * discounts * is_seen)
            return np.asarray(np.nan_to_num(divide(found, total(ideal * discounts))))
        if kind in ("mrr", "hit"):
            return np.asarray(total(self._is_first_relevant * is_seen / (self._places + 1 if kind == "mrr" else 1)))
        chance = self._relevant_in_tie / self._tied * is_seen  # A place holds a relevant row with this chance.
        if kind == "precision":
            return np.asarray(total(chance) / int(depth))
        if kind == "map":  # Given that it does, the others before it in its tie are relevant in proportion.
            others = self._before_in_tie * (self._relevant_in_tie - 1) / (self._tied - 1).clip(1)
            chance = chance * (self._relevant_above + others + 1) / (self._places + 1)
        return np.asarray(total(chance) / total((self._gains > 0).astype(np.int64)).clip(1))

    def _in_tie(self, values: Array) -> Array:
        return np.asarray(np.add.reduceat(values, self._tie_starts)[self._tie])

    @cached_property
    def _tied(self) -> Array:
        return np.asarray(np.bincount(self._tie)[self._tie])

    @cached_property
    def _before_in_tie(self) -> Array:
        return np.asarray(np.arange(len(self._tie)) - self._tie_starts[self._tie])

    @cached_property
    def _relevant_in_tie(self) -> Array:
        return self._in_tie((self._gains > 0).astype(np.int64))

    @cached_property
    def _relevant_above(self) -> Array:
        """In the query's earlier ties."""
        before = starts_of((self._gains > 0).astype(np.int64))
        return np.asarray(before[self._tie_starts][self._tie] - before[self._starts][self._query])

    @cached_property
    def _is_first_relevant(self) -> Array:
        """The chance that each place holds the first relevant row: C(after it, relevant - 1) / C(tied, relevant)."""
        from scipy.special import gammaln

        relevant, tied, after = self._relevant_in_tie, self._tied, self._tied - self._before_in_tie - 1
        chances: Array = ((self._relevant_above == 0) & (relevant > 0) & (after >= relevant - 1)).astype(np.float64)
        unsure = np.flatnonzero((chances > 0) & (tied > 1))
        relevant, tied, after = relevant[unsure], tied[unsure], after[unsure]
        ways = gammaln(after + 1) - gammaln(after - relevant + 2) - gammaln(tied + 1) + gammaln(tied - relevant + 1)
        chances[unsure] = relevant * np.exp(ways)
        return chances


_ABOUT = {
    "ndcg": "Discounted relevance of the top rows, over the best possible; any depth works, or none",
    "map": "Precision averaged over all of a query's relevant rows; `map@10` counts the top places only",
    "mrr": "1 over the place of the first relevant row",
    "precision": "Share of the top places that hold a relevant row; any depth works",
    "recall": "Share of the relevant rows that are in the top places; any depth works",
    "hit": "Whether any top place holds a relevant row; any depth works",
}


def _metric(name: str, default: bool = False) -> Metric:
    return Metric(name, Queries, HIGHER, SHARE, _ABOUT[name.partition("@")[0]], mean_over_units(name), default=default)


METRICS = (
    *(_metric(name, default=True) for name in ("ndcg@10", "map", "mrr")),
    *map(_metric, ("precision@10", "recall@10", "hit@10")),
)


def named(name: str) -> Metric | None:
    """The metrics that are not listed."""
    return _metric(name) if re.fullmatch(r"ndcg|(ndcg|map|mrr|precision|recall|hit)@[1-9]\d{0,8}", name) else None
