"""--exec: running a program on each resample, and joining what it prints to the held-out rows."""

import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, spans
from sampkit.core.errors import Error, counted, listed, quoted
from sampkit.core.notes import note, progress, unnoted
from sampkit.core.plans import Column, Parts, PerRow, Plan, Round, Selection, stored
from sampkit.engine.write import copy_rows, refuse_clash
from sampkit.io.commit import Staging, uninterrupted
from sampkit.io.encode import encoder_for
from sampkit.io.lossless import lossless_types, typed
from sampkit.io.sink import open_sink
from sampkit.io.table import Table
from sampkit.io.targets import choose_format
from sampkit.options import Executing, PartsWriting, Reading, Writing

_PLACEHOLDER = re.compile(r"\{(train|valid|fold|repeat|resample)\}")
_STDERR_LINES = 30


def parse_command(executing: Executing, writing: PartsWriting) -> list[str] | None:
    if executing.command is None:
        executing.refuse("jobs", "needs --exec CMD")
        return None
    writing.refuse("out_dir", "keeps the parts, and --exec writes one table of predictions. Use -o FILE")
    try:
        words = shlex.split(executing.command)
    except ValueError as error:
        raise Error(f"--exec: {str(error).lower()} in {quoted(executing.command)}. Check its quotes.") from None
    if operators := [word for word in words if word in ("|", "||", "&&", ">", ">>", "<", "2>&1")]:
        raise Error(f"--exec runs no shell, so {operators[0]} would be an argument. Use a script, or sh -c '...'.")
    if "{valid}" not in executing.command:
        raise Error("--exec: the command never names {valid}, the rows to predict. Write 'CMD {train} {valid}'.")
    return words


@dataclass
class _Run:
    name: str
    folder: Path
    output: Path
    rows: int
    process: subprocess.Popen[bytes]

    def stop(self) -> None:
        """End the program and whatever it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(1)
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def failure(self, problem: str) -> Error:
        with (self.folder / "stderr").open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - (1 << 14)))
            said = file.read().decode(errors="replace").splitlines()[-_STDERR_LINES:]
        return Error(f"--exec, {self.name}: {problem}", *(f"  {self.name} | {line}" for line in said))


class _Runner:
    def __init__(self, table: Table, words: Sequence[str], folder: Path, writing: Writing) -> None:
        self._table, self._words, self._folder, self._writing = table, words, folder, writing
        self._format = choose_format(table, None, None)
        self._encoder = encoder_for(table, self._format)
        self.reading = Reading(header=True, units_rows=0, footer_rows=0, decimal_comma=table.options.decimal_comma)
        self.running: list[_Run] = []
        self.outputs: list[Path] = []
        self.columns: list[str] | None = None

    def start(self, tags: Mapping[str, int], parts: Parts) -> None:
        name = ", ".join(f"{tag} {number}" for tag, number in tags.items())
        folder = self._folder / "-".join(f"{tag}{number}" for tag, number in tags.items())
        files = {part: str(folder / (part + self._format.suffix)) for part in ("train", "valid")}
        with Staging([]) as staging:
            sinks = [open_sink(staging.open(file), self._encoder, self._format, []) for file in files.values()]
            copy_rows(self._table, self._encoder, list(zip(map(Selection, parts.values()), sinks)))
            for sink in sinks:
                sink.close()
        number = list(tags.values())[-1]
        values = {"repeat": 1, "fold": number, "resample": number, **tags, **files}
        words = [_PLACEHOLDER.sub(lambda match: str(values[match[1]]), word) for word in self._words]
        self.outputs.append(self._folder / f"{len(self.outputs)}.csv")
        with self.outputs[-1].open("wb") as out, (folder / "stderr").open("wb") as err, uninterrupted():
            try:
                process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=out, stderr=err, process_group=0)
            except OSError as error:
                raise Error(f"--exec: cannot run {quoted(words[0])}: {error.strerror}. Check its path.") from None
            self.running.append(_Run(name, folder, self.outputs[-1], staging.outputs[1].rows, process))

    def wait(self, most_running: int) -> None:
        while True:
            for run in [run for run in self.running if run.process.poll() is not None]:
                self._check(run)
                run.stop()
                self.running.remove(run)
                shutil.rmtree(run.folder)
            if len(self.running) <= most_running:
                return
            time.sleep(0.005)

    def _check(self, run: _Run) -> None:
        if status := run.process.returncode:
            raise run.failure(
                f"the program exited with status {status}." if status > 0 else f"signal {-status} ended it."
            )
        remedy = "It must print a header and one CSV row per held-out row (a blank line is no row), and nothing else."
        try:
            with unnoted():
                printed = Table([str(run.output)], self.reading, "its output")
                rows = printed.rows
        except Error as error:
            raise run.failure(f"{str(error).split('. ')[0]}. {remedy}") from None
        if rows != run.rows:
            raise run.failure(f"the program printed {counted(rows, 'row')} for {run.rows:,} held out. {remedy}")
        self.columns = self.columns or printed.names
        if printed.names != self.columns or len(set(printed.names)) < len(printed.names):
            raise run.failure(f"its columns {listed(printed.names)} must be distinct, and the same in every run.")
        refuse_clash(self._table, printed.names, self._writing)


@contextmanager
def with_predictions(table: Table, plan: Plan, words: list[str] | None, jobs: int, writing: Writing) -> Iterator[Plan]:
    """The plan of the held-out rows with the program's columns; without a program, the plan as it is."""
    if words is None:
        yield plan
        return
    refuse_clash(table, plan.shape, writing)
    folder = Path(tempfile.mkdtemp(prefix="sampkit-"))
    runner = None
    try:
        runner = _Runner(table, words, folder, writing)
        resamples = zip(plan.tags(), (parts for round in plan.rounds() for parts in round.resamples))
        for tags, parts in progress(resamples, "running", math.prod(plan.shape.values())):
            if len(_rows_in(parts[plan.parts[1]], table.rows)):
                runner.wait(jobs - 1)
                runner.start(tags, parts)
            else:
                note(f"resample {tags['resample']} has no out-of-bag row, so it was not run")
        runner.wait(0)
        if not runner.columns:
            raise Error("--exec: no resample has an out-of-bag row. Draw fewer rows, or use finer groups.")
        if clash := set(runner.columns) & set(plan.shape):
            raise Error(f"--exec: the program prints a column {listed(sorted(clash))}, which sampkit adds. Rename it.")
        yield _joined(
            table, plan, runner, choose_format(table, writing.to, writing.output, not writing.output).delimiter is None
        )
    finally:
        with uninterrupted():
            for run in runner.running if runner else ():
                run.stop()
            shutil.rmtree(folder, ignore_errors=True)


