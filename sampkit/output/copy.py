"""The pass that writes: each block is read once, and its chosen rows go to any number of sinks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Protocol

import numpy as np
import pyarrow as pa

from sampkit.core.arrays import Array, marked_places, spans, total_of
from sampkit.core.executor import cores, in_lanes
from sampkit.core.frozen import frozen
from sampkit.core.host import progress
from sampkit.core.passes import cut_for
from sampkit.core.plans import Selection, chosen_rows, worked_out
from sampkit.io.blocks import Block, in_turn
from sampkit.io.formats.interface import Encoder, Picker, Sink
from sampkit.io.table import Dataset
from sampkit.output.write_options import WriteOptions


class NewRows(Protocol):
    """Rows that are made rather than copied. They follow those of the plan."""

    @property
    def empty_columns(self) -> Sequence[int]: ...

    def only(self, columns: Sequence[int]) -> "NewRows": ...

    def batches(self, encoder: Encoder, prefix: str) -> Iterator[tuple[pa.Table, Array]]:
        """Encoded rows, each with the input row that it stems from."""


def narrowed(dataset: Dataset, writing: WriteOptions, new_rows: NewRows | None) -> tuple[Dataset, NewRows | None]:
    """With only the columns of `keep`."""
    if not writing.keep:
        return dataset, new_rows
    columns = writing.columns(dataset)
    return dataset.only(columns), new_rows.only(columns) if new_rows else None


def part_path(tags: Mapping[str, int], part: str) -> str:
    """Such as repeat1/fold2/train. It also names the draws that shuffle the part."""
    return "/".join([*(f"{name}{number}" for name, number in tags.items()), part])


Batch = tuple[Sequence[Block], Sequence[Selection]]
_MOST_COPIES = 3  # At most this many copies of a block are picked ahead of the sinks.


def copy_rows(
    dataset: Dataset, encoder: Encoder, targets: Sequence[tuple[Selection, Sink]], writing: WriteOptions
) -> None:
    selections, sinks = zip(*targets)
    copier, executor = Copier(encoder, writing), dataset.executor
    batches = (
        (blocks, [cut_for(executor, selection, blocks[0].start, blocks[-1].stop) for selection in selections])
        for blocks in dataset.batches
    )
    picked = executor.map_batches(copier.pick, batches, copier.load)
    results = chain.from_iterable(progress(picked, "writing", len(dataset.filled_blocks)))
    if len(sinks) > 1:  # Each sink encodes and compresses its own file.
        in_lanes(((place, partial(sinks[place].write, rows)) for place, rows in results), ahead=2 + cores())
    else:  # The sink may be a pipe, and a signal can only interrupt this thread.
        for _, rows in results:
            sinks[0].write(rows)
    dataset.check_unchanged()


@frozen
class Copier:
    encoder: Encoder
    writing: WriteOptions

    def load(self, batch: Batch) -> Iterator[tuple[Block, Sequence[Selection]]]:
        blocks, selections = batch
        return ((block, selections) for block in in_turn([] if self.writing.indices else None, blocks))

    def pick(self, task: tuple[Block, Sequence[Selection]]) -> Iterable[tuple[int, pa.Table]]:
        """A block's encoded rows, each with the place of its selection. Many copies are left until they are written."""
        block, selections = task
        picked = _Picked(self, block, worked_out(selections, block.start, block.stop))
        total = sum(total_of(each.copies.values(block.start, block.stop)) for each in picked.selections)
        # The first block sets the columns, so it is written even if no row of it is chosen.
        if not total and block.start:
            return []
        return list(picked) if total <= _MOST_COPIES * block.rows else picked


@frozen
class _Picked:
    copier: Copier
    block: Block
    selections: Sequence[Selection]

    def _picker(self) -> Picker:
        """A small sample need not pay for reading the cells of every row."""
        block, encoder = self.block, self.copier.encoder
        if len(self.selections) == 1 and not self.copier.writing.indices:
            is_wanted = self.selections[0].copies.values(block.start, block.stop) > 0
            if 0 < np.count_nonzero(is_wanted) < block.rows / 2:
                wanted = marked_places(is_wanted)
                pick = encoder.picker(block.only(is_wanted))
                return lambda rows, added: pick(np.searchsorted(wanted, rows), added)
        return encoder.picker(block)

    def __iter__(self) -> Iterator[tuple[int, pa.Table]]:
        block, prefix = self.block, self.copier.writing.prefix
        pick = self._picker()
        for place, selection in enumerate(self.selections):
            rows = chosen_rows(selection.copies, block.start, block.stop)
            added = {prefix + name: column.cells(rows) for name, column in selection.added.items()}
            for start, stop in spans(max(len(rows), 1), max(block.rows, 1 << 12)):  # Rows may have many copies.
                cells = {name: column[start:stop] for name, column in added.items()}
                yield place, pick(rows[start:stop] - block.start, cells)
