"""The score command."""

from dataclasses import replace

import numpy as np

from sampkit.core.arrays import Array, members
from sampkit.core.errors import Error, Undefined, counted
from sampkit.core.labels import Labels
from sampkit.core.notes import note
from sampkit.core.report import Figure, Matrix, Report
from sampkit.designs.bootstrap import Resampler
from sampkit.designs.population import Population
from sampkit.engine import charts
from sampkit.engine.job import Job
from sampkit.engine.predictions import load_predictions, with_threshold
from sampkit.engine.publish import Publisher, Slice, Slices
from sampkit.engine.request import Request, Tuning
from sampkit.io.fields import LabelField, label_field
from sampkit.io.table import Table
from sampkit.metrics import curves
from sampkit.metrics.assess import Assessment, Intervals
from sampkit.metrics.catalog import OF_LABELS, find_metric
from sampkit.metrics.evidence import Cases, Evidence, Predictions
from sampkit.options import Bootstrap, Predicted, Reporting, Score, Slicing
from sampkit.reports.gates import failures

_MOST_MATRICES = 6
_TUNED = "threshold tuned on these rows, so optimistic"


def score(job: Job, predicted: Predicted, options: Score, slicing: Slicing, reporting: Reporting) -> None:
    request, publisher = Request(predicted, options, reporting.require), Publisher(job, reporting)
    table = job.read()
    slices, folds = Slices(table, slicing), label_field(table, options.fold, "--fold")
    ids = label_field(table, [options.decompose] if options.decompose else [], "--decompose")
    groups = label_field(table, options.group, "--group") or ids
    if options.ci and not groups and _has_repeats(table, options, slicing):
        raise Error("--ci would take repeated predictions for new rows. Add --group ID, the column that names a row.")
    predicted, baseline = request.models(table)
    models = load_predictions(table, predicted, list(dict.fromkeys([*slices.fields, folds, ids, groups])))
    models = [_with_ids(model, ids) for model in models] if ids else models
    if request.threshold is not None and not all("scores" in model.traits for model in models):
        raise Error("--threshold needs a positive class. Add --positive LABEL.")

    report, shown = Report(slices.names()), list[tuple[Slice, Evidence]]()
    for values, rows in slices:
        weights = slices.weights(rows)
        some, tuned = _thresholded([model.take(rows) for model in models], weights, request.threshold)
        intervals = _intervals(job, request, len(some[0].truth), groups.labels.take(rows) if groups else None)
        assessment = Assessment(some, weights, _fold_rows(folds, rows), intervals)
        figures = assessment.figures(request.metrics(some), baseline)
        for figure in figures if tuned else ():
            if find_metric(figure.metric.removesuffix("_diff"), "").needs in OF_LABELS:
                figure.notes.append(_TUNED)
        report.figures += [replace(figure, by=values) for figure in tuned + figures]
        if (weights is None or weights.any()) and (options.curve or publisher.plots or publisher.for_people):
            pooled = [Evidence(Cases(model), weights) for model in some] if folds else assessment.evidence[0]
            shown += [(values, evidence) for evidence in pooled]

    if curve := options.curve:
        report.by, report.table = slices.stack([(by, e.predictions.model, curves.curve(curve, e)) for by, e in shown])
    titled = [(charts.title(evidence.predictions.model, by), evidence) for by, evidence in shown]
    labelled = [(title, evidence) for title, evidence in titled if "labels" in evidence.predictions.traits]
    if curve == "confusion" or not (curve or options.metrics or len(labelled) > _MOST_MATRICES):
        report.matrices = [Matrix(f"confusion: {t}", e.predictions.classes, e.confusion.table) for t, e in labelled]
    if publisher.plots:
        report.charts = charts.of_scores(titled, report.figures, curve)
    report.failures = failures(request.rules, report.figures)
    seed = f", {request.resamples:,} resamples (seed {job.seed})" if options.ci else ""
    publisher.publish(report, f"{counted(table.rows, 'row')}, {models[0].task()}{seed}")


def _has_repeats(table: Table, options: Score, slicing: Slicing) -> bool:
    """Whether the table, as cv and bootstrap write it, lists a row several times within a slice."""
    tags = table.matches("resample") + (table.matches("repeat") if table.matches("fold") else [])
    return len(table.split_names(options.fold)) > 1 or bool(set(tags) - set(table.find_all(slicing.by, "--by")))


def _intervals(job: Job, request: Request, rows: int, groups: Labels | None) -> Intervals | None:
    if not request.options.ci:
        return None
    if groups and len(groups) < 2:
        raise Error("--ci needs at least two groups in each slice. Use a finer --group.")
    resampler = Resampler(Population(rows, groups=groups), job.draws, Bootstrap())
    return Intervals(resampler.of_rows, request.resamples, request.level)


def _with_ids(model: Predictions, ids: LabelField) -> Predictions:
    if "numbers" not in model.traits:
        raise Error("--decompose splits the MSE of numeric predictions. Give them with --pred.")
    codes, truth_of = ids.labels.codes, np.zeros(len(ids.labels))
    truth_of[codes[::-1]] = model.truth[::-1]
    if len(odd := np.flatnonzero(truth_of[codes] != model.truth)):
        raise Error(
            f"{ids.table.place(int(odd[0]))}: the truth differs from that of an earlier row with the same {ids.name}. "
            "Give --decompose the column that identifies a row."
        )
    if len(ids.labels) == len(codes):
        raise Error(f"--decompose: no {ids.name} is predicted twice. Use bootstrap --exec or cv --repeats --exec.")
    return replace(model, ids=codes, traits=model.traits | {"repeats"})


def _thresholded(
    models: list[Predictions], weights: Array | None, threshold: float | Tuning | None
) -> tuple[list[Predictions], list[Figure]]:
    """The models with their predicted classes and, if thresholds were tuned, a figure for each."""
    if not isinstance(threshold, Tuning):
        return models if threshold is None else [with_threshold(model, threshold) for model in models], []
    try:
        best = [Evidence(Cases(model), weights).ranking.best_threshold(*threshold) for model in models]
    except Undefined as reason:
        raise Error(f"--threshold {threshold.rule} needs both classes in each slice: {reason}.") from None
    said = f"{threshold.rule}: tuned on these rows"
    figures = [Figure(m.model, "threshold", value, len(m.truth), notes=[said]) for m, value in zip(models, best)]
    return list(map(with_threshold, models, best)), figures


def _fold_rows(folds: LabelField | None, rows: Array | slice) -> list[Array | slice]:
    if not folds:
        return [slice(None)]
    labels = folds.labels.take(rows)
    codes, lone = labels.codes, labels.sizes == 1
    if lone.any():
        note(f"{counted(int(lone.sum()), 'one-row fold')} pooled into one")
        codes = np.unique(np.where(lone[codes], np.argmax(lone), codes), return_inverse=True)[1]
    return [*members(codes, int(codes.max()) + 1)]
