"""The metrics of `score`. The options, the gates, the help and the manual all come from here."""

from collections.abc import Sequence
from types import ModuleType

from sampkit.core.errors import Error, quoted, suggestion
from sampkit.metrics import classification, decomposition, probabilities, regression, scores
from sampkit.metrics.classification import Classes, TwoClasses
from sampkit.metrics.metric import Metric, PerClass, Rows
from sampkit.metrics.models import Measure, Model

# Each has METRICS, and may have named(), which makes a metric from a name such as f3 or lift@5%.
FAMILIES: tuple[ModuleType, ...] = (regression, decomposition, classification, scores, probabilities)


def catalog() -> list[Metric]:
    return [metric for family in FAMILIES for metric in family.METRICS]


def find_metric(name: str, keyword: str) -> Metric:
    name, known = name.strip().lower(), {metric.name: metric for metric in catalog()}
    made = (family.named(name) for family in FAMILIES if hasattr(family, "named"))
    metric: Metric | None = known.get(name) or next(filter(None, made), None)
    if not metric:
        raise Error(f"`{keyword}`: no metric {quoted(name)}. {suggestion(name, known)}")
    return metric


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
    if not isinstance(compute, PerClass):
        return [Measure(metric, model, place, compute)]
    rows = None if place is None else models[model].inputs[place]
    if isinstance(rows, Classes) and not isinstance(rows, TwoClasses):
        return [Measure(metric, model, place, compute.of(code, name), name) for code, name in enumerate(rows.classes)]
    return [Measure(metric, model, place, compute.of(1, rows.classes[1] if isinstance(rows, Classes) else ""))]
