"""Figures for one slice of rows: every model and metric, over folds, with differences and intervals."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.errors import Undefined
from sampkit.core.report import Figure
from sampkit.metrics.catalog import Metric, Noted
from sampkit.metrics.evidence import Cases, Evidence, Predictions
from sampkit.metrics.intervals import add_interval, replicate


@dataclass(frozen=True)
class Intervals:
    copies: Callable[[int], Array]  # of each row, in a numbered resample
    resamples: int
    level: float


@dataclass(frozen=True)
class _Line:
    """One figure of one model."""

    model: int
    metric: Metric
    label: str | None
    compute: Callable[[Evidence], float]


def _lines(models: Sequence[Predictions], metrics: Sequence[Metric]) -> list[_Line]:
    def of_class(metric: Metric, label: int, evidence: Evidence) -> float:
        assert metric.per_class
        return metric.per_class(evidence, label)

    def not_offered(evidence: Evidence) -> float:
        raise Undefined("this model's scores are not between 0 and 1")

    lines = []
    for index, model in enumerate(models):
        for metric in metrics:
            if not metric.applies(model.traits):
                lines.append(_Line(index, metric, None, not_offered))
            elif metric.compute or "two" in model.traits:
                lines.append(_Line(index, metric, None, metric.compute or partial(of_class, metric, 1)))
            else:
                lines += [
                    _Line(index, metric, name, partial(of_class, metric, i)) for i, name in enumerate(model.classes)
                ]
    return lines


class Assessment:
    """`folds` lists the rows of each fold; without folds it is one slice of all rows."""

    def __init__(
        self,
        models: Sequence[Predictions],
        weights: Array | None,
        folds: Sequence[Array | slice],
        intervals: Intervals | None = None,
    ) -> None:
        self._models, self._weights, self._folds, self._intervals = models, weights, folds, intervals
        self._cases = [[Cases(model.take(rows), intervals is not None) for model in models] for rows in folds]
        self.evidence = self._evidence(weights)

    def _evidence(self, weights: Array | None) -> list[list[Evidence]]:
        """By fold, then model. A fold without weight has none."""
        in_folds = [None if weights is None else weights[rows] for rows in self._folds]
        return [
            [Evidence(cases, weight) for cases in fold] if weight is None or weight.any() else []
            for fold, weight in zip(self._cases, in_folds)
        ]

    def _values(self, lines: Sequence[_Line], evidence: list[list[Evidence]]) -> tuple[Array, list[list[str]]]:
        """A lines x folds table, NaN where undefined, and each line's notes."""
        values = np.full((len(lines), len(evidence)), np.nan)
        notes: list[list[str]] = [[] for _ in lines]
        for row, line in enumerate(lines):
            for column, fold in enumerate(evidence):
                try:
                    if not fold:
                        raise Undefined("the weights are all 0")
                    values[row, column] = value = line.compute(fold[line.model])
                    if not math.isfinite(value):
                        raise Undefined("the numbers are too large")
                    notes[row] += [value.note] if isinstance(value, Noted) else []
                except (Undefined, OverflowError) as reason:
                    values[row, column] = np.nan
                    notes[row].append(str(reason))
        return values, notes

    def figures(self, metrics: Sequence[Metric], baseline: int | None = None) -> list[Figure]:
        lines = _lines(self._models, metrics)
        places = {(line.model, line.metric.name, line.label): row for row, line in enumerate(lines)}
        pairs = [
            (row, places[key])
            for row, line in enumerate(lines)
            if line.model != baseline and (key := (baseline, line.metric.name, line.label)) in places
        ]
        minuends, subtrahends = [row for row, _ in pairs], [row for _, row in pairs]

        def with_differences(values: Array) -> Array:
            return np.concatenate([values, values[minuends] - values[subtrahends]])

        values, notes = self._values(lines, self.evidence)
        notes += [notes[row] + notes[other] for row, other in pairs]
        named = [(line, "") for line in lines] + [(lines[row], "_diff") for row in minuends]
        figures = [self._figure(*name, *found) for name, found in zip(named, zip(with_differences(values), notes))]
        if intervals := self._intervals:

            def evaluate(resample: int) -> Array:
                copies = intervals.copies(resample).astype(np.float64)
                weights = copies if self._weights is None else copies * self._weights
                return np.asarray(with_differences(self._values(lines, self._evidence(weights))[0]).mean(axis=1))

            for figure, column in zip(figures, replicate(evaluate, intervals.resamples, len(self._models[0].truth))):
                add_interval(figure, column, intervals.level)
        return figures

    def _figure(self, line: _Line, suffix: str, by_fold: Array, notes: list[str]) -> Figure:
        model, folds, undefined = self._models[line.model], len(by_fold), int(np.isnan(by_fold).sum())
        notes = list(dict.fromkeys(notes))[:3]
        if undefined and folds > 1:
            notes.insert(0, f"undefined in {undefined} of {folds} folds")
        value = None if undefined else float(by_fold.mean())
        se = float(by_fold.std(ddof=1) / math.sqrt(folds)) if folds > 1 and not undefined else None
        name, better = line.metric.name + suffix, 0 if suffix else line.metric.better
        return Figure(model.model, name, value, len(model.truth), line.label, notes, se, better=better)
