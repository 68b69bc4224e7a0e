"""Reading an earlier split, and matching its keys with the new table's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, tabulate
from sampkit.core.errors import Error, counted, listed
from sampkit.core.labels import Labels
from sampkit.core.log import note
from sampkit.designs.groups import UNPLACED
from sampkit.designs.population import EarlierSplit, Population
from sampkit.designs.roles import Roles
from sampkit.designs.split.extend import common_part
from sampkit.engine.job import Job
from sampkit.engine.labels import LabelColumns, LabelField
from sampkit.engine.population import load_population
from sampkit.engine.scan import Field, Scanned, scan
from sampkit.engine.write import PART_FILE
from sampkit.io.table import Table

PARTS = ("train", "valid", "test")


def load_extended(
    job: Job, table: Table, path: str, roles: Roles, others: Sequence[Field[Any]]
) -> tuple[Population, Scanned]:
    """As `load_population`, with what the earlier split at `path` says of these rows."""
    keys = LabelField(table, table.find_all(roles.key, "key"))
    population, scanned = load_population(table, replace(roles, key=()), job.draws, [keys, *others])
    return replace(population, earlier=_earlier_split(job, path, roles, scanned[keys])), scanned


def _earlier_split(job: Job, path: str, roles: Roles, keys: LabelColumns) -> EarlierSplit:
    """`keys` are those of today's rows."""
    old_keys, old_parts = _read(job, path, roles)
    distinct = old_keys.unique().sort()
    old = Labels(distinct.search_sorted(old_keys).to_numpy(), distinct)
    old_part = common_part(old, old_parts, "the earlier split has these `key` values in two parts")
    known = keys.labels.names.replace_strict(distinct, pl.Series(old_part), default=UNPLACED).to_numpy()
    found = int((known != UNPLACED).sum())
    if not found:
        raise Error(f"`extend`: no key of {path} is in {keys.dataset.name}. Check `key`, or split afresh.")
    if found < len(old):
        note(f"{counted(len(old) - found, 'key')} of the earlier split not in the input")
    return EarlierSplit(path, dict(zip(PARTS, tabulate(old_parts, len(PARTS)).tolist())), keys.labels, known)


def _read(job: Job, path: str, roles: Roles) -> tuple[pl.Series, Array]:
    """The key of each earlier row, and its part's place in PARTS."""
    if not Path(path).is_dir():
        return _read_file(job, path, roles, None)
    files = [file for file in sorted(Path(path).iterdir()) if PART_FILE.fullmatch(file.name)]
    if not files:
        raise Error(f"`extend`: {path} holds no train or test file. Give a folder or table that split wrote.")
    keys, parts = zip(*(_read_file(job, str(file), roles, file.name.split(".")[0]) for file in files))
    return pl.concat(keys), np.concatenate(parts)


def _read_file(job: Job, path: str, roles: Roles, part: str | None) -> tuple[pl.Series, Array]:
    """Without a `part` for the whole file, a column says each row's."""
    # sampkit wrote this file, so the options for the input's encoding, titles and footer do not apply.
    plain = replace(job.reading, delimiter=None, encoding=None, no_quotes=False, drop_missing=False)
    table = job.open_other(
        path, "extend", replace(plain, skip_rows=0, units_rows=None if plain.no_header else 0, footer_rows=0)
    )
    key = LabelField(table, table.find_all(roles.key, "key"))
    part_column = next((name for name in reversed(table.names) if name.lower().endswith("part")), "part")
    column = None if part else LabelField(table, [table.find(part_column, "extend")])
    scanned = scan(table, [key, column])
    parts = scanned[column].labels if column else Labels(np.zeros(scanned.dataset.rows, np.uint8), pl.Series([part]))
    names = parts.names.str.to_lowercase().to_list()
    if strange := [name for name in names if name not in PARTS]:
        raise Error(f"`extend`: {path} has the part {listed(strange)}. Parts are train, valid and test.")
    keys = scanned[key].labels
    return keys.names.gather(keys.codes), np.array([PARTS.index(name) for name in names], np.int8)[parts.codes]
