"""Running an outside program on each resample. It reads two files, and prints its predictions as CSV."""

import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from sampkit.core import settings as read
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.executor import Executor
from sampkit.core.host import progress
from sampkit.core.plans import OnDemand, Parts, Plan, Selection
from sampkit.core.settings import Settings, setting
from sampkit.engine.copy import Writing, copy_rows
from sampkit.engine.predictions import Resample, check_alike, checked, describe, resamples_to_run, with_predictions
from sampkit.engine.processes import Processes
from sampkit.io.cells import has_text
from sampkit.io.commit import Staging
from sampkit.io.lossless import Typing
from sampkit.io.opening import open_files
from sampkit.io.reading import Reading
from sampkit.io.stores import Span, Spool
from sampkit.io.table import Dataset
from sampkit.io.targets import choose_kind

_PLACEHOLDER = re.compile(r"\{(train|valid|fold|repeat|resample)\}")
_SHELL_OPERATORS = ("|", "||", "&&", ">", ">>", "<", "2>&1")
_STDERR_LINES = 30
_REMEDY = "It must print a header and one CSV row per held-out row (a blank line is no row), and nothing else."


def _command(value: object, keyword: str) -> str:
    command = read.text(value, keyword)
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise Error(f"`{keyword}`: {str(error).lower()} in {quoted(command)}. Check its quotes.") from None
    if operators := [word for word in words if word in _SHELL_OPERATORS]:
        raise Error(f"`{keyword}` runs no shell, so {operators[0]} would be an argument. Use a script, or sh -c '...'.")
    if "{valid}" not in command:
        raise Error(
            f"`{keyword}`: the command never names {{valid}}, the rows to predict. Write 'CMD {{train}} {{valid}}'."
        )
    return command


@dataclass(frozen=True, kw_only=True)
class Program(Settings):
    exec: str | None = setting(_command)
    jobs: int | None = setting(read.count())

    def check(self) -> None:
        if not self.exec:
            self.refuse(["jobs"], "needs `exec=...`")


def run_program(
    dataset: Dataset, plan: Plan, program: Program, writing: Writing, typing: Typing | None, executor: Executor
) -> Plan:
    """The plan of the held-out rows with the program's columns, which stay text unless there is a `typing`."""
    runner = _Runner(dataset, replace(plan, rounds=()), shlex.split(program.exec or ""), writing)
    resamples, jobs = resamples_to_run(dataset, plan, writing), program.jobs or (1 if executor.is_local else None)
    spool, stored, first = Spool(), dict[int, Span](), list[str]()
    with closing(executor.map(runner.run, resamples, jobs, runner.processes.stop)) as runs:
        for index, frame in progress(runs, "running", plan.resample_count):
            first = first or frame.columns
            check_alike(frame.columns, first)
            stored[index] = spool.write(frame.write_ipc(None).getvalue())  # so memory does not grow with the runs
    types = typing.types_of(_load(stored, index).get_columns() for index in stored) if typing else []
    predictions = OnDemand(partial(_typed, stored, typing, types), plan.resample_count)
    return with_predictions(dataset.rows, plan, predictions)


def _load(stored: dict[int, Span], index: int) -> pl.DataFrame:
    return pl.read_ipc(stored[index].read())


def _typed(stored: dict[int, Span], typing: Typing | None, types: Sequence[object], index: int) -> pl.DataFrame | None:
    if index not in stored:
        return None
    frame = _load(stored, index)
    if not typing:
        return frame
    return pl.DataFrame({cells.name: typing.convert(cells.alias(""), kind) for cells, kind in zip(frame, types)})


class _Runner:
    def __init__(self, dataset: Dataset, plan: Plan, words: Sequence[str], writing: Writing) -> None:
        self._dataset, self._plan, self._words, self._writing = dataset, plan, words, writing
        # A frame has no format of its own, and most programs read CSV.
        as_csv = not dataset.sources and all(map(has_text, dataset.schema or ()))
        self._kind = choose_kind(dataset, "csv" if as_csv else None)
        self._encoder = self._kind.target.encoder(dataset)
        self._reading = Reading(
            header=True, quotes=True, units_rows=0, footer_rows=0, decimal_comma=dataset.reading.decimal_comma
        )
        self._home, self.processes = os.getcwd(), Processes()

    def run(self, resample: Resample) -> tuple[int, pl.DataFrame]:
        with tempfile.TemporaryDirectory(prefix="sampkit-", ignore_cleanup_errors=True) as folder:
            return resample[0], self._run_in(Path(folder).absolute(), *resample[1:])

    def _run_in(self, folder: Path, tags: dict[str, int], parts: Parts) -> pl.DataFrame:
        output = folder / "stdout"
        files = {part: str(folder / (part + self._kind.suffix)) for part in ("train", "valid")}
        held_out = self._write(parts, list(files.values()))
        number = list(tags.values())[-1]
        values = {"repeat": 1, "fold": number, "resample": number, **tags, **files}
        words = [_PLACEHOLDER.sub(lambda match: str(values[match[1]]), word) for word in self._words]
        try:
            printed = self._read(self.processes.run(words, output, folder / "stderr", self._home), output, held_out)
            return checked(printed, self._dataset, self._plan, parts, self._writing)
        except Error as error:
            name = describe(tags)
            said = (f"  {name} | {line}" for line in _last_lines(folder / "stderr"))
            self.processes.stop(Error(f"`exec`, {name}: {error.args[0]}", *said))
            raise self.processes.failure or error from None  # the first failure, not that of a run which it stopped

    def _write(self, parts: Parts, paths: Sequence[str]) -> int:
        """Returns the number of held-out rows."""
        with Staging([], durable=False) as staging:
            sinks = [self._encoder.sink(staging.open(path), []) for path in paths]
            copy_rows(self._dataset, self._encoder, list(zip(map(Selection, parts.values()), sinks)), Writing())
            for sink in sinks:
                sink.close()
        return staging.outputs[1].rows

    def _read(self, status: int, output: Path, held_out: int) -> pl.DataFrame:
        if status:
            raise Error(f"the program exited with status {status}." if status > 0 else f"signal {-status} ended it.")
        try:
            printed = open_files([str(output)], self._reading, "its output").checked()
        except Error as error:
            raise Error(f"{error.args[0].split('. ')[0]}. {_REMEDY}") from None
        if printed.rows != held_out:
            raise Error(f"the program printed {counted(printed.rows, 'row')} for {held_out:,} held out. {_REMEDY}")
        check_alike(printed.names, printed.names)
        blocks = [block.text(range(len(printed.names))) for block in printed.filled_blocks]
        return pl.DataFrame(dict(zip(printed.names, map(pl.concat, zip(*blocks)))))


def _last_lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - (1 << 14)))
        return file.read().decode(errors="replace").splitlines()[-_STDERR_LINES:]
