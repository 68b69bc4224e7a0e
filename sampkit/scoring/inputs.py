"""Which columns of a table hold the predictions of each model."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sampkit.columns.joined_table import JoinedFile, Side
from sampkit.core.errors import Error, listed
from sampkit.core.frozen import frozen
from sampkit.core.settings import Names
from sampkit.io.shapes import loosely
from sampkit.io.table import Table
from sampkit.scoring.prediction_options import KINDS, PredictionOptions


@frozen
class Inputs:
    table: Table
    predicted: PredictionOptions  # Each model has one entry.
    names: Sequence[str]
    baseline: int | None
    sides: Sequence[Side] = ()  # Only a join has sides.
    origins: Sequence[tuple[Side, str]] = ()  # Each model's predictions come from one of the sides.
    on: Names = ()
    joins_judgments: bool = False  # A run of retrieved items is joined with the judgments of its queries.

    def truth_columns(self) -> list[int]:
        return columns_for(self.table, self.predicted.truth) if self.predicted.truth else []

    def model_columns(self) -> dict[str, list[int]]:
        """The columns in which each model must have a value."""
        predicted = self.predicted
        kinds = predicted.given(*KINDS, "lower", "upper") if not predicted.missing_wrong else []
        return {
            name: [column for kind in kinds for column in columns_for(self.table, getattr(predicted, kind)[place])]
            for place, name in enumerate(self.names)
        }

    def finish(self) -> None:
        """Once all is loaded. A file that gave nothing was probably meant to be a model."""
        file = self.table.files[0]
        if isinstance(file, JoinedFile):
            file.release()
            truth = self.predicted.truth or ""
            giving = {side for side, column in file.used if column not in columns_for(side.dataset, truth)}
            giving |= {side for side, _ in self.origins}
            idle = [side for side in self.sides if side not in giving]
            if len(idle) > 1 or (idle and not columns_for(idle[0].dataset, truth)):
                raise Error(
                    f"`on`: {idle[-1].dataset.name} has none of the predictions. Check its header, or leave it out."
                )


def columns_by_pattern(table: Table, pattern: str) -> dict[int, str]:
    """The columns that fit p_{}, each with what stands for the braces. Case is ignored only if none fits exactly."""
    shape = "(.+)".join(map(re.escape, pattern.strip().split("{}")))
    for flags in (re.NOFLAG, re.IGNORECASE):
        matches = enumerate(re.fullmatch(shape, name.strip(), flags) for name in table.listed_names)
        if found := {column: match[1] for column, match in matches if match}:
            return found
    return {}


def columns_for(table: Table, name: str) -> list[int]:
    return list(columns_by_pattern(table, name)) if "{}" in name and not table.matches(name) else table.matches(name)


def model_entries(table: Table, predicted: PredictionOptions, keyword: str, not_by_star: Sequence[str]) -> list[str]:
    """The names or patterns that a keyword gives, with any * filled in."""
    given = getattr(predicted, keyword)
    if keyword == "probs":
        return list(dict.fromkeys(given))
    taken = {column for name in (predicted.truth or "", *not_by_star) for column in table.matches(name)}
    named = {name for text in given for name in (text, *text.split(","))}
    names = [name for name in table.split_names(given) if name in named or not taken & set(table.matches(name))]
    return list({tuple(table.matches(name)) or name: name for name in names}.values())


def bound_columns(table: Table, predicted: PredictionOptions, keyword: str, models: Sequence[str]) -> list[str]:
    """The columns of `lower` or `upper`, in the order of the models. Where * found either, their names decide."""
    names = model_entries(table, predicted, keyword, ())
    patterns = [*getattr(predicted, keyword), *getattr(predicted, predicted.kind)]
    if keyword == predicted.kind or not 1 < len(names) == len(models) or "*" not in "".join(patterns):
        return names
    by_stem, stems = dict(zip(_stems(names), names)), _stems(models)
    if len(by_stem) < len(names) or set(stems) != set(by_stem):
        raise Error(
            f"`{keyword}`: cannot tell which of {listed(names)} goes with which of {listed(models)}. "
            "List them all in one order, without *."
        )
    return [by_stem[stem] for stem in stems]


def _stems(names: Sequence[str]) -> list[frozenset[str]]:
    """Each name's words and numbers, less those that all share: lo_80 and lo_95 give 80 and 95."""
    words = [frozenset(re.findall(r"[^\W\d_]+|\d+", loosely(name))) for name in names]
    return [own - frozenset.intersection(*words) for own in words]


def of_one_table(table: Table, predicted: PredictionOptions, baseline: str | None) -> Inputs:
    kind, place = predicted.kind, None
    entries = model_entries(table, predicted, kind, ())
    if baseline is not None:
        is_pattern = kind == "probs" or predicted.is_multilabel
        keys = [entry if is_pattern else table.find(entry, kind) for entry in entries]
        key = baseline if is_pattern else table.find(baseline, "baseline")
        entries += [] if key in keys else [baseline]
        place = [*keys, key].index(key)
    names = [
        entry if "{}" in entry else table.all_names[table.find(entry, kind)] for entry in entries if kind != "probs"
    ]
    bounds = {bound: bound_columns(table, predicted, bound, entries) for bound in ("lower", "upper")}
    return checked_inputs(Inputs(table, replace(predicted, **{**bounds, kind: entries}), names or entries, place))  # type: ignore[arg-type]


def checked_inputs(inputs: Inputs) -> Inputs:
    predicted = inputs.predicted
    if inputs.baseline is not None and len(inputs.names) < 2:
        raise Error("`baseline` is the only model. Name another one to compare with it.")
    if predicted.lower and not len(predicted.lower) == len(predicted.upper) == len(inputs.names):
        raise Error(f"`lower` and `upper` need a column each for every model: {listed(inputs.names)}.")
    return inputs
