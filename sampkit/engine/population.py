"""Loading what a design needs to see of a table."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.labels import Labels
from sampkit.designs.balance import ADDED_ORIGINS
from sampkit.designs.population import Population
from sampkit.designs.quotas import FEW_STRATA
from sampkit.designs.strata import build_strata
from sampkit.io.fields import Field, KeyField, LabelField, NumberField, label_field, load
from sampkit.io.table import Batch, Table
from sampkit.io.times import read_times
from sampkit.options import Design, Stratifying


class AddedRows(Field):
    """Finds the rows that `balance --mark` marked as added, under any --prefix."""

    def __init__(self, table: Table) -> None:
        prefixes = [name.removesuffix("source_row") for name in table.names if name.endswith("source_row")]
        marks = ["origin", *(prefix + "origin" for prefix in prefixes)]
        super().__init__(table, [index for index, name in enumerate(table.names) if name in marks], required=False)

    def convert(self, cells: list[pl.Series], batch: Batch) -> tuple[Array, Array]:
        marked = [column.cast(pl.String).is_in(ADDED_ORIGINS).fill_null(False).to_numpy() for column in cells]
        return batch.start + np.flatnonzero(np.any(marked, axis=0)), np.zeros(0, np.bool_)

    @property
    def rows(self) -> Array:
        return np.concatenate(self.parts)


def load_population(
    table: Table, design: Design, draws: Draws, weights: NumberField | None = None, others: Sequence[Field | None] = ()
) -> Population:
    """One pass, which also loads the `others`."""
    if not design.strata:
        design.refuse("bins cuts", "needs --strata COL")
    strata = label_field(table, design.strata, "--strata", required=False)
    groups = label_field(table, design.group, "--group")
    times = None if design.time is None else LabelField(table, [table.find(design.time, "--time")])
    keys = KeyField(table, table.find_all(design.key, "--key")) if design.key else None
    load(table, [strata, groups, times, keys, weights, *others])
    return Population(
        table.rows,
        _strata(strata, design, draws) if strata else None,
        groups.labels if groups else None,
        read_times(times, design.time_format) if times else None,
        keys.hashes if keys else None,
        weights.values if weights else None,
    )


def _strata(field: LabelField, options: Stratifying, draws: Draws) -> Labels:
    cutting = bool(options.bins or options.cuts)
    nothing_to_cut = cutting and all(column.numbers is None for column in field.each)
    for index, column in enumerate(field.each):
        # As text, the values of a continuous column would lose their order.
        if nothing_to_cut or (cutting and len(column) > FEW_STRATA):
            field.refuse_spoilt_numbers(index)
        elif len(column) > FEW_STRATA:
            field.refuse_decimal_commas(index)
    if nothing_to_cut:
        options.refuse("bins cuts", "cuts numbers, and no --strata column holds only numbers")
    return build_strata(field.each, options, draws)


def refuse_added_rows(marks: AddedRows) -> None:
    if len(rows := marks.rows):
        raise Error(
            f"{marks.table.place(int(rows[0]))}: {counted(len(rows), 'row')} added by balance would leak into the "
            "held-out rows. Split the original data first, then balance only the training part."
        )
