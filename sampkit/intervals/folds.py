"""The standard error of a mean over folds, and its interval.

Folds share their training rows, so their values are not independent. After Nadeau and Bengio, the variance is
s^2 (1/K + held-out rows / training rows), with s^2 the variance among the K folds of a repeat. Repeats only steady s^2.
"""

import math
from dataclasses import dataclass

import numpy as np

from sampkit.core.arrays import Array


@dataclass(frozen=True)
class FoldLayout:
    repeat_of_fold: Array
    held_out_ratio: float | None = None  # to the training rows; None if each repeat holds out every row once

    @property
    def folds(self) -> int:
        """In a repeat."""
        return int(np.bincount(self.repeat_of_fold).max())

    @property
    def times_held_out(self) -> float:
        """How often a row is held out, in all."""
        ratio = self.held_out_ratio
        share = 1 / self.folds if ratio is None else ratio / (1 + ratio)
        return max(1, len(self.repeat_of_fold) * share)

    def standard_error(self, values: Array) -> float | None:
        if self.folds < 2:
            return None
        sizes = np.bincount(self.repeat_of_fold)
        centred = values - values[0]  # so that equal values have exactly no spread
        centred = centred - (np.bincount(self.repeat_of_fold, centred) / sizes)[self.repeat_of_fold]
        variance = float((centred**2).sum() / (sizes - 1).sum())
        ratio = 1 / (self.folds - 1) if self.held_out_ratio is None else self.held_out_ratio
        return math.sqrt(variance * (1 / self.folds + ratio))

    def half_width(self, se: float, level: float) -> float:
        from scipy.special import stdtrit

        return se * float(stdtrit(self.folds - 1, (1 + level) / 2))
