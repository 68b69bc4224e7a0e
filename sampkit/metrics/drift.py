"""How far one column's distribution lies from a reference's.

Each value is known only by its position among the reference's distinct values: 2i + 1 if it equals the i-th, and 2i if
it lies just below that one. So a slice costs what its own values do, however many the reference has.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from sampkit.core.arrays import Array, divide, dot, running_total, spans
from sampkit.core.frozen import frozen
from sampkit.core.sorting import places_in
from sampkit.metrics.metric import NEITHER, POSITIVE, SHARE, Compute, Metric, Rows, Share, Summaries
from sampkit.metrics.summaries import Contributions, Sums, ratio, sums
from sampkit.metrics.tallies import Tally, tally

NO_POSITION = -1  # This is the position of a missing value.
_LEAST_SHARE = 1e-4  # An empty bin would make PSI infinite.
_MOST_STEPS = 200  # Each side gives so many to the cumulative distributions that an interval is drawn from.
_NO_NUMBERS = "one file has no numbers in this column"


@frozen
class Reference:
    running: Array  # It counts the rows below each distinct value, and then all that have one.
    missing: int
    is_numeric: bool
    design_effect: float = 1  # Groups make it as sure as so many times fewer rows.

    @property
    def rows(self) -> int:
        return int(self.running[-1]) + self.missing

    def below(self, positions: Array) -> Array:
        return np.asarray(self.running[positions.clip(0) // 2])

    def through(self, positions: Array) -> Array:
        return np.asarray(self.running.take((positions + 1) // 2, mode="clip"))

    @cached_property
    def _cuts(self) -> Array:
        """The last position of each of the deciles' bins but the last."""
        total = self.running[-1]
        reached = np.searchsorted(self.running[1:], -(-total * np.arange(1, 10) // 10))[: 9 if total else 0]
        # A value that fills a decile by itself gets its own bin, or it would hide all that lie below it.
        is_heavy = (self.running[reached + 1] - self.running[reached]) * 10 >= total
        return np.union1d(2 * reached + 1, 2 * reached[is_heavy])

    def bins(self, positions: Array) -> Array:
        """Labels have a bin each, and numbers one for each decile. Missing values have the last."""
        bins = places_in(self._cuts, positions).astype(np.int8) if self.is_numeric else positions // 2
        return np.where(positions == NO_POSITION, len(self.bin_shares) - 1, bins)

    @cached_property
    def bin_shares(self) -> Array:
        running = np.r_[0, self.through(self._cuts), self.running[-1]] if self.is_numeric else self.running
        return np.asarray(np.append(np.diff(running), self.missing) / self.rows)


@frozen
class Distribution(Rows):
    """Some values of a column. Their weights count their rows."""

    positions: Array
    reference: Reference

    def other_truths(self, rows: Array) -> list[Array]:
        """A value may be missing, or beyond the reference's."""
        return [np.full(len(rows), position) for position in (NO_POSITION, 0, 1)]

    def with_truth(self, truth: Array) -> Self:
        return replace(self, positions=truth)

    def breaks(self, rule: str) -> Array:
        """The values that a figure of a broken feed counts."""
        positions, reference = self.positions, self.reference
        if rule == "missing_rate":
            return np.asarray(positions == NO_POSITION)
        if rule == "unseen":
            return np.asarray((positions != NO_POSITION) & (reference.through(positions) == reference.below(positions)))
        return np.asarray((positions == 0) | (positions == 2 * (len(reference.running) - 1)))


def by_bin(rows: Distribution) -> Contributions[Tally]:
    return tally(Tally, rows.reference.bins(rows.positions))


def by_position(rows: Distribution) -> Contributions[Tally]:
    return tally(Tally, rows.positions)


def breaking(rows: Distribution, rule: str) -> Contributions[Sums]:
    return sums(rows.breaks(rule) * 1.0)


def _reference_of(summaries: Summaries) -> Reference:
    assert isinstance(summaries.rows, Distribution)
    return summaries.rows.reference


def _shares_by_bin(summaries: Summaries) -> tuple[Array, Array]:
    """The reference's and the slice's, in the bins that the slice has rows in. Any padding has a share of 0 in both."""
    found = summaries.of(by_bin)
    counts = found.totals[..., 0, :]
    expected = _reference_of(summaries).bin_shares[found.values] * (counts > 0)
    return expected, divide(counts, counts.sum(axis=-1, keepdims=True))


def _tvd(expected: Array, seen: Array) -> Array:
    return np.asarray((seen - expected).clip(0).sum(axis=-1))


def _psi(expected: Array, seen: Array) -> Array:
    expected, seen = expected.clip(_LEAST_SHARE), seen.clip(_LEAST_SHARE)
    return dot(seen - expected, np.log(seen / expected))


def _psi_of_slice(summaries: Summaries) -> Array:
    """The bins that the slice lacks count too: they are all of the reference's, less those that it has."""
    (expected, seen), every = _shares_by_bin(summaries), _reference_of(summaries).bin_shares
    # Among many labels, most are too rare on both sides to add anything.
    is_rare = np.atleast_2d(np.maximum(expected, seen) <= _LEAST_SHARE).all(axis=0)
    expected, seen = expected.compress(~is_rare, axis=-1), seen.compress(~is_rare, axis=-1)
    every = every.compress(every > _LEAST_SHARE)
    lacking = _psi(every, np.zeros(1)) - _psi(expected, np.zeros(1))
    lacks_any = np.count_nonzero(expected > _LEAST_SHARE, axis=-1) < len(every)
    return np.asarray(_psi(expected, seen) + lacking * lacks_any)


def _ks(expected: Array, seen: Array) -> Array:
    return np.asarray(np.abs(np.cumsum(seen - expected, axis=-1)).max(axis=-1))


def _ks_of_slice(summaries: Summaries) -> Array:
    """The gap is largest at one of the slice's values, or just before it."""
    found, reference = summaries.of(by_position), _reference_of(summaries)
    positions, weights = found.values, found.totals[..., 0, :]
    size = weights.sum(axis=-1, keepdims=True) - weights[..., :1] * (positions[..., :1] == NO_POSITION)
    earlier, largest = np.zeros(size.shape), np.zeros(size.shape)
    for start, stop in spans(positions.shape[-1]):
        some = positions[..., start:stop]
        counts = weights[..., start:stop] * (some != NO_POSITION)
        running = earlier + running_total(counts)
        ahead = running * reference.running[-1] - reference.through(some) * size
        behind = reference.below(some) * size - (running - counts) * reference.running[-1]
        earlier, largest = running[..., -1:], np.maximum(largest, np.maximum(ahead, behind).max(axis=-1, keepdims=True))
    return ratio(largest, size * reference.running[-1], _NO_NUMBERS)[..., 0]


def _table_of_bins(rows: Distribution, counts: Array | None) -> Array:
    shares = rows.reference.bin_shares
    table = np.array(
        [shares * rows.reference.rows, np.bincount(rows.reference.bins(rows.positions), counts, len(shares))]
    )
    return np.asarray(table[:, table.any(axis=0)])


def _table_of_steps(rows: Distribution, counts: Array | None) -> Array:
    reference, is_known = rows.reference, rows.positions != NO_POSITION
    positions, last = rows.positions[is_known], 2 * (len(reference.running) - 1)
    counts = np.ones(len(positions)) if counts is None else counts[is_known]
    order, shares = np.argsort(positions), np.arange(1, _MOST_STEPS) / _MOST_STEPS
    ours = positions[order[np.searchsorted(np.cumsum(counts[order]), shares * counts.sum())]]
    theirs = 2 * np.searchsorted(reference.running[1:], np.ceil(shares * reference.running[-1]).astype(np.int64)) + 1
    cuts = np.unique([*ours, *theirs, last])
    return np.array(
        [np.diff(reference.through(cuts), prepend=0), np.bincount(np.searchsorted(cuts, positions), counts, len(cuts))]
    )


@frozen
class TwoSample:
    """A distance from the reference, which is itself only a sample."""

    of_slice: Compute
    table: Callable[[Distribution, Array | None], Array]  # It gives both samples' rows in a few cells.
    between: Callable[[Array, Array], Array]  # It gives the distance from their shares in those cells.

    def __call__(self, summaries: Summaries) -> Array:
        return self.of_slice(summaries)


def _feed_metric(rule: str, about: str) -> Metric:
    def counts(summaries: Summaries) -> tuple[Array, Array]:
        found = summaries.of(breaking, rule)
        if rule == "missing_rate" or not _reference_of(summaries).running[-1]:
            return found.total(), found.weight
        # A column that has lost all its values has none out of range, and must not pass for that.
        return found.total(), found.weight * (summaries.of(breaking, "missing_rate").total() < found.weight)

    return Metric(rule, Distribution, NEITHER, SHARE, about, Share(counts, "every value is missing"))


# fmt: off
KS = Metric("ks", Distribution, NEITHER, SHARE, "Largest gap in cumulative share",
            TwoSample(_ks_of_slice, _table_of_steps, _ks))
TVD = Metric("tvd", Distribution, NEITHER, SHARE, "Half the summed differences in share",
             TwoSample(lambda s: _tvd(*_shares_by_bin(s)), _table_of_bins, _tvd))
PSI = Metric("psi", Distribution, NEITHER, POSITIVE, "Population stability index",
             TwoSample(_psi_of_slice, _table_of_bins, _psi))
# fmt: on
MISSING_RATE = _feed_metric("missing_rate", "Share of rows with no value")
UNSEEN = _feed_metric("unseen", "Share of rows with a value that the reference never had")
OUT_OF_RANGE = _feed_metric("out_of_range", "Share of rows beyond the reference's smallest and largest value")
