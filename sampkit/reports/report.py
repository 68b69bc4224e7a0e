"""What `score`, `lift`, `check` and `bootstrap` with `stat` return."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

from sampkit.core.errors import Error, GateFailed, listed, or_missing, quoted, suggestion, unescaped
from sampkit.core.estimates import Estimate
from sampkit.core.log import printable
from sampkit.reports.findings import Findings
from sampkit.reports.html import as_fragment
from sampkit.reports.render import render

_LONGEST_NAME = 230  # MLflow takes 250 characters, and a number and a bound may follow.


class NoSuchFigure(Error, KeyError):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Report(Findings):
    """Single figures or, for curves and lift, a table. It prints as that table.

    >>> import sampkit
    >>> report = sampkit.score("preds.csv", truth="churn", prob=["new", "old"], require="roc_auc>=0.75")
    >>> round(report["roc_auc", "new"].value, 2)
    0.78
    >>> report.passed, len(report.failures)
    (False, 1)
    """

    def __iter__(self) -> Iterator[Estimate]:
        return chain(self.estimates, self.omissions)

    def __contains__(self, metric: object) -> bool:
        return bool(self.figures_of(str(metric)))

    def __getitem__(self, key: str | tuple[object, ...]) -> Estimate:
        """One figure: by its metric and then, as far as needed to single it out, its model, class and slice."""
        metric, *words = key if isinstance(key, tuple) else (key,)
        found = self.figures_of(str(metric))
        if not found:
            known = dict.fromkeys(each.metric for each in self.estimates)
            hint = suggestion(str(metric), known) if known else "It is a table: see its frame."
            raise NoSuchFigure(f"this report has no figure {quoted(metric)}. {hint}")
        wanted = [_as_label(word) for word in words if word is not None]
        fitting = [each for each in found if _names(each)[: len(wanted)] == wanted]
        fitting = fitting or [each for each in found if _in_order(wanted, _names(each))]
        if len(fitting) != 1:
            problem = f"{len(fitting)} figures fit {key!r}" if fitting else f"no figure fits {key!r}"
            places = listed([", ".join(_names(each)) for each in fitting or found])
            raise NoSuchFigure(f"{problem}. Give the metric, then its model, class and slice: {places}.")
        return fitting[0]

    def to_dict(self) -> dict[str, float]:
        """The figures and their bounds, under flat names that MLflow accepts. What is undefined is NaN.

        A name is the metric, then the model if there are several, the class and the slice.

        >>> import sampkit
        >>> list(sampkit.score("preds.csv", truth="churn", prob=["new", "old"], metrics="lift@10%").to_dict())
        ['lift_at_10pct.new', 'lift_at_10pct.old']
        """
        if self.table is not None and not self.estimates:
            raise Error("this report is a table, and has no single figures. Use its frame.")
        has_models = len({each.model for each in self.estimates} - {None}) > 1
        figures: dict[str, float] = {}
        for each in self:
            words = _names(each if has_models else replace(each, model=None))
            name = plain = ".".join(map(_plain, [each.metric, *words]))[:_LONGEST_NAME]
            for number in count(2):
                if name not in figures:
                    break
                name = f"{plain}-{number}"
            figures[name] = float(each)
            bounds = {"lower": each.lower, "upper": each.upper}
            figures |= {f"{name}.{side}": float(bound) for side, bound in bounds.items() if bound is not None}
        return figures

    def raise_if_failed(self) -> None:
        """Raise `GateFailed`, an AssertionError that lists the rules and checks that did not hold.

        >>> import sampkit
        >>> sampkit.score("preds.csv", truth="churn", prob="new", require="roc_auc>=0.75").raise_if_failed()
        """
        __tracebackhide__ = True  # This makes pytest point at the caller's line.
        if self.failures:
            raise GateFailed(*(printable(unescaped(each)) for each in self.failures))

    def __repr__(self) -> str:
        return "\n".join(
            [render(self, "table").rstrip("\n"), *(f"failed: {printable(each)}" for each in self.failures)]
        )

    def _repr_html_(self) -> str:
        return as_fragment(self)


def _plain(word: str) -> str:
    return re.sub(r"[^\w-]+", "_", word.replace("@", "_at_").replace("%", "pct")) or "_"


def _as_label(word: object) -> str:
    return str(word).lower() if isinstance(word, bool) else str(word)


def _names(estimate: Estimate) -> list[str]:
    slices = map(or_missing, estimate.by)
    return [name for name in (estimate.model, estimate.label, *slices) if name is not None]


def _in_order(wanted: Sequence[str], names: Sequence[str]) -> bool:
    """Whether the wanted words are among the names, in the same order."""
    rest = iter(names)
    return all(word in rest for word in wanted)
