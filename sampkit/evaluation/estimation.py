"""The value of each measure on one slice: of all its rows, or as the mean over its folds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sampkit.core.errors import Undefined
from sampkit.core.estimates import Better, Estimate, Slice
from sampkit.core.executor import ordered_map, threads_for_rows
from sampkit.intervals.folds import FoldLayout
from sampkit.metrics.models import Measure, Model, Subset

_MOST_NOTES = 3


def figure_of(measure: Measure, subset: Subset) -> tuple[float, list[str]]:
    """The value, or NaN, and what there is to say about it."""
    try:
        value = float(measure.value(subset.observed))
    except Undefined as reason:
        return math.nan, [str(reason)]
    if not math.isfinite(value):
        return math.nan, ["the numbers are too large"]
    notes = []
    for each in (measure, measure.baseline):
        if each and each.metric.remark and each.input is not None:
            notes.append(each.metric.remark(subset.observed[each.model][each.input]))
    return value, [note for note in notes if note]


def estimate(
    measure: Measure, folds: Sequence[Subset], by: Slice, rows: int, layout: FoldLayout | None = None
) -> Estimate:
    """Without folds, the slice is its one fold."""
    found = list(ordered_map(partial(figure_of, measure), folds, threads_for_rows(len(folds[0]))))
    values = np.array([value for value, _ in found])
    notes = list(dict.fromkeys(note for _, some in found for note in some))[:_MOST_NOTES]
    undefined = int(np.isnan(values).sum())
    if undefined and len(folds) > 1:
        notes.insert(0, f"undefined in {undefined} of {len(folds)} folds")
    return replace(
        blank_estimate(measure, folds[0].models),
        value=None if undefined else float(values.mean()),
        n=rows,
        notes=tuple(notes),
        se=layout.standard_error(values) if layout and not undefined else None,
        by=by,
    )


def blank_estimate(measure: Measure, models: Sequence[Model]) -> Estimate:
    better = Better.NEITHER if measure.baseline or measure.metric.is_count else measure.metric.better
    return Estimate(models[measure.model].name, measure.name, None, 0, measure.label, better=better)
