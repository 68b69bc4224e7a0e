"""The interval of a mean over folds.

A few folds' values say little of a variance, and their rows say much. So the interval is that of the rows, with the
variance raised as Nadeau and Bengio raise that of the folds. Only folds that differ beyond chance widen it further.
"""

from dataclasses import replace

from scipy.special import chdtri, stdtrit

from sampkit.intervals.folds import FoldLayout
from sampkit.intervals.interval import Bounds, Interval, NoInterval

_BEYOND_CHANCE = 0.05  # The test of whether the folds differ has this level.


def over_folds(of_rows: Interval, pooled: float, value: float, se: float | None, layout: FoldLayout) -> Interval:
    """`of_rows` and `pooled` are of the rows of one pass over the data, and `value` and `se` of the mean over folds."""
    if of_rows.replicates is None:
        raise NoInterval((of_rows.note or "").partition(": ")[2])
    widening, freedom = layout.inflation**0.5, max(layout.folds - 1, 1)
    replicates = of_rows.replicates().scaled(widening)
    expected = (replicates.se / widening) ** 2 * layout.folds_in_a_pass * layout.variance_factor
    spread = se if se and se**2 > expected * chdtri(freedom, _BEYOND_CHANCE) / freedom else 0

    def bounds(tail: float) -> Bounds:
        (lower, upper), students = of_rows.bounds(tail), -spread * float(stdtrit(freedom, tail))
        assert lower is not None and upper is not None
        below, above = (max(distance * widening, students) for distance in (pooled - lower, upper - pooled))
        # A figure may be biased in a small fold, as KS is, so the rows' own bounds must lie inside.
        return min(value - below, lower), max(value + above, upper)

    return replace(of_rows, bounds=bounds, se=replicates.se if se is None else se, replicates=lambda: replicates)
