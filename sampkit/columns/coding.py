"""Giving cells codes: in the order in which they appear, or in the order of their labels."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, code_type, narrow, tabulate
from sampkit.core.arrow import as_numpy, as_series, copied
from sampkit.core.executor import in_spans
from sampkit.core.labels import Labels, recode
from sampkit.core.sorting import are_new, first_with_same_top, stable_order
from sampkit.core.text import as_text
from sampkit.core.text_order import text_ranks
from sampkit.parsing.cell_values import as_values, value_of
from sampkit.parsing.spelling import Spelling

_EXACT_INTEGERS = 2**53
_FIRST_LOOK, _FEW_LABELS = 1 << 12, 100
_MOSTLY = 0.6


def dictionary_encode(columns: Sequence[pl.Series], as_they_appear: bool = False) -> tuple[list[pl.Series], Array]:
    """The distinct rows of some columns, and each row's place among them. Their order is open unless it is asked."""
    encoded = _as_they_appear if as_they_appear else _encoded
    first, codes = encoded(columns[0])
    distinct = [first]
    for column in columns[1:]:
        own, own_codes = encoded(column)
        pairs, codes = encoded(pl.Series(codes.astype(np.int64) * len(own) + own_codes))
        earlier, later = np.divmod(pairs.to_numpy(), len(own))
        distinct = [*(each[earlier] for each in distinct), own[later]]
    return distinct, codes


def _encoded(cells: pl.Series) -> tuple[pl.Series, Array]:
    """Codes and small whole numbers need no hashing."""
    if isinstance(cells.dtype, pl.Enum):
        places, codes = _encoded(cells.to_physical())
        return cells.dtype.categories[places], codes
    if found := _of_small_numbers(cells):
        return found
    if cells.dtype == pl.String and len(cells) > _FIRST_LOOK and (found := _among_the_first(cells)):
        return found
    distinct, codes = _as_they_appear(cells)
    return copied(distinct) if distinct is cells else distinct, codes


def with_few_repeats(columns: Sequence[pl.Series]) -> tuple[list[pl.Series], Array]:
    """As `dictionary_encode`, but cells that are mostly distinct are left as they are, since that would save little."""
    cells, *others = columns
    if not others and (found := _of_small_numbers(cells)):
        return [found[0]], found[1]
    if not others and cells.dtype != pl.Enum and are_mostly_distinct(cells):
        return [copied(cells)], np.arange(len(cells), dtype=code_type(len(cells)))
    return dictionary_encode(columns)


def _of_small_numbers(cells: pl.Series) -> tuple[pl.Series, Array] | None:
    if not cells.dtype.is_integer() or len(cells) <= _FIRST_LOOK or cells.has_nulls():
        return None
    values = cells.to_numpy()
    # Read without their sign, negative numbers lie above the largest of their type, so one look rules them out too.
    if (most := int(values.view(f"u{values.itemsize}").max())) > min(_FIRST_LOOK, np.iinfo(values.dtype).max):
        return None
    codes = values.astype(code_type(most), copy=False)
    if least := int(codes.min()):
        codes = codes - least
    occurs = tabulate(codes, most + 1 - least) > 0 if most - least > 1 else np.ones(most + 1 - least, np.bool_)
    distinct = pl.Series((np.flatnonzero(occurs) + least).astype(values.dtype))
    return distinct, codes if occurs.all() else recode(codes, np.cumsum(occurs) - occurs)


def _among_the_first(text: pl.Series) -> tuple[pl.Series, Array] | None:
    """For labels that all occur in the first rows, and whose hashes start differently. That is three times as quick."""
    if len(firsts := text.head(_FIRST_LOOK).arg_unique().to_numpy()) > _FEW_LABELS:
        return None
    hashes, places = text.hash().to_numpy(), np.zeros(1 << 16, np.uint8)
    known, slots = hashes[firsts], (hashes >> 48).view(np.int64)
    places[slots[firsts]] = np.arange(len(firsts))
    codes = places.take(slots)
    if not np.array_equal(known.take(codes), hashes):
        return None
    return pl.Series([text[row] for row in firsts.tolist()], dtype=pl.String), codes


def _hashed(cells: pl.Series) -> tuple[pl.Series, Array]:
    encoded = cells.to_arrow().dictionary_encode(null_encoding="encode")
    return as_series(encoded.dictionary), narrow(as_numpy(encoded.indices))


