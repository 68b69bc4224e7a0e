"""One column against its reference: the figures, and the picture."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import MISSING_LABEL, listed
from sampkit.core.estimates import Estimate, Slice
from sampkit.core.labels import FEW
from sampkit.evaluation.estimation import estimate
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.methods import with_drift_interval
from sampkit.metrics.catalog import measures_of
from sampkit.metrics.drift import KS, PSI, TVD, distributions
from sampkit.metrics.models import Model, Subset
from sampkit.reports.charts import Chart

_MOST_BARS = 15


@dataclass(frozen=True)
class Comparison:
    """One column's rows per distinct value, in the reference and in another table. Missing is the last value."""

    column: str
    tables: tuple[str, str]
    values: pl.Series
    numbers: Array | None  # the values, ascending, if they are numbers
    reference: Array
    other: Array
    stray: str | None = None  # what makes labels of a column that holds only numbers in the reference

    by: Slice = ()

    def estimates(self, confidence: Confidence | None, draws: Draws) -> list[Estimate]:
        rows, counts = distributions(self.reference, self.other, self.numbers is not None)
        models = [Model(self.tables[1], (rows,))]
        subset = Subset.of(models, counts, slice(None))
        measures = measures_of(models, [TVD if self.numbers is None else KS, PSI])
        size = int(self.other.sum())
        estimates = [replace(estimate(each, [subset], self.by, size), label=self.column) for each in measures]
        if confidence:
            estimates = [with_drift_interval(*pair, subset, confidence, draws) for pair in zip(estimates, measures)]
        return [*estimates, *(self._share(*fault, confidence) for fault in self._faults())]

    def _faults(self) -> Iterator[tuple[str, Array]]:
        """The values that each figure of a broken feed counts."""
        is_known = np.arange(len(self.other)) < len(self.values)
        yield "missing_rate", ~is_known
        seen = np.flatnonzero(self.reference[:-1])
        are_codes = self.numbers is not None and len(seen) <= FEW and not (self.numbers[seen] % 1).any()
        if self.numbers is None or are_codes:
            yield "unseen", is_known & (self.reference == 0)
        if self.numbers is not None:
            is_outside = is_known.copy()
            is_outside[seen.min(initial=len(is_known)) : seen.max(initial=0) + 1] = False
            yield "out_of_range", is_outside

    def _share(self, metric: str, which: Array, confidence: Confidence | None) -> Estimate:
        hits, size = int(self.other[which].sum()), int(self.other.sum())
        found = Estimate(self.tables[1], metric, hits / size, size, self.column, by=self.by)
        if hits and metric == "missing_rate":
            found = found.noted(f"{self.reference[-1] / self.reference.sum():.1%} in the reference")
        elif hits:
            commonest = np.argsort(-self.other * which, kind="stable")[: min(3, np.count_nonzero(self.other[which]))]
            found = found.noted(f"such as {listed(self.values.gather(commonest).to_list())}")
        if not confidence:
            return found
        from sampkit.intervals.exact import clopper_pearson

        lower, upper = clopper_pearson(hits, size, confidence.level)
        return replace(found, lower=lower, upper=upper, se=math.sqrt(hits * (size - hits) / size**3))

    def chart(self, title: str) -> Chart:
        counts, axes = dict(zip(self.tables, (self.reference, self.other))), (self.column, "share of rows")
        if self.numbers is not None and len(self.numbers) > _MOST_BARS:
            edges = np.histogram_bin_edges(self.numbers, 20)
            middles = (edges[:-1] + edges[1:]) / 2
            series = {
                table: (middles, np.histogram(self.numbers, edges, weights=rows[:-1])[0] / rows.sum())
                for table, rows in counts.items()
            }
            return Chart("bars", title, axes, series)
        both = self.reference + self.other
        kept = np.sort(np.argsort(-both, kind="stable")[: min(_MOST_BARS, np.count_nonzero(both))])
        bars = {table: (np.arange(len(kept)), rows[kept] / rows.sum()) for table, rows in counts.items()}
        ticks = [self.values[int(index)] if index < len(self.values) else MISSING_LABEL for index in kept]
        return Chart("bars", title, axes, bars, ticks=ticks)
