"""How far one column's distribution lies from a reference's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sampkit.core.arrays import Array, dot
from sampkit.metrics.metric import (
    NEITHER,
    POSITIVE,
    SHARE,
    Metric,
    Rows,
    Summaries,
)
from sampkit.metrics.summaries import Contributions, Summary, Term, ratio
from sampkit.metrics.tallies import Tally, tally

_LEAST_SHARE = 1e-4  # an empty bin would make PSI infinite
_NO_NUMBERS = "one file has no numbers in this column"


@dataclass(frozen=True, eq=False)
class Distributions(Rows):
    """A row for each distinct value in each file, which its weight counts."""

    file: Array  # 0 for the reference, 1 for the other
    value: Array  # its rank; missing is -1
    bin: Array  # for PSI
    bins: int


def distributions(reference: Array, other: Array, numeric: bool) -> tuple[Distributions, Array]:
    """The rows and their counts, from each file's rows per distinct value. Missing is the last value."""
    values = np.append(np.arange(len(reference) - 1), -1)
    bins = _decile_bins(reference) if numeric else np.arange(len(reference))
    counts = np.concatenate([reference, other])
    rows = Distributions(np.repeat([0, 1], len(values)), np.tile(values, 2), np.tile(bins, 2), int(bins.max()) + 1)
    return rows, counts


def _decile_bins(reference: Array) -> Array:
    # Cut after each value at which the reference reaches a decile.
    running = np.cumsum(reference[:-1])
    cuts = np.searchsorted(running * 10, running[-1] * np.arange(1, 10))
    # A value that fills a decile by itself gets its own bin, or it would hide all that lie below it.
    cuts = np.union1d(cuts, cuts[reference[cuts] * 10 >= running[-1]] - 1)
    return np.append(np.searchsorted(cuts, np.arange(len(running))), len(cuts) + 1)


def by_bin(rows: Distributions) -> Contributions[Summary]:
    return Contributions(Summary(np.zeros((2, rows.bins))), len(rows), [Term(rows.file * rows.bins + rows.bin)])


def by_value(rows: Distributions) -> Contributions[Tally]:
    """Missing values count for nothing."""
    found = tally(Tally, rows.value, rows.file)
    return Contributions(found.blank, len(rows), [Term(found.terms[0].places, np.asarray(rows.value >= 0, float))])


@dataclass(frozen=True)
class TwoSample:
    """A distance between the two rows of a table of counts."""

    summariser: Callable[[Distributions], Contributions[Any]]
    between: Callable[[Summary], Array]

    def __call__(self, summaries: Summaries) -> Array:
        return self.between(summaries.of(self.summariser))


def _shares(counts: Summary) -> tuple[Array, Array]:
    reference, other = (
        ratio(counts.totals[..., file, :], counts.totals[..., file, :].sum(axis=-1, keepdims=True), _NO_NUMBERS)
        for file in (0, 1)
    )
    return reference, other


def _ks(counts: Summary) -> Array:
    running = np.cumsum(counts.totals, axis=-1)
    reference, other = (ratio(running[..., file, :], running[..., file, -1:], _NO_NUMBERS) for file in (0, 1))
    return np.asarray(np.abs(reference - other).max(axis=-1))


def _tvd(counts: Summary) -> Array:
    return np.asarray(np.abs(np.subtract(*_shares(counts))).sum(axis=-1) / 2)


def _psi(counts: Summary) -> Array:
    expected, seen = (shares.clip(_LEAST_SHARE) for shares in _shares(counts))
    return dot(seen - expected, np.log(seen / expected))


KS = Metric("ks", Distributions, NEITHER, SHARE, "Largest gap in cumulative share", TwoSample(by_value, _ks))
TVD = Metric("tvd", Distributions, NEITHER, SHARE, "Half the summed differences in share", TwoSample(by_bin, _tvd))
PSI = Metric("psi", Distributions, NEITHER, POSITIVE, "Population stability index", TwoSample(by_bin, _psi))
