"""Choices that depend on a row's key alone, so they hold as data grows, moves or is cut into shards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import accumulate

import numpy as np

from sampkit.core.arrays import Array, spans_between, tabulate
from sampkit.core.assignments import Assignment, Drawn, Ranges
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.passes import Passes
from sampkit.core.sorting import distinct, places_in
from sampkit.designs.quotas import threshold

_KEYS_TESTED = 1 << 16
_IMPLAUSIBLE = 18  # We refuse what chance alone gives less than once in e**18 (about 66 million) runs.
_REUSED_SEED = (
    "These rows were probably chosen by the same `key` and the same seed before (is the input a part of an earlier "
    "split or sample?). Give another `seed`."
)
# Why a key goes with neither of these.
KEY_ALONE = {
    "similar": "and `key` both decide the parts. Use `group` in place of `key`",
    "group": "is not needed with `key`: a key is already a group. Give one of them",
    "strata": "needs the whole table, and `key` sees one row. Use `group`, or split with `extend`",
}


@dataclass
class _Smallest:
    """Finds up to `count` distinct keys: those with the smallest draws."""

    draws: Draws
    count: int
    bound: int = 2**64 - 1  # The bound falls as stretches come in, so that later ones send back little.

    def of_all(self, keys: Assignment, passes: Passes) -> Array:
        pool, size = [np.zeros(0, np.uint64)], 0
        for found in passes.map(self._of_stretch, keys):
            pool.append(found)
            if (size := size + len(found)) > 3 * self.count:
                pool, size = [self._merged(*pool)], self.count
                if len(pool[0]) == self.count:
                    self.bound = int(self.draws.at(pool[0]).max())
        return self._merged(*pool)

    def _of_stretch(self, start: int, stop: int, keys: Assignment) -> Array:
        kept = np.zeros(0, np.uint64)
        for span in spans_between(start, stop, max(self.count, 1 << 18)):
            new = keys.values(*span)
            bound = self.draws.at(kept).max() if len(kept) == self.count else self.bound
            kept = self._merged(kept, new.compress(self.draws.at(new) <= bound))
        return kept

    def _merged(self, *found: Array) -> Array:
        pool = distinct(*found)
        return pool if len(pool) <= self.count else pool[np.argpartition(self.draws.at(pool), self.count)[: self.count]]


def _smallest(keys: Assignment, passes: Passes, count: int, draws: Draws) -> Array:
    """Where a second pass costs little, the first supposes that most keys differ, and so looks at few of them."""
    if passes.executor.is_local and 2 * count + 100 < passes.rows:
        found = _Smallest(draws, count, 2**64 * (count + count // 4 + 100) // passes.rows).of_all(keys, passes)
        if len(found) == count:
            return found
    return _Smallest(draws, count).of_all(keys, passes)


def _reached(parts: int, start: int, stop: int, part: Assignment) -> Array:
    return np.asarray(sum(np.bincount(part.values(*span), minlength=parts) for span in spans_between(start, stop)))


def take_keys(keys: Assignment, passes: Passes, count: int, draws: Draws) -> Assignment:
    chosen = _smallest(keys, passes, count, draws)
    if len(chosen) < count:
        raise Error(f"`n={count}` asks for more than the {counted(len(chosen), 'key')} there are. Ask for fewer.")
    return Drawn(keys, draws).at_most(int(draws.at(chosen).max()))


def parts_by_key(
    keys: Assignment, passes: Passes, shares: Sequence[Fraction], draws: Draws, may_be_empty: bool = False
) -> Assignment:
    """Each row's part: the shares lie side by side on the range of draws."""
    edges = np.array([threshold(edge) for edge in accumulate(shares[:-1])], np.uint64)
    tested = np.sort(draws.at(_smallest(keys, passes, _KEYS_TESTED, draws / "test")))
    counts = tabulate(places_in(edges, tested), len(shares))
    for share, count in zip(shares, counts.tolist()):
        if _surprise(count, len(tested), float(share)) > _IMPLAUSIBLE:
            raise Error(
                f"`key`: {count / len(tested):.1%} of the keys fall in a part meant for {float(share):.1%}, "
                f"which chance cannot explain. {_REUSED_SEED}"
            )
    # An earlier choice by the same draws leaves a hole among them, even where the shares look right.
    hole = np.diff(tested / 2.0**64, prepend=0, append=1).max()
    if -len(tested) * math.log1p(-hole) - math.log(len(tested) + 1) > _IMPLAUSIBLE:
        raise Error(f"`key`: the keys' draws miss {hole:.0%} of their range. {_REUSED_SEED}")

    parts = Ranges(Drawn(keys, draws), edges)
    if not may_be_empty and not counts.all():
        reached = sum(passes.map(partial(_reached, len(shares)), parts))
        if not np.all(reached):
            raise Error(
                f"`key` leaves a part empty. Either there are too few keys for these shares (use `group` for exact "
                f"sizes), or: {_REUSED_SEED}"
            )
    return parts


def _surprise(count: int, total: int, share: float) -> float:
    """Minus the log of the Chernoff bound on a binomial count this far from its share."""
    sides = ((count, share), (total - count, 1 - share))
    return sum(seen * math.log(seen / (total * chance)) for seen, chance in sides if seen and chance)
