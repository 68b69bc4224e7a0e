"""From the data that `score` is given to one table: files are joined by their ids, and each id is accounted for."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from sampkit.columns.join import IdField, Keyed, join, sort_ids, without_filtered_ids
from sampkit.columns.joined_table import JoinedColumn, Side, joined_table
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import scan
from sampkit.core import settings as read
from sampkit.core.arrays import Array, members
from sampkit.core.errors import Error, quoted, suggestion
from sampkit.core.settings import Names, Settings, setting
from sampkit.engine.job import Job
from sampkit.io.opening import paths_in
from sampkit.io.shapes import loosely
from sampkit.io.table import Dataset, Table
from sampkit.parsing.cell_values import as_typed
from sampkit.scoring.inputs import Inputs, bound_columns, checked_inputs, columns_for, model_entries, of_one_table
from sampkit.scoring.prediction_options import PredictionOptions

MAX_MODELS = 2000
_LISTED = "(listed)"  # This truth is 1 for each id of a file that only lists ids.


class JoinOptions(Settings):
    on: Names = setting(read.columns, ())
    model: str | None = setting(read.column)
    absent_truth: str | None = setting(read.label)

    def check(self) -> None:
        if not self.on:
            self.refuse(["absent_truth"], "is for ids that the truth's file lacks. Add `on=...`")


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
    if not (predicted.truth or predicted.value or joining.absent_truth or (joining.on and predicted.query)):
        raise Error("`truth=...` is required: the true values. For items that are scored already, give `value=...`.")
    if not joining.on:
        if joining.model and baseline:
            raise Error("`baseline` pairs the rows of two models. Add `on=...`, the columns that name a row.")
        return of_one_table(job.open(data) if keyword == "data" else job.open_other(data, keyword), predicted, baseline)
    tables = _open_each(job, data, keyword)
    first = next(iter(tables.values()))
    if joining.model and not any(table.matches(joining.model) for table in tables.values()):
        first.find(joining.model, "model")
    has_queries = all(table.matches(name) for table in tables.values() for name in first.split_names(predicted.query))
    joins_judgments = bool(predicted.query) and has_queries and len(tables) > 1
    keys = replace(joining, on=(*predicted.query, *joining.on)) if joins_judgments else joining
    keyed = [each for name, table in tables.items() for each in _keyed(name, table, keys)]
    job.refuse_unused_rules()
    sort_ids(keyed)
    if not joins_judgments:  # There, an item that one file lacks has a meaning.
        keyed = without_filtered_ids(keyed)
    models = _models_of(keyed, predicted, keys)
    holders = [each for each in keyed if _holds_truth(each, models[each], predicted)]
    for each in keyed:
        if predicted.value:
            each.refuse_ids_of_several_files()
        else:
            each.refuse_repeats()
    may_lack = keyed if job.reading.drop_missing or joins_judgments else []
    may_lack = [
        *may_lack,
        *(each for each in keyed if (predicted.missing_wrong if models[each] else joining.absent_truth)),
    ]
    leader = keyed[0] if in_order else next((each for each in holders if not models[each]), None)
    sides = dict(zip(keyed, join(keyed, leader, may_lack, _remedy(predicted))))
    if not joins_judgments and (predicted.missing_wrong or joining.absent_truth):
        _refuse_partial_rules(list(sides.values()))
    origins = [(sides[each], entry) for each in keyed for entry in models[each]]
    truth = _truth_column([sides[each] for each in holders], predicted, joining)
    if truth and not predicted.truth:
        predicted = replace(predicted, truth=truth.name)
    inputs = _of_join(list(sides.values()), truth, origins, predicted, baseline)
    return replace(inputs, on=joining.on, joins_judgments=joins_judgments)


def _refuse_partial_rules(sides: Sequence[Side]) -> None:
    """An absent id counts here, and nothing shows whether it meets a rule on the file that lacks it."""
    held = {rule.text for side in sides if side.is_present is None for rule in side.dataset.filters}
    for side in sides:
        if partial := [rule.text for rule in side.dataset.filters if rule.text not in held]:
            raise Error(
                f"`where`: {quoted(partial[0])} is on a column of {side.dataset.name}, which lacks some of the ids. "
                "Put that column in a file that has every id, or slice by it with `by`."
            )


def _remedy(predicted: PredictionOptions) -> str:
    if predicted.value:
        return "Complete the files, or add `drop_missing=True` to keep the ids that all have."
    wrong = "; `missing_wrong=True` counts a missing label as wrong" if predicted.pred else ""
    return (
        "Complete the files. If the truth's file lists only some ids, such as the positives, give the others' truth "
        f"with `absent_truth=...`{wrong}; `drop_missing=True` keeps the ids that all have, and reports the rest."
    )


def _models_of(keyed: Sequence[Keyed], predicted: PredictionOptions, joining: JoinOptions) -> dict[Keyed, list[str]]:
    """Each table's predictions. A column that has the truth's name is the truth in the first table that has it."""
    models = {each: _predictions_in(each.dataset, predicted, joining) for each in keyed}
    if not any(models.values()):
        keyed[-1].dataset.find(getattr(predicted, predicted.kind)[0], predicted.kind)
    namesakes = [each for each in keyed if _names_the_truth(models[each], predicted)]
    if len(namesakes) > 1:
        models[namesakes[0]] = []
    return models


def _names_the_truth(entries: Sequence[str], predicted: PredictionOptions) -> bool:
    return loosely(predicted.truth or "") in map(loosely, entries)


def _holds_truth(keyed: Keyed, entries: Sequence[str], predicted: PredictionOptions) -> bool:
    if not predicted.truth:
        return not entries and not predicted.value
    return bool(columns_for(keyed.dataset, predicted.truth)) and not _names_the_truth(entries, predicted)


def _truth_column(holders: Sequence[Side], predicted: PredictionOptions, joining: JoinOptions) -> JoinedColumn | None:
    if predicted.value or predicted.is_multilabel or (predicted.truth and not holders):
        joining.refuse(["absent_truth"], "needs one column of truth. Name it with `truth=...`")
        return None
    if predicted.truth:
        origins = [(side, side.dataset.find(predicted.truth, "truth")) for side in holders]
        return JoinedColumn(origins[0][0].dataset.all_names[origins[0][1]], origins, joining.absent_truth)
    if len(holders) != 1 or joining.absent_truth not in (None, "0"):
        raise Error(
            "`truth=...` is required, unless just one file lists the ids whose truth is 1, and the others' is 0."
        )
    return JoinedColumn(_LISTED, [(holders[0], None)], joining.absent_truth)


def _open_each(job: Job, data: Any, keyword: str) -> dict[str, Table]:
    """By the name that each would have as a model."""
    if isinstance(data, Mapping):
        return {str(name): job.open_other(each, str(name)) for name, each in data.items()}
    given = list(data) if isinstance(data, list | tuple) else [data]
    tables = [job.open_other(each, f"{keyword} {number}") for number, each in enumerate(given, 1)]
    paths = [
        PurePosixPath(table.name if (paths_in(each) or ["-"]) == ["-"] else as_typed(str(each)))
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
    entries = model_entries(table, predicted, predicted.kind, table.split_names(joining.on))
    return [entry for entry in entries if columns_for(table, entry)]


def _keyed(name: str, table: Table, joining: JoinOptions) -> list[Keyed]:
    """A long table gives one for each model."""
    ids, models = IdField(table, table.find_all(joining.on, "on")), None
    if joining.model and table.matches(joining.model):
        models = LabelField(table, [table.find(joining.model, "model")])
    scanned = scan(table, [ids, models])
    removed = _filtered_ids(scanned.dataset, ids.columns, models.columns if models else ())
    if not models:
        return [Keyed(name, scanned.dataset, ids.columns, scanned[ids], filtered_ids=removed.get(None))]
    labels = scanned[models].labels
    if len(labels) > MAX_MODELS:
        raise Error(
            f"`model`: {quoted(models.name)} has {len(labels):,} values; the limit is {MAX_MODELS:,}. Name another."
        )
    rows_by_model = zip(labels.names, members(labels.codes, len(labels)))
    return [
        Keyed(model, scanned.dataset, ids.columns, scanned[ids][rows], rows, removed.get(model))
        for model, rows in rows_by_model
    ]


def _filtered_ids(dataset: Dataset, ids: Sequence[int], model: Sequence[int]) -> dict[str | None, Array]:
    """Those of the rows that `where` left out, by their model if the table is long."""
    if not dataset.filtered_rows:
        return {}
    others = dataset.filtered_out()
    id_field, model_field = IdField(others, ids, required=False), LabelField(others, model, False) if model else None
    scanned = scan(others, [id_field, model_field])
    if not model_field:
        return {None: scanned[id_field]}
    labels = scanned[model_field].labels
    return {name: scanned[id_field][rows] for name, rows in zip(labels.names, members(labels.codes, len(labels)))}


def _of_join(
    sides: Sequence[Side],
    truth: JoinedColumn | None,
    origins: Sequence[tuple[Side, str]],
    predicted: PredictionOptions,
    baseline: str | None,
) -> Inputs:
    """Each file's columns go by FILE:COLUMN, and also by their own names if all files that have one agree on it."""
    shared: dict[str, JoinedColumn] = {}
    for side in sides:
        for column, name in enumerate(side.dataset.all_names):
            known = shared.get(loosely(name), JoinedColumn(name, []))
            shared[loosely(name)] = replace(known, origins=[*known.origins, (side, column)])
    shared |= {loosely(truth.name): truth} if truth else {}
    per_side = Counter(side for side, _ in origins)
    own = [
        JoinedColumn(f"{side.name}:{name.strip()}", [(side, column)])
        for side in per_side
        for column, name in enumerate(side.dataset.all_names)
    ]
    title = " and ".join(dict.fromkeys(side.dataset.name for side in sides[:3]))
    table = joined_table(title, [*shared.values(), *own], sides)
    names = [
        side.name if per_side[side] == 1 else entry if len(per_side) == 1 else f"{side.name}:{entry}"
        for side, entry in origins
    ]
    if baseline is not None and baseline not in names:
        raise Error(f"`baseline`: no model {quoted(baseline)}. {suggestion(baseline, names)}")
    columns: dict[str, Any] = {
        bound: [
            f"{side.name}:{entry.strip()}"
            for side in per_side
            for entry in bound_columns(side.dataset, predicted, bound, [own for of, own in origins if of is side])
        ]
        for bound in ("lower", "upper")
    }
    columns[predicted.kind] = [f"{side.name}:{entry.strip()}" for side, entry in origins]
    place = None if baseline is None else names.index(baseline)
    return checked_inputs(Inputs(table, replace(predicted, **columns), names, place, sides, origins))
