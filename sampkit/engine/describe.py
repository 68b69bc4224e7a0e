"""The summary of a set of parts: their rows, and their strata before and after."""

import numpy as np

from sampkit.core.arrays import Array, spans
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.notes import note
from sampkit.core.plans import Parts, PerRow
from sampkit.designs.population import Population

_STRATA_SHOWN = 10


def rows_by_stratum(population: Population, copies: PerRow) -> Array:
    strata = population.strata
    if not strata:
        return np.array([sum(int(copies(*span).sum()) for span in spans(population.rows))])
    totals = np.zeros(len(strata))
    for start, stop in spans(population.rows, max(1 << 16, len(strata))):
        totals += np.bincount(strata.codes[start:stop], copies(start, stop), len(strata))
    return totals.astype(np.int64)


def refuse_empty(name: str, rows: int) -> None:
    if not rows:
        raise Error(
            f"{name} would be empty. Shorten --gap, lengthen --window, or drop --group if every group spans the cut."
        )


def describe_parts(population: Population, parts: Parts, may_be_empty: bool = False) -> None:
    counts = {name: rows_by_stratum(population, copies) for name, copies in parts.items()}
    totals = {name: int(count.sum()) for name, count in counts.items()}
    for name, total in totals.items():
        refuse_empty(name, total or may_be_empty)
    if len(parts) > 1:
        note(", ".join(f"{name} {total:,} ({total / population.rows:.1%})" for name, total in totals.items()))
    if not (strata := population.strata):
        return
    before = strata.sizes / population.rows
    after = {name: count / max(totals[name], 1) for name, count in counts.items()}
    if len(strata) <= _STRATA_SHOWN:
        for code in strata.names.arg_sort(nulls_last=True):
            shares = ", ".join(f"{name} {share[code]:.1%}" for name, share in after.items())
            note(f"stratum {quoted(strata.names[code])}: input {before[code]:.1%}, {shares}")
    else:
        furthest = max(np.abs(share - before).max() for share in after.values())
        note(f"{len(strata):,} strata; the largest change in a stratum's share is {furthest * 100:.2f} points")
    for name, count in counts.items():
        if absent := int((count == 0).sum()):
            named = f": {strata.listed(count == 0)}" if absent <= 8 else ""
            note(f"{counted(absent, 'stratum', 'strata')} absent from {name}{named}")
