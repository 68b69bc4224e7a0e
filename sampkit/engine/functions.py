"""Running a Python function on each resample."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sampkit.core.errors import Error, counted
from sampkit.core.executor import Executor
from sampkit.core.plans import Plan, chosen_rows
from sampkit.engine.copy import Writing
from sampkit.engine.gather import Gatherer
from sampkit.engine.predictions import Resample, check_alike, checked, describe, resamples_to_run, with_predictions
from sampkit.io.formats.frames.kinds import frame_as_polars

Fit = Callable[[Any, Any], Any]
_REMEDY = "It must return one prediction per row of valid, in their order: an array, a Series or a frame."


def run_function(gatherer: Gatherer, plan: Plan, fit: Fit, executor: Executor) -> Plan:
    if not callable(fit):
        raise Error("`fit` must be a function of train and valid.")
    dataset, writing = gatherer.dataset, gatherer.writing
    plain = replace(gatherer, writing=replace(writing, indices=False, shuffle=False))
    work = partial(_fitted, plain, writing, replace(plan, rounds=()), fit)
    # On one machine, `fit` runs in the caller's thread.
    found = dict(executor.map(work, resamples_to_run(dataset, plan, writing), 1 if executor.is_local else None))
    for frame in found.values():
        check_alike(frame.columns, next(iter(found.values())).columns)
    return with_predictions(dataset.rows, plan, [found.get(index) for index in range(plan.resample_count)])


def _fitted(gatherer: Gatherer, writing: Writing, plan: Plan, fit: Fit, resample: Resample) -> tuple[int, pl.DataFrame]:
    (index, tags, parts), dataset = resample, gatherer.dataset
    train, valid = gatherer.parts(parts, tags)
    returned = _by_index(fit(train, valid), valid)
    try:
        frame, expected = _as_frame(returned), len(chosen_rows(parts[plan.parts[1]], 0, dataset.rows))
        if frame.height != expected:
            raise Error(f"it returned {counted(frame.height, 'row')} for {expected:,} held out. {_REMEDY}")
        return index, checked(frame, dataset, plan, parts, writing)
    except Error as error:
        raise Error(f"`fit`, {describe(tags)}: {error.args[0]}") from None


def _by_index(returned: Any, valid: Any) -> Any:
    """A pandas result that has the labels of valid in another order is put back in theirs."""
    if not hasattr(returned, "iloc") or not hasattr(valid, "iloc"):
        return returned
    theirs, ours = returned.index, valid.index
    is_fresh = np.array_equal(theirs, np.arange(len(theirs)))  # as pandas numbers a new Series
    if is_fresh or theirs.equals(ours) or len(theirs) != len(ours) or not theirs.isin(ours).all():
        return returned
    if not ours.is_unique or not theirs.is_unique:
        raise Error(
            "`fit` returned its rows in another order, and their index does not tell them apart. Keep their order."
        )
    return returned.loc[ours]


def _as_frame(returned: Any) -> pl.DataFrame:
    if isinstance(returned, Mapping):
        columns = {str(name): _as_column(values) for name, values in returned.items()}
        if len(set(map(len, columns.values()))) != 1:
            raise Error(f"it returned columns of different lengths. {_REMEDY}")
        return pl.DataFrame(columns)
    frame = frame_as_polars(returned)
    return _as_column(returned).to_frame("p") if frame is None else frame


def _as_column(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "to_frame") and (frame := frame_as_polars(values.to_frame())) is not None:
        return frame.to_series()
    try:
        array = np.asarray(values)
    except ValueError:
        raise Error(f"it returned rows of different lengths. {_REMEDY}") from None
    if array.ndim == 2 and array.shape[1] > 1:
        raise Error(
            f"it returned an array of {array.shape[1]} columns without names. Return one of them, such as [:, 1], or "
            "a frame."
        )
    if array.ndim not in (1, 2):
        raise Error(f"it returned a {type(values).__name__}. {_REMEDY}")
    if array.dtype.kind in "biuf" and not np.ma.is_masked(values):
        return pl.Series(array.ravel())
    return pl.Series(np.ma.ravel(values).tolist(), strict=False)
