"""What `score` is asked for, checked before any row is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sampkit.core import settings as read
from sampkit.core.errors import Error
from sampkit.core.settings import Names, Settings, setting
from sampkit.designs.roles import Roles
from sampkit.intervals.confidence import Confidence
from sampkit.io.table import Table
from sampkit.metrics.catalog import default_metrics, find_metric, offered_metrics
from sampkit.metrics.classification import Classes
from sampkit.metrics.curves import OF_SCORES, input_for
from sampkit.metrics.decomposition import Repeated
from sampkit.metrics.metric import Metric, Quantile
from sampkit.metrics.models import Model
from sampkit.metrics.probabilities import ClassProbabilities
from sampkit.metrics.regression import Numbers
from sampkit.reports.gates import Rule, parse_rules
from sampkit.scoring.predictions import Predicted
from sampkit.scoring.thresholds import Tuning, read_threshold

TUNE_ELSEWHERE = (
    "a `threshold` that is tuned on the scored rows flatters them, so no interval or rule may rest on it. Tune it on "
    "other rows with `tune_on=...`, or on the other folds with `fold=...`; or give a number."
)


@dataclass(frozen=True, kw_only=True)
class Scoring(Settings):
    metrics: Names = setting(read.several(read.text), ())
    threshold: float | Tuning | None = setting(read_threshold)
    fold: Names = setting(read.columns, ())
    baseline: str | None = setting(read.column)
    decompose: str | None = setting(read.column)
    curve: str | None = setting(read.choice(*OF_SCORES, "confusion"))

    def check(self) -> None:
        if self.curve:
            reason = "does not apply to `curve`, which is a table. See `by`"
            self.refuse(["metrics", "fold", "baseline", "decompose"], reason)
        if self.curve not in (None, "confusion"):
            self.refuse(["threshold"], f"does not apply to `curve='{self.curve}'`, which covers every threshold")
        if self.decompose:
            self.refuse(["fold"], "would part the repeated predictions that `decompose` compares. Drop one")


class Request:
    """The settings, with the metrics that they name or that the rules need."""

    def __init__(
        self,
        predicted: Predicted,
        scoring: Scoring,
        confidence: Confidence | None,
        roles: Roles,
        requirements: Names,
        tunes_elsewhere: bool,
    ) -> None:
        if predicted.pred:
            scoring.refuse(["threshold"], "cuts scores. Give them with `prob`, not `pred`")
        if confidence:
            scoring.refuse(["curve"], "is a table, and `ci` is for single figures. Drop one")
            if scoring.fold and (others := confidence.given("interval") + roles.given("strata")):
                raise Error(
                    f"`{others[0]}` does not apply under `fold`, where intervals follow from the folds' spread."
                )
        self.scoring, self.confidence, self.roles = scoring, confidence, roles
        self.rules: list[Rule] = parse_rules(requirements, bool(confidence), errors=bool(scoring.fold))
        self._names = [name.strip().lower() for text in scoring.metrics for name in text.split(",")]
        gated = [rule.metric.lower() for rule in self.rules]
        if not scoring.baseline and any(name.endswith("_diff") for name in gated):
            raise Error("`require`: a _diff figure needs `baseline=...`.")
        self._needed = [find_metric(name, "metrics") for name in self._names if name != "all"]
        required = [find_metric(name.removesuffix("_diff"), "require") for name in gated]
        self._needed += required
        self.relies_on_threshold = bool(confidence) or any(issubclass(each.needs, Classes) for each in required)
        if not isinstance(scoring.threshold, Tuning):
            if tunes_elsewhere:
                raise Error("`tune_on` needs a rule to tune by: `threshold='youden'`, f1 or cost:FP,FN.")
        elif self.relies_on_threshold and not tunes_elsewhere and not scoring.fold:
            raise Error(TUNE_ELSEWHERE)
        self._predicted = replace(predicted, task=predicted.task or self._implied_task(predicted))

    @property
    def may_stream(self) -> bool:
        """Whether all that is asked for comes from summaries that stay small."""
        has_median = "all" in self._names or any(isinstance(each.compute, Quantile) for each in self._needed)
        return bool(self._predicted.pred) and not (
            has_median or self.confidence or self.scoring.given("fold", "decompose")
        )

    def _implied_task(self, predicted: Predicted) -> str | None:
        """A metric or option that only one task has says what `pred` holds."""
        tasks = {"regression" if issubclass(metric.needs, Numbers) else "classification" for metric in self._needed}
        if self.scoring.decompose:
            tasks.add("regression")
        if self.scoring.curve or predicted.positive:
            tasks.add("classification")
        return tasks.pop() if predicted.pred and len(tasks) == 1 else None

    def models(self, table: Table) -> tuple[Predicted, int | None]:
        """The predictions to load, the baseline's included, and its place among them."""
        predicted, baseline = self._predicted, self.scoring.baseline
        if baseline is None:
            return predicted, None
        if predicted.probs:
            patterns = tuple(dict.fromkeys([*predicted.probs, baseline]))
            predicted, place, count = replace(predicted, probs=patterns), patterns.index(baseline), len(patterns)
        else:
            column, names = table.find(baseline, "baseline"), (*predicted.pred, *predicted.prob, baseline)
            predicted = replace(predicted, pred=names) if predicted.pred else replace(predicted, prob=names)
            columns = table.find_all(names, "pred" if predicted.pred else "prob")
            place, count = columns.index(column), len(columns)
        if count < 2:
            raise Error("`baseline` is the only model. Name another one to compare with it.")
        return predicted, place

    def metrics(self, models: Sequence[Model]) -> list[Metric]:
        curve = self.scoring.curve
        for metric in self._needed:
            if all(model.place_for(metric) is None for model in models):
                raise Error(f"{metric.name} needs {metric.needs.source}.")
        if curve and not all(model.has(input_for(curve)) or model.has(ClassProbabilities) for model in models):
            raise Error(f"`curve='{curve}'` needs {input_for(curve).source}.")
        chosen = [*([] if curve else self._listed(models)), *self._needed]
        uses_threshold = curve or any(issubclass(metric.needs, Classes) for metric in chosen)
        if isinstance(self.scoring.threshold, float) and not uses_threshold:
            raise Error("`threshold` changes none of these metrics. Add one such as f1, or leave it out.")
        chosen += [metric for metric in default_metrics(models) if metric.needs is Repeated]
        return list({metric.name: metric for metric in chosen}.values())

    def _listed(self, models: Sequence[Model]) -> list[Metric]:
        if not self._names:
            return default_metrics(models)
        each = (offered_metrics(models) if name == "all" else [find_metric(name, "metrics")] for name in self._names)
        return [metric for metrics in each for metric in metrics]
