"""Checking parts for leaks and drift, or samples against their population."""

from collections.abc import Sequence
from dataclasses import dataclass

from sampkit.checks.drift import Comparison, compare, missing_columns
from sampkit.checks.leakage import LEAKS, find_leaks, load_parts
from sampkit.checks.settings import Checking
from sampkit.core.draws import Draws
from sampkit.core.errors import counted, listed, quoted
from sampkit.core.estimates import Estimate
from sampkit.core.log import note
from sampkit.intervals.confidence import Confidence
from sampkit.io.table import Table
from sampkit.reports.gates import Rule, failures, parse_rules
from sampkit.reports.report import Report

_FAIL_BY_THEMSELVES = (*LEAKS, "missing_columns")  # unless a rule sets another limit
_DRIFT = ("ks", "tvd", "psi")


@dataclass(frozen=True)
class Audit:
    checking: Checking
    rules: Sequence[Rule]
    confidence: Confidence | None
    plot: bool
    draws: Draws

    def of_parts(self, sets: Sequence[Sequence[Table]]) -> Report:
        estimates, comparisons = list[Estimate](), list[Comparison]()
        for tables in sets:
            parts = load_parts(tables, self.checking)
            compared = compare([part.dataset for part in parts], self.checking) if self.checking.columns else []
            estimates += [*find_leaks(parts, self.checking.time_format), *self._drift(compared)]
            comparisons += compared
        return self._report(estimates, comparisons)

    def of_samples(self, population: Table, samples: Sequence[Table]) -> Report:
        comparisons = compare([population, *samples], self.checking)
        estimates = self._drift(comparisons)
        if not self.checking.columns:
            rows = {each.model: each.n for each in estimates}
            estimates += [missing_columns(population, each, rows[each.name], self.checking) for each in samples]
        return self._report(estimates, comparisons)

    def verdict(self, report: Report) -> str:
        if report.failures:
            return counted(len(report.failures), "failure")
        if any(each.metric in _DRIFT for each in report) and not any(
            rule.metric.lower() in _DRIFT for rule in self.rules
        ):
            return "no check failed, but nothing was required of the drift figures"
        return "all checks passed"

    def _drift(self, comparisons: Sequence[Comparison]) -> list[Estimate]:
        return [estimate for each in comparisons for estimate in each.estimates(self.confidence, self.draws)]

    def _report(self, estimates: Sequence[Estimate], comparisons: Sequence[Comparison]) -> Report:
        limited = {rule.metric.lower() for rule in self.rules}
        unlimited = dict.fromkeys(
            each.metric for each in estimates if each.metric in _FAIL_BY_THEMSELVES and each.metric not in limited
        )
        rules = [*self.rules, *parse_rules([f"{name}<=0" for name in unlimited], intervals=False)]
        failed = failures(rules, estimates)
        failed += self._escapes_from_ks(comparisons)
        self._tell_uncovered(comparisons)
        return Report(estimates=estimates, charts=[each.chart() for each in comparisons if self.plot], failures=failed)

    def _escapes_from_ks(self, comparisons: Sequence[Comparison]) -> list[str]:
        """A word among numbers must not take a column out of the only rule that watches it."""
        ruled = {rule.metric.lower() for rule in self.rules if rule.label is None}
        if "ks" not in ruled or "tvd" in ruled:
            return []
        return [
            f"the rule on ks cannot cover {quoted(each.column)}: it has numbers in {each.tables[0]}, but "
            f"{quoted(each.stray)} in {each.tables[1]}. If these are labels, add a rule on tvd"
            for each in comparisons
            if each.stray is not None
        ]

    def _tell_uncovered(self, comparisons: Sequence[Comparison]) -> None:
        """ks is for numbers and tvd for labels, so a rule on one of them may leave columns out."""
        ruled = {rule.metric.lower() for rule in self.rules if rule.label is None}
        for metric, other, of_labels, holds in (("ks", "tvd", True, "labels"), ("tvd", "ks", False, "numbers")):
            left_out = list(dict.fromkeys(each.column for each in comparisons if (each.numbers is None) == of_labels))
            if left_out and metric in ruled and other not in ruled:
                note(f"the rule on {metric} does not cover {listed(left_out)}: for {holds}, add one on {other} or psi")
