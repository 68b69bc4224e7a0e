"""Writing each part as a folder of shards, wherever the table's passes run.

Shards gather in a hidden folder of the run's own, and take the place of the old ones only once all are there. The
folder has no _SUCCESS while that happens, so a mix of two runs is never read.
"""

import math
import os
import posixpath
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.assignments import Assignment
from sampkit.core.errors import Error, Unavailable, listed
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.host import progress, uninterrupted
from sampkit.core.passes import cut_for
from sampkit.core.plans import Selection
from sampkit.core.urls import is_url
from sampkit.io.blocks import Block
from sampkit.io.folders import rank_of
from sampkit.io.formats.interface import Sink
from sampkit.io.table import Dataset
from sampkit.io.targets import FileKind
from sampkit.output.copy import Copier, NewRows
from sampkit.storage.markers import SHARD, STARTED, SUCCESS, Marker, read_marker
from sampkit.storage.object_stores import NoAnswer
from sampkit.storage.output_stream import OutputRecord
from sampkit.storage.staging import Staging, sync_folder
from sampkit.storage.volumes import absolute, joined, parent, volume_of

SHARD_BYTES, SHARD_CELLS = 128 << 20, 32 << 20  # Both limits measure the input.
_HIDDEN = "_staging-"


def shard_borders(dataset: Dataset) -> list[tuple[int, int]]:
    """A shard for each input file; a large one is cut into equal runs of rows."""
    sizes = [source.content.size for source in dataset.sources if source.content.size] or [0]
    size_of, borders = dict(zip(dataset.shapes, sizes)), list[tuple[int, int]]()
    for shape, group in groupby(dataset.filled_blocks, key=lambda block: block.shape):
        blocks = list(group)
        start, rows = blocks[0].start, blocks[-1].stop - blocks[0].start
        count = min(rows, math.ceil(max(size_of[shape] / SHARD_BYTES, rows * len(dataset.names) / SHARD_CELLS)))
        borders += [(start + rows * number // count, start + rows * (number + 1) // count) for number in range(count)]
    return borders


@frozen
class _Within(Assignment):
    copies: Assignment
    first: int
    last: int

    def values(self, start: int, stop: int) -> Array:
        copies = np.array(self.copies.values(start, stop))
        copies[: max(0, self.first - start)] = copies[max(0, self.last - start) :] = 0
        return copies


@frozen
class _Task:
    blocks: Sequence[Block]
    selections: Sequence[Selection]
    names: Sequence[str]  # Each selection's shard is named from the top folder.
    is_first: bool  # The first shard is written even without rows, to give the columns.


@frozen
class _ShardWriter:
    """A shard gets its name only once it is whole, so a task may be killed, or run twice."""

    hidden: str
    copier: Copier
    compression: str | None

    def write(self, task: _Task) -> list[OutputRecord]:
        if not is_url(self.hidden) and not os.path.isdir(self.hidden):
            raise Unavailable(
                f"{parent(self.hidden)} is not there. Write to a folder that all workers share, or a store."
            )
        sinks: dict[int, Sink] = {}
        with self._staging() as staging:
            for picked in map(self.copier.pick, self.copier.load((task.blocks, task.selections))):
                for place, rows in picked:
                    if place not in sinks and (rows.num_rows or task.is_first):
                        sinks[place] = self._sink(staging, task.names[place], task.selections[place].added)
                    if place in sinks:
                        sinks[place].write(rows)
            for sink in sinks.values():
                sink.close()
        return [output.record()._replace(name=task.names[place]) for place, output in zip(sinks, staging.outputs)]

    def write_new(self, new_rows: NewRows, name: str, added: Iterable[str]) -> list[OutputRecord]:
        sink = None
        with self._staging() as staging:
            for rows, _ in new_rows.batches(self.copier.encoder, self.copier.writing.prefix):
                sink = sink or self._sink(staging, name, added)
                sink.write(rows)
            if sink:
                sink.close()
        return [output.record()._replace(name=name) for output in staging.outputs]

    def _staging(self) -> Staging:
        return Staging([], checksum=bool(self.copier.writing.manifest), together=False)

    def _sink(self, staging: Staging, name: str, added: Iterable[str]) -> Sink:
        output = staging.open(joined(self.hidden, name), self.compression)
        return self.copier.encoder.sink(output, [self.copier.writing.prefix + column for column in added])


class ShardedOutput:
    """`parts` are the folders to fill, from the top one; "" is that one itself."""

    def __init__(self, top: str, parts: Sequence[str], dataset: Dataset, copier: Copier, kind: FileKind) -> None:
        self._top, self._parts, self._dataset, self._suffix = top, parts, dataset, kind.suffix
        self._volume, self._run = volume_of(top), os.urandom(8).hex()
        self._writer = _ShardWriter(absolute(joined(top, _HIDDEN + self._run)), copier, kind.compression)
        self._borders, self._written = shard_borders(dataset), list[OutputRecord]()
        self._was_whole = False  # If the folder was whole or was not there, a failure leaves no mark.
        self.records: list[OutputRecord] = []

    def __enter__(self) -> "ShardedOutput":
        self._was_whole = self._has(SUCCESS) or not self._has(STARTED)
        self._start(self._old_shards())
        if not is_url(self._top):
            os.mkdir(self._writer.hidden)
        return self

    def write(self, selections: Sequence[Selection], parts: Sequence[str], turn: int = 0) -> None:
        """One pass. A later `turn` for the same parts goes on where the one before it ended."""
        tasks = (self._task(number, turn, selections, parts) for number in range(len(self._borders)))
        for records in progress(self._dataset.executor.map(self._writer.write, tasks), "writing", len(self._borders)):
            self._written += records
        self._dataset.check_unchanged()

    def write_new(self, new_rows: NewRows, added: Iterable[str], turn: int) -> None:
        self._written += self._writer.write_new(new_rows, str(turn * len(self._borders)), added)

    def _task(self, number: int, turn: int, selections: Sequence[Selection], parts: Sequence[str]) -> _Task:
        (start, stop), blocks = self._borders[number], self._dataset.filled_blocks
        blocks = blocks[
            bisect_right(blocks, start, key=lambda block: block.stop) : bisect_left(
                blocks, stop, key=lambda block: block.start
            )
        ]
        cut = [cut_for(self._dataset.executor, each, blocks[0].start, blocks[-1].stop) for each in selections]
        names = [joined(part, str(turn * len(self._borders) + number)) for part in parts]
        return _Task(
            blocks,
            [replace(each, copies=_Within(each.copies, start, stop)) for each in cut],
            names,
            not (turn or number),
        )

    def __exit__(self, failed: type | None, error: BaseException | None, trace: object) -> None:
        with uninterrupted():
            try:
                if not failed:
                    self._commit()
            except BaseException as failure:
                error = failure
                raise
            finally:
                if error and not isinstance(error, NoAnswer):
                    with suppress(Error, OSError):
                        self._withdraw()

    def _commit(self) -> None:
        volume, old = self._volume, self._old_shards()
        self._check_still_ours()
        digits = max(5, *(len(os.path.basename(record.name)) for record in self._written))
        new = {self._name_of(record, digits): record for record in self._written}
        self._start([*old, *new])
        self._was_whole = False
        volume.remove(joined(self._top, SUCCESS))
        list(ordered_map(volume.remove, [joined(self._top, name) for name in old]))
        self.records = sorted(ordered_map(lambda name: self._move(new[name], name), new))
        for folder in {parent(record.name) for record in self.records} if not is_url(self._top) else ():
            sync_folder(Path(folder))
        self._check_still_ours()
        self._put(SUCCESS, Marker(self._top, {name: new[name].rows for name in sorted(new)}))
        volume.remove(joined(self._top, STARTED))
        for name in volume.contents(self._top)[1]:
            if re.fullmatch(_HIDDEN + "[0-9a-f]{16}", name):  # Runs that were killed leave theirs too.
                volume.remove_folder(joined(self._top, name))

    def _name_of(self, record: OutputRecord, digits: int) -> str:
        part, _, number = record.name.rpartition("/")
        return posixpath.join(part, f"part-{number.zfill(digits)}{self._suffix}")

    def _move(self, record: OutputRecord, name: str) -> OutputRecord:
        target = joined(self._top, name)
        self._volume.move(joined(self._writer.hidden, record.name), absolute(target))
        return record._replace(name=target, path=target)

    def _withdraw(self) -> None:
        self._volume.remove_folder(self._writer.hidden)
        if self._was_whole and self._is_ours():
            self._volume.remove(joined(self._top, STARTED))

    def _old_shards(self) -> list[str]:
        """Those that this run replaces, by their paths from the top. A marker must vouch for each."""
        success, started = (read_marker(self._top, name) for name in (SUCCESS, STARTED))
        vouched = {name for marker in (success, started) if marker for name in marker.rows or ()}
        old = []
        for part in self._parts:
            folder = joined(self._top, part).rstrip("/")
            _, folders, files = self._volume.contents(folder)
            # An empty marker stands for all that are named as shards.
            shards = [
                name
                for name in files
                if SHARD.fullmatch(name)
                and ((success and success.rows is None) or posixpath.join(part, name) in vouched)
            ]
            others = [name for name in files if rank_of(name) in (0, 1) and name not in shards]
            if others := others + [name for name in folders if not name.startswith(("_", "."))]:
                raise Error(
                    f"{folder} holds {listed(others)}, which this run would not replace, and which could be taken for "
                    "its rows. Choose another folder."
                )
            old += [posixpath.join(part, name) for name in shards]
        return old

    def _start(self, shards: Sequence[str]) -> None:
        """The marker vouches for what a later run may replace, if this one is killed."""
        self._put(STARTED, Marker(self._top, dict.fromkeys(shards, 0), self._run))

    def _has(self, mark: str) -> bool:
        return self._volume.is_file(joined(self._top, mark))

    def _put(self, name: str, marker: Marker) -> None:
        with Staging([]) as staging:
            staging.open(joined(self._top, name)).write(marker.text())

    def _is_ours(self) -> bool:
        marker = read_marker(self._top, STARTED)
        return marker is not None and marker.run == self._run

    def _check_still_ours(self) -> None:
        if not self._is_ours():
            raise Error(f"another run has started to write into {self._top}. Wait for it, or choose another folder.")
