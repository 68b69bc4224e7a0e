"""Every metric, declared once. Help, completion, the docs, --metrics and --require all read this.

It imports no NumPy, so that --help stays quick.
"""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from sampkit.core.errors import Error, quoted, suggestion

if TYPE_CHECKING:
    from sampkit.metrics.evidence import Evidence

# What predictions can offer, as a heading and as the way to supply it.
TRAITS = {
    "numbers": ("Regression", "numeric predictions (--pred)"),
    "repeats": ("Repeated predictions", "--decompose ID"),
    "labels": ("Any classes", "predicted classes (--pred, probabilities, or scores with --threshold)"),
    "two": ("Two classes", "predicted classes with a positive one (--positive; scores beyond 0..1 need --threshold)"),
    "many": ("More classes", "classes without a positive one"),
    "scores": ("Scores", "a score for the positive class (--prob)"),
    "chances": ("Probabilities", "probabilities between 0 and 1 (--prob or --probs)"),
    "chance": ("Probability of the positive class", "probabilities between 0 and 1 (--prob)"),
    "columns": ("A probability per class", "a probability column per class (--probs), without --positive"),
}
OF_LABELS = ("labels", "two", "many")
HIGH, LOW, NEITHER = 1, -1, 0


class Noted(float):
    """A value with a remark for the report."""

    note: str

    def __new__(cls, value: float, note: str) -> "Noted":
        noted = super().__new__(cls, value)
        noted.note = note
        return noted


@dataclass(frozen=True)
class Metric:
    name: str
    needs: str
    better: int
    about: str
    compute: Callable[["Evidence"], float] | None = None
    default: bool = False
    per_class: Callable[["Evidence", int], float] | None = None  # in place of `compute`; class 1 is the positive

    def applies(self, traits: Collection[str]) -> bool:
        return self.needs in traits or (self.needs == "many" and "labels" in traits)


_default = partial(Metric, default=True)


def _averages(how: str, about: str) -> list[Metric]:
    def average(name: str) -> Metric:
        return _default(f"{name}_{how}", "many", HIGH, f"`{name}` {about}", lambda e: e.confusion.average(name, how))

    return [average(name) for name in ("precision", "recall", "f1")]


def _f_score(name: str) -> Metric:
    about = f"F-score in which recall counts {name[1:]} times as much as precision; any number works"
    return Metric(name, "two", HIGH, about, lambda e: e.confusion.f_score(1, float(name[1:])))


def _at_depth(name: str) -> Metric:
    depth = float(name[5:-1]) / 100
    if not 0 < depth <= 1:
        raise Error(f"{name}: the depth must be above 0% and at most 100%.")
    if name.startswith("gain"):
        about = "Share of all positives found in the best-scored rows; any depth works"
        return Metric(name, "scores", HIGH, about, lambda e: e.ranking.gain(depth))
    about = "Positive rate of the best-scored rows over the overall rate; any depth works"
    return Metric(name, "scores", HIGH, about, lambda e: e.ranking.gain(depth) / depth)


