"""Stopping where sampkit's own columns show that a table's rows are not each a new, held-out row."""

from sampkit.columns.provenance import read_provenance
from sampkit.core.errors import Error, quoted
from sampkit.core.settings import Names
from sampkit.core.text import as_text
from sampkit.io.table import Table


def refuse_training_rows(table: Table, by: Names) -> None:
    """Unless they are kept apart, training rows flatter every figure, and training sizes blur it."""
    for folds in read_provenance(table).folds:
        apart = [*table.find_all(by, "by"), *(rule.named for rule in table.filters)]
        if folds.train_size is not None and folds.train_size not in apart:
            name = quoted(table.all_names[folds.train_size])
            raise Error(f"{table.name} has predictions from several training sizes. Add `by={name}`.")
        if folds.part is not None and folds.part not in table.find_all(by, "by"):
            name = quoted(table.all_names[folds.part])
            if "train" in as_text(table.head([folds.part])[0]):
                raise Error(f"{table.name} has predictions for training rows too. Add `by={name}`.")


def refuse_repeats(table: Table, by: Names, on: Names = ()) -> None:
    """Stop if the table, as cv and bootstrap write it, lists a row several times within a slice.

    A join has one row for each id, so there only the tags among `on` can repeat a row.
    """
    tags = {column for folds in read_provenance(table).folds for column in folds.repeating}
    if on:
        tags &= {column for name in table.split_names(on) for column in table.matches(name)}
    if tags - set(table.find_all(by, "by")):
        raise Error(
            "an interval would take repeated predictions for new rows. Add `group=...`, the column that names a row, "
            "or score with `fold`."
        )
