"""Estimators that follow scikit-learn's protocol, as models for `predict`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.columns.provenance import read_provenance
from sampkit.core import settings as read
from sampkit.core.arrays import Array
from sampkit.core.assignments import EVERY_ROW
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.frozen import frozen
from sampkit.core.labels import known_pair
from sampkit.core.plans import chosen_rows
from sampkit.core.text import as_text
from sampkit.fitting.runs import PredictionRequest, Run
from sampkit.io.formats.frames.frame import Frame
from sampkit.io.formats.frames.open_frame import frame_as_polars
from sampkit.io.formats.frames.vectors import as_numpy, is_pandas
from sampkit.io.table import Dataset
from sampkit.output.to_frames import FrameBuilder
from sampkit.parsing.cell_values import typed_label

_LEAST_ROWS_A_CLASS = 10  # With fewer, a column may follow the classes by chance.


def is_estimator(model: Any) -> bool:
    return hasattr(model, "fit") and hasattr(model, "get_params") and not isinstance(model, type)


@frozen
class Supervision:
    """What estimators learn from: the features of any rows, and the target of all."""

    features: FrameBuilder
    target: Array
    positive: str | None
    given_target: pl.Series | None  # The data lacks it, so it goes out with the predictions.

    @staticmethod
    def of(builder: FrameBuilder, target: Any, features: Any, unwanted: Sequence[int], positive: Any) -> "Supervision":
        dataset = builder.dataset
        if target is None:
            raise Error("an estimator needs `target=...`: the column that it is to predict, or its values.")
        if hasattr(target, "__len__") and not isinstance(target, str):
            values, given = _given_target(dataset, target)
            targets = _columns_equal_to(dataset, given)
            # A Series that was worked out from a column keeps its name.
            unwanted = [*unwanted, *dataset.matches(str(getattr(target, "name", None) or ""))]
        else:
            targets, given = [dataset.find(read.column(target, "target"), "target")], None
            values = _values_of(builder, targets[0])
        labels = dataset.column(targets[0]) if given is None else given
        if len(missing := (labels.is_null() | (labels.is_nan() if labels.dtype.is_float() else False)).arg_true()):
            raise Error(
                f"{dataset.place(missing[0])}: the target is missing. Leave such rows out before drawing folds."
            )
        columns = _feature_columns(dataset, features, targets, unwanted)
        if features is None:
            _refuse_giveaways(dataset, columns, labels)
        is_whole = columns == list(range(_own_columns(dataset)))
        keep = () if is_whole else tuple(f"@{column + 1}" for column in columns)
        label = None if positive is None else read.label(positive, "positive")
        of_features = replace(builder, writing=replace(builder.writing, keep=keep))
        return Supervision(of_features, values, label, None if targets else given)

    @cached_property
    def classes(self) -> list[Any]:
        return list(np.unique(self.target).tolist())

    def predictions(self, estimator: Any, request: PredictionRequest, run: Run) -> pl.DataFrame:
        from sklearn.base import clone

        train, valid = map(_as_input, request.frames(self.features, run))
        rows = chosen_rows(run.parts["train"], 0, len(self.target))
        fitted = clone(estimator).set_params(**run.candidate.values).fit(train, self.target[rows])
        if not hasattr(fitted, "predict_proba"):
            return pl.DataFrame({"p": pl.Series(np.ravel(fitted.predict(valid)).tolist())})
        chances = fitted.predict_proba(valid)
        known = dict(zip(np.asarray(fitted.classes_).tolist(), chances.T))
        by_class = {each: known.get(each, np.zeros(len(chances))) for each in self.classes}
        if (positive := self._positive_class()) is not None:
            return pl.DataFrame({"p": by_class[positive]})
        return pl.DataFrame({f"p_{name}": values for name, values in by_class.items()})

    def _positive_class(self) -> Any:
        """It is the one that `score` would take, since a guess here could turn every figure around."""
        spelling = self.features.dataset.spelling
        by_label = {typed_label(str(each), spelling).lower(): each for each in self.classes}
        if self.positive is None:
            pair = known_pair(list(by_label))
            return by_label.get(pair[1]) if pair else None
        if (label := typed_label(self.positive, spelling).lower()) not in by_label:
            raise Error(f"`positive`: {quoted(self.positive)} is not a class. Choose from {listed(self.classes)}.")
        return by_label[label]


def _given_target(dataset: Dataset, target: Any) -> tuple[Array, pl.Series]:
    file, values = dataset.files[0], as_numpy(target)
    if values.shape != (dataset.numbered_rows,):
        raise Error(
            f"`target` has the shape {values.shape}. Give one value for each of the {dataset.numbered_rows:,} rows."
        )
    index = file.pandas_index() if isinstance(file, Frame) else None
    if is_pandas(target) and index is not None and not target.index.equals(index):
        raise Error("`target` has another pandas index than the data. Align it with .loc, or give .to_numpy().")
    values, name = values[dataset.row_numbers()], getattr(target, "name", None)
    name = name if isinstance(name, str) and name and not dataset.matches(name) else "target"
    return values, pl.Series(name, values.tolist() if values.dtype == object else values)


def _columns_equal_to(dataset: Dataset, target: pl.Series) -> list[int]:
    """The caller may have taken the target from the data, and a model must not get it as a feature."""

    def is_target(cells: pl.Series) -> bool:
        ours, theirs = (each.cast(pl.UInt8) if each.dtype == pl.Boolean else each for each in (cells, target))
        return as_text(ours).equals(as_text(theirs.head(len(cells))))

    columns = range(_own_columns(dataset))
    alike = [column for column, cells in zip(columns, dataset.head(columns, 50)) if is_target(cells)]
    return [column for column in alike if is_target(dataset.column(column))]


def _refuse_giveaways(dataset: Dataset, columns: Sequence[int], target: pl.Series) -> None:
    """Class weights, or a second spelling of the target, would let a model be perfect."""

    def restates(cells: pl.Series) -> bool:
        pairs = pl.DataFrame({"cell": cells, "class": target.head(len(cells))})
        return pairs.n_unique() == pairs["class"].n_unique()

    if target.n_unique() <= len(target) // _LEAST_ROWS_A_CLASS:
        for column in (column for column, cells in zip(columns, dataset.head(columns, 50)) if restates(cells)):
            if restates(cells := dataset.column(column)) and cells.n_unique() > 1:
                raise Error(
                    f"column {quoted(dataset.all_names[column])} has one value for each class, so it gives the target "
                    "away. Name the columns to learn from with `features=...`."
                )


def _values_of(builder: FrameBuilder, column: int) -> Array:
    if isinstance(builder.dataset.files[0], Frame) or column >= len(builder.dataset.names):
        return builder.dataset.column(column).to_numpy()
    alone = replace(builder, writing=replace(builder.writing, keep=(f"@{column + 1}",)))
    return as_numpy(alone.parts({"all": EVERY_ROW}, {})[0].to_series())


def _own_columns(dataset: Dataset) -> int:
    file = dataset.files[0]
    return file.own_columns() if isinstance(file, Frame) else len(dataset.names)


def _feature_columns(dataset: Dataset, features: Any, targets: Sequence[int], unwanted: Sequence[int]) -> list[int]:
    if features is None:
        written = read_provenance(dataset)
        left_out = {*targets, *unwanted, *written.designs, *written.beside_weights}
        columns = [column for column in range(_own_columns(dataset)) if column not in left_out]
    else:
        columns = dataset.find_all(read.columns(features, "features"), "features")
    if given := [dataset.all_names[column] for column in columns if column in targets]:
        raise Error(f"`features` has the target, {quoted(given[0])}. Leave it out.")
    if inner := [dataset.all_names[column] for column in columns if column >= _own_columns(dataset)]:
        raise Error(f"`features`: {listed(inner)} is not a whole column of the data. Make it one.")
    if not columns:
        raise Error("no column is left to predict from. Name some with `features=...`.")
    return columns


def _as_input(rows: Any) -> Any:
    if isinstance(rows, Mapping):
        arrays = list(rows.values())
        return arrays[0] if len(arrays) == 1 and arrays[0].ndim > 1 else np.column_stack(arrays)
    return frame_as_polars(rows) if isinstance(rows, pl.LazyFrame | pa.Table) else rows
