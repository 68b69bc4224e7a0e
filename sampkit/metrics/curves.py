"""The tables of `score --curve` and `lift`. NaN stands for an undefined cell."""

from collections.abc import Callable

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.metrics.evidence import Evidence
from sampkit.metrics.ranking import CALIBRATION_BINS, Ranking, divide

MAX_BINS = 10_000


def _sweep(ranking: Ranking) -> tuple[Array, Array, Array]:
    """Thresholds, true positives and false positives, at the scores that carry weight."""
    weighty = ranking.positive + ranking.negative > 0
    return ranking.scores[weighty], ranking.tp[weighty], ranking.fp[weighty]


def roc(ranking: Ranking) -> pl.DataFrame:
    scores, tp, fp = _sweep(ranking)
    rates = {"fpr": divide(np.append(0.0, fp), fp[-1]), "tpr": divide(np.append(0.0, tp), tp[-1])}
    return pl.DataFrame({"threshold": np.append(np.nan, scores), **rates})


def precision_recall(ranking: Ranking) -> pl.DataFrame:
    scores, tp, fp = _sweep(ranking)
    return pl.DataFrame({"threshold": scores, "recall": divide(tp, tp[-1]), "precision": tp / (tp + fp)})


def thresholds(ranking: Ranking) -> pl.DataFrame:
    scores, tp, fp = _sweep(ranking)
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


def calibration(ranking: Ranking) -> pl.DataFrame:
    rows, score, positives = ranking.calibration()
    number = np.arange(1, CALIBRATION_BINS + 1)
    edges = {"bin": number, "lower": (number - 1) / CALIBRATION_BINS, "upper": number / CALIBRATION_BINS}
    return pl.DataFrame({**edges, "rows": rows, "mean_score": divide(score, rows), "rate": divide(positives, rows)})


def lift(ranking: Ranking, bins: int) -> pl.DataFrame:
    scores, tp, fp = _sweep(ranking)
    running, number = tp + fp, np.arange(1, bins + 1)
    depth, total = number / bins, running[-1]
    found = ranking.positives_within(depth)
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


OF_SCORES: dict[str, Callable[[Ranking], pl.DataFrame]] = {
    "roc": roc,
    "pr": precision_recall,
    "thresholds": thresholds,
    "calibration": calibration,
}


def curve(name: str, evidence: Evidence) -> pl.DataFrame:
    classes = pl.Series(evidence.predictions.classes)
    if name == "confusion":
        truth, predicted = np.divmod(np.arange(len(classes) ** 2), len(classes))
        counts = evidence.confusion.table.ravel()
        return pl.DataFrame({"truth": classes.gather(truth), "predicted": classes.gather(predicted), "count": counts})
    if "scores" in evidence.predictions.traits:
        return OF_SCORES[name](evidence.ranking)
    tables = (OF_SCORES[name](evidence.ranking_of(label)) for label in range(len(classes)))
    return pl.concat(table.select(pl.lit(label).alias("class"), pl.all()) for label, table in zip(classes, tables))
