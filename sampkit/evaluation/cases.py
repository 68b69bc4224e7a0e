"""What is evaluated: rows in memory, or columns that are read shard by shard."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from sampkit.core.assignments import Assignment
from sampkit.core.errors import Error
from sampkit.core.estimates import Estimate
from sampkit.core.executor import Executor
from sampkit.core.frozen import frozen
from sampkit.evaluation.fold_fields import Folds
from sampkit.evaluation.predicted_columns import PredictedColumns
from sampkit.evaluation.slices import NO_WEIGHT, Slices
from sampkit.intervals.sampling import Sampling
from sampkit.metrics.models import Model
from sampkit.metrics.summaries import weighted

if TYPE_CHECKING:
    from sampkit.evaluation.search.conditions import Conditions


@frozen
class Cases:
    models: Sequence[Model]
    slices: Slices
    folds: Folds | None = None
    sampling: Sampling | None = None  # It is there if intervals are asked for.
    omissions: Sequence[Estimate] = ()
    conditions: Sequence["Conditions"] = ()  # They are there if slices are to be searched for.

    @cached_property
    def splits_groups(self) -> bool:
        groups = self.sampling.groups if self.sampling else None
        return self.folds is not None and groups is not None and self.folds.splits_any(groups)


@frozen
class SpilledCases:
    """Predicted numbers or labels that wait on disk, or on the workers of a cluster."""

    columns: PredictedColumns
    slices: Slices  # It lacks the weights and the counts.
    weights: Assignment | None
    counts: Assignment | None
    executor: Executor
    omissions: Sequence[Estimate]

    @cached_property
    def models(self) -> Sequence[Model]:
        """They hold one row, which shows what they offer."""
        return self.columns.for_block(0, 1).models(0, 1)

    def in_memory(self) -> Cases:
        rows = self.slices.rows
        weights, counts = (
            each.for_block(0, rows).values(0, rows) if each else None for each in (self.weights, self.counts)
        )
        slices = replace(self.slices, weights=weighted(weights, counts), counts=counts)
        if slices.weights is not None and not slices.weights.any():
            raise Error(NO_WEIGHT)
        return Cases(self.columns.for_block(0, rows).models(0, rows), slices)
