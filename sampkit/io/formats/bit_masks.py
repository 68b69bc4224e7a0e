"""Marks on a text's bytes, a bit for each, so that NumPy works on 64 bytes at a step."""

from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.arrow import as_series

_STRETCH = 1 << 16


def marks_of(text: Array, *wanted: int) -> Array:
    """A mask for each wanted byte. It has at least one spare bit at its end."""
    words, cells = np.empty((len(wanted), len(text) // 64 + 1), "<u8"), pl.Series(text)
    words[:, -1] = 0
    for mask, byte in zip(words.view(np.uint8), wanted if len(text) else ()):
        packed = (cells == byte).to_arrow().buffers()[1]  # Polars compares straight into bits.
        mask[: packed.size] = packed
        mask[packed.size - 1] &= 0xFF >> (-len(text) % 8)  # Arrow leaves the last bits undefined.
    return words


def marks_at(positions: Array, like: Array) -> Array:
    """For distinct positions."""
    mask = np.zeros_like(like)
    np.add.at(mask, positions >> 6, np.uint64(1) << (positions & 63).astype(np.uint64))
    return mask


def marks_between(starts: Array, stops: Array, like: Array) -> Array:
    """For ranges that do not overlap."""
    return running_parity(marks_at(starts, like) ^ marks_at(stops, like))


def is_marked(mask: Array, positions: Array) -> Array:
    return np.asarray(mask.take(positions >> 6) >> (positions & 63).astype(np.uint64) & 1 == 1)


def positions_of(mask: Array, kind: type[np.integer] = np.int64) -> Array:
    """Each is the start of its stretch plus its place in that."""
    counts = np.add.reduceat(np.bitwise_count(mask), np.arange(0, len(mask), _STRETCH // 64), dtype=np.intp)
    positions = np.repeat(np.arange(len(counts), dtype=kind) * _STRETCH, counts)
    positions += _filtered(_counting(len(counts)).slice(0, 64 * len(mask)), mask)
    return positions


@lru_cache(8)
def _counting(stretches: int) -> pl.Series:
    """0 to 65,535, again and again. It is held once, so it stays in the cache."""
    return pl.concat([pl.Series(np.arange(_STRETCH, dtype=np.uint16))] * stretches, rechunk=False)


def after(mask: Array, first: bool = False) -> Array:
    """The bytes that follow a marked byte and, if asked, the text's first."""
    shifted = mask << 1
    shifted[1:] |= mask[:-1] >> 63
    shifted[0] |= first
    return shifted


def before(mask: Array) -> Array:
    shifted = mask >> 1
    shifted[:-1] |= mask[1:] << 63
    return shifted


def runs_from(starts: Array, within: Array) -> Array:
    """The runs of bytes marked `within` that begin at one of the `starts`."""
    found, front = np.zeros_like(within), starts & within
    while front.any():
        found |= front
        front = after(front) & within & ~found
    return found


def running_parity(mask: Array) -> Array:
    """The bytes from each odd mark up to the next, as from an opening quote to its closing one."""
    inside, shifted = mask.copy(), np.empty_like(mask)
    if mask.any():
        for shift in (1, 2, 4, 8, 16, 32):
            inside ^= np.left_shift(inside, shift, out=shifted)
        np.bitwise_xor.accumulate(np.right_shift(inside, 63, out=shifted), out=shifted)
        inside[1:] ^= np.negative(shifted, out=shifted)[:-1]
    return inside


def count_before(mask: Array, positions: Array) -> Array:
    word = positions >> 6
    later = np.bitwise_count(mask.take(word) >> (positions & 63).view(np.uint64))
    counts: Array = np.cumsum(np.bitwise_count(mask), dtype=np.int64).take(word) - later
    return counts


def nth_marks(mask: Array, ranks: Array) -> Array:
    """The position of the mark that has so many before it."""
    running = np.cumsum(np.bitwise_count(mask), dtype=np.int64)
    words = np.searchsorted(running, ranks, "right")
    marked, places = mask[words], np.zeros(len(ranks), np.uint64)
    later = running[words] - ranks
    for step in np.array([32, 16, 8, 4, 2, 1], np.uint64):
        places += step * (np.bitwise_count(marked >> (places + step)) >= later)
    return np.asarray(words * 64 + places.view(np.int64))


def without(text: Array, mask: Array) -> Array:
    """The bytes that are not marked."""
    return _filtered(pl.Series(text), ~mask)


def _filtered(values: pl.Series, mask: Array) -> Array:
    """Polars filters many times as fast as NumPy or Arrow."""
    kept = pa.Array.from_buffers(pa.bool_(), len(values), [None, pa.py_buffer(mask)])
    return values.filter(as_series(kept)).to_numpy()
