"""The standard error of a mean over folds.

Folds share their training rows, so their values are not independent. After Nadeau and Bengio, the variance is
s^2 (1/K + held-out rows / training rows), with s^2 the variance among the K folds of a repeat. Repeats only steady s^2.
"""

import math

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen


@frozen
class FoldLayout:
    repeat_of_fold: Array
    # The ratio is of held-out to training rows, or None if each repeat holds out every row once.
    held_out_ratio: float | None = None
    are_holdouts: bool = False  # They are drawn at random, so they share rows.

    @property
    def folds(self) -> int:
        """In a repeat."""
        return int(np.bincount(self.repeat_of_fold).max())

    @property
    def _ratio(self) -> float:
        return 1 / max(self.folds - 1, 1) if self.held_out_ratio is None else self.held_out_ratio

    @property
    def variance_factor(self) -> float:
        """It turns the variance among the folds into that of their mean."""
        return 1 / self.folds + self._ratio

    @property
    def folds_in_a_pass(self) -> int:
        """So many hold out about as many rows as the data has."""
        return min(self.folds, max(1, round(1 + 1 / self._ratio))) if self.are_holdouts else self.folds

    @property
    def inflation(self) -> float:
        """The variance of the mean over that of one pass's rows. For K folds it is 2, as K grows."""
        return 2 if self.held_out_ratio is None else max(1, self.folds_in_a_pass * self.variance_factor)

    def standard_error(self, values: Array) -> float | None:
        if self.folds < 2:
            return None
        sizes = np.bincount(self.repeat_of_fold)
        centred = values - values[0]  # Equal values then have exactly no spread.
        centred = centred - (np.bincount(self.repeat_of_fold, centred) / sizes)[self.repeat_of_fold]
        variance = float((centred**2).sum() / (sizes - 1).sum())
        return math.sqrt(variance * self.variance_factor)
