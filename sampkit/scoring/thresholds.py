"""The score at or above which a row is predicted positive."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from sampkit.core import settings as read
from sampkit.core.errors import Error, Undefined, quoted
from sampkit.metrics.models import Model, Subset
from sampkit.metrics.scores import ScoreCurve, Scores, score_curve


@dataclass(frozen=True)
class Tuning:
    rule: str  # youden, f1 or cost
    costs: tuple[float, float] = (1, 1)  # of a false positive and a false negative

    def best(self, subset: Subset, model: int) -> float:
        summaries = subset.summaries(model, Scores)
        assert summaries
        try:
            curve = summaries.of(score_curve)
            curve.roc_auc()
        except Undefined as reason:
            raise Error(f"`threshold='{self.rule}'` needs both classes in each slice: {reason}.") from None
        return self._best_on(curve)

    def _best_on(self, curve: ScoreCurve) -> float:
        """The highest wins a tie."""
        positives, negatives = curve.tp[-1], curve.fp[-1]
        # Calling no row positive is a choice too.
        thresholds = np.append(np.nextafter(curve.scores[0], np.inf), curve.scores)
        tp, fp = np.append(0, curve.tp), np.append(0, curve.fp)
        if self.rule == "youden":
            merit = np.append(-np.inf, (tp * negatives - fp * positives)[1:])
        elif self.rule == "f1":
            merit = tp / (tp + fp + positives)
        else:
            merit = -(self.costs[0] * fp + self.costs[1] * (positives - tp))
        return float(thresholds[np.argmax(merit >= merit.max() - 1e-13 * abs(merit.max()))])


def read_threshold(value: object, keyword: str) -> float | Tuning:
    if isinstance(value, Tuning):
        return value
    text = read.label(value, keyword)
    rule, _, costs = text.lower().partition(":")
    if rule in ("youden", "f1") and not costs:
        return Tuning(rule)
    if rule == "cost" and costs.count(",") == 1:
        of_fp, of_fn = (float(read.amount(cost, keyword)) for cost in costs.split(","))
        if of_fp + of_fn:
            return Tuning(rule, (of_fp, of_fn))
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise Error(f"`{keyword}`: cannot read {quoted(text)}. Give a number, youden, f1 or cost:FP,FN, like cost:1,5.")


def at_threshold(model: Model, threshold: float) -> Model:
    scores = model.find(Scores)
    if scores is None:
        raise Error("`threshold` needs a positive class. Add `positive=...`.")
    return model.offering(scores.at_threshold(threshold))
