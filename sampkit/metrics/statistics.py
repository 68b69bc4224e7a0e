"""The statistics of `bootstrap --stat`, under any resample and with each unit left out in turn, in linear time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sampkit.core.arrays import Array, dot
from sampkit.core.errors import Error, quoted

SEPARATORS = {"share": "=", "ratio": "/", "corr": ","}
_UNDEFINED = {"ratio": "the divisor adds up to 0", "corr": "a column is constant"}


def parse_statistic(text: str) -> tuple[str, str]:
    """Its kind and its argument."""
    kind, _, argument = text.partition(":")
    kind = kind.strip().lower()
    known = kind in ("mean", "sum", "median", "sd", "var", *SEPARATORS) or re.fullmatch(r"q(0?\.\d+|[01](\.0*)?)", kind)
    if not known or not argument or SEPARATORS.get(kind, "") not in argument:
        raise Error(
            f"--stat: cannot read {quoted(text)}. Write mean:COL (or sum, median, sd, var, q0.9), share:COL=VALUE, "
            "ratio:A/B or corr:A,B."
        )
    return kind, argument


@dataclass(frozen=True)
class Estimator:
    value: Callable[[Array], float]  # from the copies of each unit
    left_out: Callable[[Array], Array]  # from each unit's jackknife group: the value without each group
    if_undefined: str


def estimator(kind: str, columns: Sequence[Array], weights: Array, units: Array) -> Estimator:
    """`units` says which resampled unit each row belongs to."""
    if not weights.any():
        return Estimator(
            lambda copies: np.nan, lambda groups: np.full(groups.max() + 1, np.nan), "the weights are all 0"
        )
    if kind != "sum":
        weights = weights / min(1, weights[weights > 0].min())  # below, the total weight stands for a number of rows
    if kind == "median" or kind[0] == "q":
        return _quantile(0.5 if kind == "median" else float(kind[1:]), columns[0], weights, units)
    terms, finish = _as_sums(kind, columns)
    one_row_each = bool((units[1:] > units[:-1]).all())
    present, index = (units, np.arange(len(units))) if one_row_each else np.unique(units, return_inverse=True)
    sums = np.array([np.bincount(index, weights * term) for term in terms])
    contiguous = present[-1] == len(present) - 1

    def value(copies: Array) -> float:
        copies = copies[: len(present)] if contiguous else copies[present]
        return float(finish(*np.array([dot(row, copies) for row in sums])))

    def left_out(groups: Array) -> Array:
        return finish(*(row.sum() - np.bincount(groups[present], row, groups.max() + 1) for row in sums))

    return Estimator(value, left_out, _UNDEFINED.get(kind, "too few rows"))


def _as_sums(kind: str, columns: Sequence[Array]) -> tuple[list[Array], Callable[..., Array]]:
    """Terms to add up over rows, and the statistic as a function of their sums."""
    if kind == "sum":
        return [columns[0]], lambda total: total
    if kind == "ratio":
        return list(columns), lambda top, bottom: top / bottom
    centres = [float(np.median(column)) for column in columns]  # centring keeps the squares accurate
    x, y, ones = columns[0] - centres[0], columns[-1] - centres[-1], np.ones(len(columns[0]))

    def spread(n: Array, total: Array, squares: Array) -> Array:
        about_mean = squares - total**2 / n
        return np.asarray(np.where(about_mean > 1e-14 * squares, about_mean, 0))

    def correlation(n: Array, sx: Array, sy: Array, sxx: Array, syy: Array, sxy: Array) -> Array:
        scale = np.sqrt(spread(n, sx, sxx) * spread(n, sy, syy))
        return np.asarray(np.where(scale > 0, np.clip((sxy - sx * sy / n) / scale, -1, 1), np.nan))

    if kind == "corr":
        return [ones, x, y, x * x, y * y, x * y], correlation
    if kind in ("sd", "var"):
        power = 0.5 if kind == "sd" else 1
        return [ones, x, x * x], lambda n, sx, sxx: np.where(n > 1, spread(n, sx, sxx) / (n - 1), np.nan) ** power
    return [ones, x], lambda n, sx: (sx + centres[0] * n) / n if kind == "share" else centres[0] + sx / n


def _quantile(share: float, values: Array, weights: Array, units: Array) -> Estimator:
    """NumPy's default definition, with a row of weight 2 filling two places in the sorted order."""
    order = np.argsort(values, kind="stable")
    values, weights, units = values[order], weights[order], units[order]

    def interpolate(running: Array, total: Array, moved: Callable[[Array], Array]) -> Array:
        place, fraction = np.divmod(np.maximum(total - 1, 0) * share, 1)
        last = np.searchsorted(running, running[-1])
        low, high = (
            values[np.searchsorted(running, moved(p) + 1e-9, "right").clip(0, last)] for p in (place, place + 1)
        )
        return np.asarray(np.where(total > 0, low + fraction * (high - low), np.nan))

    def value(copies: Array) -> float:
        running = np.cumsum(weights * copies[units])
        return float(interpolate(running, running[-1], lambda place: place))

    def left_out(groups: Array) -> Array:
        group, count, running = groups[units], groups.max() + 1, np.cumsum(weights)

        def past_the_group(place: Array) -> Array:
            # Exact for a group of one row, and right to first order for larger ones.
            return np.asarray(place + np.bincount(group, weights * (running - weights <= place[group]), count))

        return interpolate(running, running[-1] - np.bincount(group, weights, count), past_the_group)

    return Estimator(value, left_out, "too few rows")


def influence(left_out: Array, strata: Array) -> Array:
    """Jackknife influence values, centred within each stratum."""
    sizes = np.bincount(strata)
    left_out = left_out - left_out[0]
    return np.asarray(((sizes - 1) / sizes)[strata] * ((np.bincount(strata, left_out) / sizes)[strata] - left_out))
