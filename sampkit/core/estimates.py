"""One figure of a report."""

import math
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from typing import SupportsFloat

from sampkit.core.errors import Error

Slice = tuple[str | None, ...]  # A slice has a value of each column that a report is sliced by.
DIFFERENCES = ("_diff", "_gap")  # A figure with such an ending is one figure less another.


class Better(Enum):
    HIGHER = 1
    LOWER = -1
    NEITHER = 0


@dataclass(frozen=True, slots=True, eq=False)
class Estimate:
    """One row of a report. What is undefined is None, with the reason among the notes.

    It compares, subtracts and formats as its value. An undefined one is NaN as a float, and refuses to be compared.

    >>> import sampkit
    >>> auc = sampkit.score("preds.csv", truth="churn", prob="new")["roc_auc"]
    >>> auc > 0.75, f"{auc:.2f}"
    (True, '0.78')
    """

    model: str | None
    metric: str
    value: float | None
    n: int
    label: str | None = None  # Reports show it in the `class` column.
    notes: tuple[str, ...] = ()
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    by: Slice = ()
    better: Better = Better.NEITHER
    brief: str | None = field(default=None, repr=False)  # A threshold may have a shorter form that flags the same rows.

    @property
    def note(self) -> str | None:
        return "; ".join(self.notes) or None

    @property
    def why_no_interval(self) -> list[str]:
        """The notes such as "no interval: ..." and "no upper bound: ..."."""
        return [note for note in self.notes if note.startswith("no ")]

    def noted(self, *notes: str) -> "Estimate":
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def __float__(self) -> float:
        return math.nan if self.value is None else float(self.value)

    def __format__(self, form: str) -> str:
        return format(float(self), form)

    def __str__(self) -> str:
        return str(float(self))

    def __round__(self, digits: int = 0) -> float:
        return round(float(self), digits)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Estimate):
            return all(getattr(self, each.name) == getattr(other, each.name) for each in fields(self))
        return (_defined(self) if isinstance(other, int | float) else float(self)) == other

    def __hash__(self) -> int:
        """By its place in a report, since thousands of figures may share one value."""
        return hash((self.model, self.metric, self.label, self.by))

    def __lt__(self, other: SupportsFloat) -> bool:
        return _defined(self) < _defined(other)

    def __le__(self, other: SupportsFloat) -> bool:
        return _defined(self) <= _defined(other)

    def __gt__(self, other: SupportsFloat) -> bool:
        return _defined(self) > _defined(other)

    def __ge__(self, other: SupportsFloat) -> bool:
        return _defined(self) >= _defined(other)

    def __sub__(self, other: SupportsFloat) -> float:
        return _defined(self) - _defined(other)

    def __rsub__(self, other: SupportsFloat) -> float:
        return _defined(other) - _defined(self)


def _defined(number: SupportsFloat) -> float:
    """NaN would fail every comparison, so `if figure < limit: stop()` would let an undefined figure pass."""
    if isinstance(number, Estimate) and number.value is None:
        raise Error(f"{number.metric} has no value to compare: {number.note}.")
    return float(number)