# fmt: off
CATALOG = (
    _default("rmse", "numbers", LOW, "Root mean squared error", lambda e: math.sqrt(e.mean("squared"))),
    _default("mse", "numbers", LOW, "Mean squared error", lambda e: e.mean("squared")),
    _default("mae", "numbers", LOW, "Mean absolute error", lambda e: e.mean("absolute")),
    _default("r2", "numbers", HIGH, "1 - SSE / SST", lambda e: 1 - e.total("squared")[0] / e.spread()),
    Metric("sse", "numbers", LOW, "Sum of squared errors", lambda e: e.total("squared")[0]),
    Metric("sst", "numbers", NEITHER, "Sum of (truth - mean truth)^2", lambda e: e.moments("truth").squares),
    Metric("ssm", "numbers", NEITHER, "Sum of (prediction - mean truth)^2",
           lambda e: e.moments("predicted").about(e.moments("truth").mean)),
    Metric("mean_error", "numbers", NEITHER, "Mean of prediction - truth", lambda e: e.moments("error").mean),
    Metric("median_ae", "numbers", LOW, "Median absolute error", lambda e: e.error_sizes.median()),
    Metric("max_error", "numbers", LOW, "Largest absolute error", lambda e: e.error_sizes.largest()),
    Metric("mape", "numbers", LOW, "Mean absolute error relative to the truth, as a share",
           lambda e: e.mean("relative", "the truth has a 0")),
    Metric("rmsle", "numbers", LOW, "RMSE of log(1 + value)",
           lambda e: math.sqrt(e.mean("logarithmic", "a value is -1 or less"))),
    Metric("explained_variance", "numbers", HIGH, "1 - variance of the errors / variance of the truth",
           lambda e: 1 - e.moments("error").squares / e.spread()),
    Metric("baseline_rmse", "numbers", NEITHER, "RMSE of always predicting the mean",
           lambda e: math.sqrt(e.moments("truth").squares / e.moments("truth").weight)),
    _default("bias2", "repeats", LOW, "Squared error of each id's mean prediction, noise included",
             lambda e: e.squared_bias),
    _default("variance", "repeats", LOW, "Variance of each id's predictions; with `bias2` it adds up to `mse`",
             lambda e: max(0.0, e.mean("squared") - e.squared_bias)),

    _default("accuracy", "labels", HIGH, "Share of rows predicted right", lambda e: e.confusion.accuracy()),
    _default("balanced_accuracy", "labels", HIGH, "Mean recall of the classes in the truth",
             lambda e: e.confusion.balanced_accuracy()),
    _default("precision", "labels", HIGH, "TP / (TP + FP)", per_class=lambda e, label: e.confusion.precision(label)),
    _default("recall", "labels", HIGH, "TP / (TP + FN); also called `sensitivity`",
             per_class=lambda e, label: e.confusion.recall(label)),
    _default("specificity", "two", HIGH, "TN / (TN + FP)", lambda e: e.confusion.rate_in_truth(0, 0)),
    _default("f1", "labels", HIGH, "2 TP / (2 TP + FP + FN)", per_class=lambda e, label: e.confusion.f_score(label)),
    _default("mcc", "labels", HIGH, "Matthews correlation", lambda e: e.confusion.mcc()),
    _default("tp", "two", HIGH, "True positives", lambda e: e.confusion.cell(1, 1)),
    _default("fp", "two", LOW, "False positives", lambda e: e.confusion.cell(0, 1)),
    _default("fn", "two", LOW, "False negatives", lambda e: e.confusion.cell(1, 0)),
    _default("tn", "two", HIGH, "True negatives", lambda e: e.confusion.cell(0, 0)),
    _default("baseline_accuracy", "labels", NEITHER, "Accuracy of always predicting the commonest class",
             lambda e: e.confusion.commonest_share()),
    Metric("npv", "two", HIGH, "TN / (TN + FN)", lambda e: e.confusion.rate_in_predicted(0, 0)),
    Metric("fpr", "two", LOW, "FP / (FP + TN)", lambda e: e.confusion.rate_in_truth(0, 1)),
    Metric("fnr", "two", LOW, "FN / (FN + TP)", lambda e: e.confusion.rate_in_truth(1, 0)),
    Metric("fdr", "two", LOW, "FP / (FP + TP)", lambda e: e.confusion.rate_in_predicted(0, 1)),
    Metric("kappa", "labels", HIGH, "Cohen's kappa", lambda e: e.confusion.kappa()),
    Metric("youden", "two", HIGH, "Recall + specificity - 1",
           lambda e: e.confusion.rate_in_truth(1, 1) - e.confusion.rate_in_truth(0, 1)),
    Metric("prevalence", "two", NEITHER, "Share of positives in the truth", lambda e: e.confusion.prevalence()),
    _f_score("f0.5"),
    _f_score("f2"),
    *_averages("macro", "averaged over classes"),
    *_averages("micro", "of all classes pooled"),
    *_averages("weighted", "averaged by the classes' rows"),

    _default("roc_auc", "scores", HIGH, "Chance that a positive outscores a negative; a tie counts half",
             lambda e: e.ranking.roc_auc()),
    _default("average_precision", "scores", HIGH, "Precision averaged over the positives, without interpolation",
             lambda e: e.ranking.average_precision()),
    _default("log_loss", "chances", LOW, "Mean of -log(probability of the truth), clipped at float64 epsilon",
             lambda e: e.mean("log_loss")),
    Metric("brier", "chances", LOW, "Mean squared error of the probabilities; summed over three or more classes",
           lambda e: e.mean("brier")),
    Metric("gini", "scores", HIGH, "2 `roc_auc` - 1", lambda e: 2 * e.ranking.roc_auc() - 1),
    Metric("ks", "scores", HIGH, "Largest gap between the two classes' score distributions", lambda e: e.ranking.ks()),
    Metric("ece", "chance", LOW, "Expected calibration error in 10 equal-width bins", lambda e: e.ranking.ece()),
    Metric("bayes_error", "chances", NEITHER, "1 - mean(largest probability): the least error rate, if they are true",
           lambda e: e.mean("doubt")),
    _at_depth("lift@10%"),
    _at_depth("gain@10%"),
    _default("roc_auc_macro", "columns", HIGH, "AUC of each class against the rest, averaged",
             lambda e: e.mean_auc(weighted=False)),
    Metric("roc_auc_weighted", "columns", HIGH, "The same, averaged by the classes' rows",
           lambda e: e.mean_auc(weighted=True)),
)
# fmt: on
BY_NAME = {metric.name: metric for metric in CATALOG}
BY_NAME["sensitivity"] = replace(BY_NAME["recall"], name="sensitivity")


def find_metric(name: str, flag: str) -> Metric:
    name = name.strip().lower()
    if name in BY_NAME:
        return BY_NAME[name]
    if re.fullmatch(r"(lift|gain)@\d*\.?\d+%", name):
        return _at_depth(name)
    if re.fullmatch(r"f\d{1,3}(\.\d+)?", name):
        return _f_score(name)
    raise Error(f"{flag}: no metric {quoted(name)}. {suggestion(name, BY_NAME)}")


def choose_metrics(names: Sequence[str], traits: Collection[str]) -> list[Metric]:
    """The named metrics; "all" and no name at all stand for what these predictions allow."""
    offered = [metric for metric in CATALOG if metric.needs in traits]
    if not names:
        return [metric for metric in offered if metric.default or (metric.name == "brier" and "chance" in traits)]
    chosen = (offered if name.strip().lower() == "all" else [find_metric(name, "--metrics")] for name in names)
    return list({metric.name: metric for metrics in chosen for metric in metrics}.values())
