"""Running Python functions and estimators on each resample."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sampkit.core.errors import Error, counted, quoted, suggestion
from sampkit.core.executor import Executor
from sampkit.core.plans import Plan
from sampkit.fitting.candidates import Trials
from sampkit.fitting.estimators import Supervision, is_estimator
from sampkit.fitting.pandas_alignment import in_order_of, was_reordered
from sampkit.fitting.runs import PredictionRequest, Run
from sampkit.io.formats.frames.open_frame import frame_as_polars, without_columns
from sampkit.io.formats.frames.vectors import is_pandas
from sampkit.output.to_frames import FrameBuilder

_REMEDY = "It must return one prediction per row of valid, in their order: an array, a Series or a frame."


def run_models(
    builder: FrameBuilder,
    plan: Plan,
    models: Sequence[tuple[str, Any]],
    trials: Trials,
    supervision: Supervision | None,
    executor: Executor,
    jobs: int | None,
) -> Plan:
    request = PredictionRequest.of(builder.dataset, plan, trials, builder.writing)
    if supervision and supervision.given_target is not None:
        builder.writing.refuse_clash(builder.dataset, [supervision.given_target.name])
        request = replace(request, target=supervision.given_target)
    grid = trials.grid or {}
    used = [model.get_params() if is_estimator(model) else grid for _, model in models]
    if unused := [name for name in grid if not any(name in each for each in used)]:
        known = [name for each in used for name in each]
        raise Error(f"`grid`: no estimator has the parameter {quoted(unused[0])}. {suggestion(unused[0], known)}")
    candidates = [replace(each, name=models[each.model][0]) for each in trials.candidates(used)]
    work = partial(_fitted, plain(builder), request, [model for _, model in models], supervision)
    results = executor.map(work, request.runs(plan, candidates), jobs)
    return request.plan_with(plan, dict(request.side_by_side(candidates, results)).get)


def named_models(fit: Any) -> list[tuple[str, Any]]:
    """Each with the name that its columns get. One alone has none, and nor have those whose names are alike."""
    if isinstance(fit, Mapping):
        names, models = list(map(str, fit)), list(fit.values())
    else:
        models = list(fit) if isinstance(fit, list | tuple) else [fit]
        names = [getattr(model, "__name__", type(model).__name__) for model in models]
        if len(set(names)) < max(len(names), 2) or not all(map(str.isidentifier, names)):
            names = [""] * len(models)
    if not models or not all(is_estimator(each) or (callable(each) and not hasattr(each, "fit")) for each in models):
        raise Error("`fit` must be an estimator, a function of train and valid, or a dict or list of them.")
    return list(zip(names, models))


def plain(builder: FrameBuilder) -> FrameBuilder:
    """Models get whole rows in their order, however the predictions are to come back."""
    return replace(builder, writing=replace(builder.writing, indices=False, shuffle=False, keep=()))


def _fitted(
    builder: FrameBuilder, request: PredictionRequest, models: Sequence[Any], supervision: Supervision | None, run: Run
) -> tuple[int, pl.DataFrame]:
    model = models[run.candidate.model]
    if supervision and is_estimator(model):
        return run.resample, supervision.predictions(model, request, run)
    train, valid = request.frames(builder, run)
    if request.hidden:
        valid = without_columns(valid, [request.dataset.names[column] for column in request.hidden])
    given = valid.copy(deep=False) if is_pandas(valid) else None  # `fit` may sort its own frame in place.
    returned = model(train, valid, **run.candidate.values)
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
