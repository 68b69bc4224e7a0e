"""Loading predictions whose units are not rows: queries, and ids with several tries."""

from collections.abc import Sequence

import numpy as np

from sampkit.columns.fields import NumberField, ScoreField
from sampkit.columns.join import IdField
from sampkit.columns.joined_table import Side, joined_table
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import scan
from sampkit.core.arrays import Array, narrow, starts_of
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.log import warn
from sampkit.io.table import Table
from sampkit.metrics.items import scored_items
from sampkit.metrics.models import Model
from sampkit.metrics.ranking import scored_queries
from sampkit.scoring.inputs import Inputs
from sampkit.scoring.load_classes import two_classes


def load_items(inputs: Inputs, metrics: list[str]) -> tuple[list[Model], Table]:
    tries: list[tuple[Array, Array | None]] = []
    table = inputs.table
    for side, name in inputs.origins:
        field = ScoreField(side.dataset, [side.dataset.find(name, "value")])
        rows, items = side.members or (side.rows, None)
        tries.append((scan(side.dataset, [field])[field][rows], items))
    if not inputs.origins:
        fields = [ScoreField(table, [table.find(name, "value")]) for name in inputs.predicted.value]
        scanned = scan(table, fields)
        tries = [(scanned[field], None) for field in fields]
        table = _table_of(Side(table.name, scanned.dataset, narrow(np.arange(scanned.dataset.rows))))
    are_shares = all(scores.min() >= 0 and scores.max() <= 1 for scores, _ in tries)
    return [Model("", (scored_items(*each, metrics, are_shares),)) for each in tries], table


def load_queries(inputs: Inputs, metrics: Sequence[str]) -> tuple[list[Model], Table]:
    table, predicted = inputs.table, inputs.predicted
    queries, column = (
        IdField(table, table.find_all(predicted.query, "query")),
        table.find(predicted.truth or "", "truth"),
    )
    grades, labels = ScoreField(table, [column]), LabelField(table, [column])
    scores = [NumberField(table, [table.find(name, "prob")]) for name in predicted.prob]
    scanned = scan(table, [queries, labels if predicted.positive else grades, *scores])
    if predicted.positive:
        found = scanned[labels].labels
        pair = two_classes(table.spelling, found.names.to_list(), predicted.positive)
        assert pair
        relevance = (found.names == pair[1]).to_numpy()[found.codes] * 1.0
    elif len(negative := np.flatnonzero((relevance := scanned[grades]) < 0)):
        raise Error(
            f"{scanned.dataset.place(int(negative[0]))}: the relevance in {quoted(grades.name)} is negative. Use 0 for "
            "rows that are not relevant, or name the relevant label with `positive`."
        )
    order, sizes = _query_by_query(scanned[queries], relevance)
    relevance = relevance[order]
    models = [Model("", (scored_queries(relevance, scanned[field][order], sizes, metrics),)) for field in scores]
    members = order, np.repeat(narrow(np.arange(len(sizes))), sizes)
    return models, _table_of(Side(table.name, scanned.dataset, order[starts_of(sizes)], members))


def _query_by_query(ids: Array, relevance: Array) -> tuple[Array, Array]:
    """The rows of the queries that have a relevant one, and how many each has."""
    order = narrow(np.argsort(ids))
    ids = ids[order]
    starts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1]))
    sizes, has_any = np.diff(starts, append=len(ids)), np.logical_or.reduceat((relevance > 0)[order], starts)
    if not has_any.any():
        raise Error("`query`: no query has a relevant row. Check `truth`: relevant rows are those above 0.")
    if not has_any.all():
        warn(f"left out {counted(int((~has_any).sum()), 'query', 'queries')} with nothing relevant")
    return order[np.repeat(has_any, sizes)], sizes[has_any]


def _table_of(side: Side) -> Table:
    columns = [(name, [(side, column)]) for column, name in enumerate(side.dataset.all_names)]
    return joined_table(side.name, columns, [side])
