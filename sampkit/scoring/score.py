"""Scoring loaded predictions, slice by slice."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sampkit.core.arrays import Array, members
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.estimates import Estimate, Slice
from sampkit.core.labels import Labels
from sampkit.core.log import note
from sampkit.designs.population import Population
from sampkit.engine.labels import LabelColumns, label_field
from sampkit.intervals.classic import Resampling, resample, with_interval
from sampkit.io.table import Table
from sampkit.metrics.catalog import measures_of
from sampkit.metrics.classification import Classes
from sampkit.metrics.decomposition import Repeated
from sampkit.metrics.models import Model, Subset
from sampkit.metrics.regression import Numbers
from sampkit.reports.gates import failures
from sampkit.reports.report import Report
from sampkit.scoring import charts
from sampkit.scoring.charts import Shown
from sampkit.scoring.estimation import estimate
from sampkit.scoring.predictions import load_models
from sampkit.scoring.request import Request, Scoring
from sampkit.scoring.slices import SliceFields, Slices, Slicing
from sampkit.scoring.thresholds import Tuning, at_threshold

_MOST_MATRICES = 6
_TUNED = "threshold tuned on these rows, so optimistic"


@dataclass(frozen=True)
class Loaded:
    models: Sequence[Model]
    baseline: int | None
    slices: Slices
    folds: Labels | None
    groups: Labels | None


def load(table: Table, request: Request, slicing: Slicing) -> Loaded:
    scoring, slices = request.scoring, SliceFields(table, slicing)
    folds = label_field(table, scoring.fold, "fold")
    ids = label_field(table, [scoring.decompose] if scoring.decompose else [], "decompose")
    groups = label_field(table, scoring.group, "group") or ids
    if scoring.ci and not groups and _has_repeats(table, scoring, slicing):
        raise Error("`ci` would take repeated predictions for new rows. Add `group=...`, the column that names a row.")
    predicted, baseline = request.models(table)
    models, scanned = load_models(table, predicted, [*slices.fields, folds, ids, groups])
    if ids:
        models = [_with_ids(model, scanned[ids]) for model in models]
    if scoring.threshold is not None:  # one that is to be tuned is set slice by slice
        models = [
            at_threshold(model, 0.5 if isinstance(scoring.threshold, Tuning) else scoring.threshold) for model in models
        ]
    return Loaded(
        models,
        baseline,
        slices.loaded(scanned),
        scanned[folds].labels if folds else None,
        scanned[groups].labels if groups else None,
    )


def score_report(loaded: Loaded, request: Request, plot: bool, draws: Draws) -> Report:
    scoring, slices = request.scoring, loaded.slices
    estimates, shown = list[Estimate](), list[Shown]()
    for by, rows in slices:
        found, subset = _score_slice(loaded, request, by, rows, draws)
        estimates += found
        if len(subset) and (scoring.curve or plot or len(shown) <= _MOST_MATRICES):
            shown += [Shown(by, subset, place) for place in range(len(subset.models))]
    report = Report(slices.names(), estimates, failures=failures(request.rules, estimates))
    if curve := scoring.curve:
        names, table = slices.stack([(each.by, each.model.name, each.table(curve)) for each in shown])
        report = replace(report, by=names, table=table)
    if curve == "confusion" or not (curve or scoring.metrics or len(shown) > _MOST_MATRICES):
        report = replace(report, matrices=[each.matrix("confusion") for each in shown if each.model.has(Classes)])
    return replace(report, charts=charts.of_scores(shown, estimates, curve)) if plot else report


def _score_slice(
    loaded: Loaded, request: Request, by: Slice, rows: Array | slice, draws: Draws
) -> tuple[list[Estimate], Subset]:
    scoring, weights = request.scoring, None if loaded.slices.weights is None else loaded.slices.weights[rows]
    models, tuned = [model.take(rows) for model in loaded.models], []
    count = len(models[0])
    if isinstance(tuning := scoring.threshold, Tuning):
        best = [tuning.best(Subset.of(models, weights, slice(None)), place) for place in range(len(models))]
        said = (f"{tuning.rule}: tuned on these rows",)
        tuned = [
            Estimate(model.name, "threshold", value, count, notes=said, by=by) for model, value in zip(models, best)
        ]
        models = list(map(at_threshold, models, best))
    whole = Subset.of(models, weights, slice(None))
    folds = (
        [Subset.of(models, weights, some) for some in _fold_rows(loaded.folds.take(rows))] if loaded.folds else [whole]
    )
    measures = measures_of(models, request.metrics(models), loaded.baseline)
    estimates = [estimate(measure, folds, by, count) for measure in measures]
    if scoring.ci:
        groups = loaded.groups.take(rows) if loaded.groups else None
        if groups and len(groups) < 2:
            raise Error("`ci` needs at least two groups in each slice. Use a finer `group`.")
        resampling = Resampling.of(Population(count, groups=groups), None, draws)
        replicates = resample(folds, measures, resampling, scoring.resamples or 2000, bca=False)[0].mean(axis=0)
        estimates = [with_interval(*pair, scoring.level or 0.95) for pair in zip(estimates, replicates)]
    if tuned:
        estimates = [
            each.noted(_TUNED) if issubclass(measure.metric.needs, Classes) else each
            for each, measure in zip(estimates, measures)
        ]
    return tuned + estimates, whole


def _has_repeats(table: Table, scoring: Scoring, slicing: Slicing) -> bool:
    """Whether the table, as cv and bootstrap write it, lists a row several times within a slice."""
    tags = table.matches("resample") + (table.matches("repeat") if table.matches("fold") else [])
    return len(table.split_names(scoring.fold)) > 1 or bool(set(tags) - set(table.find_all(slicing.by, "by")))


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


def _fold_rows(folds: Labels) -> list[Array]:
    codes, lone = folds.codes, folds.sizes == 1
    if lone.any():
        note(f"{counted(int(lone.sum()), 'one-row fold')} pooled into one")
        codes = np.unique(np.where(lone[codes], np.argmax(lone), codes), return_inverse=True)[1]
    return members(codes, int(codes.max()) + 1)
