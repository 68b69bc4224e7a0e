"""The one reader of the columns that sampkit itself wrote: marks of added rows, folds, and a sample's design.

A name alone proves nothing. The whole set of columns must be there, with values that sampkit could have written.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from sampkit.columns.scan import Collector, Field, Joined, Scanned
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, counted
from sampkit.core.frozen import frozen
from sampkit.core.plans import TRAIN_SIZE
from sampkit.core.text import as_text
from sampkit.designs.sample import design_columns
from sampkit.io.blocks import Block, CellRule
from sampkit.io.table import Table
from sampkit.parsing.cell_values import as_values, value_of
from sampkit.storage.spans import Spool

ADDED_ORIGINS = ("copy", "synthetic")


@frozen
class FoldColumns:
    """What `cv` and `bootstrap` append."""

    fold: int
    is_bootstrap: bool
    repeat: int | None
    part: int | None  # It is there if training rows are listed too.
    train_rows: int | None  # It is there unless the folds hold out every row once.
    lead: int | None  # It is there for time folds.
    time_rank: int | None  # It is there if time folds overlap.
    train_size: int | None = None  # It is there for a learning curve.

    @property
    def repeating(self) -> list[int]:
        """The columns by which one row of the input may be listed several times."""
        may_overlap = self.is_bootstrap or self.train_rows is not None
        return [*([self.fold] if may_overlap else []), *([] if self.repeat is None else [self.repeat])]


@frozen
class Provenance:
    origins: Sequence[int]  # These columns of `balance` say which rows were added.
    source_rows: Sequence[int]
    folds: Sequence[FoldColumns]
    designs: Mapping[int, Mapping[str, int]]  # Each column of weights has its design's columns, by their endings.

    @property
    def bookkeeping(self) -> set[int]:
        """The columns that tell copies of one row apart."""
        tags = (column for each in self.folds for column in (each.fold, each.repeat) if column is not None)
        return {*self.origins, *self.source_rows, *tags}

    @property
    def beside_weights(self) -> set[int]:
        """All that describe how a row was drawn or added, but for the weights themselves."""
        return self.bookkeeping | {column for design in self.designs.values() for column in design.values()}


def read_provenance(table: Table) -> Provenance:
    columns = _Columns(table)
    marks = [
        (origin, source)
        for prefix, source in columns.ending_in("source_row")
        if (origin := columns.words(prefix + "origin", ["original", *ADDED_ORIGINS])) is not None
        and columns.whole(prefix + "source_row") is not None
    ]
    folds = [_folds(columns, prefix, word) for word in ("fold", "resample") for prefix, _ in columns.ending_in(word)]
    weights = {prefix for ending in design_columns.ALL for prefix, _ in columns.ending_in(f"_{ending}")}
    designs = {columns.find(name): _design(columns, name) for name in sorted(weights)}
    return Provenance(
        origins=[origin for origin, _ in marks],
        source_rows=[source for _, source in marks],
        folds=[each for each in folds if each],
        designs={weight: design for weight, design in designs.items() if weight is not None and design},
    )


class _Columns:
    """Finds a column by its name, if its first rows hold values of the right sort."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def ending_in(self, ending: str) -> list[tuple[str, int]]:
        """What stands before the ending, and the column."""
        names = enumerate(name.strip().lower() for name in self._table.names)
        return [(name.removesuffix(ending), column) for column, name in names if name.endswith(ending)]

    def find(self, name: str) -> int | None:
        found = self._table.matches(name) if name else []
        return found[0] if len(found) == 1 else None

    def holding(self, name: str, fits: Callable[[pl.Series], pl.Series]) -> int | None:
        if (column := self.find(name)) is None:
            return None
        values = as_values(self._table.head([column])[0], self._table.spelling).drop_nulls()
        return column if fits(values).fill_null(False).all() else None

    def words(self, name: str, known: Sequence[str]) -> int | None:
        return self.holding(name, lambda values: as_text(values).is_in(known))

    def whole(self, name: str) -> int | None:
        return self.holding(name, lambda values: (value_of(values) % 1 == 0) & (value_of(values) >= 0))

    def share(self, name: str) -> int | None:
        return self.holding(name, lambda values: value_of(values).is_between(0, 1, closed="right"))


def _folds(columns: _Columns, prefix: str, word: str) -> FoldColumns | None:
    fold = columns.whole(prefix + word)
    if fold is None:
        return None
    train_rows, part = columns.whole(prefix + "train_rows"), columns.words(prefix + "part", ["train", "valid", "oob"])
    lead = columns.whole(prefix + "lead") if train_rows is not None else None
    size = columns.holding(prefix + TRAIN_SIZE, lambda values: value_of(values) > 0)
    found = FoldColumns(
        fold=fold,
        is_bootstrap=word == "resample",
        repeat=columns.whole(prefix + "repeat"),
        part=part if part is not None and abs(part - fold) == 1 else None,
        train_rows=train_rows,
        lead=lead if train_rows is not None and lead == train_rows + 1 else None,
        time_rank=columns.whole(prefix + "time_rank") if lead is not None else None,
        train_size=size if size is not None and size - fold in (1, 2) else None,
    )
    is_alone = found.repeat is None and found.part is None and train_rows is None and found.train_size is None
    return None if prefix and is_alone else found


def _design(columns: _Columns, weight: str) -> dict[str, int]:
    counted = (design_columns.STRATUM, design_columns.UNIT, design_columns.ROWS)
    found = {
        ending: (columns.whole if ending in counted else columns.share)(f"{weight}_{ending}")
        for ending in design_columns.ALL
    }
    # A share that was sampled always comes with the sample's number of rows.
    believed = design_columns.ALL if found[design_columns.ROWS] is not None else counted
    return {ending: column for ending, column in found.items() if column is not None and ending in believed}


class AddedRows(Field[Array]):
    """Finds the rows that `balance` marked as added."""

    def __init__(self, table: Table) -> None:
        super().__init__(table, read_provenance(table).origins, required=False)

    def rules(self) -> list[tuple[int, CellRule]]:
        return [(column, _is_added) for column in self.columns]

    def read(self, cells: list[pl.Series], block: Block) -> tuple[Array, Array]:
        return np.flatnonzero(np.any([column.to_numpy() for column in cells], axis=0)), np.zeros(0, np.bool_)

    def collector(self, spool: Spool) -> Collector[Array]:
        return _RowCollector(np.int64)


class _RowCollector(Joined):
    def add(self, part: Array, block: Block) -> None:
        super().add(block.start + part, block)


def refuse_added_rows(scanned: Scanned, marks: AddedRows) -> None:
    if len(rows := scanned[marks]):
        raise Error(
            f"{scanned.dataset.place(int(rows[0]))}: {counted(len(rows), 'row')} added by balance would leak into the "
            "held-out rows. Split the original data first, then balance only the training part."
        )


def _is_added(origins: pl.Expr, kind: pl.DataType) -> pl.Expr:
    return origins.cast(pl.String).is_in(ADDED_ORIGINS).fill_null(False)
