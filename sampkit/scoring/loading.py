"""Loading all that `score` needs of a table, in one pass."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sampkit.columns.label_fields import LabelColumns, label_field
from sampkit.columns.provenance import read_provenance
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.columns.spill import Spilled
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, listed
from sampkit.core.labels import cross
from sampkit.core.log import note
from sampkit.core.settings import Names
from sampkit.evaluation.cases import Cases, SpilledCases
from sampkit.evaluation.fold_fields import FoldFields
from sampkit.evaluation.independence import refuse_repeats, refuse_training_rows
from sampkit.evaluation.left_out import dropped_rows, left_out_of, unanswered_slices
from sampkit.evaluation.matching import Census, MatchFields
from sampkit.evaluation.sampling_fields import SamplingFields
from sampkit.evaluation.search.conditions import SearchFields
from sampkit.evaluation.slices import SliceFields, SliceOptions, Slices, refuse_ignored_weights, weighing_fields
from sampkit.io.table import Table
from sampkit.metrics.decomposition import repeated
from sampkit.metrics.models import Model
from sampkit.metrics.regression import Numbers
from sampkit.metrics.scores import Scores
from sampkit.scoring.absent_ids import refuse_only_positives, refuse_partial_columns
from sampkit.scoring.inputs import Inputs, columns_for
from sampkit.scoring.joined_inputs import JoinOptions
from sampkit.scoring.load_forecasts import History
from sampkit.scoring.load_label_sets import unscored_labels
from sampkit.scoring.load_models import load_columns, load_models
from sampkit.scoring.load_probabilities import with_prior
from sampkit.scoring.load_units import load_items, load_queries
from sampkit.scoring.prediction_options import KINDS
from sampkit.scoring.request import Request, ScoreOptions
from sampkit.scoring.thresholds import at_threshold


def slicing_for(slicing: SliceOptions, joining: JoinOptions, scoring: ScoreOptions) -> SliceOptions:
    """The models of a long table that is not joined are slices."""
    if scoring.reference is not None and not slicing.by:
        raise Error("`reference` names a slice. Add `by=...`.")
    if scoring.select:
        slicing.refuse(["count"], "does not combine with `select`, which leaves out whole rows. Drop one")
    if joining.model and not joining.on:
        if joining.model in slicing.by:
            raise Error("`model` and `by` name the same column. Drop one.")
        return replace(slicing, by=(*slicing.by, joining.model), by_model=True)
    return slicing


def load(
    inputs: Inputs,
    request: Request,
    slicing: SliceOptions,
    draws: Draws,
    history: History | None,
    census: Census | None,
) -> Cases | SpilledCases:
    """Predicted numbers and labels wait out of memory, unless something needs their rows at hand."""
    refuse_training_rows(inputs.table, slicing.by)
    if request.may_spill and not (inputs.on or slicing.by_model or history or census):
        return _load_spilled(inputs, request, slicing)
    return load_into_memory(inputs, request, slicing, draws, history, census)


def _load_spilled(inputs: Inputs, request: Request, slicing: SliceOptions) -> SpilledCases:
    table = inputs.table
    weights, counts = (
        Spilled(table, field, out_of_core=True) if field else None for field in weighing_fields(table, slicing)
    )
    by = label_field(table, slicing.by, "by", required=False, out_of_core=True)
    columns, scanned = load_columns(table, inputs.predicted, [weights, counts, by], request.asked, out_of_core=True)
    slices = Slices(scanned.dataset.rows, None, None, scanned.get(by))
    if not weights:
        refuse_ignored_weights(scanned.dataset, slices)
    omissions = left_out_of(scanned.dataset, inputs.truth_columns(), inputs.model_columns(), slicing)
    cases = SpilledCases(columns, slices, scanned.get(weights), scanned.get(counts), table.executor, omissions)
    return replace(cases, omissions=[*omissions, *unscored_labels(inputs, cases.models)])


def load_into_memory(
    inputs: Inputs,
    request: Request,
    slicing: SliceOptions,
    draws: Draws,
    history: History | None,
    census: Census | None,
) -> Cases:
    scoring, roles, predicted = request.scoring, request.roles, inputs.predicted
    units, table = None, inputs.table
    if predicted.value or predicted.query:
        units = (load_items if predicted.value else load_queries)(inputs, request.unit_metrics(), slicing)
        table = units.table
    slices = SliceFields(table, slicing)
    folds = FoldFields(table, scoring.fold) if scoring.fold else None
    ids = label_field(table, [scoring.decompose] if scoring.decompose else [], "decompose")
    series, times = history.fields(table) if history else (None, None)
    sampling = None
    if request.confidence:
        if scoring.decompose and not roles.group:
            roles = replace(roles, group=(scoring.decompose,))
        if history and history.seasons.series and not (roles.group or folds or scoring.block):
            roles = replace(roles, group=history.seasons.series)  # Errors along a series are not independent.
        if not roles.group and not folds:
            refuse_repeats(table, slicing.by, inputs.on)
        sampling = SamplingFields(table, roles, slicing.weight, scoring.block)
    others = [
        *slices.fields,
        ids,
        series,
        times,
        *(folds.fields if folds else ()),
        *(sampling.fields if sampling else ()),
    ]
    search = _search_fields(table, inputs, scoring.worst, others) if scoring.worst else None
    matching = MatchFields(table, census) if census else None
    others += [*(search.fields if search else ()), *(matching.fields if matching else ())]
    refuse_partial_columns(inputs, table, others)
    if units:
        models, scanned = _with_units(units.models, table, others)
        inputs.finish()
        omissions = [*units.omissions, *dropped_rows(scanned.dataset.dropped_rows, scanned.dataset.with_dropped_rows())]
    else:
        models, scanned = load_models(table, predicted, others, request.asked)
        omissions = left_out_of(scanned.dataset, inputs.truth_columns(), inputs.model_columns(), slicing)
        omissions += unscored_labels(inputs, models)
        refuse_only_positives(inputs, scanned.dataset)
        models = _finished(models, inputs)
    for dataset in dict.fromkeys(side.dataset for side in inputs.sides):
        omissions += dropped_rows(dataset.dropped_rows, dataset.with_dropped_rows())
    if history:
        models = history.scaled(models, predicted.truth or "", scanned.get(series), scanned.get(times))
        if slicing.weight and series:
            note("in mase, `weight` counts within each series, and all series count the same")
    sliced = slices.loaded(scanned)
    omissions += unanswered_slices(sliced, models)
    if ids:
        models = [_with_ids(model, scanned[ids], sliced) for model in models]
    if isinstance(scoring.threshold, float):
        models = [at_threshold(model, scoring.threshold) for model in models]
    design = sampling.loaded(scanned, sliced, draws) if sampling else None
    if matching:
        sliced, design = matching.matched(scanned, sliced, design)
    return Cases(
        models,
        sliced,
        folds.loaded(scanned, sliced.counts) if folds else None,
        design,
        omissions,
        search.loaded(scanned) if search else (),
    )


def _search_fields(table: Table, inputs: Inputs, names: Names, others: Sequence[Field[Any] | None]) -> SearchFields:
    predicted = inputs.predicted
    named = [
        predicted.truth or "",
        *(name for kind in (*KINDS, "lower", "upper", "query") for name in getattr(predicted, kind)),
    ]
    in_use = {column for name in table.split_names(named) if name for column in columns_for(table, name)}
    in_use |= {column for field in others if field for column in field.columns}
    in_use |= {column for name in table.split_names(inputs.on) for column in table.matches(name)}
    in_use |= read_provenance(table).beside_weights
    return SearchFields(table, names, in_use)


def _with_units(
    models: Sequence[Model], table: Table, fields: Sequence[Field[Any] | None]
) -> tuple[list[Model], Scanned]:
    """For models that are loaded already, with a row of the table each."""
    may_drop = table.reading.drop_missing and any(field and field.required for field in fields)
    scanned = scan(replace(table, reading=replace(table.reading, drop_missing=may_drop)), fields)
    kept = scanned.dataset.row_numbers() if may_drop else slice(None)
    return [model.take(kept) for model in models], scanned


def _finished(models: Sequence[Model], inputs: Inputs) -> list[Model]:
    inputs.finish()
    models = [replace(model, name=name) for model, name in zip(models, inputs.names, strict=True)]
    return [with_prior(model, *prior) for model in models] if (prior := inputs.predicted.prior) else models


def load_for_tuning(inputs: Inputs, slicing: SliceOptions, scored: Sequence[Model]) -> Cases:
    """The same columns of other rows."""
    slicing = replace(slicing, by=slicing.by[-1:] if slicing.by_model else ())
    table, slices, scores = inputs.table, SliceFields(inputs.table, slicing), scored[0].find(Scores)
    if scores is None:
        raise Error("`threshold` needs a positive class. Add `positive=...`.")
    models, scanned = load_models(table, replace(inputs.predicted, positive=scores.classes[1]), slices.fields)
    models = _finished(models, inputs)
    if len(models) > 1 or len(scored) > 1:
        by_name = {model.name: model for model in models}
        if absent := [model.name for model in scored if model.name not in by_name]:
            raise Error(f"`tune_on` has no model {listed(absent)}. Name its files or columns as those that are scored.")
        models = [by_name[model.name] for model in scored]
    if all(_same_scores(*pair) for pair in zip(models, scored)):
        raise Error(f"`tune_on`: {table.name} holds the very rows that are scored. Give other rows, or use `fold`.")
    return Cases(models, slices.loaded(scanned))


def _same_scores(one: Model, other: Model) -> bool:
    """In any order."""
    ours, theirs = one.find(Scores), other.find(Scores)
    assert ours and theirs
    if (len(ours), ours.scores.min(), ours.scores.max()) != (len(theirs), theirs.scores.min(), theirs.scores.max()):
        return False
    by_class = ([np.sort(rows.scores[rows.truth == code]) for rows in (ours, theirs)] for code in (0, 1))
    return all(np.array_equal(first, second) for first, second in by_class)


def _with_ids(model: Model, ids: LabelColumns, slices: Slices) -> Model:
    numbers = model.find(Numbers)
    if numbers is None:
        raise Error("`decompose` splits the MSE of numeric predictions. Give them with `pred`.")
    codes, truth_of = ids.labels.codes, np.zeros(len(ids.labels))
    truth_of[codes[::-1]] = numbers.truth[::-1]
    if len(odd := np.flatnonzero(truth_of[codes] != numbers.truth)):
        raise Error(
            f"{ids.dataset.place(int(odd[0]))}: the truth differs from that of an earlier row with the same "
            f"{ids.name}. "
            "Give `decompose` the column that identifies a row."
        )
    if len(ids.labels) == len(codes):
        raise Error(f"`decompose`: no {ids.name} is predicted twice. Use bootstrap, or cv with `repeats`.")
    by = slices.coded()[1]
    cases = cross([ids.labels, by])[0].codes if by else codes
    return Model(model.name, (repeated(numbers, cases),))
