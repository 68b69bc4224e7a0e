"""The rows at each distinct value of some columns, slice by slice. Numbers and times keep their type.

Columns of text go through the rules end to end, so a wide table costs only its cells.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from sampkit.columns.coding import are_mostly_distinct, with_few_repeats
from sampkit.core.arrays import Array, narrow, tabulate
from sampkit.core.assignments import Assignment
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels
from sampkit.core.sorting import summed_by_value
from sampkit.core.text import as_text, uncoded_cells
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_labels, as_values, is_time, read_numbers
from sampkit.parsing.spelling import Spelling

_FIRST_LOOK = 8  # So many cells show most columns of text not to hold numbers.
_NUMBERS_GLANCED_AT = 1 << 13
_BYTES_UNMERGED = 1 << 27
_WORTH_THREADS, _MOST_SIDE_BY_SIDE = 100_000, 1 << 22  # They count the values of a column.


@frozen
class ValueCounts:
    """A value may be listed more than once. Without slices, numbers are in order."""

    values: pl.Series  # They are numbers, times or labels. What is missing is null.
    counts: Array
    slices: Array | None

    def codes(self) -> Array:
        """Each value's slice."""
        return np.zeros(len(self.counts), np.uint8) if self.slices is None else self.slices


def count_values(
    dataset: Dataset, columns: Sequence[int], slices: Labels | None = None, as_text_only: bool = False
) -> list[ValueCounts]:
    parts: list[list[ValueCounts]] = [[] for _ in columns]
    work = partial(_of_block, columns, dataset.spelling, slices.by_row if slices else None, as_text_only)
    room = _BYTES_UNMERGED
    for counted_columns in dataset.map(work, columns):
        for own, part in zip(parts, counted_columns):
            own.append(part)
        if (room := room - sum(map(_bytes_in, counted_columns))) < 0:
            parts = [[_merged(own)] if _are_alike(own) else own for own in parts]
            room = max(4 * sum(_bytes_in(part) for own in parts for part in own), _BYTES_UNMERGED)
    # A column with numbers in some blocks and words in others holds labels, whose spelling counts.
    mixed = [place for place, own in enumerate(parts) if not _are_alike(own)]
    for place, found in zip(
        mixed, count_values(dataset, [columns[place] for place in mixed], slices, True) if mixed else ()
    ):
        parts[place] = [found]
    threads = threads_for(sum(len(part.counts) for part in own) for own in parts)
    return list(ordered_map(_merged, (parts.pop(0) for _ in columns), threads))


def threads_for(values_by_column: Iterable[int]) -> int | None:
    """Columns are worked on side by side, unless that would gain little time or take much memory."""
    return None if _WORTH_THREADS < max(values_by_column, default=0) < _MOST_SIDE_BY_SIDE else 1


def _bytes_in(part: ValueCounts) -> int:
    return int(part.values.estimated_size()) + 1000


def _are_alike(parts: Sequence[ValueCounts]) -> bool:
    return len({part.values.dtype for part in parts if part.values.count()}) <= 1


def _merged(parts: Sequence[ValueCounts]) -> ValueCounts:
    if len(parts) == 1 and parts[0].values.dtype != pl.Float64:  # Numbers may not be in order yet.
        return parts[0]
    kind = max(parts, key=lambda part: part.values.count()).values.dtype
    values = pl.concat([part.values.cast(kind) for part in parts], rechunk=True)
    slices = [part.slices for part in parts if part.slices is not None]
    counts = np.concatenate([part.counts for part in parts])
    return _counted(values, counts, np.concatenate(slices) if slices else None)


def _counted(values: pl.Series, counts: Array, slices: Array | None) -> ValueCounts:
    if values.dtype == pl.Float64 and slices is None:
        numbers, totals = summed_by_value(values.to_numpy(), counts)
        return ValueCounts(pl.Series(numbers, nan_to_null=True), narrow(totals), None)
    distinct, codes = with_few_repeats([values] if slices is None else [values, pl.Series(slices)])
    totals = narrow(tabulate(codes, len(distinct[0]), None if (counts == 1).all() else counts).astype(np.int64))
    return ValueCounts(distinct[0], totals, None if slices is None else distinct[1].to_numpy())


def _counted_if_repeated(values: pl.Series, counts: Array, slices: Array | None) -> ValueCounts:
    """Numbers that seldom repeat are sorted once, when the blocks are merged."""
    if values.dtype == pl.Float64 and slices is None and are_mostly_distinct(values.head(_NUMBERS_GLANCED_AT)):
        return ValueCounts(values, counts, None)
    return _counted(values, counts, slices)


def _of_block(
    columns: Sequence[int], spelling: Spelling, slices: Assignment | None, as_text_only: bool, block: Block
) -> list[ValueCounts]:
    cells = [column.alias("") for column in block.select([(column, None) for column in columns])]
    typed = {} if as_text_only else _numbers_and_times(cells, spelling)
    own = slices.for_block(block.start, block.stop).values(block.start, block.stop) if slices else None
    ones = np.ones(block.rows, np.uint8)
    spelt = (each if place in typed or each.dtype == pl.Enum else as_text(each) for place, each in enumerate(cells))
    found = [_counted_if_repeated(typed.get(place, each), ones, own) for place, each in enumerate(spelt)]
    if texts := [place for place in range(len(cells)) if place not in typed]:
        labels, start = as_labels(pl.concat([found[place].values for place in texts], rechunk=True), spelling), 0
        for place in texts:
            found[place] = replace(found[place], values=labels.slice(start, len(found[place].counts)))
            start += len(found[place].counts)
    return found


def _numbers_and_times(cells: Sequence[pl.Series], spelling: Spelling) -> dict[int, pl.Series]:
    """The columns of a block that hold only numbers, or that are typed times, by their places."""
    found = {place: as_values(each, spelling) for place, each in enumerate(cells) if is_time(each.dtype)}
    kinds = [pl.String() if each.dtype == pl.Enum else each.dtype for each in cells]
    for kind in {each for each in kinds if each.is_numeric() or each == pl.String}:
        places, numbers = [place for place, each in enumerate(kinds) if each == kind], list[pl.Series]()
        for rows in (_FIRST_LOOK, len(cells[0])):
            if places:
                stack = pl.concat([uncoded_cells(cells[place].head(rows)) for place in places], rechunk=True)
                parsed, height = read_numbers(stack, spelling), len(stack) // len(places)
                has_words = np.asarray(parsed.is_nan().fill_null(False).to_numpy().reshape(-1, height).any(axis=1))
                numbers = [parsed.slice(start * height, height) for start in np.flatnonzero(~has_words).tolist()]
                places = [place for place, is_out in zip(places, has_words) if not is_out]
        found |= {place: each + 0.0 for place, each in zip(places, numbers)}
    return found
