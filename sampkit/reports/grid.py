"""The estimates of very many slices, held as arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, spans
from sampkit.core.estimates import Estimate, Slice

_ROWS_A_FRAME = 1 << 17


class EstimateGrid(Sequence[Estimate]):
    """Each slice has the same figures. `blanks` has an estimate of each, which lacks its slice and value."""

    def __init__(self, slices: Sequence[Slice], sizes: Array, blanks: Sequence[Estimate]) -> None:
        self._slices, self._sizes, self.blanks = slices, sizes, blanks
        self._values = np.full((len(slices), len(blanks)), np.nan)
        self._note_of = np.zeros(self._values.shape, np.int32)
        self._notes: list[tuple[str, ...]] = [()]

    def set(self, figure: int, slices: Array | int, values: Array | float, notes: tuple[str, ...]) -> None:
        self._values[slices, figure] = values
        if notes:
            self._note_of[slices, figure] = len(self._notes)
            self._notes.append(notes)

    def __len__(self) -> int:
        return self._values.size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        row, figure = divmod(range(len(self))[index], len(self.blanks))
        blank, value, notes = self.blanks[figure], self._values.item(row, figure), self._note_of.item(row, figure)
        known = None if np.isnan(value) else value
        return replace(blank, value=known, n=int(self._sizes[row]), notes=self._notes[notes], by=self._slices[row])

    def of_metric(self, metric: str) -> list[Estimate]:
        figures = [place for place, blank in enumerate(self.blanks) if blank.metric.lower() == metric.lower()]
        return [self[row * len(self.blanks) + figure] for row in range(len(self._slices)) for figure in figures]

    def frames(self, of_blanks: pl.DataFrame, by: Sequence[str]) -> Iterator[pl.DataFrame]:
        """The rows of the report, some at a time. `of_blanks` has those of the blanks."""
        keys = pl.DataFrame(self._slices, dict.fromkeys(by, pl.String), orient="row")
        notes = pl.Series(["; ".join(each) or None for each in self._notes], dtype=pl.String)
        for start, stop in spans(len(self), _ROWS_A_FRAME):
            rows, figures = np.divmod(np.arange(start, stop), len(self.blanks))
            yield (
                keys[rows]
                .hstack(of_blanks[figures])
                .with_columns(
                    value=pl.Series(self._values[rows, figures], nan_to_null=True),
                    n=self._sizes[rows],
                    note=notes.gather(self._note_of[rows, figures]),
                )
            )


def of_metric(estimates: Sequence[Estimate], metric: str) -> list[Estimate]:
    if isinstance(estimates, EstimateGrid):
        return estimates.of_metric(metric)
    return [each for each in estimates if each.metric.lower() == metric.lower()]
