"""What a report left out. It is part of the report, and whatever could flatter a model fails its gate."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from sampkit.core.estimates import Estimate
from sampkit.reports.gates import Rule, Verdict, judge, parse_rules

UNANSWERED = "unanswered"  # This is the share of the rows with a truth for which a model has no prediction.
DROPPED_ROWS = "dropped_rows"  # They lack something else that is needed, such as the truth.
SKIPPED_QUERIES = "skipped_queries"
UNSCORED_LABELS = "unscored_labels"
UNJUDGED_CLASSES = "unjudged_classes"
SKIPPED_FILES = "skipped_files"
EMPTY_FILES = "empty_files"
OMISSIONS = (UNANSWERED, DROPPED_ROWS, SKIPPED_QUERIES, UNSCORED_LABELS, UNJUDGED_CLASSES, SKIPPED_FILES, EMPTY_FILES)
_FLATTERING = (UNANSWERED, UNSCORED_LABELS, SKIPPED_FILES)


def omission(name: str, count: int, of: int, why: str, whose: str | None = None) -> list[Estimate]:
    """One figure if anything was left out, and else none."""
    return [Estimate(whose, name, count, of, notes=(why,))] if count else []


def judge_omissions(
    rules: Sequence[Rule], omitted: Sequence[Estimate], by: Sequence[str], is_gate: bool
) -> list[Verdict]:
    """`rules` are those on omissions. In a gate, what could flatter and has no rule must be 0."""
    verdicts = []
    for rule in rules:
        # Where nothing was left out, there is no figure.
        figures = rule.covered(omitted) or [Estimate(rule.label, rule.metric.lower(), 0, 0)]
        verdicts += judge([rule], figures, by)
    ruled = {each for rule in rules for each in rule.covered(omitted)}
    for name in _FLATTERING if is_gate else ():
        if others := [each for each in omitted if each.metric == name and each not in ruled]:
            (verdict,) = judge([Rule(f"{name}<=0", name, None, "value", "<=", 0)], others, by)
            advice = f". A rule on {name} can allow that"
            verdicts.append(replace(verdict, failures=[failure + advice for failure in verdict.failures]))
    return verdicts


def with_omission_columns(table: pl.DataFrame, omitted: Sequence[Estimate]) -> pl.DataFrame:
    """A curve or a lift table has no place for single figures, so each kind gets a column with its largest."""
    names = dict.fromkeys(each.metric for each in omitted)
    largest = {name: max(each.value or 0 for each in omitted if each.metric == name) for name in names}
    return table.with_columns(pl.lit(value, pl.Float64).alias(name) for name, value in largest.items())


def rules_on_figures(texts: Sequence[str], intervals: bool, errors: bool = False) -> list[Rule]:
    """Those on omissions are left for `publish` to hold."""
    return [rule for rule in parse_rules(texts, intervals, errors) if rule.metric.lower() not in OMISSIONS]
