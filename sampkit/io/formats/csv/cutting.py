"""Cutting checked records into cells. The masks that checked them tell their borders, so nothing is parsed twice."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array, spans
from sampkit.core.arrow import as_series
from sampkit.io.formats.csv.structure import QUOTE
from sampkit.io.formats.csv.tidying import Tidying

_CELLS_AT_ONCE = 1 << 16  # So many stay in the cache, and a wide table does not cost calls for each column.


def cells_of(found: Tidying, width: int, columns: Sequence[int], is_kept: Array) -> list[pl.Series]:
    """The text of these columns, which are ascending. An empty cell is null, unless it has quotes."""
    ends, text = found.cell_ends(width), found.structure
    above = found.ends_above(ends) if columns[0] == 0 else None
    if not is_kept.all():
        ends, above = ends.compress(is_kept, axis=0), None if above is None else above.compress(is_kept)
    rows, pieces = len(ends), []
    if not rows:
        return [pl.Series(dtype=pl.String) for _ in columns]
    for first, last in spans(len(columns), max(1, _CELLS_AT_ONCE // rows)):
        # A cell lies between its own end and that of the cell before it.
        bounds = ends.take(np.add.outer(columns[first:last], [-1, 0]), axis=1)
        if above is not None and not first:
            bounds[:, 0, 0] = above
        bounds[..., 0] += 1
        cells = _column_after_column(pa.py_buffer(text.data), bounds, bounds[..., 0] < bounds[..., 1])
        stack = _unquoted(cells) if text.has_quotes else as_series(cells)
        pieces += [stack.slice(place * rows, rows) for place in range(last - first)]
    return pieces


def _column_after_column(data: pa.Buffer, bounds: Array, is_filled: Array) -> pa.Array:
    """`bounds` has, by row and column, where a cell starts and stops.

    As Arrow offsets, they give the cells and the gaps between them in turn, so every other one is taken.
    """
    stretches = pa.Array.from_buffers(pa.string(), bounds.size - 1, [None, pa.py_buffer(bounds), data])
    step = 2 * is_filled.shape[1]
    places = np.add.outer(np.arange(0, step, 2), np.arange(0, bounds.size, step))
    validity = None if is_filled.all() else pa.py_buffer(np.packbits(is_filled.T, bitorder="little"))
    return stretches.take(pa.Array.from_buffers(pa.int64(), places.size, [validity, pa.py_buffer(places)]))


def _unquoted(cells: pa.Array) -> pl.Series:
    offsets = np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1)
    is_quote = np.frombuffer(cells.buffers()[2] or b"", np.uint8, offsets[-1]) == QUOTE
    if not (quotes := np.count_nonzero(is_quote)):
        return as_series(cells)
    is_filled = offsets[:-1] < offsets[1:]
    is_quoted = is_quote.take(offsets[:-1], mode="clip") & is_filled
    bounds = np.column_stack([offsets[:-1] + is_quoted, offsets[1:] - is_quoted])
    text = as_series(_column_after_column(cells.buffers()[2], bounds, is_filled[:, None]))
    if quotes == 2 * np.count_nonzero(is_quoted):
        return text
    return text.str.replace_all('""', '"', literal=True).zip_with(pl.Series(is_quoted), text)  # Bare quotes stay.
