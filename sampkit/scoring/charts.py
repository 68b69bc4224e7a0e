"""Which pictures `plot` draws for scores, lift and statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.estimates import Better, Estimate, Slice
from sampkit.metrics.classification import Classes
from sampkit.metrics.curves import confusion_matrix, curve_table
from sampkit.metrics.metric import Rows
from sampkit.metrics.models import Model, Subset
from sampkit.metrics.probabilities import Probabilities
from sampkit.metrics.regression import Numbers
from sampkit.metrics.scores import Scores
from sampkit.reports.charts import Chart, Matrix

_DIAGONAL = ([0.0, 1.0], [0.0, 1.0])
_MOST_MATRICES = 3  # beside other charts


def title(model: str, by: Slice) -> str:
    return ", ".join([model, *(value or "(missing)" for value in by)])


@dataclass(frozen=True)
class Shown:
    """One model on one slice."""

    by: Slice
    subset: Subset
    place: int

    asked: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # the table that the report has

    @property
    def model(self) -> Model:
        return self.subset.models[self.place]

    @property
    def title(self) -> str:
        return title(self.model.name, self.by)

    def table(self, curve: str) -> pl.DataFrame:
        return self.asked[curve] if curve in self.asked else curve_table(curve, self.subset, self.place)

    def matrix(self, word: str) -> Matrix:
        return Matrix(f"{word}: {self.title}", *confusion_matrix(self.subset, self.place))


def _series(tables: Mapping[str, pl.DataFrame], x: str, y: str) -> dict[str, tuple[Array, Array]]:
    known = {name: table.filter(pl.col(x).is_not_nan(), pl.col(y).is_not_nan()) for name, table in tables.items()}
    return {name: (table[x].to_numpy(), table[y].to_numpy()) for name, table in known.items()}


def of_scores(shown: Sequence[Shown], estimates: Sequence[Estimate], curve: str | None) -> list[Chart | Matrix]:
    def all_have(*kinds: type[Rows]) -> bool:
        return all(any(map(each.model.has, kinds)) for each in shown)

    if curve:
        return [each.matrix("Confusion") for each in shown] if curve == "confusion" else [*_of_curve(curve, shown)]
    charts: list[Chart | Matrix] = [*_across_models(estimates)]
    if not all_have(Numbers, Scores, Classes):
        return [*of_estimates(estimates)]
    if all_have(Numbers):
        return [*charts, *_of_regression(shown)]
    if has_scores := all_have(Scores, Probabilities):
        charts += [*_of_curve("roc", shown), *_of_curve("pr", shown)]
    if all_have(Probabilities):
        charts += _of_curve("calibration", shown)
    if all_have(Classes) and (len(shown) <= _MOST_MATRICES or not has_scores):
        charts += [each.matrix("Confusion") for each in shown]
    return charts


def _of_curve(name: str, shown: Sequence[Shown]) -> list[Chart]:
    tables: dict[str, pl.DataFrame] = {}
    for each in shown:
        label, table = each.title, each.table(name)
        parts = table.partition_by("class") if "class" in table.columns else [table]
        tables |= {f"{label}: {part['class'][0]}" if len(parts) > 1 else label: part for part in parts}
    if name == "roc":
        axes = ("false positive rate", "true positive rate")
        return [Chart("lines", "ROC", axes, _series(tables, "fpr", "tpr"), {"random": _DIAGONAL})]
    if name == "pr":
        rates = {table["precision"][-1] for table in tables.values()}
        guides = {"random": ([0.0, 1.0], [*rates] * 2)} if len(rates) == 1 else {}
        # Steps, because a straight line between two points would promise too much precision.
        series = _series(tables, "recall", "precision")
        return [Chart("steps", "Precision and recall", ("recall", "precision"), series, guides)]
    if name == "calibration":
        series = _series(tables, "mean_score", "rate")
        return [Chart("marks", "Calibration", ("mean score", "observed rate"), series, {"perfect": _DIAGONAL})]
    if name == "net-benefit":
        first = next(iter(tables.values())).filter(pl.col("treat_all") > -0.02)
        guides = {
            "treat all": (first["threshold"].to_list(), first["treat_all"].to_list()),
            "treat none": ([0, 1], [0, 0]),
        }
        series = _series(
            {label: table.filter(pl.col("net_benefit") > -0.05) for label, table in tables.items()},
            "threshold",
            "net_benefit",
        )
        return [Chart("lines", "Net benefit", ("threshold", "net benefit"), series, guides)]
    shown_rates = ("precision", "recall", "specificity", "f1")
    return [
        Chart(
            "lines",
            f"Thresholds: {label}",
            ("threshold", "rate"),
            {r: _series({r: table}, "threshold", r)[r] for r in shown_rates},
        )
        for label, table in tables.items()
    ]


def _of_regression(shown: Sequence[Shown]) -> list[Chart]:
    models = {each.title: numbers for each in shown if (numbers := each.model.find(Numbers))}
    actual = [min(p.truth.min() for p in models.values()), max(p.truth.max() for p in models.values())]
    fitted = [min(p.predicted.min() for p in models.values()), max(p.predicted.max() for p in models.values())]
    fits = {label: (p.truth, p.predicted) for label, p in models.items()}
    residuals = {label: (p.predicted, -p.error) for label, p in models.items()}
    return [
        Chart("points", "Predicted against actual", ("actual", "predicted"), fits, {"perfect": (actual, actual)}),
        Chart("points", "Residuals", ("predicted", "actual - predicted"), residuals, {"no error": (fitted, [0, 0])}),
    ]


def _across_models(estimates: Sequence[Estimate]) -> list[Chart]:
    """One error measure, model by model, with a line for each slice: training against held-out error."""
    models, slices = list(dict.fromkeys(f.model or "" for f in estimates)), list(dict.fromkeys(f.by for f in estimates))
    names = [each.metric for each in estimates if each.better != Better.NEITHER and each.label is None]
    if len(models) < 2 or len(slices) < 2 or not names:
        return []
    metric = "log_loss" if "log_loss" in names else names[0]
    series = {
        ", ".join(value or "(missing)" for value in by): (
            np.arange(len(models)),
            np.array([f.value for f in estimates if (f.by, f.metric) == (by, metric)], np.float64),
        )
        for by in slices
    }
    return [Chart("marks", f"{metric} by model", ("model", metric), series, ticks=models)]


def of_estimates(estimates: Sequence[Estimate]) -> list[Chart]:
    """A panel for each metric, with a row for each model, class and slice."""
    by_metric: dict[str, list[Estimate]] = {}
    for each in estimates:
        if each.value is not None:
            by_metric.setdefault(each.metric, []).append(each)
    charts = []
    for metric, figures in by_metric.items():
        values, lower, upper = np.array([(each.value, each.lower, each.upper) for each in figures], np.float64).T
        guides = {"no difference": ([0, 0], [-0.5, len(figures) - 0.5])} if metric.endswith(("_diff", "_gap")) else {}
        series, ticks = {metric: (values, np.arange(len(figures)))}, [each.place() for each in figures]
        charts.append(Chart("intervals", metric, (metric, ""), series, guides, ticks, {metric: (lower, upper)}))
    return charts


def of_lift(tables: Mapping[str, pl.DataFrame]) -> list[Chart | Matrix]:
    depth = "share of rows, best scores first"
    gains = {name: (np.append(0, x), np.append(0, y)) for name, (x, y) in _series(tables, "depth", "gain").items()}
    lifts = _series(tables, "depth", "cum_lift")
    return [
        Chart("marks", "Cumulative lift", (depth, "lift"), lifts, {"random": ([0, 1], [1, 1])}),
        Chart("marks", "Gains", (depth, "share of positives found"), gains, {"random": _DIAGONAL}),
    ]


def of_replicates(estimate: Estimate, replicates: Array) -> list[Chart | Matrix]:
    if estimate.value is None or estimate.lower is None or estimate.upper is None:
        return []
    defined = replicates[np.isfinite(replicates)]
    spread = max(np.ptp(defined), abs(estimate.value) * 1e-9, 1e-300)
    counts, edges = np.histogram(defined, 40, (defined.min(), defined.min() + spread * 1.000001))
    top, gap = counts.max() * 1.05, np.nan
    guides = {
        "estimate": ([estimate.value] * 2, [0, top]),
        "interval": ([estimate.lower] * 2 + [gap] + [estimate.upper] * 2, [0, top, gap, 0, top]),
    }
    name = title(estimate.metric, estimate.by)
    return [Chart("histogram", name, (estimate.metric, "resamples"), {"resamples": (edges, counts)}, guides)]
