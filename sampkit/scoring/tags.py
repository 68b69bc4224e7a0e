"""Stopping where the columns that `exec` adds show that a table's rows are not each a new, held-out row."""

from itertools import pairwise

from sampkit.core.errors import Error, quoted
from sampkit.core.settings import Names
from sampkit.core.text import as_text
from sampkit.io.table import Table


def refuse_training_rows(table: Table, by: Names) -> None:
    """`with_train` puts `part` right before the fold. Unless kept apart, training rows flatter every figure."""
    for column, (name, following) in enumerate(pairwise(table.names)):
        prefix = name.removesuffix("part")
        if (
            name != prefix
            and following in (prefix + "fold", prefix + "resample")
            and column not in table.find_all(by, "by")
        ):
            parts = set(as_text(table.head([column])[0]).unique())
            if "train" in parts and parts <= {"train", "valid", "oob"}:
                raise Error(f"{table.name} has predictions for training rows too. Add `by={quoted(name)}`.")


def refuse_repeats(table: Table, by: Names, on: Names = ()) -> None:
    """Stop if the table, as cv and bootstrap write it, lists a row several times within a slice.

    A join has one row for each id, so there only the tags among `on` can repeat a row.
    """
    tags = table.matches("resample")
    if table.matches("fold"):
        tags += table.matches("repeat")
        tags += table.matches("fold") if table.matches("train_rows") else []
    if on:
        tags = [column for name in table.split_names(on) for column in table.matches(name) if column in tags]
    if set(tags) - set(table.find_all(by, "by")):
        raise Error(
            "an interval would take repeated predictions for new rows. Add `group=...`, the column that names a row, "
            "or score with `fold`."
        )
