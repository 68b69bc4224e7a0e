"""Types for the columns of a CSV file that is written as Parquet: only those that lose nothing."""

from decimal import Decimal
from functools import reduce

import polars as pl
import pyarrow as pa

from sampkit.tables.cells import as_text
from sampkit.tables.table import Table


def _lossless(text: pl.Series) -> set[str] | None:
    """The types whose own text gives back every cell; None if there are no cells to judge by."""
    text = text.drop_nulls()
    text = text.filter(text != "") if (text == "").any() else text
    if text.is_empty():
        return None
    kinds = set()
    if text.is_in(["true", "false"]).all():
        kinds.add("bool")
    if text.str.contains(r"^\d{4}-\d\d-\d\d$").all() and not text.str.to_date("%F", strict=False).null_count():
        kinds.add("date32")
    floats = text.cast(pl.Float64, strict=False)
    if floats.is_finite().sum() == len(text):
        if text.cast(pl.Int64, strict=False).cast(pl.String).eq_missing(text).all():
            kinds.add("int64")
        # Programs write 5.0 and 1e-07 for floats; neither says more than the value does.
        odd = text.filter(as_text(floats) != text.str.replace(r"^(-?\d+)\.0$", "$1")).unique()
        exact = not text.str.contains(r"^-?\d{16,}$").any()
        if exact and all(_is_exact_exponent(cell) for cell in odd):
            kinds.add("double")
    return kinds


def _is_exact_exponent(cell: str) -> bool:
    return ("e-" in cell or "e+" in cell) and Decimal(cell) == Decimal(repr(float(cell)))


def lossless_types(table: Table) -> list[pa.DataType]:
    columns = range(len(table.names))
    found = table.map(lambda batch: [_lossless(text) for text in batch.text(columns)], None)
    fits = reduce(lambda old, new: [b if a is None else a if b is None else a & b for a, b in zip(old, new)], found)
    order = ("int64", "double", "bool", "date32")
    return [pa.type_for_alias(next((kind for kind in order if kind in (fit or ())), "string")) for fit in fits]


def typed(cells: pl.Series, kind: pa.DataType) -> pa.Array:
    if cells.dtype == pl.String and kind != pa.string():
        cells = cells.replace("", None)
    return pa.nulls(len(cells), kind) if cells.null_count() == len(cells) else cells.to_arrow().cast(kind)
