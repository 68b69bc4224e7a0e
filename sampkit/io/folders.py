"""Which files the given paths stand for."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from sampkit.core.errors import Error, counted, listed
from sampkit.core.log import note
from sampkit.io import delta
from sampkit.io.formats.registry import BY_ENDING, COMPRESSIONS

DATA_SUFFIXES = {f".{ending}" for ending in (*BY_ENDING, *COMPRESSIONS)}


@dataclass(frozen=True)
class Listing:
    paths: list[str]
    constants: list[dict[str, Any]]  # for each file, the values of the name=value folders that it lies in
    folders: list[Path]  # among the given paths
    schema: pa.Schema | None = None  # if a table format declares one


def expand(given: Sequence[str]) -> Listing:
    for name in given:
        if name != "-" and not os.path.exists(name):
            raise Error(f"{name}: no such file. Check the path, or give - to read stdin.")
    folders = [Path(name) for name in given if os.path.isdir(name)]
    if len(given) == 1 and folders and (folders[0] / delta.LOG).is_dir():
        paths, constants, schema = delta.live_files(given[0])
        return Listing(paths, constants, folders, schema)
    for folder in {Path(name) if os.path.isdir(name) else Path(name).parent for name in given if name != "-"}:
        _refuse_inside_a_table(folder.resolve(), alone=len(given) == 1 and not folders)
    paths = [file for name in given for file in (map(str, data_files(Path(name))) if os.path.isdir(name) else [name])]
    root = os.path.commonpath([os.path.abspath(name) for name in given])
    return Listing(paths, [_partition_values(Path(os.path.relpath(path, root)).parent) for path in paths], folders)


def data_files(folder: Path) -> list[Path]:
    """The tables in a folder and below it, in the order of their names."""
    found = sorted(_walk(folder))
    ranks = {path: rank for path in found if (rank := _rank(path)) is not None}
    if not ranks:
        raise Error(f"{folder} holds no table, such as a .csv, .jsonl or .parquet file. Name the files themselves.")
    lowest = min(ranks.values())
    if others := [path.name for path in found if ranks.get(path) != lowest]:
        note(f"{folder}: passed over {counted(len(others), 'other file')}: {listed(others, most=3)}")
    return [path for path in found if ranks.get(path) == lowest]


def _rank(path: Path) -> int | None:
    """None if its name is not that of a table. A dataset_info.json beside Parquet files is not one of them."""
    *endings, last = path.name.lower().split(".")
    if last in COMPRESSIONS:
        return BY_ENDING[endings[-1]].rank if endings[-1] in BY_ENDING else 0
    return BY_ENDING[last].rank if endings and last in BY_ENDING else None


def _walk(top: Path) -> Iterator[Path]:
    def stop(error: OSError) -> None:
        raise error

    seen: dict[Path, str] = {}
    for folder, folders, files in os.walk(top, onerror=stop, followlinks=True):
        if (first := seen.setdefault(Path(folder).resolve(), folder)) != folder:
            raise Error(f"{folder} and {first} are one folder, whose rows would be read twice. Remove the link.")
        _refuse_table_format(Path(folder))
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        yield from (Path(folder, name) for name in files if not _is_hidden(name))


def _is_hidden(name: str) -> bool:
    """As for Spark: _SUCCESS and .part.crc are, but _year=2024 is not. Excel's lock files start with ~$."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _refuse_inside_a_table(folder: Path, alone: bool) -> None:
    """One file that is named `alone` is just that file."""
    while not alone:
        _refuse_table_format(folder)
        if "=" not in folder.name and folder.name != "data":
            return
        folder = folder.parent


def _refuse_table_format(folder: Path) -> None:
    """Such a folder also holds the files of deleted rows."""
    if (folder / delta.LOG).is_dir():
        raise Error(f"{folder} is a Delta table, whose files also hold deleted rows. Give that folder, and it alone.")
    is_iceberg = any((folder / "metadata").glob("*.metadata.json"))
    if is_iceberg or (folder / ".hoodie").is_dir():
        raise Error(
            f"{folder} is {'an Iceberg' if is_iceberg else 'a Hudi'} table, whose files also hold deleted rows. "
            "Export its current rows as Parquet."
        )


def _partition_values(folder: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in folder.parts if "=" in part)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
