"""From the data that `score` is given to one table, with a column or a pattern of columns for each model."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from sampkit.columns.join import IdField, Keyed, join
from sampkit.columns.joined_table import JoinedFile, Origins, Side, joined_table
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import scan
from sampkit.core import settings as read
from sampkit.core.arrays import members
from sampkit.core.errors import Error, listed, quoted, suggestion
from sampkit.core.settings import Names, Settings, setting
from sampkit.engine.job import Job
from sampkit.io.opening import paths_in
from sampkit.io.shapes import loosely
from sampkit.io.table import Table
from sampkit.scoring.prediction_options import PredictionOptions

MAX_MODELS = 2000


@dataclass(frozen=True, kw_only=True)
class JoinOptions(Settings):
    on: Names = setting(read.columns, ())
    model: str | None = setting(read.column)


@dataclass(frozen=True)
class Inputs:
    table: Table
    predicted: PredictionOptions  # with one entry for each model
    names: Sequence[str]
    baseline: int | None
    sides: Sequence[Side] = ()  # of a join
    origins: Sequence[tuple[Side, str]] = ()  # of each model's predictions there
    on: Names = ()

    def finish(self) -> None:
        """Once all is loaded. A file that gave nothing was probably meant to be a model."""
        file = self.table.files[0]
        if isinstance(file, JoinedFile):
            file.release()
            truth = self.predicted.truth or ""
            giving = {side for side, column in file.used if column not in _columns_for(side.dataset, truth)}
            giving |= {side for side, _ in self.origins}
            idle = [side for side in self.sides if side not in giving]
            if len(idle) > 1 or (idle and not _columns_for(idle[0].dataset, truth)):
                raise Error(
                    f"`on`: {idle[-1].dataset.name} has none of the predictions. Check its header, or leave it out."
                )


def columns_by_pattern(table: Table, pattern: str) -> dict[int, str]:
    """The columns that fit p_{}, each with what stands for the braces."""
    shape = re.compile("(.+)".join(map(re.escape, pattern.strip().split("{}"))), re.IGNORECASE)
    return {column: match[1] for column, name in enumerate(table.all_names) if (match := shape.fullmatch(name.strip()))}


def _columns_for(table: Table, name: str) -> list[int]:
    return list(columns_by_pattern(table, name)) if "{}" in name and not table.matches(name) else table.matches(name)


def _entries(table: Table, predicted: PredictionOptions, keyword: str, not_by_star: Sequence[str]) -> list[str]:
    """The names or patterns that a keyword gives, with any * filled in."""
    given = getattr(predicted, keyword)
    if keyword == "probs":
        return list(dict.fromkeys(given))
    taken = {column for name in (predicted.truth or "", *not_by_star) for column in table.matches(name)}
    named = {name for text in given for name in (text, *text.split(","))}
    names = [name for name in table.split_names(given) if name in named or not taken & set(table.matches(name))]
    return list({tuple(table.matches(name)) or name: name for name in names}.values())


def _bounds(table: Table, predicted: PredictionOptions, keyword: str, models: Sequence[str]) -> list[str]:
    """The columns of `lower` or `upper`, in the order of the models. Where * found either, their names decide."""
    names = _entries(table, predicted, keyword, ())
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


def open_inputs(
    job: Job,
    data: Any,
    keyword: str,
    joining: JoinOptions,
    predicted: PredictionOptions,
    baseline: str | None,
    in_order: bool,
) -> Inputs:
    """`in_order` keeps the order of the first file's rows, for a series."""
    if not joining.on:
        if joining.model and baseline:
            raise Error("`baseline` pairs the rows of two models. Add `on=...`, the columns that name a row.")
        return _of_one_table(
            job.open(data) if keyword == "data" else job.open_other(data, keyword), predicted, baseline
        )
    tables = _open_each(job, data, keyword)
    keyed = [each for name, table in tables.items() for each in _keyed(name, table, joining, predicted)]
    if (
        joining.model
        and len(keyed) == len(tables)
        and not any(table.matches(joining.model) for table in tables.values())
    ):
        next(iter(tables.values())).find(joining.model, "model")
    models = {each: _predictions_in(each.dataset, predicted, joining) for each in keyed}
    labels = [each for each in keyed if not models[each] and _columns_for(each.dataset, predicted.truth or "")]
    leader = keyed[0] if in_order else next(iter(labels), None)
    sides = join(keyed, leader, may_repeat=bool(predicted.value), may_drop=job.reading.drop_missing)
    origins = [(side, entry) for side, each in zip(sides, keyed) for entry in models[each]]
    if not origins:
        keyed[-1].dataset.find(getattr(predicted, predicted.kind)[0], predicted.kind)
    return replace(_of_join(sides, origins, predicted, baseline), on=joining.on)


