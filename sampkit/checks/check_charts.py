"""Which pictures `plot` draws for `check`. What failed comes first, and is marked."""

from collections.abc import Sequence
from dataclasses import replace

from sampkit.checks.compare_columns import ComparedTable
from sampkit.core.estimates import Estimate
from sampkit.reports.charts import MOST_PANELS, Chart, of_estimates, slice_title


def charts_of(
    by: Sequence[str], estimates: Sequence[Estimate], compared: Sequence[ComparedTable], failed: Sequence[Estimate]
) -> list[Chart]:
    leaks = sorted((each for each in estimates if each.metric == "target_leak"), key=lambda each: -(each.value or 0))
    charts = of_estimates(leaks, (), failed)
    faults: dict[tuple[object, ...], list[str]] = {}
    for each in failed:
        faults.setdefault((each.by, each.model, each.label), []).append(each.metric)
    psi = {(each.by, each.model, each.label): each.value or 0 for each in estimates if each.metric == "psi"}
    keyed = [
        ((values, each.tables[1], each.column), each, code)
        for table in compared
        for code, values in enumerate(table.slices.coded()[0])
        for each in table.columns
    ]
    # One more than can be shown, so that the plot says that there are more.
    for key, comparison, code in sorted(keyed, key=lambda pair: (pair[0] not in faults, -psi[pair[0]]))[
        : MOST_PANELS + 1
    ]:
        chart = comparison.chart(", ".join(filter(None, [comparison.column, slice_title(by, key[0])])), code)
        charts.append(replace(chart, failed=", ".join(dict.fromkeys(faults.get(key, ())))))
    return charts
