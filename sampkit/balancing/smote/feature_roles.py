"""Reading the rows among which neighbours are sought, and deciding what SMOTE does with each column."""

from collections.abc import Sequence
from enum import Enum
from functools import cached_property, partial, reduce

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.balancing.smote.neighbours import Points
from sampkit.balancing.smote.profiles import Profile, is_named_like_a_code, profiles_of
from sampkit.balancing.smote.scales import Scale, date_scale, number_scale
from sampkit.columns.kinds import ColumnKind, Kind, infer_kind, is_named_like_an_id
from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.scan import scan
from sampkit.core.arrays import Array
from sampkit.core.arrow import copied
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.frozen import frozen
from sampkit.core.log import note
from sampkit.core.settings import Names
from sampkit.io.blocks import Block
from sampkit.io.cells import has_text
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_values, stacked
from sampkit.parsing.spelling import Spelling

_LARGEST = 1e150  # Squares must stay finite.


class Role(Enum):
    """The value is what the summary says."""

    UNUSED = "left empty"
    IDENTIFIER = "identifiers, left empty"
    DATE = "dates, interpolated"
    WHOLE_NUMBER = "whole numbers, interpolated"
    NUMBER = "numbers, interpolated"
    FLAG = "flags, from neighbours"
    CATEGORY = "categories, from neighbours"


@frozen
class HeldColumns:
    """The cells of the `held` rows. Nothing of the other classes is kept."""

    dataset: Dataset
    held: Array
    target: int
    cells: dict[int, pl.Series]
    scales: dict[int, Scale]  # These columns are interpolated.
    categories: list[int]  # These columns are borrowed from a neighbour.

    @cached_property
    def _all_points(self) -> Points:
        labels = (as_values(self.cells[column], self.dataset.spelling) for column in self.categories)
        codes = [each.rank("dense").fill_null(0).to_numpy() for each in labels]
        shape = (-1, len(self.held))
        return Points(np.reshape([each.values for each in self.scales.values()], shape).T, np.reshape(codes, shape).T)

    def points(self, rows: Array) -> Points:
        """For places among the held rows."""
        return Points(self._all_points.numbers[rows], self._all_points.categories[rows])


def read_columns(
    target: LabelColumns, held: Array, features: Names, exclude: Names, categorical: Names, makes_rows: bool
) -> HeldColumns:
    dataset, (target_column,) = target.dataset, target.columns
    named, excluded = dataset.find_all(features, "features"), dataset.find_all(exclude, "exclude")
    categories = dataset.find_all(categorical, "categorical")
    if target_column in named + excluded + categories or set(excluded) & {*named, *categories}:
        raise Error("a column has two roles among `target`, `features`, `categorical` and `exclude`. Give it one.")
    opaque = [column for column, field in enumerate(dataset.schema or ()) if not has_text(field)]
    roles = {column: Role.UNUSED for column in range(len(dataset.names)) if column != target_column}
    wanted = sorted({*named, *categories}) if named else [c for c in roles if c not in excluded + opaque]

    coded = [column for column, field in enumerate(dataset.schema or ()) if _is_numeric_category(field.type)]
    profiles, cells = _read(dataset, [target_column, *wanted], held)
    scales = {}
    for column in wanted:
        roles[column], scale = Role.CATEGORY, None
        if column not in categories and column not in coded:
            roles[column], scale = _judge(dataset, column, cells[column], profiles[column], column in named)
        if scale:
            scales[column] = scale
    for role in dict.fromkeys(roles.values()):
        treatment = role.value if makes_rows else role.value.split(",")[0].replace("left empty", "unused")
        note(f"{treatment}: {listed([dataset.names[column] for column in roles if roles[column] == role], most=40)}")
    if not makes_rows and set(roles.values()) <= {Role.UNUSED, Role.IDENTIFIER}:
        raise Error("`clean` needs a column to measure distances by, and there is none. Name one in `features`.")
    if makes_rows and len(held) and not scales and Role.FLAG not in roles.values():
        raise Error("SMOTE needs a numeric feature, and there is none. Use `method='up'`, or name one in `features`.")
    borrowed = [column for column in wanted if roles[column] in (Role.FLAG, Role.CATEGORY)]
    return HeldColumns(dataset, held, target_column, cells, scales, borrowed)


def _is_numeric_category(kind: pa.DataType) -> bool:
    return bool(pa.types.is_dictionary(kind) and pa.types.is_primitive(kind.value_type))


def _read(dataset: Dataset, columns: list[int], held: Array) -> tuple[dict[int, Profile], dict[int, pl.Series]]:
    """Each column's profile over all rows, and its cells in the held rows."""
    profiles, cells = zip(*dataset.map(partial(_read_block, columns, held, dataset.spelling), columns))
    return (
        {column: reduce(Profile.merge, parts) for column, parts in zip(columns, zip(*profiles))},
        {column: stacked(parts).rechunk() for column, parts in zip(columns, zip(*cells))},
    )


def _read_block(
    columns: Sequence[int], held: Array, spelling: Spelling, block: Block
) -> tuple[list[Profile], list[pl.Series]]:
    cells, rows = block.cells(columns), block.among(held)
    profiles = profiles_of(cells, spelling)
    return profiles, [copied(column[rows]) for column in cells]


def _judge(
    dataset: Dataset, column: int, cells: pl.Series, profile: Profile, is_named: bool
) -> tuple[Role, Scale | None]:
    name, spelling = dataset.names[column], dataset.spelling
    if not is_named and is_named_like_an_id(name):
        return Role.IDENTIFIER if profile.never_repeats() else Role.CATEGORY, None
    if not is_named and is_named_like_a_code(name):
        return Role.CATEGORY, None
    if profile.numbers < profile.known:
        kind = _kind_with_words(dataset, column, cells, profile)
        if kind.kind == Kind.TIME and (scale := date_scale(cells, spelling)):
            return Role.DATE, scale
        return Role.IDENTIFIER if not is_named and profile.never_repeats() else Role.CATEGORY, None
    if profile.may_be_compact_dates() and (scale := date_scale(cells, spelling)):
        return Role.DATE, scale
    if profile.is_flag():
        return Role.FLAG, None
    if not profile.is_numeric():
        return Role.CATEGORY, None
    if max(-profile.lowest, profile.highest) > _LARGEST:
        raise Error(
            f"column {quoted(name)} has numbers beyond {_LARGEST:g}, too large for distances. Rescale or `exclude` it."
        )
    return Role.WHOLE_NUMBER if profile.whole else Role.NUMBER, number_scale(cells, profile, spelling)


def _kind_with_words(dataset: Dataset, column: int, held_cells: pl.Series, profile: Profile) -> ColumnKind:
    """It stops at numbers that cannot be interpolated as they are spelt."""
    kind = infer_kind(as_values(held_cells, dataset.spelling))
    if profile.numbers or kind.kind == Kind.NUMBER or kind.are_amounts:
        field = LabelField(dataset, [column], required=False)
        whole = scan(dataset, [field])[field]
        if whole.kind.has_stray_cells or (whole.kind.are_amounts and whole.kind.is_continuous):
            whole.require_numbers(alternative=" Or use `categorical` or `exclude`.")
        return whole.kind
    return kind
