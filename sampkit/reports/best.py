"""Which figures to mark as the best of their models."""

from collections.abc import Mapping, Sequence

from sampkit.core.estimates import Better, Estimate


def best_figures(estimates: Sequence[Estimate]) -> set[Estimate]:
    rivals: dict[tuple[object, ...], dict[str | None, Estimate]] = {}
    for each in estimates:
        if each.value is not None:
            rivals.setdefault((each.by, each.label, each.metric), {})[each.model] = each
    best = set()
    for (by, label, metric), line in rivals.items():
        merits = {each: (each.value or 0) * each.better.value for each in line.values()}
        top, differences = max(merits.values()), rivals.get((by, label, f"{metric}_diff"), {})
        leaders, others = ([each for each in merits if (merits[each] == top) == leads] for leads in (True, False))
        if others and all(_is_clear(leaders[0], other, differences) for other in others):
            best.update(leaders)
    return best


def _is_clear(leader: Estimate, other: Estimate, differences: Mapping[str | None, Estimate]) -> bool:
    """Whether the lead is beyond the noise, where that is known. A paired difference knows it best."""
    higher, lower = (leader, other) if leader.better == Better.HIGHER else (other, leader)
    if higher.model in differences and lower.model not in differences:
        return _reach(differences[higher.model])[0] > 0
    if lower.model in differences and higher.model not in differences:
        return _reach(differences[lower.model])[1] < 0
    return _reach(higher)[0] > _reach(lower)[1]


def _reach(figure: Estimate) -> tuple[float, float]:
    value, endless = figure.value or 0, float("inf")
    if figure.lower is None and figure.upper is None:
        is_unknown = figure.se is not None or bool(figure.why_no_interval)  # Folds show noise, but not its reach.
        return (-endless, endless) if is_unknown else (value, value)
    return -endless if figure.lower is None else figure.lower, endless if figure.upper is None else figure.upper
