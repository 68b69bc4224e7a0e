"""Loading all that `score` needs of a table, in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.engine.labels import LabelColumns, label_field
from sampkit.intervals.sampling import Sampling
from sampkit.io.table import Table
from sampkit.metrics.decomposition import Repeated
from sampkit.metrics.models import Model
from sampkit.metrics.regression import Numbers
from sampkit.metrics.scores import Scores
from sampkit.scoring.folds import FoldFields, Folds
from sampkit.scoring.predictions import load_models
from sampkit.scoring.request import Request
from sampkit.scoring.sampling import SamplingFields
from sampkit.scoring.slices import SliceFields, Slices, Slicing
from sampkit.scoring.thresholds import Tuning, at_threshold


@dataclass(frozen=True)
class Loaded:
    models: Sequence[Model]
    baseline: int | None
    slices: Slices
    folds: Folds | None = None
    sampling: Sampling | None = None  # if intervals are asked for

    @cached_property
    def splits_groups(self) -> bool:
        groups = self.sampling.first.unit_of_row if self.sampling else None
        return self.folds is not None and groups is not None and self.folds.splits_any(groups)


def load(table: Table, request: Request, slicing: Slicing, draws: Draws) -> Loaded:
    scoring, roles, slices = request.scoring, request.roles, SliceFields(table, slicing)
    folds = FoldFields(table, scoring.fold, slicing.by) if scoring.fold else None
    ids = label_field(table, [scoring.decompose] if scoring.decompose else [], "decompose")
    sampling = None
    if request.confidence:
        if scoring.decompose and not roles.group:
            roles = replace(roles, group=(scoring.decompose,))
        if not roles.group and not folds:
            refuse_repeats(table, slicing)
        sampling = SamplingFields(table, roles, slicing.weight)
    predicted, baseline = request.models(table)
    others = [*slices.fields, ids, *(folds.fields if folds else ()), *(sampling.fields if sampling else ())]
    models, scanned = load_models(table, predicted, others)
    if ids:
        models = [_with_ids(model, scanned[ids]) for model in models]
    if scoring.threshold is not None:  # one that is to be tuned is set later, slice by slice
        threshold = 0.5 if isinstance(scoring.threshold, Tuning) else scoring.threshold
        models = [at_threshold(model, threshold) for model in models]
    sliced = slices.loaded(scanned)
    return Loaded(
        models,
        baseline,
        sliced,
        folds.loaded(scanned, sliced.counts) if folds else None,
        sampling.loaded(scanned, sliced, draws) if sampling else None,
    )


def load_for_tuning(table: Table, request: Request, slicing: Slicing, scored: Loaded) -> Loaded:
    """The same columns of other rows."""
    slices = SliceFields(table, slicing)
    predicted, baseline = request.models(table)
    scores = scored.models[0].find(Scores)
    assert scores
    models, scanned = load_models(table, replace(predicted, positive=scores.classes[1]), slices.fields)
    if all(_same_scores(*pair) for pair in zip(models, scored.models)):
        raise Error(f"`tune_on`: {table.name} holds the very rows that are scored. Give other rows, or use `fold`.")
    return Loaded(models, baseline, slices.loaded(scanned))


def _same_scores(one: Model, other: Model) -> bool:
    """In any order."""
    signed = [np.sort(rows.truth + 1j * rows.scores) for rows in (one.find(Scores), other.find(Scores)) if rows]
    return np.array_equal(signed[0], signed[1])


def refuse_repeats(table: Table, slicing: Slicing) -> None:
    """Stop if the table, as cv and bootstrap write it, lists a row several times within a slice."""
    tags = table.matches("resample")
    if table.matches("fold"):
        tags += table.matches("repeat")
        tags += table.matches("fold") if table.matches("train_rows") else []
    if set(tags) - set(table.find_all(slicing.by, "by")):
        raise Error(
            "`ci` would take repeated predictions for new rows. Add `group=...`, the column that names a row, or "
            "score with `fold`."
        )


def _with_ids(model: Model, ids: LabelColumns) -> Model:
    numbers = model.find(Numbers)
    if numbers is None:
        raise Error("`decompose` splits the MSE of numeric predictions. Give them with `pred`.")
    codes, truth_of = ids.labels.codes, np.zeros(len(ids.labels))
    truth_of[codes[::-1]] = numbers.truth[::-1]
    if len(odd := np.flatnonzero(truth_of[codes] != numbers.truth)):
        raise Error(
            f"{ids.dataset.place(int(odd[0]))}: the truth differs from that of an earlier row with the same "
            f"{ids.name}. "
            "Give `decompose` the column that identifies a row."
        )
    if len(ids.labels) == len(codes):
        raise Error(f"`decompose`: no {ids.name} is predicted twice. Use bootstrap, or cv with `repeats`.")
    return Model(model.name, (Repeated(numbers.truth, numbers.predicted, codes),))
