"""Which pictures `plot` draws for scores, lift and statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, divide
from sampkit.core.estimates import Better, Estimate, Slice
from sampkit.core.frozen import frozen
from sampkit.metrics.classes import Classes, TwoClasses
from sampkit.metrics.curves import confusion_matrix, curve_table
from sampkit.metrics.metric import Rows
from sampkit.metrics.models import Model, Subset
from sampkit.metrics.probabilities import Probabilities
from sampkit.metrics.regression import Numbers
from sampkit.metrics.scores import Scores
from sampkit.reports.charts import Chart, Matrix, of_estimates, slice_title
from sampkit.reports.report import Report
from sampkit.reports.trends import along_slices, ordered_column, validation_curves
from sampkit.scoring.request import WORST_GAP, ScoreOptions

_DIAGONAL = ([0.0, 1.0], [0.0, 1.0])
MOST_SHOWN = 12  # If models times slices exceed this, their figures are drawn in place of their curves.
_MOST_INTERVALS = 6
_DEFAULT_TRENDS = 3
_NOT_DRAWN = ("_selected", "_rows", "_p", "threshold")
_MOST_FIGURES = 50_000
_MATRICES_BESIDE_CURVES = 3


def title(model: str, names: Sequence[str], by: Slice) -> str:
    return f"{model}, {slice_title(names, by)}" if by else model


@frozen
class Shown:
    """One model on one slice."""

    names: Sequence[str]  # The slices are by these columns.
    by: Slice
    subset: Subset
    place: int

    asked: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # The report already has this table.

    @property
    def model(self) -> Model:
        return self.subset.models[self.place]

    @property
    def title(self) -> str:
        return title(self.model.name, self.names, self.by)

    def table(self, curve: str) -> pl.DataFrame:
        return self.asked[curve] if curve in self.asked else curve_table(curve, self.subset, self.place)

    def matrix(self, word: str) -> Matrix:
        return Matrix(f"{word}: {self.title}", *confusion_matrix(self.subset, self.place))


def _series(tables: Mapping[str, pl.DataFrame], x: str, y: str) -> dict[str, tuple[Array, Array]]:
    known = {name: table.filter(pl.col(x).is_not_nan(), pl.col(y).is_not_nan()) for name, table in tables.items()}
    return {name: (table[x].to_numpy(), table[y].to_numpy()) for name, table in known.items()}


def _bounds(tables: Mapping[str, pl.DataFrame], y: str) -> dict[str, tuple[Array, Array]]:
    known = {name: table.filter(pl.col(y).is_not_nan()) for name, table in tables.items() if f"{y}_lower" in table}
    return {name: (table[f"{y}_lower"].to_numpy(), table[f"{y}_upper"].to_numpy()) for name, table in known.items()}


def of_scores(shown: Sequence[Shown], report: Report, scoring: ScoreOptions) -> list[Chart | Matrix]:
    def all_have(*kinds: type[Rows]) -> bool:
        return all(any(map(each.model.has, kinds)) for each in shown)

    if curve := scoring.curve:
        return [each.matrix("Confusion") for each in shown] if curve == "confusion" else [*_of_curve(curve, shown)]
    estimates, failed = report.estimates, [each for verdict in report.verdicts for each in verdict.failed]
    ruled = list(dict.fromkeys(verdict.covered[0].metric for verdict in report.verdicts))
    trends = _trends(report, ruled, bool(scoring.metrics))
    drawn = {chart.axes[1] for chart in trends}
    gated = [each for metric in ruled if metric not in drawn for each in report.figures_of(metric)]
    charts: list[Chart | Matrix] = [*_of_worst(report), *trends, *of_estimates(gated, report.by, failed)]
    if trends or scoring.worst:
        return charts
    others = [each for each in estimates[:_MOST_FIGURES] if each.metric not in ruled]
    if not all_have(Numbers, Scores, Classes) or not 0 < len(shown) <= MOST_SHOWN:
        return [*charts, *of_estimates(others, report.by, failed)]
    with_bounds = [each for each in others if each.lower is not None or each.upper is not None]
    charts += _across_models(estimates, report.by)
    if all_have(Numbers):
        charts += _of_regression(shown)
    if has_scores := all_have(Scores, Probabilities):
        roc, precision = _of_curve("roc", shown)[0], _of_curve("pr", shown)[0]
        charts += _with_areas(shown, estimates, *_with_thresholds(shown, estimates, scoring, roc, precision))
    if all_have(Probabilities):
        charts += _of_curve("calibration", shown)
    if all_have(Classes) and (len(shown) <= _MATRICES_BESIDE_CURVES or not has_scores):
        charts += [each.matrix("Confusion") for each in shown]
    return [*charts, *of_estimates(with_bounds, report.by, failed)[:_MOST_INTERVALS]]


def _trends(report: Report, ruled: Sequence[str], were_named: bool) -> list[Chart]:
    """The metrics of the pick and the rules come first. Of the default ones, a few are enough."""
    estimates = report.estimates[:_MOST_FIGURES]
    picks = [each for each in estimates if each.metric.endswith("_selected")]
    own = dict.fromkeys(each.metric for each in estimates if not each.metric.endswith(_NOT_DRAWN))
    wanted = [*(each.metric.removesuffix("_selected") for each in picks), *(name for name in ruled if name in own)]
    metrics = dict.fromkeys([*wanted, *(own if were_named else list(own)[:_DEFAULT_TRENDS])])
    lines = [[each for each in estimates if each.metric == metric] for metric in metrics]
    if (axis := ordered_column(report.by, estimates)) is not None:
        return [along_slices(figures, report.by, axis, report.verdicts) for figures in lines]
    return [chart for figures in lines for chart in validation_curves(figures, report.by, picks, report.verdicts)]


def _of_worst(report: Report) -> list[Chart]:
    if report.table is None:
        return []
    gaps = [
        Estimate(
            row["model"],
            f"{row['metric']}_gap",
            row["gap"],
            row["n"],
            row["slice"],
            lower=row["lower"],
            upper=row["upper"],
            by=tuple(row[name] for name in report.by),
        )
        for row in report.table.iter_rows(named=True)
    ]
    charts = [replace(chart, title="Slices that are worse than the rest") for chart in of_estimates(gaps, report.by)]
    return charts or of_estimates(report.figures_of(WORST_GAP), report.by)


def _with_thresholds(
    shown: Sequence[Shown], estimates: Sequence[Estimate], scoring: ScoreOptions, roc: Chart, precision: Chart
) -> tuple[Chart, Chart]:
    """Marks where a threshold that was given or tuned puts each model."""
    tuned = {(each.by, each.model): each.value for each in estimates if each.metric == "threshold"}
    on_roc, on_precision = {}, {}
    for each in shown if scoring.threshold is not None else ():
        if each.model.has(TwoClasses):
            (tn, fp), (fn, tp) = confusion_matrix(each.subset, each.place)[1]
            label = f"threshold {tuned.get((each.by, each.model.name), scoring.threshold):.3g}"
            fpr, recall, share = divide(np.array([fp, tp, tp]), np.array([fp + tn, tp + fn, tp + fp])).tolist()
            on_roc[each.title], on_precision[each.title] = (fpr, recall, label), (recall, share, label)
    return replace(roc, markers=on_roc), replace(precision, markers=on_precision)


def _with_areas(shown: Sequence[Shown], estimates: Sequence[Estimate], roc: Chart, precision: Chart) -> list[Chart]:
    """The legend has the report's own AUC where there is one: under folds, that is not the pooled curve's."""
    reported = {(each.by, each.model): each.value for each in estimates if each.metric == "roc_auc" and not each.label}
    areas = {each.title: reported.get((each.by, each.model.name)) for each in shown}
    remarks = {name: f"AUC {area:.3f}" for name, area in areas.items() if area is not None}
    return [replace(roc, remarks={**roc.remarks, **remarks}), precision]


def _of_curve(name: str, shown: Sequence[Shown]) -> list[Chart]:
    tables: dict[str, pl.DataFrame] = {}
    for each in shown:
        label, table = each.title, each.table(name)
        parts = table.partition_by("class") if "class" in table.columns else [table]
        tables |= {f"{label}: {part['class'][0]}" if len(parts) > 1 else label: part for part in parts}
    if name == "roc":
        axes, series = ("false positive rate", "true positive rate"), _series(tables, "fpr", "tpr")
        areas = {label: f"AUC {np.trapezoid(y, x):.3f}" for label, (x, y) in series.items() if len(x)}
        return [Chart("lines", "ROC", axes, series, {"random": _DIAGONAL}, remarks=areas)]
    if name == "pr":
        rates = {table["precision"][-1] for table in tables.values()}
        guides = {"random": ([0.0, 1.0], [*rates] * 2)} if len(rates) == 1 else {}
        # Steps, because a straight line between two points would promise too much precision.
        series = _series(tables, "recall", "precision")
        return [Chart("steps", "Precision and recall", ("recall", "precision"), series, guides)]
    if name == "calibration":
        series = _series(tables, "mean_score", "rate")
        axes, bounds = ("mean score", "observed rate"), _bounds(tables, "rate")
        return [Chart("marks", "Calibration", axes, series, {"perfect": _DIAGONAL}, bounds=bounds)]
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


def _across_models(estimates: Sequence[Estimate], by_names: Sequence[str]) -> list[Chart]:
    """One error measure, model by model, with a line for each slice: training against held-out error."""
    models, slices = list(dict.fromkeys(f.model or "" for f in estimates)), list(dict.fromkeys(f.by for f in estimates))
    names = [each.metric for each in estimates if each.better != Better.NEITHER and each.label is None]
    if len(models) < 2 or len(slices) < 2 or not names:
        return []
    metric = "log_loss" if "log_loss" in names else names[0]
    values = {(each.by, each.model): each.value for each in estimates if each.metric == metric}
    series = {
        slice_title(by_names, by): (
            np.arange(len(models)),
            np.array([values.get((by, model)) for model in models], float),
        )
        for by in slices
    }
    return [Chart("marks", f"{metric} by model", ("model", metric), series, ticks=models)]


def of_lift(tables: Mapping[str, pl.DataFrame]) -> list[Chart | Matrix]:
    depth = "share of rows, best scores first"
    gains = {name: (np.append(0, x), np.append(0, y)) for name, (x, y) in _series(tables, "depth", "gain").items()}
    lifts = _series(tables, "depth", "cum_lift")
    return [
        Chart(
            "marks",
            "Cumulative lift",
            (depth, "lift"),
            lifts,
            {"random": ([0, 1], [1, 1])},
            bounds=_bounds(tables, "cum_lift"),
        ),
        Chart("marks", "Gains", (depth, "share of positives found"), gains, {"random": _DIAGONAL}),
    ]


def of_replicates(estimate: Estimate, names: Sequence[str], replicates: Array) -> list[Chart | Matrix]:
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
    name = title(estimate.metric, names, estimate.by)
    return [Chart("histogram", name, (estimate.metric, "resamples"), {"resamples": (edges, counts)}, guides)]
