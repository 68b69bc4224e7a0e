"""Which tables are the parts to check."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sampkit.core.errors import Error, NoRows, listed
from sampkit.core.estimates import Estimate
from sampkit.core.log import warn
from sampkit.engine.job import Job
from sampkit.io.folders import is_hidden, rank_of
from sampkit.io.opening import has_most_columns_of, paths_in
from sampkit.io.table import Table
from sampkit.reports.omissions import SKIPPED_FILES, omission
from sampkit.storage.markers import RESAMPLE_FOLDER, refuse_unfinished
from sampkit.storage.volumes import joined, parent, volume_of

# The parts are in order of time, with the past first.
PART_NAMES = ("train", "training", "valid", "validation", "val", "dev", "oob", "eval", "test", "holdout")


def open_sets(job: Job, given: Sequence[Any], least: int) -> tuple[list[list[Table]], list[Estimate]]:
    """The sets of parts to check, each with its past first, and what their folders hold besides.

    A folder of folds has a set for each fold.
    """
    paths = paths_in(given) or []
    written = []
    if len(paths) == 1 and volume_of(paths[0]).is_folder(paths[0]):
        refuse_unfinished(paths[0])
        written = list(_written_parts(paths[0], job.reading.lines))
    sets, omissions = [], []
    for parts, others in written or [(list(given), [])]:
        tables = [job.open_other(part, f"part {number}") for number, part in enumerate(parts, 1)]
        if len(tables) < least:
            raise Error(
                f"{tables[0].name} has nothing to be compared with. Give two or more parts, a folder written with "
                "`out_dir`, or `population=...`."
            )
        if not _lacks_out_of_bag_rows(tables[-1]):
            sets.append(tables)
        if unchecked := [path for path in others if has_most_columns_of(tables[0], path)]:
            why = (
                f"not checked, since no part has such a name: {listed(unchecked)}; name the parts, training part first"
            )
            omissions += omission(SKIPPED_FILES, len(unchecked), len(parts) + len(unchecked), why, parent(unchecked[0]))
    return sets, omissions


def _written_parts(folder: str, takes_any_file: bool) -> Iterator[tuple[list[str], list[str]]]:
    """Each set of parts, with the other files and folders beside them."""
    _, folders, files = volume_of(folder).contents(folder)
    # The file train.csv.gz is "train", but train.smote.csv is another version of it and no part.
    stems = {
        name: Path(re.sub(r"\.(gz|zst)$", "", name.lower())).stem
        for name in files
        if rank_of(name) is not None or (takes_any_file and not is_hidden(name))
    }
    stems |= {name: name.lower() for name in folders if not (is_hidden(name) or RESAMPLE_FOLDER.fullmatch(name))}
    if parts := [name for part in PART_NAMES for name in sorted(stems) if stems[name] == part]:
        yield (
            [joined(folder, name) for name in parts],
            [joined(folder, name) for name in sorted(stems) if name not in parts],
        )
    for name in sorted(filter(RESAMPLE_FOLDER.fullmatch, folders), key=lambda name: (len(name), name)):
        if not (inner := list(_written_parts(joined(folder, name), takes_any_file))):
            raise Error(f"{joined(folder, name)} has no part called train, valid or test. Rename or name its files.")
        yield from inner


def _lacks_out_of_bag_rows(table: Table) -> bool:
    """A bootstrap resample may draw every row."""
    try:
        if Path(table.name).name.partition(".")[0] == "oob":
            table.head([0])
        return False
    except NoRows:
        warn(f"{table.name} has no rows to check")
        return True
