"""Metrics of predicted classes."""

import re
from functools import partial

import numpy as np

from sampkit.core.arrays import Array, divide, dot
from sampkit.core.errors import Undefined, listed, quoted
from sampkit.core.estimates import Better
from sampkit.metrics.classes import Answers, Classes, ManyClasses, Outcomes, TwoClasses, confusion, outcomes, right_rows
from sampkit.metrics.metric import (
    CORRELATION,
    HIGHER,
    LOWER,
    NEITHER,
    POSITIVE,
    SHARE,
    Compute,
    Metric,
    PerClass,
    Share,
    Summaries,
)
from sampkit.metrics.summaries import ratio

NO_POSITIVES, NO_NEGATIVES = "no positive rows in the truth", "no negative rows in the truth"
_NONE_POSITIVE, _NONE_NEGATIVE = "no row is predicted positive", "no row is predicted negative"


_CELLS = {"tn": (0, 0), "tp": (0, 1), "fp": (1, 0), "fn": (1, 1)}  # With two classes, the cells lie here in Outcomes.


def _cells(summaries: Summaries, names: str) -> Array:
    totals = summaries.of(outcomes).totals
    return np.asarray(sum(totals[..., *_CELLS[name]] for name in names.split()))


def _rate(hits: str, others: str, if_none: str) -> Share:
    return Share(lambda s: (_cells(s, hits), _cells(s, f"{hits} {others}")), if_none)


def _of_class(summaries: Summaries, code: int) -> tuple[Array, Array, Array]:
    """Its hits, its rows in the truth, and its predictions."""
    hits, misses, _, false_alarms = np.moveaxis(summaries.of_class(outcomes, code), -1, 0)
    return hits, hits + misses, hits + false_alarms


def _precision(code: int, name: str) -> Share:
    def counts(summaries: Summaries) -> tuple[Array, Array]:
        hits, _, called = _of_class(summaries, code)
        return hits, called

    return Share(counts, f"{quoted(name)} is never predicted")


def _recall(code: int, name: str) -> Share:
    return Share(lambda s: _of_class(s, code)[:2], f"{quoted(name)} is not in the truth")


def _f_score(beta: float, code: int, name: str) -> Compute:
    def compute(summaries: Summaries) -> Array:
        hits, actual, called = _of_class(summaries, code)
        reason = f"{quoted(name)} is neither in the truth nor predicted"
        return ratio((1 + beta**2) * hits, beta**2 * actual + called, reason)

    return compute


def _balanced_accuracy(summaries: Summaries) -> Array:
    found = summaries.of(outcomes)
    present = np.count_nonzero(found.actual, axis=-1)
    recalls = np.nansum(divide(found.hits, found.actual), axis=-1)
    return ratio(recalls, np.where(present > 1, present, 0), "the truth has only one class")


def _mcc(summaries: Summaries) -> Array:
    found = summaries.of(outcomes)
    spread = found.unlike(found.actual, found.actual) * found.unlike(found.called, found.called)
    mcc = ratio(found.beyond_chance(), np.sqrt(spread), "the truth or the predictions have only one class")
    return np.asarray(mcc.clip(-1, 1))


def _kappa(summaries: Summaries) -> Array:
    found, reason = summaries.of(outcomes), "truth and predictions are all of one class"
    return ratio(found.beyond_chance(), found.unlike(found.actual, found.called), reason)


def _weighted_kappa(power: int, summaries: Summaries) -> Array:
    rows, counts = summaries.rows, summaries.of(confusion).totals
    assert isinstance(rows, Classes)
    try:
        ranks = np.argsort(np.argsort([float(name) for name in rows.classes]))
    except ValueError:
        raise Undefined("the labels are not all numbers, so they have no order") from None
    costs = np.abs(ranks[:, None] - ranks) ** power
    by_chance = np.einsum("...i,ij,...j->...", counts.sum(axis=-1), costs, counts.sum(axis=-2)) / counts.sum(
        axis=(-2, -1)
    )
    return 1 - ratio((counts * costs).sum(axis=(-2, -1)), by_chance, "truth and predictions are all of one class")


def _class_weights(found: Outcomes, how: str) -> Array:
    """A plain average is over the classes that occur in the truth or the predictions."""
    occurs = (found.actual + found.called > 0) & (np.arange(found.totals.shape[-1]) < found.real_classes)
    return found.actual if how == "weighted" else np.asarray(occurs, np.float64)


def _average(metric: str, how: str, summaries: Summaries) -> Array:
    found = summaries.of(outcomes)
    bottom = found.divisor(metric)
    weights = _class_weights(found, how)
    return divide(dot(np.nan_to_num(divide(found.hits, bottom)), weights), weights.sum(axis=-1))


def _counted_as_zero(metric: str, how: str, summaries: Summaries) -> str | None:
    found, rows = summaries.of(outcomes), summaries.rows
    lacking, why = (found.actual, "not in the truth") if metric == "recall" else (found.called, "never predicted")
    names = [rows.class_names()[code] for code in np.flatnonzero((_class_weights(found, how) > 0) & (lacking == 0))]
    return f"counted as 0 because {why}: {listed(names)}" if names else None


