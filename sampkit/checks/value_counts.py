"""The rows at each distinct value of some columns. All columns go end to end, so a wide table costs only its cells."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_labels, plain_moments, value_of

_KEYS = ("column", "slice", "text")


def count_values(dataset: Dataset, columns: Sequence[int], slices: Array | None) -> pl.DataFrame:
    """Gives column (a place among `columns`), slice, text, label, number and rows. `slices` has each row's."""
    parts: list[pl.DataFrame] = []
    for part in dataset.map(partial(_of_block, columns, slices), columns):
        parts.append(part)
        if sum(map(len, parts[1:])) > max(len(parts[0]), 1 << 20):
            parts = [_merged(parts)]
    counts = _merged(parts)
    label = plain_moments(as_labels(counts["text"], dataset.spelling))
    number = value_of(label)
    return counts.with_columns(label=label, number=pl.when(number.is_finite()).then(number + 0.0))


def _of_block(columns: Sequence[int], slices: Array | None, block: Block) -> pl.DataFrame:
    own = np.zeros(block.rows) if slices is None else slices[block.start : block.stop]
    cells = {
        "column": np.repeat(np.arange(len(columns), dtype=np.uint32), block.rows),
        "slice": np.tile(own.astype(np.uint32), len(columns)),
        "text": pl.concat(block.text(columns), rechunk=True),
    }
    return pl.DataFrame(cells).group_by(_KEYS).agg(rows=pl.len().cast(pl.Int64))


def _merged(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts).group_by(_KEYS).agg(pl.col("rows").sum())
