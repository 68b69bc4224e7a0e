"""Which pictures --plot draws."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.report import Chart, Figure, Matrix
from sampkit.metrics import curves
from sampkit.metrics.drift import Comparison
from sampkit.metrics.evidence import Evidence

Shown = Sequence[tuple[str, Evidence]]
_DIAGONAL = ([0.0, 1.0], [0.0, 1.0])
_MOST_BARS = 15


def title(model: str, by: Sequence[str | None]) -> str:
    return ", ".join([model, *(value or "(missing)" for value in by)])


def _series(tables: Mapping[str, pl.DataFrame], x: str, y: str) -> dict[str, tuple[Array, Array]]:
    known = {name: table.filter(pl.col(x).is_not_nan(), pl.col(y).is_not_nan()) for name, table in tables.items()}
    return {name: (table[x].to_numpy(), table[y].to_numpy()) for name, table in known.items()}


def of_scores(shown: Shown, figures: Sequence[Figure], curve: str | None) -> list[Chart | Matrix]:
    charts: list[Chart | Matrix] = [] if curve else [*_across_models(figures)]
    if "numbers" in shown[0][1].predictions.traits:
        return [*charts, *_of_regression(shown)]
    traits = frozenset.intersection(*(evidence.predictions.traits for _, evidence in shown))
    names = ["roc", "pr"] * bool(traits & {"scores", "columns"}) + ["calibration"] * ("chances" in traits)
    for name in [curve] if curve else [*names, "confusion"]:
        if name != "confusion":
            charts += _of_curve(name, shown)
        elif "labels" in traits and (curve or not names or len(shown) <= 3):
            charts += [Matrix(f"Confusion: {t}", e.predictions.classes, e.confusion.table) for t, e in shown]
    return charts


def _of_curve(name: str, shown: Shown) -> list[Chart]:
    tables: dict[str, pl.DataFrame] = {}
    for label, evidence in shown:
        table = curves.curve(name, evidence)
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


def _of_regression(shown: Shown) -> list[Chart]:
    models = {label: evidence.predictions for label, evidence in shown}
    actual = [min(p.truth.min() for p in models.values()), max(p.truth.max() for p in models.values())]
    fitted = [min(p.predicted.min() for p in models.values()), max(p.predicted.max() for p in models.values())]
    fits = {label: (p.truth, p.predicted) for label, p in models.items()}
    residuals = {label: (p.predicted, -p.error) for label, p in models.items()}
    return [
        Chart("points", "Predicted against actual", ("actual", "predicted"), fits, {"perfect": (actual, actual)}),
        Chart("points", "Residuals", ("predicted", "actual - predicted"), residuals, {"no error": (fitted, [0, 0])}),
    ]


def _across_models(figures: Sequence[Figure]) -> list[Chart]:
    """One error measure, model by model, with a line for each slice: training against held-out error."""
    models, slices = list(dict.fromkeys(f.model or "" for f in figures)), list(dict.fromkeys(f.by for f in figures))
    names = [figure.metric for figure in figures if figure.better and figure.label is None]
    if len(models) < 2 or len(slices) < 2 or not names:
        return []
    metric = "log_loss" if "log_loss" in names else names[0]
    series = {
        ", ".join(value or "(missing)" for value in by): (
            np.arange(len(models)),
            np.array([f.value for f in figures if (f.by, f.metric) == (by, metric)], np.float64),
        )
        for by in slices
    }
    return [Chart("marks", f"{metric} by model", ("model", metric), series, ticks=models)]


def of_lift(tables: Mapping[str, pl.DataFrame]) -> list[Chart | Matrix]:
    depth = "share of rows, best scores first"
    gains = {name: (np.append(0, x), np.append(0, y)) for name, (x, y) in _series(tables, "depth", "gain").items()}
    lifts = _series(tables, "depth", "cum_lift")
    return [
        Chart("marks", "Cumulative lift", (depth, "lift"), lifts, {"random": ([0, 1], [1, 1])}),
        Chart("marks", "Gains", (depth, "share of positives found"), gains, {"random": _DIAGONAL}),
    ]


def of_replicates(figure: Figure, replicates: Array) -> list[Chart | Matrix]:
    if figure.value is None or figure.lower is None or figure.upper is None:
        return []
    defined = replicates[np.isfinite(replicates)]
    spread = max(np.ptp(defined), abs(figure.value) * 1e-9, 1e-300)
    counts, edges = np.histogram(defined, 40, (defined.min(), defined.min() + spread * 1.000001))
    top, gap = counts.max() * 1.05, np.nan
    guides = {
        "estimate": ([figure.value] * 2, [0, top]),
        "interval": ([figure.lower] * 2 + [gap] + [figure.upper] * 2, [0, top, gap, 0, top]),
    }
    name = title(figure.metric, figure.by)
    return [Chart("histogram", name, (figure.metric, "resamples"), {"resamples": (edges, counts)}, guides)]


def of_comparison(name: str, files: tuple[str, str], values: pl.Series, comparison: Comparison) -> Chart:
    counts = dict(zip(files, (comparison.reference, comparison.other)))
    if (numbers := comparison.numbers) is not None and len(numbers) > _MOST_BARS:
        edges = np.histogram_bin_edges(numbers, 20)
        middles = (edges[:-1] + edges[1:]) / 2
        series = {
            file: (middles, np.histogram(numbers, edges, weights=n[:-1])[0] / n.sum()) for file, n in counts.items()
        }
        return Chart("bars", name, (name, "share of rows"), series)
    both = comparison.reference + comparison.other
    kept = np.sort(np.argsort(-both, kind="stable")[: min(_MOST_BARS, np.count_nonzero(both))])
    bars = {file: (np.arange(len(kept)), n[kept] / n.sum()) for file, n in counts.items()}
    ticks = [values[int(index)] if index < len(values) else "(missing)" for index in kept]
    return Chart("bars", name, (name, "share of rows"), bars, ticks=ticks)
