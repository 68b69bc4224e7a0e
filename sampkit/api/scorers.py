"""Any metric of `score` as scikit-learn's `scoring=`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sampkit.api.adapters import refuse_values, table_for
from sampkit.api.call import refuse_unknown
from sampkit.api.score import score
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.estimates import Better
from sampkit.metrics.catalog import find_metric
from sampkit.metrics.classes import Answers
from sampkit.metrics.metric import Metric
from sampkit.metrics.probabilities import Probabilities
from sampkit.metrics.ranking import Queries
from sampkit.metrics.scores import Scores

_KEYWORDS = ("positive", "threshold", "query", "skip_empty", "weight", "prior", "label_case")


def scorer(metric: str, **keywords: Any) -> "Scorer":
    """A metric for `scoring=`. Higher is better there, so losses and errors come out negative.

    Args:
        metric: Any name that `score` takes, such as "lift@10%".
        keywords: These of `score`: positive, threshold, prior and label_case; query, skip_empty and weight, whose
            names are columns of X. Of two classes, the estimator's second is positive unless given.

    >>> import pandas as pd, sampkit
    >>> from sklearn.linear_model import LogisticRegression
    >>> customers = pd.read_csv("data.csv")
    >>> X, y = customers[["months", "calls"]], customers["churn"]
    >>> sampkit.scorer("log_loss")(LogisticRegression().fit(X, y), X, y) < 0
    True
    """
    refuse_unknown(score, keywords)
    refuse_values("scorer", keywords)
    if others := [name for name in keywords if name not in _KEYWORDS]:
        raise Error(f"`{others[0]}` does not apply to a scorer, which gives one figure of one model. Drop it.")
    found = Scorer(metric, keywords)
    if found.metric.better is Better.NEITHER or found.metric.is_count:
        raise Error(f"no model is best at {quoted(metric)}, so a search cannot go by it. Choose another metric.")
    return found


@dataclass(frozen=True)
class Scorer:
    name: str
    keywords: dict[str, Any]

    @property
    def metric(self) -> Metric:
        return find_metric(self.name, "metric", (Queries,) if self.keywords.get("query") is not None else ())

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        if str(getattr(y, "dtype", "")) == "boolean":
            y = y.astype(float)  # scikit-learn learns pandas' nullable flags as numbers.
        metric, keywords = self.metric, {**self.keywords, **self._predictions(estimator, X, y)}
        if sample_weight is not None:
            if "weight" in keywords:
                raise Error("both `weight` and sample_weight were given. Drop one.")
            keywords["weight"] = np.asarray(sample_weight)
        keywords |= {"truth": {"y": y}, "na": ""}  # A class that the estimator has learnt may well be called NA.
        report = score(table_for(X, self.keywords), metrics=metric.name, **keywords)
        figures = report.figures_of(metric.name)
        if len(figures) > 1:
            raise Error(f"{metric.name} has a figure for each class. Give `positive=...`, or use {metric.name}_macro.")
        if figures[0].value is None:
            raise Error(f"{metric.name} is undefined on these rows: {figures[0].note}.")
        return metric.better.value * figures[0].value

    def _accept_sample_weight(self) -> bool:
        """A search asks this of each scorer in a dict."""
        return True

    def _predictions(self, estimator: Any, X: Any, y: Any) -> dict[str, Any]:
        """The keywords that give `score` what the metric needs of the estimator."""
        needs = self.metric.needs
        if not hasattr(estimator, "classes_"):
            if issubclass(needs, Queries | Scores):
                if hasattr(estimator, "decision_function"):
                    return {"prob": _ranks(estimator.decision_function(X))}
                return {"prob": np.asarray(estimator.predict(X))}
            return {"pred": np.asarray(estimator.predict(X)), "task": needs.task}
        classes = np.asarray(estimator.classes_).tolist() if np.ndim(y) == 1 else list(range(np.shape(y)[1]))
        is_binary = len(classes) == 2 and np.ndim(y) == 1 and np.isin(y, classes).all()
        positive = self.keywords.get("positive", classes[1] if is_binary else None)
        which = {} if positive is None or issubclass(needs, Queries) else {"positive": positive}
        if not issubclass(needs, Queries | Scores | Probabilities) and not {"threshold", "prior"} & set(self.keywords):
            task = {"task": needs.task} if np.ndim(y) == 1 else {}
            return {"pred": np.asarray(estimator.predict(X)), **task, **(which if issubclass(needs, Answers) else {})}
        if hasattr(estimator, "predict_proba"):
            scores = estimator.predict_proba(X)
            if isinstance(scores, list):  # A forest gives both classes' chances for each of several labels.
                scores = np.column_stack([each[:, -1] for each in scores])
        elif issubclass(needs, Probabilities) or not issubclass(needs, Queries | Scores) or len(classes) > 2:
            raise Error(
                f"{self.metric.name} needs probabilities, and the estimator has no predict_proba. Calibrate it."
            )
        else:
            ranks = _ranks(estimator.decision_function(X))
            scores = np.column_stack([1 - ranks, ranks])
        if positive is None:
            return {"probs": pl.DataFrame(scores, list(map(str, classes)), orient="row")}
        if positive not in classes:
            raise Error(f"`positive`: {quoted(positive)} is not a class. Choose from {listed(classes)}.")
        return {"prob": np.asarray(scores)[:, classes.index(positive)], **which}


def _ranks(scores: Array) -> Array:
    """Only the order counts, and `score` warns of scores outside 0..1."""
    return np.asarray(np.unique(scores, return_inverse=True)[1] / len(scores))
