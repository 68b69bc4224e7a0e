"""Sorting many texts, a few bytes at a time. Polars takes ten times as long over ids that start alike."""

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, code_type
from sampkit.core.executor import gathered, in_spans
from sampkit.core.sorting import are_new

_FEW_TEXTS, _MOST_BYTES = 1 << 12, 80  # Polars sorts the few that are left, and those that differ only later.
_HANDFUL, _LENGTH_BITS = 100, 4
_VIEW = np.dtype([("length", "<u4"), ("head", ">u8"), ("rest", "<u4")])  # Arrow holds up to 12 bytes in a view.


def short_texts(text: pl.Series) -> Array:
    """The `length` of each, and its first 8 bytes as one number, `head`. Of texts over 12 bytes only 4 are true."""
    array = text.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    return np.frombuffer(array.buffers()[1] or b"", _VIEW, len(array), array.offset * _VIEW.itemsize)


def text_ranks(text: pl.Series) -> tuple[Array, Array]:
    """Each text's rank among the distinct ones, and a row that has each. Null comes last."""
    if len(text) <= _HANDFUL:
        return _ranks_of_a_handful(text.to_list())
    order, is_new = _in_order(text)
    examples = order.compress(is_new)
    ranks = np.empty(len(text), code_type(len(examples)))
    ranks[order] = np.cumsum(is_new, dtype=ranks.dtype) - 1
    return ranks, examples


def _ranks_of_a_handful(cells: list[str | None]) -> tuple[Array, Array]:
    """Python sorts these in less time than a few calls of Polars take."""
    first_rows = {cell: row for row, cell in reversed(list(enumerate(cells)))}
    labels = sorted(first_rows, key=lambda cell: (cell is None, cell))
    ranks = {label: rank for rank, label in enumerate(labels)}
    examples = np.array([first_rows[label] for label in labels], code_type(len(cells)))
    return np.array([ranks[cell] for cell in cells], code_type(len(labels))), examples


def _in_order(text: pl.Series) -> tuple[Array, Array]:
    """The rows in order, and marks on those that differ from the one before."""
    order = np.arange(len(text), dtype=code_type(len(text)))
    if text.has_nulls():
        order = order[np.argsort(text.is_null().to_numpy(), kind="stable")]
    is_new, tied = np.zeros(len(text), np.bool_), np.arange(text.count(), dtype=order.dtype)
    is_new[:1] = is_new[len(tied) : len(tied) + 1] = True
    if len(tied) > _FEW_TEXTS:
        data, depth = text.rechunk().cast(pl.Binary), _common_bytes(text)
        deepest = depth + _MOST_BYTES
        while len(tied) > _FEW_TEXTS and depth < deepest:
            tied, depth = _sort_further(data, depth, order, is_new, tied)
    rest = text[order[tied]]
    places = rest.arg_sort().to_numpy()
    order[tied] = order[tied][places]
    is_new[tied] = are_new(rest[places].rle_id().to_numpy())
    return order, is_new


def _common_bytes(text: pl.Series) -> int:
    """All start with at least so many of the same."""
    ends = zip(str(text.min()).encode(), str(text.max()).encode())
    return next((place for place, (least, most) in enumerate(ends) if least != most), 0)


def _sort_further(data: pl.Series, depth: int, order: Array, is_new: Array, tied: Array) -> tuple[Array, int]:
    """Sort each run of `tied` places by its next bytes. Returns those that are still open, and the new depth."""
    rows, runs = order.take(tied), np.cumsum(is_new.take(tied), dtype=order.dtype)
    width = (64 - _LENGTH_BITS - int(runs[-1]).bit_length()) // 8

    def keys_of(some: slice) -> Array:
        found = short_texts(data[rows[some]].bin.slice(depth, width))
        run_and_bytes = runs[some].astype(np.uint64) << 8 * width | found["head"] >> (64 - 8 * width)
        return np.asarray(run_and_bytes << _LENGTH_BITS | found["length"])

    keys = in_spans(keys_of, len(rows))
    places = np.argsort(keys)
    order[tied], keys = gathered(rows, places), gathered(keys, places)
    is_new[tied] = starts = are_new(keys)
    is_alone = starts & np.append(starts[1:], True)
    has_ended = keys.astype(np.uint8) % (1 << _LENGTH_BITS) < width
    return tied.compress(~(is_alone | has_ended)), depth + width
