"""Sorting large arrays. NumPy sorts values several times as fast as it finds their order, or hashes them."""

import numpy as np

from sampkit.core.arrays import Array, spans

_FEW = 24  # So few edges are compared one by one.
_IN_CACHE = 1 << 15


def distinct(*arrays: Array) -> Array:
    """The values of them all, ascending."""
    values = np.concatenate(arrays)
    values.sort()
    return np.asarray(values[_are_first(values)])


def are_new(values: Array) -> Array:
    """Marks the first value, and each that differs from the one before it."""
    is_new = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    return is_new


def _are_first(ordered: Array) -> Array:
    """The same for sorted values, among which all NaN count as one."""
    is_first = are_new(ordered)
    if ordered.dtype.kind == "f":
        is_first[np.searchsorted(ordered, np.nan) + 1 :] = False
    return is_first


def summed_by_value(values: Array, counts: Array) -> tuple[Array, Array]:
    """The distinct values in order, and the total count of each."""
    found = np.sort(values)
    if (is_new := _are_first(found)).all():
        totals = np.ones(len(found), np.int64)
    else:
        found, totals = found[is_new], np.diff(np.flatnonzero(is_new), append=len(found))
    repeated = np.flatnonzero(counts > 1)
    np.add.at(totals, places_in(found, values[repeated]), counts[repeated].astype(np.int64) - 1)
    return found, totals


def stable_order(*keys: Array) -> Array:
    """The rows by the first key, then by the next; ties keep their order. A key carries its row in its low bits."""
    rows = len(keys[0])
    row_bits, order = rows.bit_length(), None
    for key in reversed(keys):
        packed = _ranks(key if order is None else key[order], 63 - row_bits)
        for start, stop in spans(rows):
            packed[start:stop] = packed[start:stop] << row_bits | np.arange(start, stop)
        packed.sort()
        packed &= (1 << row_bits) - 1
        order = packed if order is None else order[packed]
    return np.asarray(order)


def _ranks(key: Array, bits: int) -> Array:
    """Whole numbers of so many bits, in the order of the key."""
    if len(key) and key.dtype.kind in "biu" and int(key.max()) - int(key.min()) < 1 << bits:
        ranks = key.astype(np.int64)
        ranks -= ranks[key.argmin()]
        return ranks
    return np.asarray(np.unique(key, return_inverse=True)[1], np.int64)


def places_in(ordered: Array, values: Array) -> Array:
    """How many of the ordered numbers lie below each value, in a type that may be just wide enough for that.

    In a long array, searches are far quicker in order.
    """
    if len(ordered) <= _FEW and not np.isnan(ordered).any():  # NaN lies above every edge, as it is sorted.
        return sum(((~(values <= edge)).view(np.uint8) for edge in ordered), np.zeros(values.shape, np.uint8))
    if min(len(ordered), len(values)) <= _IN_CACHE:
        return np.searchsorted(ordered, values)
    order = None if (values[1:] >= values[:-1]).all() else np.argsort(values)
    places = np.empty(len(values), np.intp)
    for start, stop in spans(len(values), _IN_CACHE // 8):
        rows = slice(start, stop) if order is None else order[start:stop]
        some = values[rows]
        first, last = np.searchsorted(ordered, some[[0, -1]])
        places[rows] = first + np.searchsorted(ordered[first:last], some)
    return places


def factorised(values: Array) -> tuple[Array, Array]:
    """The distinct values, ascending, and each one's place among them."""
    if not (len(values) and values.dtype.kind in "iu" and int(values.max()) - int(values.min()) < 4 * len(values)):
        found, places = np.unique(values, return_inverse=True)
        return found, places
    offsets = _ranks(values, 63)
    occurs = np.zeros(offsets.max() + 1, np.bool_)
    occurs[offsets] = True
    return np.flatnonzero(occurs).astype(values.dtype) + values.min(), (np.cumsum(occurs) - 1)[offsets]


def is_among(values: Array, ordered: Array) -> Array:
    return np.asarray(ordered.take(places_in(ordered, values), mode="clip") == values)
