"""Which tables are the parts to check."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sampkit.core.errors import Error, NoRows, listed
from sampkit.core.log import note
from sampkit.engine.job import Job
from sampkit.engine.write import PART_FOLDER
from sampkit.io.folders import DATA_SUFFIXES
from sampkit.io.opening import paths_in
from sampkit.io.table import Table

PART_NAMES = ("train", "training", "valid", "validation", "val", "dev", "oob", "eval", "test", "holdout")  # past first


def open_sets(job: Job, given: Sequence[Any], least: int) -> list[list[Table]]:
    """The sets of parts to check, each with its past first. A folder of folds has a set for each fold."""
    paths = paths_in(given) or []
    written = list(_written_parts(Path(paths[0]))) if len(paths) == 1 and Path(paths[0]).is_dir() else []
    sets = []
    for parts in written or [list(given)]:
        tables = [job.open_other(part, f"part {number}") for number, part in enumerate(parts, 1)]
        if len(tables) < least:
            raise Error(
                f"{tables[0].name} has nothing to be compared with. Give two or more parts, a folder written with "
                "`out_dir`, or `population=...`."
            )
        if not _lacks_out_of_bag_rows(tables[-1]):
            sets.append(tables)
    return sets


def _written_parts(folder: Path) -> Iterator[list[str]]:
    entries = sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name))
    # train.csv.gz is "train", but train.smote.csv is another version of it and no part.
    stems = {
        path: Path(re.sub(r"\.(gz|zst)$", "", path.name.lower())).stem
        for path in entries
        if path.suffix.lower() in DATA_SUFFIXES
    }
    if parts := [str(path) for name in PART_NAMES for path, stem in stems.items() if stem == name]:
        yield parts
        if others := [path.name for path, stem in stems.items() if stem not in PART_NAMES]:
            note(f"{folder}: not checked, since no part has such a name: {listed(others)}")
    for path in entries:
        if PART_FOLDER.fullmatch(path.name) and path.is_dir():
            yield from _written_parts(path)


def _lacks_out_of_bag_rows(table: Table) -> bool:
    """A bootstrap resample may draw every row."""
    try:
        if Path(table.name).name.startswith("oob."):
            table.head([0])
        return False
    except NoRows:
        note(f"{table.name} has no rows to check")
        return True
