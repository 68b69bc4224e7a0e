"""Labels that are long texts, such as prompts. Each is held as its start and a hash, but keeps its place in order."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.core.arrays import Array
from sampkit.core.arrow import copied
from sampkit.core.labels import Labels
from sampkit.core.text import as_text
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_labels
from sampkit.parsing.spelling import Spelling

_KEPT = 300  # A long label keeps this many characters.
_CHARACTERS_A_PASS = 1 << 25


class GroupField(LabelField):
    def tidied(self, cells: pl.Series) -> pl.Series:
        cells = as_text(cells) if cells.dtype == pl.Enum else cells
        # Normalising a text makes it at most three times as long.
        if cells.dtype != pl.String or not len(long := (cells.str.len_bytes() > _KEPT // 3).arg_true()):
            return cells
        label = pl.col("label")
        abridged = pl.concat_str(label.str.head(_KEPT), pl.lit("~"), label.hash(1), pl.lit("~"), label.hash(2))
        labels = as_labels(cells.gather(long), self.spelling).to_frame("label")
        short = labels.select(pl.when(label.str.len_chars() > _KEPT).then(abridged).otherwise(label)).to_series()
        return cells.clone().scatter(long, short)


def in_order_of_whole_texts(found: LabelColumns) -> Labels:
    """Codes follow the order of the labels, and seeded rows follow the codes."""
    each = [_ordered(found.dataset, column, labels) for column, labels in zip(found.columns, found.each)]
    return replace(found, each=each).labels


def _ordered(dataset: Dataset, column: int, labels: Labels) -> Labels:
    """Labels with the same start are read again, a stretch at a time, until they differ."""
    if labels.values.dtype != pl.String:
        return labels
    is_long = (labels.names.str.len_chars() > _KEPT).fill_null(False).to_numpy()
    if not is_long.any():
        return labels
    rank = pl.DataFrame({"start": labels.names.str.head(_KEPT), "is_long": is_long}).to_struct().rle_id().to_numpy()
    first_rows, offset = np.unique(labels.codes, return_index=True)[1], _KEPT
    while len(tied := np.flatnonzero(np.bincount(rank)[rank] > 1)):
        tied, size = tied[np.argsort(first_rows[tied])], max(_CHARACTERS_A_PASS // len(tied), 16)
        read = partial(_stretches, column, first_rows[tied], offset, size, dataset.spelling)
        stretch = np.zeros(len(rank), np.int64)
        stretch[tied] = pl.concat(dataset.map(read, [column])).rank("dense").to_numpy()
        rank, offset = np.unique(rank * np.int64(len(rank) + 1) + stretch, return_inverse=True)[1], offset + size
    return labels.recoded(rank, labels.names.gather(np.argsort(rank)))


def _stretches(column: int, rows: Array, offset: int, size: int, spelling: Spelling, block: Block) -> pl.Series:
    return copied(as_labels(block.text([column])[0].gather(block.among(rows)), spelling).str.slice(offset, size))
