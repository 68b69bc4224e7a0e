"""What only a Parquet file's data can tell: how large its rows are once decoded, and how fine its old timestamps."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pyarrow as pa

from sampkit.core.arrow import as_numpy, value_bytes
from sampkit.core.errors import Error

Opener = Callable[..., AbstractContextManager[Any]]  # It gives a reader of the file, with these options.
_SHORT_TEXT, _LONG_TEXT = 128, 4096  # Writers record no smallest and largest value beyond the latter.
_WINDOW = 512  # Rows are measured so many at a time.
_RUN_ROWS = 4096


def runs_of_groups(footer: Any, most_bytes: int) -> Iterator[tuple[range, int]]:
    """The row groups that have rows, with their number of rows. Small ones are read together."""
    first = rows = size = 0
    for group in range(footer.num_row_groups):
        about = footer.row_group(group)
        is_full = rows + about.num_rows > _RUN_ROWS or size + about.total_byte_size > most_bytes
        if rows and (is_full or about.num_rows > _WINDOW):
            yield range(first, group), rows
            rows = size = 0
        first = first if rows else group
        rows, size = rows + about.num_rows, size + about.total_byte_size
        if about.num_rows > _WINDOW:
            yield range(group, group + 1), rows
            rows = size = 0
    if rows:
        yield range(first, footer.num_row_groups), rows


def row_bytes(opened: Opener, footer: Any, group: int) -> int:
    """The footer gives the size of the encoded rows. A dictionary of long texts makes that far too small."""
    about = footer.row_group(group)
    columns = [about.column(place) for place in range(about.num_columns)]
    stated = max(about.total_byte_size, 4 * sum(column.num_values for column in columns)) // about.num_rows
    coded = [column.path_in_schema for column in columns if _may_grow(column)]
    if not coded or about.num_rows <= _WINDOW:
        return int(stated + 16 * sum(column.physical_type == "BYTE_ARRAY" for column in columns) or 1)
    with opened(read_dictionary=coded, buffer_size=1 << 16) as reader:
        batches = reader.iter_batches(_WINDOW, [group], coded, use_threads=False)
        first = next(batches)  # It brings the whole dictionaries.
        dictionaries = (leaf.dictionary for leaf in _leaves(first) if pa.types.is_dictionary(leaf.type))
        if all(np.max(value_bytes(texts), initial=0) <= _SHORT_TEXT for texts in dictionaries):
            return int(stated + _mean_bytes(first))
        return int(stated + max(_mean_bytes(first), max(map(_mean_bytes, batches), default=0)))


def holds_codes(column: Any) -> bool:
    """Spelt out, each text would take over 4 bytes. Arrow cannot read the delta encodings as a dictionary."""
    is_small = column.total_uncompressed_size < 4 * column.num_values
    return bool(column.has_dictionary_page and is_small and not _has_deltas(column))


def _has_deltas(column: Any) -> bool:
    return any(name.startswith("DELTA") for name in column.encodings)


def _may_grow(column: Any) -> bool:
    """Whether the footer leaves it open. If it does not, no byte of the column is fetched."""
    if (
        column.physical_type != "BYTE_ARRAY"
        or not column.has_dictionary_page
        or not column.num_values
        or _has_deltas(column)
    ):
        return False
    encoded, known = column.total_uncompressed_size / column.num_values, column.statistics
    longest = max(len(known.min_raw), len(known.max_raw)) if known and known.has_min_max else _LONG_TEXT
    if longest > _SHORT_TEXT:
        return bool(encoded < longest / 4)
    return bool(encoded < 8 and column.data_page_offset - column.dictionary_page_offset > 2000)


def _mean_bytes(batch: pa.RecordBatch) -> int:
    return int(np.mean(sum(value_bytes(column, decoded=True) for column in batch.columns)))


def _leaves(values: pa.RecordBatch | pa.Array) -> Iterator[pa.Array]:
    if isinstance(values, pa.RecordBatch):
        children = values.columns
    elif pa.types.is_nested(values.type):
        children = values.flatten() if pa.types.is_struct(values.type) else [values.values]
    else:
        yield values
        return
    for child in children:
        yield from _leaves(child)


def int96_unit(opened: Opener, columns: list[str], name: str) -> str:
    """INT96 has both the range of microseconds and the detail of nanoseconds; Arrow can give only one."""
    is_fine = is_far = False
    with opened(coerce_int96_timestamp_unit="us") as coarse, opened(coerce_int96_timestamp_unit="ns") as fine:
        for batches in zip(coarse.iter_batches(columns=columns), fine.iter_batches(columns=columns)):
            for leaves in zip(*map(_leaves, batches)):
                micros, nanos = (as_numpy(leaf.view(pa.int64())) for leaf in leaves)
                is_fine |= bool((micros * 1000 != nanos).any())  # Both overflow alike.
                is_far |= bool((np.abs(micros) >= 2**63 // 1000).any())
    if is_fine and is_far:
        raise Error(f"{name} has INT96 times with both nanoseconds and far dates. Write them as microseconds.")
    return "ns" if is_fine else "us"