def _micro(metric: str) -> Compute:
    """With one class a row it is the accuracy, unless some rows have no prediction."""

    def counts(summaries: Summaries) -> tuple[Array, Array]:
        found = summaries.of(outcomes)
        return found.hits.sum(axis=-1), found.divisor(metric)[..., : found.real_classes].sum(axis=-1)

    return Share(counts, is_of_hits=lambda s: metric != "f1" or s.of(outcomes).real_classes == s.of(outcomes).hits.size)


def _averages(how: str, about: str) -> list[Metric]:
    return [
        Metric(
            f"{name}_{how}",
            ManyClasses,
            HIGHER,
            SHARE,
            f"`{name}` {about}",
            _micro(name) if how == "micro" else partial(_average, name, how),
            default=True,
            also_for=Classes,
            averages_classes=how == "macro",
            remark=None if how == "micro" else partial(_counted_as_zero, name, how),
        )
        for name in ("precision", "recall", "f1")
    ]


def _f_beta(beta: str) -> Metric:
    about = f"F-score in which recall counts {beta} times as much as precision; any number works"
    return Metric(f"f{beta}", TwoClasses, HIGHER, SHARE, about, PerClass(partial(_f_score, float(beta))))


def _count(cell: str, better: Better, about: str) -> Metric:
    return Metric(cell, TwoClasses, better, POSITIVE, about, partial(_cells, names=cell), default=True, is_count=True)


_ACCURACY = Share(lambda s: (s.of(right_rows).total(), s.of(right_rows).weight))
_TPR, _FPR = _rate("tp", "fn", NO_POSITIVES), _rate("fp", "tn", NO_NEGATIVES)

# fmt: off
METRICS = (
    Metric("accuracy", Answers, HIGHER, SHARE, "Share of rows predicted right, in all their labels", _ACCURACY,
           default=True),
    Metric("balanced_accuracy", Classes, HIGHER, SHARE, "Mean recall of the classes in the truth",
           _balanced_accuracy, default=True, averages_classes=True),
    Metric("precision", Classes, HIGHER, SHARE, "TP / (TP + FP)", PerClass(_precision), default=True),
    Metric("recall", Classes, HIGHER, SHARE, "TP / (TP + FN); also called `sensitivity`", PerClass(_recall),
           default=True),
    Metric("specificity", TwoClasses, HIGHER, SHARE, "TN / (TN + FP)", _rate("tn", "fp", NO_NEGATIVES), default=True),
    Metric("f1", Classes, HIGHER, SHARE, "2 TP / (2 TP + FP + FN)", PerClass(partial(_f_score, 1)), default=True),
    Metric("mcc", Classes, HIGHER, CORRELATION, "Matthews correlation", _mcc, default=True),
    _count("tp", HIGHER, "True positives"),
    _count("fp", LOWER, "False positives"),
    _count("fn", LOWER, "False negatives"),
    _count("tn", HIGHER, "True negatives"),
    Metric("baseline_accuracy", Classes, NEITHER, SHARE, "Accuracy of always predicting the commonest class",
           Share(lambda s: (s.of(outcomes).actual.max(axis=-1), s.of(outcomes).weight)), default=True),
    Metric("npv", TwoClasses, HIGHER, SHARE, "TN / (TN + FN)", _rate("tn", "fn", _NONE_NEGATIVE)),
    Metric("fpr", TwoClasses, LOWER, SHARE, "FP / (FP + TN)", _FPR),
    Metric("fnr", TwoClasses, LOWER, SHARE, "FN / (FN + TP)", _rate("fn", "tp", NO_POSITIVES)),
    Metric("fdr", TwoClasses, LOWER, SHARE, "FP / (FP + TP)", _rate("fp", "tp", _NONE_POSITIVE)),
    Metric("kappa", Classes, HIGHER, CORRELATION, "Cohen's kappa", _kappa),
    Metric("kappa_linear", Classes, HIGHER, CORRELATION, "Kappa with errors weighed by their steps in numeric order",
           partial(_weighted_kappa, 1), is_sliceable=False),
    Metric("kappa_quadratic", Classes, HIGHER, CORRELATION, "The same, by the square of the steps",
           partial(_weighted_kappa, 2), is_sliceable=False),
    Metric("selection_rate", TwoClasses, NEITHER, SHARE, "Share of rows predicted positive",
           _rate("tp fp", "tn fn", "there are no rows")),
    Metric("youden", TwoClasses, HIGHER, CORRELATION, "Recall + specificity - 1", lambda s: _TPR(s) - _FPR(s)),
    Metric("prevalence", TwoClasses, NEITHER, SHARE, "Share of positives in the truth",
           _rate("tp fn", "tn fp", "there are no rows")),
    _f_beta("0.5"),
    _f_beta("2"),
    *_averages("macro", "averaged over classes"),
    *_averages("micro", "of all classes pooled"),
    *_averages("weighted", "averaged by the classes' rows"),
)
# fmt: on


def named(name: str) -> Metric | None:
    """The metrics that are not listed."""
    if name == "sensitivity":
        return Metric(name, Classes, HIGHER, SHARE, "`recall`", PerClass(_recall))
    return _f_beta(name[1:]) if re.fullmatch(r"f\d{1,3}(\.\d+)?", name) else None
