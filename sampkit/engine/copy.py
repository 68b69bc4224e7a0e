"""The pass that writes: each block is read once, and its chosen rows go to any number of sinks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import pyarrow as pa

from sampkit.core import settings as read
from sampkit.core.arrays import Array, spans
from sampkit.core.errors import Error, quoted
from sampkit.core.executor import ordered_map
from sampkit.core.host import progress
from sampkit.core.plans import Selection, chosen_rows
from sampkit.core.settings import Settings, setting
from sampkit.io.blocks import Block
from sampkit.io.formats.interface import Encoder, Picker, Sink
from sampkit.io.table import Dataset, Table


def _prefix(value: object, keyword: str) -> str:
    return "" if value == "" else read.text(value, keyword)


@dataclass(frozen=True, kw_only=True)
class Writing(Settings):
    """Where chosen rows go, and in what form. With no `output` or `out_dir`, they are returned."""

    output: str | None = setting(read.path)
    out_dir: str | None = setting(read.path)
    to: str | None = setting(read.text)
    manifest: str | None = setting(read.path)
    indices: bool = setting(read.switch, False)
    shuffle: bool = setting(read.switch, False)
    prefix: str = setting(_prefix, "")

    @property
    def to_files(self) -> bool:
        return bool(self.output or self.out_dir)

    def check(self) -> None:
        if self.out_dir:
            self.refuse(["output"], "writes one table, and `out_dir` a file per part. Give one of them")
        if not self.to_files:
            self.refuse(["to", "manifest"], "is about files. Add `output=...`")

    def refuse_clash(self, table: Table, added: Iterable[str]) -> None:
        taken = {"row"} if self.indices else {name.strip().casefold() for name in table.names}
        if clashes := [self.prefix + name for name in added if (self.prefix + name).strip().casefold() in taken]:
            raise Error(
                f"{table.name} already has a column {quoted(clashes[0])}, and this command adds one. "
                "Add `prefix='new_'` to rename the added columns."
            )


class NewRows(Protocol):
    """Rows that are made rather than copied. They follow those of the plan."""

    @property
    def empty_columns(self) -> Sequence[int]: ...

    def batches(self, encoder: Encoder, prefix: str) -> Iterator[tuple[pa.Table, Array]]:
        """Encoded rows, each with the input row that it stems from."""


def part_path(tags: Mapping[str, int], part: str) -> str:
    """Such as repeat1/fold2/train. It also names the draws that shuffle the part."""
    return "/".join([*(f"{name}{number}" for name, number in tags.items()), part])


def copy_rows(dataset: Dataset, encoder: Encoder, targets: Sequence[tuple[Selection, Sink]], writing: Writing) -> None:
    tasks = (
        (block, [selection.for_block(block.start, block.stop) for selection, _ in targets])
        for block in dataset.in_turn([] if writing.indices else None)
    )
    prepared = progress(ordered_map(partial(_prepare, encoder), tasks), "writing", len(dataset.blocks))
    for block, selections, pick in prepared:
        for selection, (_, sink) in zip(selections, targets):
            if pick:
                _copy_block(block, selection, pick, sink, writing.prefix)
    for source in dataset.sources:
        source.check_unchanged()


def _prepare(encoder: Encoder, task: tuple[Block, list[Selection]]) -> tuple[Block, list[Selection], Picker | None]:
    block, selections = task
    selections = [each.worked_out(block.start, block.stop) for each in selections]
    is_wanted = any(each.copies.values(block.start, block.stop).any() for each in selections)
    # The first block is written even if no row of it is chosen, to set the columns.
    return block, selections, encoder.picker(block) if is_wanted or block.start == 0 else None


def _copy_block(block: Block, selection: Selection, pick: Picker, sink: Sink, prefix: str) -> None:
    rows = chosen_rows(selection.copies, block.start, block.stop)
    added = {prefix + name: column.cells(rows) for name, column in selection.added.items()}
    for start, stop in spans(max(len(rows), 1), max(block.rows, 1 << 12)):  # rows may have many copies
        sink.write(pick(rows[start:stop] - block.start, {name: cells[start:stop] for name, cells in added.items()}))
