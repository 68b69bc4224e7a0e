"""The tables of `score` with `curve`, and of `lift`. NaN stands for an undefined cell."""

from collections.abc import Callable

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, divide
from sampkit.metrics.classification import Classes, confusion
from sampkit.metrics.metric import Rows
from sampkit.metrics.models import Subset
from sampkit.metrics.probabilities import (
    CALIBRATION_BINS,
    ClassProbabilities,
    Probabilities,
    calibration_bins,
    one_against_rest,
)
from sampkit.metrics.scores import ScoreCurve, Scores, score_curve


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


def calibration(curve: ScoreCurve) -> pl.DataFrame:
    bins, weights = calibration_bins(curve.scores), curve.positive + curve.negative
    rows, score, positives = (
        np.bincount(bins, each, CALIBRATION_BINS) for each in (weights, weights * curve.scores, curve.positive)
    )
    number = np.arange(1, CALIBRATION_BINS + 1)
    edges = {"bin": number, "lower": (number - 1) / CALIBRATION_BINS, "upper": number / CALIBRATION_BINS}
    return pl.DataFrame({**edges, "rows": rows, "mean_score": divide(score, rows), "rate": divide(positives, rows)})


def lift(curve: ScoreCurve, bins: int) -> pl.DataFrame:
    scores, tp, fp = curve.scores, curve.tp, curve.fp
    running, number = tp + fp, np.arange(1, bins + 1)
    depth, total = number / bins, running[-1]
    found = np.interp(depth * total, np.append(0, running), np.append(0, tp))  # ties on an edge go pro rata
    positives, gain = np.diff(found, prepend=0), divide(found, tp[-1])
    slack = total * 1e-12  # an edge that falls between two scores must not touch both
    return pl.DataFrame(
        {
            "bin": number,
            "depth": depth,
            "rows": np.full(bins, total / bins),
            "positives": positives,
            "rate": positives / (total / bins),
            "lift": divide(positives * bins, tp[-1]),
            "cum_positives": found,
            "gain": gain,
            "cum_lift": gain / depth,
            "ks": np.abs(gain - divide(depth * total - found, fp[-1])),
            "min_score": scores[np.searchsorted(running, depth * total - slack)],
            "max_score": scores[np.searchsorted(running, (number - 1) / bins * total + slack)],
        }
    )


OF_SCORES: dict[str, Callable[[ScoreCurve], pl.DataFrame]] = {
    "roc": roc,
    "pr": precision_recall,
    "thresholds": thresholds,
    "calibration": calibration,
}


def input_for(name: str) -> type[Rows]:
    """What a model must offer for this table, unless it has a probability for each class."""
    return {"confusion": Classes, "calibration": Probabilities}.get(name, Scores)


def curve_table(name: str, subset: Subset, model: int) -> pl.DataFrame:
    if name == "confusion":
        names, counts = confusion_matrix(subset, model)
        truth, predicted = np.divmod(np.arange(counts.size), len(names))
        classes = pl.Series(names)
        return pl.DataFrame(
            {"truth": classes.gather(truth), "predicted": classes.gather(predicted), "count": counts.ravel()}
        )
    if of_scores := subset.summaries(model, Scores):
        return OF_SCORES[name](of_scores.of(score_curve))
    of_classes, rows = subset.summaries(model, ClassProbabilities), subset.models[model].find(ClassProbabilities)
    assert of_classes and rows
    return pl.concat(
        OF_SCORES[name](of_classes.of(one_against_rest, code)).select(pl.lit(label).alias("class"), pl.all())
        for code, label in enumerate(rows.classes)
    )


def confusion_matrix(subset: Subset, model: int) -> tuple[tuple[str, ...], Array]:
    """The classes, and the counts with truth down and prediction across."""
    summaries, rows = subset.summaries(model, Classes), subset.models[model].find(Classes)
    assert summaries and rows
    return rows.classes, summaries.of(confusion).totals
