"""The input of metrics that read a number from each row, and no truth."""

from dataclasses import field, replace
from typing import Self

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen
from sampkit.metrics.metric import Rows

Limit = Array | float  # It is one number, or one for each row.


@frozen
class Measurements(Rows):
    """`least` and `most` are the ends of the values' range, if that is known."""

    values: Array
    least: Limit | None = field(default=None, kw_only=True)
    most: Limit | None = field(default=None, kw_only=True)

    def limits(self) -> tuple[float, float]:
        if self.least is None or self.most is None:
            return -np.inf, np.inf
        return float(np.min(self.least)), float(np.max(self.most))

    def are_labels(self) -> bool:
        return self.limits() == (0, 1) and not (self.values % 1).any()

    def other_truths(self, rows: Array) -> list[Array]:
        some = self.take(rows)
        ends = [end for end in (some.least, some.most) if end is not None]
        return [np.broadcast_to(end, some.values.T.shape).T.astype(np.float64) for end in ends]

    def with_truth(self, truth: Array) -> Self:
        return replace(self, values=truth)

    def with_other_predictions(self, rows: Array) -> Self | None:
        if not (ends := self.other_truths(rows)):
            return None
        some, (least, most) = self.take(rows), ends
        return some.with_truth(np.where(some.values > (least + most) / 2, least, most))

    def unbounded_columns(self) -> list[Array]:
        return [self.values] if self.least is None else []
