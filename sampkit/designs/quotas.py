"""The owner of rounding: shares to counts, and counts among strata and parts. All in whole numbers.

Sharing strata among parts is controlled rounding: every cell goes up or down, and every total stays exact. Three
strata of 5 rows, with 3 rows to hold out, give 1 each. With 4, the quotas are 1.33, and one stratum gives 2.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, product

import numpy as np

from sampkit.core.arrays import MAX_ROWS, Array, spans
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.executor import ordered_map

FEW_STRATA = 20
_STEPS_A_LANE = 64


def rounded(amount: Fraction) -> int:
    """Half up."""
    return int(amount + Fraction(1, 2))


def count_of(size: int | Fraction, total: int) -> int:
    return size if isinstance(size, int) else rounded(size * total)


def refuse_too_many(rows: float) -> None:
    if rows > MAX_ROWS:
        raise Error(f"that is more than the limit of {MAX_ROWS:,} rows. Ask for fewer.")


def threshold(share: Fraction) -> int:
    """The largest 64-bit draw that falls within a share."""
    return max(rounded(share * 2**64) - 1, 0)


def exactly(numbers: Array, factor: int) -> Array:
    """As Python's whole numbers, if they would overflow when they are summed and multiplied by this."""
    return numbers.astype(object) if numbers.sum(dtype=np.float64) * factor > 2**62 else numbers


