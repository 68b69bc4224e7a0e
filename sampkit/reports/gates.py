"""Requirements such as roc_auc.lower>=0.75. Nothing passes by accident: not a typo, nor an undefined value."""

import math
import operator
import re
from collections.abc import Sequence

from sampkit.core.errors import Error, quoted, suggestion
from sampkit.core.estimates import Estimate
from sampkit.core.frozen import frozen
from sampkit.core.power import growth_to_settle
from sampkit.reports.charts import slice_title
from sampkit.reports.grid import of_metric

_TESTS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}
_RULE = re.compile(
    r"\s*(?P<metric>.+?)(?:\[(?P<label>[^\]]*)\])?(?:\.(?P<field>lower|upper|se))?\s*(?P<test>>=|<=|==|>|<)\s*"
    r"(?P<limit>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?P<percent>%?)\s*"
)


@frozen
class Rule:
    text: str
    metric: str
    label: str | None
    field: str
    test: str
    limit: float

    def holds(self, value: float | None) -> bool:
        if value is None:
            return False
        is_equal = math.isclose(value, self.limit, rel_tol=1e-13)  # A 0.8 reached by way of sums is still 0.8.
        return bool(_TESTS[self.test](self.limit if is_equal else value, self.limit))

    def covered(self, figures: Sequence[Estimate]) -> list[Estimate]:
        """The text in brackets names a class or a model, whichever it fits; else a model and its class."""
        own = of_metric(figures, self.metric)
        if self.label is None:
            return own
        whole = f"{self.metric}[{self.label}]".lower()  # The brackets may be part of a column's name.
        model, _, label = self.label.rpartition(",")
        return (
            of_metric(figures, whole)
            or [figure for figure in own if self.label in (figure.label, figure.model)]
            or [figure for figure in own if (figure.model, figure.label) == (model.strip(), label.strip())]
        )


def parse_rules(texts: Sequence[str], intervals: bool, errors: bool = False) -> list[Rule]:
    """`intervals` and `errors` say whether the report will have bounds and standard errors."""
    rules = []
    for text in texts:
        if not (match := _RULE.fullmatch(text)):
            raise Error(
                f"`require`: {quoted(text)} is not a comparison with a number. Write it in quotes, like "
                "'roc_auc>=0.8': without them the shell takes > for a redirection."
            )
        field = match["field"] or "value"
        if field != "value" and not (intervals or (errors and field == "se")):
            raise Error(f"`require`: {quoted(text)} needs an interval. Add `ci=True`.")
        limit = float(match["limit"]) / (100 if match["percent"] else 1)
        rules.append(Rule(text.strip(), match["metric"], match["label"], field, match["test"], limit))
    return rules


@frozen
class Verdict:
    """Of one rule or check."""

    rule: str
    failures: Sequence[str] = ()  # Each failure is put in words.
    failed: Sequence[Estimate] = ()
    seen: str = ""  # The rule was held against these values.
    covered: Sequence[Estimate] = ()
    limit: float | None = None


def judge(rules: Sequence[Rule], figures: Sequence[Estimate], by: Sequence[str], units: str = "rows") -> list[Verdict]:
    """`units` is what a figure's n counts."""
    verdicts = []
    for rule in rules:
        if not (covered := rule.covered(figures)):
            raise Error(f"`require`: nothing in this report matches {quoted(rule.text)}. {_hint(rule, figures)}")
        failed = [figure for figure in covered if not rule.holds(getattr(figure, rule.field))]
        known = [value for figure in covered if (value := getattr(figure, rule.field)) is not None]
        seen = " to ".join(dict.fromkeys(_shown(rule, value) for value in (min(known), max(known)))) if known else ""
        failures = [_failure(rule, figure, by) + _rows_to_settle(rule, figure, units) for figure in failed]
        verdicts.append(Verdict(rule.text, failures, failed, seen, covered, rule.limit))
    return verdicts


def _hint(rule: Rule, figures: Sequence[Estimate]) -> str:
    own = of_metric(figures, rule.metric)
    if own and rule.label is not None:
        return suggestion(rule.label, (name for each in own for name in (each.label, each.model) if name))
    return suggestion(rule.metric, dict.fromkeys(figure.metric for figure in figures))


def _failure(rule: Rule, figure: Estimate, by: Sequence[str]) -> str:
    value, reason = getattr(figure, rule.field), f" ({figure.note})" if figure.notes else ""
    place = ", ".join(filter(None, [slice_title(by, figure.by), figure.model, figure.label]))
    return f"{rule.text} for {place}: {'undefined' if value is None else _shown(rule, value)}{reason}"


def _rows_to_settle(rule: Rule, figure: Estimate, units: str) -> str:
    """For a bound that fails where the estimate passes."""
    value, bound = figure.value, getattr(figure, rule.field)
    if rule.field not in ("lower", "upper") or bound is None or value is None or value == rule.limit:
        return ""
    if not (rule.holds(value) and figure.se):
        return ""
    needed = float(f"{figure.n * growth_to_settle(value, bound, figure.se, rule.limit):.2g}")
    return f"; the estimate, {value:.4g}, passes, and about {needed:,.0f} {units} would settle it"


def _shown(rule: Rule, value: float) -> str:
    """Rounded, but not so far that 0.79999 would seem to meet >=0.8."""
    short = f"{value:.4g}"
    is_fair = rule.holds(float(short)) == rule.holds(value)
    return short if is_fair and abs(value) < 1000 else f"{value:.15g}"
