"""Leaks between parts. Only a hash of each row, key or group is held."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from sampkit.checks.leak import Leak, LeakedRows
from sampkit.checks.row_hashes import Hashed, Part, shared_hashes
from sampkit.columns.time_fields import TimeColumn, instants_of
from sampkit.core.arrays import Array, spans
from sampkit.core.errors import listed
from sampkit.core.estimates import Estimate
from sampkit.core.sorting import counted_values, is_among

LEAKS = ("shared_rows", "shared_keys", "shared_groups", "time_overlap", "added_rows")
_EXAMPLES = 3
_TOLD_APART = 0.95  # Columns that tell fewer of the training rows apart do not identify a row.
_DEVIATIONS = 5  # A count so many standard deviations above its expectation is no chance.


def find_leaks(parts: Sequence[Part], remarks: Sequence[str]) -> Iterator[Leak]:
    """Each part after the first is checked against all those before it. `remarks` say how rows are compared."""
    times = [part.times for part in parts if part.times]
    instants = [each.in_memory() for each in instants_of(times)] if times else []
    for index, part in enumerate(parts[1:], 1):
        for metric, own in part.hashed.items():
            if metric == "shared_rows":
                yield _shared_rows(part, parts[:index]).noted(*remarks)
            else:
                yield _shared(metric, own, [other.hashed[metric] for other in parts[:index]])
        if part.times:
            yield _time_overlap(times[: index + 1], instants)
        if (rows := part.added_rows) is not None:
            notes = (f"added by balance, first at {part.dataset.place(int(rows[0]))}",) if len(rows) else ()
            estimate = Estimate(part.dataset.name, "added_rows", len(rows), part.dataset.rows, notes=notes)
            nowhere = np.full(len(rows), -1)
            yield Leak(
                estimate, part.dataset, [parts[0].dataset], partial(LeakedRows, rows, nowhere, nowhere, rows[:0])
            )


def _shared_rows(part: Part, earlier: Sequence[Part]) -> Leak:
    """Rows that differ only in their ids, or by rounding to 32 bits, count where that cannot be chance."""
    exact = [other.hashed["shared_rows"] for other in earlier]
    found = _shared("shared_rows", part.hashed["shared_rows"], exact)
    if not part.likeness:
        return found
    alike = [other.likeness for other in earlier if other.likeness]
    copies = _shared("shared_rows", part.likeness, alike)
    if copies.estimate.value == found.estimate.value:
        return found
    suspects = np.concatenate([each.suspects() for each in exact])
    singles = sum(len(each.hashes) for each in exact) - len(suspects)
    firsts = np.unique(suspects, return_index=True)[1]
    sizes = counted_values(np.concatenate([each.suspects() for each in alike])[firsts])[1]
    distinct, kinds = singles + len(firsts), singles + len(sizes)
    tells_rows_apart = kinds > 1 and kinds >= _TOLD_APART * distinct
    # As many of its rows as of the earlier parts' own are like an earlier row by chance.
    by_chance = part.dataset.rows * sizes[sizes > 1].sum() / distinct
    beyond = (copies.estimate.value or 0) - (found.estimate.value or 0) - by_chance
    if not tells_rows_apart or beyond <= _DEVIATIONS * by_chance**0.5:
        return found
    compared = part.hashed["shared_rows"].columns
    ids = [part.dataset.names[column] for column in compared if column not in part.likeness.columns]
    return copies.noted(f"alike but for {listed(ids)}, or for rounding" if ids else "alike in 32 bits")


def _shared(metric: str, own: Hashed, earlier: Sequence[Hashed]) -> Leak:
    shared = shared_hashes(own, earlier)
    distinct = int(np.count_nonzero(shared[1:] != shared[:-1])) + 1 if len(shared) else 0
    examples = _examples(metric, own, earlier, shared, min(distinct, _EXAMPLES)) if distinct else ()
    count = len(shared) if metric == "shared_rows" else distinct
    estimate = Estimate(own.dataset.name, metric, count, own.dataset.rows, notes=examples)
    return Leak(estimate, own.dataset, [each.dataset for each in earlier], partial(_shared_trace, own, earlier, shared))


def _shared_trace(own: Hashed, earlier: Sequence[Hashed], shared: Array) -> LeakedRows:
    """Each row's twin is the first earlier row that has its hash."""
    rows = np.flatnonzero(is_among(own.hashes, shared))
    theirs = [np.flatnonzero(is_among(each.hashes, shared)) for each in earlier]
    hashes, firsts = np.unique(
        np.concatenate([each.hashes[some] for each, some in zip(earlier, theirs)]), return_index=True
    )
    places = firsts[np.searchsorted(hashes, own.hashes[rows])]
    sources = np.repeat(np.arange(len(earlier)), list(map(len, theirs)))
    return LeakedRows(rows, sources[places], np.concatenate(theirs)[places], theirs[0])


def _examples(metric: str, part: Hashed, earlier: Sequence[Hashed], shared: Array, count: int) -> tuple[str, ...]:
    """Of the first few distinct values that are shared."""
    hashes, examples = part.hashes, dict[int, str]()
    rows = (start + np.flatnonzero(is_among(hashes[start:stop], shared)) for start, stop in spans(len(hashes)))
    for row in chain.from_iterable(some.tolist() for some in rows):
        if (value := hashes[row]) not in examples:
            other = next(other for other in earlier if value in other.hashes)
            if metric == "shared_rows":
                twin = int(np.argmax(other.hashes == value))
                examples[value] = f"{part.dataset.place(row)} = {other.dataset.place(twin)}"
            else:
                cells = part.dataset.text_at(row, part.columns)
                examples[value] = f"{listed(cells)} is also in {other.dataset.name}"
        if len(examples) == count:
            break
    return tuple(examples.values())


def _time_overlap(columns: Sequence[TimeColumn], instants: Sequence[Array]) -> Leak:
    """Rows of the last column that are not later than every row of the others."""
    *earlier, column = columns
    latest = max(range(len(earlier)), key=lambda index: instants[index].max())
    mine, theirs, other = instants[len(earlier)], instants[latest], earlier[latest]
    count = int(np.count_nonzero(mine <= theirs.max()))

    def trace() -> LeakedRows:
        rows, culprits = np.flatnonzero(mine <= theirs.max()), np.flatnonzero(instants[0] >= mine.min())
        return LeakedRows(rows, np.full(count, latest), np.full(count, theirs.argmax()), culprits)

    estimate = Estimate(column.days.dataset.name, "time_overlap", count, len(mine))
    found = Leak(estimate, column.days.dataset, [each.days.dataset for each in earlier], trace)
    if not count:
        return found
    start, end = column.cell(int(mine.argmin())), other.cell(int(theirs.argmax()))
    return found.noted(f"starts at {start}, but {other.days.dataset.name} runs to {end}")