def _quotas(sizes: Array, totals: Array, whole: int) -> tuple[Array, Array]:
    """The floors and remainders of each size x each total / whole."""
    products = np.outer(exactly(sizes, int(totals.max())), totals)
    return (products // whole).astype(np.int64), (products % whole).astype(np.int64)


def apportion(sizes: Array, totals: Sequence[int], draws: Draws) -> Array:
    """A strata x parts table, for two or three parts whose totals add up to the sizes.

    Every row and column adds up exactly, and each cell is the floor or ceiling of size x total / sum of sizes.
    """
    parts = np.array(totals, np.int64)
    if len(sizes) <= FEW_STRATA:
        return _largest_remainders(sizes, parts, draws)
    # With strata of one row, a single start would allow only a handful of different splits.
    if len(parts) == 3:
        return _walk_of_three_parts(sizes, parts, draws)
    if sizes.sum() >= 2 * len(sizes):
        second = _systematic(sizes, totals[1], draws)
        return np.column_stack([sizes - second, second])
    return _walk_of_two_parts(sizes, totals[0], draws)


def allocate(weights: Array, total: int, least: Array, most: Array, draws: Draws) -> Array:
    """Share a total in proportion to whole-number weights, within bounds that allow it."""
    counts, free = np.zeros(len(weights), np.int64), np.ones(len(weights), np.bool_)
    while free.any():
        left, weight = total - int(counts.sum()), int(weights[free].sum())
        quotas = exactly(weights, left) * left  # These are numerators over `weight`.
        over = np.where(free, quotas - exactly(most, weight) * weight, 0).clip(0)
        under = np.where(free, exactly(least, weight) * weight - quotas, 0).clip(0)
        if not over.any() and not under.any():
            counts[free] = apportion(weights[free], [weight - left, left], draws)[:, 1]
            break
        # Only the side that is further out of bounds is sure to stay there.
        pinned, bound = (over > 0, most) if over.sum() >= under.sum() else (under > 0, least)
        counts[pinned] = bound[pinned]
        free &= ~pinned
    return counts


def _largest_remainders(sizes: Array, totals: Array, draws: Draws) -> Array:
    """The table whose rounded-up cells have the largest sum of remainders; ties go by seed."""
    whole = int(sizes.sum())
    table, remainders = _quotas(sizes, totals, whole)
    order = draws.order(len(sizes))
    best: dict[tuple[int, ...], tuple[int, list[tuple[int, ...]]]] = {(0,) * len(totals): (0, [])}
    for row in remainders[order].tolist():
        ways = [way for way in product(*((0, 1) if r else (0,) for r in row)) if sum(way) * whole == sum(row)]
        earlier, best = best, {}
        for (used, (gain, path)), way in product(earlier.items(), ways):
            key, gain = tuple(map(sum, zip(used, way))), gain + sum(r * up for r, up in zip(row, way))
            if key not in best or gain > best[key][0]:
                best[key] = gain, [*path, way]
    table[order] += np.array(best[tuple((totals - table.sum(axis=0)).tolist())][1])
    return np.asarray(table)


def _systematic(sizes: Array, total: int, draws: Draws) -> Array:
    whole = int(sizes.sum())
    running: Array = (np.cumsum(exactly(sizes, total)) * total + int(draws.below(whole, 0, 1)[0])) // whole
    return np.diff(running.astype(np.int64), prepend=0)


def _walk_of_two_parts(sizes: Array, total: int, draws: Draws) -> Array:
    """Round so that each cell, and each running total down the strata, is a floor or a ceiling, without bias.

    The first part's running total is rounded up with the chance of its remainder. While the remainder grows, a total
    that is down may go up. Once it wraps around, one that is up may go down.
    """
    whole, table = int(sizes.sum()), np.empty((len(sizes), 2), np.int64)
    rows = given = 0
    is_up = False
    for start, stop in spans(len(sizes)):
        running = rows + np.append(0, np.cumsum(sizes[start:stop]))
        floors, remainders = (each[0] for each in _quotas(np.array([total]), running, whole))
        before, after = remainders[:-1], remainders[1:]
        grows = after >= before
        drawn = (draws.bits(start, stop) % np.where(grows, whole - before, before).view(np.uint64)).view(np.int64)
        is_set = np.where(grows, drawn < after - before, drawn >= after)
        last_set = np.maximum.accumulate(np.where(is_set, np.arange(1, stop - start + 1), 0))
        ups = np.append(is_up, grows)[last_set]
        table[start:stop, 0] = np.diff(floors[1:] + ups, prepend=given)
        rows, given, is_up = int(running[-1]), int(floors[-1] + ups[-1]), bool(ups[-1])
    table[:, 1] = sizes - table[:, 0]
    return table


def _walk_of_three_parts(sizes: Array, totals: Array, draws: Draws) -> Array:
    """The same for three parts.

    A running total has at most three roundings: its state says which part is the odd one out. The chances of going
    from one state to the next are set so that every rounding is unbiased.
    """
    whole, running = int(sizes.sum()), np.concatenate([[0], np.cumsum(sizes)])

    def of_stretch(stretch: tuple[int, int]) -> tuple[Array, Array, Array]:
        floors, remainders = _quotas(totals, running[stretch[0] : stretch[1] + 1], whole)
        odd_one = np.eye(3, dtype=np.int8)[:, :, None]
        ups = (remainders.sum(axis=0) // whole).astype(np.int8)
        roundings = np.where(ups == 2, 1 - odd_one, odd_one * ups)  # Its axes are state, part and position.
        chances = np.cumsum(_transitions(remainders, roundings, whole), axis=1)
        drawn = draws.bits(*stretch) % chances[:, -1].clip(1).astype(np.uint64)
        moves = (chances[:, :2] <= drawn.view(np.int64)[:, None]).sum(axis=1)
        return floors, roundings, moves.T

    table, state, stretches = np.empty((len(sizes), 3), np.int64), 0, list(spans(len(sizes), 1 << 14))
    for (start, stop), (floors, roundings, moves) in zip(stretches, ordered_map(of_stretch, stretches)):
        states = _followed(moves, state)
        table[start:stop] = np.diff(floors.T + roundings[states, :, np.arange(len(states))], axis=0)
        state = int(states[-1])
    return table


def _followed(moves: Array, first: int) -> Array:
    """The states that these moves lead through. Each move gives the next state for each of the three.

    The moves are cut into lanes, which are all followed at once, from every state. Then the lanes are joined.
    """
    lanes = np.resize(moves, (-(-len(moves) // _STEPS_A_LANE), _STEPS_A_LANE, 3))
    numbers = np.arange(len(lanes))
    for step in range(1, _STEPS_A_LANE):
        lanes[:, step] = lanes[numbers[:, None], step, lanes[:, step - 1]]
    starts = list(accumulate(lanes[:-1, -1].tolist(), lambda state, lane: lane[state], initial=first))
    return np.append(first, lanes[numbers, :, starts].ravel()[: len(moves)])


def _transitions(remainders: Array, roundings: Array, whole: int) -> Array:
    """Split each step's remainders (before, own, after) among the pairs of states, giving each all that it can take."""
    before, after = remainders[:, :-1], remainders[:, 1:]
    carry = after < before
    kind = np.min_scalar_type(-2 * whole)
    left = np.concatenate([before, after - before + carry * whole, after]).astype(kind)
    mass = np.full(before.shape[1], whole, kind)
    chances = np.zeros((3, 3, len(mass)), kind)
    for now, then in product(range(3), repeat=2):
        first, last = roundings[now, :, :-1], roundings[then, :, 1:]
        ups = np.concatenate([first, last - first + carry, last])
        possible = ((ups == 0) | (ups == 1)).all(axis=0)
        chances[now, then] = np.where(ups == 1, left, mass - left).min(axis=0) * possible
        left -= ups * chances[now, then]
        mass -= chances[now, then]
    return chances
