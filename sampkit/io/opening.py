"""From what a caller gives as data to a `Table`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sampkit.core.errors import Error, listed, quoted
from sampkit.io.folders import expand
from sampkit.io.formats.frames.kinds import open_frame
from sampkit.io.formats.interface import File
from sampkit.io.formats.registry import FORMATS
from sampkit.io.reading import Reading
from sampkit.io.sources import Source, open_source
from sampkit.io.stores import Spool
from sampkit.io.table import Table


def paths_in(data: Any) -> list[str] | None:
    """None if the data is not a path or a list of them."""
    entries = data if isinstance(data, list | tuple) else [data]
    if entries and all(isinstance(entry, str | os.PathLike) for entry in entries):
        return [os.path.expanduser(entry) for entry in entries]
    return None


def open_table(data: Any, reading: Reading, keyword: str = "data") -> Table:
    """`keyword` is what messages call a frame."""
    if paths := paths_in(data):
        return open_files(paths, reading)
    frame = open_frame(data, keyword)
    return Table(keyword, frame.names, [frame], [()], reading)


def open_files(paths: Sequence[str], reading: Reading, temporary_name: str | None = None) -> Table:
    """A temporary file goes by the given name, and nothing is said of how it is read."""
    inputs, spool = expand(paths), Spool()
    sources = [open_source(path, spool, temporary_name) for path, _ in inputs]
    files = [_open_file(source, reading) for source in sources]
    first, first_values = files[0], inputs[0][1]
    for file, (_, values) in zip(files[1:], inputs[1:]):
        _check_alike(first, file, list(first_values), list(values))
    folders = [Path(path) for path in paths if Path(path).is_dir()]
    keys = [key for key in first_values if key not in first.names]
    table = Table(
        name=paths[0] if len(paths) == 1 and folders else first.name,
        names=[*first.names, *keys],
        files=files,
        folder_values=[[values[key] for key in keys] for _, values in inputs],
        reading=reading,
        sources=sources,
        folders=folders,
        silent=temporary_name is not None,
    )
    for file in files:
        for remark in file.remarks():
            table.note(remark)
    return table


def _open_file(source: Source, reading: Reading) -> File:
    return next(format for format in FORMATS if format.recognises(source)).open(source, reading)


def _check_alike(first: File, other: File, first_keys: list[str], other_keys: list[str]) -> None:
    pair = f"{first.name} and {other.name}"
    if type(first) is not type(other):
        raise Error(f"{pair} mix CSV and Parquet. Convert one: sampkit sample FILE -p 100% -o NEW.parquet")
    ours, theirs = [*first.names, *first_keys], [*other.names, *other_keys]
    if ours != theirs:
        odd = sorted(set(ours) ^ set(theirs))
        how = f"only one has {listed(odd)}" if odd else "their order or number differs"
        raise Error(f"{pair} have different columns: {how}. Give them one header, or run them separately.")
    for left, right in zip(first.schema or (), other.schema or ()):
        if left.type != right.type:
            raise Error(
                f"{pair} have different columns: {quoted(left.name)} is {left.type} in one and {right.type} in "
                "the other. Write them with one schema, or run them separately."
            )
