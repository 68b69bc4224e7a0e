"""Making SMOTE's new rows: each column interpolated, borrowed from a neighbour, or left empty."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.balancing.smote.columns import HeldColumns, held_in
from sampkit.balancing.smote.recipes import Recipes, between, count_uses, find_neighbours
from sampkit.core.arrays import Array, members, spans
from sampkit.core.draws import Draws
from sampkit.core.errors import counted, quoted
from sampkit.core.executor import ordered_map
from sampkit.core.labels import Labels
from sampkit.core.log import note
from sampkit.io.arrow import take
from sampkit.io.blocks import Block
from sampkit.io.formats.interface import Encoder
from sampkit.io.formats.typed import TypedEncoder
from sampkit.io.values import as_labels

_CELLS_A_BATCH = 1 << 19


@dataclass(frozen=True)
class Synthesis:
    columns: HeldColumns
    classes: Labels
    wanted: Array  # new rows by class
    neighbours: int
    scale: bool
    mark: bool
    draws: Draws

    @property
    def empty_columns(self) -> list[int]:
        used = {self.columns.target, *self.columns.scales, *self.columns.categories}
        return [column for column in range(len(self.columns.dataset.names)) if column not in used]

    def batches(self, encoder: Encoder, prefix: str) -> Iterator[tuple[pa.Table, Array]]:
        dataset, held = self.columns.dataset, self.columns.held
        originals = None
        if isinstance(encoder, TypedEncoder):  # borrowed values keep their exact type
            originals = pa.concat_tables(dataset.map(partial(_pick, encoder, held), None)).combine_chunks()
        numbers = dataset.row_numbers()[held] if self.mark else None
        return ordered_map(partial(self._make, encoder, originals, numbers, prefix), self._recipes())

    def _recipes(self) -> Iterator[tuple[Array, Recipes]]:
        """Batches of recipes, each with the places of its class's rows among the held ones."""
        columns, dataset = self.columns, self.columns.dataset
        labels = [as_labels(columns.text[column], dataset.spelling) for column in columns.categories]
        rows_by_class = members(self.classes.codes[columns.held], len(self.classes))
        for code in np.flatnonzero(self.wanted).tolist():
            rows, draws = rows_by_class[code], self.draws / "smote" / code
            k = min(self.neighbours, len(rows) - 1)
            if k < self.neighbours:
                name = quoted(self.classes.names[code])
                note(f"class {name} has {counted(len(rows), 'row')}: neighbours lowered to {k}")
            numbers = [scale.values[rows] for scale in columns.scales.values()]
            categories = [label.gather(rows).rank("dense").fill_null(0).to_numpy() for label in labels]
            neighbours = find_neighbours(numbers, categories, k, self.scale, len(rows))
            ends = np.cumsum(count_uses(len(rows), int(self.wanted[code]), draws / "base"))
            for start, stop in spans(int(ends[-1]), max(1, _CELLS_A_BATCH // len(dataset.names))):
                yield rows, Recipes(np.searchsorted(ends, np.arange(start, stop), "right"), neighbours, start, draws)

    def _make(
        self,
        encoder: Encoder,
        originals: pa.Table | None,
        numbers: Array | None,
        prefix: str,
        batch: tuple[Array, Recipes],
    ) -> tuple[pa.Table, Array]:
        columns, (rows, recipes) = self.columns, batch
        base, neighbour, fraction = rows[recipes.base], rows[recipes.neighbour()], recipes.uniform("fraction")

        def borrow(column: int, donors: Array) -> pl.Series | pa.ChunkedArray:
            if originals is None:
                return columns.text[column].gather(donors)
            return take(originals.select([column]), donors)[0]

        cells = [pl.repeat(None, len(base), dtype=pl.String, eager=True)] * len(columns.dataset.names)
        cells[columns.target] = borrow(columns.target, base)
        donor = rows[recipes.neighbour("donor")]  # one for all categories, so that their combination exists
        for column in columns.categories:
            cells[column] = borrow(column, donor)
        for column, scale in columns.scales.items():
            start, end = scale.steps[base], scale.steps[neighbour]
            as_base = (start == end) | np.isnan(start + end)
            if scale.spell is None:
                cells[column] = borrow(column, np.where(as_base | (fraction < 0.5), base, neighbour))
                continue
            dither = recipes.uniform(f"rounding/{column}") if scale.dithered else 0.5
            text, kept = scale.spell(between(start, end, fraction, dither)), np.flatnonzero(as_base)
            cells[column] = text.scatter(kept, columns.text[column].gather(base[kept])) if len(kept) else text
        marks = {}
        if numbers is not None:
            marks[prefix + "origin"] = pl.repeat("synthetic", len(base), eager=True)
            marks[prefix + "source_row"] = pl.Series(numbers[base])
        return encoder.from_cells(cells, marks), columns.held[base]


def _pick(encoder: Encoder, held: Array, block: Block) -> pa.Table:
    return encoder.picker(block)(held_in(held, block), {})
