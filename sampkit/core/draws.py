"""The one source of randomness. docs/seeds.md specifies it: any change here changes users' rows."""

from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256

import numpy as np

from sampkit.core.arrays import Array, spans

_IN_CACHE = 1 << 16
_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@cache
def _steps() -> Array:
    return np.arange(_IN_CACHE, dtype=np.uint64) * _GAMMA


def _mix(state: Array) -> Array:
    """SplitMix64's output function, in place. It is one-to-one, so a stream never repeats a draw."""
    flat = state.reshape(-1)
    spare = np.empty(min(len(flat), _IN_CACHE), np.uint64)
    for start, stop in spans(len(flat), _IN_CACHE):
        some, shifted = flat[start:stop], spare[: stop - start]
        some ^= np.right_shift(some, 30, out=shifted)
        some *= 0xBF58476D1CE4E5B9
        some ^= np.right_shift(some, 27, out=shifted)
        some *= 0x94D049BB133111EB
        some ^= np.right_shift(some, 31, out=shifted)
    return flat.reshape(state.shape)


@dataclass(frozen=True)
class Draws:
    """A stream of 64-bit draws, named by seed, purpose and replicate: "0/cv/2"."""

    name: str

    def __truediv__(self, purpose: object) -> "Draws":
        return Draws(f"{self.name}/{purpose}")

    @cached_property
    def state(self) -> np.uint64:
        return np.uint64(int.from_bytes(sha256(self.name.encode()).digest()[:8]))

    def at(self, counters: Array) -> Array:
        states = np.multiply(counters, _GAMMA, dtype=np.uint64, casting="unsafe")
        states += self.state
        return _mix(states)

    def bits(self, start: int, stop: int) -> Array:
        """The same for the counters from `start` to `stop`, whose states lie in even steps."""
        states = np.empty(max(stop - start, 0), np.uint64)
        for first, last in spans(len(states), len(_steps())):
            origin = (int(self.state) + int(start + first) * int(_GAMMA)) % 2**64
            np.add(_steps()[: last - first], np.uint64(origin), out=states[first:last])
        return _mix(states)

    def uniform(self, start: int, stop: int) -> Array:
        """Strictly between 0 and 1."""
        return ((self.bits(start, stop) >> 12) + 0.5) / 2.0**52

    def below(self, bound: int | Array, start: int, stop: int) -> Array:
        """Whole numbers from 0 to bound - 1."""
        bits, divisor = self.bits(start, stop), np.asarray(bound, np.uint64)
        bits -= bits // divisor * divisor  # NumPy's % gives the same remainder several times more slowly.
        return bits.view(np.int64)

    def generator(self) -> "np.random.Generator":
        """For the random weights of an interval, never for rows: NumPy may change what it draws."""
        return np.random.default_rng(int(self.state))

    def order(self, rows: int, strata: Array | None = None) -> Array:
        """The rows sorted by stratum, then by draw, in 8 bytes a row."""
        row_bits = rows.bit_length()
        stratum_bits = 0 if strata is None else int(strata.max(initial=0)).bit_length()
        keys = np.empty(rows, np.uint64)
        for start, stop in spans(rows):
            key = self.bits(start, stop) >> (stratum_bits + row_bits) << row_bits
            if strata is not None and stratum_bits:
                key |= strata[start:stop].astype(np.uint64) << (64 - stratum_bits)
            keys[start:stop] = key | np.arange(start, stop, dtype=np.uint64)
        keys.sort()
        # A key holds only the top of its draw, so the rare ties are settled by the whole draw.
        row_mask = (1 << row_bits) - 1
        ties = [a + np.flatnonzero((keys[a:b] ^ keys[a + 1 : b + 1]) <= row_mask) for a, b in spans(rows - 1)]
        if any(map(len, ties)):
            tied = np.union1d(np.concatenate(ties), np.concatenate(ties) + 1)
            keys[tied] = keys[tied][np.lexsort((self.at(keys[tied] & row_mask), keys[tied] >> row_bits))]
        keys &= row_mask
        return keys.view(np.int64)
