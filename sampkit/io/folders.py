"""Which files the given paths stand for."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from sampkit.core.errors import Error, counted, listed
from sampkit.core.log import note
from sampkit.io.formats.registry import BY_ENDING, COMPRESSIONS

DATA_SUFFIXES = {f".{ending}" for ending in (*BY_ENDING, *COMPRESSIONS)}


def data_files(folder: Path) -> list[Path]:
    """The tables in a folder and below it, in the order of their names."""
    found = sorted(path for path in folder.rglob("*") if not path.is_dir())
    shown = [path for path in found if not any(part[0] in "._" for part in path.relative_to(folder).parts)]
    tables = [path for path in shown if path.suffix.lower() in DATA_SUFFIXES]
    if not tables:
        raise Error(f"{folder} holds no .csv, .tsv or .parquet file. Name the files themselves.")
    if others := [path.name for path in shown if path.suffix.lower() not in DATA_SUFFIXES]:
        note(f"{folder}: passed over {counted(len(others), 'other file')}: {listed(others, most=3)}")
    return tables


def expand(given: Sequence[str]) -> list[tuple[str, dict[str, str | None]]]:
    """Each file to read, with the values of the name=value folders that it lies in."""
    for name in given:
        if name != "-" and not os.path.exists(name):
            raise Error(f"{name}: no such file. Check the path, or give - to read stdin.")
    files = [file for name in given for file in (map(str, data_files(Path(name))) if os.path.isdir(name) else [name])]
    root = os.path.commonpath([os.path.abspath(name) for name in given])
    return [(file, _partition_values(Path(os.path.relpath(file, root)).parent)) for file in files]


def _partition_values(folder: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in folder.parts if "=" in part)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
