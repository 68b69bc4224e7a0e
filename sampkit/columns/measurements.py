"""Strata or an order from numbers that hardly ever repeat. Coding them saves nothing, so one sort ranks them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sampkit.columns.coding import dense_ranks
from sampkit.columns.kinds import infer_kind
from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.scan import Collector, Field, Joined, scan
from sampkit.core.arrays import Array
from sampkit.core.labels import Labels
from sampkit.io.blocks import Block, CellRule
from sampkit.io.table import Dataset, Table
from sampkit.parsing.cell_values import as_values
from sampkit.storage.spans import Spool

_ROWS_GLANCED_AT, _NEARLY_ALL = 20_000, 0.99


def ordered_field(table: Table, columns: Sequence[int], required: bool, out_of_core: bool) -> Field[LabelColumns]:
    """Choose the quicker way to load labels whose order matters. Both give the same codes."""
    if len(columns) == 1 and not table.spelling.decimal_comma:
        (cells,) = table.head(columns, _ROWS_GLANCED_AT)
        hardly_repeats = cells.n_unique() > _NEARLY_ALL * cells.count()
        if hardly_repeats and infer_kind(as_values(cells, table.spelling)).holds_measurements:
            return _MeasurementField(table, columns, required)
    return LabelField(table, columns, required, out_of_core)


class _MeasurementField(Field[LabelColumns]):
    def rules(self) -> list[tuple[int, CellRule]]:
        return [(self.columns[0], self.spelling.number), (self.columns[0], _fingerprint)]

    def read(self, cells: list[pl.Series], block: Block) -> tuple[list[pl.Series], Array]:
        return cells, cells[0].is_null().to_numpy()

    def collector(self, spool: Spool) -> Collector[LabelColumns]:
        return _Ranker(self)


def _fingerprint(cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """It tells apart labels that are one number, such as 1.5 and 1.50."""
    return cells.hash().cast(pl.UInt32, wrap_numerical=True)


class _Ranker:
    def __init__(self, field: _MeasurementField) -> None:
        self._field, self._numbers, self._fingerprints = field, Joined(np.float64), Joined(np.uint32)
        self._has_strays = False

    def add(self, part: list[pl.Series], block: Block) -> None:
        numbers, fingerprints = part
        self._has_strays |= bool(numbers.is_nan().any())
        self._numbers.add(numbers.to_numpy(), block)
        self._fingerprints.add(fingerprints.to_numpy(), block)

    def finish(self, dataset: Dataset) -> LabelColumns:
        numbers, fingerprints = self._numbers.finish(dataset), self._fingerprints.finish(dataset)
        codes, examples = dense_ranks(numbers)
        repeats = np.ones(len(numbers), np.bool_)
        repeats[examples] = False
        repeats &= ~np.isnan(numbers)
        if self._has_strays or (fingerprints[examples[codes[repeats]]] != fingerprints[repeats]).any():
            as_labels = LabelField(dataset, self._field.columns, required=False)
            return scan(dataset, [as_labels])[as_labels]
        distinct = numbers[examples]
        labels = Labels(codes, pl.Series(distinct, nan_to_null=True), distinct)
        return LabelColumns(dataset, self._field.columns, self._field.name, [labels])
