"""Loaded labels, read as times or put in order."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from sampkit.columns.label_fields import LabelColumns
from sampkit.core.arrays import Array
from sampkit.core.arrow import as_numpy
from sampkit.core.errors import Error, quoted
from sampkit.core.labels import Times, recode
from sampkit.parsing.cell_values import value_of
from sampkit.parsing.dates import DATELIKE, TimeError, parse_dates

_SHORTEST_DAY = 23 * 3600 * 10**6
_ZONE = r"(?i)(?<clock>[T:]\d\d[\d.,]*\s*([ap]m)?)\s*(Z|UTC|GMT|[-+]\d\d:?(\d\d)?)\s*$"
_RUN_TOGETHER = r"^(0?[1-9]|[12]\d|3[01])(0[1-9]|[12]\d|3[01])(19|20)\d\d$"


def instants_of(fields: Sequence[LabelColumns], pattern: str | None) -> tuple[list[Array], bool]:
    """The time of each label of these columns, read as one, and whether they are dates rather than plain numbers."""
    names = pl.concat([field.labels.names for field in fields])
    ends = np.cumsum([len(field.labels) for field in fields])
    numbers = value_of(names)
    compact_dates = names.str.contains(r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$").all()
    if pattern == "number":
        for field in fields:
            field.require_numbers()
    elif not pattern and not compact_dates and names.str.contains(_RUN_TOGETHER).all():
        raise Error(
            f"{fields[0].dataset.name}: column {quoted(fields[0].name)} holds {quoted(names[0])}, which may be a date. "
            "Say how to read it: `time_format='%d%m%Y'`, '%m%d%Y' or 'number'."
        )
    if pattern == "number" or (numbers.is_finite().sum() == len(names) and not pattern and not compact_dates):
        whole = names.cast(pl.Int64, strict=False)  # nanosecond counts do not fit a float
        return np.split((numbers if whole.null_count() else whole).to_numpy(), ends[:-1]), False
    try:
        return np.split(parse_dates(names, pattern).to_numpy(), ends[:-1]), True
    except TimeError as error:
        marks = np.split(error.where.to_numpy(), ends[:-1])
        field, is_bad = next((field, is_bad) for field, is_bad in zip(fields, marks) if is_bad.any())
        place, cell = field.first_with(is_bad)
        if not pattern and (numbers.count() > len(names) / 2 or re.fullmatch(r"\d+,\d+", cell)):
            field.refuse_spoilt_numbers()
        raise Error(f"{place}: column {quoted(field.name)} holds {quoted(cell)}, {error.problem}.") from None


def read_times(field: LabelColumns, pattern: str | None) -> Times:
    (instants,), dated = instants_of([field], pattern)
    distinct, ranks = np.unique(instants, return_inverse=True)
    ranked = field.labels.recoded(ranks, pl.Series(distinct))
    names = field.labels.names
    zoned = dated and bool(names.str.contains(_ZONE).any())
    local = None
    if zoned and np.diff(distinct).min(initial=_SHORTEST_DAY) >= _SHORTEST_DAY:
        local = np.empty_like(distinct)
        local[ranks] = _on_the_local_clock(field, instants, pattern)
    return Times(ranked.by_row, distinct, ranked.sizes, dated, zoned, local, partial(_instant, names, pattern, dated))


def _on_the_local_clock(field: LabelColumns, instants: Array, pattern: str | None) -> Array:
    """Of each label. A typed column's zone is in its type, and a text's at its end."""
    schema, column = field.dataset.schema, field.columns[0]
    kind = schema.field(column).type if schema and column < len(schema) else None
    if zone := getattr(kind, "tz", None):
        local = pc.local_timestamp(pl.Series(instants).to_arrow().cast(pa.timestamp("us", zone)))
        return as_numpy(local.cast(pa.int64()))
    unzoned = field.labels.names.str.replace(_ZONE, "$clock").str.strip_chars()
    try:
        return parse_dates(unzoned, pattern and re.sub("%[zZ]", "", pattern).strip()).to_numpy()
    except TimeError:
        return instants


def _instant(names: pl.Series, pattern: str | None, dated: bool, text: str, keyword: str) -> Fraction:
    """A date is spelt as the column's are, or as in ISO 8601."""
    if not dated:
        try:
            return Fraction(text.strip())
        except (ValueError, ZeroDivisionError):
            raise Error(
                f"`{keyword}`: the `time` column holds numbers, and {quoted(text)} is none. Give one."
            ) from None
    with suppress(TimeError):
        if pattern or not names.str.contains(r"^\d{4}").all():  # the column shows if the day or the month is first
            return Fraction(parse_dates(pl.concat([names, pl.Series(names.name, [text])]), pattern)[-1])
    try:
        return Fraction(parse_dates(pl.Series([text]))[0])
    except TimeError:
        raise Error(f"`{keyword}`: {quoted(text)} is no date, or could be two. Write it like 2024-03-31.") from None


def read_order(field: LabelColumns, pattern: str | None) -> Array:
    """Each row's rank: by time, by number, or else as text."""
    if pattern or field.labels.names.str.contains(DATELIKE).all():
        return recode(field.labels.codes, np.unique(instants_of([field], pattern)[0][0], return_inverse=True)[1])
    field.refuse_spoilt_numbers()
    return field.labels.codes
