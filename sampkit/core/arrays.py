"""Small NumPy helpers that keep memory bounded."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_ROWS = 2**31 - 1  # The limit applies to work that holds something for each row.
_LONG, _SHORT_TABLE = 1 << 12, 256
_FEW_BYTES = 20  # Comparing so many for each row takes as long as counting the row.


def spans(length: int, step: int = 1 << 16) -> Iterator[tuple[int, int]]:
    return spans_between(0, length, step)


def spans_between(start: int, stop: int, step: int = 1 << 16) -> Iterator[tuple[int, int]]:
    return ((first, min(first + step, stop)) for first in range(start, stop, step))


def code_type(count: int) -> np.dtype[Any]:
    """The narrowest type that holds 0..count."""
    return np.min_scalar_type(count)


def narrow(values: Array) -> Array:
    return values.astype(code_type(int(values.max(initial=0))), copy=False)


def tabulate(codes: Array, count: int, amounts: Array | None = None) -> Array:
    """The rows that have each code, or the sum of their amounts. bincount takes longer, and holds Python's lock."""
    if amounts is None and 0 < count <= 2:
        ones = np.count_nonzero(codes)
        return np.array([len(codes) - ones, ones][:count], np.int64)
    if amounts is None and count * codes.itemsize <= _FEW_BYTES and len(codes) > _LONG:
        return np.array([np.count_nonzero(codes == code) for code in range(count)], np.int64)
    totals = np.zeros(count, np.int64 if amounts is None else np.float64)
    for start, stop in spans(len(codes)):
        some = 1 if amounts is None else amounts[start:stop].astype(np.float64, copy=False)
        np.add.at(totals, codes[start:stop].astype(np.intp, copy=False), some)
    return totals


def total_of(amounts: Array) -> float:
    return float(np.count_nonzero(amounts) if amounts.dtype == np.bool_ else amounts.sum())


def running_total(weights: Array) -> Array:
    """Along the last axis. NumPy adds up whole numbers ten times as fast as floats, and weights mostly are counts."""
    if weights.shape[-1] <= _LONG:
        return np.cumsum(weights, axis=-1)
    totals, earlier = np.empty(weights.shape), np.zeros((), np.int64)
    for start, stop in spans(weights.shape[-1]):
        with np.errstate(invalid="ignore"):
            counts = weights[..., start:stop].astype(np.int32)
        if not np.array_equal(counts, weights[..., start:stop]):
            return np.cumsum(weights, axis=-1, out=totals)
        running = np.cumsum(counts, axis=-1, dtype=np.int64) + earlier
        totals[..., start:stop], earlier = running, running[..., -1:]
    return totals


def repeated_places(counts: Array) -> Array:
    """Each place as often as its count says. With counts that vary, np.repeat takes three times as long."""
    return np.cumsum(np.bincount(np.cumsum(counts, dtype=np.intp))[:-1])


def marked_places(marks: Array) -> Array:
    """As np.flatnonzero, which takes four times as long just below a tenth of the places as just above.

    So marks are appended until there are more than a tenth.
    """
    count = np.count_nonzero(marks)
    if len(marks) // 25 < count <= len(marks) // 10:
        marks = np.append(marks, np.ones(len(marks) // 10, np.bool_))
    return np.flatnonzero(marks)[:count]


def as_slice(rows: Array) -> Array | slice:
    """A slice if the rows follow each other, as those of a sorted table's parts in time do."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all():
        return slice(int(rows[0]), int(rows[-1]) + 1)
    return rows


def starts_of(sizes: Array) -> Array:
    return np.asarray(np.cumsum(sizes) - sizes)


def positions_within(sizes: Array) -> Array:
    """0, 1, ... counted afresh in each of the consecutive runs."""
    return np.asarray(np.arange(sizes.sum()) - np.repeat(starts_of(sizes), sizes))


def members(codes: Array, count: int) -> list[Array]:
    """The rows of each code, in input order."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(tabulate(codes, count))[:-1])


def lies_in_two(units: Array, parts: Array) -> bool:
    """Whether any unit has rows in more than one part."""
    order = np.argsort(units)
    return bool(((np.diff(units[order]) == 0) & (np.diff(parts[order]) != 0)).any())


def dot(left: Array, right: Array) -> Array:
    """Along the last axis. Not by BLAS, whose last digit depends on its thread count."""
    return np.asarray(np.einsum("...i,...i->...", left, right))


def divide(top: Array | float, bottom: Array | float) -> Array:
    """NaN where the divisor is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        quotients = np.asarray(np.divide(top, bottom, dtype=np.float64))
    if not np.all(bottom):
        np.copyto(quotients, np.nan, where=np.equal(bottom, 0))
    return quotients


def rows_of(values: Array, rows: Array | slice) -> Array:
    """values[rows], by whichever of NumPy's ways is the quickest."""
    if isinstance(rows, slice) or not values.flags.c_contiguous:
        return values[rows]
    return values.compress(rows, axis=0) if rows.dtype == np.bool_ else values.take(rows, axis=0)


def looked_up(table: Array, codes: Array) -> Array:
    """table[codes]. A short table often leaves each code as it is, or swaps two."""
    if len(table) <= _SHORT_TABLE and table.ndim == 1 and table.tolist() == list(range(len(table))):
        return codes.astype(table.dtype, copy=False)
    if len(table) == 2 and table.dtype == codes.dtype == np.uint8 and table.tolist() == [1, 0]:
        return codes ^ 1
    return table.take(codes)
