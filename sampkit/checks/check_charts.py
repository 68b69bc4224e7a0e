"""Which pictures `plot` draws for `check`. What failed comes first, and is marked."""

from collections.abc import Sequence
from dataclasses import replace

from sampkit.checks.comparison import Comparison
from sampkit.core.estimates import Estimate
from sampkit.reports.charts import MOST_PANELS, Chart, of_estimates, slice_title


def charts_of(
    by: Sequence[str], estimates: Sequence[Estimate], comparisons: Sequence[Comparison], failed: Sequence[Estimate]
) -> list[Chart]:
    leaks = sorted((each for each in estimates if each.metric == "target_leak"), key=lambda each: -(each.value or 0))
    charts = of_estimates(leaks, (), failed)
    faults: dict[tuple[object, ...], list[str]] = {}
    for each in failed:
        faults.setdefault((each.by, each.model, each.label), []).append(each.metric)
    psi = {(each.by, each.model, each.label): each.value or 0 for each in estimates if each.metric == "psi"}
    keyed = [((each.by, each.tables[1], each.column), each) for each in comparisons]
    # One more than can be shown, so that the plot says that there are more.
    for key, comparison in sorted(keyed, key=lambda pair: (pair[0] not in faults, -psi[pair[0]]))[: MOST_PANELS + 1]:
        chart = comparison.chart(", ".join(filter(None, [comparison.column, slice_title(by, comparison.by)])))
        charts.append(replace(chart, failed=", ".join(dict.fromkeys(faults.get(key, ())))))
    return charts
