"""The summary of a set of parts: their rows, and their strata before and after."""

from functools import partial

import numpy as np

from sampkit.core.arrays import Array, dot, narrow, spans, spans_between
from sampkit.core.assignments import Assignment
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.log import is_listened_to, note
from sampkit.core.plans import Parts, Plan
from sampkit.designs.population import Population

_STRATA_SHOWN = 10
_FOLDS_SHOWN = 10


def rows_by_stratum(population: Population, parts: Parts) -> dict[str, Array]:
    """Of each part."""
    known = {name: tally for name, copies in parts.items() if (tally := copies.tally())}
    if len(known) == len(parts):
        return {name: narrow(dot(table, values.astype(np.int64))) for name, (values, table) in known.items()}
    strata = population.strata
    count = partial(_count, len(strata) if strata else 1)
    return dict(
        zip(parts, np.asarray(sum(population.passes.map(count, strata.by_row if strata else None, *parts.values()))))
    )


def _count(strata: int, start: int, stop: int, codes: Assignment | None, *parts: Assignment) -> Array:
    totals = np.zeros((len(parts), strata))
    for span in spans_between(start, stop, max(1 << 16, strata)):
        own = codes.values(*span) if codes else None
        for total, copies in zip(totals, parts):
            total += copies.values(*span).sum() if own is None else np.bincount(own, copies.values(*span), strata)
    return totals.astype(np.int64)


def _refuse_empty(name: str, rows: int) -> None:
    if not rows:
        raise Error(
            f"{name} would be empty. "
            f"Shorten `gap`, lengthen any `window` of folds, or drop `group` if no group is new after the "
            f"cut."
        )


def describe_parts(population: Population, parts: Parts) -> None:
    if not (is_listened_to() or population.times):
        return
    counts = rows_by_stratum(population, parts)
    totals = {name: int(count.sum()) for name, count in counts.items()}
    if population.times:
        for name, total in totals.items():
            _refuse_empty(name, total)
    if len(parts) > 1:
        note(", ".join(f"{name} {total:,} ({total / population.rows:.1%})" for name, total in totals.items()))
    if not (strata := population.strata):
        return

    def shares(start: int, stop: int) -> tuple[Array, dict[str, Array]]:
        after = {name: count[start:stop] / max(totals[name], 1) for name, count in counts.items()}
        return strata.sizes[start:stop] / population.rows, after

    if len(strata) <= _STRATA_SHOWN:
        before, after = shares(0, len(strata))
        for code in strata.names.arg_sort(nulls_last=True):
            in_parts = ", ".join(f"{name} {share[code]:.1%}" for name, share in after.items())
            note(f"stratum {quoted(strata.names[code])}: input {before[code]:.1%}, {in_parts}")
    else:
        stretches = (shares(*span) for span in spans(len(strata)))
        furthest = max(np.abs(share - before).max() for before, after in stretches for share in after.values())
        note(f"{len(strata):,} strata; the largest change in a stratum's share is {furthest * 100:.2f} points")
    if np.count_nonzero(strata.sizes == 1) > len(strata) / 2 and len(strata) > _STRATA_SHOWN:
        return  # The column is continuous, so most of its values can only be in one part.
    for name, count in counts.items():
        if absent := int((count == 0).sum()):
            named = f": {strata.listed(count == 0)}" if absent <= 8 else ""
            note(f"{counted(absent, 'stratum', 'strata')} absent from {name}{named}")


def describe_folds(population: Population, plan: Plan) -> None:
    """Random folds are described by their first round, and time folds one by one."""
    folds, first = plan.shape["fold"], plan.rounds[0].resamples
    note(counted(folds, "fold") + (f", {counted(plan.shape['repeat'], 'repeat')}" if "repeat" in plan.shape else ""))
    if population.times:
        for fold, parts in enumerate(first, 1):
            sizes = {name: int(count.sum()) for name, count in rows_by_stratum(population, parts).items()}
            for name, size in sizes.items():
                _refuse_empty(f"{name} of fold {fold}", size)
            if folds <= _FOLDS_SHOWN:
                note(f"fold{fold}: train {sizes['train']:,}, valid {sizes['valid']:,}")
    elif folds <= _FOLDS_SHOWN:
        held_out = {f"fold{fold}": parts["valid"] for fold, parts in enumerate(first, 1)}
        describe_parts(population, held_out if len(first) > 1 else first[0])
