"""The field's usual intervals, written apart from sampkit's code, to compare widths and power with.

They are all linearisations: DeLong's for the AUC, the paired t for a difference of means, and the survey's for weights,
strata and groups. A difference of plain accuracies gets the interval of McNemar's exact test.
"""

import numpy as np
from scipy import stats

NAMES = ("accuracy", "recall", "f1", "roc_auc", "brier", "mae", "rmse", "mean:y")


def _ratio(top, bottom, weights):
    value = weights @ top / (weights @ bottom)
    return value, (top - value * bottom) / (weights @ bottom)


def _placements(scores, among, weights):
    """The share of the weight `among` some rows that each score beats."""
    order = np.argsort(scores[among])
    values, running = scores[among][order], np.append(0, np.cumsum(weights[among][order]))
    return sum(running[np.searchsorted(values, scores, side)] for side in ("left", "right")) / 2 / running[-1]


def linearised(metric, y, p, weights, threshold):
    """The figure, and each row's influence on it."""
    ones, said = np.ones(len(y)), p >= threshold
    if metric == "roc_auc":
        value, of_positives = _ratio(y * _placements(p, y == 0, weights), y, weights)
        return value, of_positives + _ratio((1 - y) * (1 - _placements(p, y == 1, weights)), 1 - y, weights)[1]
    if metric == "rmse":
        value, influence = _ratio((p - y) ** 2, ones, weights)
        return value**0.5, influence / 2 / value**0.5
    parts = {
        "accuracy": (1.0 * (said == y), ones),
        "recall": (said * y, y),
        "f1": (2 * said * y, said + y),
        "brier": ((p - y) ** 2, ones),
        "mae": (np.abs(p - y), ones),
        "mean:y": (y, ones),
    }
    return _ratio(*parts[metric], weights)


def standard(figure, data, threshold):
    """The bounds, and how many events they rest on. None if the figure has no standard here."""
    metric, is_difference = figure.removesuffix("_diff"), figure.endswith("_diff")
    if metric not in NAMES:
        return None
    y, p, q, weights = (data[name].to_numpy() * 1.0 for name in "ypqw")
    units, strata = np.unique(data["g"].to_numpy(), return_inverse=True)[1], data["s"].to_numpy()
    value, influence = linearised(metric, y, p, weights, threshold)
    events = [units.max() + 1]
    if metric in ("accuracy", "recall", "f1", "roc_auc", "brier"):
        counted = y == 1 if metric == "recall" else np.ones(len(y), bool)
        is_odd = (p >= threshold) != (q >= threshold if is_difference else y)
        events += [y.sum(), (1 - y).sum(), *([(is_odd & counted).sum()] if metric in NAMES[:3] else [])]
    if is_difference:
        other = linearised(metric, y, q, weights, threshold)
        value, influence = value - other[0], influence - other[1]
    if figure == "accuracy_diff" and units.max() + 1 == len(y) and np.ptp(weights) == 0 and is_odd.any():
        wins = stats.binomtest(int((is_odd & ((p >= threshold) == y)).sum()), int(is_odd.sum())).proportion_ci()
        return *((2 * np.array(wins) - 1) * is_odd.mean()), min(events)
    totals, stratum = np.bincount(units, weights * influence), np.zeros(units.max() + 1, int)
    stratum[units] = strata
    variance = sum(len(own) * own.var(ddof=1) for own in (totals[stratum == each] for each in np.unique(stratum)))
    half = stats.t.ppf(0.975, len(totals) - len(np.unique(stratum))) * variance**0.5
    return value - half, value + half, min(events)
