"""Figures that are made of other figures: gaps between slices, and p-values of differences."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace

from sampkit.core.errors import Error, quoted, suggestion
from sampkit.core.estimates import DIFFERENCES, Better, Estimate

DERIVED = (*DIFFERENCES, "_p", "_selected")
_SLACK = 1.05  # by which a bound's distance varies from run to run; only what goes beyond it counts


def with_gaps(estimates: Sequence[Estimate], reference: str, share_groups: bool) -> list[Estimate]:
    """Each slice less the reference; with several columns, less the slice that differs from it only in that value."""
    values = [dict.fromkeys(column) for column in zip(*(each.by for each in estimates))]
    columns = [place for place, seen in enumerate(values) if reference in seen]
    if len(columns) > 1:
        raise Error(f"`reference`: several `by` columns have {quoted(reference)}. Slice by one of them.")
    if not columns:
        known = (value for seen in values for value in seen if value)
        raise Error(f"`reference`: no slice is {quoted(reference)}. {suggestion(reference, known)}")
    (column,), own = columns, [each for each in estimates if not each.metric.endswith((*DERIVED, "threshold"))]
    known_figures = {(each.by, each.model, each.metric, each.label): each for each in own}
    gaps = []
    for each in own:
        if each.by[column] != reference:
            by = (*each.by[:column], reference, *each.by[column + 1 :])
            gaps.append(_gap(each, known_figures.get((by, each.model, each.metric, each.label)), share_groups))
    places = {by: place for place, by in enumerate(dict.fromkeys(each.by for each in estimates))}
    return sorted([*estimates, *gaps], key=lambda each: places[each.by])


def _gap(own: Estimate, other: Estimate | None, share_groups: bool) -> Estimate:
    """The distances to the slices' bounds add as independent errors do (Newcombe's method), or else in full."""
    combined: Callable[[float, float], float] = operator.add if share_groups else math.hypot
    gap = Estimate(own.model, f"{own.metric}_gap", None, own.n, own.label, by=own.by)
    if own.value is None or other is None or other.value is None:
        return gap.noted("undefined in this slice" if own.value is None else "undefined in the reference")
    value, lower, upper = own.value - other.value, None, None
    if own.lower is not None and other.upper is not None:
        lower = value - combined(own.value - own.lower, other.upper - other.value)
    if own.upper is not None and other.lower is not None:
        upper = value + combined(own.upper - own.value, other.value - other.lower)
    se = None if own.se is None or other.se is None else combined(own.se, other.se)
    return replace(gap, value=value, lower=lower, upper=upper, se=se).noted(
        *own.why_no_interval, *other.why_no_interval
    )


def p_values(estimates: Sequence[Estimate], level: float, degrees_of_freedom: float) -> list[Estimate]:
    """For one slice's differences: two-sided, and adjusted by Holm's method over the models."""
    families: dict[tuple[str, str | None], list[Estimate]] = {}
    for each in estimates:
        if each.metric.endswith("_diff"):
            families.setdefault((each.metric, each.label), []).append(each)
    found = []
    for (metric, _), family in families.items():
        raw = [_p_value(each, level, degrees_of_freedom) for each in family]
        adjusted, floor = dict[int, float](), 0.0
        for rank, (p, place) in enumerate(sorted((p, place) for place, p in enumerate(raw) if p is not None)):
            adjusted[place] = floor = min(1, max(floor, p * (len(family) - rank)))
        name = metric.removesuffix("_diff") + "_p"
        for place, each in enumerate(family):
            notes = () if place in adjusted else each.notes
            found.append(
                Estimate(
                    each.model, name, adjusted.get(place), each.n, each.label, notes, by=each.by, better=Better.NEITHER
                )
            )
    return found


def _p_value(difference: Estimate, level: float, degrees_of_freedom: float) -> float | None:
    """By Student's t. Where the interval reaches further towards 0 than `se` says, as with few events, that counts."""
    from scipy.special import stdtr, stdtrit

    if not difference.value:
        return None if difference.value is None else 1
    bound = difference.lower if difference.value > 0 else difference.upper
    if bound is None or not difference.se:
        return None
    se = max(difference.se, abs(difference.value - bound) / stdtrit(degrees_of_freedom, (1 + level) / 2) / _SLACK)
    return float(2 * stdtr(degrees_of_freedom, -abs(difference.value) / se))
