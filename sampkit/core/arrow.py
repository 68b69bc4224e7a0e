"""Arrow operations that work for every type."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array

TEXT_TYPES = (pa.string(), pa.large_string())
_VIEW_BYTES = 16
_OFFSET_BYTES = {pa.string().id: 4, pa.binary().id: 4, pa.large_string().id: 8, pa.large_binary().id: 8}


def as_arrow_numbers(numbers: Array) -> pa.Array:
    """Handed a NumPy array, Arrow would import pandas, which doubles the start-up time."""
    return pa.Array.from_buffers(
        pa.int64(), len(numbers), [None, pa.py_buffer(np.ascontiguousarray(numbers, np.int64))]
    )


def as_binary(data: bytes | Array, offsets: Array) -> pa.Array:
    """The bytes between each offset and the next, without a copy."""
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def take(table: pa.Table, rows: Array) -> pa.Table:
    indices = as_arrow_numbers(rows)
    try:
        return table.take(indices)
    except pa.ArrowNotImplementedError:  # View types have no take kernel.
        plain = pa.schema([field.with_type(without_views(field.type)) for field in table.schema])
        return table.cast(plain).take(indices).cast(table.schema)


def without_views(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(without_views(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(without_views(kind.key_type), without_views(kind.item_type))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(without_views(kind.value_type), kind.list_size)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(without_views(kind.value_type))
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)


def is_list(kind: pa.DataType) -> bool:
    types = pa.types
    tests = (types.is_list, types.is_large_list, types.is_fixed_size_list, types.is_list_view, types.is_large_list_view)
    return any(test(kind) for test in tests)


def one_array(values: pa.ChunkedArray) -> pa.Array:
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def as_series(values: pa.Array) -> pl.Series:
    """Convert through Arrow's C interface, which is quicker than Polars' own path for pyarrow."""
    return pl.Series(SimpleNamespace(__arrow_c_array__=values.__arrow_c_array__))


def as_numpy(numbers: pa.Array) -> Array:
    """Whole numbers, with 0 for null. Arrow's own conversion would import pandas."""
    if len(numbers) and not numbers.null_count:
        kind = np.dtype(str(numbers.type))
        return np.frombuffer(numbers.buffers()[1], kind, len(numbers), numbers.offset * kind.itemsize)
    column: Array = as_series(numbers).fill_null(0).to_numpy()
    return column


def value_bytes(values: pa.Array, decoded: bool = False) -> Array | int:
    """About how much room each value takes. It depends on the values alone, not on how they lie in memory.

    A value in a dictionary takes little, unless it is to be `decoded`.
    """
    kind, types = values.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return value_bytes(values.storage, decoded)
    if (lengths := _byte_lengths(values)) is not None:
        lengths = lengths * as_numpy(values.is_valid().cast(pa.int8())) if values.null_count else lengths
        return np.asarray(lengths + np.int64(4))
    if types.is_dictionary(kind) and decoded and len(values.dictionary):
        return np.broadcast_to(value_bytes(values.dictionary), len(values.dictionary))[as_numpy(values.indices)]
    if types.is_struct(kind):
        return sum((value_bytes(child, decoded) for child in values.flatten()), 0)
    if types.is_map(kind):
        return value_bytes(values.cast(pa.list_(kind.field(0))), decoded)
    if is_list(kind):
        items, lengths = values.flatten(), as_numpy(values.value_lengths())
        running = np.append(0, np.cumsum(np.broadcast_to(value_bytes(items, decoded), len(items))))
        return np.diff(running[np.cumsum(lengths, dtype=np.int64)], prepend=0) + 4
    return max(kind.bit_width // 8, 1) if types.is_primitive(kind) or types.is_fixed_size_binary(kind) else 16


def _byte_lengths(values: pa.Array) -> Array | None:
    """Of texts or bytes. That of a null is arbitrary."""
    if values.type in (pa.string_view(), pa.binary_view()):
        return np.frombuffer(values.buffers()[1] or b"", np.int32, 4 * len(values), 16 * values.offset)[::4]
    if not (width := _OFFSET_BYTES.get(values.type.id)):
        return None
    count = len(values) + 1 if len(values) else 0
    return np.diff(np.frombuffer(values.buffers()[1] or b"", f"i{width}", count, width * values.offset if count else 0))


def copied(cells: pl.Series) -> pl.Series:
    """So that a few cells do not keep their whole block alive. Texts that fill their buffers need no copy."""
    if cells.dtype == pl.String and cells.n_chunks() == 1:
        held = cells.to_arrow(compat_level=pl.CompatLevel.newest()).get_total_buffer_size()
        if held <= 1.1 * (cells.estimated_size() + _VIEW_BYTES * len(cells)):
            return cells
    return as_series(cells.to_arrow())


def without_dictionary_views(kind: pa.DataType) -> pa.DataType:
    """Polars writes its categories as views, which Arrow can neither unify nor write to Parquet."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, without_views(kind.value_type), kind.ordered)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(without_dictionary_views(field.type)) for field in kind])
    if pa.types.is_large_list(kind):
        return pa.large_list(kind.value_field.with_type(without_dictionary_views(kind.value_type)))
    return kind


def step_into(values: pa.ChunkedArray, step: str) -> pa.ChunkedArray:
    """A field of each struct; or an item of each list, counted from the end if negative, and null if there is none."""
    if pa.types.is_struct(values.type):
        return values.flatten()[values.type.get_all_field_indices(step)[0]]
    lists, place = one_array(values), int(step)
    lengths = as_numpy(lists.value_lengths()).astype(np.int64)
    within = place + lengths * (place < 0)
    places = pl.Series(np.cumsum(lengths) - lengths + within).set(pl.Series((within < 0) | (within >= lengths)), None)
    items = lists.flatten()
    return pa.chunked_array([items.cast(without_views(items.type)).take(places.to_arrow())])
