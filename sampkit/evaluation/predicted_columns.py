"""Truth and predicted numbers or labels, as columns that need not be in memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sampkit.core.arrays import Array
from sampkit.core.assignments import Assignment
from sampkit.core.frozen import frozen
from sampkit.metrics.metric import Rows
from sampkit.metrics.models import Model


@frozen
class PredictedColumns:
    truth: Assignment
    predicted: Sequence[tuple[str, Assignment]]  # Each model has one entry.
    as_input: Callable[[Array, Array], Rows]

    def for_block(self, start: int, stop: int) -> "PredictedColumns":
        predicted = [(name, values.for_block(start, stop)) for name, values in self.predicted]
        return replace(self, truth=self.truth.for_block(start, stop), predicted=predicted)

    def models(self, start: int, stop: int) -> list[Model]:
        truth = self.truth.values(start, stop)
        return [Model(name, (self.as_input(truth, values.values(start, stop)),)) for name, values in self.predicted]
