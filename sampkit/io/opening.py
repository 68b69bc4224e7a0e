"""From what a caller gives as data to a `Table`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from sampkit.core.arrays import spans
from sampkit.core.errors import Error, counted
from sampkit.core.executor import Executor
from sampkit.core.host import progress
from sampkit.core.log import note, warn
from sampkit.core.urls import checked_name, is_url
from sampkit.io.chunks import File
from sampkit.io.committed import missing
from sampkit.io.deriving import FILE_COLUMNS
from sampkit.io.folders import Listing, expand, is_hidden, partition_values, tables_among
from sampkit.io.formats.excel import Excel
from sampkit.io.formats.frames.open_frame import open_frame
from sampkit.io.formats.jsonl.json_documents import JsonArray
from sampkit.io.formats.known_formats import COMPRESSIONS, FORMATS
from sampkit.io.formats.lines import LinesFile
from sampkit.io.read_options import ReadOptions
from sampkit.io.row_filters import parsed_rule, rules_in
from sampkit.io.shapes import Shape, columns_of
from sampkit.io.table import Table
from sampkit.parsing.cell_values import as_typed
from sampkit.storage.sources import Source, is_pipe, open_file, open_pipe
from sampkit.storage.spans import Spool
from sampkit.storage.volumes import absolute, volume_of, whole_path

Located = tuple[str | None, str]  # The pair is a path, which a pipe lacks, and a name.
Opened = tuple[Source, File | None]  # The file is None if it is empty, or was joined to the one before it.
_SMALL_BYTES, _LONGEST_RUN = 32 << 10, 128


def paths_in(data: Any) -> list[str] | None:
    """None if the data is not a path or a list of them."""
    entries = data if isinstance(data, list | tuple) else [data]
    if entries and all(isinstance(entry, str | os.PathLike) for entry in entries):
        return [checked_name(os.path.expanduser(entry)) for entry in entries]
    return None


def open_table(
    data: Any,
    reading: ReadOptions,
    keyword: str = "data",
    executor: Executor | None = None,
    may_join: bool = False,
    may_skip: bool = False,
) -> Table:
    """`keyword` is what messages call a frame.

    If `may_join`, a run of small files may become one `File`. If `may_skip`, files that `where` rules out by their
    paths are not opened.
    """
    if paths := paths_in(data):
        return open_files(paths, reading, executor=executor, may_join=may_join, may_skip=may_skip)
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
    may_skip: bool = False,
) -> Table:
    """A temporary file goes by the given name, and nothing is said of how it is read."""
    listing, executor = expand(paths, takes_any_file=reading.lines), executor or Executor()
    if may_skip and reading.where and len(listing.paths) > 1:
        listing = _matching(listing, reading)
    if not executor.is_local and any(map(is_pipe, listing.paths)):
        note("no worker can read a pipe, so this process does")
        executor = Executor()
    inputs = [(path, temporary_name or as_typed(path)) for path in listing.paths]
    if listing.lister and (absent := [path for path in listing.paths if not volume_of(path).is_file(path)]):
        raise missing(absent[0], listing.lister)
    of_paths = _open_all(inputs, listing.constants if may_join else None, reading, executor)
    name = as_typed(paths[0]) if len(paths) == 1 and listing.folders else None
    return _assembled(name, listing, of_paths, reading, executor, silent=temporary_name is not None)


def _assembled(
    name: str | None,
    listing: Listing,
    of_paths: Sequence[list[Opened]],
    reading: ReadOptions,
    executor: Executor,
    silent: bool,
) -> Table:
    opened = [each for some in of_paths for each in some]
    sources = [source for source, _ in opened]
    constants = [
        {**own, **partition_values(Path(source.member).parent)}
        for some, own in zip(of_paths, listing.constants)
        for source, file in some
        if file
    ]
    if listing.lister and (absent := [source.name for source in sources if not source.content.size]):
        raise missing(absent[0], listing.lister)
    files = [file for _, file in opened if file] or [_open_file(sources[0], reading)]
    if empty := sum(not source.content.size for source in sources):
        warn(f"passed over {counted(empty, 'empty file')}")
    if other := next((file for file in files if type(file) is not type(files[0])), None):
        raise Error(
            f"{files[0].name} and {other.name} mix {files[0].kind} and {other.kind}. Convert one: "
            "sampkit sample FILE -p 100% -o NEW.parquet"
        )
    columns = columns_of(
        files, constants, [source.whole_path for source, file in opened if file] or [""], listing.schema
    )
    table = Table(
        name=name or files[0].name,
        names=columns.names,
        files=files,
        shapes=columns.shapes,
        reading=reading,
        sources=sources,
        folders=listing.folders,
        executor=executor,
        passed_over=listing.passed_over,
        silent=silent,
    )
    for file in files:
        for remark in file.remarks():
            table.warn(remark)
    return table


def filtered(table: Table) -> Table:
    """With the rules of `where` whose columns it has."""
    for rule in (rule for text in table.reading.where for rule in rules_in(text)):
        if parsed := parsed_rule(table, rule):
            table = replace(table, filters=[*table.filters, parsed])
    return table


def _matching(listing: Listing, reading: ReadOptions) -> Listing:
    """The rules are held against a table that has a row for each file, with its folders' values and its names."""
    keys = dict.fromkeys(key for values in listing.constants for key in values)
    columns = {key: pl.Series([values.get(key) for values in listing.constants]) for key in keys}
    if not any(path.endswith(".zip") for path in listing.paths):  # The files inside have names of their own.
        paths = pl.Series([as_typed(whole_path(path)) for path in listing.paths])
        columns |= {name: each.of(paths) for name, each in FILE_COLUMNS.items()}
    everywhere = {
        name: cells
        for name, cells in columns.items()
        if name[0] == "@" or all(name in each for each in listing.constants)
    }
    if not everywhere:
        return listing
    table = open_table(pl.DataFrame(everywhere), reading, listing.paths[0])
    try:
        kept = filtered(table).checked().row_numbers().tolist()
    except Error:
        return listing  # The pass over the rows names the fault, with its file.
    return replace(
        listing, paths=[listing.paths[each] for each in kept], constants=[listing.constants[each] for each in kept]
    )


