"""Running an outside program on each resample. It reads two files, and prints its predictions as CSV."""

import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import polars as pl

from sampkit.core import settings as read
from sampkit.core.assignments import Assignment
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.executor import Executor
from sampkit.core.host import progress
from sampkit.core.plans import TRAIN_SIZE, Plan, Selection
from sampkit.core.settings import setting
from sampkit.fitting.candidates import Candidate, Trials
from sampkit.fitting.processes import Processes
from sampkit.fitting.runs import PredictionRequest, Run, check_alike
from sampkit.io.cells import has_text
from sampkit.io.formats.interface import Encoder
from sampkit.io.lossless import Typing
from sampkit.io.opening import open_files
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Dataset
from sampkit.io.targets import choose_kind
from sampkit.output.copy import copy_rows
from sampkit.output.write_options import WriteOptions
from sampkit.storage.spans import Span, Spool
from sampkit.storage.staging import Staging

_PLACEHOLDER = re.compile(r"\{([\w.-]+)\}")
_BUILT_IN = ("train", "valid", "out", "fold", "repeat", "resample", TRAIN_SIZE)
_SHELL_OPERATORS = ("|", "||", "&&", ">", ">>", "<", "2>&1")
_STDERR_LINES = 30
_REMEDY = (
    "It must print a header and one CSV row per held-out row (a blank line is no row), and nothing else. "
    "If it also logs, let it write the predictions to {out}."
)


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


class Programs(Trials):
    exec: tuple[str, ...] = setting(read.several(_command), ())
    jobs: int | None = setting(read.count())

    def check(self) -> None:
        if not self.exec:
            self.refuse(["train_sizes"], "needs `exec=...`; in Python, predict() takes it too")
            self.refuse(["jobs", *Trials.keywords()], "needs `exec=...`")
        for name in self.grid or ():
            if name in _BUILT_IN:
                raise Error(f"`grid`: sampkit itself fills in {{{name}}}. Choose another name.")
            if not any(f"{{{name}}}" in command for command in self.exec):
                raise Error(f"`grid`: no program has {{{name}}}. Write that in `exec` where the value goes.")
        self.to_try()  # Too large a grid is refused before the input is read.

    def to_try(self) -> list[Candidate]:
        return self.candidates([_PLACEHOLDER.findall(command) for command in self.exec])


