"""The one plan writer: rows, a labelled table or indices to one output, or a file per part to a folder."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array, spans
from sampkit.core.errors import Error, counted, listed, quoted
from sampkit.core.notes import note, progress
from sampkit.core.plans import Plan, Selection
from sampkit.engine.job import Job
from sampkit.io.commit import Output, Staging
from sampkit.io.encode import Encoder, Picker, encoder_for
from sampkit.io.manifest import relative_to, render_manifest
from sampkit.io.sink import ShuffledSink, Sink, open_sink
from sampkit.io.table import Batch, Table
from sampkit.io.targets import Format, choose_format
from sampkit.options import PartsWriting, Writing

MAX_FILES = 20_000
PART_FILE = re.compile(r"(train|valid|oob|test)\.(csv|tsv|parquet)(\.gz|\.zst)?", re.IGNORECASE)
PART_FOLDER = re.compile(r"(repeat|fold|resample)\d+")
_FILES_A_PASS = 128
_PATH_FLAGS = ("--output", "--out-dir", "--extend")

NewRows = Callable[[Encoder], Iterable[pa.Table]]


def copy_rows(table: Table, encoder: Encoder, targets: Sequence[tuple[Selection, Sink]], prefix: str = "") -> None:
    """One pass over the input that serves every target."""

    def prepare(batch: Batch) -> tuple[Batch, list[Array], Picker | None]:
        copies = [selection.copies(batch.start, batch.stop) for selection, _ in targets]
        # The first batch is written even if no row of it is chosen, to set the columns.
        return batch, copies, encoder.picker(batch) if batch.start == 0 or any(map(np.any, copies)) else None

    for batch, all_copies, pick in table.map(prepare, [] if encoder.indices else None, "writing"):
        if pick is None:
            continue
        for (selection, sink), copies in zip(targets, all_copies):
            rows = np.flatnonzero(copies) if copies.dtype == np.bool_ else np.repeat(np.arange(len(copies)), copies)
            added = {prefix + name: pl.Series(column(rows + batch.start)) for name, column in selection.added.items()}
            for start, stop in spans(max(len(rows), 1), max(len(copies), 1 << 12)):
                sink.write(pick(rows[start:stop], {name: cells[start:stop] for name, cells in added.items()}))
    for source in table.sources:
        source.check_unchanged()


def refuse_clash(table: Table, added: Iterable[str], writing: Writing) -> None:
    taken = {"row"} if writing.indices else {name.strip().casefold() for name in table.names}
    if clashes := [writing.prefix + name for name in added if (writing.prefix + name).strip().casefold() in taken]:
        raise Error(
            f"{table.name} already has a column {quoted(clashes[0])}, and this command adds one. "
            "Add --prefix new_ to rename the added columns."
        )


class Writer:
    """Made before the work starts, so that a bad destination is refused at once."""

    def __init__(self, job: Job, table: Table, writing: Writing) -> None:
        self._job, self._table, self._writing = job, table, writing
        self._folder = writing.out_dir if isinstance(writing, PartsWriting) else None
        if self._folder is not None:
            writing.refuse("output", "writes one table, and -O a file per part. Give one of them")
        to_stdout = self._folder is None and writing.output in (None, "-", "/dev/stdout")
        self.format: Format = choose_format(table, writing.to, writing.output, to_stdout)
        for name in (self._folder, writing.output):
            if name and any(Path(name).resolve().is_relative_to(folder.resolve()) for folder in table.folders):
                raise Error(f"{name} lies in the input folder, so the next run would read it. Write elsewhere.")
        for name in filter(None, (writing.output, writing.manifest)):
            job.staging().check(name)

    def write(self, plan: Plan, new_rows: NewRows | None = None, nullable: Sequence[int] = ()) -> None:
        """`new_rows` follow the plan's, and may lack values in the `nullable` columns."""
        table, manifest = self._table, self._writing.manifest
        rows = table.rows  # the whole input is checked before the first byte goes out
        encoder = encoder_for(table, self.format, self._writing.indices, nullable)
        with self._job.staging(checksum=bool(manifest)) as staging:
            if self._folder is None:
                self._write_table(staging, plan, encoder, new_rows)
            else:
                self._write_parts(staging, plan, encoder, Path(self._folder))
            outputs = list(staging.outputs)
            if manifest:
                self._write_manifest(staging, manifest, outputs)
        where = f"{counted(len(outputs), 'file')} in {self._folder}" if self._folder else outputs[0].name
        written = counted(sum(output.rows for output in outputs), "row")
        note(
            f"{self._job.command}: read {counted(rows, 'row')}, wrote {written} to {where} (seed {self._job.seed})",
            True,
        )

    def _sink(self, output: Output, encoder: Encoder, added: Sequence[str], name: str) -> Sink:
        sink = open_sink(output, encoder, self.format, [self._writing.prefix + column for column in added])
        return ShuffledSink(sink, self._job.draws / "shuffle" / name) if self._writing.shuffle else sink

    def _write_table(self, staging: Staging, plan: Plan, encoder: Encoder, new_rows: NewRows | None) -> None:
        sink = None
        for round in progress(plan.rounds(), "writing", plan.shape.get("resample", plan.shape.get("repeat", 1))):
            for selection in round.listing:
                if not sink:
                    refuse_clash(self._table, selection.added, self._writing)
                    sink = self._sink(staging.open(self._writing.output), encoder, list(selection.added), "table")
                copy_rows(self._table, encoder, [(selection, sink)], self._writing.prefix)
        assert sink
        for rows in new_rows(encoder) if new_rows else ():
            sink.write(rows)
        sink.close()

    def _write_parts(self, staging: Staging, plan: Plan, encoder: Encoder, folder: Path) -> None:
        if (count := math.prod(plan.shape.values()) * len(plan.parts)) > MAX_FILES:
            raise Error(f"-O would write {count:,} files; the limit is {MAX_FILES:,}. Use --indices or --exec.")
        paths = [
            Path(*(f"{name}{number}" for name, number in tags.items()), part + self.format.suffix)
            for tags in plan.tags()
            for part in plan.parts
        ]
        wanted = {folder / path for path in paths} | {folder / parent for path in paths for parent in path.parents}
        if leftovers := [str(path) for path in _leftovers(folder, wanted)]:
            raise Error(
                f"-O: {listed(leftovers)} would be left over from another run, and could be taken for part of this "
                "one. Remove what you no longer need, or choose another folder."
            )
        next_path = iter(paths)
        for round in progress(plan.rounds(), "writing", plan.shape.get("resample", plan.shape.get("repeat", 1))):
            selections = (Selection(parts[name]) for parts in round.resamples for name in plan.parts)
            while wave := list(islice(selections, _FILES_A_PASS)):
                sinks = [
                    self._sink(
                        staging.open(str(folder / path)),
                        encoder,
                        [],
                        path.with_name(path.name.split(".")[0]).as_posix(),
                    )
                    for path in islice(next_path, len(wave))
                ]
                copy_rows(self._table, encoder, list(zip(wave, sinks)))
                for sink in sinks:
                    sink.close()

    def _write_manifest(self, staging: Staging, path: str, outputs: Sequence[Output]) -> None:
        job = self._job
        options = {
            flag: relative_to(path, value) if flag in _PATH_FLAGS else value
            for flag, value in job.options.items()
            if flag != "--manifest"
        }
        run = {"command": job.command, "options": options, "seed": job.seed, "rows": self._table.rows}
        inputs = [source for table in job.tables for source in table.sources]
        staging.open(path).write(render_manifest(path, run, inputs, outputs))


def _leftovers(folder: Path, wanted: set[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        is_folder = bool(PART_FOLDER.fullmatch(path.name)) and path.is_dir()
        if path not in wanted and (is_folder or PART_FILE.fullmatch(path.name)):
            yield path
        elif is_folder:
            yield from _leftovers(path, wanted)
