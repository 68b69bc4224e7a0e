"""Figures that are made of other figures: gaps between slices, and p-values of differences."""

from collections.abc import Iterable, Sequence

from sampkit.core.errors import Error, quoted, suggestion
from sampkit.core.estimates import DIFFERENCES, Estimate, Slice

DERIVED = (*DIFFERENCES, "_p", "_selected", "_rows")


def reference_slices(slices: Iterable[Slice], reference: str) -> dict[Slice, Slice]:
    """For each slice but the references, the one that differs from it only in having that value."""
    slices = list(dict.fromkeys(slices))
    values = [dict.fromkeys(column) for column in zip(*slices)]
    columns = [place for place, seen in enumerate(values) if reference in seen]
    if len(columns) > 1:
        raise Error(f"`reference`: several `by` columns have {quoted(reference)}. Slice by one of them.")
    if not columns:
        known = (value for seen in values for value in seen if value)
        raise Error(f"`reference`: no slice is {quoted(reference)}. {suggestion(reference, known)}")
    (column,) = columns
    return {by: (*by[:column], reference, *by[column + 1 :]) for by in slices if by[column] != reference}


def gap_between(own: Estimate, other: Estimate | None) -> Estimate:
    """A slice's figure less the reference's, with no interval."""
    if own.value is None or other is None or other.value is None:
        value, notes = None, ["undefined in this slice" if own.value is None else "undefined in the reference"]
    else:
        value, notes = own.value - other.value, [*own.why_no_interval, *other.why_no_interval]
    return Estimate(own.model, f"{own.metric}_gap", value, own.n, own.label, by=own.by).noted(*notes)


def with_gaps(estimates: Sequence[Estimate], reference: str) -> list[Estimate]:
    references = reference_slices((each.by for each in estimates), reference)
    own = [each for each in estimates if not each.metric.endswith(DERIVED)]
    figures = {(each.by, each.model, each.metric, each.label): each for each in own}
    gaps = [
        gap_between(each, figures.get((references[each.by], each.model, each.metric, each.label)))
        for each in own
        if each.by in references
    ]
    places = {by: place for place, by in enumerate(dict.fromkeys(each.by for each in estimates))}
    return sorted([*estimates, *gaps], key=lambda each: places[each.by])


def adjusted_p_values(differences: Sequence[tuple[Estimate, float | None]]) -> list[Estimate]:
    """From each of a slice's differences and its own p-value. Holm's method adjusts them over the models."""
    families: dict[tuple[str, str | None], list[tuple[Estimate, float | None]]] = {}
    for each, p in differences:
        families.setdefault((each.metric, each.label), []).append((each, p))
    found = []
    for (metric, _), family in families.items():
        adjusted, floor = dict[int, float](), 0.0
        for rank, (p, place) in enumerate(sorted((p, place) for place, (_, p) in enumerate(family) if p is not None)):
            adjusted[place] = floor = min(1, max(floor, p * (len(family) - rank)))
        name = metric.removesuffix("_diff") + "_p"
        for place, (each, _) in enumerate(family):
            notes = () if place in adjusted else each.notes
            found.append(Estimate(each.model, name, adjusted.get(place), each.n, each.label, notes, by=each.by))
    return found
