"""Reading an earlier split, and matching its keys with the new table's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.long_labels import GroupField
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.core.arrays import Array, tabulate
from sampkit.core.errors import Error, counted, listed
from sampkit.core.labels import Labels
from sampkit.core.log import warn
from sampkit.designs.groups import UNPLACED
from sampkit.designs.population import EarlierSplit, Population
from sampkit.designs.roles import Roles
from sampkit.designs.split.extend import common_part
from sampkit.engine.job import Job
from sampkit.engine.load_population import load_population
from sampkit.io.folders import PART_FILE
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Table
from sampkit.storage.markers import PART, SHARD, refuse_unfinished
from sampkit.storage.volumes import joined, volume_of

PARTS = ("train", "valid", "test")


def load_extended(
    job: Job, table: Table, path: str, roles: Roles, others: Sequence[Field[Any]]
) -> tuple[Population, Scanned]:
    """As `load_population`, with what the earlier split at `path` says of these rows."""
    keys = LabelField(table, table.find_all(roles.key, "key"))
    population, scanned = load_population(table, replace(roles, key=()), job.draws, [keys, *others])
    return replace(population, earlier=_earlier_split(job, path, roles, scanned[keys], population.groups)), scanned


def _earlier_split(job: Job, path: str, roles: Roles, keys: LabelColumns, groups: Labels | None) -> EarlierSplit:
    """`keys` and `groups` are those of today's rows."""
    earlier = _read_either_way(job, path, roles, keys.labels.names)
    old_keys, old_parts = earlier["key"], earlier["part"].to_numpy()
    distinct = old_keys.unique().sort()
    old = Labels(distinct.search_sorted(old_keys).to_numpy(), distinct)
    old_part = common_part(old, old_parts, "the earlier split has these `key` values in two parts")
    known = keys.labels.names.replace_strict(distinct, pl.Series(old_part), default=UNPLACED).to_numpy()
    found = int((known != UNPLACED).sum())
    if not found:
        raise Error(f"`extend`: no key of {path} is in {keys.dataset.name}. Check `key`, or split afresh.")
    if found < len(old):
        warn(f"{counted(len(old) - found, 'key')} of the earlier split not in the input")
    sizes = dict(zip(PARTS, tabulate(old_parts, len(PARTS)).tolist()))
    return EarlierSplit(path, sizes, keys.labels, known, _parts_of(groups, earlier) if groups else None)


def _parts_of(groups: Labels, earlier: pl.DataFrame) -> Array:
    """The part of each group that the earlier split kept whole."""
    whole = earlier.select("group", "part").drop_nulls().unique().unique("group", keep="none")
    return groups.names.replace_strict(whole["group"], whole["part"], default=UNPLACED, return_dtype=pl.Int8).to_numpy()


def _read_either_way(job: Job, path: str, roles: Roles, keys: pl.Series) -> pl.DataFrame:
    """Rows that were read with `no_quotes` may have been written with quotes or without. The keys show which."""
    found, failure = [], None
    for no_quotes in (False, True) if job.reading.no_quotes else (False,):
        # These files are sampkit's own, so the options for the input's encoding, titles and footer do not apply.
        has_header = not job.reading.no_header
        layout = {"header": has_header, "skip_rows": 0, "units_rows": 0 if has_header else None, "footer_rows": 0}
        others: dict[str, Any] = {"delimiter": None, "encoding": None, "comment": None, "drop_missing": False, **layout}
        others |= {"where": (), "records": None}
        try:
            found.append(
                _read(job, path, roles, replace(job.reading, no_quotes=no_quotes, quotes=not no_quotes, **others))
            )
        except Error as error:
            failure = failure or error
    if failure and not found:
        raise failure
    return max(found, key=lambda earlier: (earlier["key"].is_in(keys.implode()).sum(), earlier.height))


def _read(job: Job, path: str, roles: Roles, reading: ReadOptions) -> pl.DataFrame:
    """Each earlier row's key, its part's place in PARTS, and its group if the files tell it."""
    if not volume_of(path).is_folder(path):
        return _read_file(job.open_other(path, "extend", reading), roles, None)
    refuse_unfinished(path)
    _, folders, files = volume_of(path).contents(path)
    names = sorted(filter(PART_FILE.fullmatch, files)) or sorted(filter(PART.fullmatch, folders))
    if not names and any(map(SHARD.fullmatch, files)):
        return _read_file(job.open_other(path, "extend", reading), roles, None)
    if not names:
        raise Error(f"`extend`: {path} holds no train or test file. Give a folder or table that split wrote.")
    tables = {name: job.open_other(joined(path, name), "extend", reading) for name in names}
    return pl.concat(_read_file(table, roles, name.split(".")[0]) for name, table in tables.items())


def _read_file(table: Table, roles: Roles, part: str | None) -> pl.DataFrame:
    """Without a `part` for the whole file, a column says each row's."""
    key = LabelField(table, table.find_all(roles.key, "key"))
    part_column = next((name for name in reversed(table.names) if name.lower().endswith("part")), "part")
    column = None if part else LabelField(table, [table.find(part_column, "extend")])
    has_groups = roles.group and all(map(table.matches, table.split_names(roles.group)))
    group = GroupField(table, table.find_all(roles.group, "group"), required=False) if has_groups else None
    scanned = scan(table, [key, column, group])
    parts = scanned[column].labels if column else Labels(np.zeros(scanned.dataset.rows, np.uint8), pl.Series([part]))
    names = parts.names.str.to_lowercase().to_list()
    if strange := [name for name in names if name not in PARTS]:
        raise Error(f"`extend`: {table.name} has the part {listed(strange)}. Parts are train, valid and test.")
    places = np.array([PARTS.index(name) for name in names], np.int8)[parts.codes]
    rows = pl.DataFrame({"key": _of_each_row(scanned[key].labels), "part": places})
    return rows.with_columns(group=_of_each_row(scanned[group].labels) if group else pl.lit(None, pl.String))


def _of_each_row(labels: Labels) -> pl.Series:
    return labels.names.gather(labels.codes)