def _as_they_appear(cells: pl.Series) -> tuple[pl.Series, Array]:
    """A table of many different cells would not stay in the cache, so those are matched by sorting their hashes."""
    if not are_mostly_distinct(cells.head(4 * _FIRST_LOOK)):
        return _hashed(cells)
    first_alike = _first_alike(cells.rechunk())
    is_first = first_alike == np.arange(len(cells), dtype=first_alike.dtype)
    if is_first.all():
        return cells, first_alike
    return copied(cells.filter(is_first)), recode(first_alike, np.cumsum(is_first, dtype=first_alike.dtype) - 1)


def _first_alike(cells: pl.Series) -> Array:
    """For each row, the first that has the same cell."""
    if cells.dtype.is_float():  # To Polars, -0 equals 0.
        cells = cells.cast(pl.Float64).reinterpret(dtype=pl.Int64)
    found = first_with_same_top(cells.hash().to_numpy())
    differs = in_spans(lambda rows: cells[rows].ne_missing(cells[found[rows]]).to_numpy(), len(cells))
    if len(odd := np.flatnonzero(differs)):
        codes = _hashed(cells[odd])[1]
        found[odd] = odd[are_new(np.maximum.accumulate(codes))][codes]
    return found


def are_mostly_distinct(cells: pl.Series) -> bool:
    """Few cells never count as such."""
    if len(cells) <= _FIRST_LOOK or cells.head(_FIRST_LOOK).n_unique() < _MOSTLY * _FIRST_LOOK:
        return False
    return bool(np.count_nonzero(are_new(np.sort(cells.hash().to_numpy()))) >= _MOSTLY * len(cells))


def sorted_labels(cells: pl.Series, spelling: Spelling) -> Labels:
    """Merge the cells that are one label, and number the labels in sorted order: by value, if all are numbers."""
    values = as_values(cells, spelling)
    if _is_told_apart_as_floats(values):
        return _of_typed_numbers(values)
    label = as_text(values)
    codes, examples = text_ranks(label)
    in_order = Labels(codes, label[examples])
    if (numbers := _all_as_numbers(in_order.values)) is None:
        return in_order
    order = stable_order(numbers)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return in_order.recoded(places, in_order.values[order], numbers[order])


def _all_as_numbers(labels: pl.Series) -> Array | None:
    """None if any is a word, which the first mostly shows."""
    for some in (labels.drop_nulls().head(1), labels):
        numbers = value_of(some).to_numpy()
        if not some.count() or np.isfinite(numbers).sum() < some.count():
            return None
    return numbers


def _is_told_apart_as_floats(values: pl.Series) -> bool:
    if not values.dtype.is_numeric() or not values.count():
        return False
    if values.dtype.is_float():
        return bool(values.is_finite().all())
    return bool((values.cast(pl.Float64).abs() < _EXACT_INTEGERS).all())


def _of_typed_numbers(values: pl.Series) -> Labels:
    codes, examples = dense_ranks(values.cast(pl.Float64).to_numpy())
    distinct = values[examples]
    return Labels(codes, distinct, value_of(distinct).to_numpy())


def dense_ranks(numbers: Array) -> tuple[Array, Array]:
    """Each number's rank among the distinct ones, and a row that has each. NaN comes last."""
    keys = np.where(np.isnan(numbers), np.inf, numbers)
    keys[(keys == 0) & np.signbit(keys)] = np.nextafter(0, -1)  # As a label, -0 is not 0, and comes before it.
    order = narrow(stable_order(keys))
    keys.sort()
    is_new = are_new(keys)
    ranks = np.empty(len(keys), order.dtype)
    ranks[order] = np.cumsum(is_new, dtype=code_type(len(keys))) - 1
    return narrow(ranks), order[is_new]


def in_natural_order(labels: Labels, order: Sequence[str]) -> Labels:
    """For bands and weekdays. Their places then serve as their numbers."""
    places = {name.lower(): place for place, name in enumerate(order)}
    ranks = np.argsort([places.get((name or "").lower(), len(places)) for name in labels.names])
    return labels.recoded(np.argsort(ranks), labels.values[ranks], np.arange(len(ranks)))
