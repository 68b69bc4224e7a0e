"""Checking parts for leaks and drift, or samples against their population."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from sampkit.checks.check_charts import DRIFT, charts_of
from sampkit.checks.check_options import CheckOptions
from sampkit.checks.compare_columns import ComparedTable, compare
from sampkit.checks.compared_columns import compared_columns
from sampkit.checks.comparison import Comparison
from sampkit.checks.contamination import contamination
from sampkit.checks.leak import Leak
from sampkit.checks.leakage import LEAKS, find_leaks
from sampkit.checks.row_hashes import Part, load_parts
from sampkit.checks.target import target_leaks
from sampkit.columns.ngrams import DEFAULT_NGRAM
from sampkit.columns.scan import scan
from sampkit.core.draws import Draws
from sampkit.core.errors import counted, listed, quoted
from sampkit.core.estimates import Estimate
from sampkit.core.frozen import frozen
from sampkit.core.log import warn
from sampkit.evaluation.left_out import dropped_rows
from sampkit.evaluation.one_by_one import Uncertainty
from sampkit.intervals.confidence import Confidence
from sampkit.io.table import Dataset, Table
from sampkit.reports.gates import Rule, Verdict, judge, parse_rules
from sampkit.reports.omissions import OMISSIONS
from sampkit.reports.report import Report

# They hold for each figure on which the user sets no rule.
_LIMITS = {**dict.fromkeys([*LEAKS, "contaminated_rows"], 0), "target_leak": 0.95}
_FOR_LABELS = {"ks": "tvd", "out_of_range": "unseen"}  # Labels have these in place of the figures of numbers.


@frozen
class Leakage:
    parts: Sequence[Part]
    remarks: Sequence[str]  # They say how the rows were compared.
    checking: CheckOptions

    @cached_property
    def leaks(self) -> list[Leak]:
        checking, datasets = self.checking, [part.dataset for part in self.parts]
        texts = list(contamination(datasets, checking.text, checking.ngram or DEFAULT_NGRAM))
        if "shared_rows" not in self.parts[0].hashed:
            texts = [each.noted(*self.remarks) for each in texts]
        return [*find_leaks(self.parts, self.remarks), *texts]


def leaks_among(tables: Sequence[Table], checking: CheckOptions) -> Leakage:
    columns, remarks = compared_columns(tables, checking)
    return Leakage(load_parts(tables, columns, checking), remarks, checking)


@frozen
class Audit:
    checking: CheckOptions
    rules: Sequence[Rule]
    confidence: Confidence | None
    plot: bool
    draws: Draws

    def of_parts(
        self, sets: Sequence[Sequence[Table]], omissions: Sequence[Estimate], found: Sequence[Leakage] = ()
    ) -> Report:
        """`found` has the leaks of each set, if they are known already."""
        checking, estimates, compared, omitted = self.checking, list[Estimate](), list[ComparedTable](), [*omissions]
        for place, tables in enumerate(sets):
            if len(tables) > 1:
                leakage = found[place] if found else leaks_among(tables, checking)
                parts = leakage.parts
                datasets, complete = [part.dataset for part in parts], [part.complete for part in parts]
                estimates += [each.estimate for each in leakage.leaks]
            else:
                datasets = complete = [self._alone(tables[0])]
            omitted += [lost for each in complete for lost in dropped_rows(each.dropped_rows, each.with_dropped_rows())]
            if checking.target:
                skills = target_leaks(complete, checking.target, checking.exclude, self.draws)
                estimates += [each for each in skills if each.metric not in OMISSIONS]
                omitted += [each for each in skills if each.metric in OMISSIONS]
            if checking.columns:
                of_set = compare(datasets, checking, self._has_groups)
                estimates += self._drift(of_set)
                compared += of_set
        return replace(self._report(estimates, compared, _LIMITS), omissions=omitted)

    @property
    def _has_groups(self) -> bool:
        return bool(self.confidence and self.checking.group)

    def _alone(self, table: Table) -> Dataset:
        self.checking.refuse(["key", "group", "time", "text", "columns"], "compares parts. Give two or more")
        table.find_all(self.checking.exclude, "exclude")
        return scan(table, [], [table.find(self.checking.target or "", "target")]).dataset

    def of_samples(self, population: Table, samples: Sequence[Table], omissions: Sequence[Estimate]) -> Report:
        compared = compare([population, *samples], self.checking, self._has_groups)
        limits = {} if self.checking.columns else {"missing_columns": 0}
        return replace(self._report(self._drift(compared), compared, limits), omissions=omissions)

    def verdict(self, report: Report) -> str:
        if report.failures:
            return counted(len(report.failures), "failure")
        return f"no check failed, but {report.caveat}" if report.caveat else "all checks passed"

    def _drift(self, compared: Sequence[ComparedTable]) -> list[Estimate]:
        uncertainty = Uncertainty(self.confidence, self.draws) if self.confidence else None
        figures = [estimate for table in compared for estimate in table.estimates(uncertainty)]
        return [*figures, *(table.missing_columns for table in compared)]

    def _report(
        self, estimates: list[Estimate], compared: Sequence[ComparedTable], limits: Mapping[str, float]
    ) -> Report:
        by = compared[0].slices.names() if compared else []
        comparisons = [column for table in compared for column in table.columns]
        uncovered = self._uncovered(comparisons, estimates)
        estimates = [
            each.noted(*uncovered[each.label]) if each.metric == "psi" and each.label in uncovered else each
            for each in estimates
        ]
        verdicts = judge(self.rules, estimates, by)
        ruled = {id(each) for rule in self.rules for each in rule.covered(estimates)}
        for metric, limit in limits.items():
            if others := [each for each in estimates if each.metric == metric and id(each) not in ruled]:
                verdicts += judge(parse_rules([f"{metric}<={limit}"], intervals=False), others, by)
        if escapes := self._escapes(comparisons):
            verdicts.append(Verdict("numbers stay numbers", list(dict.fromkeys(escapes))))
        pictures = charts_of(by, estimates, compared, verdicts) if self.plot else []
        is_ungated = comparisons and not any(rule.metric.lower() in DRIFT for rule in self.rules)
        return Report(
            by,
            estimates,
            charts=pictures,
            verdicts=verdicts,
            column_metrics=("target_leak", *DRIFT),
            caveat="nothing was required of the drift figures" if is_ungated else "",
        )

    def _covers(self, metric: str, comparison: Comparison) -> bool:
        """Whether a rule would hold the column's figure, if it had that one."""
        figure = Estimate(comparison.tables[1], metric, None, 0, comparison.column)
        return any(rule.covered([figure]) for rule in self.rules)

    def _escapes(self, comparisons: Sequence[Comparison]) -> list[str]:
        """A word among numbers must not take a column out of the only rule that watches it."""
        return [
            f"the rule on {metric} cannot cover {quoted(each.column)}: it has numbers in {each.tables[0]}, but "
            f"{quoted(each.stray)} in {each.tables[1]}. If these are labels, add a rule on {other}"
            for metric, other in _FOR_LABELS.items()
            for each in comparisons
            if each.stray is not None and self._covers(metric, each) and not self._covers(other, each)
        ]

    def _uncovered(self, comparisons: Sequence[Comparison], estimates: Sequence[Estimate]) -> dict[str, list[str]]:
        """Some figures are for numbers and some for labels, so a rule on one may leave columns out."""
        ruled = {rule.metric.lower() for rule in self.rules if rule.label is None}
        remarks: dict[str, list[str]] = {}
        for pair in _FOR_LABELS.items():
            for (metric, other), holds in ((pair, "labels"), (pair[::-1], "numbers")):
                covered = {each.label for each in estimates if each.metric == metric}
                left_out = [each.column for each in comparisons if each.column not in covered]
                if left_out and metric in ruled and other not in ruled:
                    names = listed(list(dict.fromkeys(left_out)))
                    warn(f"the rule on {metric} does not cover {names}: for {holds}, add one on {other} or psi")
                    for column in dict.fromkeys(left_out):
                        remarks.setdefault(column, []).append(f"the rule on {metric} does not cover this column")
        return remarks
