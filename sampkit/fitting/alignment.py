"""Input columns that a model gives back beside its predictions. They show which row each prediction is for."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.assignments import Assignment
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.plans import chosen_rows
from sampkit.core.text import as_text
from sampkit.io.blocks import Block
from sampkit.io.cells import has_text
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_numbers
from sampkit.parsing.value_hashes import value_hashes


def in_order_asked(
    frame: pl.DataFrame, dataset: Dataset, asked: Sequence[Assignment], keep_echoes: bool
) -> pl.DataFrame:
    """The predictions, put in the order of the rows by their echoes if they have any, or else checked against them."""
    echoed = {name: found[0] for name in frame.columns if len(found := dataset.matches(name)) == 1}
    if not echoed:
        return frame
    schema = dataset.schema
    comparable = [name for name, column in echoed.items() if _has_text(frame[name], schema, column)]
    ours = dict(zip(comparable, _cells(dataset, asked, [echoed[name] for name in comparable])))
    hashes = {
        name: [value_hashes(as_text(cells), dataset.spelling) for cells in (ours[name], frame[name])] for name in ours
    }
    same_values = [name for name, (left, right) in hashes.items() if np.array_equal(np.sort(left), np.sort(right))]
    if not all(np.array_equal(hashes[name][0], hashes[name][1]) for name in same_values):
        frame = frame[_order([hashes[name] for name in same_values], same_values)]
    others = [name for name in ours if name not in same_values and not _close(ours[name], frame[name], dataset)]
    predictions = [name for name in frame.columns if name not in echoed]
    if others and predictions:
        raise Error(
            f"its column {quoted(others[0])} differs from the input's. If it is a prediction, rename it; else the "
            "model has changed or mixed up its rows."
        )
    # If only columns of the input came back, the predictions are among them, and need a prefix.
    return frame if keep_echoes or not predictions else pl.DataFrame([frame[name] for name in predictions])


def _has_text(returned: pl.Series, schema: Sequence[object] | None, column: int) -> bool:
    is_plain = not returned.dtype.is_nested() and returned.dtype not in (pl.Binary, pl.Duration)
    return is_plain and (schema is None or column >= len(schema) or has_text(schema[column]))


def _cells(dataset: Dataset, asked: Sequence[Assignment], columns: Sequence[int]) -> list[pl.Series]:
    blocks = [cells for rows in asked for cells in dataset.map(partial(_cells_of_block, rows, columns), columns)]
    return [pl.concat(parts) for parts in zip(*blocks)]


def _cells_of_block(rows: Assignment, columns: Sequence[int], block: Block) -> list[pl.Series]:
    chosen = chosen_rows(rows, block.start, block.stop) - block.start
    return [as_text(cells[chosen]) for cells in block.cells(columns)]


def _order(hashes: Sequence[Sequence[Array]], names: Sequence[str]) -> Array:
    """For each held-out row, the returned row with the same echoes."""
    ours, theirs = (np.array(side) for side in zip(*hashes))
    our_order, their_order = np.lexsort(ours), np.lexsort(theirs)
    ours, theirs = ours[:, our_order], theirs[:, their_order]
    if not np.array_equal(ours, theirs) or not (ours[:, 1:] != ours[:, :-1]).any(axis=0).all():
        raise Error(
            f"its rows are in another order than the held-out rows, and {listed(names)} cannot tell them apart. "
            "Keep their order, or give back a column that identifies a row."
        )
    return np.asarray(their_order[np.argsort(our_order)])


def _close(ours: pl.Series, theirs: pl.Series, dataset: Dataset) -> bool:
    """A program may print fractions with fewer digits than it read. Rounding keeps their order."""
    left, right = (as_numbers(cells, dataset.spelling).to_numpy() for cells in (ours, theirs))
    if (np.diff(right[np.lexsort((right, left))]) < 0).any():
        return False
    return bool(np.nansum(left % 1)) and np.allclose(left, right, rtol=1e-6, atol=0, equal_nan=True)
