"""Proof that a block of delimited text is regular, 64 bytes at a step: the fast path.

Polars pads short rows and loses rows after a stray quote, so it is only ever shown blocks that pass.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sampkit.core.arrays import Array

QUOTE, LF, CR = b'"\n\r'


class Regular(NamedTuple):
    size: int  # bytes, up to the end of the last whole record
    rows: int
    lines: int
    crlf: bool


def _bits(mask: Array) -> Array:
    words = np.zeros(len(mask) // 64 + 1, "<u8")
    packed = np.packbits(mask, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    return words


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


def _outside(positions: Array, inside: Array) -> Array:
    outside: Array = positions[inside[positions >> 6] >> (positions & 63).view(np.uint64) & 1 == 0]
    return outside


def record_offsets(data: bytes, rows: int) -> Array:
    """Where each record of a regular block starts, and where the last one ends."""
    text = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(text == LF)
    if len(ends) != rows:
        ends = _outside(ends, _inside(_bits(text == QUOTE)))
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
    is_newline = text == LF
    newlines = np.flatnonzero(is_newline)
    separators, quotes, breaks = _bits(text == ord(delimiter)), _bits(text == QUOTE), _bits(is_newline)
    if not quoted:
        quotes[:] = 0
    returns = _bits(text == CR) if CR in data else np.zeros_like(quotes)
    inside = _inside(quotes)
    ends = _outside(newlines, inside)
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
        content = _count_before(_bits(text > QUOTE) & ~separators, ends)
        if not np.diff(content, prepend=0).all():
            return None
    if any(_starts_a_record(text, starts, probe) for probe in odd_starts):
        return None
    size = int(ends[-1]) + 1
    if text.max() > 127:
        try:
            data[:size].decode()
        except UnicodeDecodeError:
            return None
    return Regular(size, len(ends), int(np.searchsorted(newlines, size)), crlf)