def _rows_in(copies: PerRow, rows: int) -> Array:
    return np.concatenate([start + np.flatnonzero(copies(start, stop)) for start, stop in spans(rows)])


def _joined(table: Table, plan: Plan, runner: _Runner, as_parquet: bool) -> Plan:
    names = runner.columns or []
    with unnoted():
        types = lossless_types(Table(list(map(str, runner.outputs)), runner.reading)) if as_parquet else None

    def rounds() -> Iterator[Round]:
        all_tags, outputs = plan.tags(), iter(runner.outputs)
        for round in plan.rounds():
            held_out = [_rows_in(parts[plan.parts[1]], table.rows) for parts in round.resamples]
            tags, sizes = list(islice(all_tags, len(held_out))), list(map(len, held_out))
            if not any(sizes):
                continue
            with unnoted():
                printed = Table([str(path) for path in islice(outputs, len(held_out))], runner.reading)
                batches = [batch.text(range(len(names))) for batch in printed.batches()]
            text = [pl.concat(cells) for cells in zip(*batches)]
            cells = dict(zip(names, [pl.Series(typed(*pair)) for pair in zip(text, types)] if types else text))
            cells |= {
                tag: pl.Series(np.repeat([each[tag] for each in tags], sizes)) for tag in reversed(list(plan.shape))
            }
            place = np.full(table.rows, -1, np.int32)  # a round holds each row out once at most
            place[np.concatenate(held_out)] = np.arange(sum(sizes))
            yield Round([Selection(stored(place >= 0), {name: _column(cells[name], place) for name in cells})])

    return Plan(rounds, shape=plan.shape)


def _column(cells: pl.Series, place: Array) -> Column:
    return lambda rows: cells.gather(place[rows])
