"""Sorting large arrays. NumPy sorts values several times as fast as it finds their order, or hashes them."""

import numpy as np

from sampkit.core.arrays import Array, code_type, narrow, spans

_FEW = 24  # So few edges are compared one by one.
_IN_CACHE = 1 << 15


def distinct(*arrays: Array) -> Array:
    """The values of them all, ascending."""
    values = np.concatenate(arrays)
    values.sort()
    return values.compress(_are_first(values))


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


def counted_values(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and how often each occurs. Neither may be written to."""
    values = values if are_ascending(values) else np.sort(values)
    if (is_first := _are_first(values)).all():
        return values, np.broadcast_to(1, len(values))
    starts = narrow(np.flatnonzero(is_first))
    return values.compress(is_first), np.diff(starts, append=len(values))


def summed_by_value(values: Array, counts: Array) -> tuple[Array, Array]:
    """The distinct values in order, and the total count of each."""
    found, totals = counted_values(values)
    totals, repeated = np.require(totals, np.int64, "W"), np.flatnonzero(counts > 1)
    np.add.at(totals, places_in(found, values[repeated]), counts[repeated].astype(np.int64) - 1)
    return found, totals


def stable_order(*keys: Array) -> Array:
    """The rows by the first key, then by the next; ties keep their order."""
    order = _order_by(keys[-1])
    for key in reversed(keys[:-1]):
        order = order[_order_by(key[order])]
    return order


def _order_by(key: Array) -> Array:
    """Each key carries its row in its low bits. If that pushes out some of its own, the ties are sorted again."""
    if len(key) < _IN_CACHE // 16 or key.dtype.kind not in "biuf":
        return np.argsort(key, kind="stable")
    if are_ascending(key):
        return np.arange(len(key))
    packed, row_bits = _from_zero(key), len(key).bit_length()
    lost_bits = max(0, int(packed.max()).bit_length() + row_bits - 64)
    for start, stop in spans(len(key)):
        packed[start:stop] = packed[start:stop] >> lost_bits << row_bits | np.arange(start, stop, dtype=np.uint64)
    packed.sort()
    is_tied, row_mask = np.zeros(len(key), np.bool_), (1 << row_bits) - 1
    for start, stop in spans(len(key) - 1 if lost_bits else 0):
        ties_with_next = packed[start:stop] ^ packed[start + 1 : stop + 1] <= row_mask
        is_tied[start:stop] |= ties_with_next
        is_tied[start + 1 : stop + 1] |= ties_with_next
    packed &= row_mask
    order = packed.view(np.int64)
    if lost_bits:
        tied = order[is_tied]
        if not are_ascending(own := key[tied]):
            order[is_tied] = tied[np.argsort(own, kind="stable")]
    return order


def first_with_same_top(hashes: Array) -> Array:
    """For each hash, the first row whose hash has the same top bits. Those that a row's number takes do not count."""
    row_bits = len(hashes).bit_length()
    packed = hashes >> row_bits << row_bits
    packed |= (rows := np.arange(len(hashes), dtype=code_type(len(hashes))))
    packed.sort()
    order = (packed & (1 << row_bits) - 1).view(np.int64)
    packed >>= row_bits
    is_new = are_new(packed)
    del packed
    rows[order] = order.compress(is_new).astype(rows.dtype).take(np.cumsum(is_new, dtype=rows.dtype) - 1)
    return rows


def are_ascending(values: Array) -> bool:
    """The first few mostly show that they are not."""
    return all((some[1:] >= some[:-1]).all() for some in (values[:_FEW], values))


def _from_zero(key: Array) -> Array:
    """Unsigned numbers in the order of the key."""
    if key.dtype.kind == "f":
        floats = np.add(key, 0.0, dtype=np.float64)  # Adding 0 turns -0 into 0.
        floats[np.isnan(floats)] = np.nan
        numbers = floats.view(np.int64)
        for start, stop in spans(len(key)):
            numbers[start:stop] ^= numbers[start:stop] >> 63 & (2**63 - 1)  # The bits of negative floats run backwards.
        numbers -= numbers.min()
    else:
        numbers = key.astype(np.int64)
        numbers -= numbers[key.argmin()]
    return numbers.view(np.uint64)


def places_in(ordered: Array, values: Array) -> Array:
    """How many of the ordered numbers lie below each value, in a type that may be just wide enough for that.

    In a long array, searches are far quicker in order.
    """
    if len(ordered) <= _FEW and not np.isnan(ordered).any():  # NaN lies above every edge, as it is sorted.
        return sum(((~(values <= edge)).view(np.uint8) for edge in ordered), np.zeros(values.shape, np.uint8))
    are_alike = values.ndim == 1 and values.dtype == ordered.dtype and values.dtype.kind in "iuf"
    if are_alike and len(ordered) <= _IN_CACHE < len(values) and not np.isnan(ordered[-1]):
        return _by_halving(ordered, values)
    if min(len(ordered), len(values)) <= _IN_CACHE:
        return np.searchsorted(ordered, values)
    order = None if are_ascending(values) else stable_order(values)
    places = np.empty(len(values), np.intp)
    for start, stop in spans(len(values), _IN_CACHE // 8):
        rows = slice(start, stop) if order is None else order[start:stop]
        some = values[rows]
        first, last = np.searchsorted(ordered, some[[0, -1]])
        places[rows] = first + np.searchsorted(ordered[first:last], some)
    return places


def _by_halving(ordered: Array, values: Array) -> Array:
    """A binary search in which all values take each step together, which spares the processor its wrong guesses."""
    places = np.zeros(len(values), np.intp)
    for start, stop in spans(len(values), _IN_CACHE):
        some, found = values[start:stop], places[start:stop]
        for step in 1 << np.arange(len(ordered).bit_length())[::-1]:
            found += step * ~(some <= ordered[step - 1 :].take(found, mode="clip"))
    return places.clip(max=len(ordered), out=places)


def factorised(values: Array) -> tuple[Array, Array]:
    """The distinct values, ascending, and each one's place among them."""
    if len(values) > _IN_CACHE and are_ascending(values):
        is_first = are_new(values)
        return values.compress(is_first), np.cumsum(is_first) - 1
    if len(values) and values.dtype.kind in "iu" and int(values.max()) - int(values.min()) < 4 * len(values):
        offsets = _from_zero(values).view(np.int64)
        occurs = np.zeros(offsets.max() + 1, np.bool_)
        occurs[offsets] = True
        return np.flatnonzero(occurs).astype(values.dtype) + values.min(), (np.cumsum(occurs) - 1)[offsets]
    order, places = stable_order(values), np.empty(len(values), np.intp)
    is_first = _are_first(ordered := values[order])
    places[order] = np.cumsum(is_first) - 1
    return ordered.compress(is_first), places


def is_among(values: Array, ordered: Array) -> Array:
    """Where the ordered are hashes and few, their last bits rule out most values at once."""
    if not len(ordered):
        return np.zeros(values.shape, np.bool_)
    if values.dtype != np.uint64 or len(values) < max(_IN_CACHE, 8 * len(ordered)):
        return np.asarray(ordered.take(places_in(ordered, values), mode="clip") == values)
    occurs, marks = np.zeros(32 << len(ordered).bit_length(), np.bool_), np.empty(len(values), np.bool_)
    occurs[ordered & (len(occurs) - 1)] = True
    for start, stop in spans(len(values)):
        marks[start:stop] = occurs.take((values[start:stop] & (len(occurs) - 1)).view(np.int64))
    suspects = values.compress(marks)
    marks[marks] = ordered.take(places_in(ordered, suspects), mode="clip") == suspects
    return marks
