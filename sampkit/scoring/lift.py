"""The lift table of loaded scores, slice by slice."""

from collections.abc import Sequence
from dataclasses import dataclass

from sampkit.core import settings as read
from sampkit.core.errors import Error, quoted
from sampkit.core.log import note
from sampkit.core.settings import Settings, setting
from sampkit.metrics import curves
from sampkit.metrics.catalog import find_metric, measures_of
from sampkit.metrics.metric import Metric
from sampkit.metrics.models import Model, Subset
from sampkit.metrics.scores import Scores, score_curve
from sampkit.reports.gates import Rule, failures
from sampkit.reports.report import Report
from sampkit.scoring import charts
from sampkit.scoring.estimation import estimate
from sampkit.scoring.slices import Slices

MAX_BINS = 10_000


@dataclass(frozen=True, kw_only=True)
class Lifting(Settings):
    bins: int = setting(read.count(), 10)

    def check(self) -> None:
        if self.bins > MAX_BINS:
            raise Error(f"`bins` is limited to {MAX_BINS:,}. For every threshold, use score with `curve='thresholds'`.")


def gated_metrics(rules: Sequence[Rule]) -> list[Metric]:
    names = list(dict.fromkeys(rule.metric.lower() for rule in rules))
    for name in names:
        if not name.startswith(("lift@", "gain@")):
            raise Error(f"`require`: lift has no figure {quoted(name)}. Name a depth: lift@10% or gain@10%.")
    return [find_metric(name, "require") for name in names]


def lift_report(
    models: Sequence[Model], slices: Slices, lifting: Lifting, metrics: Sequence[Metric], rules: Sequence[Rule]
) -> Report:
    measures, estimates, tables = measures_of(models, metrics), [], []
    for by, rows in slices:
        subset = Subset.of(models, slices.weights, rows)
        estimates += [estimate(measure, [subset], by, len(subset)) for measure in measures]
        for place, model in enumerate(models if len(subset) else ()):
            summaries = subset.summaries(place, Scores)
            assert summaries
            curve = summaries.of(score_curve)
            tables.append((by, model.name, curves.lift(curve, lifting.bins)))
            if not curve.tp[-1]:
                note(f"{charts.title(model.name, by)}: no positive rows, so lift is undefined")
    names, table = slices.stack(tables)
    pictures = charts.of_lift({charts.title(model, by): bins for by, model, bins in tables})
    return Report(names, estimates, table, charts=pictures, failures=failures(rules, estimates))
