"""Telling which kind of frame a caller gave."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.errors import Error
from sampkit.io.formats.frames.array_frame import ArrayFrame
from sampkit.io.formats.frames.arrow_frame import ArrowFrame
from sampkit.io.formats.frames.frame import Frame
from sampkit.io.formats.frames.pandas_frame import PandasFrame, to_arrow
from sampkit.io.formats.frames.polars_frame import LazyPolarsFrame, PolarsFrame
from sampkit.io.formats.typed import to_polars


def frame_as_polars(data: Any) -> pl.DataFrame | None:
    """None if it is no frame. A pandas index is left behind."""
    pandas = sys.modules.get("pandas")
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    if pandas and isinstance(data, pandas.DataFrame):
        data = to_arrow(data, range(data.shape[1]))
    return to_polars(data, "the frame") if isinstance(data, pa.Table) else None


def without_columns(frame: Any, names: Sequence[str]) -> Any:
    if isinstance(frame, np.ndarray | Mapping):
        whole = ArrayFrame(frame, "valid")
        kept = whole.only([column for column, name in enumerate(whole.names) if name not in names])
        return kept.finish(kept.take(np.arange(kept.rows), {}))
    if isinstance(frame, pa.Table):
        return frame.drop_columns(list(names))
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.drop(pl.selectors.by_name(names))
    if levels := [level for level in frame.index.names if level is not None and str(level) in names]:
        frame = frame.reset_index(levels, drop=True)
    return frame.loc[:, [str(column) not in names for column in frame.columns]]


def open_frame(data: Any, name: str) -> Frame:
    pandas = sys.modules.get("pandas")  # Whoever holds a frame of pandas, which is optional, has imported it.
    if data is None:
        raise Error("there is no data. Give a table, or values in place of the columns' names.")
    if isinstance(data, Frame):
        return data
    if isinstance(data, np.ndarray | Mapping):
        return ArrayFrame(data, name)
    if isinstance(data, pl.Series) or (pandas and isinstance(data, pandas.Series)):
        data = data.to_frame()
    if isinstance(data, pl.DataFrame):
        return PolarsFrame(data, name)
    if isinstance(data, pl.LazyFrame):
        return LazyPolarsFrame(data, name)
    if isinstance(data, pa.Table):
        return ArrowFrame(data, name)
    if pandas and isinstance(data, pandas.DataFrame):
        return PandasFrame(data, name)
    raise Error(
        f"{name}: cannot read a {type(data).__name__}. Give a path, a list of paths, a Polars or pandas frame, an "
        "Arrow table, a NumPy array or a dict of arrays."
    )
