"""The conditions that a search tries on each column, in the words of `where`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.kinds import ColumnKind, Kind, infer_kind, is_named_like_an_id
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import Field, Scanned
from sampkit.core.arrays import Array, narrow
from sampkit.core.errors import Error, listed
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.labels import FEW, Labels, recode
from sampkit.core.log import note
from sampkit.core.sorting import are_new, places_in
from sampkit.core.text import shortest_between, shortest_decimal
from sampkit.io.deriving import moments_of
from sampkit.io.row_filters import rule_for
from sampkit.io.table import Table
from sampkit.parsing.cell_values import as_values

LEAST_ROWS = 20  # A smaller slice can seldom be told from chance, and each one that is tried costs the others power.
_BANDS = 10
_MOST_PERIODS = 36
_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "quarter": 91}
_ROWS_GLANCED_AT = 10_000


@frozen
class Conditions:
    """One column's. Each holds a run of its levels, and the first holds them all and has no words."""

    levels: Array  # It has that of each row.
    starts: Array  # It has each condition's first level, and `stops` the level after its last.
    stops: Array
    words: Sequence[str]

    @staticmethod
    def of(levels: Array, count: int, runs: Sequence[tuple[int, int, str]]) -> "Conditions":
        starts, stops, words = zip((0, count, ""), *runs)
        return Conditions(narrow(levels), np.array(starts), np.array(stops), words)

    @property
    def level_count(self) -> int:
        return int(self.stops[0])

    def marks(self, condition: int, rows: Array | slice) -> Array:
        levels = self.levels[rows]
        return np.asarray((levels >= int(self.starts[condition])) & (levels < int(self.stops[condition])))

    def wider_than(self, condition: int) -> Array:
        """Those that hold all of its levels, itself among them."""
        return np.flatnonzero((self.starts <= self.starts[condition]) & (self.stops >= self.stops[condition]))

    def totals(self, by_level: Array, axis: int) -> Array:
        """By condition. They are added up one by one, since differences of running totals would lose digits."""
        levels, wide = np.moveaxis(by_level, axis, 0), np.flatnonzero(self.stops - self.starts > 1)
        found, padded = levels[self.starts], np.concatenate([levels, np.zeros_like(levels[:1])])
        found[wide] = np.add.reduceat(padded, np.column_stack([self.starts, self.stops])[wide].ravel())[::2]
        return np.moveaxis(found, 0, axis)


class SearchFields:
    """Loads the columns that `worst` names. A pattern leaves out those that are `in_use`, ids and free text."""

    def __init__(self, table: Table, names: Sequence[str], in_use: Collection[int]) -> None:
        named = table.find_all([name for text in names for name in text.split(",") if "*" not in name], "worst")
        self.fields: list[Field[Any]] = []
        skipped = []
        for column in table.find_all(names, "worst"):
            if column in named or column not in in_use:
                if field := _field_for(table, column, is_named=column in named):
                    self.fields.append(field)
                else:
                    skipped.append(table.all_names[column])
        if skipped:
            note(f"not searched, as ids or free text: {listed(skipped)}")

    def loaded(self, scanned: Scanned) -> list[Conditions]:
        def of_field(field: Field[Any]) -> Conditions:
            if isinstance(field, NumberField):
                return _of_numbers(field.name, scanned[field])
            return _of_labels(field.name, scanned[field].labels)

        if not (found := [each for each in ordered_map(of_field, self.fields) if len(each.words) > 1]):
            raise Error(f"`worst`: no column has a slice of {LEAST_ROWS} rows or more. Name others, or use `by`.")
        return found


def _field_for(table: Table, column: int, is_named: bool) -> Field[Any] | None:
    name = table.all_names[column]
    try:
        values = as_values(table.head([column], _ROWS_GLANCED_AT)[0], table.spelling)
    except Error:
        if is_named:
            raise
        return None  # It differs among the rows of one query or id.
    kind: ColumnKind = infer_kind(values)
    is_text = kind.kind == Kind.LABEL and values.n_unique() > max(FEW, len(values) / 2)
    if not is_named and (is_text or is_named_like_an_id(name)):
        return None
    if (table.shapes[0].derivation(column) and ":" in name) or kind.kind == Kind.LABEL:
        return LabelField(table, [column], required=False)
    if kind.kind == Kind.TIME:
        return LabelField(table, table.matches(f"{name}:{_period_for(table, column)}"), required=False)
    return NumberField(table, [column], required=False)


def _period_for(table: Table, column: int) -> str:
    """The shortest of which there are not too many."""
    moments = table.checked().column(moments_of(table, column)).drop_nulls().to_numpy()
    days = np.ptp(moments) / 86_400e6
    fitting = (period for period, length in _DAYS_IN.items() if days / length <= _MOST_PERIODS)
    return next(fitting, "year")


def _of_labels(name: str, labels: Labels) -> Conditions:
    """The rare ones share the last level, which no condition names."""
    common = np.flatnonzero(labels.sizes >= LEAST_ROWS)
    levels = np.full(len(labels), len(common))
    levels[common] = np.arange(len(common))
    runs = [(level, level + 1, rule_for(name, label)) for level, label in enumerate(labels.names_of(common))]
    return Conditions.of(recode(labels.codes, levels), len(common) + 1, runs)


def _of_numbers(name: str, numbers: Array) -> Conditions:
    """Everything below or above a cut, one or two bands between cuts, and the missing values."""
    ordered = np.sort(numbers)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    distinct = ordered.compress(are_new(ordered))
    are_codes = len(distinct) <= FEW and not (distinct % 1).any()
    cuts = distinct[:-1] if are_codes else _round_cuts(ordered, distinct)
    spelt, count = list(map(shortest_decimal, cuts.tolist())), len(cuts) + 1
    runs = []
    for first in range(count):
        for stop in range(first + 1, count + 1):
            if are_codes and stop == first + 1 < len(distinct) + 1:
                runs.append((first, stop, f"{name}={shortest_decimal(float(distinct[first]))}"))
            elif first == 0 or stop == count or stop - first <= 2:
                words = [f"{name}>{spelt[first - 1]}"] if first else []
                words += [f"{name}<={spelt[stop - 1]}"] if stop < count else []
                runs.append((first, stop, " & ".join(words) or f"{name}!="))
    levels = np.where(np.isnan(numbers), np.uint8(count), places_in(cuts, numbers))
    return Conditions.of(levels, count + 1, [*runs, (count, count + 1, rule_for(name, None))])


def _round_cuts(ordered: Array, distinct: Array) -> Array:
    """Near each decile, the number that is shortest to write."""
    shares = np.arange(1, _BANDS) / _BANDS
    lows, highs = (ordered[(len(ordered) * (shares + slack)).astype(np.int64)] for slack in (-0.02, 0.02))
    following = distinct[np.searchsorted(distinct, highs, "right").clip(max=len(distinct) - 1)]
    highs = np.nextafter(following, highs)  # Any cut short of the next value parts the same rows.
    cuts = np.unique([shortest_between(low, high) for low, high in zip(lows.tolist(), highs.tolist())])
    # A value that fills the top band, as 1 does among shares, is set apart too.
    cuts = np.unique([*cuts, *(distinct[-2:-1] if cuts[-1] >= distinct[-1] else ())])
    return np.asarray(cuts[cuts < distinct[-1]])
