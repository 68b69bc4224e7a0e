"""The score command."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sampkit.amounts import parse_level, parse_number
from sampkit.arrays import Array, members
from sampkit.designs.bootstrap import Resampler, check_resamples
from sampkit.designs.population import Population
from sampkit.engine import charts
from sampkit.engine.job import Job
from sampkit.engine.predictions import load_predictions, with_threshold
from sampkit.engine.publish import Publisher, Slices
from sampkit.errors import Undefined, UserError, counted, quoted
from sampkit.metrics import curves
from sampkit.metrics.assess import Assessment, Intervals
from sampkit.metrics.catalog import TRAITS, Metric, choose_metrics, find_metric
from sampkit.metrics.evidence import Cases, Evidence, Predictions
from sampkit.metrics.gates import Rule, failures, parse_rules
from sampkit.notes import note
from sampkit.options import Bootstrap, Predicted, Reporting, Score, Slicing
from sampkit.report import Figure, Matrix, Report
from sampkit.tables.fields import LabelField, label_field
from sampkit.tables.table import Table

_MOST_MATRICES = 6
_TUNED = "threshold tuned on these rows, so optimistic"
Tuning = tuple[str, tuple[float, float]]  # the rule, and the costs of a false positive and a false negative


def score(job: Job, predicted: Predicted, options: Score, slicing: Slicing, reporting: Reporting) -> None:
    _check(predicted, options)
    publisher = Publisher(job, reporting)
    rules = parse_rules(reporting.require, options.ci, errors=bool(options.fold))
    names = [name for text in options.metrics for name in text.split(",")]
    asked = [find_metric(name, "--metrics") for name in names if name.strip().lower() != "all"]
    gated = [find_metric(rule.metric.lower().removesuffix("_diff"), "--require") for rule in rules]
    threshold, level = _parse_threshold(predicted.threshold), parse_level(options.level)
    resamples = check_resamples(options.resamples or 2000)

    table = job.read()
    slices, folds = Slices(table, slicing), label_field(table, options.fold, "--fold")
    ids = label_field(table, [options.decompose] if options.decompose else [], "--decompose")
    groups = label_field(table, options.group, "--group") or ids
    if options.ci and folds and len(folds.columns) > 1 and not groups:
        raise UserError("--ci would take each repeat's rows for new data. Add --group ID, the column that names a row.")
    predicted, baseline = _with_baseline(table, _with_task(predicted, options, asked + gated), options.baseline)
    models = load_predictions(table, predicted, list(dict.fromkeys([*slices.fields, folds, ids, groups])))
    models = [_with_ids(model, ids) for model in models] if ids else models
    if threshold is not None:
        if not all("scores" in model.traits for model in models):
            raise UserError("--threshold needs a positive class. Add --positive LABEL.")
        models = [with_threshold(model, threshold if isinstance(threshold, float) else 0.5) for model in models]
    metrics = _metrics(models, names, asked + gated, options, rules)

    report, tables, shown = Report(slices.names()), [], []
    for values, rows in slices:
        weights, some = slices.weights(rows), [model.take(rows) for model in models]
        tuned = [_tune(model, weights, threshold) for model in some] if isinstance(threshold, tuple) else []
        some = [with_threshold(model, found.value or 0) for model, found in zip(some, tuned)] or some
        intervals = None
        if options.ci:
            population = Population(len(some[0].truth), groups=groups.labels.take(rows) if groups else None)
            if population.groups and len(population.groups) < 2:
                raise UserError("--ci needs at least two groups in each slice. Use a finer --group.")
            intervals = Intervals(Resampler(population, job.draws, Bootstrap()).of_rows, resamples, level)
        assessment = Assessment(some, weights, _fold_rows(folds, rows), intervals)
        figures = assessment.figures(metrics, baseline)
        for figure in figures if tuned else ():
            if find_metric(figure.metric.removesuffix("_diff"), "").needs in ("labels", "two", "many"):
                figure.notes.append(_TUNED)
        report.figures += [replace(figure, by=values) for figure in tuned + figures]
        if (weights is None or weights.any()) and (options.curve or publisher.plots or publisher.for_people):
            pooled = [Evidence(Cases(model), weights) for model in some] if folds else assessment.evidence[0]
            shown += [(charts.title(evidence.predictions.model, values), evidence) for evidence in pooled]
            tables += [(values, e.predictions.model, curves.curve(options.curve, e)) for e in pooled if options.curve]

    if options.curve:
        report.by, report.table = slices.stack(tables)
    labelled = [(title, e) for title, e in shown if "labels" in e.predictions.traits]
    if options.curve == "confusion" or not (options.curve or names or len(labelled) > _MOST_MATRICES):
        report.matrices = [Matrix(f"confusion: {t}", e.predictions.classes, e.confusion.table) for t, e in labelled]
    if publisher.plots:
        report.charts = charts.of_scores(shown, report.figures, options.curve)
    report.failures = failures(rules, report.figures)
    seed = f", {resamples:,} resamples (seed {job.seed})" if options.ci else ""
    publisher.publish(report, f"{counted(table.rows, 'row')}, {describe_task(models[0])}{seed}")


def describe_task(model: Predictions) -> str:
    if "numbers" in model.traits:
        return "regression"
    return f"{len(model.classes)} classes" if "many" in model.traits else f"positive class {quoted(model.classes[1])}"


def _check(predicted: Predicted, options: Score) -> None:
    if len(kinds := predicted.given("pred", "prob", "probs")) != 1:
        given = f"{' and '.join(kinds)} are different kinds of prediction" if kinds else "the predictions are missing"
        raise UserError(
            f"{given}. Give one of --pred COL, --prob COL or --probs 'p_{{}}'; repeat it to compare models."
        )
    if predicted.pred:
        predicted.refuse("threshold", "cuts scores. Give them with --prob, not --pred")
    if predicted.task == "regression":
        predicted.refuse("prob probs positive", "is for classes, not --task regression")
    if not options.ci:
        options.refuse("resamples level group", "needs --ci")
    if options.curve:
        options.refuse(
            "metrics fold baseline decompose ci", "does not apply to --curve, which writes a table. See --by"
        )
    if options.decompose:
        options.refuse("fold", "would part the repeated predictions that --decompose compares. Drop one")


def _with_task(predicted: Predicted, options: Score, metrics: Sequence[Metric]) -> Predicted:
    """A metric or option that only one task has says what --pred means."""
    numeric = [metric.needs in ("numbers", "repeats") for metric in metrics]
    numeric += [True] * bool(options.decompose) + [False] * bool(options.curve or predicted.positive)
    if predicted.task or len(set(numeric)) != 1:
        return predicted
    return replace(predicted, task="regression" if numeric[0] else "classification")


def _with_baseline(table: Table, predicted: Predicted, baseline: str | None) -> tuple[Predicted, int | None]:
    """The baseline is scored too. Returns its place among the models."""
    if baseline is None:
        return predicted, None
    if predicted.probs:
        patterns = list(dict.fromkeys([*predicted.probs, baseline]))
        predicted, place, count = replace(predicted, probs=tuple(patterns)), patterns.index(baseline), len(patterns)
    else:
        column, names = table.find(baseline, "--baseline"), (*predicted.pred, *predicted.prob, baseline)
        predicted = replace(predicted, pred=names) if predicted.pred else replace(predicted, prob=names)
        columns = table.find_all(names, "--pred" if predicted.pred else "--prob")
        place, count = columns.index(column), len(columns)
    if count < 2:
        raise UserError("--baseline is the only model. Name another one to compare with it.")
    return predicted, place


def _with_ids(model: Predictions, ids: LabelField) -> Predictions:
    if "numbers" not in model.traits:
        raise UserError("--decompose splits the MSE of numeric predictions. Give them with --pred.")
    codes, truth_of = ids.labels.codes, np.zeros(len(ids.labels))
    truth_of[codes[::-1]] = model.truth[::-1]
    if len(odd := np.flatnonzero(truth_of[codes] != model.truth)):
        raise UserError(
            f"{ids.table.place(int(odd[0]))}: the truth differs from that of an earlier row with the same {ids.name}. "
            "Give --decompose the column that identifies a row."
        )
    if len(ids.labels) == len(codes):
        raise UserError(f"--decompose: no {ids.name} is predicted twice. Use bootstrap --exec or cv --repeats --exec.")
    return replace(model, ids=codes, traits=model.traits | {"repeats"})


def _metrics(
    models: Sequence[Predictions], names: Sequence[str], needed: Sequence[Metric], options: Score, rules: Sequence[Rule]
) -> list[Metric]:
    traits = frozenset().union(*(model.traits for model in models))
    for metric in (metric for metric in needed if not metric.applies(traits)):
        raise UserError(f"{metric.name} needs {TRAITS[metric.needs][1]}.")
    if options.curve:
        need = {"confusion": "labels", "calibration": "chances"}.get(options.curve, "scores")
        if not all(need in model.traits or "columns" in model.traits for model in models):
            raise UserError(f"--curve {options.curve} needs {TRAITS[need][1]}.")
    if not options.baseline and any(rule.metric.lower().endswith("_diff") for rule in rules):
        raise UserError("--require: a _diff figure needs --baseline COL.")
    chosen = [] if options.curve else choose_metrics(names, traits)
    decomposed = choose_metrics([], {"repeats"}) if options.decompose else []
    return list({metric.name: metric for metric in (*chosen, *needed, *decomposed)}.values())


def _parse_threshold(text: str | None) -> float | Tuning | None:
    if text is None:
        return None
    rule, _, costs = text.lower().partition(":")
    if rule in ("youden", "f1") and not costs:
        return rule, (1, 1)
    if rule == "cost" and costs.count(",") == 1:
        of_fp, of_fn = (float(parse_number(cost, "--threshold")) for cost in costs.split(","))
        if of_fp + of_fn:
            return rule, (of_fp, of_fn)
    number = pl.Series([text.strip()]).cast(pl.Float64, strict=False)[0]
    if number is None or not math.isfinite(number):
        raise UserError(
            f"--threshold: cannot read {quoted(text)}. Give a number, youden, f1 or cost:FP,FN, as in cost:1,5."
        )
    return float(number)


def _tune(model: Predictions, weights: Array | None, tuning: Tuning) -> Figure:
    try:
        threshold = Evidence(Cases(model), weights).ranking.best_threshold(*tuning)
    except Undefined as reason:
        raise UserError(f"--threshold {tuning[0]} needs both classes in each slice: {reason}. Give a number.") from None
    return Figure(model.model, "threshold", threshold, len(model.truth), notes=[f"{tuning[0]}: tuned on these rows"])


def _fold_rows(folds: LabelField | None, rows: Array | slice) -> list[Array | slice]:
    if not folds:
        return [slice(None)]
    labels = folds.labels.take(rows)
    codes, lone = labels.codes, labels.sizes == 1
    if lone.any():
        note(f"{counted(int(lone.sum()), 'one-row fold')} pooled into one")
        codes = np.unique(np.where(lone[codes], np.argmax(lone), codes), return_inverse=True)[1]
    return [*members(codes, int(codes.max()) + 1)]
