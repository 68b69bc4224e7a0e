"""Whole groups into parts, so that each part's rows, in all and per stratum, come close to its share.

A seeded deal gives every group about its part's chance. A local search then moves and swaps a few groups.
"""

from collections.abc import Sequence

import numpy as np

from sampkit.core.arrays import Array, code_type, positions_within, starts_of, tabulate
from sampkit.core.draws import Draws
from sampkit.core.labels import Labels, recode
from sampkit.designs.quotas import FEW_STRATA
from sampkit.designs.strata import overlaps, strongest

UNPLACED = -1
_MOST_FEATURES = 256
_CANDIDATES = 160
_MOST_LARGE = 2000


def _bands(sizes: Array, count: int) -> Array:
    """Runs of neighbouring strata with about equal rows, where there are more strata than `count`."""
    if len(sizes) <= count:
        return np.arange(len(sizes))
    return np.asarray(np.unique(starts_of(sizes) * count // sizes.sum(), return_inverse=True)[1])


def place_groups(
    groups: Labels, strata: Labels | None, shares: Sequence[float], draws: Draws, fixed: Array | None = None
) -> Array:
    """Each group's part. Groups whose entry in `fixed` is a part stay there."""
    rows = len(groups.codes)
    cells = np.zeros(rows, np.uint8)
    if strata:
        cells = recode(strata.codes, _bands(strata.sizes, max(_MOST_FEATURES, rows // 10)))
    placing = _Placing(groups, cells, np.array(shares), draws, fixed)
    placing.place_large_groups()
    placing.deal_the_rest()
    if fixed is None:
        placing.fill_empty_parts()
    placing.improve()
    return placing.part.astype(code_type(len(shares)))


class _Placing:
    def __init__(self, groups: Labels, cells: Array, shares: Array, draws: Draws, fixed: Array | None) -> None:
        self.sizes, self.shares, self.draws = groups.sizes, shares, draws
        self.cell_sizes = tabulate(cells, int(cells.max()) + 1)
        self.group, self.cell, self.rows = overlaps(groups, cells, len(self.cell_sizes))
        self.pair_counts = np.bincount(self.group)
        self.first_pair = starts_of(self.pair_counts)
        self.rarest = strongest(self.group, self.cell, self.rows / self.cell_sizes[self.cell])
        self.part = np.full(len(groups), UNPLACED, np.int32) if fixed is None else fixed.astype(np.int32)
        order = draws.order(len(groups))  # This order breaks every tie below.
        self.movable = order.compress((self.part == UNPLACED).take(order))
        self.target = np.outer(shares, self.cell_sizes)
        if fixed is not None and len(self.cell_sizes) <= FEW_STRATA:
            # One stratum is not bent to make up for another whose fixed rows are past their quota.
            held = self._held()
            self.target = held + self._open_shares(held) * (self.cell_sizes - held.sum(axis=0))

    def _held(self) -> Array:
        """Rows placed so far, by part and cell."""
        parts, cells = len(self.shares) + 1, len(self.cell_sizes)
        index = (self.part - UNPLACED).astype(code_type(parts * cells)).take(self.group) * cells + self.cell
        return tabulate(index, parts * cells, self.rows).reshape(parts, cells)[1:]

    def _open_shares(self, held: Array) -> Array:
        room = (self.target - held).clip(0) + 1e-9 * self.shares[:, None]
        return np.asarray(room / room.sum(axis=0))

    def place_large_groups(self) -> None:
        """Largest first, each at random among the parts that still have room for it."""
        large = self.movable[self.sizes[self.movable] > max(1, self.target.sum(axis=1).min() / 20)]
        large = large[np.argsort(-self.sizes[large], kind="stable")][: _MOST_LARGE + len(self.shares)]
        if not len(large):
            return
        room = self.target - self._held()
        total_room = room.sum(axis=1)
        for group, draw in zip(large, (self.draws / "large").uniform(0, len(large))):
            fits = total_room >= self.sizes[group] * 0.8
            chances = np.cumsum((room[:, self.rarest[group]].clip(0) + 1e-9 * total_room.clip(0)) * fits)
            if fits.any():
                part = np.searchsorted(chances, draw * chances[-1])
            else:
                roomiest = np.flatnonzero(total_room == total_room.max())
                part = roomiest[int(draw * len(roomiest))]
            pairs = slice(self.first_pair[group], self.first_pair[group] + self.pair_counts[group])
            room[part, self.cell[pairs]] -= self.rows[pairs]
            total_room[part] -= self.sizes[group]
            self.part[group] = part

    def deal_the_rest(self) -> None:
        """Lay each cell's groups around a circle by their rows, turn it at random, and cut it into the open shares."""
        rest = self.movable[self.part[self.movable] == UNPLACED]
        rest = rest[np.argsort(self.rarest[rest], kind="stable")]
        cell, sizes, cells = self.rarest[rest], self.sizes[rest], len(self.cell_sizes)
        totals = np.bincount(cell, sizes, cells)
        middle = (np.cumsum(sizes) - sizes / 2 - starts_of(totals)[cell]) / totals[cell]
        angle = (middle + (self.draws / "turn").uniform(0, cells)[cell]) % 1
        self.part[rest] = sum(angle >= edge[cell] for edge in np.cumsum(self._open_shares(self._held()), axis=0)[:-1])

    def fill_empty_parts(self) -> None:
        for empty in np.flatnonzero(np.bincount(self.part, minlength=len(self.shares)) == 0):
            spare = self.movable[np.bincount(self.part)[self.part[self.movable]] > 1]
            self.part[spare[np.argmin(self.sizes[spare])]] = empty

    def _features(self) -> tuple[Array, Array]:
        """What the search balances (all rows, broad bands, strata): each cell's features, and their weights."""
        cells = len(self.cell_sizes)
        levels = [_bands(self.cell_sizes, count) for count in ([10] if cells > FEW_STRATA else []) + [_MOST_FEATURES]]
        levels.insert(0, np.zeros(cells, np.int64))
        counts = np.array([level.max() + 1 for level in levels])
        features = np.array(levels) + starts_of(counts)[:, None]
        sizes = np.bincount(features.ravel(), np.tile(self.cell_sizes, len(levels)))
        # As in chi-square, so that rare strata count; each level weighs about the same as a whole.
        return features, np.sqrt(np.repeat(counts[-1] / counts, counts) / sizes)

    def _profiles(self, groups: Array, features: Array, count: int) -> Array:
        """The groups' rows per feature, above a row of zeros that stands for moving nothing."""
        lengths = self.pair_counts[groups]
        pairs = np.repeat(self.first_pair[groups], lengths) + positions_within(lengths)
        index = np.repeat(np.arange(len(groups)), lengths) * count + features[:, self.cell[pairs]]
        rows = np.tile(self.rows[pairs], len(features))
        return np.bincount(index.ravel(), rows, (len(groups) + 1) * count).reshape(-1, count)

    def improve(self) -> None:
        parts, (features, weights) = len(self.shares), self._features()
        surplus = self._held() - self.target
        excess = np.array([np.bincount(features.ravel(), np.tile(row, len(features))) for row in surplus])
        members = [self.movable[self.part[self.movable] == part] for part in range(parts)]
        population, idle = np.bincount(self.part, minlength=parts), 0
        for turn in range(max(120, 8 * parts)):
            one = turn % parts
            other = (one + 1 + turn // parts % (parts - 1)) % parts
            picks = [self._candidates(len(members[part]), turn) for part in (one, other)]
            chosen = np.concatenate([members[one][picks[0]], members[other][picks[1]]])
            profiles = self._profiles(chosen, features, len(weights))
            near, far = 1 / self.shares[one], 1 / self.shares[other]
            wanted = (excess[one] * near - excess[other] * far) / (near + far)
            was_first = np.arange(len(chosen)) < len(picks[0])
            is_first = _exchange(profiles * weights, wanted * weights, was_first, population[[one, other]])
            flow = was_first.astype(np.int64) - is_first
            moved = (profiles[:-1] * flow[:, None]).sum(axis=0)
            self.part[chosen] = np.where(is_first, one, other)
            for part, sign, pick, stays in ((one, -1, picks[0], is_first), (other, 1, picks[1], ~is_first)):
                excess[part] += sign * moved
                population[part] += sign * flow.sum()
                members[part] = np.concatenate([np.delete(members[part], pick), chosen[stays]])
            idle = 0 if flow.any() else idle + 1
            if idle > parts * (parts - 1) + 2:
                break

    def _candidates(self, count: int, turn: int) -> Array:
        if count <= _CANDIDATES:
            return np.arange(count)
        return np.unique((self.draws / "candidates" / turn).below(count, 0, _CANDIDATES))


def _exchange(profiles: Array, wanted: Array, is_first: Array, population: Array) -> Array:
    """Move or swap groups between two parts, best step first, until the net flow from the first is near `wanted`."""
    # Whole numbers this small multiply exactly, so every machine takes the same steps.
    scale = 2.0**20 / max(np.abs(profiles).max(), np.abs(wanted).max(), 1e-9)
    profiles, wanted = np.rint(profiles * scale), np.rint(wanted * scale)
    gram, pull = profiles @ profiles.T, profiles @ wanted
    norms, nothing = np.diag(gram), len(is_first)
    is_first, population = is_first.copy(), population.copy()
    for _ in range(_CANDIDATES // 2):
        going, coming = (np.append(np.flatnonzero(side), nothing) for side in (is_first, ~is_first))
        change = (norms - 2 * pull)[going, None] + (norms + 2 * pull)[coming] - 2 * gram[going][:, coming]
        change[:, -1] *= population[0] > 1  # A part must never be emptied.
        change[-1, :] *= population[1] > 1
        row, column = np.unravel_index(np.argmin(change), change.shape)
        go, come = going[row], coming[column]
        if change[row, column] >= -1e-4 * (norms[go] + norms[come] - 2 * gram[go, come]):
            break  # What is left is rounding error.
        pull -= gram[go] - gram[come]
        for group, step in ((go, -1), (come, 1)):
            if group != nothing:
                is_first[group] ^= True
                population += (step, -step)
    return is_first
