"""From what a caller gives as data to a `Table`."""

import os
from collections.abc import Sequence
from typing import Any

from sampkit.core.errors import Error, counted
from sampkit.core.executor import Executor
from sampkit.core.log import note
from sampkit.io.folders import expand
from sampkit.io.formats.frames.kinds import open_frame
from sampkit.io.formats.interface import File
from sampkit.io.formats.registry import FORMATS
from sampkit.io.reading import Reading
from sampkit.io.shapes import Shape, columns_of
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
    return Table(keyword, frame.names, [frame], [Shape(range(len(frame.names)))], reading)


def open_files(paths: Sequence[str], reading: Reading, temporary_name: str | None = None) -> Table:
    """A temporary file goes by the given name, and nothing is said of how it is read."""
    listing, spool = expand(paths), Spool()
    sources = [open_source(path, spool, Executor(), temporary_name) for path in listing.paths]
    filled = [place for place, source in enumerate(sources) if source.content.size] or [0]
    if empty := len(sources) - len(filled):
        note(f"passed over {counted(empty, 'empty file')}")
    files = [_open_file(sources[place], reading) for place in filled]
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
        silent=temporary_name is not None,
    )
    for file in files:
        for remark in file.remarks():
            table.note(remark)
    return table


def _open_file(source: Source, reading: Reading) -> File:
    format = next((format for format in FORMATS if not format.is_text and format.recognises(source)), None)
    if not format:
        source.refuse_foreign()
        source = source.decoded(reading.encoding) if reading.encoding else source
        format = next(format for format in FORMATS if format.is_text and format.recognises(source))
    return format.open(source, reading)
