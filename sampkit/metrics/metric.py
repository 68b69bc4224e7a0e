"""What a family of metrics is made of: a typed input, summarisers of it, and metrics of those summaries."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from sampkit.core.arrays import Array, rows_of
from sampkit.core.estimates import Better
from sampkit.core.frozen import frozen
from sampkit.metrics.summaries import Contributions, S, ratio
from sampkit.metrics.tallies import Tally

HIGHER, LOWER, NEITHER = Better.HIGHER, Better.LOWER, Better.NEITHER
ANY, POSITIVE, SHARE, CORRELATION, AT_MOST_ONE = (-math.inf, math.inf), (0, math.inf), (0, 1), (-1, 1), (-math.inf, 1)


@frozen
class Rows:
    """A family's input. Every array in it has an entry for each row."""

    title: ClassVar[str]  # The title heads its metrics in the help and the manual.
    source: ClassVar[str]  # The source says how a user supplies the input.

    task: ClassVar[str] = "classification"

    def _arrays(self) -> dict[str, Array]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def __len__(self) -> int:
        return len(next(iter(self._arrays().values())))

    def take(self, rows: Array | slice, taken: dict[int, Array] | None = None) -> Self:
        """`taken` remembers these rows of each array, by its id."""
        taken, arrays = {} if taken is None else taken, self._arrays()
        taken |= {id(array): rows_of(array, rows) for array in arrays.values() if id(array) not in taken}
        return replace(self, **{name: taken[id(array)] for name, array in arrays.items()})

    def own_weights(self, weights: Array | None) -> Array | None:
        """The sampling weights as this input uses them."""
        return weights

    def adapted(self, metric: "Metric") -> "Metric":
        """The metric with the range and the direction that it has for this input."""
        return metric

    def class_names(self) -> tuple[str, ...]:
        """Those that figures are given for."""
        return ()

    def averaged_classes(self) -> int:
        """How many an average over classes takes in."""
        return len(self.class_names())

    # The methods below give an interval its pseudo-observations. docs/uncertainty.md explains them.

    def other_truths(self, rows: Array) -> list[Array]:
        """Truths that these rows might have had. There are none if nothing bounds the values."""
        return []

    def with_truth(self, truth: Array) -> Self:
        return replace(self, truth=truth)  # type: ignore[call-arg]

    def with_other_predictions(self, rows: Array) -> Self | None:
        """These rows, right where they were wrong and wrong where they were right."""
        return None

    def are_labels(self) -> bool:
        """Two models may give the same labels by chance, but not the same numbers."""
        return False

    def is_flawless(self) -> bool:
        """Whether the predictions tell every row's class."""
        return True

    def true_classes(self) -> Array:
        return np.zeros(len(self), np.uint8)

    def kinds(self) -> Array:
        """Codes that set apart the rows on which a figure may rest alone, such as those of a rare prediction."""
        return np.zeros(len(self), np.uint8)

    def disagreements(self, other: Self) -> Array:
        """Codes that set apart the rows on which another model differs most."""
        return np.asarray(self.kinds() != other.kinds(), np.uint8)

    def unbounded_columns(self) -> list[Array]:
        """The values whose spread an interval rests on, where there are no other truths."""
        return []

    def equals(self, other: "Rows") -> bool:
        own, theirs = self._arrays(), other._arrays()
        return own.keys() == theirs.keys() and all(np.array_equal(own[name], theirs[name], True) for name in own)

    def concat(self, *others: Self) -> Self:
        every = [rows._arrays() for rows in (self, *others)]
        return replace(self, **{name: np.concatenate([arrays[name] for arrays in every]) for name in every[0]})


class Summaries(ABC):
    """The summaries of one input, each made when a metric first asks for it."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._made: dict[Hashable, Any] = {}

    def of(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> S:
        """A summariser is a function of the input, and of any arguments, that says what each row contributes."""
        key = (summariser, *arguments)
        if key not in self._made:
            self._made[key] = self._summarise(summariser, *arguments)
        summary: S = self._made[key]
        return summary

    def of_class(self, summariser: Callable[..., Contributions[S]], code: int) -> Array:
        """One class's totals, where a summary's last axis is that of the classes."""
        return self.of(summariser).totals[..., code]

    def made(self) -> list[Any]:
        """Each summariser that has been asked for, with its arguments."""
        return list(self._made)

    @abstractmethod
    def _summarise(self, summariser: Callable[..., Contributions[S]], *arguments: Hashable) -> S: ...


# It may raise Undefined. Where a metric is of one of the kinds below, that decides how its interval is found.
Compute = Callable[[Summaries], Array]


@frozen
class Share:
    """A metric that is the share of some rows which are hits."""

    counts: Callable[[Summaries], tuple[Array, Array]]  # It gives the weight of the hits, and of all those rows.
    if_none: str = "there are no rows"

    is_of_hits: Callable[[Summaries], bool] = lambda summaries: True  # If this is false, some rows are hits in part.

    def __call__(self, summaries: Summaries) -> Array:
        return ratio(*self.counts(summaries), self.if_none)


@frozen
class Quantile:
    """A metric that is the value below which a share of the rows lie."""

    summariser: Callable[..., Contributions[Tally]]
    share: float
    between: Callable[[Tally, float], Array]  # It reads off a quantile that falls between two values.

    def __call__(self, summaries: Summaries) -> Array:
        return self.between(summaries.of(self.summariser), self.share)


@frozen
class Largest:
    """A metric that is the largest value."""

    summariser: Callable[..., Contributions[Tally]]

    def __call__(self, summaries: Summaries) -> Array:
        found = summaries.of(self.summariser)
        return np.asarray(np.where(found.totals[..., 0, :] > 0, found.values, -np.inf).max(axis=-1))


@frozen
class Distance:
    """A metric that is the size of some gaps. Noise alone makes it positive, so it is biased upward."""

    gaps: Compute
    order: float  # Order 1 gives their sum, and infinity the largest.
    by_chance: Compute | None = None  # Where known, it gives each gap's variance if all were 0, for rows of weight 1.

    is_one_sided: bool = False  # Only the gaps above 0 count.

    def size(self, gaps: Array) -> Array:
        return np.asarray(np.linalg.norm(gaps.clip(0) if self.is_one_sided else gaps, self.order, axis=-1))

    def __call__(self, summaries: Summaries) -> Array:
        return self.size(self.gaps(summaries))


@frozen
class PerClass:
    """A metric that has a value for each class or, where one class is the positive, for that one."""

    of: Callable[[int, str], Compute]  # It takes the class's code and name.


@dataclass(frozen=True)
class Metric:
    name: str
    needs: type[Rows]
    better: Better
    limits: tuple[float, float]
    about: str
    compute: Compute | PerClass
    default: bool | type[Rows] = False  # A type makes it a default for that input alone.
    also_for: type[Rows] | None = None  # For this wider input, the metric is given only if asked for by name.
    streams: bool = True  # A metric streams if its summary stays small.
    is_sliceable: bool = True  # A sliceable metric can be worked out for many slices at once.
    ranks: bool = False  # A metric ranks if it compares the scores of different rows.
    averages_classes: bool = False  # Each class counts the same, however few rows it has.
    is_count: bool = False  # More of one count is had at the cost of another, so no model is best at it.
    remark: Callable[[Summaries], str | None] | None = None


def limits_of_difference(limits: tuple[float, float]) -> tuple[float, float]:
    return limits[0] - limits[1], limits[1] - limits[0]
