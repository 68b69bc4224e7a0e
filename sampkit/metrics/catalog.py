"""The metrics of `score`. The options, the gates, the help and the manual all come from here."""

from collections.abc import Sequence
from types import ModuleType

from sampkit.core.errors import Error, quoted, suggestion
from sampkit.metrics import (
    calibration,
    classification,
    decomposition,
    forecasts,
    items,
    multilabel,
    probabilities,
    ranking,
    regression,
    scores,
)
from sampkit.metrics.classes import TwoClasses
from sampkit.metrics.metric import Metric, PerClass, Rows
from sampkit.metrics.models import Measure, Model

# Each has METRICS, and may have named(), which makes a metric from a name such as f3 or lift@5%.
FAMILIES: tuple[ModuleType, ...] = (
    regression,
    decomposition,
    forecasts,
    classification,
    scores,
    probabilities,
    calibration,
    multilabel,
    items,
    ranking,
)
_ELSEWHERE = {  # Other tools use these names.
    "average_precision": ("pr_auc", "prauc", "auprc", "aucpr", "auc_pr", "ap"),
    "roc_auc": ("auc", "auroc", "rocauc", "auc_roc", "c_statistic", "c_index"),
    "kappa_quadratic": ("qwk", "quadratic_kappa", "weighted_kappa"),
    "log_loss": ("logloss", "cross_entropy", "neg_log_loss", "mn_log_loss", "nll"),
    "accuracy": ("acc", "exact_match", "em", "subset_accuracy"),
    "recall": ("tpr", "sens"),
    "precision": ("ppv",),
    "specificity": ("tnr", "spec"),
    "mcc": ("matthews_corrcoef",),
    "r2": ("rsq", "r_squared"),
    "wape": ("wmape",),
    "hit@10": ("hit_rate", "hitrate", "hr"),
}


_APART = (multilabel.LabelSets, multilabel.LabelScores, items.Scored)  # These inputs have to be asked for.


def catalog() -> list[Metric]:
    return [metric for family in FAMILIES for metric in family.METRICS]


def find_metric(name: str, keyword: str, inputs: tuple[type[Rows], ...] = ()) -> Metric:
    """Where families share a name, the metric is that of one of these inputs."""
    name = name.strip().lower()
    made = (family.named(name) for family in FAMILIES if hasattr(family, "named"))
    found: list[Metric] = [*(metric for metric in catalog() if metric.name == name), *filter(None, made)]
    if not found:
        meant = next((ours for ours, theirs in _ELSEWHERE.items() if name.replace("-", "_") in theirs), None)
        hint = f"Did you mean {quoted(meant)}?" if meant else suggestion(name, (metric.name for metric in catalog()))
        raise Error(f"`{keyword}`: no metric {quoted(name)}. {hint}")
    fitting = [metric for metric in found if issubclass(metric.needs, inputs)]
    return (fitting or sorted(found, key=lambda metric: issubclass(metric.needs, _APART)))[0]


def _any_has(models: Sequence[Model], kind: type[Rows]) -> bool:
    return any(model.has(kind) for model in models)


def offered_metrics(models: Sequence[Model]) -> list[Metric]:
    return [metric for metric in catalog() if _any_has(models, metric.needs)]


def default_metrics(models: Sequence[Model]) -> list[Metric]:
    return [
        metric
        for metric in offered_metrics(models)
        if metric.default is True or (metric.default and _any_has(models, metric.default))
    ]


def measures_of(models: Sequence[Model], metrics: Sequence[Metric], baseline: int | None = None) -> list[Measure]:
    """Every metric of every model, then the other models' differences from the baseline."""
    measures = [
        measure for place in range(len(models)) for metric in metrics for measure in measures_for(models, place, metric)
    ]
    of_baseline = {(each.name, each.label): each for each in measures if each.model == baseline}
    differences = [
        Measure(each.metric, each.model, each.input, each.compute, each.label, of_baseline[each.name, each.label])
        for each in measures
        if each.model != baseline and (each.name, each.label) in of_baseline
    ]
    return measures + differences


def measures_for(models: Sequence[Model], model: int, metric: Metric) -> list[Measure]:
    place, compute = models[model].place_for(metric), metric.compute
    rows = None if place is None else models[model].inputs[place]
    if rows is not None:
        metric = rows.adapted(metric)
    if not isinstance(compute, PerClass):
        return [Measure(metric, model, place, compute)]
    if rows is None or isinstance(rows, TwoClasses):
        return [Measure(metric, model, place, compute.of(1, "" if rows is None else rows.classes[1]))]
    return [Measure(metric, model, place, compute.of(code, name), name) for code, name in enumerate(rows.class_names())]
