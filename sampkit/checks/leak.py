"""One kind of leak into one part: its figure, and the way to its rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.estimates import Estimate
from sampkit.core.frozen import frozen
from sampkit.io.table import Dataset

_COLUMNS = {"file": pl.String, "row": pl.Int64, "metric": pl.String, "earlier_file": pl.String, "earlier_row": pl.Int64}


@frozen
class LeakedRows:
    rows: Array  # They are the later part's.
    sources: Array  # For each, it has the place of an earlier part, or -1.
    twins: Array  # For each, it has a row of that part.
    culprits: Array  # These rows of the first part must go for the leak from there to end.


@frozen
class Leak:
    estimate: Estimate
    part: Dataset
    earlier: Sequence[Dataset]
    trace: Callable[[], LeakedRows]

    def noted(self, *notes: str) -> "Leak":
        return replace(self, estimate=self.estimate.noted(*notes))

    def listing(self) -> pl.DataFrame:
        found = self.trace()
        numbers = np.zeros(len(found.rows), np.int64)
        for place, source in enumerate(self.earlier):
            numbers[found.sources == place] = source.row_numbers()[found.twins[found.sources == place]]
        sources = pl.Series(found.sources).set(pl.Series(found.sources < 0), None)
        names = pl.Series([each.name for each in self.earlier], dtype=pl.String).gather(sources)
        cells = [
            self.part.name,
            self.part.row_numbers()[found.rows],
            self.estimate.metric,
            names,
            pl.Series(numbers).set(sources.is_null(), None),
        ]
        return pl.DataFrame(dict(zip(_COLUMNS, cells)), _COLUMNS)

    def culprits(self) -> Array:
        """Their row numbers in the first part."""
        return self.earlier[0].numbers_of(self.trace().culprits)


def listing_of(leaks: Sequence[Leak]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=_COLUMNS), *(each.listing() for each in leaks if each.estimate.value)])
