"""What a report holds, before it is laid out in any format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

import polars as pl

from sampkit.core.estimates import Estimate
from sampkit.reports.charts import Chart, Matrix
from sampkit.reports.gates import Verdict
from sampkit.reports.grid import EstimateGrid, of_metric

ESTIMATE_COLUMNS = ("model", "metric", "class", "value", "se", "lower", "upper", "n", "note")


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    by: Sequence[str] = ()
    estimates: Sequence[Estimate] = ()
    table: pl.DataFrame | None = None
    matrices: Sequence[Matrix] = ()
    charts: Sequence[Chart | Matrix] = ()
    verdicts: Sequence[Verdict] = ()
    # The `class` of these metrics is a column, and columns are ranked by the first of them that they have.
    column_metrics: Sequence[str] = ()
    caveat: str = ""  # The caveat says what passing does not show.
    summary: str = ""
    omissions: Sequence[Estimate] = ()  # They say what was left out, and follow the estimates.
    command: str = ""  # This command made the findings.

    @property
    def failures(self) -> list[str]:
        """What did not hold, in words."""
        return [failure for verdict in self.verdicts for failure in verdict.failures]

    @property
    def passed(self) -> bool:
        """Whether every rule and check held."""
        return not self.failures

    def __bool__(self) -> bool:
        """The same as `passed`, so that `assert report` cannot pass a failed gate."""
        return self.passed

    @property
    def frame(self) -> pl.DataFrame:
        """The rows of the CSV report."""
        return pl.concat(self.frames()) if self.table is None else self.table

    def frames(self) -> Iterator[pl.DataFrame]:
        """The same rows, some at a time."""
        if self.table is not None:
            return self.table.iter_slices(1 << 17) if self.table.height else iter([self.table])
        if isinstance(self.estimates, EstimateGrid):
            frames = self.estimates.frames(_frame_of(self.estimates.blanks, ()), self.by)
            return chain(frames, [_frame_of(self.omissions, self.by)] if self.omissions else [])
        return iter([_frame_of([*self.estimates, *self.omissions], self.by)])

    def figures_of(self, metric: str) -> list[Estimate]:
        return [*of_metric(self.estimates, metric), *of_metric(self.omissions, metric)]


def _frame_of(estimates: Sequence[Estimate], by: Sequence[str]) -> pl.DataFrame:
    columns = {
        name: pl.Series([each.by[place] if each.by else None for each in estimates], dtype=pl.String)
        for place, name in enumerate(by)
    }
    for name in ESTIMATE_COLUMNS:
        kind = pl.String if name in ("model", "metric", "class", "note") else pl.Int64 if name == "n" else pl.Float64
        columns[name] = pl.Series(list(map(attrgetter("label" if name == "class" else name), estimates)), dtype=kind)
    return pl.DataFrame(columns)
