"""Loading what forecasts have besides their points: bounds, and the history that scales their errors."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from sampkit.columns.fields import NumberField
from sampkit.columns.label_fields import LabelColumns, LabelField, label_field
from sampkit.columns.scan import Field, Scanned, scan
from sampkit.columns.time_fields import TimeColumn, instants_of, time_field
from sampkit.core import settings as read
from sampkit.core.arrays import Array, divide
from sampkit.core.errors import Error, counted, listed, quoted
from sampkit.core.frozen import frozen
from sampkit.core.log import warn
from sampkit.core.settings import Names, Settings, setting
from sampkit.core.sorting import stable_order
from sampkit.designs.durations import Duration, read_duration
from sampkit.io.table import Table
from sampkit.metrics.forecasts import Covered, ScaledErrors, Widths
from sampkit.metrics.metric import Rows
from sampkit.metrics.models import Model
from sampkit.metrics.regression import Numbers
from sampkit.scoring.prediction_options import PredictionOptions
from sampkit.scoring.seasons import a_season_apart


def load_bounds(
    table: Table, predicted: PredictionOptions, others: Sequence[Field[Any] | None]
) -> tuple[list[Model], Scanned]:
    truth = NumberField(table, [table.find(predicted.truth or "", "truth")])
    points, lowers, uppers = (
        [NumberField(table, [table.find(name, keyword)]) for name in getattr(predicted, keyword)]
        for keyword in ("pred", "lower", "upper")
    )
    scanned, models = scan(table, [truth, *points, *lowers, *uppers, *others]), []
    for place, (lower, upper) in enumerate(zip(lowers, uppers)):
        if len(crossed := np.flatnonzero(scanned[lower] > scanned[upper])):
            raise Error(
                f"{scanned.dataset.place(int(crossed[0]))}: {quoted(lower.name)} is above {quoted(upper.name)}. "
                "Check `lower` and `upper`, or sort each row's bounds."
            )
        is_covered = (scanned[lower] <= scanned[truth]) & (scanned[truth] <= scanned[upper])
        inputs: list[Rows] = [Numbers(scanned[truth], scanned[points[place]])] if points else []
        models.append(Model(lower.name, (*inputs, Covered(is_covered * 1.0), Widths(scanned[upper] - scanned[lower]))))
    return models, scanned


def _season(value: object, keyword: str) -> int | Duration:
    is_span = isinstance(value, Duration | timedelta) or str(value)[-1:].isalpha()
    return read_duration(value, keyword) if is_span else read.count()(value, keyword)


class HistoryOptions(Settings):
    """How to read a history."""

    series: Names = setting(read.columns, ())
    time: str | None = setting(read.column)
    time_format: str | None = setting(read.text)
    season: int | Duration = setting(_season, 1)

    def checked_for(self, predicted: PredictionOptions) -> PredictionOptions:
        if not self.time:
            raise Error("`history` needs `time=...`, the column that puts its rows in order.")
        if not predicted.pred or predicted.is_multilabel or predicted.task == "classification":
            raise Error("`history` scales the errors of predicted numbers. Give them with `pred`.")
        return replace(predicted, task="regression")


@frozen
class History:
    table: Table
    seasons: HistoryOptions

    def fields(self, table: Table) -> tuple[LabelField | None, Field[TimeColumn] | None]:
        """The series and the time, which the scored table need not have."""
        found = table.matches(self.seasons.time or "")
        times = time_field(table, found[0], self.seasons.time_format) if found else None
        return label_field(table, self.seasons.series, "series"), times

    def scaled(
        self, models: Sequence[Model], truth: str, series: LabelColumns | None, times: TimeColumn | None
    ) -> list[Model]:
        """The models, with their errors over those of repeating the last season."""
        own, codes = _series_of(series, len(models[0]))
        names, scales = self._scales(truth, series, times)
        scale_of = dict(zip(names, scales))
        if short := [name for name in own if np.isnan(scale_of.get(name, np.nan))]:
            season = self.seasons.season
            needed = f"{season + 1} or more rows" if isinstance(season, int) else f"two rows {season.text} apart"
            which = f" of the series {listed(short)}" if series else ""
            raise Error(f"`history` needs {needed}{which} before those that are scored. Add them, or see `season`.")
        scale = np.array([scale_of[name] for name in own])[codes]
        scaled = []
        for model in models:
            numbers = model.find(Numbers)
            assert numbers
            scaled.append(model.offering(ScaledErrors(divide(np.abs(numbers.error), scale), codes)))
        return scaled

    def _scales(
        self, truth: str, scored_series: LabelColumns | None, scored_times: TimeColumn | None
    ) -> tuple[list[str | None], Array]:
        table, seasons = self.table, self.seasons
        values, series = NumberField(table, [table.find(truth, "truth")]), label_field(table, seasons.series, "series")
        times = time_field(table, table.find(seasons.time or "", "time"), seasons.time_format)
        scanned = scan(table, [values, series, times])
        names, codes = _series_of(scanned.get(series), scanned.dataset.rows)
        instants = instants_of([scanned[times], *filter(None, [scored_times])])
        moments, *scored_moments = (each.in_memory() for each in instants)
        order = stable_order(codes, moments)
        codes, moments, ordered = codes[order], moments[order], scanned[values][order]
        if len(twice := np.flatnonzero((codes[1:] == codes[:-1]) & (moments[1:] == moments[:-1]))):
            raise Error(
                f"{scanned.dataset.place(int(order[twice[0] + 1]))}: a series has this time twice. "
                "Name the columns that tell series apart with `series=...`."
            )
        if scored_moments:
            first_scored = _first_of_each(scored_series, scored_moments[0])
            is_past = moments < np.array([first_scored.get(name, np.inf) for name in names])[codes]
            if not is_past.all():  # The whole data was given, and the future must not set the scale.
                warn(f"`history`: left out {counted(int((~is_past).sum()), 'row')} from the first scored time on")
            codes, moments, ordered = codes[is_past], moments[is_past], ordered[is_past]
        later, earlier = a_season_apart(codes, moments, instants[0].dated, seasons.season)
        changes, owners = np.abs(ordered[later] - ordered[earlier]), codes[later]
        return names, divide(np.bincount(owners, changes, len(names)), np.bincount(owners, minlength=len(names)))


def _series_of(series: LabelColumns | None, rows: int) -> tuple[list[str | None], Array]:
    """Their names, and each row's. Without the column, all rows are one series."""
    return (series.labels.names.to_list(), series.labels.codes) if series else ([None], np.zeros(rows, np.uint8))


def _first_of_each(series: LabelColumns | None, moments: Array) -> dict[str | None, int]:
    names, codes = _series_of(series, len(moments))
    firsts = np.full(len(names), moments.max())
    np.minimum.at(firsts, codes, moments)
    return dict(zip(names, firsts.tolist()))
