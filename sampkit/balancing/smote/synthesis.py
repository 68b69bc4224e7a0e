"""Making SMOTE's new rows: each column interpolated, borrowed from a neighbour, or left empty."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.balancing.smote.feature_roles import HeldColumns
from sampkit.balancing.smote.neighbours import Points
from sampkit.balancing.smote.recipes import Growth, Recipes, between
from sampkit.balancing.smote.scales import cells_at
from sampkit.core.arrays import Array
from sampkit.core.arrow import take
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.io.blocks import Block
from sampkit.io.formats.interface import Encoder
from sampkit.io.formats.typed import TypedEncoder

_CELLS_A_BATCH = 1 << 19


# A batch has the class's places among the held rows, its recipes, and the first new row's number.
Batch = tuple[Array, Recipes, int]


@frozen
class Synthesis:
    columns: HeldColumns
    growths: Sequence[Growth]
    mark: bool
    kept: Array | None = None  # These new rows are left after cleaning.
    chosen: Sequence[int] | None = None  # These columns are written, if not all are.

    def only(self, columns: Sequence[int]) -> "Synthesis":
        return replace(self, chosen=columns)

    @property
    def _written(self) -> Sequence[int]:
        return range(len(self.columns.dataset.names)) if self.chosen is None else self.chosen

    @property
    def empty_columns(self) -> list[int]:
        used = {self.columns.target, *self.columns.scales, *self.columns.categories}
        return [place for place, column in enumerate(self._written) if column not in used]

    def batches(self, encoder: Encoder, prefix: str) -> Iterator[tuple[pa.Table, Array]]:
        dataset, held = self.columns.dataset, self.columns.held
        originals = None
        if isinstance(encoder, TypedEncoder):  # Borrowed values keep their exact type.
            written = dataset if self.chosen is None else dataset.only(self.chosen)
            originals = pa.concat_tables(written.map(partial(_pick, encoder, held), None)).combine_chunks()
        numbers = dataset.row_numbers()[held] if self.mark else None
        return ordered_map(partial(self._make, encoder, originals, numbers, prefix), self._recipes())

    def _recipes(self) -> Iterator[Batch]:
        size, start = max(1, _CELLS_A_BATCH // len(self.columns.dataset.names)), 0
        for growth in self.growths:
            for recipes in growth.recipes(size):
                yield growth.rows, recipes, start
                start += len(recipes.base)

    def points(self) -> Iterator[tuple[Points, Array]]:
        """Batches of new rows as distances see them, each with the places of its bases among the held rows."""
        for rows, recipes, _ in self._recipes():
            base, neighbour = rows[recipes.base], rows[recipes.neighbour()]
            numbers = self.columns.points(base).numbers
            for index, (column, scale) in enumerate(self.columns.scales.items()):
                steps, as_base = self._interpolated(column, recipes, base, neighbour)
                numbers[:, index] = np.where(as_base, numbers[:, index], steps * scale.step)
            yield Points(numbers, self.columns.points(rows[recipes.neighbour("donor")]).categories), base

    def _interpolated(self, column: int, recipes: Recipes, base: Array, neighbour: Array) -> tuple[Array, Array]:
        """In steps, and where the base's own cell stays."""
        scale = self.columns.scales[column]
        start, end = scale.steps[base], scale.steps[neighbour]
        dither = recipes.uniform(f"rounding/{column}") if scale.dithered else 0.5
        return between(start, end, recipes.fractions, dither), (start == end) | np.isnan(start + end)

    def _make(
        self,
        encoder: Encoder,
        originals: pa.Table | None,
        numbers: Array | None,
        prefix: str,
        batch: Batch,
    ) -> tuple[pa.Table, Array]:
        columns, (rows, recipes, start) = self.columns, batch
        base, neighbour = rows[recipes.base], rows[recipes.neighbour()]

        def borrow(column: int, donors: Array) -> pl.Series | pa.ChunkedArray:
            if originals is None or column not in self._written:
                return columns.cells[column][donors]
            return take(originals.select([self._written.index(column)]), donors)[0]

        cells = [pl.repeat(None, len(base), dtype=pl.String, eager=True)] * len(columns.dataset.names)
        cells[columns.target] = borrow(columns.target, base)
        donor = rows[recipes.neighbour("donor")]  # One donor gives all categories, so their combination exists.
        for column in columns.categories:
            cells[column] = borrow(column, donor)
        between_ends = [self._interpolated(column, recipes, base, neighbour) for column in columns.scales]
        made_cells = cells_at(list(columns.scales.values()), [steps for steps, _ in between_ends])
        for (column, scale), (_, as_base), new in zip(columns.scales.items(), between_ends, made_cells):
            if scale.form is None:
                cells[column] = borrow(column, np.where(as_base | (recipes.fractions < 0.5), base, neighbour))
                continue
            kept = np.flatnonzero(as_base)
            own, new = columns.cells[column][base[kept]], new.cast(columns.cells[column].dtype)
            cells[column] = new.scatter(kept, own) if len(kept) else new
        marks = {}
        if numbers is not None:
            marks[prefix + "origin"] = pl.repeat("synthetic", len(base), eager=True)
            marks[prefix + "source_row"] = pl.Series(numbers[base])
        made, sources = encoder.from_cells([cells[column] for column in self._written], marks), columns.held[base]
        if self.kept is None:
            return made, sources
        left = np.flatnonzero(self.kept[start : start + len(base)])
        return take(made, left), sources[left]


def _pick(encoder: Encoder, held: Array, block: Block) -> pa.Table:
    return encoder.picker(block)(block.among(held), {})
