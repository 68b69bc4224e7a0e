"""Reading an earlier split, and matching its keys with the new table's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sampkit.columns.fields import KeyField
from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.long_labels import GroupField
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.core.arrays import Array, tabulate
from sampkit.core.errors import Error, counted, listed
from sampkit.core.frozen import frozen
from sampkit.core.labels import Labels
from sampkit.core.log import warn
from sampkit.core.sorting import factorised, places_in
from sampkit.designs.groups import UNPLACED
from sampkit.designs.population import EarlierSplit, Population
from sampkit.designs.roles import Roles
from sampkit.designs.split.extend import common_part
from sampkit.engine.job import Job
from sampkit.engine.load_population import load_population
from sampkit.io.folders import PART_FILE
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Dataset, Table
from sampkit.storage.markers import PART, SHARD, refuse_unfinished
from sampkit.storage.volumes import joined, volume_of

PARTS = ("train", "valid", "test")


@frozen
class _Rows:
    """Those of an earlier split. Its keys are held as hashes."""

    datasets: Sequence[Dataset]
    keys: Array
    parts: Array  # They are places in PARTS.
    groups: pl.Series  # They are null where the files do not tell them.

    @staticmethod
    def stacked(files: Sequence["_Rows"]) -> "_Rows":
        keys, parts = np.concatenate([each.keys for each in files]), np.concatenate([each.parts for each in files])
        return _Rows([each.datasets[0] for each in files], keys, parts, pl.concat([each.groups for each in files]))


def load_extended(
    job: Job, table: Table, path: str, roles: Roles, others: Sequence[Field[Any]]
) -> tuple[Population, Scanned]:
    """As `load_population`, with what the earlier split at `path` says of these rows."""
    columns = table.find_all(roles.key, "key")
    keys, hashes = LabelField(table, columns), KeyField(table, columns)
    population, scanned = load_population(table, replace(roles, key=()), job.draws, [keys, hashes, *others])
    earlier = _earlier_split(job, path, roles, scanned[keys], scanned[hashes], population.groups)
    return replace(population, earlier=earlier), scanned


def _earlier_split(
    job: Job, path: str, roles: Roles, keys: LabelColumns, hashes: Array, groups: Labels | None
) -> EarlierSplit:
    """`keys`, their `hashes` and `groups` are those of today's rows."""
    earlier = _read_either_way(job, path, roles, hashes)
    old, codes = factorised(earlier.keys)
    old_part = np.empty(len(old), np.int8)
    old_part[codes] = earlier.parts
    if (old_part[codes] != earlier.parts).any():
        _refuse_torn_keys(earlier, roles)
    places, known = places_in(old, hashes).clip(max=len(old) - 1), np.empty(len(keys.labels), np.int8)
    known[keys.labels.codes] = np.where(old[places] == hashes, old_part[places], UNPLACED)
    found = int((known != UNPLACED).sum())
    if not found:
        raise Error(f"`extend`: no key of {path} is in {keys.dataset.name}. Check `key`, or split afresh.")
    if found < len(old):
        warn(f"{counted(len(old) - found, 'key')} of the earlier split not in the input")
    sizes = dict(zip(PARTS, tabulate(earlier.parts, len(PARTS)).tolist()))
    return EarlierSplit(path, sizes, keys.labels, known, _parts_of(groups, earlier) if groups else None)


def _refuse_torn_keys(earlier: _Rows, roles: Roles) -> None:
    """The keys are read again, to name them."""
    fields = [(each, LabelField(each, each.find_all(roles.key, "key"))) for each in earlier.datasets]
    names = pl.concat([_of_each_row(scan(each, [field])[field].labels) for each, field in fields])
    keys = Labels(names.rank("dense").to_numpy() - 1, names.unique().sort())
    common_part(keys, earlier.parts, "the earlier split has these `key` values in two parts")


def _parts_of(groups: Labels, earlier: _Rows) -> Array:
    """The part of each group that the earlier split kept whole."""
    whole = (
        pl.DataFrame({"group": earlier.groups, "part": earlier.parts})
        .drop_nulls()
        .unique()
        .unique("group", keep="none")
    )
    return groups.names.replace_strict(whole["group"], whole["part"], default=UNPLACED, return_dtype=pl.Int8).to_numpy()


def _read_either_way(job: Job, path: str, roles: Roles, keys: Array) -> _Rows:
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
    if len(found) == 1:
        return found[0]
    return max(found, key=lambda earlier: (np.isin(earlier.keys, keys).sum(), len(earlier.keys)))


def _read(job: Job, path: str, roles: Roles, reading: ReadOptions) -> _Rows:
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
    return _Rows.stacked([_read_file(table, roles, name.split(".")[0]) for name, table in tables.items()])


def _read_file(table: Table, roles: Roles, part: str | None) -> _Rows:
    """Without a `part` for the whole file, a column says each row's."""
    key = KeyField(table, table.find_all(roles.key, "key"))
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
    groups = _of_each_row(scanned[group].labels) if group else pl.Series(dtype=pl.String).clear(len(places))
    return _Rows([scanned.dataset], scanned[key], places, groups.alias("group"))


def _of_each_row(labels: Labels) -> pl.Series:
    return labels.names[labels.codes]
