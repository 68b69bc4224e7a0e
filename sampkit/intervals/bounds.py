"""From a figure's values under random weights to its bounds.

Reweighing cannot show an error that the sample lacks: 20 right of 20 is 1 under any weights. So each bound also allows
for one imagined unit, the one that would pull the figure furthest that way. For a share of plain rows, this is exactly
the Clopper-Pearson interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from sampkit.core.arrays import Array

_ENOUGH_EVENTS = 14  # with more units than this behind the variance, the imagined one fades
_LEAST_IN_TAIL = 10  # resamples beyond a bound, for it to be read off them alone


@dataclass(frozen=True)
class Pull:
    """An imagined unit of weight g moves the figure by reach * g / (g + inertia)."""

    reach: float
    inertia: float
    fade: float  # how much of that counts

    @staticmethod
    def strongest(once: Array, twice: Array, sizes: Array, fades: Array, side: int) -> "Pull | None":
        """From how far one and two copies of each candidate move the figure. A unit holds `sizes` such copies."""
        with np.errstate(all="ignore"):
            growth = np.clip(twice / once, 1.2, 2 - 1e-9)
            inertia = (2 * growth - 2) / (2 - growth)
            reach, inertia = once * (inertia + 1), inertia / sizes
            moves = np.nan_to_num(side * fades * reach / (inertia + 1))
        best = int(np.argmax(moves))
        return Pull(float(reach[best]), float(inertia[best]), float(fades[best])) if moves[best] > 0 else None

    def applied(self, deviations: Array, weights: Array) -> Array:
        """With exponential `weights`, the unit's share is Beta(1, inertia), as it would be among the others."""
        return np.asarray(deviations - self.fade * np.expm1(-weights / self.inertia) * (self.reach - deviations))

    def alone(self, level: float) -> float:
        """How far it puts a bound from the estimate if nothing else varies."""
        return abs(float(self.applied(np.zeros(1), -np.log([(1 - level) / 2]))[0]))


def effective_events(influences: Array, units: Array) -> float:
    """How many units the variance comes from: the number of events if they are rare, and a third of normal values."""
    largest = np.abs(influences).max(initial=0)
    if not largest > 0:
        return 0
    scaled = influences / largest
    return float((scaled**2).sum() ** 2 / (scaled**4 / units).sum())


def fade_of(events: Array | float) -> Array:
    return np.asarray((_ENOUGH_EVENTS / np.maximum(events, _ENOUGH_EVENTS)) ** 2)


def upper_quantile(values: Array, tail: float) -> float:
    """The value that a new draw would exceed with this chance. NumPy's default lies further in."""
    return float(np.interp((1 - tail) * (len(values) + 1) - 1, np.arange(len(values)), np.sort(values)))


def t_over_z(degrees_of_freedom: float, level: float) -> float:
    return float(stdtrit(degrees_of_freedom, (1 + level) / 2) / ndtri((1 + level) / 2))


def distance_to_bound(
    deviations: Array, side: int, level: float, degrees_of_freedom: float, pulls: Sequence[Pull]
) -> float:
    """How far a bound lies from the estimate: below it if `side` is -1, and above if 1.

    It is the furthest of what few units call for, by Student's t, and what each imagined unit does.
    """
    tail, count = (1 - level) / 2, len(deviations)
    plain = upper_quantile(side * deviations, tail)
    if tail * count < _LEAST_IN_TAIL:
        plain = max(plain, float(ndtri(1 - tail) * deviations.std(ddof=1)))
    distances = [0.0, plain * t_over_z(degrees_of_freedom, level)]
    weights = -np.log((np.arange(count) + 0.5) / count)  # evenly spread; the resamples are in random order already
    for pull in pulls:
        distances.append(upper_quantile(side * pull.applied(deviations, weights), tail))
        distances.append(pull.alone(level))
    return max(distances)


def away_from_limit(value: float, below: float, above: float, limits: tuple[float, float]) -> tuple[float, float]:
    """The distances to the bounds, made to reach as far from the nearer limit as towards it, as a ratio.

    A sample that understates a spread also understates that spread's error. If RMSE could be half, it could be double.
    """
    least, most = limits
    if value - least < most - value:
        return below, max(above, _mirrored(value - least, below))
    if most < np.inf:
        return max(below, _mirrored(most - value, above)), above
    return below, above


def _mirrored(room: float, towards: float) -> float:
    return towards * room / max(room - towards, room / 3) if room > 0 else 0


def stretch_of(values: Array) -> float:
    """By how much to move the twin of the furthest unit out, for a figure of spread: skewed values promise more."""
    centred = values - values.mean()
    largest = np.abs(centred).max()
    if not largest > 0:
        return 1
    centred = centred / largest
    return float(np.clip(1 + np.mean(centred**3) ** 2 / np.mean(centred**2) ** 3, 1, 4))