def _open_all(
    inputs: Sequence[tuple[str, str]], kinds: Sequence[object] | None, reading: ReadOptions, executor: Executor
) -> list[list[Opened]]:
    """For each path and name, its files: several for an archive. Small ones of the same of `kinds` may be joined.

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


def _open_one(source_of: Callable[[Located], Source], reading: ReadOptions, given: Located) -> list[Opened]:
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


def _open_run(run: Sequence[Source], reading: ReadOptions) -> list[list[Opened]]:
    first, *rest = run
    opened = _open_source(first, reading)
    file = opened[0][1]
    if rest and file and not opened[0][0].member and (joined := file.followed_by(rest)):
        return [opened, *([(source, None if place else joined)] for place, source in enumerate(rest))]
    return [opened, *(_open_source(source, reading) for source in rest)]


def _open_source(source: Source, reading: ReadOptions) -> list[Opened]:
    """An archive's tables stack as a folder's do."""
    members = {} if Excel().recognises(source) else {each.name: each for each in source.members()}
    shown = [name for name, each in members.items() if not any(map(is_hidden, each.member.split("/")))]
    names = tables_among(source.name, shown)[0] if len(shown) > 1 else shown
    sources = [members[name].unpacked() for name in names] or [source]
    return [(each, _open_file(each, reading) if each.content.size else None) for each in sources]


def _open_file(source: Source, reading: ReadOptions) -> File:
    format = next((format for format in FORMATS if not format.is_text and format.recognises(source)), None)
    if not format:
        source.refuse_foreign()
        source = source.decoded(reading.encoding) if reading.encoding else source
        if reading.lines:
            return LinesFile(source)
        format = next(format for format in FORMATS if format.is_text and format.recognises(source))
        format = JsonArray() if reading.records else format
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


def table_of(source: Source, reading: ReadOptions) -> Table:
    """Of one input that is open already."""
    opened = _open_source(source, reading)
    return _assembled(None, Listing([source.name], [{}], []), [opened], reading, Executor(), silent=False)
