"""Weighting a sample to the margins of its population."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sampkit.columns.coding import dictionary_encode, sorted_labels
from sampkit.columns.fields import NumberField, WeightField
from sampkit.columns.kinds import kind_at_a_glance
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import Field, Scanned
from sampkit.core import settings as read
from sampkit.core.arrays import Array, tabulate
from sampkit.core.errors import Error, counted, listed, quoted
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels, cross
from sampkit.core.log import note
from sampkit.core.settings import Names, Settings, setting
from sampkit.core.text import shortest_decimal
from sampkit.engine.job import Job
from sampkit.evaluation.slices import Slices
from sampkit.intervals.raking import Margins
from sampkit.intervals.sampling import Sampling
from sampkit.io.blocks import Block
from sampkit.io.deriving import numbers_of
from sampkit.io.table import Table
from sampkit.parsing.cell_values import stacked
from sampkit.parsing.spelling import Spelling

_MOST_BANDS, _ROWS_A_BAND = 20, 30
_MET = 1e-6  # A margin that is off by a larger share cannot be met.


class MatchOptions(Settings):
    match: Names = setting(read.columns, ())
    totals: str | None = setting(read.column)

    def population(self, job: Job, data: Any) -> "Census | None":
        if data is None:
            self.refuse(["match", "totals"], "needs `population=...`")
            return None
        if not self.match:
            raise Error("`population` needs `match=...`: the columns that it shares with the sample.")
        return Census(job.open_other(data, "population"), self)


@frozen
class Census:
    """The table that stands for the population, and how the sample is matched to it."""

    table: Table
    options: MatchOptions


@frozen
class _Margin:
    name: str
    levels: Labels  # They are those of the sample's rows.
    column: int  # It is the population's.
    spelling: Spelling
    cuts: Array | None = None

    def totals_in(self, block: Block, counts: Array | None) -> tuple[pl.Series, Array]:
        """The distinct cells or bands of a block, and what each stands for."""
        (cells,) = block.select([(self.column, None)])
        if self.cuts is not None:
            labels = _banded(cells.to_numpy(), self.cuts)
            return labels.names, tabulate(labels.codes, len(labels), counts)
        (distinct,), codes = dictionary_encode([cells])
        return distinct, tabulate(codes, len(distinct), counts)

    def by_label(self, of_blocks: Sequence[tuple[pl.Series, Array]]) -> dict[str | None, float]:
        cells, totals = zip(*of_blocks)
        (distinct,), codes = dictionary_encode([stacked(cells)])
        by_cell = tabulate(codes, len(distinct), np.concatenate(totals))
        if self.cuts is not None:
            return dict(zip(distinct, by_cell))
        labels = sorted_labels(distinct, self.spelling)
        return dict(zip(labels.names, tabulate(labels.entries, len(labels), by_cell)))


class MatchFields:
    def __init__(self, table: Table, population: Census) -> None:
        self._population, other = population, population.table
        self.fields: list[Field[Any]] = []
        self._bands: dict[Field[Any], int | None] = {}
        for name in table.split_names(population.options.match):
            # Each table would cut its own bands of equal rows, so the sample's cuts serve for both.
            asked = None if name in table.names else re.fullmatch(r"(.+):(\d+)", name)
            column = table.find(asked[1] if asked else name, "match")
            other.find(table.all_names[column], "match")
            if asked or kind_at_a_glance(table, column).holds_measurements:
                self.fields.append(NumberField(table, [column], required=False))
                self._bands[self.fields[-1]] = int(asked[2]) if asked else None
            else:
                self.fields.append(LabelField(table, [column], required=False))
        matched = {field.columns[0] for field in self.fields}
        if loose := [rule.text for rule in table.filters if rule.named not in matched]:
            raise Error(
                f"`where`: {quoted(loose[0])} is on no name that `match` has, so the population is unclear. "
                "For a subgroup use `by`; for rows that have no answer, `drop_missing=True`."
            )

    def matched(self, scanned: Scanned, slices: Slices, sampling: Sampling | None) -> tuple[Slices, Sampling | None]:
        """With weights that add up to the population's margins."""
        if slices.by_model:
            raise Error("`population` weights one set of rows. Join the models of a long table with `on=...`.")
        if sampling and sampling.places is not None:
            raise Error("`where` and `population` do not combine on a sample that has its design. Use `by`.")
        weights = np.ones(slices.rows) if slices.weights is None else slices.weights
        margins = self._margins([self._margin(field, scanned[field]) for field in self.fields], weights)
        factors = margins.factors(np.bincount(margins.cell_of_row, weights)[None])[0]
        matched = weights * factors[margins.cell_of_row]
        self._refuse_unmet(scanned, margins, matched)
        spread = (matched**2 / (1 if slices.counts is None else slices.counts.clip(1))).sum()
        note(
            f"matched to {matched.sum():,.0f} in {self._population.table.name}; the weights are as even as those of "
            f"{counted(round(matched.sum() ** 2 / spread), 'row')}"
        )
        if sampling:
            first = sampling.first
            first = first if first.unit_of_row is not None else replace(first, cell_of_unit=margins.cell_of_row)
            sampling = replace(sampling, first=first, margins=margins)
        return replace(slices, weights=matched), sampling

    def _margin(self, field: Field[Any], loaded: Any) -> _Margin:
        table = self._population.table
        column = table.find(field.name, "match")
        if field not in self._bands:
            return _Margin(field.name, loaded.labels, column, table.spelling)
        known = np.sort(loaded[~np.isnan(loaded)])
        count = self._bands[field] or int(np.clip(len(known) // _ROWS_A_BAND, 2, _MOST_BANDS))
        cuts = np.unique(known[(np.arange(1, count) * len(known) - 1) // count])
        cuts = cuts[cuts < known[-1]]
        return _Margin(field.name, _banded(loaded, cuts), numbers_of(table, column), table.spelling, cuts)

    def _margins(self, columns: Sequence[_Margin], weights: Array) -> Margins:
        table, totals = self._population.table, self._population.options.totals
        counts = WeightField(table, [table.find(totals, "totals")]) if totals else None
        read_columns = [*(each.column for each in columns), *(counts.columns if counts else ())]
        results = list(table.read(partial(_totals_in, columns, counts), read_columns))
        table.with_blocks([block for block, _ in results])  # It refuses a population that has no rows.
        found = map(_Margin.by_label, columns, zip(*(totals for block, totals in results if block.rows)))
        cells, levels = cross([each.levels for each in columns])
        return Margins(cells.codes, levels, [self._in_order(*pair, weights) for pair in zip(columns, found)])

    def _in_order(self, margin: _Margin, totals: dict[str | None, float], weights: Array) -> Array:
        """The population's totals at the sample's levels. Each must have what the other has."""
        name, sampled = (
            self._population.table.name,
            dict(zip(margin.levels.names, np.bincount(margin.levels.codes, weights))),
        )
        if lacking := [label for label, total in totals.items() if total and not sampled.get(label)]:
            share = sum(totals[label] for label in lacking) / sum(totals.values())
            raise Error(
                f"`match`: no row of the sample has {quoted(margin.name)} = {listed(lacking)}, which is {share:.1%} of "
                f"{name}. Sample some, or merge such values with others in both tables."
            )
        if foreign := [label for label in sampled if not totals.get(label)]:
            raise Error(
                f"`match`: the sample has {quoted(margin.name)} = {listed(foreign)}, and {name} has not. Spell them "
                "alike, or leave those rows out with `where=...`."
            )
        return np.array([totals[label] for label in sampled])

    def _refuse_unmet(self, scanned: Scanned, margins: Margins, weights: Array) -> None:
        for field, levels, totals in zip(self.fields, margins.levels, margins.totals):
            of_rows = levels[margins.cell_of_row]
            errors = np.abs(np.bincount(of_rows, weights) / totals - 1)
            if not errors.max() < _MET:
                (cell,) = scanned.dataset.text_at(int(np.argmax(of_rows == errors.argmax())), field.columns)
                raise Error(
                    f"`match`: no weights meet all margins at once, since the sample lacks some combinations. "
                    f"{quoted(field.name)} = {quoted(cell)} stays {errors.max():.1%} off. Match fewer columns."
                )


def _totals_in(margins: Sequence[_Margin], totals: WeightField | None, block: Block) -> list[tuple[pl.Series, Array]]:
    counts = totals.of_block(block) if totals else None
    if totals and counts is not None and np.isnan(counts).any():
        raise Error(f"{block.place(int(np.isnan(counts).argmax()))}: {quoted(totals.name)} is missing. Fill it in.")
    block = block.with_parsed(block.shape.roots(each.column for each in margins))
    return [each.totals_in(block, counts) for each in margins]


def _banded(numbers: Array, cuts: Array) -> Labels:
    spelt = list(map(shortest_decimal, cuts.tolist()))
    names = [*(f"up to {cut}" for cut in spelt), f"over {spelt[-1]}" if spelt else "any", None]
    bands = np.where(np.isnan(numbers), len(cuts) + 1, np.searchsorted(cuts, numbers))
    return Labels(bands, pl.Series(names, dtype=pl.String)).take(slice(None))
