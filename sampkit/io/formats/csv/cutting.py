"""Cutting regular records into cells. The masks that checked them tell their borders, so nothing is parsed twice."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array, spans
from sampkit.core.arrow import as_series
from sampkit.io.formats.csv import bit_masks as bits
from sampkit.io.formats.csv.structure import QUOTE, Structure

_CELLS_AT_ONCE = 1 << 16  # So many stay in the cache, and a wide table does not cost calls for each column.


def cells_of(regular: Structure, width: int, columns: Sequence[int], is_kept: Array | None) -> list[pl.Series]:
    """The text of these columns, which are ascending. An empty cell is null, unless it has quotes."""
    ends = bits.positions_of(regular.borders, np.int32).reshape(-1, width)
    row_starts = np.append(0, ends[:-1, -1] + 1)[: len(ends)]
    if is_kept is not None:
        ends, row_starts = ends.compress(is_kept, axis=0), row_starts.compress(is_kept)
    rows, found = len(ends), []
    has_escapes = regular.has_quotes and regular.escaped_quotes().any()
    for first, last in spans(len(columns), max(1, _CELLS_AT_ONCE // max(rows, 1))):
        bounds = _bounds(row_starts, ends, columns[first:last])
        starts, stops = bounds[..., 0], bounds[..., 1]
        is_filled = starts < stops
        is_quoted = regular.text.take(starts) == QUOTE if regular.has_quotes else np.False_
        if is_quoted.any():
            starts += is_quoted
            stops -= is_quoted
        cells = _column_after_column(regular.data, bounds, is_filled)
        if has_escapes and is_quoted.any():
            cells = cells.str.replace_all('""', '"', literal=True)
        found += [cells.slice(place * rows, rows) for place in range(last - first)]
    return found


def _bounds(row_starts: Array, ends: Array, columns: Sequence[int]) -> Array:
    """By row and column, where a cell starts and stops. `ends` has the separator or line end after every cell."""
    bounds = np.empty((len(ends), len(columns), 2), np.int32)
    bounds[..., 1] = ends[:, columns]
    bounds[..., 0] = ends[:, np.subtract(columns, 1)] + 1
    if columns[0] == 0:
        bounds[:, 0, 0] = row_starts
    return bounds


def _column_after_column(data: bytes, bounds: Array, is_filled: Array) -> pl.Series:
    """As Arrow offsets, the bounds give the cells and the gaps between them in turn, so every other one is taken."""
    rows, columns = is_filled.shape
    if not rows:
        return pl.Series(dtype=pl.String)
    stretches = pa.Array.from_buffers(pa.string(), bounds.size - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)])
    places = np.add.outer(2 * np.arange(columns), np.arange(0, bounds.size, 2 * columns))
    validity = None if is_filled.all() else pa.py_buffer(np.packbits(is_filled.T, bitorder="little"))
    return as_series(stretches.take(pa.Array.from_buffers(pa.int64(), places.size, [validity, pa.py_buffer(places)])))
