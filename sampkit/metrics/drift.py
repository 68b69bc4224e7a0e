"""How far one column's distribution lies from a reference's."""

from dataclasses import dataclass

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.errors import Undefined

_LEAST_SHARE = 1e-4  # an empty bin would make PSI infinite


@dataclass(frozen=True)
class Comparison:
    """Rows per distinct value in the reference and in the other file. Missing is the last value."""

    reference: Array
    other: Array
    numbers: Array | None  # the values, ascending, if they are numbers

    def metrics(self) -> tuple[str, str]:
        return ("tvd", "psi") if self.numbers is None else ("ks", "psi")

    def ks(self) -> float:
        reference, other = np.cumsum(self.reference[:-1]), np.cumsum(self.other[:-1])
        if not reference[-1] or not other[-1]:
            raise Undefined("one file has no numbers in this column")
        return float(np.abs(reference / reference[-1] - other / other[-1]).max())

    def tvd(self) -> float:
        return float(np.abs(self.reference / self.reference.sum() - self.other / self.other.sum()).sum() / 2)

    def psi(self) -> float:
        bins = np.arange(len(self.reference))
        if self.numbers is not None:
            # Cut after each value at which the reference reaches a decile.
            running = np.cumsum(self.reference[:-1])
            cuts = np.searchsorted(running * 10, running[-1] * np.arange(1, 10))
            # A value that fills a decile by itself gets its own bin, or it would hide all that lie below it.
            cuts = np.union1d(cuts, cuts[self.reference[cuts] * 10 >= running[-1]] - 1)
            bins = np.append(np.searchsorted(cuts, bins[:-1]), len(cuts) + 1)
        expected, seen = ((np.bincount(bins, n) / n.sum()).clip(_LEAST_SHARE) for n in (self.reference, self.other))
        return float(((seen - expected) * np.log(seen / expected)).sum())
