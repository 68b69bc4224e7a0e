"""Which pictures `plot` draws for `check`. What failed comes first, and is marked."""

from collections.abc import Sequence
from dataclasses import replace

from sampkit.checks.compare_columns import ComparedTable
from sampkit.core.estimates import Estimate
from sampkit.reports.charts import MOST_PANELS, Chart, of_estimates, slice_title
from sampkit.reports.gates import Verdict
from sampkit.reports.trends import along_slices, ordered_column

DRIFT = ("psi", "ks", "tvd", "missing_rate", "unseen", "out_of_range")


def charts_of(
    by: Sequence[str], estimates: Sequence[Estimate], compared: Sequence[ComparedTable], verdicts: Sequence[Verdict]
) -> list[Chart]:
    failed = [each for verdict in verdicts for each in verdict.failed]
    ruled = dict.fromkeys(verdict.covered[0].metric for verdict in verdicts if verdict.covered)
    leaks = sorted((each for each in estimates if each.metric == "target_leak"), key=lambda each: -(each.value or 0))
    charts = of_estimates(leaks, (), failed)
    sliced = [each for each in estimates if each.by]
    if (axis := ordered_column(by, sliced)) is not None:
        lines = ([each for each in sliced if each.metric == metric] for metric in dict.fromkeys([*ruled, "psi"]))
        return [*charts, *(along_slices(figures, by, axis, verdicts) for figures in lines if figures)]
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
    charts += of_estimates([each for each in estimates if each.metric in ruled and each.metric in DRIFT], by, failed)
    # One more than can be shown, so that the plot says that there are more.
    for key, comparison, code in sorted(keyed, key=lambda pair: (pair[0] not in faults, -psi[pair[0]]))[
        : MOST_PANELS + 1
    ]:
        chart = comparison.chart(", ".join(filter(None, [comparison.column, slice_title(by, key[0])])), code)
        charts.append(replace(chart, failed=", ".join(dict.fromkeys(faults.get(key, ())))))
    return charts
