"""Finding out how a table's rows were sampled: from the options, and from the columns that `sample` left in it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.label_fields import LabelField, label_field
from sampkit.columns.provenance import AddedRows, read_provenance
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.labels import Labels, cross
from sampkit.core.log import note, warn
from sampkit.designs.population import Population
from sampkit.designs.roles import Roles
from sampkit.designs.sample import design_columns
from sampkit.engine.load_population import strata_of
from sampkit.evaluation.slices import Slices
from sampkit.intervals.sampling import Sampling, Stage
from sampkit.io.table import Table

_NEGLIGIBLE_FRACTION = 0.02  # Below this fraction, leaving out the first stage's correction allows for a second stage.


class SamplingFields:
    def __init__(self, table: Table, roles: Roles, weight: str | None, block: int | None = None) -> None:
        self._roles, self._block, self._marks = roles, block, AddedRows(table)
        self._strata = label_field(table, roles.strata, "strata", required=False)
        self._groups = label_field(table, roles.group, "group")
        found = _design_columns(table, weight)
        self._own_strata, self._own_units = (
            LabelField(table, [found[ending]]) if ending in found else None
            for ending in (design_columns.STRATUM, design_columns.UNIT)
        )
        self._has_design = bool(found)
        self._random_size = design_columns.CHANCE in found
        fraction = found.get(design_columns.CHANCE, found.get(design_columns.FRACTION))
        self._fraction = None if fraction is None else NumberField(table, [fraction])
        self._within, self._rows = (
            NumberField(table, [found[ending]]) if ending in found else None
            for ending in (design_columns.WITHIN, design_columns.ROWS)
        )
        if found and block:
            raise Error("`block` is for a series, and these weights come with the design of a sample. Drop one.")
        self.fields: list[Field[Any] | None] = [self._strata, self._groups, self._marks]
        self.fields += [self._own_strata, self._own_units, self._fraction, self._within, self._rows]

    def loaded(self, scanned: Scanned, slices: Slices, draws: Draws) -> Sampling:
        """Under `where`, a sample's design stays whole, and the rows are a subgroup of it."""
        if not (self._has_design and scanned.dataset.filtered_rows):
            return self._loaded(scanned, slices.weights, slices.counts, draws)
        whole, places = scanned.dataset.unfiltered()
        weights, counts = np.full(whole.rows, np.nan), None if slices.counts is None else np.ones(whole.rows)
        weights[places] = slices.weights
        if counts is not None:
            counts[places] = slices.counts
        return replace(self._loaded(scan(whole, self.fields), weights, counts, draws), places=places)

    def _loaded(self, scanned: Scanned, weights: Array | None, counts: Array | None, draws: Draws) -> Sampling:
        rows = scanned.dataset.rows
        if len(added := scanned[self._marks]):
            raise Error(
                f"{scanned.dataset.place(int(added[0]))}: {counted(len(added), 'row')} added by balance would count as "
                "new evidence, and narrow the interval. Use rows that were not balanced."
            )
        if self._block:
            if self._block >= rows:
                raise Error(f"`block={self._block}` leaves nothing to draw from {rows:,} rows. Use shorter ones.")
            return Sampling(Stage(rows, np.arange(rows) // self._block), counts=counts, block=self._block)

        own_strata, own_units = (scanned[each].labels if each else None for each in (self._own_strata, self._own_units))
        strata = strata_of(scanned[self._strata], self._roles, draws) if self._strata else own_strata
        groups = scanned[self._groups].labels if self._groups else own_units
        # The correction holds only for the very design that the sample was drawn by.
        is_own = _same_partition(strata, own_strata) and _same_partition(groups, own_units)
        is_whole = self._is_whole(scanned)
        fractions = _shares(scanned, self._fraction) if is_own and is_whole else None
        population = Population(rows, strata, groups)
        first = self._first_stage(population, None if groups else counts, fractions, own_strata is not None and is_own)
        if not is_whole:  # How many of the rows meet a filter is itself a matter of chance.
            first = replace(first, random_size=True)
        if groups and fractions is not None and weights is not None and counts is None:
            if (within := _shares(scanned, self._within)) is not None:
                return _in_two_stages(first, groups, fractions, within)
            if not np.allclose(
                np.nan_to_num(weights * fractions, nan=1), 1, rtol=1e-3
            ):  # A second stage lost its column.
                first = replace(first, fpc=1.0)
        return Sampling(first, counts=counts)

    def refuse_lost_rows(self, scanned: Scanned) -> None:
        """A total needs the whole sample: without some of its rows, it is too small."""
        rows = scanned.dataset.rows + scanned.dataset.filtered_rows
        if self._rows and (drawn := scanned[self._rows].max()) > rows:
            raise Error(
                f"the sample had {drawn:,.0f} rows and {rows:,} are left, so a total would fall short. "
                "For a subgroup, give the whole sample with `where=...`. For rows that did not respond, weight the "
                "others up with `population=...` and `match=...`."
            )

    def _is_whole(self, scanned: Scanned) -> bool:
        """Whether the table is still the sample as it was drawn, as far as its design columns tell."""
        rows = scanned.dataset.rows
        if not self._rows or (scanned[self._rows] == rows).all():
            return True
        drawn = scanned[self._rows].max()
        advice = "; if rows were repeated, name their id with `group`" if rows > drawn else ""
        warn(
            f"the sample had {drawn:,.0f} rows and this table has {rows:,}, so there is no finite-population "
            f"correction{advice}"
        )
        return False

    def _first_stage(
        self, population: Population, counts: Array | None, fractions: Array | None, is_own: bool
    ) -> Stage:
        groups, strata = population.groups, population.units().strata
        unit_of_row = groups.codes if groups else None
        fpc = np.full(len(strata) if strata else 1, float(fractions is None))
        if fractions is not None:
            of_row = np.zeros(population.rows, np.uint8)
            if strata:
                of_row = strata.codes if unit_of_row is None else strata.codes[unit_of_row]
            np.maximum.at(fpc, of_row, 1 - fractions)
        if not strata:
            return Stage(population.rows, unit_of_row, None, fpc, self._random_size, counts)
        codes, lone = strata.codes, (np.bincount(strata.codes, counts) < 2) & (fpc > 0)
        if not is_own:
            self._refuse_lone_units(population, strata, lone)
        elif lone.any():
            warn(f"{counted(int(lone.sum()), 'stratum', 'strata')} of one unit pooled, which widens the intervals")
            codes, fpc = _pooled(codes, fpc, lone)
        return Stage(population.rows, unit_of_row, codes, fpc, self._random_size, counts)

    def _refuse_lone_units(self, population: Population, strata: Labels, lone: Array) -> None:
        assert population.strata
        if population.groups and (lone.any() or len(strata) < len(population.strata)):
            first_stratum = np.empty(len(population.groups), np.int64)
            first_stratum[population.groups.codes] = population.strata.codes
            if (first_stratum[population.groups.codes] != population.strata.codes).any():
                names = ",".join((*self._roles.strata, *self._roles.group))
                raise Error(
                    "the same `group` values occur in several strata, and leave some with fewer than two groups. "
                    f"If groups are numbered within each stratum, give `group={quoted(names)}`; else drop `strata`."
                )
        if lone.any():
            raise Error(
                f"strata of one {'group' if population.groups else 'row'} say nothing about variance: "
                f"{strata.listed(lone)}. Use coarser `strata`, or none."
            )


def _shares(scanned: Scanned, field: NumberField | None) -> Array | None:
    if not field:
        return None
    shares = scanned[field]
    if len(wrong := np.flatnonzero((shares <= 0) | (shares > 1))):
        raise Error(
            f"{scanned.dataset.place(int(wrong[0]))}: column {quoted(field.name)} is read as the share that was "
            "sampled, and must be above 0 and at most 1. If it is something else, rename it."
        )
    return shares


def _design_columns(table: Table, weight: str | None) -> Mapping[str, int]:
    found = read_provenance(table).designs.get(table.find(weight, "weight"), {}) if weight else {}
    if found:
        note(f"the design comes from {', '.join(quoted(table.all_names[column]) for column in found.values())}")
    return found


def _same_partition(one: Labels | None, other: Labels | None) -> bool:
    if one is None or other is None or one is other:
        return one is other
    return len(one) == len(other) == len(cross([one, other])[0])


def _pooled(codes: Array, fpc: Array, lone: Array) -> tuple[Array, Array]:
    """Strata of one unit become one stratum. If there is only one, it joins the smallest of the others."""
    pooled = lone.copy()
    if lone.sum() == 1 and len(lone) > 1:
        pooled[np.argmin(np.where(lone, np.inf, np.bincount(codes)))] = True
    kept, mapping = np.unique(np.where(pooled, np.argmax(pooled), np.arange(len(lone))), return_inverse=True)
    return mapping[codes], np.where(pooled, fpc[pooled].max(), fpc)[kept]


def _in_two_stages(first: Stage, clusters: Labels, fractions: Array, within: Array) -> Sampling:
    """The variance between clusters, once corrected, lacks that share of the variance within them."""
    lacking = np.bincount(clusters.codes, fractions * (1 - within)) / clusters.sizes
    lacking[lacking < 1e-9] = 0
    if not lacking.any():
        return Sampling(first)
    if fractions.max() < _NEGLIGIBLE_FRACTION or (clusters.sizes[lacking > 0] < 2).any():
        return Sampling(replace(first, fpc=1.0))
    second = Stage(first.rows, None, clusters.codes, lacking)
    return Sampling(first, second) if np.any(first.fpc) else Sampling(second)
