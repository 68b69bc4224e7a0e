"""split --extend: reading an earlier split, and matching its keys with the new table's."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, tabulate
from sampkit.core.errors import Error, counted, listed
from sampkit.core.labels import Labels
from sampkit.core.notes import note
from sampkit.core.plans import PerRow
from sampkit.designs.extend import common_part, extend_split
from sampkit.designs.groups import UNPLACED
from sampkit.designs.population import Population
from sampkit.designs.split import held_out_sizes, part_counts
from sampkit.engine.job import Job
from sampkit.engine.population import AddedRows, load_population
from sampkit.engine.write import PART_FILE
from sampkit.io.fields import LabelField, load
from sampkit.io.table import Table
from sampkit.options import Design, Split

PARTS = ("train", "valid", "test")


def extend(
    job: Job, table: Table, options: Split, design: Design, marks: AddedRows
) -> tuple[Population, list[str], PerRow]:
    """The population, the names of the parts, and each row's part."""
    if not design.key:
        raise Error("--extend needs --key COL, the column by which earlier rows are recognised.")
    keys = LabelField(table, table.find_all(design.key, "--key"))
    population = load_population(table, replace(design, key=()), job.draws, others=[keys, marks])
    old_keys, old_parts = _read_old(job, options.extend or "", design)
    old_sizes = dict(zip(PARTS, tabulate(old_parts, len(PARTS)).tolist()))
    typed = {name: size for name, size in held_out_sizes(options).items() if getattr(options, name) is not None}
    counts = dict(zip(typed, part_counts(typed, table.rows)[1:]))
    held_out = {name: counts.get(name, old_sizes[name] / len(old_parts) * table.rows) for name in PARTS[1:]}
    shares = {name: rows / table.rows for name, rows in held_out.items() if rows}
    if not 0 < sum(shares.values()) < 1:
        raise Error(f"--extend: {options.extend} and these sizes leave train or test empty. Give --test SIZE.")

    names = ["train", *shares]
    codes = np.array([names.index(name) if name in names else UNPLACED for name in PARTS], np.int8)
    distinct = old_keys.unique().sort()
    old = Labels(distinct.search_sorted(old_keys).to_numpy(), distinct)
    old_part = common_part(old, codes[old_parts], "the earlier split has these --key values in two parts")
    known = keys.labels.names.replace_strict(distinct, pl.Series(old_part), default=UNPLACED).to_numpy()
    if (found := int((known != UNPLACED).sum())) == 0:
        raise Error(f"--extend: no key of {options.extend} is in {table.name}. Check --key, or split afresh.")
    if found < len(old):
        note(f"{counted(len(old) - found, 'key')} of the earlier split not in the input")
    all_shares = [1 - sum(shares.values()), *shares.values()]
    return population, names, extend_split(population, keys.labels, known, all_shares, job.draws)


def _read_old(job: Job, path: str, design: Design) -> tuple[pl.Series, Array]:
    """The key of each earlier row, and its part's place in PARTS."""
    # sampkit wrote these files, so the options for the input's encoding, titles and footer do not apply.
    reading = replace(
        job.reading, delimiter=None, encoding=None, no_quotes=False, skip_rows=0, units_rows=0, footer_rows=0
    )
    files = [path]
    if is_folder := Path(path).is_dir():
        files = [str(file) for file in sorted(Path(path).iterdir()) if PART_FILE.fullmatch(file.name)]
    if not files:
        raise Error(f"--extend: {path} holds no train or test file. Give a folder or table that split wrote.")
    keys, parts = [], []
    for file in files:
        table = job.read([file], reading)
        key = LabelField(table, table.find_all(design.key, "--key"))
        part_column = next((name for name in reversed(table.names) if name.lower().endswith("part")), "part")
        column = None if is_folder else LabelField(table, [table.find(part_column, "--extend")])
        load(table, [key, column], drop_missing=False)
        labels = (
            column.labels
            if column
            else Labels(np.zeros(table.rows, np.uint8), pl.Series([Path(file).name.split(".")[0]]))
        )
        names = labels.names.str.to_lowercase().to_list()
        if strange := [name for name in names if name not in PARTS]:
            raise Error(f"--extend: {file} has the part {listed(strange)}. Parts are train, valid and test.")
        keys.append(key.labels.names.gather(key.labels.codes))
        parts.append(np.array([PARTS.index(name) for name in names], np.uint8)[labels.codes])
    return pl.concat(keys), np.concatenate(parts)
