"""XXH64 with seed 0, of many short texts at once. The library's own takes a Python call for each."""

import numpy as np
from xxhash import xxh64_intdigest

from sampkit.core.arrays import Array, members, spans

_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5
_IN_CACHE = 1 << 14
_LONG = 96  # From this many bytes on, the library is quicker.


def xxh64(offsets: Array, data: Array) -> Array:
    """Of the bytes between each offset and the next."""
    lengths = np.diff(offsets)
    hashes = np.empty(len(lengths), np.uint64)
    *short, long = members(lengths.clip(max=_LONG).astype(np.uint8), _LONG + 1)
    for length, rows in enumerate(short):
        for start, stop in spans(len(rows), _IN_CACHE):
            hashes[rows[start:stop]] = _of_equal_length(data, offsets[rows[start:stop]], length)
    hashes[long] = [xxh64_intdigest(data[start:stop].data) for start, stop in zip(offsets[long], offsets[long + 1])]
    return hashes


def _turned(state: Array, bits: int) -> Array:
    return np.asarray(state << bits | state >> (64 - bits))


def _round(state: Array | int, lane: Array) -> Array:
    return _turned(lane * _P2 + state, 31) * _P1


def _of_equal_length(data: Array, starts: Array, length: int) -> Array:
    count = len(starts)

    def word(start: int, size: int) -> Array:
        at_every_byte = np.ndarray(len(data) - start - size + 1, f"<u{size}", data, start, (1,))
        return np.asarray(at_every_byte[starts], np.uint64)

    state, done = np.full(count, _P5, np.uint64), length // 32 * 32
    if done:
        lanes = [np.full(count, start % 2**64, np.uint64) for start in (_P1 + _P2, _P2, 0, -_P1)]
        for start in range(0, done, 8):
            lanes[start // 8 % 4] = _round(lanes[start // 8 % 4], word(start, 8))
        state = _turned(lanes[0], 1) + _turned(lanes[1], 7) + _turned(lanes[2], 12) + _turned(lanes[3], 18)
        for lane in lanes:
            state = (state ^ _round(0, lane)) * _P1 + _P4
    state += length
    while length - done >= 8:
        state, done = _turned(state ^ _round(0, word(done, 8)), 27) * _P1 + _P4, done + 8
    if length - done >= 4:
        state, done = _turned(state ^ word(done, 4) * _P1, 23) * _P2 + _P3, done + 4
    for start in range(done, length):
        state = _turned(state ^ word(start, 1) * _P5, 11) * _P1
    state = (state ^ state >> 33) * _P2
    state = (state ^ state >> 29) * _P3
    return np.asarray(state ^ state >> 32)
