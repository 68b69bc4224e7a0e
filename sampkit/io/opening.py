"""From what a caller gives as data to a `Table`."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sampkit.core.arrays import spans
from sampkit.core.errors import Error, counted
from sampkit.core.executor import Executor
from sampkit.core.host import progress
from sampkit.core.log import note, warn
from sampkit.core.urls import checked_name, is_url
from sampkit.io.chunks import File
from sampkit.io.folders import expand
from sampkit.io.formats.frames.open_frame import open_frame
from sampkit.io.formats.known_formats import COMPRESSIONS, FORMATS
from sampkit.io.read_options import ReadOptions
from sampkit.io.shapes import Shape, columns_of
from sampkit.io.table import Table
from sampkit.storage.sources import Source, is_pipe, open_file, open_pipe
from sampkit.storage.spans import Spool
from sampkit.storage.volumes import absolute

Located = tuple[str | None, str]  # a path, which a pipe has not, and a name
Opened = tuple[Source, File | None]  # None if it is empty, or was joined to the one before it
_SMALL_BYTES, _LONGEST_RUN = 32 << 10, 128


def paths_in(data: Any) -> list[str] | None:
    """None if the data is not a path or a list of them."""
    entries = data if isinstance(data, list | tuple) else [data]
    if entries and all(isinstance(entry, str | os.PathLike) for entry in entries):
        return [checked_name(os.path.expanduser(entry)) for entry in entries]
    return None


def open_table(
    data: Any, reading: ReadOptions, keyword: str = "data", executor: Executor | None = None, may_join: bool = False
) -> Table:
    """`keyword` is what messages call a frame. If `may_join`, a run of small files may become one `File`."""
    if paths := paths_in(data):
        return open_files(paths, reading, executor=executor, may_join=may_join)
    frame = open_frame(data, keyword)
    return Table(
        keyword, frame.names, [frame], [Shape(range(len(frame.names)))], reading, executor=executor or Executor()
    )


def open_files(
    paths: Sequence[str],
    reading: ReadOptions,
    temporary_name: str | None = None,
    executor: Executor | None = None,
    may_join: bool = False,
) -> Table:
    """A temporary file goes by the given name, and nothing is said of how it is read."""
    listing, executor = expand(paths), executor or Executor()
    if not executor.is_local and any(map(is_pipe, listing.paths)):
        note("no worker can read a pipe, so this process does")
        executor = Executor()
    inputs = [(path, temporary_name or path) for path in listing.paths]
    opened = _open_all(inputs, listing.constants if may_join else None, reading, executor)
    sources = [source for source, _ in opened]
    filled = [place for place, (_, file) in enumerate(opened) if file]
    files = [file for _, file in opened if file] or [_open_file(sources[0], reading)]
    if empty := sum(not source.content.size for source in sources):
        warn(f"passed over {counted(empty, 'empty file')}")
    if other := next((file for file in files if type(file) is not type(files[0])), None):
        raise Error(
            f"{files[0].name} and {other.name} mix {files[0].kind} and {other.kind}. Convert one: "
            "sampkit sample FILE -p 100% -o NEW.parquet"
        )
    columns = columns_of(files, [listing.constants[place] for place in filled], listing.schema)
    table = Table(
        name=paths[0] if len(paths) == 1 and listing.folders else files[0].name,
        names=columns.names,
        files=files,
        shapes=columns.shapes,
        reading=reading,
        sources=sources,
        folders=listing.folders,
        nested_names=columns.nested_names,
        executor=executor,
        passed_over=listing.passed_over,
        silent=temporary_name is not None,
    )
    for file in files:
        for remark in file.remarks():
            table.warn(remark)
    return table


def _open_all(
    inputs: Sequence[tuple[str, str]], kinds: Sequence[object] | None, reading: ReadOptions, executor: Executor
) -> list[Opened]:
    """From paths and names. Files may be joined if they have `kinds`, and the same one.

    Several are opened side by side; one alone may share out its own work.
    """
    located = [(None if is_pipe(path) else absolute(path), name) for path, name in inputs]
    source_of = partial(_source, Spool(), executor)
    # Here, threads would only wait for each other's Python; they pay where each read or decompression takes a while.
    is_quick = executor.is_local and not any(is_url(name) or name.endswith(tuple(COMPRESSIONS)) for _, name in inputs)
    if is_quick or len(inputs) == 1:
        runs = _runs(list(map(source_of, located)), kinds)
        return [opened for run in progress(runs, "opening", len(runs)) for opened in _open_run(run, reading)]
    batches = [located[start:stop] for start, stop in spans(len(located), executor.batch_size(len(located)))]
    work = partial(_open_one, source_of, reading)
    return list(progress(executor.map_batches(work, batches, iter), "opening", len(located)))


def _source(spool: Spool, executor: Executor, given: Located) -> Source:
    path, name = given
    return open_file(path, name, spool, executor) if path else open_pipe(name, spool)


def _open_one(source_of: Callable[[Located], Source], reading: ReadOptions, given: Located) -> Opened:
    return _open_run([source_of(given)], reading)[0]


def _runs(sources: Sequence[Source], kinds: Sequence[object] | None) -> list[list[Source]]:
    """Small files of one kind in a row; any other is a run by itself."""
    is_small = [0 < source.content.size <= _SMALL_BYTES for source in sources]
    runs: list[list[Source]] = []
    for place, source in enumerate(sources):
        is_alike = place and kinds and kinds[place] == kinds[place - 1] and is_small[place] and is_small[place - 1]
        if is_alike and len(runs[-1]) < _LONGEST_RUN:
            runs[-1].append(source)
        else:
            runs.append([source])
    return runs


def _open_run(run: Sequence[Source], reading: ReadOptions) -> list[Opened]:
    first, *rest = run
    if not first.content.size:
        return [(first, None)]
    file = _open_file(first, reading)
    if rest and (joined := file.followed_by(rest)):
        return [(first, file), (rest[0], joined), *((source, None) for source in rest[1:])]
    return [(first, file), *((source, _open_file(source, reading)) for source in rest)]


def _open_file(source: Source, reading: ReadOptions) -> File:
    format = next((format for format in FORMATS if not format.is_text and format.recognises(source)), None)
    if not format:
        source.refuse_foreign()
        source = source.decoded(reading.encoding) if reading.encoding else source
        format = next(format for format in FORMATS if format.is_text and format.recognises(source))
    return format.open(source, reading)


def passed_over_tables(table: Table) -> list[str]:
    """The files in its folders that were not read, though they have most of its columns."""
    return [path for path in table.passed_over if has_most_columns_of(table, path)]


def has_most_columns_of(table: Table, path: str) -> bool:
    try:
        other = open_files([path], table.reading, temporary_name=path)
    except Error:
        return False  # It is no table, as a description of the data is not.
    return 2 * sum(bool(other.matches(name)) for name in table.names) > len(table.names)
