"""Arrays and Series that a caller gives where a column's name goes. They join the data as further columns."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.errors import Error, counted, listed, quoted
from sampkit.io.formats.frames.array_frame import ArrayFrame
from sampkit.io.formats.frames.frame import Frame
from sampkit.io.formats.frames.open_frame import open_frame
from sampkit.io.formats.frames.side_by_side import SideBySide
from sampkit.io.formats.frames.vectors import as_numpy, is_pandas, is_table
from sampkit.io.opening import paths_in

# The truth is first, since it names the classes of `probs`.
ONE_COLUMN = ("truth", "target", "time", "order_by", "weight", "count", "model", "decompose")
COLUMNS = (
    "pred",
    "prob",
    "probs",
    "value",
    "lower",
    "upper",
    "query",
    "fold",
    "by",
    "strata",
    "group",
    "cluster",
    "key",
    "similar",
    "per",
)


def with_arrays(command: str, data: Any, keywords: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The data with the keywords' arrays as columns, and the keywords with the names of those."""
    unclear = [
        name for name in (*ONE_COLUMN, *COLUMNS) if keywords.get(name) is not None and not is_name(keywords[name])
    ]
    is_table_in_memory = data is not None and not (
        paths_in(data) or keywords.get("on") or isinstance(data, list | tuple)
    )
    if not unclear:
        return data, dict(keywords)
    frame = open_frame(data, "data") if is_table_in_memory else None
    gives_rows = command in ("sample", "split", "cv", "bootstrap") and not keywords.get("stat")
    arrays = _Arrays(
        frame, most_names=len(frame.names) if frame else 0 if data is None else None, gives_rows=gives_rows
    )
    named = dict(keywords)
    for keyword in unclear:
        named[keyword] = arrays.names_for(keyword, keywords[keyword], named.get("truth"))
    if not arrays.columns:
        return frame or data, named
    if data is not None and not frame:
        raise Error(
            f"`{arrays.first_keyword}` has values, which go with one table in memory. Add them to each table as a "
            "column, and name that."
        )
    if gives_rows and (files := [name for name in ("output", "out_dir", "exec") if keywords.get(name)]):
        raise Error(
            f"`{files[0]}` writes only the table. Add `{arrays.first_keyword}` to it as a column, and name that."
        )
    beside = ArrayFrame(arrays.columns, "data")
    return SideBySide(frame, beside, gives_both=command == "balance") if frame else beside, named


def is_name(value: Any) -> bool:
    return isinstance(value, str | Integral)


