"""Running a Python function on each resample."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sampkit.core.errors import Error, counted
from sampkit.core.executor import Executor
from sampkit.core.plans import Plan, Round, Selection
from sampkit.fitting.candidates import Trials
from sampkit.fitting.pandas_alignment import in_order_of, is_pandas, was_reordered
from sampkit.fitting.runs import PredictionRequest, Run
from sampkit.io.formats.frames.open_frame import frame_as_polars, without_columns
from sampkit.output.to_frames import FrameBuilder

Fit = Callable[..., Any]
_REMEDY = "It must return one prediction per row of valid, in their order: an array, a Series or a frame."


def run_functions(builder: FrameBuilder, plan: Plan, fits: Sequence[Fit], trials: Trials, executor: Executor) -> Plan:
    if not fits or not all(map(callable, fits)):
        raise Error("`fit` must be a function of train and valid, or a list of them.")
    request = PredictionRequest.of(builder.dataset, plan, trials, builder.writing)
    candidates = trials.candidates([trials.grid or ()] * len(fits))
    plain = replace(builder, writing=replace(builder.writing, indices=False, shuffle=False, keep=()))
    # On one machine, `fit` runs in the caller's thread.
    results = executor.map(
        partial(_fitted, plain, request, fits), request.runs(plan, candidates), 1 if executor.is_local else None
    )
    return request.plan_with(plan, dict(request.side_by_side(candidates, results)).get)


def _fitted(
    builder: FrameBuilder, request: PredictionRequest, fits: Sequence[Fit], run: Run
) -> tuple[int, pl.DataFrame]:
    train, valid = builder.parts(run.parts, run.tags)
    if request.with_train:
        valid = builder.table(Plan([Round(list(map(Selection, request.selections(run.parts))))]))
    if request.hidden:
        valid = without_columns(valid, [request.dataset.names[column] for column in request.hidden])
    given = valid.copy(deep=False) if is_pandas(valid) else None  # `fit` may sort its own in place
    returned = fits[run.candidate.model](train, valid, **run.candidate.values)
    if given is not None:
        returned = in_order_of(given, returned, was_sorted=was_reordered(valid, given))
    try:
        frame, expected = _as_frame(returned), len(request.rows(run.parts))
        if frame.height != expected:
            raise Error(f"it returned {counted(frame.height, 'row')} for {expected:,} held out. {_REMEDY}")
        return run.resample, request.checked(frame, run.parts)
    except Error as error:
        raise Error(f"`fit`, {run}: {error.args[0]}") from None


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
