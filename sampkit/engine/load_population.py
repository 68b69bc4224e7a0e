"""Loading what a design needs to see of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sampkit.columns.fields import KeyField, NumberField, weight_field, weights_in
from sampkit.columns.kinds import Kind, kind_at_a_glance
from sampkit.columns.label_fields import LabelColumns, label_field
from sampkit.columns.long_labels import GroupField, in_order_of_whole_texts
from sampkit.columns.measurements import ordered_field
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.columns.spill import Spilled
from sampkit.columns.time_fields import TimeColumn, instants_of, time_field
from sampkit.columns.timeline import read_times
from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.labels import Labels
from sampkit.core.sorting import factorised
from sampkit.designs.population import Population
from sampkit.designs.quotas import FEW_STRATA
from sampkit.designs.roles import Roles
from sampkit.designs.strata import build_strata
from sampkit.io.table import Table


def load_population(
    table: Table,
    roles: Roles,
    draws: Draws,
    others: Sequence[Field[Any] | None] = (),
    spread: tuple[str, str] | None = None,
    out_of_core: bool = False,
) -> tuple[Population, Scanned]:
    """One pass, which also loads the `others`. `spread` is the column that guides an allocation, and its keyword."""
    strata = None
    if roles.strata:
        strata = ordered_field(table, table.find_all(roles.strata, "strata"), required=False, out_of_core=out_of_core)
    units = table.find_all(roles.group, "group") or table.find_all(roles.cluster, "cluster")
    groups = GroupField(table, units) if units else None
    times = time_field(table, table.find(roles.time, "time"), roles.time_format, out_of_core) if roles.time else None
    order = _order_field(table, table.find(roles.order_by, "order_by"), roles.time_format) if roles.order_by else None
    keys = Spilled(table, KeyField(table, table.find_all(roles.key, "key")), out_of_core) if roles.key else None
    weights = weight_field(table, roles.weight)
    values = NumberField(table, [table.find(*spread)]) if spread else None
    series, texts = label_field(table, roles.per, "per"), table.find_all(roles.similar, "similar")
    fields = [strata, groups, times, keys, weights, order, values, series, *others]
    scanned = scan(table, fields, out_of_core=out_of_core)
    together = in_order_of_whole_texts(scanned[groups]) if groups else None
    if texts:
        from sampkit.columns.similar_texts import similar_groups  # It loads SciPy, which most runs can do without.

        together = similar_groups(scanned.dataset, texts, together)
    ranks = _ranks(scanned[order]) if order else None
    population = Population(
        rows=scanned.dataset.rows,
        strata=strata_of(scanned[strata], roles, draws) if strata else None,
        groups=together,
        times=read_times(scanned[times]) if times else None,
        keys=scanned.get(keys),
        weights=weights_in(scanned, weights),
        ranks=-ranks.astype(np.int64) if ranks is not None and roles.descending else ranks,
        spread=scanned.get(values),
        series=scanned[series].labels if series else None,
        stretches=scanned.dataset.passes,
    )
    return population, scanned


def strata_of(field: LabelColumns, roles: Roles, draws: Draws) -> Labels:
    cutting = bool(roles.bins or roles.cuts)
    nothing_to_cut = cutting and all(column.numbers is None for column in field.each)
    for index, column in enumerate(field.each):
        # As text, the values of a continuous column would lose their order.
        if nothing_to_cut or (cutting and len(column) > FEW_STRATA):
            field.refuse_spoilt_numbers(index)
        elif len(column) > FEW_STRATA:
            field.refuse_stray_cells(index)
    if nothing_to_cut:
        roles.refuse(["bins", "cuts"], "cuts numbers, and no `strata` column holds only numbers")
    return build_strata(field.each, roles, draws)


def _order_field(table: Table, column: int, pattern: str | None) -> Field[Any]:
    if pattern or kind_at_a_glance(table, column).kind == Kind.TIME:
        return time_field(table, column, pattern)
    return ordered_field(table, [column], required=True, out_of_core=False)


def _ranks(column: TimeColumn | LabelColumns) -> Array:
    """Each row's rank: by time, by number, or else as text."""
    if isinstance(column, TimeColumn):
        (instants,) = instants_of([column])
        return factorised(instants.in_memory())[1]
    column.refuse_spoilt_numbers()
    return column.labels.codes
