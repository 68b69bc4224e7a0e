"""What a report can show besides its figures, before it has a format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sampkit.core.arrays import Array


@dataclass(frozen=True)
class Matrix:
    title: str
    classes: Sequence[str]
    counts: Array  # truth down, prediction across


@dataclass(frozen=True)
class Chart:
    """One panel of a plot. Each series is (x, y); in a histogram x holds the bin edges."""

    kind: Literal["lines", "steps", "marks", "points", "bars", "histogram", "intervals"]
    title: str
    axes: tuple[str, str]
    series: Mapping[str, tuple[Array, Array]]
    guides: Mapping[str, tuple[Sequence[float], Sequence[float]]] = field(default_factory=dict)
    ticks: Sequence[str] = ()
    bounds: Mapping[str, tuple[Array, Array]] = field(
        default_factory=dict
    )  # of a series: of x in "intervals", else of y
