"""What `score` is asked for, checked before any row is read."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sampkit.core.amounts import parse_level, parse_number
from sampkit.core.errors import Error, quoted
from sampkit.designs.bootstrap import check_resamples
from sampkit.io.table import Table
from sampkit.metrics.catalog import OF_LABELS, TRAITS, Metric, choose_metrics, find_metric
from sampkit.metrics.evidence import Predictions
from sampkit.options import Predicted, Score
from sampkit.reports.gates import parse_rules


class Tuning(NamedTuple):
    rule: str
    costs: tuple[float, float]  # of a false positive and a false negative


class Request:
    def __init__(self, predicted: Predicted, options: Score, requirements: Sequence[str]) -> None:
        _refuse_conflicts(predicted, options)
        self.options, self.rules = options, parse_rules(requirements, options.ci, errors=bool(options.fold))
        self.threshold, self.level = _parse_threshold(predicted.threshold), parse_level(options.level)
        self.resamples = check_resamples(options.resamples or 2000)
        self._names = [name for text in options.metrics for name in text.split(",")]
        gated = [rule.metric.lower() for rule in self.rules]
        if not options.baseline and any(name.endswith("_diff") for name in gated):
            raise Error("--require: a _diff figure needs --baseline COL.")
        self._needed = [find_metric(name, "--metrics") for name in self._names if name.strip().lower() != "all"]
        self._needed += [find_metric(name.removesuffix("_diff"), "--require") for name in gated]

        # A metric or option that only one task has says what --pred means.
        numeric = [metric.needs in ("numbers", "repeats") for metric in self._needed]
        numeric += [True] * bool(options.decompose) + [False] * bool(options.curve or predicted.positive)
        if not predicted.task and len(set(numeric)) == 1:
            predicted = replace(predicted, task="regression" if numeric[0] else "classification")
        self._predicted = predicted

    def models(self, table: Table) -> tuple[Predicted, int | None]:
        """The predictions to load, the baseline's included, and its place among them."""
        predicted, baseline = self._predicted, self.options.baseline
        if baseline is None:
            return predicted, None
        if predicted.probs:
            patterns = tuple(dict.fromkeys([*predicted.probs, baseline]))
            predicted, place, count = replace(predicted, probs=patterns), patterns.index(baseline), len(patterns)
        else:
            column, names = table.find(baseline, "--baseline"), (*predicted.pred, *predicted.prob, baseline)
            predicted = replace(predicted, pred=names) if predicted.pred else replace(predicted, prob=names)
            columns = table.find_all(names, "--pred" if predicted.pred else "--prob")
            place, count = columns.index(column), len(columns)
        if count < 2:
            raise Error("--baseline is the only model. Name another one to compare with it.")
        return predicted, place

    def metrics(self, models: Sequence[Predictions]) -> list[Metric]:
        traits, curve = frozenset().union(*(model.traits for model in models)), self.options.curve
        for metric in (metric for metric in self._needed if not metric.applies(traits)):
            raise Error(f"{metric.name} needs {TRAITS[metric.needs][1]}.")
        need = {"confusion": "labels", "calibration": "chances"}.get(curve or "", "scores")
        if curve and not all(model.traits & {need, "columns"} for model in models):
            raise Error(f"--curve {curve} needs {TRAITS[need][1]}.")
        chosen = [] if curve else choose_metrics(self._names, traits)
        uses_threshold = curve or any(metric.needs in OF_LABELS for metric in (*chosen, *self._needed))
        if isinstance(self.threshold, float) and not uses_threshold:
            raise Error("--threshold changes none of these metrics. Add one such as f1, or leave it out.")
        decomposed = choose_metrics([], {"repeats"}) if self.options.decompose else []
        return list({metric.name: metric for metric in (*chosen, *self._needed, *decomposed)}.values())


def _refuse_conflicts(predicted: Predicted, options: Score) -> None:
    if len(kinds := predicted.given("pred", "prob", "probs")) != 1:
        given = f"{' and '.join(kinds)} are different kinds of prediction" if kinds else "the predictions are missing"
        raise Error(f"{given}. Give one of --pred COL, --prob COL or --probs 'p_{{}}'; repeat it for more models.")
    if predicted.pred:
        predicted.refuse("threshold", "cuts scores. Give them with --prob, not --pred")
    if predicted.task == "regression":
        predicted.refuse("prob probs positive", "is for classes, not --task regression")
    if not options.ci:
        options.refuse("resamples level group", "needs --ci")
    if options.curve:
        options.refuse("metrics fold baseline decompose ci", "does not apply to --curve, which is a table. See --by")
    if options.curve not in (None, "confusion"):
        predicted.refuse("threshold", f"does not apply to --curve {options.curve}, which covers every threshold")
    if options.decompose:
        options.refuse("fold", "would part the repeated predictions that --decompose compares. Drop one")


def _parse_threshold(text: str | None) -> float | Tuning | None:
    if text is None:
        return None
    rule, _, costs = text.lower().partition(":")
    if rule in ("youden", "f1") and not costs:
        return Tuning(rule, (1, 1))
    if rule == "cost" and costs.count(",") == 1:
        of_fp, of_fn = (float(parse_number(cost, "--threshold")) for cost in costs.split(","))
        if of_fp + of_fn:
            return Tuning(rule, (of_fp, of_fn))
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise Error(f"--threshold: cannot read {quoted(text)}. Give a number, youden, f1 or cost:FP,FN, like cost:1,5.")
