"""Carrying out a plan to files: one labelled table, or a file per part in a folder; or shards of either."""

import resource
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from sampkit.core.errors import Error, counted
from sampkit.core.host import progress
from sampkit.core.log import headline
from sampkit.core.plans import Plan, Selection
from sampkit.engine.job import Job
from sampkit.io.formats.interface import Encoder, Sink
from sampkit.io.formats.sinks import ShuffledSink
from sampkit.io.manifest import render_manifest
from sampkit.io.table import Dataset, Table
from sampkit.io.targets import choose_kind
from sampkit.output.copy import Copier, NewRows, copy_rows, narrowed, part_path
from sampkit.output.leftovers import refuse_leftovers
from sampkit.output.to_shards import ShardedOutput
from sampkit.output.write_options import WriteOptions
from sampkit.storage.output_stream import OutputRecord
from sampkit.storage.sources import Source
from sampkit.storage.staging import Staging
from sampkit.storage.volumes import joined, lies_in, volume_of

MAX_FILES = 20_000


@dataclass(frozen=True)
class Written:
    """What a function returns when it writes files: the number of rows in each, by path."""

    rows: dict[str, int]


class FileWriter:
    """Made before the work starts, so that a bad destination is refused at once."""

    def __init__(self, job: Job, table: Table, writing: WriteOptions) -> None:
        self._job, self._writing = job, writing
        self.kind = choose_kind(table, writing.to, writing.output, writing.output in ("-", "/dev/stdout"))
        for name in (writing.out_dir, None if writing.output == "-" else writing.output):
            if name and any(lies_in(name, folder) for folder in table.folders):
                raise Error(f"{name} lies in the input folder, so the next run would read it. Write elsewhere.")
            if name and writing.shards and volume_of(name).is_file(name):
                raise Error(f"{name} is a file, and `shards` writes a folder. Choose another name.")
        for name in filter(None, (None if writing.shards else writing.output, writing.manifest)):
            job.staging().check(name)

    def write(self, dataset: Dataset, plan: Plan, new_rows: NewRows | None = None) -> Written:
        job, writing = self._job, self._writing
        dataset, new_rows = narrowed(dataset, writing, new_rows)
        encoder = self.kind.encoder(dataset, writing.indices, new_rows.empty_columns if new_rows else ())
        with job.staging(checksum=bool(writing.manifest)) as staging:
            if writing.shards:
                records = self._write_shards(staging, dataset, plan, encoder, new_rows)
            else:
                if writing.out_dir:
                    self._write_parts(staging, dataset, plan, encoder, writing.out_dir)
                else:
                    self._write_table(staging, dataset, plan, encoder, new_rows)
                records = [output.record() for output in staging.outputs]
            if writing.manifest:
                self._write_manifest(staging, writing.manifest, dataset, records)
        is_folder = writing.out_dir or writing.shards
        where = (
            f"{counted(len(records), 'file')} in {writing.out_dir or writing.output}" if is_folder else records[0].name
        )
        rows = counted(sum(record.rows for record in records), "row")
        headline(f"{job.command}: read {counted(dataset.rows, 'row')}, wrote {rows} to {where} (seed {job.seed})")
        return Written({record.name: record.rows for record in records})

    def _sink(self, staging: Staging, path: str | None, encoder: Encoder, added: Sequence[str], name: str) -> Sink:
        output = staging.open(path, self.kind.compression)
        sink = encoder.sink(output, [self._writing.prefix + column for column in added])
        return ShuffledSink(sink, self._job.draws / "shuffle" / name) if self._writing.shuffle else sink

    def _listing(self, dataset: Dataset, plan: Plan) -> Iterator[Selection]:
        for round in progress(plan.rounds, "writing", len(plan.rounds)):
            for selection in round.listing:
                self._writing.refuse_clash(dataset, selection.added)
                yield selection

    def _write_table(
        self, staging: Staging, dataset: Dataset, plan: Plan, encoder: Encoder, new_rows: NewRows | None
    ) -> None:
        sink = None
        for selection in self._listing(dataset, plan):
            sink = sink or self._sink(staging, self._writing.output, encoder, list(selection.added), "table")
            copy_rows(dataset, encoder, [(selection, sink)], self._writing)
        assert sink
        if new_rows:
            for rows, _ in new_rows.batches(encoder, self._writing.prefix):
                sink.write(rows)
        sink.close()

    def _write_parts(self, staging: Staging, dataset: Dataset, plan: Plan, encoder: Encoder, folder: str) -> None:
        parts = _part_paths(plan)
        staging.lock(folder)
        refuse_leftovers(folder, [part + self.kind.suffix for part in parts], sharded=False)
        for names, selections in _waves(plan, parts):
            sinks = [self._sink(staging, joined(folder, name + self.kind.suffix), encoder, [], name) for name in names]
            copy_rows(dataset, encoder, list(zip(selections, sinks)), self._writing)
            for sink in sinks:
                sink.close()

    def _write_shards(
        self, staging: Staging, dataset: Dataset, plan: Plan, encoder: Encoder, new_rows: NewRows | None
    ) -> list[OutputRecord]:
        writing = self._writing
        top, parts = (writing.out_dir, _part_paths(plan)) if writing.out_dir else (writing.output or "", [""])
        for source in (source for table in self._job.inputs for source in table.sources):
            if source.path and any(
                lies_in(source.path, joined(top, part)) for part in {part.split("/")[0] for part in parts}
            ):
                raise Error(f"{source.name} is also an input. Write to another folder.")
        staging.lock(top)
        if writing.out_dir:
            refuse_leftovers(top, parts, sharded=True)
        with ShardedOutput(top, parts, dataset, Copier(encoder, writing), self.kind) as output:
            if writing.out_dir:
                for names, selections in _waves(plan, parts):
                    output.write(selections, names)
            else:
                for turn, selection in enumerate(self._listing(dataset, plan)):
                    output.write([selection], parts, turn)
                if new_rows:
                    output.write_new(new_rows, selection.added, turn + 1)
        return output.records

    def _write_manifest(self, staging: Staging, path: str, dataset: Dataset, outputs: Sequence[OutputRecord]) -> None:
        job = self._job
        run = {"command": job.command, "options": job.keywords, "seed": job.seed, "rows": dataset.rows}
        sources = list({source.path or id(source): source for table in job.inputs for source in table.sources}.values())
        inputs = zip([source.path for source in sources], dataset.executor.map(Source.sha256, sources), strict=True)
        folders = [folder for table in job.inputs for folder in table.folders]
        staging.open(path).write(render_manifest(path, run, list(inputs), folders, outputs))


def _part_paths(plan: Plan) -> list[str]:
    if (count := plan.resample_count * len(plan.parts)) > MAX_FILES:
        raise Error(f"`out_dir` would get {count:,} files; the limit is {MAX_FILES:,}. Use `indices` or `exec`.")
    return [part_path(tags, part) for tags in plan.tags() for part in plan.parts]


def _waves(plan: Plan, parts: Sequence[str]) -> Iterator[tuple[list[str], list[Selection]]]:
    """As many parts at a time as one pass can write."""
    unwritten = iter(parts)
    for round in progress(plan.rounds, "writing", len(plan.rounds)):
        selections = (Selection(resample[name]) for resample in round.resamples for name in plan.parts)
        while wave := list(islice(selections, _files_a_pass())):
            yield list(islice(unwritten, len(wave))), wave


def _files_a_pass() -> int:
    """Each may also hold a spool open."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 128 if limit == resource.RLIM_INFINITY else max(2, min(128, (limit - 32) // 3))
