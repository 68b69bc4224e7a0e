"""How well each column alone predicts the target. One that does so almost perfectly was probably made from it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from sampkit.checks.compared_columns import by_name
from sampkit.checks.skill import LEAST_OF_A_CLASS, Feature, class_skill, judged_classes, number_skill
from sampkit.columns.label_fields import LabelColumns
from sampkit.columns.measurements import ordered_field
from sampkit.columns.scan import scan
from sampkit.core.arrays import Array, spans
from sampkit.core.arrow import copied
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, quoted
from sampkit.core.estimates import Estimate
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels
from sampkit.core.log import note
from sampkit.core.sorting import factorised
from sampkit.core.text import as_text
from sampkit.designs.strata import first_of_each, shuffled, sizes_of
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_values, stacked
from sampkit.reports.omissions import UNJUDGED_CLASSES, omission

_MOST_ROWS = 100_000  # The limit is for each part, and rare classes keep more than their share of it.
_CELLS_A_PASS = 1 << 22


@frozen
class _Side:
    target: LabelColumns
    rows: Array

    def values(self, columns: Sequence[int]) -> list[pl.Series]:
        dataset = self.target.dataset
        blocks = dataset.map(partial(_cells, self.rows, columns), columns)
        return [as_values(stacked(parts), dataset.spelling) for parts in zip(*blocks)]


def _values_of_both(first: _Side, later: _Side, ours: Sequence[int], theirs: Sequence[int]) -> list[pl.Series]:
    """Each column's values in the first side's rows, and then in the later's. Halves of one table take one pass."""
    if first.target is not later.target:
        return list(map(stacked, zip(first.values(ours), later.values(theirs))))
    rows, places = factorised(np.concatenate([first.rows, later.rows]))
    return [values[places] for values in _Side(first.target, rows).values(ours)]


def _cells(rows: Array, columns: Sequence[int], block: Block) -> list[pl.Series]:
    return list(map(copied, block.only_rows(block.among(rows)).cells(columns)))


def target_leaks(parts: Sequence[Dataset], target: str, exclude: Sequence[str], draws: Draws) -> list[Estimate]:
    """Learnt on the first part, and measured on each later one. A single table is cut in two halves."""
    fields = [ordered_field(part, [part.find(target, "target")], required=True, out_of_core=False) for part in parts]
    targets = [scan(part, [field])[field] for part, field in zip(parts, fields)]
    for each in targets:
        each.refuse_stray_cells()
    first = targets[0].labels
    is_numeric = targets[0].kind.holds_measurements
    if is_numeric:
        for each in targets:
            each.require_numbers()
    else:
        targets[0].refuse_case_variants(*targets[1:])
    if len(parts) == 1:
        note("`target`: learnt on half of the rows, and measured on the others")
        rows = _some_rows(first, is_numeric, draws)
        order = rows[draws.order(len(rows), None if is_numeric else first.codes[rows])]
        sides = [_Side(targets[0], np.sort(order[start::2])) for start in (0, 1)]
    else:
        sides = [_Side(each, _some_rows(each.labels, is_numeric, draws)) for each in targets]
    return [found for later in sides[1:] for found in _leaks(sides[0], later, is_numeric, exclude)]


def _some_rows(target: Labels, is_numeric: bool, draws: Draws) -> Array:
    if target.rows <= _MOST_ROWS:
        return np.arange(target.rows)
    classes = None if is_numeric else target
    sizes = sizes_of(classes, target.rows)
    counts = np.minimum(sizes, max(_MOST_ROWS // len(sizes), 1))
    return np.flatnonzero(first_of_each(shuffled(classes, target.rows, draws / "rows"), sizes, counts))


def _leaks(first: _Side, later: _Side, is_numeric: bool, exclude: Sequence[str]) -> Iterator[Estimate]:
    sides, learnt, name = (first, later), len(first.rows), later.target.dataset.name
    ours, theirs = (by_name(side.target.dataset, exclude) for side in sides)
    pairs = [(ours[key], theirs[key]) for key in ours if key in theirs and ours[key] not in first.target.columns]
    if not pairs:
        raise Error(f"`target`: {name} has no other column to test. Check its header, and `exclude`.")
    labels = stacked([side.target.labels.values[side.target.labels.codes[side.rows]] for side in sides])
    truth = Feature.of(labels, learnt)
    classes = () if is_numeric else judged_classes(truth)
    if not (np.ptp(truth.positions[truth.measured]) if is_numeric and len(later.rows) else len(classes)):
        needs = "varies" if is_numeric else f"has a class with {LEAST_OF_A_CLASS} rows in it and as many outside"
        raise Error(f"`target` needs held-out rows in which {quoted(first.target.name)} {needs}. Give more rows.")
    if not is_numeric and (rare := len(truth.positions) - len(classes)):
        yield from omission(UNJUDGED_CLASSES, rare, len(truth.positions), "too rare to be judged", name)

    def skill_of(values: pl.Series) -> tuple[float, tuple[str, ...]]:
        feature = Feature.of(values, learnt)
        if is_numeric:
            return number_skill(feature, truth), ()
        skill, best = class_skill(feature, truth, classes)
        if len(truth.positions) <= 2:
            return skill, ()
        return skill, (f"for the class {quoted(as_text(labels)[int(np.argmax(truth.codes == best))])}",)

    for start, stop in spans(len(pairs), max(1, _CELLS_A_PASS // len(labels))):
        columns = list(zip(*pairs[start:stop]))
        skills = ordered_map(skill_of, _values_of_both(first, later, *columns))
        for column, (skill, notes) in zip(columns[0], skills):
            yield Estimate(name, "target_leak", skill, len(later.rows), first.target.dataset.names[column], notes)
