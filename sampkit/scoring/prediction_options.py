"""Where the truth and the predictions are."""

from typing import Any

from sampkit.core import settings as read
from sampkit.core.errors import Error, quoted
from sampkit.core.settings import Names, Settings, setting
from sampkit.metrics.items import Items
from sampkit.metrics.metric import Rows
from sampkit.metrics.multilabel import LabelScores, LabelSets
from sampkit.metrics.ranking import Queries
from sampkit.scoring.value_range import read_range

KINDS = ("pred", "prob", "probs", "value")


def _prior(value: Any, keyword: str) -> tuple[float, ...]:
    shares = [share for text in read.several(read.label)(value, keyword) for share in text.split(",")]
    if len(shares) != 2:
        raise Error(
            f"`{keyword}`: {quoted(value)} is not two shares of positives: in training, and really. Write 0.5,0.03."
        )
    return tuple(read.level(share, keyword) for share in shares)


class PredictionOptions(Settings):
    truth: str | None = setting(read.column)
    pred: Names = setting(read.columns, ())
    prob: Names = setting(read.columns, ())
    probs: Names = setting(read.several(read.text), ())
    value: Names = setting(read.columns, ())
    lower: Names = setting(read.columns, ())
    upper: Names = setting(read.columns, ())
    query: Names = setting(read.columns, ())
    positive: str | None = setting(read.label)
    task: str | None = setting(read.choice("regression", "classification"))
    missing_wrong: bool = setting(read.switch, False)
    minimize: bool = setting(read.switch, False)
    range: Names = setting(read_range, ())
    skip_empty: bool = setting(read.switch, False)
    label_lists: bool = setting(read.switch, False)  # The data showed that truth and predictions are lists.
    prior: tuple[float, ...] | None = setting(_prior)

    @property
    def kind(self) -> str:
        """The keyword that names the models."""
        return (self.given(*KINDS) or ["lower"])[0]

    @property
    def is_multilabel(self) -> bool:
        return "{}" in (self.truth or "")

    @property
    def own_inputs(self) -> tuple[type[Rows], ...]:
        """Where their metrics have the names of others."""
        if self.is_multilabel or self.label_lists:
            return LabelSets, LabelScores
        return (Queries,) if self.query else (Items,) if self.value else ()

    def check(self) -> None:
        if len(kinds := self.given(*KINDS)) > 1 or not (kinds or self.lower):
            problem = (
                f"{read.joined(kinds)} are different kinds of prediction" if kinds else "the predictions are missing"
            )
            raise Error(f"{problem}. Give one of `pred=...`, `prob=...` or `probs='p_{{}}'`, with one or more models.")
        if bool(self.lower) != bool(self.upper):
            raise Error("`lower` and `upper` go together. Give both.")
        if self.value:
            others = ["truth", "lower", "query", "task", "missing_wrong", "prior"]
            self.refuse(others, "does not apply to `value`, whose items are scored already")
        else:
            self.refuse(["minimize"], "says that a lower `value` is better. The other metrics know their direction")
            self.refuse(["range"], "gives the limits of `value`")
        if self.positive:
            self.refuse(["range"], "is for numbers, and `positive` for labels. Drop one")
        if not self.query:
            self.refuse(["skip_empty"], "needs `query=...`")
        if self.query:
            self.refuse(["pred", "probs", "lower", "task", "prior"], "does not apply to `query`, which ranks by `prob`")
        if self.is_multilabel:
            self.refuse(
                ["prob", "lower", "query", "task", "prior"],
                "does not apply to several labels. Give a pattern in `pred` or `probs`",
            )
        if self.task == "regression" or self.lower:
            self.refuse(
                ["prob", "probs", "positive", "missing_wrong"], "is for classes, not `task='regression'` or `lower`"
            )
        if self.lower and self.task == "classification":
            raise Error("`lower` bounds a number, not a class. Leave out `task`.")
        if not self.pred:
            self.refuse(["missing_wrong"], "is for predicted labels. Give them with `pred`")
        if self.pred:
            self.refuse(["prior"], "shifts probabilities. Give them with `prob`")