def run_programs(
    dataset: Dataset, plan: Plan, programs: Programs, writing: WriteOptions, typing: Typing | None, executor: Executor
) -> Plan:
    """The plan of the held-out rows with the programs' columns, which stay text unless there is a `typing`."""
    request, candidates = PredictionRequest.of(dataset, plan, programs, writing), programs.to_try()
    runner, jobs = _Runner(request, programs.exec), programs.jobs or (1 if executor.is_local else None)
    spool, stored = Spool(), dict[int, Span]()
    with closing(executor.map(runner.run, request.runs(plan, candidates), jobs, runner.processes.stop)) as results:
        shown = progress(results, "running", plan.resample_count * len(candidates))
        for index, frame in request.side_by_side(candidates, shown):
            # Spooling keeps memory from growing with the runs.
            stored[index] = spool.write(frame.write_ipc(None).getvalue())
    types = typing.types_of(_load(stored, index).get_columns() for index in stored) if typing else []
    return request.plan_with(plan, partial(_typed, stored, typing, types))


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
    def __init__(self, request: PredictionRequest, commands: Sequence[str]) -> None:
        self._asking, self._commands, dataset = request, commands, request.dataset
        # A frame has no format of its own, and most programs read CSV.
        as_csv = not dataset.sources and all(map(has_text, dataset.schema or ()))
        self._kind = choose_kind(dataset, "csv" if as_csv else None)
        shown = dataset.without(request.hidden) if request.hidden else dataset
        self._whole, self._shown = ((each, self._kind.encoder(each)) for each in (dataset, shown))
        self._reading = ReadOptions(
            header=True, quotes=True, units_rows=0, footer_rows=0, decimal_comma=dataset.reading.decimal_comma
        )
        self._home, self.processes = os.getcwd(), Processes()

    def run(self, run: Run) -> tuple[int, pl.DataFrame]:
        with tempfile.TemporaryDirectory(prefix="sampkit-", ignore_cleanup_errors=True) as folder:
            return run.resample, self._run_in(Path(folder).absolute(), run)

    def _run_in(self, folder: Path, run: Run) -> pl.DataFrame:
        command, stdout, stderr = self._commands[run.candidate.model], folder / "stdout", folder / "stderr"
        train, valid = (folder / (part + self._kind.suffix) for part in ("train", "valid"))
        output = folder / "predictions.csv" if "{out}" in command else stdout
        if "{train}" in command:
            _write(*self._whole, [run.parts["train"]], train)
        asked = _write(*self._shown, self._asking.selections(run.parts), valid)
        number = list(run.tags.values())[-1]
        values = {"repeat": 1, "fold": number, "resample": number, **run.tags, **run.candidate.values}
        values |= {"train": train, "valid": valid, "out": output}
        words = [_PLACEHOLDER.sub(lambda at: str(values.get(at[1], at[0])), word) for word in shlex.split(command)]
        try:
            if status := self.processes.run(words, stdout, stderr, self._home):
                raise Error(
                    f"the program exited with status {status}." if status > 0 else f"signal {-status} ended it."
                )
            return self._asking.checked(self._read(output, asked), run.parts)
        except Error as error:
            name = f"program {run.candidate.model + 1}, {run}" if len(self._commands) > 1 else str(run)
            logs = [stderr] if output == stdout else [stdout, stderr]
            said = (f"  {name} | {line}" for log in logs for line in _last_lines(log))
            self.processes.stop(Error(f"`exec`, {name}: {error.args[0]}", *error.args[1:], *said))
            # The first failure is raised, not that of a run which it stopped.
            raise self.processes.failure or error from None

    def _read(self, output: Path, asked: int) -> pl.DataFrame:
        if not output.exists():
            raise Error("the program wrote nothing to {out}. It must write its predictions there, as CSV.")
        try:
            printed = open_files([str(output)], self._reading, "its output").checked()
        except Error as error:
            raise Error(f"{error.args[0].split('. ')[0]}. {_REMEDY}", *_odd_lines(output)) from None
        if printed.rows != asked:
            problem = f"the program printed {counted(printed.rows, 'row')} for {asked:,} held out"
            raise Error(f"{problem}. {_REMEDY}", *_odd_lines(output))
        check_alike(printed.names, printed.names)
        blocks = [block.text(range(len(printed.names))) for block in printed.filled_blocks]
        return pl.DataFrame(dict(zip(printed.names, map(pl.concat, zip(*blocks)))))


def _write(dataset: Dataset, encoder: Encoder, selections: Sequence[Assignment], path: Path) -> int:
    """Returns the number of rows."""
    with Staging([], durable=False) as staging:
        sink = encoder.sink(staging.open(str(path)), [])
        for copies in selections:
            copy_rows(dataset, encoder, [(Selection(copies), sink)], WriteOptions())
        sink.close()
    return staging.outputs[0].rows


def _odd_lines(path: Path) -> list[str]:
    """The first few that differ from most in their number of cells or words: the header, and any log among the rows."""
    lines = pl.Series(path.read_text(errors="replace").splitlines(), dtype=pl.String)
    shapes = lines.str.count_matches(",") * 1000 + lines.str.count_matches(r"\p{L}{2,}|\S \S")
    odd = (shapes != shapes.mode().min()).arg_true().to_list() if len(lines) else []
    return [f"  line {place + 1}: {lines[place][:200]}" for place in odd[:5]]


def _last_lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - (1 << 14)))
        return file.read().decode(errors="replace").splitlines()[-_STDERR_LINES:]
