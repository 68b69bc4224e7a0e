"""Typed values as cells that the rules can read. Arrow holds the rows, because Polars changes some types on the way."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrow import TEXT_TYPES, as_series, is_list, one_array
from sampkit.core.errors import Error, quoted
from sampkit.core.text import as_text, coded
from sampkit.parsing.cell_values import bytes_of

_A_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_MOST_DAYS = 90_000_000  # The calendar goes this far from 1970.


def as_cells(values: pa.ChunkedArray, name: str) -> pl.Series:
    """Every type gives cells that compare by value, though not all are fit to be written: see `has_text`.

    A dictionary may stay `coded`.
    """
    try:
        array = one_array(values)
        is_coded = pa.types.is_dictionary(array.type)
        return coded(_cells(array.dictionary), as_series(array.indices)) if is_coded else _cells(array)
    except OverflowError:
        raise Error(f"column {quoted(name)} holds a date beyond the calendar. Correct it, or leave it out.") from None
    except pa.ArrowInvalid as error:
        raise Error(f"column {quoted(name)} cannot be read ({error}). Write the file again, in UTF-8.") from None


def has_text(field: pa.Field) -> bool:
    """Whether CSV can hold a column. The stored number of a pandas Period means nothing outside pandas."""
    is_pandas_code = (field.metadata or {}).get(b"ARROW:extension:name", b"").startswith(b"pandas.")
    return not is_pandas_code and _is_scalar(field.type)


def has_json(field: pa.Field) -> bool:
    if pa.types.is_nested(field.type):
        return all(has_json(field.type.field(place)) for place in range(field.type.num_fields))
    return has_text(field)


def _is_scalar(kind: pa.DataType) -> bool:
    types = pa.types
    if types.is_dictionary(kind):
        return _is_scalar(kind.value_type)
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean, types.is_null)
    if any(test(kind) for test in (*tests, types.is_date, types.is_time, types.is_timestamp)):
        return True
    return isinstance(kind, pa.UuidType | pa.JsonType) or kind in (pa.string(), pa.large_string(), pa.string_view())


def _cells(array: pa.Array) -> pl.Series:
    kind, types = array.type, pa.types
    if isinstance(kind, pa.UuidType):
        return pl.Series([value and str(value) for value in array.to_pylist()], dtype=pl.String)
    if isinstance(kind, pa.BaseExtensionType):
        return _cells(array.storage)
    if types.is_dictionary(kind):
        return _cells(array.dictionary).gather(as_series(array.indices))
    if types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        return _cells(pc.run_end_decode(array))
    if types.is_nested(kind):
        return as_json(array, canonical=True)
    if types.is_date(kind) or types.is_time(kind) or types.is_timestamp(kind):
        return _moments(array)
    if types.is_decimal(kind):
        return _decimal_text(array)
    if types.is_float16(kind):
        return as_series(array.cast(pa.float32()))
    if types.is_null(kind):
        return as_series(array).cast(pl.String)
    if types.is_duration(kind):
        return as_series(array.cast(pa.int64())) / _A_DAY[kind.unit] * 86_400
    if types.is_interval(kind):
        return pl.Series([value and str(value) for value in array.to_pylist()], dtype=pl.String)
    if kind in TEXT_TYPES:
        array.validate(full=True)  # Polars trusts text to be UTF-8, and may crash if it is not.
    cells = as_series(array)
    return cells.bin.encode("hex") if cells.dtype == pl.Binary else cells


def _moments(array: pa.Array) -> pl.Series:
    """Databases also store infinite dates, and 24:00. A column that has such a value becomes text."""
    kind = array.type
    if pa.types.is_timestamp(kind):
        array = array.view(pa.timestamp(kind.unit, kind.tz and "UTC"))
    elif pa.types.is_date64(kind):
        array = array.cast(pa.date32())
    stored = as_series(array.view(pa.int64() if array.type.bit_width == 64 else pa.int32()))
    day, most = _A_DAY.get(getattr(kind, "unit", ""), 1), 2 ** (array.type.bit_width - 1) - 1
    limit = day - 1 if pa.types.is_time(kind) else min(_MOST_DAYS * day, most - 1)
    if not len(numbers := stored.drop_nulls().to_numpy()) or -limit <= numbers.min() <= numbers.max() <= limit:
        return as_series(array)
    is_odd = ((stored > limit) | (stored < -limit)).fill_null(False)
    words = {day: "24:00:00"} if pa.types.is_time(kind) else {most: "infinity", -most: "-infinity"}
    odd = stored.replace_strict(words, default=None)
    if odd.count() < is_odd.sum():
        raise OverflowError
    return as_text(as_series(stored.set(is_odd, None).to_arrow().view(array.type))).fill_null(odd)


def _decimal_text(array: pa.Array) -> pl.Series:
    text = as_series(array.cast(pa.string()))
    if text.str.contains("E", literal=True).any():  # Arrow writes small decimals with an exponent.
        text = pl.Series([None if value is None else f"{value:f}" for value in array.to_pylist()])
    return text.str.replace(r"(\.\d*[1-9])0+$|\.0+$", "$1")


def as_json(array: pa.Array, canonical: bool = False) -> pl.Series:
    """Each value as JSON text. `canonical` sorts keys and leaves out nulls, so that equal values have equal text."""
    kind = array.type
    if pa.types.is_map(kind):
        return as_json(array.cast(pa.list_(kind.field(0))), canonical)
    if pa.types.is_struct(kind):
        text = json_objects([field.name for field in kind], array.flatten(), len(array), canonical)
    elif is_list(kind):
        ends = np.cumsum(as_series(array.value_lengths()).fill_null(0).to_numpy(), dtype=np.int64)
        items = as_json(array.flatten(), canonical).fill_null("null").to_arrow()
        text = "[" + as_series(pa.LargeListArray.from_arrays(np.append(0, ends), items)).list.join(",") + "]"
    else:
        return _json_scalars(array, canonical)
    return text.set(as_series(array.is_null()), None) if array.null_count else text


def json_objects(
    names: Sequence[str], arrays: Sequence[pa.Array], rows: int, canonical: bool = False, ending: str = ""
) -> pl.Series:
    if not names:
        return pl.repeat("{}" + ending, rows, eager=True)
    if not canonical and (plain := _as_plain_struct(names, arrays)) is not None:
        return plain.struct.json_encode() + ending
    keys = _json_strings(pl.Series(names, dtype=pl.String))
    texts = [as_json(array, canonical) for array in arrays]
    if canonical:
        members = [f"{keys[place]}:" + texts[place] for place in sorted(range(len(names)), key=names.__getitem__)]
        return "{" + pl.select(pl.concat_str(members, separator=",", ignore_nulls=True)).to_series() + "}" + ending
    pieces: list[pl.Expr] = []
    for key, text in zip(keys, texts):
        pieces += [pl.lit(f"{',' if pieces else '{'}{key}:"), pl.lit(text.fill_null("null"))]
    return pl.select(pl.concat_str([*pieces, pl.lit("}" + ending)])).to_series()


def _as_plain_struct(names: Sequence[str], arrays: Sequence[pa.Array]) -> pl.Series | None:
    """None unless Polars would spell all names and values as we do. It writes null for what is not finite."""
    are_plain = all(pa.types.is_primitive(array.type) or array.type in TEXT_TYPES for array in arrays)
    if not are_plain or len({*names} - {""}) < len(names):
        return None
    columns = [as_text(cells) if cells.dtype.is_temporal() else cells for cells in map(_cells, arrays)]
    if not all(cells.is_finite().all() for cells in columns if cells.dtype.is_float()):
        return None
    return pl.DataFrame(dict(zip(names, columns))).to_struct()


def _json_scalars(array: pa.Array, canonical: bool) -> pl.Series:
    cells = _cells(array)
    if cells.dtype.is_float():
        text = as_text(cells) if canonical else cells.cast(pl.String)
        return text if cells.is_finite().all() else text.replace({"inf": "Infinity", "-inf": "-Infinity"})
    is_bare = cells.dtype.is_integer() or cells.dtype == pl.Boolean or pa.types.is_decimal(array.type)
    return as_text(cells) if is_bare else _json_strings(as_text(cells))


def _json_strings(text: pl.Series) -> pl.Series:
    _, data = bytes_of(text)
    if not ((data < ord(" ")) | (data == ord('"')) | (data == ord("\\"))).any():  # Nothing needs an escape.
        return '"' + text + '"'
    encoded = text.to_frame("a").to_struct().struct.json_encode().str.slice(len('{"a":')).str.strip_suffix("}")
    return encoded.set(text.is_null(), None) if text.null_count() else encoded
