"""Checking parts for leaks and drift, or samples against their population."""

from collections.abc import Sequence

from sampkit.checks.drift import Comparison, compare
from sampkit.checks.leakage import LEAKS, find_leaks, load_parts
from sampkit.checks.settings import Checking
from sampkit.core.estimates import Estimate
from sampkit.io.table import Table
from sampkit.reports.gates import Rule, failures, parse_rules
from sampkit.reports.report import Report


def audit_parts(sets: Sequence[Sequence[Table]], checking: Checking, rules: Sequence[Rule], plot: bool) -> Report:
    """Any leak fails, unless a rule sets another limit for it."""
    estimates, comparisons = list[Estimate](), list[Comparison]()
    for tables in sets:
        parts = load_parts(tables, checking)
        estimates += find_leaks(parts, checking.time_format)
        if checking.columns:
            compared = compare([part.dataset for part in parts], checking)
            estimates += [estimate for comparison in compared for estimate in comparison.estimates()]
            comparisons += compared
    limited = {rule.metric.lower() for rule in rules}
    leaks = dict.fromkeys(each.metric for each in estimates if each.metric in LEAKS and each.metric not in limited)
    rules = [*rules, *parse_rules([f"{name}<=0" for name in leaks], intervals=False)]
    return _report(estimates, comparisons if plot else [], rules)


def audit_samples(
    population: Table, samples: Sequence[Table], checking: Checking, rules: Sequence[Rule], plot: bool
) -> Report:
    comparisons = compare([population, *samples], checking)
    estimates = [estimate for comparison in comparisons for estimate in comparison.estimates()]
    return _report(estimates, comparisons if plot else [], rules)


def _report(estimates: Sequence[Estimate], shown: Sequence[Comparison], rules: Sequence[Rule]) -> Report:
    return Report(estimates=estimates, charts=[each.chart() for each in shown], failures=failures(rules, estimates))
