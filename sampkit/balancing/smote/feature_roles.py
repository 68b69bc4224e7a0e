"""Reading the rows among which neighbours are sought, and deciding what SMOTE does with each column."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial, reduce

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.balancing.smote.neighbours import Points
from sampkit.balancing.smote.profiles import (
    Profile,
    is_named_like_a_code,
    is_named_like_a_year,
    is_named_like_an_id,
    profiles_of,
)
from sampkit.balancing.smote.scales import Scale, date_scale, number_scale
from sampkit.columns.fields import not_a_number
from sampkit.columns.label_fields import LabelColumns
from sampkit.core.arrays import Array
from sampkit.core.arrow import copied
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.log import note
from sampkit.core.settings import Names
from sampkit.core.text import as_text
from sampkit.io.blocks import Block
from sampkit.io.cells import has_text
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_labels
from sampkit.parsing.spelling import Spelling

_LARGEST = 1e150  # squares must stay finite


class Role(Enum):
    """The value is what the summary says."""

    UNUSED = "left empty"
    IDENTIFIER = "identifiers, left empty"
    DATE = "dates, interpolated"
    WHOLE_NUMBER = "whole numbers, interpolated"
    NUMBER = "numbers, interpolated"
    FLAG = "flags, from neighbours"
    CATEGORY = "categories, from neighbours"


@dataclass(frozen=True)
class HeldColumns:
    """The cells of the `held` rows. Nothing of the other classes is kept."""

    dataset: Dataset
    held: Array
    target: int
    text: dict[int, pl.Series]
    scales: dict[int, Scale]  # of the columns to interpolate
    categories: list[int]  # the columns to borrow from a neighbour

    @cached_property
    def _all_points(self) -> Points:
        labels = (as_labels(self.text[column], self.dataset.spelling) for column in self.categories)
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
    text = {column: as_text(values) for column, values in cells.items()}
    return HeldColumns(dataset, held, target_column, text, scales, borrowed)


def _is_numeric_category(kind: pa.DataType) -> bool:
    return bool(pa.types.is_dictionary(kind) and pa.types.is_primitive(kind.value_type))


def _read(dataset: Dataset, columns: list[int], held: Array) -> tuple[dict[int, Profile], dict[int, pl.Series]]:
    """Each column's profile over all rows, and its cells in the held rows."""
    profiles, cells = zip(*dataset.map(partial(_read_block, columns, held, dataset.spelling), columns))
    return (
        {column: reduce(Profile.merge, parts) for column, parts in zip(columns, zip(*profiles))},
        {column: pl.concat(parts, rechunk=True) for column, parts in zip(columns, zip(*cells))},
    )


def _read_block(
    columns: Sequence[int], held: Array, spelling: Spelling, block: Block
) -> tuple[list[Profile], list[pl.Series]]:
    cells, rows = block.cells(columns), block.among(held)
    profiles = profiles_of(cells, spelling, block.start)
    return profiles, [copied(column.gather(rows)) for column in cells]


def _is_spoilt(profile: Profile, text: pl.Series) -> bool:
    """Whether a column with text in it was meant to hold numbers."""
    is_continuous = profile.variety > 20 or text.str.contains(r"\d[.,]\d").any()
    is_mostly_numbers = profile.numberlike > 0.8 * profile.known
    return (is_mostly_numbers and is_continuous) or 0 < profile.numbers == profile.known - profile.wordless


def _judge(
    dataset: Dataset, column: int, cells: pl.Series, profile: Profile, is_named: bool
) -> tuple[Role, Scale | None]:
    name, text = dataset.names[column], as_text(cells)
    if not is_named and is_named_like_an_id(name):
        return Role.CATEGORY if profile.has_few_values() else Role.IDENTIFIER, None
    if not is_named and is_named_like_a_code(name):
        return Role.CATEGORY, None
    if profile.may_be_dates() and (scale := date_scale(text, dataset.spelling)):
        return Role.DATE, scale
    if profile.first_text is not None and _is_spoilt(profile, text):
        place, (cell,) = dataset.place(profile.first_text), dataset.text_at(profile.first_text, [column])
        raise not_a_number(dataset.spelling, place, name, cell or "", " Or use `categorical` or `exclude`.")
    if not is_named and not is_named_like_a_year(name) and profile.is_identifier():
        return Role.IDENTIFIER, None
    if profile.is_flag():
        return Role.FLAG, None
    if profile.is_numeric():
        if max(-profile.lowest, profile.highest) > _LARGEST:
            raise Error(
                f"column {quoted(name)} has numbers beyond {_LARGEST:g}, too large for distances. "
                f"Rescale or `exclude` it."
            )
        return Role.WHOLE_NUMBER if profile.whole else Role.NUMBER, number_scale(cells, profile, dataset.spelling)
    return Role.CATEGORY, None
