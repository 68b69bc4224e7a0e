"""Which columns of the parts are compared, and with which."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from sampkit.checks.check_options import CheckOptions
from sampkit.checks.contamination import text_columns
from sampkit.checks.parts import PART_NAMES
from sampkit.columns.provenance import read_provenance
from sampkit.core.errors import Error, listed
from sampkit.core.text import as_text
from sampkit.io.table import Table

# Both pandas and R write an index under these names. It tells copies of one row apart.
_UNNAMED_INDEX = {"", "unnamed: 0", "__index_level_0__"}


def by_name(table: Table, exclude: Sequence[str]) -> dict[tuple[str, int], int]:
    """By name, and by count among those of that name. The marks of `balance` are left out."""
    names = [name.strip().casefold() for name in table.names]
    ignored = {column for name in table.split_names(exclude) for column in table.matches(name)}
    ours = read_provenance(table)
    ignored |= {*ours.origins, *ours.source_rows}
    found, seen = {}, Counter[str]()
    for column, name in enumerate(names):
        seen[name] += 1
        if column not in ignored:
            found[name, seen[name]] = column
    return found


def _describing_columns(table: Table, exclude: Sequence[str]) -> dict[tuple[str, int], int]:
    """Those that say what a row is."""
    bookkeeping = read_provenance(table).bookkeeping
    return {
        (name, count): column
        for (name, count), column in by_name(table, exclude).items()
        if name not in _UNNAMED_INDEX
        and column not in bookkeeping
        and not (name.endswith(("part", "split", "set")) and _names_a_part(table, column))
    }


def _names_a_part(table: Table, column: int) -> bool:
    (cells,) = table.head([column])
    return (as_text(cells.head(1))[0] or "").strip().lower() in PART_NAMES


def compared_columns(tables: Sequence[Table], checking: CheckOptions) -> tuple[list[list[int]], list[str]]:
    """For each table, the columns that all have, in one order; and a remark on any that are left out."""
    exclude = checking.exclude
    for name in tables[0].split_names(exclude):
        next((table for table in tables if table.matches(name)), tables[0]).find(name, "exclude")
    keyed = [_describing_columns(table, exclude) for table in tables]
    shared = [[found[key] for key in keyed[0] if all(key in other for other in keyed)] for found in keyed]
    texts = text_columns(tables, checking.text)
    if texts and (not shared[0] or any(_are_named_apart(tables, columns) for columns in texts)):
        return [[] for _ in tables], ["whole rows are not compared, since the parts' columns differ"]
    if not shared[0]:
        raise Error(f"{tables[0].name} and the other parts have no column to compare. Check headers and `exclude`.")
    if skipped := {name for table, used in zip(tables, shared) for name in np.delete(table.names, used).tolist()}:
        return shared, [f"rows compared without {listed(sorted(skipped))}"]
    return shared, []


def _are_named_apart(tables: Sequence[Table], columns: Sequence[int]) -> bool:
    return len({table.all_names[column].strip().casefold() for table, column in zip(tables, columns)}) > 1
