"""Ids that one of several joined files lacks. Leaving them out must not hide a model's mistakes."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from sampkit.columns.joined_table import JoinedFile, absent_rows
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import Field, scan
from sampkit.core.errors import Error, counted, quoted
from sampkit.io.table import Dataset, Table
from sampkit.scoring.inputs import Inputs


def refuse_partial_columns(inputs: Inputs, table: Table, fields: Sequence[Field[Any] | None]) -> None:
    """Where an absent id counts, as a wrong answer or a negative, a weight or a group must cover it too."""
    file, predicted = inputs.table.files[0], inputs.predicted
    if not isinstance(file, JoinedFile):
        return
    fills_truth = any(column.if_absent is not None for column in file.columns)
    if not (inputs.joins_judgments or predicted.missing_wrong or fills_truth):
        return
    needed = []
    if table is inputs.table:
        needed += [] if fills_truth else inputs.truth_columns()
        needed += [] if predicted.missing_wrong else chain(*inputs.model_columns().values())
    is_scored = ~np.any([file.columns[column].is_absent() for column in needed], axis=0)
    for column in (column for field in fields if field and field.required for column in field.columns):
        absent = absent_rows(table, column)
        if absent is not None and (count := int(np.count_nonzero(absent & is_scored))):
            raise Error(
                f"`on`: the files that have {quoted(table.all_names[column])} lack {counted(count, 'id')} that would "
                "count in the figures. Put that column in a file that has every id."
            )


def refuse_only_positives(inputs: Inputs, dataset: Dataset) -> None:
    """Where the truth's file lists just one class, the ids that it lacks are of the other."""
    file, columns = dataset.files[0], inputs.truth_columns()
    if isinstance(file, JoinedFile) and dataset.dropped_rows and len(columns) == 1:
        truth, field = file.columns[columns[0]], LabelField(dataset, columns)
        absent = int(truth.is_absent().sum()) if truth.if_absent is None else 0
        if absent and len(labels := scan(dataset, [field])[field].labels) == 1:
            raise Error(
                f"`on`: {truth.origins[0][0].dataset.name} lists only the class {labels.listed()}, and lacks "
                f"{counted(absent, 'id')}. Their mistakes would not show. Give their truth with `absent_truth=...`."
            )
