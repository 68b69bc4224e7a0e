"""Which files the given paths stand for."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from sampkit.core.errors import Error, counted, listed
from sampkit.core.frozen import frozen
from sampkit.core.log import warn
from sampkit.core.urls import is_url
from sampkit.io import delta
from sampkit.io.committed import uncommitted, unlisted_shards
from sampkit.io.formats.known_formats import BY_ENDING, COMPRESSIONS, READ_COMPRESSIONS
from sampkit.storage.markers import PART, SHARD, STARTED, SUCCESS, marked_folder, refuse_unfinished, unfinished
from sampkit.storage.object_stores import Denied
from sampkit.storage.sources import is_pipe
from sampkit.storage.volumes import joined, parent, resolved, volume_of

PART_FILE = re.compile(rf"({PART.pattern})\.(txt|{'|'.join(BY_ENDING)})(\.({'|'.join(COMPRESSIONS)}))?", re.IGNORECASE)
_TABLE_FOLDERS = (delta.LOG, "metadata", ".hoodie")


@frozen
class Listing:
    paths: list[str]
    constants: list[dict[str, Any]]  # Each file has the values of the name=value folders that it lies in.
    folders: list[str]  # These were among the given paths.
    passed_over: list[str] = field(default_factory=list)  # These are named like tables, but of another format.
    schema: pa.Schema | None = None  # A table format may declare one.
    lister: str | None = None  # It is what says that each file has rows.


def expand(given: Sequence[str], takes_any_file: bool = False) -> Listing:
    """A folder gives its tables; or all its files, if it `takes_any_file`."""
    folders = [name for name in dict.fromkeys(given) if _is_folder(name)]
    if len(given) == 1 and folders and volume_of(given[0]).is_folder(joined(given[0], delta.LOG)):
        paths, constants, schema = delta.live_files(given[0])
        return Listing(paths, constants, folders, schema=schema, lister="the table's log")
    files = [name for name in given if name not in folders and name != "-"]
    # One file alone is just that file, wherever it lies.
    for folder in {*folders, *(map(parent, files) if len(given) > 1 else ())}:
        with suppress(Denied):  # Files that are named may be read without the right to list them.
            _refuse_inside_a_table(folder if is_url(folder) else resolved(folder))
    for folder in {*folders, *(parent(file) for file in files if SHARD.fullmatch(posixpath.basename(file)))}:
        refuse_unfinished(folder)
    contents = {folder: data_files(folder, takes_any_file) for folder in folders}
    paths = [file for name in given for file in (contents[name][0] if name in folders else [name])]
    root = os.path.commonpath([os.path.abspath(name) for name in given])
    constants = [partition_values(Path(os.path.relpath(path, root)).parent) for path in paths]
    return Listing(paths, constants, folders, [path for _, others in contents.values() for path in others])


def _is_folder(name: str) -> bool:
    """An object is looked for first, since it may be readable in a bucket that cannot be listed."""
    volume = volume_of(name)
    is_file = name == "-" or volume.is_file(name)
    if is_file and (not is_url(name) or volume.span(name, name).size):
        return False
    if not is_file and not volume.is_folder(name):
        raise Error(f"{name}: no such file. Check the path, or give - to read stdin.")
    return volume.is_folder(name)


def data_files(folder: str, takes_any_file: bool = False) -> tuple[list[str], list[str]]:
    """The tables in a folder and below it, in the order of their names; and the others, which are not read."""
    found, unlisted, marked = list[str](), set[str](), {folder: marked_folder(folder)}
    for inner, files in _walk(folder):
        found += [joined(inner, name) for name in files if not is_hidden(name)]
        if SUCCESS in files:
            marked[inner] = inner
    for inner, top in marked.items():
        within = [path for path in found if inner == folder or path.startswith(inner + "/")]
        unlisted.update(unlisted_shards(top, inner, within) if top else ())
    found.sort(key=lambda path: path.split("/"))
    if takes_any_file and found:
        return [path for path in found if path not in unlisted], sorted(unlisted)
    return tables_among(folder, found, unlisted, _is_bare_parquet)


def tables_among(
    folder: str,
    paths: Sequence[str],
    unlisted: Collection[str] = (),
    is_table: Callable[[str], bool] = lambda path: False,
) -> tuple[list[str], list[str]]:
    """Those of the first format in rank, and the other tables. `is_table` is asked about files with no known ending."""
    ranks = {path: rank for path in paths if (rank := rank_of(posixpath.basename(path))) is not None}
    ranks = {path: ranks.get(path, 0) for path in paths if path in ranks or is_table(path)}
    lowest = min((rank for path, rank in ranks.items() if path not in unlisted), default=None)
    if lowest is None:
        raise Error(f"{folder} holds no table, such as a .csv, .jsonl or .parquet file. Name the files themselves.")
    tables = dict.fromkeys(path for path, rank in ranks.items() if rank == lowest and path not in unlisted)
    if others := [posixpath.basename(path) for path in paths if path not in tables]:
        warn(f"{folder}: passed over {counted(len(others), 'other file')}: {listed(others, most=3)}")
    return list(tables), [path for path in ranks if path not in tables]


def _is_bare_parquet(path: str) -> bool:
    """Hive and Athena give their files no ending."""
    is_bare = re.fullmatch(r"[^.]+(\.c\d+)?(\.snappy)?", posixpath.basename(path)) and volume_of(path).is_file(path)
    return bool(is_bare) and not is_pipe(path) and volume_of(path).span(path, path).read(0, 4) == b"PAR1"


def rank_of(name: str) -> int | None:
    """None if it is not that of a table. A dataset_info.json beside Parquet files is not one of them."""
    *endings, last = name.lower().split(".")
    if not endings or is_hidden(name):
        return None
    if last in (*COMPRESSIONS, *READ_COMPRESSIONS):
        return BY_ENDING[endings[-1]].rank if endings[-1] in BY_ENDING else 0 if last in COMPRESSIONS else None
    if last == "zip":
        return 3
    return BY_ENDING[last].rank if last in BY_ENDING else None


def _walk(top: str) -> Iterator[tuple[str, list[str]]]:
    seen: dict[str, str] = {}
    for folder, folders, files in volume_of(top).walk(top):
        if (first := seen.setdefault(resolved(folder), folder)) != folder:
            raise Error(f"{folder} and {first} are one folder, whose rows would be read twice. Remove the link.")
        if STARTED in files and SUCCESS not in files:
            raise unfinished(folder)
        _refuse_table_format(folder, folders)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        if stale := uncommitted(folder, files):
            warn(f"{folder}: left out {counted(len(stale), 'file')} of a write that failed or was replaced")
        yield folder, [name for name in files if name not in stale]


def is_hidden(name: str) -> bool:
    """As for Spark: _SUCCESS and .part.crc are, but _year=2024 is not. Excel's lock files start with ~$."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _refuse_inside_a_table(folder: str) -> None:
    while True:
        _refuse_table_format(
            folder, [name for name in _TABLE_FOLDERS if volume_of(folder).is_folder(joined(folder, name))]
        )
        name = posixpath.basename(folder)
        if ("=" not in name and name != "data") or parent(folder) == folder:
            return
        folder = parent(folder)


def _refuse_table_format(folder: str, inside: Sequence[str]) -> None:
    """Such a folder also holds the files of deleted rows."""
    if delta.LOG in inside:
        raise Error(f"{folder} is a Delta table, whose files also hold deleted rows. Give that folder, and it alone.")
    records = volume_of(folder).contents(joined(folder, "metadata"))[2] if "metadata" in inside else []
    is_iceberg = any(name.endswith(".metadata.json") for name in records)
    if is_iceberg or ".hoodie" in inside:
        raise Error(
            f"{folder} is {'an Iceberg' if is_iceberg else 'a Hudi'} table, whose files also hold deleted rows. "
            "Export its current rows as Parquet."
        )


def partition_values(folder: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in folder.parts if "=" in part)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
