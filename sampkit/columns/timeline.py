"""From a loaded column to the `Times` that designs cut: its distinct times in order, and its calendar."""

import re
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.columns.external_sort import distinct_in_order
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import scan
from sampkit.columns.time_fields import ZONE, TimeColumn, instants_of
from sampkit.core.arrays import Array
from sampkit.core.arrow import as_numpy
from sampkit.core.errors import Error, quoted
from sampkit.core.log import warn
from sampkit.core.times import Times
from sampkit.parsing.dates import TimeError, parse_dates

_SHORTEST_DAY = 23 * 3600 * 10**6


def read_times(column: TimeColumn) -> Times:
    (of_rows,) = instants_of([column])
    in_order = cache(partial(distinct_in_order, of_rows, column.days.dataset.passes))
    zoned = of_rows.dated and bool(column.days.labels.names.str.contains(ZONE).any())
    times = Times(of_rows, in_order, of_rows.dated, zoned, partial(_instant, column, of_rows.dated))
    if zoned and times.are_apart_by(_SHORTEST_DAY):
        return replace(times, local=_on_the_local_clock(column, np.array(times.instants)))
    return times


def _on_the_local_clock(column: TimeColumn, instants: Array) -> Array:
    """A typed column's zone is in its type. A text's is at its end, so those few texts are read again."""
    dataset, (place,) = column.days.dataset, column.days.columns
    kind = dataset.schema.field(place).type if dataset.schema and place < len(dataset.schema) else None
    if zone := getattr(kind, "tz", None):
        import pyarrow.compute as pc

        local = pc.local_timestamp(pl.Series(instants).to_arrow().cast(pa.timestamp("us", zone)))
        return as_numpy(local.cast(pa.int64()))
    field, pattern = LabelField(dataset, [place]), column.pattern
    texts = scan(dataset, [field])[field].labels.names
    unzoned = texts.str.replace(ZONE, "$clock").str.strip_chars()
    try:
        clocks = parse_dates(unzoned, pattern and re.sub("%z|UTC|GMT", "", pattern).strip()).to_numpy()
    except TimeError:
        warn(f"the local times of {quoted(column.days.name)} cannot be told, so days and months are counted in UTC")
        return instants
    _, first_with_each = np.unique(parse_dates(texts, pattern).to_numpy(), return_index=True)
    return np.asarray(clocks[first_with_each])


def _instant(column: TimeColumn, dated: bool, text: str, keyword: str) -> Fraction:
    """A date is spelt as the column's are, or as in ISO 8601."""
    if not dated:
        try:
            return Fraction(text.strip())
        except (ValueError, ZeroDivisionError):
            raise Error(
                f"`{keyword}`: the `time` column holds numbers, and {quoted(text)} is none. Give one."
            ) from None
    days, given = column.days.labels.names, pl.Series([text])
    with suppress(TimeError):
        if column.pattern:
            return Fraction(parse_dates(given, column.pattern)[0])
        if not days.str.contains(r"^\d{4}").all():  # The column shows whether the day or the month is first.
            return Fraction(parse_dates(pl.concat([days, given]))[-1])
    try:
        return Fraction(parse_dates(given)[0])
    except TimeError:
        raise Error(f"`{keyword}`: {quoted(text)} is no date, or could be two. Write it like 2024-03-31.") from None
