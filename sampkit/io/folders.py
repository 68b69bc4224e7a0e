"""Which files the given paths stand for."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from sampkit.core.errors import Error, counted, listed
from sampkit.core.log import warn
from sampkit.core.urls import is_url
from sampkit.io import delta
from sampkit.io.formats.known_formats import BY_ENDING, COMPRESSIONS
from sampkit.storage.markers import PART, SHARD, STARTED, SUCCESS, refuse_unfinished, unfinished
from sampkit.storage.volumes import joined, parent, resolved, volume_of

PART_FILE = re.compile(rf"({PART.pattern})\.({'|'.join(BY_ENDING)})(\.({'|'.join(COMPRESSIONS)}))?", re.IGNORECASE)
_TABLE_FOLDERS = (delta.LOG, "metadata", ".hoodie")


@dataclass(frozen=True)
class Listing:
    paths: list[str]
    constants: list[dict[str, Any]]  # for each file, the values of the name=value folders that it lies in
    folders: list[str]  # among the given paths
    passed_over: list[str] = field(default_factory=list)  # These are named like tables, but of another format.
    schema: pa.Schema | None = None  # if a table format declares one


def expand(given: Sequence[str]) -> Listing:
    folders = [name for name in dict.fromkeys(given) if _is_folder(name)]
    if len(given) == 1 and folders and volume_of(given[0]).is_folder(joined(given[0], delta.LOG)):
        paths, constants, schema = delta.live_files(given[0])
        return Listing(paths, constants, folders, schema=schema)
    files = [name for name in given if name not in folders and name != "-"]
    for folder in {*folders, *(map(parent, files) if len(given) > 1 else ())}:  # one file alone is just that file
        _refuse_inside_a_table(resolved(folder))
    for folder in {*folders, *(parent(file) for file in files if SHARD.fullmatch(posixpath.basename(file)))}:
        refuse_unfinished(folder)
    contents = {folder: data_files(folder) for folder in folders}
    paths = [file for name in given for file in (contents[name][0] if name in folders else [name])]
    root = os.path.commonpath([os.path.abspath(name) for name in given])
    constants = [_partition_values(Path(os.path.relpath(path, root)).parent) for path in paths]
    return Listing(paths, constants, folders, [path for _, others in contents.values() for path in others])


def _is_folder(name: str) -> bool:
    volume = volume_of(name)
    if name == "-" or (not is_url(name) and volume.is_file(name)):
        return False
    if not volume.is_folder(name) and not volume.is_file(name):
        raise Error(f"{name}: no such file. Check the path, or give - to read stdin.")
    return volume.is_folder(name)


def data_files(folder: str) -> tuple[list[str], list[str]]:
    """The tables in a folder and below it, in the order of their names; and those of other formats."""
    found = sorted(_walk(folder), key=lambda path: path.split("/"))
    ranks = {path: rank for path in found if (rank := rank_of(posixpath.basename(path))) is not None}
    if not ranks:
        raise Error(f"{folder} holds no table, such as a .csv, .jsonl or .parquet file. Name the files themselves.")
    lowest = min(ranks.values())
    if others := [posixpath.basename(path) for path in found if ranks.get(path) != lowest]:
        warn(f"{folder}: passed over {counted(len(others), 'other file')}: {listed(others, most=3)}")
    return [path for path in ranks if ranks[path] == lowest], [path for path in ranks if ranks[path] > lowest]


def rank_of(name: str) -> int | None:
    """None if it is not that of a table. A dataset_info.json beside Parquet files is not one of them."""
    *endings, last = name.lower().split(".")
    if not endings or is_hidden(name):
        return None
    if last in COMPRESSIONS:
        return BY_ENDING[endings[-1]].rank if endings[-1] in BY_ENDING else 0
    return BY_ENDING[last].rank if last in BY_ENDING else None


def _walk(top: str) -> Iterator[str]:
    seen: dict[str, str] = {}
    for folder, folders, files in volume_of(top).walk(top):
        if (first := seen.setdefault(resolved(folder), folder)) != folder:
            raise Error(f"{folder} and {first} are one folder, whose rows would be read twice. Remove the link.")
        if STARTED in files and SUCCESS not in files:
            raise unfinished(folder)
        _refuse_table_format(folder, folders)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        yield from (joined(folder, name) for name in files if not is_hidden(name))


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


def _partition_values(folder: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in folder.parts if "=" in part)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
