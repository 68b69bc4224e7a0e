"""Some of a chunk's rows, at a bit for each."""

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen


@frozen
class RowSet:
    bits: Array  # It is empty if no row is in the set.
    size: int
    count: int

    @staticmethod
    def of(marks: Array) -> "RowSet":
        count = int(np.count_nonzero(marks))
        return RowSet(np.packbits(marks if count else marks[:0]), len(marks), count)

    def marks(self) -> Array:
        if not self.count:
            return np.zeros(self.size, np.bool_)
        return np.unpackbits(self.bits, count=self.size).view(np.bool_)
