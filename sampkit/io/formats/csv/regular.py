"""Proof that a block of delimited text is regular, 64 bytes at a step: the fast path.

Polars pads short rows and loses rows after a stray quote, so it is only ever shown blocks that pass.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sampkit.core.arrays import Array, spans

QUOTE, LF, CR = b'"\n\r'
_STRETCH = 1 << 18


class Regular(NamedTuple):
    size: int  # bytes, up to the end of the last whole record
    rows: int
    lines: int
    crlf: bool


def _bits(text: Array, *wanted: int, test: np.ufunc = np.equal) -> Array:
    """For each wanted byte, a bit for each of the text's. A stretch at a time, so that it stays in the cache."""
    words = np.zeros((len(wanted), len(text) // 64 + 1), "<u8")
    for start, stop in spans(len(text), _STRETCH):
        packed = np.packbits(test(text[start:stop], np.array(wanted, np.uint8)[:, None]), axis=1, bitorder="little")
        words.view(np.uint8)[:, start // 8 : start // 8 + packed.shape[1]] = packed
    return words


def _positions(bits: Array) -> Array:
    octets = bits.view(np.uint8)
    marked = np.flatnonzero(octets != 0)
    if np.bitwise_count(octets[marked]).max(initial=0) > 1:  # as among very short lines
        return np.flatnonzero(np.unpackbits(octets, bitorder="little").view(np.bool_))
    return np.asarray(marked * 8 + np.bitwise_count(octets[marked] - 1))


def _after(bits: Array) -> Array:
    """The bytes that follow a marked byte."""
    shifted = bits << 1
    shifted[1:] |= bits[:-1] >> 63
    return shifted


def _inside(quotes: Array) -> Array:
    """The bytes from each opening quote up to its closing one: a running XOR."""
    inside = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    inside[1:] ^= np.negative(np.bitwise_xor.accumulate(inside[:-1] >> 63))
    return inside


def _count_before(bits: Array, positions: Array) -> Array:
    word = positions >> 6
    later = np.bitwise_count(bits[word] >> (positions & 63).view(np.uint64))
    counts: Array = np.cumsum(np.bitwise_count(bits), dtype=np.int64)[word] - later
    return counts


def record_offsets(data: bytes, rows: int) -> Array:
    """Where each record of a regular block starts, and where the last one ends."""
    text = np.frombuffer(data, np.uint8)
    (breaks,) = _bits(text, LF)
    ends = _positions(breaks)
    if len(ends) != rows:
        ends = _positions(breaks & ~_inside(_bits(text, QUOTE)[0]))
    return np.concatenate([[0], ends + 1])


def _starts_a_record(text: Array, starts: Array, probe: bytes) -> bool:
    for index, byte in enumerate(probe):
        if not len(starts):
            break
        starts = starts[text.take(starts + index, mode="clip") == byte]
    return len(starts) > 0


def prove_regular(
    data: bytes, delimiter: str, width: int, odd_starts: Sequence[bytes], quoted: bool = True, wary: bool = False
) -> Regular | None:
    """Check the whole records at the start of `data`; None sends the block to the careful path.

    Regular means: UTF-8, quotes only around whole cells, `width` cells a record, no empty row, and no record that
    begins with one of the `odd_starts`. If `wary`, no line that would be a whole row may end inside quotes either.
    """
    text = np.frombuffer(data, np.uint8, data.rfind(b"\n") + 1)
    separators, quotes, breaks = _bits(text, ord(delimiter), QUOTE, LF)
    if not quoted:
        quotes[:] = 0
    returns = _bits(text, CR)[0] if CR in data else np.zeros_like(quotes)
    inside = _inside(quotes)
    newlines = _positions(breaks)
    ends = _positions(breaks & ~inside) if (breaks & inside).any() else newlines
    if not len(ends):
        return None

    if wary and len(ends) < len(newlines):
        is_whole = np.diff(_count_before(separators, newlines), prepend=0) == width - 1
        if not np.isin(newlines[is_whole], ends).all():
            return None
    edges = separators | breaks | quotes
    may_open = _after(edges)
    may_open[0] |= 1
    if (quotes & inside & ~may_open).any() or (_after(quotes & ~inside) & ~(edges | returns)).any():
        return None
    crlf = bool((returns & ~inside).any())
    if crlf and ((returns & inside).any() or (_after(returns) & ~breaks).any()):
        return None
    if not np.array_equal(_count_before(separators & ~inside, ends), np.arange(1, len(ends) + 1) * (width - 1)):
        return None

    starts = np.concatenate([[0], ends[:-1] + 1])
    first = text[starts]
    if ((first <= QUOTE) | (first == ord(delimiter))).any():
        content = _count_before(_bits(text, QUOTE, test=np.greater)[0] & ~separators, ends)
        if not np.diff(content, prepend=0).all():
            return None
    if any(_starts_a_record(text, starts[first == probe[0]], probe) for probe in odd_starts):
        return None
    size = int(ends[-1]) + 1
    if text.max() > 127:
        try:
            data[:size].decode()
        except UnicodeDecodeError:
            return None
    return Regular(size, len(ends), int(np.searchsorted(newlines, size)), crlf)
