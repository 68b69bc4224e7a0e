"""The tables of `score` with `curve`, and of `lift`. NaN stands for an undefined cell."""

from collections.abc import Callable

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, divide
from sampkit.metrics.classes import Classes, confusion
from sampkit.metrics.metric import Rows
from sampkit.metrics.models import Subset
from sampkit.metrics.probabilities import (
    CALIBRATION_BINS,
    ClassProbabilities,
    Probabilities,
    one_against_rest,
)
from sampkit.metrics.scores import ScoreCurve, Scores, score_curve
from sampkit.metrics.statistics import interpolated
from sampkit.metrics.tallies import Tally


def roc(curve: ScoreCurve) -> pl.DataFrame:
    scores, tp, fp = curve.scores, curve.tp, curve.fp
    rates = {"fpr": divide(np.append(0.0, fp), fp[-1]), "tpr": divide(np.append(0.0, tp), tp[-1])}
    return pl.DataFrame({"threshold": np.append(np.nan, scores), **rates})


def precision_recall(curve: ScoreCurve) -> pl.DataFrame:
    scores, tp, fp = curve.scores, curve.tp, curve.fp
    return pl.DataFrame({"threshold": scores, "recall": divide(tp, tp[-1]), "precision": tp / (tp + fp)})


def thresholds(curve: ScoreCurve) -> pl.DataFrame:
    scores, tp, fp = curve.scores, curve.tp, curve.fp
    fn, tn = tp[-1] - tp, fp[-1] - fp
    recall, specificity = divide(tp, tp[-1]), divide(tn, fp[-1])
    counts = {"threshold": scores, "tp": tp, "fp": fp, "fn": fn, "tn": tn}
    rates = {
        "precision": tp / (tp + fp),
        "recall": recall,
        "specificity": specificity,
        "f1": 2 * tp / (2 * tp + fp + fn),
    }
    return pl.DataFrame(
        {**counts, **rates, "accuracy": (tp + tn) / (tp[-1] + fp[-1]), "youden": recall + specificity - 1}
    )


def calibration_edges(curve: ScoreCurve, bins: int, equal_rows: bool) -> Array:
    if not equal_rows:
        return np.arange(bins + 1) / bins
    weights = (curve.positive + curve.negative)[::-1]
    chances = Tally(weights[None] / weights.min(initial=1), curve.scores[::-1])
    return np.array([interpolated(chances, number / bins) for number in range(bins + 1)])


def calibration(curve: ScoreCurve, bins: int = CALIBRATION_BINS, equal_rows: bool = False) -> pl.DataFrame:
    """A score on an edge is in the lower bin, so equal scores stay together."""
    edges, weights = calibration_edges(curve, bins, equal_rows), curve.positive + curve.negative
    rows, score, positives = (
        np.bincount(np.searchsorted(edges[1:-1], curve.scores), each, bins)
        for each in (weights, weights * curve.scores, curve.positive)
    )
    bounds = {"bin": np.arange(1, bins + 1), "lower": edges[:-1], "upper": edges[1:]}
    return pl.DataFrame({**bounds, "rows": rows, "mean_score": divide(score, rows), "rate": divide(positives, rows)})


def net_benefit(curve: ScoreCurve) -> pl.DataFrame:
    """True positives per row, less false ones at the odds of the risk at which one would act."""
    risks, total = np.arange(1, 100) / 100, curve.tp[-1] + curve.fp[-1]
    called, odds = np.searchsorted(curve.values, -risks, "right"), risks / (1 - risks)
    tp, fp = np.append(0, curve.tp)[called], np.append(0, curve.fp)[called]
    treat_all = (curve.tp[-1] - curve.fp[-1] * odds) / total
    return pl.DataFrame({"threshold": risks, "net_benefit": (tp - fp * odds) / total, "treat_all": treat_all})


def lift(curve: ScoreCurve, bins: int) -> pl.DataFrame:
    """A curve of several slices gives their bins one slice after the other."""
    values, tp, running = np.atleast_2d(curve.values, curve.tp, curve.positive + curve.negative)
    np.cumsum(running, axis=1, out=running)
    number = np.arange(1, bins + 1)
    depth, total = number / bins, running[:, -1:]
    slack = total * 1e-12  # An edge that falls between two scores must not touch both.
    last, first = _reaching(running, depth * total - slack), _reaching(running, (number - 1) / bins * total + slack)
    through, found, positive, negative = (
        np.take_along_axis(each, last, axis=1) for each in (running, tp, *np.atleast_2d(curve.positive, curve.negative))
    )
    found -= (through - depth * total).clip(0) * positive / (positive + negative)  # Ties on an edge go pro rata.
    positives, gain = np.diff(found, prepend=0), divide(found, tp[:, -1:])
    columns = {
        "bin": number,
        "depth": depth,
        "rows": total / bins,
        "positives": positives,
        "rate": positives / (total / bins),
        "lift": divide(positives * bins, tp[:, -1:]),
        "cum_positives": found,
        "gain": gain,
        "cum_lift": gain / depth,
        "ks": gain - divide(depth * total - found, np.atleast_2d(curve.negative).sum(axis=1, keepdims=True)),
        "min_score": 0 - np.take_along_axis(values, last, axis=1),
        "max_score": 0 - np.take_along_axis(values, first, axis=1),
    }
    return pl.DataFrame({name: np.broadcast_to(cells, found.shape).ravel() for name, cells in columns.items()})


def _reaching(running: Array, edges: Array) -> Array:
    """In each slice, the first place at which the running total reaches each edge."""
    if len(running) == 1:
        return np.searchsorted(running[0], edges)
    return np.column_stack([(running < edge[:, None]).sum(axis=1) for edge in edges.T])


OF_SCORES: dict[str, Callable[..., pl.DataFrame]] = {
    "roc": roc,
    "pr": precision_recall,
    "thresholds": thresholds,
    "calibration": calibration,
    "net-benefit": net_benefit,
}


def input_for(name: str) -> type[Rows]:
    """What a model must offer for this table, unless it has a probability for each class."""
    return {"confusion": Classes, "calibration": Probabilities, "net-benefit": Probabilities}.get(name, Scores)


def curve_table(name: str, subset: Subset, model: int, **options: object) -> pl.DataFrame:
    if name == "confusion":
        names, counts = confusion_matrix(subset, model)
        truth, predicted = np.divmod(np.arange(counts.size), len(names))
        classes = pl.Series(names)
        return pl.DataFrame(
            {"truth": classes.gather(truth), "predicted": classes.gather(predicted), "count": counts.ravel()}
        )
    if of_scores := subset.summaries(model, Scores):
        return OF_SCORES[name](of_scores.of(score_curve), **options)
    of_classes, rows = subset.summaries(model, ClassProbabilities), subset.models[model].find(ClassProbabilities)
    assert of_classes and rows
    return pl.concat(
        OF_SCORES[name](of_classes.of(one_against_rest, code), **options).select(pl.lit(label).alias("class"), pl.all())
        for code, label in enumerate(rows.classes)
    )


def confusion_matrix(subset: Subset, model: int) -> tuple[tuple[str, ...], Array]:
    """The classes, and the counts with truth down and prediction across."""
    summaries, rows = subset.summaries(model, Classes), subset.models[model].find(Classes)
    assert summaries and rows
    return rows.classes, summaries.of(confusion).totals
