"""A model's predictions, and the figures that are measured on them."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from sampkit.core.arrays import Array, spans
from sampkit.core.errors import Undefined
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.sorting import are_ascending
from sampkit.metrics.metric import Compute, Metric, Rows, Summaries, limits_of_difference
from sampkit.metrics.summaries import Contributions, S, merge_all
from sampkit.metrics.tallies import Tallying

R = TypeVar("R", bound=Rows)

_FIRST_ROWS = 100
SHARD_ROWS = 1 << 18  # Shards are cut by row number, so no figure depends on blocks or threads.
CELLS_A_BATCH = 1 << 18  # So many totals of resamples are worked on at a time.


@frozen
class Model:
    """What one model's predictions offer to the families, such as scores and the classes that they predict."""

    name: str
    inputs: tuple[Rows, ...]

    def __len__(self) -> int:
        return len(self.inputs[0])

    def find(self, kind: type[R]) -> R | None:
        return next((rows for rows in self.inputs if isinstance(rows, kind)), None)

    def has(self, kind: type[Rows]) -> bool:
        return self.find(kind) is not None

    def place_for(self, metric: Metric) -> int | None:
        """Which of its inputs a metric reads."""
        kind = metric.also_for or metric.needs
        return next((place for place, rows in enumerate(self.inputs) if isinstance(rows, kind)), None)

    def take(self, rows: Array | slice) -> "Model":
        """Inputs that share an array go on sharing it."""
        taken: dict[int, Array] = {}
        return Model(self.name, tuple(each.take(rows, taken) for each in self.inputs))

    def offering(self, rows: Rows) -> "Model":
        """With this input, in place of any of its type."""
        return Model(self.name, (*(each for each in self.inputs if type(each) is not type(rows)), rows))


class Observed(Summaries):
    """Summaries of the rows as they are, made shard by shard and merged."""

    def __init__(self, rows: Rows, weights: Array | None, are_final: bool = False) -> None:
        """Weights that `are_final` are not adapted to the input."""
        super().__init__(rows)
        self.weights = weights if are_final else rows.own_weights(weights)

    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> S:
        shards = [slice(*span) for span in spans(len(self.rows), SHARD_ROWS)]
        if not shards:
            raise Undefined("the weights are all 0")
        work = partial(self._of_shard, summariser, arguments)
        if len(shards) > 1 and self._is_best_whole(summariser, arguments):
            return work(slice(None))
        return merge_all(list(ordered_map(work, shards))) if len(shards) > 1 else work(shards[0])

    def _is_best_whole(self, summariser: Callable[..., Contributions[S]], arguments: tuple[Hashable, ...]) -> bool:
        """One sort takes less time and memory than merging does, unless weights must follow the values around."""
        with np.errstate(all="ignore"):
            first = summariser(self.rows.take(slice(_FIRST_ROWS)), *arguments)
        return isinstance(first, Tallying) and (self.weights is None or are_ascending(first.values))

    def _of_shard(
        self, summariser: Callable[..., Contributions[S]], arguments: tuple[Hashable, ...], shard: slice
    ) -> S:
        with np.errstate(all="ignore"):  # A loss that is not finite becomes an undefined metric, with its reason.
            return summariser(self.rows.take(shard), *arguments).summary(
                None if self.weights is None else self.weights[shard]
            )


class Subset:
    """The rows of one slice or fold, with each model's predictions for them. No row has a weight of 0."""

    def __init__(self, models: Sequence[Model], weights: Array | None, rows: Array | slice) -> None:
        self.rows = rows  # Rows are given by their places in the table.
        self.models, self.weights = list(models), weights
        self.observed = [[Observed(each, weights) for each in model.inputs] for model in models]

    @staticmethod
    def of(models: Sequence[Model], weights: Array | None, rows: Array | slice) -> "Subset":
        """From the models and weights of the whole table."""
        if weights is not None and not weights[rows].all():
            rows = np.arange(len(weights))[rows][weights[rows] > 0]
        return Subset([model.take(rows) for model in models], None if weights is None else weights[rows], rows)

    @staticmethod
    def joined(subsets: Sequence["Subset"]) -> "Subset":
        if len(subsets) == 1:
            return subsets[0]
        models = [
            Model(same[0].name, tuple(first.concat(*rest) for first, *rest in zip(*(model.inputs for model in same))))
            for same in zip(*(subset.models for subset in subsets))
        ]
        weights = [subset.weights for subset in subsets if subset.weights is not None]
        rows = np.concatenate([np.asarray(subset.rows) for subset in subsets])
        return Subset(models, np.concatenate(weights) if weights else None, rows)

    def __len__(self) -> int:
        return len(self.models[0])

    def read_by(self, measure: "Measure") -> Observed:
        """The input of the measure's own model."""
        assert measure.input is not None
        return self.observed[measure.model][measure.input]

    def summaries(self, model: int, kind: type[Rows]) -> Observed | None:
        return next((each for each in self.observed[model] if isinstance(each.rows, kind)), None)


@frozen
class Measure:
    """One figure of one model or, with a baseline, its difference from the same figure of another."""

    metric: Metric
    model: int
    input: int | None  # None means that the model has nothing that the metric can read.
    compute: Compute
    label: str | None = None
    baseline: "Measure | None" = None

    @property
    def name(self) -> str:
        return self.metric.name + ("_diff" if self.baseline else "")

    @property
    def limits(self) -> tuple[float, float]:
        return limits_of_difference(self.metric.limits) if self.baseline else self.metric.limits

    @property
    def sides(self) -> list["Measure"]:
        """Itself, and then any baseline."""
        return [self, self.baseline] if self.baseline else [self]

    def alone(self, summaries: Sequence[Sequence[Summaries]]) -> Array:
        """The model's own value. `summaries` are by model, then by input."""
        if self.input is None:
            raise Undefined("this model's scores are not between 0 and 1")
        with np.errstate(all="ignore"):
            return self.compute(summaries[self.model][self.input])

    def value(self, summaries: Sequence[Sequence[Summaries]]) -> Array:
        own = self.alone(summaries)
        return own - self.baseline.alone(summaries) if self.baseline else own


def values_of(measure: Measure, summaries: Sequence[Summaries], count: int) -> Array:
    """A value for each of `count` weightings, NaN where undefined. `summaries` are the model's, then any baseline's."""
    try:
        with np.errstate(all="ignore"):
            own, *baseline = (each.compute(of) for each, of in zip(measure.sides, summaries, strict=True))
            return np.broadcast_to(own - sum(baseline), count).copy()
    except Undefined:
        return np.full(count, np.nan)
