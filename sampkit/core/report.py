"""What a reporting command produces, before it has a format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from sampkit.core.arrays import Array


@dataclass
class Figure:
    """One row of a report. An undefined value is None, with the reason among the notes."""

    model: str | None
    metric: str
    value: float | None
    n: int
    label: str | None = None  # the `class` column
    notes: list[str] = field(default_factory=list)
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    by: tuple[str | None, ...] = ()
    better: int = 0  # 1 if higher is better, -1 if lower is

    def place(self) -> str:
        slices = ["(missing)" if value is None else value for value in self.by]
        return ", ".join(part for part in (*slices, self.model, self.label) if part)


@dataclass(frozen=True)
class Matrix:
    title: str
    classes: Sequence[str]
    counts: Array  # truth down, prediction across


@dataclass(frozen=True)
class Chart:
    """One panel of a plot. Each series is (x, y); in a histogram x holds the bin edges."""

    kind: Literal["lines", "steps", "marks", "points", "bars", "histogram"]
    title: str
    axes: tuple[str, str]
    series: Mapping[str, tuple[Array, Array]]
    guides: Mapping[str, tuple[Sequence[float], Sequence[float]]] = field(default_factory=dict)
    ticks: Sequence[str] = ()


@dataclass
class Report:
    """Single figures or, for curves and lift, a table."""

    by: Sequence[str] = ()
    figures: list[Figure] = field(default_factory=list)
    table: pl.DataFrame | None = None
    matrices: list[Matrix] = field(default_factory=list)
    charts: list[Chart | Matrix] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def frame(self) -> pl.DataFrame:
        if self.table is not None:
            return self.table
        schema = {
            **dict.fromkeys([*self.by, "model", "metric", "class"], pl.String),
            **dict.fromkeys(["value", "se", "lower", "upper"], pl.Float64),
            "n": pl.Int64,
            "note": pl.String,
        }
        rows = [
            (*f.by, f.model, f.metric, f.label, f.value, f.se, f.lower, f.upper, f.n, "; ".join(f.notes) or None)
            for f in self.figures
        ]
        return pl.DataFrame(rows, schema, orient="row")
