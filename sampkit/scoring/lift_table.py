"""The lift table of loaded scores, slice by slice."""

from collections.abc import Sequence

import polars as pl

from sampkit.core import settings as read
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.log import note
from sampkit.core.settings import Settings, setting
from sampkit.evaluation.cases import Cases
from sampkit.evaluation.evaluate import BatchTabulator, evaluate
from sampkit.evaluation.one_by_one import SliceResult, Uncertainty
from sampkit.intervals.confidence import Confidence
from sampkit.metrics import curves
from sampkit.metrics.catalog import find_metric, measures_of
from sampkit.metrics.metric import Summaries
from sampkit.metrics.scores import score_curve
from sampkit.reports.gates import Rule, judge
from sampkit.reports.report import Report
from sampkit.scoring import score_charts

MAX_BINS = 10_000
_MOST_BINS_WITH_INTERVALS = 100


class LiftOptions(Settings):
    bins: int = setting(read.count(), 10)

    def check(self) -> None:
        if self.bins > MAX_BINS:
            raise Error(f"`bins` is limited to {MAX_BINS:,}. For every threshold, use score with `curve='thresholds'`.")


class Lifter(BatchTabulator):
    """Made before any row is read, so that a bad rule is refused at once."""

    def __init__(
        self, lifting: LiftOptions, rules: Sequence[Rule], confidence: Confidence | None, draws: Draws
    ) -> None:
        self._bins, self._rules, self._confidence, self._draws = lifting.bins, rules, confidence, draws
        names = list(dict.fromkeys(rule.metric.lower() for rule in rules))
        for name in names:
            if not name.startswith(("lift@", "gain@")):
                raise Error(f"`require`: lift has no figure {quoted(name)}. Name a depth: lift@10% or gain@10%.")
        self._gated = [find_metric(name, "require") for name in names]
        if confidence and self._bins > _MOST_BINS_WITH_INTERVALS:
            raise Error(f"`bins` is limited to {_MOST_BINS_WITH_INTERVALS} with `ci`. Give fewer.")
        depths = range(1, self._bins) if confidence else ()  # At the last depth, the gain is 1 for certain.
        self._gains = [find_metric(f"gain@{100 * number / self._bins:.12f}%", "bins") for number in depths]

    def report(self, cases: Cases) -> Report:
        uncertainty = Uncertainty(self._confidence, self._draws) if self._confidence else None
        found = evaluate(cases, measures_of(cases.models, [*self._gated, *self._gains]), uncertainty, self)
        assert found.table is not None
        estimates, table = found.estimates, found.table
        if self._gains:
            estimates = [each for each in estimates if each.metric not in {gain.name for gain in self._gains}]
        if undefined := table.filter(pl.col("lift").is_null()).select(*found.by, "bin").n_unique() // self._bins:
            note(f"{counted(undefined, 'slice')} with no positive rows, so lift is undefined")
        first = table.head(self._bins * score_charts.MOST_SHOWN).iter_slices(self._bins)
        shown = {score_charts.title(each["model"][0], found.by, each.row(0)[: len(found.by)]): each for each in first}
        verdicts = judge(self._rules, estimates, found.by)
        charts = score_charts.of_lift(shown)
        return Report(found.by, estimates, table, charts=charts, verdicts=verdicts, omissions=cases.omissions)

    def of_batch(self, summaries: Sequence[Summaries]) -> pl.DataFrame:
        return curves.lift(summaries[0].of(score_curve), self._bins)

    def of_slice(self, result: SliceResult, model: int) -> pl.DataFrame:
        table = self.of_batch(result.subset.observed[model])
        if not self._confidence:
            return table
        end = (model + 1) * (len(self._gated) + len(self._gains))
        gains, depth = result.estimates[end - len(self._gains) : end], table["depth"]
        lower = pl.Series([*(each.lower for each in gains), table["gain"][-1]], dtype=pl.Float64)
        upper = pl.Series([*(each.upper for each in gains), table["gain"][-1]], dtype=pl.Float64)
        return table.with_columns(
            gain_lower=lower, gain_upper=upper, cum_lift_lower=lower / depth, cum_lift_upper=upper / depth
        )
