"""What `score` is asked for, checked before any row is read."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from sampkit.core import settings as read
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.estimates import Better
from sampkit.core.settings import Names, Settings, setting
from sampkit.designs.roles import Roles
from sampkit.evaluation.comparisons import DERIVED
from sampkit.evaluation.one_by_one import Uncertainty
from sampkit.intervals.confidence import Confidence
from sampkit.metrics.catalog import catalog, default_metrics, find_metric, offered_metrics
from sampkit.metrics.classes import Answers
from sampkit.metrics.curves import OF_SCORES, input_for
from sampkit.metrics.decomposition import Repeated
from sampkit.metrics.metric import Metric
from sampkit.metrics.models import Model
from sampkit.metrics.probabilities import ClassProbabilities
from sampkit.reports.gates import Rule
from sampkit.reports.omissions import rules_on_figures
from sampkit.scoring.prediction_options import PredictionOptions
from sampkit.scoring.thresholds import Tuning, read_threshold

TUNE_ELSEWHERE = (
    "a `threshold` that is tuned on the scored rows flatters them, so no interval or rule may rest on it. Tune it on "
    "other rows with `tune_on=...`, or on the other folds with `fold=...`; or give a number."
)


_MOST_BINS = 1000
_NEEDED_BY = {"_diff": "baseline", "_gap": "reference", "_p": "p_values", "_selected": "select", "_rows": "detect"}
WORST_GAP = "worst_gap"


class ScoreOptions(Settings):
    metrics: Names = setting(read.several(read.text), ())
    threshold: float | Tuning | None = setting(read_threshold)
    fold: Names = setting(read.columns, ())
    baseline: str | None = setting(read.column)
    p_values: bool = setting(read.switch, False)
    reference: str | None = setting(read.label)
    select: str | None = setting(read.text)
    simplest: bool = setting(read.switch, False)
    worst: Names = setting(read.columns, ())
    detect: Fraction | None = setting(read.amount)
    decompose: str | None = setting(read.column)
    block: int | None = setting(read.count())
    curve: str | None = setting(read.choice(*OF_SCORES, "confusion"))
    bins: int | None = setting(read.count())
    equal_rows: bool = setting(read.switch, False)

    @property
    def needs_resamples(self) -> bool:
        return bool(self.given("p_values", "select", "worst", "detect"))

    def check(self) -> None:
        if self.curve:
            reason = "does not apply to `curve`, which is a table. See `by`"
            self.refuse(["metrics", "fold", "baseline", "decompose", "reference", "select", "worst", "detect"], reason)
        if self.curve not in (None, "confusion"):
            self.refuse(["threshold"], f"does not apply to `curve='{self.curve}'`, which covers every threshold")
        if self.curve != "calibration":
            self.refuse(["bins", "equal_rows"], "needs `curve='calibration'`")
        if (self.bins or 0) > _MOST_BINS:
            raise Error(f"`bins` is limited to {_MOST_BINS:,}. The usual number is 10.")
        if self.decompose:
            self.refuse(["fold"], "would part the repeated predictions that `decompose` compares. Drop one")
        if not self.select:
            self.refuse(["simplest"], "needs `select=...`")
        if self.worst:
            self.refuse(["fold"], "does not combine with `worst`, which pools the rows of all folds. Leave it out")
            self.refuse(["reference", "select", "detect", "p_values"], "does not apply to `worst`, which is a table")
        if self.detect == 0:
            raise Error("`detect`: no number of rows shows a difference of 0. Give the least that would matter.")
        if not self.baseline:
            self.refuse(["p_values"], "tests differences from a model. Add `baseline=...`")


class Request:
    """The settings, with the metrics that they name or that the rules need.

    `confidence` is there whenever rows are resampled, and `shows_intervals` says whether that is for intervals.
    """

    def __init__(
        self,
        predicted: PredictionOptions,
        scoring: ScoreOptions,
        confidence: Confidence | None,
        roles: Roles,
        requirements: Names = (),
        tunes_elsewhere: bool = False,
        shows_intervals: bool = True,
        plots: bool = False,
    ) -> None:
        self.plots = plots
        self.scoring, self.confidence, self.roles, self._inputs = scoring, confidence, roles, predicted.own_inputs
        self.shows_intervals = shows_intervals and bool(confidence)
        self._check_options(predicted)
        self.rules: list[Rule] = rules_on_figures(requirements, self.shows_intervals, errors=bool(scoring.fold))
        self._names = [name.strip().lower() for text in scoring.metrics for name in text.split(",")]
        self.selector = self._selector()
        figures = [rule.metric.lower() for rule in self.rules]
        if isinstance(scoring.threshold, Tuning):  # A tuned threshold is a figure too, though of no metric.
            figures = [name for name in figures if name != "threshold"]
        if WORST_GAP in figures and not scoring.worst:
            raise Error(f"`require`: {WORST_GAP} needs `worst=...`.")
        figures = [name for name in figures if name != WORST_GAP]
        gated = [find_metric(self._measured(name), "require", self._inputs) for name in figures]
        gated += [self.selector] if self.selector else []
        self._needed = [*(find_metric(name, "metrics", self._inputs) for name in self._names if name != "all"), *gated]
        self.relies_on_threshold = (
            self.shows_intervals or bool(scoring.worst) or any(issubclass(each.needs, Answers) for each in gated)
        )
        if not isinstance(scoring.threshold, Tuning):
            if tunes_elsewhere:
                raise Error("`tune_on` needs a rule to tune by: `threshold='youden'`, f1, cost:FP,FN or a limit.")
        elif self.relies_on_threshold and not tunes_elsewhere and not scoring.fold:
            raise Error(TUNE_ELSEWHERE)
        self.predicted = replace(predicted, task=predicted.task or self._implied_task(predicted))

    def _check_options(self, predicted: PredictionOptions) -> None:
        scoring, confidence, roles = self.scoring, self.confidence, self.roles
        if predicted.kind not in ("prob", "probs") or predicted.query:
            scoring.refuse(
                ["threshold"],
                f"cuts scores. Give them with `prob`, not `{'query' if predicted.query else predicted.kind}`",
            )
        if predicted.own_inputs:
            scoring.refuse(["curve", "decompose"], "is for a single truth and its predictions. Leave it out")
        if predicted.is_multilabel and isinstance(scoring.threshold, Tuning):
            raise Error("`threshold` cannot be tuned for several labels at once. Give a number.")
        if confidence and scoring.curve not in (None, "calibration"):
            raise Error("`curve` is a table, and `ci` is for single figures and for calibration. Drop one.")
        if (
            confidence
            and scoring.fold
            and (others := confidence.given("interval") + roles.given("strata") + scoring.given("block"))
        ):
            raise Error(f"`{others[0]}` does not apply under `fold`, where intervals follow from the folds' spread.")
        if confidence and scoring.worst:
            confidence.refuse(["interval"], "does not combine with `worst`, whose bounds allow for the search")
        if scoring.block:
            roles.refuse(["strata", "group"], "does not combine with `block`, which draws runs of rows. Drop one")

    def _selector(self) -> Metric | None:
        metric = find_metric(self.scoring.select, "select", self._inputs) if self.scoring.select else None
        if metric and metric.better == Better.NEITHER:
            raise Error(f"`select`: {metric.name} is neither better higher nor better lower. Name another metric.")
        return metric

    def _measured(self, figure: str) -> str:
        """The metric that a figure such as recall_gap is made of."""
        for ending in DERIVED:
            if figure.endswith(ending):
                if not self.scoring.given(keyword := _NEEDED_BY[ending]):
                    raise Error(
                        f"`require`: a {ending} figure needs `{keyword}{'=True' if ending == '_p' else '=...'}`."
                    )
                return figure.removesuffix(ending)
        return figure

    @property
    def asked(self) -> list[str]:
        """The metrics that were named, if any were."""
        return (
            [*(each.name for each in self._needed), *(name for name in self._names if name == "all")]
            if self._names
            else []
        )

    @property
    def may_spill(self) -> bool:
        """Whether the predictions are plain numbers or labels, and nothing that is asked for needs them in memory."""
        predicted = self.predicted
        is_plain = predicted.pred and not predicted.lower and (predicted.is_multilabel or not predicted.own_inputs)
        return bool(is_plain and not (self.confidence or self.plots or self.scoring.given("fold", "decompose")))

    def uncertainty(self, draws: Draws) -> Uncertainty | None:
        if not self.confidence:
            return None
        scoring, detect = self.scoring, float(self.scoring.detect or 0)
        return Uncertainty(
            self.confidence, draws, self.shows_intervals, scoring.p_values, self.selector, scoring.simplest, detect
        )

    def _implied_task(self, predicted: PredictionOptions) -> str | None:
        """A metric or option that only one task has says what `pred` holds."""
        tasks = {metric.needs.task for metric in self._needed}
        if self.scoring.decompose:
            tasks.add("regression")
        if self.scoring.curve or predicted.positive or predicted.missing_wrong:
            tasks.add("classification")
        return (
            tasks.pop()
            if predicted.pred and len(tasks) == 1 and not predicted.own_inputs and not predicted.lower
            else None
        )

    def unit_metrics(self) -> list[str]:
        """Those to work out for each query or item, while its rows are at hand."""
        metrics = [each for each in catalog() if "all" in self._names or (each.default and not self._names)]
        return list(
            dict.fromkeys(each.name for each in (*metrics, *self._needed) if issubclass(each.needs, self._inputs))
        )

    def metrics(self, models: Sequence[Model]) -> list[Metric]:
        curve = self.scoring.curve
        for metric in self._needed:
            if all(model.place_for(metric) is None for model in models):
                raise Error(f"{metric.name} needs {metric.needs.source}.")
        if curve and not all(model.has(input_for(curve)) or model.has(ClassProbabilities) for model in models):
            raise Error(f"`curve='{curve}'` needs {input_for(curve).source}.")
        chosen = [*([] if curve else self._listed(models)), *self._needed]
        uses_threshold = curve or any(issubclass(metric.needs, Answers) for metric in chosen)
        if isinstance(self.scoring.threshold, float) and not uses_threshold:
            raise Error("`threshold` changes none of these metrics. Add one such as f1, or leave it out.")
        chosen += [metric for metric in default_metrics(models) if metric.needs is Repeated]
        return list({metric.name: metric for metric in chosen}.values())

    def _listed(self, models: Sequence[Model]) -> list[Metric]:
        if not self._names:
            return default_metrics(models)
        each = (
            offered_metrics(models) if name == "all" else [find_metric(name, "metrics", self._inputs)]
            for name in self._names
        )
        return [metric for metrics in each for metric in metrics]