def _of_one_table(table: Table, predicted: PredictionOptions, baseline: str | None) -> Inputs:
    kind, place = predicted.kind, None
    entries = _entries(table, predicted, kind, ())
    if baseline is not None:
        is_pattern = kind == "probs" or predicted.is_multilabel
        keys = [entry if is_pattern else table.find(entry, kind) for entry in entries]
        key = baseline if is_pattern else table.find(baseline, "baseline")
        entries += [] if key in keys else [baseline]
        place = [*keys, key].index(key)
    names = [
        entry if "{}" in entry else table.all_names[table.find(entry, kind)] for entry in entries if kind != "probs"
    ]
    bounds = {bound: _bounds(table, predicted, bound, entries) for bound in ("lower", "upper")}
    return _checked(Inputs(table, replace(predicted, **{**bounds, kind: entries}), names or entries, place))  # type: ignore[arg-type]


def _checked(inputs: Inputs) -> Inputs:
    predicted = inputs.predicted
    if inputs.baseline is not None and len(inputs.names) < 2:
        raise Error("`baseline` is the only model. Name another one to compare with it.")
    if predicted.lower and not len(predicted.lower) == len(predicted.upper) == len(inputs.names):
        raise Error(f"`lower` and `upper` need a column each for every model: {listed(inputs.names)}.")
    return inputs


def _open_each(job: Job, data: Any, keyword: str) -> dict[str, Table]:
    """By the name that each would have as a model."""
    if isinstance(data, Mapping):
        return {str(name): job.open_other(each, str(name)) for name, each in data.items()}
    given = list(data) if isinstance(data, list | tuple) else [data]
    tables = [job.open_other(each, f"{keyword} {number}") for number, each in enumerate(given, 1)]
    paths = [
        PurePosixPath(table.name if (paths_in(each) or ["-"]) == ["-"] else str(each))
        for each, table in zip(given, tables)
    ]
    stems = [
        PurePosixPath(re.sub(r"\.(gz|zst)$", "", path.name)).stem if path.suffix[1:].isalpha() else path.name
        for path in paths
    ]
    names = stems
    for longer in ([path.parent.name or stem for path, stem in zip(paths, stems)], list(map(str, paths))):
        counts = Counter(names)
        names = [name if counts[name] == 1 else other for name, other in zip(names, longer)]
    if len(set(names)) < len(names):
        raise Error("`on`: a file is given twice. Give each once.")
    return dict(zip(names, tables))


def _predictions_in(table: Table, predicted: PredictionOptions, joining: JoinOptions) -> list[str]:
    entries = _entries(table, predicted, predicted.kind, table.split_names(joining.on))
    return [entry for entry in entries if _columns_for(table, entry)]


def _keyed(name: str, table: Table, joining: JoinOptions, predicted: PredictionOptions) -> list[Keyed]:
    """A long table gives one for each model."""
    ids = IdField(table, table.find_all(joining.on, "on"))
    models = (
        LabelField(table, [table.find(joining.model, "model")])
        if joining.model and table.matches(joining.model)
        else None
    )
    values = _predictions_in(table, predicted, joining) if predicted.value else []
    scanned = scan(table, [ids, models], [table.find(entry, "value") for entry in values])
    if not models:
        return [Keyed(name, scanned.dataset, ids.columns, scanned[ids])]
    labels = scanned[models].labels
    if len(labels) > MAX_MODELS:
        raise Error(
            f"`model`: {quoted(models.name)} has {len(labels):,} values; the limit is {MAX_MODELS:,}. Name another."
        )
    rows_by_model = zip(labels.names, members(labels.codes, len(labels)))
    return [Keyed(model, scanned.dataset, ids.columns, scanned[ids][rows], rows) for model, rows in rows_by_model]


def _of_join(
    sides: Sequence[Side], origins: Sequence[tuple[Side, str]], predicted: PredictionOptions, baseline: str | None
) -> Inputs:
    """Each file's columns go by FILE:COLUMN, and also by their own names if all files that have one agree on it."""
    shared: dict[str, tuple[str, list[tuple[Side, int]]]] = {}
    for side in sides:
        for column, name in enumerate(side.dataset.all_names):
            shared.setdefault(loosely(name), (name, []))[1].append((side, column))
    per_side = Counter(side for side, _ in origins)
    own: list[tuple[str, Origins]] = [
        (f"{side.name}:{name.strip()}", [(side, column)])
        for side in per_side
        for column, name in enumerate(side.dataset.all_names)
    ]
    table = joined_table(
        " and ".join(dict.fromkeys(side.dataset.name for side in sides[:3])), [*shared.values(), *own], sides
    )
    names = [
        side.name if per_side[side] == 1 else entry if len(per_side) == 1 else f"{side.name}:{entry}"
        for side, entry in origins
    ]
    if baseline is not None and baseline not in names:
        raise Error(f"`baseline`: no model {quoted(baseline)}. {suggestion(baseline, names)}")
    columns = {
        bound: [
            f"{side.name}:{entry.strip()}"
            for side in per_side
            for entry in _bounds(side.dataset, predicted, bound, [own for of, own in origins if of is side])
        ]
        for bound in ("lower", "upper")
    }
    columns[predicted.kind] = [f"{side.name}:{entry.strip()}" for side, entry in origins]
    place = None if baseline is None else names.index(baseline)
    return _checked(Inputs(table, replace(predicted, **columns), names, place, sides, origins))  # type: ignore[arg-type]
