"""What quotes mean where counting them is not enough: among bare quotes, and in comments.

A run of an even number of quotes changes nothing. An odd run at a cell's start turns outside into inside, and inside
into outside. After any other odd run the text is outside quotes, since that run either closed a cell or was bare.
"""

import numpy as np

from sampkit.core.arrays import Array
from sampkit.io.formats import bit_masks as bits


class QuoteRuns:
    def __init__(self, quotes: Array, cell_starts: Array) -> None:
        self._quotes = quotes
        # A run's start and its stop are the places at which quotes begin or cease.
        self._starts, self._stops = bits.positions_of(quotes ^ bits.after(quotes)).reshape(-1, 2).T.copy()
        is_odd, self._may_open = (self._stops - self._starts) & 1 == 1, bits.is_marked(cell_starts, self._starts)
        self._turns, self._resets = is_odd & self._may_open, is_odd & ~self._may_open

    def bare(self) -> Array:
        """A mask of the quotes that are plain text."""
        is_bare = ~self._may_open & ~_are_inside(self._turns, self._resets)[:-1]
        return bits.marks_between(self._starts.compress(is_bare), self._stops.compress(is_bare), self._quotes)

    def are_comments(self, starts: Array, ends: Array) -> Array:
        """Whether these lines start outside quotes, given that the quotes of those that do are ignored."""
        first, past = np.searchsorted(self._starts, starts), np.searchsorted(self._starts, ends)
        inside, resets_before = _are_inside(self._turns, self._resets), np.append(0, np.cumsum(self._resets))
        has_reset = resets_before[past] > resets_before[first]
        closes_a_cell = np.where(has_reset, ~inside[past], inside[first] != inside[past])
        # From outside, such a line ends outside. So as a whole it is a reset if it closes a cell, and else nothing.
        is_in_a_line = bits.is_marked(bits.marks_between(starts, ends, self._quotes), self._starts)
        turns, resets = self._turns & ~is_in_a_line, self._resets & ~is_in_a_line
        resets[first[closes_a_cell]] = True
        return np.asarray(~_are_inside(turns, resets)[first])


def _are_inside(turns: Array, resets: Array) -> Array:
    """Before each run, and after the last."""
    count = np.cumsum(turns)
    return np.append(False, (count - np.maximum.accumulate(count * resets)) & 1 == 1)
