"""NumPy arrays: one alone, or a dict of them by name."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.errors import Error, counted, quoted
from sampkit.io.formats.frames.frame import Frame, FrameChunk
from sampkit.io.formats.frames.vectors import as_arrow, as_numpy, is_pandas, is_table
from sampkit.io.formats.interface import Added

UNNAMED = "data"  # A lone array has this key once other columns stand beside it.


class ArrayFrame(Frame):
    """An array with a row of values for each row has the columns X_0, X_1..., or 0, 1... if it is alone."""

    def __init__(self, arrays: Any, name: str) -> None:
        self.name, self._is_alone = name, not isinstance(arrays, Mapping)
        given = {UNNAMED: arrays} if self._is_alone else arrays
        self._arrays = {key: _checked(values, f"{name}: {quoted(key)}") for key, values in given.items()}
        lengths = {key: len(values) for key, values in self._arrays.items()}
        if len(set(lengths.values())) != 1:
            sizes = ", ".join(f"{quoted(key)} has {counted(rows, 'row')}" for key, rows in lengths.items())
            raise Error(f"{name}: {sizes or 'the dict is empty'}. Give arrays of one length.")
        self._places = [(key, place) for key, values in self._arrays.items() for place in range(_width(values))]
        self.names = [self._name_of(key, place) for key, place in self._places]
        self._chunks = [self.chunk(start, stop) for start, stop in self._spans(max(lengths.values()))]

    def _name_of(self, key: Any, place: int) -> str:
        if self._is_alone:
            return str(place)
        return str(key) if len(self._arrays[key].shape) == 1 else f"{key}_{place}"

    def chunk(self, start: int, stop: int) -> FrameChunk:
        rows = {key: getattr(values, "iloc", values)[start:stop] for key, values in self._arrays.items()}
        return FrameChunk(self.name, (self.names, self._places, rows), _to_arrow, start, stop - start)

    @cached_property
    def schema(self) -> pa.Schema:  # type: ignore[override]
        return _to_arrow((self.names, self._places, self._arrays), range(len(self.names))).schema

    def only(self, columns: Sequence[int]) -> "ArrayFrame":
        arrays = {}
        for key, own in groupby((self._places[column] for column in columns), lambda each: each[0]):
            values, places = self._arrays[key], [place for _, place in own]
            is_whole = places == list(range(_width(values)))
            arrays[key] = values if is_whole else values.reshape(len(values), -1)[:, places]
        return ArrayFrame(arrays[UNNAMED] if self._is_alone else arrays, self.name)

    def take(self, rows: Array, added: Added) -> dict[Any, Array]:
        if clash := [name for name in added if name in self._arrays]:
            raise Error(f"{self.name} has an array {quoted(clash[0])} already. Give a `prefix` for the added columns.")
        return {key: as_numpy(values)[rows] for key, values in self._arrays.items()} | self.of_columns(added)

    def extend(self, taken: dict[Any, Array], new: pa.Table, sources: Array) -> dict[Any, Array]:
        extended, columns = {}, iter(new.columns)
        for key, old in taken.items():
            fresh = np.column_stack([next(columns).to_numpy() for _ in range(_width(old))])
            extended[key] = np.concatenate([old, fresh.reshape(-1, *old.shape[1:])])
        return extended

    def reorder(self, taken: dict[Any, Array], order: Array) -> dict[Any, Array]:
        return {key: values[order] for key, values in taken.items()}

    def of_columns(self, columns: Added) -> dict[Any, Array]:
        return {name: cells.to_numpy() for name, cells in columns.items()}

    def finish(self, taken: dict[Any, Array]) -> Any:
        return next(iter(taken.values())) if self._is_alone and len(taken) == 1 else taken


def _checked(values: Any, place: str) -> Any:
    """A Series stays one until its rows are taken, since its type says how to read it."""
    if is_table(values):
        raise Error(f"{place} is a table, and a dict holds arrays. Give the table itself or, to join tables, `on=...`.")
    if isinstance(values, pl.Series) or is_pandas(values):
        return values
    array = as_numpy(values)
    if not array.ndim or array.dtype.names or array.dtype.kind == "c":
        raise Error(f"{place} is no array of numbers, text or times with an entry for each row. Convert it to one.")
    return array


def _width(values: Any) -> int:
    return math.prod(values.shape[1:])


def _to_arrow(cells: Any, columns: Sequence[int]) -> pa.Table:
    names, places, arrays = cells
    found = []
    for column in columns:
        key, place = places[column]
        values = arrays[key]
        values = values if len(values.shape) == 1 else values[(slice(None), *np.unravel_index(place, values.shape[1:]))]
        found.append(as_arrow(values, names[column]))
    return pa.Table.from_arrays(found, [names[column] for column in columns])
