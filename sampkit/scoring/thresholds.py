"""The score at or above which a row is predicted positive."""

import math
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sampkit.core import settings as read
from sampkit.core.arrays import Array, divide, running_total
from sampkit.core.errors import Error, Undefined, quoted
from sampkit.core.frozen import frozen
from sampkit.metrics.models import Model, Subset
from sampkit.metrics.multilabel import LabelScores
from sampkit.metrics.scores import ScoreCurve, Scores, score_curve


@frozen
class Tuning:
    rule: str  # A rule is youden, f1, cost, or a limit such as precision>=0.9.
    costs: tuple[float, float] = (1, 1)  # The cost of a false positive comes first, then that of a false negative.

    limit: tuple[str, float] | None = (
        None  # It is a rate and the least that it may be, or for `selection_rate` the most.
    )

    def best(self, subset: Subset, model: int) -> float:
        summaries = subset.summaries(model, Scores)
        assert summaries
        try:
            curve = summaries.of(score_curve)
            if not self.rule.startswith("selection_rate"):
                replace(curve, totals=curve.totals.sum(axis=-1, keepdims=True)).roc_auc()
        except Undefined as reason:
            raise Error(
                f"`threshold='{self.rule}'` needs both classes in the rows that it is tuned on: {reason}."
            ) from None
        return self._best_on(curve)

    def _best_on(self, curve: ScoreCurve) -> float:
        """The highest wins a tie."""
        # Only a rule on the rows that are selected can gain by a step that finds no positive.
        is_step = (curve.positive > 0) | self.rule.startswith("selection_rate")
        is_step[-1] = True  # The last gives the totals.
        steps = np.flatnonzero(is_step)
        # Calling no row positive is a choice too.
        fp, tp = np.append(0, curve.fp.take(steps)), np.append(0, running_total(curve.positive.take(steps)))
        place = self._within_limit(*self.limit, tp, fp) if self.limit else self._of_most_merit(tp, fp)
        return float(0 - curve.values[steps[place - 1]] if place else np.nextafter(0 - curve.values[0], np.inf))

    def _of_most_merit(self, tp: Array, fp: Array) -> int:
        positives, negatives = tp[-1], fp[-1]
        if self.rule == "youden":
            merit = np.append(-np.inf, (tp * negatives - fp * positives)[1:])
        elif self.rule == "f1":
            merit = tp / (tp + fp + positives)
        else:
            merit = -(self.costs[0] * fp + self.costs[1] * (positives - tp))
        return int(np.argmax(merit >= (most := merit.max()) - 1e-13 * abs(most)))

    def _within_limit(self, rate: str, least: float, tp: Array, fp: Array) -> int:
        """The most recall or, under a limit on recall itself, the fewest false positives."""
        if rate == "selection_rate":
            return int(np.flatnonzero((tp + fp) / (tp[-1] + fp[-1]) <= least + 1e-13)[-1])
        rates = {"precision": divide(tp, tp + fp), "specificity": 1 - fp / fp[-1], "recall": tp / tp[-1]}[rate]
        is_within = rates >= least - 1e-13
        if not is_within.any():
            raise Error(
                f"`threshold={quoted(self.rule)}`: the most that any reaches is {np.nanmax(rates):.4g}. Ask for less."
            )
        return int(np.argmax(is_within if rate == "recall" else np.where(is_within, tp, -1)))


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
    if match := re.fullmatch(r"(?:(precision|specificity|recall)\s*>=|fpr\s*<=)\s*(.+)", text.strip().lower()):
        share = float(read.amount(match[2], keyword))
        if share <= 1:
            return Tuning(match[0], limit=(match[1], share) if match[1] else ("specificity", 1 - share))
    if match := re.fullmatch(r"selection_rate\s*<=\s*(.+)", text.strip().lower()):
        return Tuning(match[0], limit=("selection_rate", float(read.share(match[1], keyword))))
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise Error(
        f"`{keyword}`: cannot read {quoted(text)}. Give a number, youden, f1, cost:FP,FN, or a limit in quotes: "
        f"'precision>=0.9', 'specificity>=0.9', 'fpr<=0.1', 'recall>=0.9' or 'selection_rate<=1%'."
    )


def at_threshold(model: Model, threshold: float | Array) -> Model:
    scores = model.find(Scores) or model.find(LabelScores)
    if scores is None:
        raise Error("`threshold` needs a positive class. Add `positive=...`.")
    return model.offering(scores.at_threshold(threshold))
