"""Setting each model's one threshold by a rule, on other rows wherever a verdict rests on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from sampkit.core.arrays import Array, members, spans
from sampkit.core.errors import Error, quoted
from sampkit.core.estimates import Estimate
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.text import shortest_between
from sampkit.evaluation.cases import Cases
from sampkit.evaluation.fold_fields import Folds
from sampkit.metrics.classes import Answers
from sampkit.metrics.models import Measure, Subset
from sampkit.metrics.scores import Scores
from sampkit.scoring.request import TUNE_ELSEWHERE
from sampkit.scoring.thresholds import Tuning, at_threshold

_TUNED_HERE = "threshold tuned on these rows, so optimistic"


@frozen
class Tuned:
    cases: Cases  # Its models predict their classes at the thresholds.
    thresholds: Mapping[str, float]  # They go by the models' names in the report.
    brief: Mapping[str, str]
    note: str
    is_optimistic: bool

    def added_to(self, estimates: Sequence[Estimate], measures: Sequence[Measure]) -> list[Estimate]:
        """Each slice starts with the thresholds of its models."""
        affected = {measure.name for measure in measures if issubclass(measure.metric.needs, Answers)}
        affected, found = affected if self.is_optimistic else set(), list[Estimate]()
        for by, of_slice in groupby(estimates, lambda each: each.by):
            figures = [each.noted(_TUNED_HERE) if each.metric in affected else each for each in of_slice]
            sizes = {each.model: each.n for each in figures}
            found += [
                Estimate(
                    model, "threshold", threshold, sizes[model], notes=(self.note,), by=by, brief=self.brief[model]
                )
                for model, threshold in self.thresholds.items()
                if model in sizes
            ]
            found += figures
        return found


def tune(tuning: Tuning, cases: Cases, other: Cases | None, is_relied_on: bool) -> Tuned:
    """A model is used with one threshold, so all slices share it. One for each would hide their gaps."""
    folds = None if other else _folds_to_tune_across(cases.folds, is_relied_on)
    is_one_for_all = not (folds or cases.slices.by_model)
    of_rows, thresholds = np.zeros((len(cases.models), 1 if is_one_for_all else cases.slices.rows)), dict[str, float]()
    others = {names[0]: rows for names, rows in _rows_by_model(other)} if other else {}
    for names, rows in _rows_by_model(cases):
        if other and other.slices.by_model and names[0] not in others:
            raise Error(f"`tune_on` has no model {quoted(names[0])}. Name its models as those that are scored.")
        source, pairs = cases, [(rows, rows)]
        if other:
            source, pairs = other, [(rows, others[names[0]] if other.slices.by_model else slice(None))]
        elif folds:
            pairs = list(folds.each_with_the_others(np.arange(cases.slices.rows)[rows]))
        best = []
        for scored, tuned_on in pairs:
            subset = Subset.of(source.models, source.slices.weights, tuned_on)
            best.append([tuning.best(subset, place) for place in range(len(names))])
            of_rows[:, scored] = np.array(best[-1])[:, None]
        thresholds |= dict(zip(names, np.mean(best, axis=0).tolist()))
    where = "tuned on these rows"
    if other or folds:
        where = "tuned on other rows" if other else "the mean over folds, each tuned on the others"
    models = list(map(at_threshold, cases.models, of_rows))
    scores = [own.scores for each in (cases, other) if each for model in each.models if (own := model.find(Scores))]
    brief = {name: repr(_brief(threshold, scores)) for name, threshold in thresholds.items()}
    return Tuned(replace(cases, models=models), thresholds, brief, f"{tuning.rule}: {where}", not (other or folds))


def _brief(threshold: float, scores: Sequence[Array]) -> float:
    """The shortest number that has the same of these scores at or above it."""

    def nearest(some: Array) -> tuple[float, float]:
        is_below = some < threshold
        return some.compress(is_below).max(initial=-np.inf), some.compress(~is_below).min(initial=np.inf)

    lows, highs = zip(*ordered_map(nearest, (each[start:stop] for each in scores for start, stop in spans(len(each)))))
    below, above = float(max(lows)), float(min(highs))
    return shortest_between(np.nextafter(below, above), above) if np.isfinite([below, above]).all() else threshold


def _folds_to_tune_across(folds: Folds | None, is_relied_on: bool) -> Folds | None:
    if folds and not (folds.are_holdouts or folds.is_in_time) and np.bincount(folds.repeat_of_fold).min() > 1:
        return folds
    if is_relied_on and folds and folds.is_in_time:
        raise Error(
            "a `threshold` that is tuned on other time folds would know the future. Tune it on earlier rows with "
            "`tune_on=...`, or give a number."
        )
    if is_relied_on:
        raise Error(f"{TUNE_ELSEWHERE} Here there is no other fold, with other rows, to tune on.")
    return None


def _rows_by_model(cases: Cases) -> Iterator[tuple[list[str], Array | slice]]:
    """The models' names, and their rows. In a long table, each value of the models' column has its own."""
    slices = cases.slices
    if not (slices.by and slices.by_model):
        yield [model.name for model in cases.models], slice(None)
        return
    column = slices.by.each[-1]
    for name, rows in zip(column.names, members(column.codes, len(column))):
        yield [model.name for model in slices.named((name,), cases.models)[1]], rows
