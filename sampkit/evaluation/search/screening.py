"""Ranking every condition, and every pair of them, by the influence values of its rows.

Sums by pair of levels give those of all pairs of conditions at once.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from sampkit.core.arrays import Array, code_type, divide, tabulate
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.evaluation.search.conditions import LEAST_ROWS, Conditions

MOST_CELLS = 250_000  # Two columns that have more pairs of levels are searched only singly.
_CLEARLY_WORSE = 4  # So many standard errors set a slice apart from the rows around it.
_PER_CONDITION = 1  # A second condition must gain so many standard errors, which chance seldom gives it.
_ROWS, _WEIGHT, _HARM, _VARIANCE = range(4)


@frozen
class Candidate:
    conditions: Sequence[tuple[Conditions, int]]

    @property
    def words(self) -> str:
        return " & ".join(column.words[place] for column, place in self.conditions if place)

    def marks(self, rows: Array | slice) -> Array:
        return np.asarray(np.all([column.marks(place, rows) for column, place in self.conditions], axis=0))


class Screening:
    """`amounts` has each row's cases, weight, harm and the variance of that. None stands for 1 in every row."""

    def __init__(self, columns: Sequence[Conditions], rows: Array | slice, amounts: Sequence[Array | None]) -> None:
        self._amounts = amounts
        nothing = Conditions.of(np.zeros(len(columns[0].levels), np.uint8), 1, [])
        self._levels = {column: column.levels[rows] for column in (*columns, nothing)}
        self._pairs = [(column, nothing) for column in columns]
        self._pairs += [(a, b) for a, b in combinations(columns, 2) if a.level_count * b.level_count <= MOST_CELLS]
        self._sums = self._sums_of(slice(None))
        usable = [_are_usable(self._of_conditions(pair)) for pair in range(len(self._pairs))]
        singles, pairs = usable[: len(columns)], [each[1:, 1:] for each in usable[len(columns) :]]
        self.size = sum(int(each.sum()) for each in (*singles, *pairs))

    def _sums_of(self, rows: Array | slice) -> list[Array]:
        amounts = [None if each is None else each[rows] for each in self._amounts]
        levels = {column: own[rows] for column, own in self._levels.items()}

        def of_pair(pair: tuple[Conditions, Conditions]) -> Array:
            height, width = (column.level_count for column in pair)
            cells = (levels[pair[0]].astype(code_type(height * width)) * width + levels[pair[1]]).astype(np.intp)
            counts = tabulate(cells, height * width)
            sums = [counts if each is None else tabulate(cells, height * width, each) for each in amounts]
            return np.reshape(sums, (len(amounts), height, width))

        return list(ordered_map(of_pair, self._pairs))

    def _of_conditions(self, pair: int) -> Array:
        first, second = self._pairs[pair]
        return second.totals(first.totals(self._sums[pair], 1), 2)

    def leave_out(self, rows: Array) -> None:
        self._sums = [sums - theirs for sums, theirs in zip(self._sums, self._sums_of(rows))]

    def errors_between(self, inside: Array, outside: Array) -> float:
        """By how many standard errors the marked rows do more harm than those outside."""
        sums = [
            np.array([marks.sum() if each is None else each[marks].sum() for each in self._amounts])
            for marks in (inside, outside)
        ]
        return float(divide(*_contrast(*sums)))

    def leader(self, errors: float) -> Candidate | None:
        """The slice that is furthest from the rest after so many standard errors are taken off, if any is."""
        best, found = 0.0, list[int]()
        for pair in range(len(self._pairs)):
            sums = self._of_conditions(pair)
            gaps, spreads = _contrast(sums, sums[:, :1, :1] - sums)
            with np.errstate(all="ignore"):
                merits = np.where(_are_usable(sums), np.nan_to_num(gaps - errors * spreads), 0)
            if merits.max() > best:
                best, found = merits.max(), [pair, *map(int, np.unravel_index(merits.argmax(), merits.shape))]
        return self._widened(*found) if found else None

    def _widened(self, pair: int, first: int, second: int) -> Candidate:
        """Chance always makes some part of a weak slice look weaker still, so the surest slice around it is taken."""
        columns, sums = self._pairs[pair], self._of_conditions(pair)
        down, across = columns[0].wider_than(first), columns[1].wider_than(second)
        wider, own = sums[:, down[:, None], across], sums[:, [first]][:, :, [second]]
        with np.errstate(all="ignore"):
            is_alike = ~(np.divide(*_contrast(own, wider - own)) > _CLEARLY_WORSE)
            sureness = np.nan_to_num(np.divide(*_contrast(wider, sums[:, :1, :1] - wider)))
        sureness -= _PER_CONDITION * np.add.outer(down.clip(max=1), across.clip(max=1))
        merits = np.where(is_alike & _are_usable(sums)[down[:, None], across], sureness, -np.inf)
        row, column = np.unravel_index(merits.argmax(), merits.shape)
        return Candidate([(columns[0], int(down[row])), (columns[1], int(across[column]))])


def _are_usable(sums: Array) -> Array:
    return np.asarray((sums[_ROWS] >= LEAST_ROWS) & (sums[_ROWS, 0, 0] - sums[_ROWS] >= LEAST_ROWS))


def _contrast(inside: Array, outside: Array) -> tuple[Array, Array]:
    """The difference in mean harm, and its standard error."""
    with np.errstate(all="ignore"):
        means = [each[_HARM] / each[_WEIGHT] for each in (inside, outside)]
        variances = [each[_VARIANCE] / each[_WEIGHT] ** 2 for each in (inside, outside)]
        return means[0] - means[1], np.sqrt(variances[0] + variances[1])
