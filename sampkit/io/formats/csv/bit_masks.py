"""Marks on a text's bytes, a bit for each, so that NumPy works on 64 bytes at a step."""

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array, spans
from sampkit.core.arrow import as_series

_STRETCH = 1 << 18  # So many bytes stay in the cache.


def marks_of(text: Array, *wanted: int) -> Array:
    """A mask for each wanted byte. It has at least one spare bit at its end."""
    words = np.zeros((len(wanted), len(text) // 64 + 1), "<u8")
    for start, stop in spans(len(text), _STRETCH):
        for mask, byte in zip(words.view(np.uint8), wanted):
            packed = np.packbits(text[start:stop] == byte, bitorder="little")
            mask[start // 8 : start // 8 + len(packed)] = packed
    return words


def marks_at(positions: Array, like: Array) -> Array:
    """A position that is given twice is not marked."""
    mask = np.zeros_like(like)
    np.bitwise_xor.at(mask, positions >> 6, np.uint64(1) << (positions & 63).astype(np.uint64))
    return mask


def marks_between(starts: Array, stops: Array, like: Array) -> Array:
    """For ranges that do not overlap."""
    return running_parity(marks_at(np.concatenate([starts, stops]), like))


def is_marked(mask: Array, positions: Array) -> Array:
    return np.asarray(mask[positions >> 6] >> (positions & 63).astype(np.uint64) & 1 == 1)


def positions_of(mask: Array) -> Array:
    words = np.flatnonzero(mask != 0)
    marked = mask[words]
    if not (marked & (marked - 1)).any():  # No word has two marks, as among the ends of long lines.
        return np.asarray(words * 64 + np.bitwise_count(marked - 1))
    octets = mask.view(np.uint8)
    places = np.flatnonzero(octets != 0)
    marked = octets[places]
    if not (marked & (marked - 1)).any():
        return np.asarray(places * 8 + np.bitwise_count(marked - 1))
    found = np.flatnonzero(np.unpackbits(marked, bitorder="little").view(np.bool_))
    return np.asarray(places[found >> 3] * 8 + (found & 7))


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
    inside = mask.copy()
    if mask.any():
        for shift in (1, 2, 4, 8, 16, 32):
            inside ^= inside << shift
        inside[1:] ^= np.negative(np.bitwise_xor.accumulate(inside[:-1] >> 63))
    return inside


def count_before(mask: Array, positions: Array) -> Array:
    word = positions >> 6
    later = np.bitwise_count(mask[word] >> (positions & 63).view(np.uint64))
    counts: Array = np.cumsum(np.bitwise_count(mask), dtype=np.int64)[word] - later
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
    """The bytes that are not marked. Polars filters them many times as fast as NumPy or Arrow."""
    kept = pa.Array.from_buffers(pa.bool_(), len(text), [None, pa.py_buffer(~mask)])
    return pl.Series(text).filter(as_series(kept)).to_numpy()
