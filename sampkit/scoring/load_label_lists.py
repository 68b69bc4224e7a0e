"""Loading truth and predictions that are lists: of the labels that a row has, or of a flag for each label."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from sampkit.columns.label_fields import LabelColumns, LabelField
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, quoted
from sampkit.core.text import as_text
from sampkit.io.table import Table
from sampkit.metrics.models import Model
from sampkit.metrics.multilabel import LabelSets
from sampkit.scoring.load_classes import MAX_CLASSES
from sampkit.scoring.prediction_options import PredictionOptions


def holds_label_lists(table: Table, predicted: PredictionOptions) -> bool:
    """It stops if only one side has lists. Lists in which names repeat are sequences, and so are whole answers."""
    if not predicted.pred or predicted.is_multilabel or predicted.lower or not table.matches(predicted.truth or ""):
        return False
    columns = [table.find(predicted.truth or "", "truth"), *table.find_all(predicted.pred, "pred")]
    heads = [
        [_items(cell) for cell in as_text(cells).drop_nulls()] if _starts_a_list(cells) else [None]
        for cells in table.head(columns)
    ]
    are_lists = [None not in head for head in heads]
    if any(are_lists) and not all(are_lists):
        name = table.all_names[columns[are_lists.index(True)]]
        raise Error(
            f"column {quoted(name)} holds lists, and {quoted(table.all_names[columns[are_lists.index(False)]])} does "
            f"not, so none could be equal. To score a list's first item, name {quoted(name + '.0')}."
        )
    lists = [items for head in heads for items in head if items is not None]
    return all(are_lists) and (_are_flags(lists) or all(len(set(items)) == len(items) for items in lists))


def _starts_a_list(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and any(cell.startswith("[") for cell in cells.drop_nulls().head(1))


def _items(cell: str) -> list[str] | None:
    """None if the cell is no list in JSON."""
    try:
        value = json.loads(cell)
    except ValueError:
        return None
    if not isinstance(value, list):
        return None
    return [item.strip() if isinstance(item, str) else json.dumps(item).removesuffix(".0") for item in value]


def _are_flags(lists: Sequence[Sequence[str]]) -> bool:
    is_yes_or_no = {item for items in lists for item in items} <= {"0", "1", "true", "false"}
    return is_yes_or_no and len(set(map(len, lists))) == 1 and len(lists[0]) > 1


def load_label_lists(
    table: Table, predicted: PredictionOptions, others: Sequence[Field[Any] | None]
) -> tuple[list[Model], Scanned]:
    predicted.refuse(["positive"], "does not apply to lists of labels")
    truth = LabelField(table, [table.find(predicted.truth or "", "truth")])
    fields = [
        LabelField(table, [column], not predicted.missing_wrong) for column in table.find_all(predicted.pred, "pred")
    ]
    scanned = scan(table, [truth, *fields, *others])
    columns = [scanned[field] for field in (truth, *fields)]
    lists = [_distinct_lists(column) for column in columns]
    if _are_flags([items for own in lists for items in own]):
        labels = [str(place) for place in range(len(lists[0][0]))]
        lists = [
            [[label for label, flag in zip(labels, items) if flag in ("1", "true")] for items in own] for own in lists
        ]
    else:
        labels = sorted({item for own in lists for items in own for item in items})
    if not 0 < len(labels) <= MAX_CLASSES:
        raise Error(f"the lists hold {len(labels):,} different labels; give 1 to {MAX_CLASSES:,}.")
    true_flags, models = _flags(lists[0], labels, columns[0]), []
    for own, column in zip(lists[1:], columns[1:]):
        # A missing list, which `missing_wrong` lets through, gets every label wrong.
        is_missing = column.labels.codes == len(own)
        called = np.where(is_missing[:, None], ~true_flags, _flags(own, labels, column))
        models.append(Model(column.name, (LabelSets(true_flags, called, tuple(labels)),)))
    return models, scanned


def _distinct_lists(column: LabelColumns) -> list[list[str]]:
    lists = list(map(_items, column.labels.names.drop_nulls()))
    if None in lists:
        place, cell = column.first_with(np.arange(len(column.labels)) == lists.index(None))
        raise Error(f"{place}: column {quoted(column.name)} holds {quoted(cell)} among lists. Make it a list too.")
    return [items for items in lists if items is not None]


def _flags(lists: Sequence[Sequence[str]], labels: Sequence[str], column: LabelColumns) -> Array:
    """A row for each of the column's, and a column for each label."""
    places, flags = (
        {label: place for place, label in enumerate(labels)},
        np.zeros((len(lists) + 1, len(labels)), np.bool_),
    )
    for row, items in zip(flags, lists):
        row[[places[item] for item in items]] = True
    return np.asarray(flags[column.labels.codes])