class _Arrays:
    """Gathers the arrays of one call, and holds them to one length and one pandas index."""

    def __init__(self, frame: Frame | None, most_names: int | None, gives_rows: bool) -> None:
        self.columns: dict[str, Any] = {}
        self.first_keyword = ""
        self._frame, self._most_names, self._gives_rows = frame, most_names, gives_rows
        self._rows = ("the data", frame.rows) if frame else None
        self._index = ("the data", frame.pandas_index()) if frame and frame.pandas_index() is not None else None

    def names_for(self, keyword: str, value: Any, truth: Any) -> Any:
        if not hasattr(value, "__len__") or isinstance(value, set | bytes) or self._are_names(value):
            return value
        if isinstance(value, Mapping):
            entries = [(self._own_name(keyword, str(name)), each) for name, each in value.items()]
        elif is_table(value) and keyword not in ("truth", "probs") and value.shape[1] > 1:
            entries = [(self._free_name(str(name)), value[name]) for name in _column_names(value)]
        elif isinstance(value, list | tuple) and keyword in COLUMNS and _has_arrays(value, keyword):
            entries = [(self._name_of(each, f"{keyword}_{place}"), each) for place, each in enumerate(value, 1)]
        else:
            entries = [(self._name_of(value, keyword), value)]
        names = [each if is_name(each) else self._add(keyword, name, each, truth) for name, each in entries]
        if keyword in ONE_COLUMN and len(names) != 1:
            raise Error(f"`{keyword}` takes one column, and has {len(names)}. Give one.")
        return names[0] if keyword in ONE_COLUMN else names

    def _are_names(self, value: Any) -> bool:
        """A list could be names or labels. Names never repeat, and are no more than the columns."""
        if isinstance(value, pl.Series | pa.Array | pa.ChunkedArray | Mapping) or is_pandas(value) or is_table(value):
            return False
        if isinstance(value, np.ndarray) and value.dtype.kind not in "OU":
            return False
        if self._most_names is None or (self._rows and len(value) != self._rows[1] and isinstance(value, list | tuple)):
            is_plain_text = isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
            return is_plain_text or (all(map(is_name, value)) and len(set(value)) == len(value))
        return len(value) <= self._most_names and all(map(is_name, value)) and len(set(value)) == len(value)

    def _is_taken(self, name: str) -> bool:
        return name in self.columns or bool(self._frame and name in self._frame.names)

    def _own_name(self, keyword: str, name: str) -> str:
        if self._is_taken(name) and keyword in ("pred", "prob", "value"):
            raise Error(f"`{keyword}`: there is a column {quoted(name)} already. Give this model another name.")
        return self._free_name(name)

    def _name_of(self, values: Any, otherwise: str) -> str:
        own = getattr(values, "name", None)
        return self._free_name(own if isinstance(own, str) and own and not self._is_taken(own) else otherwise)

    def _free_name(self, name: str) -> str:
        # Rows gain columns such as `weight`, which an array that is not returned must not clash with.
        name = f"given {name}" if self._gives_rows else name
        while self._is_taken(name):
            name += "_"
        return name

    def _add(self, keyword: str, name: str, values: Any, truth: Any) -> str:
        """Returns the column's name or, for a column per class, their pattern."""
        self.first_keyword = self.first_keyword or keyword
        self._check_rows(f"`{keyword}`", values)
        if is_table(values):
            columns = {str(each): values[each] for each in _column_names(values)}
        elif isinstance(values, pl.Series) or is_pandas(values):
            columns = {"0": values}
        else:
            array = values.to_series() if hasattr(values, "to_series") else as_numpy(values)
            columns = {"0": array} if array.ndim == 1 else {str(place): each for place, each in enumerate(array.T)}
        if len(columns) == 1 and keyword != "probs":
            self.columns[self._free_name(name) if self._is_taken(name) else name] = columns.popitem()[1]
            return next(reversed(self.columns))
        is_multilabel = keyword == "truth" or "{}" in str(truth)
        if keyword not in ("truth", "pred", "probs") or (keyword == "pred" and not is_multilabel):
            remedy = "Give one, such as [:, 1], or use `probs`" if keyword == "prob" else "Give one, or a dict of them"
            raise Error(f"`{keyword}` is an array of {len(columns)} columns. {remedy}.")
        if keyword != "truth" and not is_table(values):
            columns = dict(zip(self._classes(keyword, truth, len(columns)), columns.values()))
        self.columns |= {f"{name}[{label}]": each for label, each in columns.items()}
        return name + "[{}]"

    def _classes(self, keyword: str, truth: Any, count: int) -> Sequence[str]:
        """As scikit-learn orders the columns of predict_proba."""
        if "{}" in str(truth):
            start = str(truth).partition("{}")[0]
            classes = [name[len(start) : -1] for name in self.columns if name.startswith(start)]
        elif truth in self.columns:
            classes = list(map(str, _sorted_classes(self.columns[truth])))
        elif self._frame and str(truth) in self._frame.names:
            classes = list(map(str, _sorted_classes(self._frame.column(self._frame.names.index(str(truth))))))
        else:
            raise Error(f"`{keyword}`: an array's columns get their classes from `truth`. Give that too.")
        if len(classes) != count:
            raise Error(
                f"`{keyword}` has {counted(count, 'column')}, and the truth has the classes {listed(classes)}. "
                "Give a frame whose columns are named by their classes, or one class's scores in `prob`."
            )
        return classes

    def _check_rows(self, place: str, values: Any) -> None:
        if not hasattr(values, "__len__") or getattr(values, "ndim", 1) not in (1, 2):
            raise Error(f"{place}: a {type(values).__name__} is no column. Give a name, or a value for each row.")
        self._rows = self._rows or (place, len(values))
        if len(values) != self._rows[1]:
            raise Error(
                f"{place} has {counted(len(values), 'value')}, and {self._rows[0]} has {self._rows[1]:,}. Give one for "
                "each row."
            )
        if is_pandas(values):
            self._index = self._index or (place, values.index)
            if not values.index.equals(self._index[1]):
                raise Error(
                    f"{place} has another pandas index than {self._index[0]}, so its rows may be others. Align it with "
                    ".loc or, if the order is right, give .to_numpy()."
                )


def _column_names(table: Any) -> list[Any]:
    return list(getattr(table, "column_names", None) or table.columns)


def _has_arrays(entries: Sequence[Any], keyword: str) -> bool:
    """A list of lists is one matrix under `probs`, and a column each elsewhere."""
    return bool(entries) and any(
        (hasattr(each, "shape") and len(each.shape) > (keyword == "probs"))
        or (keyword != "probs" and isinstance(each, list))
        for each in entries[:100]
    )


def _sorted_classes(truth: Any) -> list[Any]:
    try:
        return sorted(each for each in set(as_numpy(truth).tolist()) if each is not None and each == each)
    except TypeError:
        raise Error("`truth` has classes of several types, so they have no order. Convert them to one.") from None
