"""Carrying out a plan to files: one labelled table, or a file per part in a folder."""

import re
import resource
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sampkit.core.errors import Error, counted, listed
from sampkit.core.host import progress
from sampkit.core.log import headline
from sampkit.core.plans import Plan, Selection
from sampkit.engine.copy import NewRows, Writing, copy_rows, part_path
from sampkit.engine.job import Job
from sampkit.io.commit import Output, Staging
from sampkit.io.formats.interface import Encoder, Sink
from sampkit.io.formats.registry import BY_ENDING, COMPRESSIONS
from sampkit.io.manifest import render_manifest
from sampkit.io.sinks import ShuffledSink
from sampkit.io.table import Dataset, Table
from sampkit.io.targets import choose_kind

MAX_FILES = 20_000
PART_FILE = re.compile(
    rf"(train|valid|oob|test)\.({'|'.join(BY_ENDING)})(\.({'|'.join(COMPRESSIONS)}))?", re.IGNORECASE
)
PART_FOLDER = re.compile(r"(repeat|fold|resample)\d+")


@dataclass(frozen=True)
class Written:
    """What a function returns when it writes files: the number of rows in each, by path."""

    rows: dict[str, int]


class FileWriter:
    """Made before the work starts, so that a bad destination is refused at once."""

    def __init__(self, job: Job, table: Table, writing: Writing) -> None:
        self._job, self._writing = job, writing
        self.kind = choose_kind(table, writing.to, writing.output, writing.output in ("-", "/dev/stdout"))
        for name in (writing.out_dir, None if writing.output == "-" else writing.output):
            if name and any(Path(name).resolve().is_relative_to(folder.resolve()) for folder in table.folders):
                raise Error(f"{name} lies in the input folder, so the next run would read it. Write elsewhere.")
        for name in filter(None, (writing.output, writing.manifest)):
            job.staging().check(name)

    def write(self, dataset: Dataset, plan: Plan, new_rows: NewRows | None = None) -> Written:
        job, writing = self._job, self._writing
        encoder = self.kind.target.encoder(dataset, writing.indices, new_rows.empty_columns if new_rows else ())
        with job.staging(checksum=bool(writing.manifest)) as staging:
            if writing.out_dir:
                self._write_parts(staging, dataset, plan, encoder, Path(writing.out_dir))
            else:
                self._write_table(staging, dataset, plan, encoder, new_rows)
            outputs = list(staging.outputs)
            if writing.manifest:
                self._write_manifest(staging, writing.manifest, dataset.rows, outputs)
        where = f"{counted(len(outputs), 'file')} in {writing.out_dir}" if writing.out_dir else outputs[0].name
        rows = counted(sum(output.rows for output in outputs), "row")
        headline(f"{job.command}: read {counted(dataset.rows, 'row')}, wrote {rows} to {where} (seed {job.seed})")
        return Written({output.name: output.rows for output in outputs})

    def _sink(self, staging: Staging, path: str | None, encoder: Encoder, added: Sequence[str], name: str) -> Sink:
        output = staging.open(path, self.kind.compression)
        sink = encoder.sink(output, [self._writing.prefix + column for column in added])
        return ShuffledSink(sink, self._job.draws / "shuffle" / name) if self._writing.shuffle else sink

    def _write_table(
        self, staging: Staging, dataset: Dataset, plan: Plan, encoder: Encoder, new_rows: NewRows | None
    ) -> None:
        sink = None
        for round in progress(plan.rounds, "writing", len(plan.rounds)):
            for selection in round.listing:
                if not sink:
                    self._writing.refuse_clash(dataset, selection.added)
                    sink = self._sink(staging, self._writing.output, encoder, list(selection.added), "table")
                copy_rows(dataset, encoder, [(selection, sink)], self._writing)
        assert sink
        if new_rows:
            for rows, _ in new_rows.batches(encoder, self._writing.prefix):
                sink.write(rows)
        sink.close()

    def _write_parts(self, staging: Staging, dataset: Dataset, plan: Plan, encoder: Encoder, folder: Path) -> None:
        if (count := plan.resample_count * len(plan.parts)) > MAX_FILES:
            raise Error(f"`out_dir` would get {count:,} files; the limit is {MAX_FILES:,}. Use `indices` or `exec`.")
        names = [part_path(tags, part) for tags in plan.tags() for part in plan.parts]
        staging.lock(folder)
        _refuse_leftovers(folder, [Path(name + self.kind.suffix) for name in names])
        unwritten = iter(names)
        for round in progress(plan.rounds, "writing", len(plan.rounds)):
            selections = (Selection(parts[name]) for parts in round.resamples for name in plan.parts)
            while wave := list(islice(selections, _files_a_pass())):
                sinks = [
                    self._sink(staging, str(folder / (name + self.kind.suffix)), encoder, [], name)
                    for name in islice(unwritten, len(wave))
                ]
                copy_rows(dataset, encoder, list(zip(wave, sinks)), self._writing)
                for sink in sinks:
                    sink.close()

    def _write_manifest(self, staging: Staging, path: str, rows: int, outputs: Sequence[Output]) -> None:
        job = self._job
        run = {"command": job.command, "options": job.keywords, "seed": job.seed, "rows": rows}
        inputs = list({source.path or id(source): source for table in job.inputs for source in table.sources}.values())
        staging.open(path).write(render_manifest(path, run, inputs, outputs))


def _files_a_pass() -> int:
    """Each may also hold a spool open."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 128 if limit == resource.RLIM_INFINITY else max(2, min(128, (limit - 32) // 3))


def _refuse_leftovers(folder: Path, paths: Sequence[Path]) -> None:
    wanted = {folder / path for path in paths} | {folder / parent for path in paths for parent in path.parents}
    if leftovers := [str(path) for path in _leftovers(folder, wanted)]:
        raise Error(
            f"`out_dir`: {listed(leftovers)} would be left over from another run, and could be taken for part of this "
            "one. Remove what you no longer need, or choose another folder."
        )


def _leftovers(folder: Path, wanted: set[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        is_folder = bool(PART_FOLDER.fullmatch(path.name)) and path.is_dir()
        if path not in wanted and (is_folder or PART_FILE.fullmatch(path.name)):
            yield path
        elif is_folder:
            yield from _leftovers(path, wanted)
