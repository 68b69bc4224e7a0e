"""Loading what forecasts have besides their points: bounds, and the history that scales their errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from sampkit.core import settings as read
from sampkit.core.arrays import Array, divide
from sampkit.core.errors import Error, counted, listed, quoted
from sampkit.core.log import note
from sampkit.core.settings import Names, Settings, setting
from sampkit.engine.fields import NumberField
from sampkit.engine.labels import LabelColumns, LabelField, label_field
from sampkit.engine.scan import Field, Scanned, scan
from sampkit.engine.times import read_order
from sampkit.io.table import Table
from sampkit.io.values import plain_moments
from sampkit.metrics.forecasts import Covered, ScaledErrors, Widths
from sampkit.metrics.metric import Rows
from sampkit.metrics.models import Model
from sampkit.metrics.regression import Numbers
from sampkit.scoring.predicted import Predicted


def load_bounds(table: Table, predicted: Predicted, others: Sequence[Field[Any] | None]) -> tuple[list[Model], Scanned]:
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


@dataclass(frozen=True, kw_only=True)
class Seasons(Settings):
    """How to read a history."""

    series: Names = setting(read.columns, ())
    time: str | None = setting(read.column)
    time_format: str | None = setting(read.text)
    season: int = setting(read.count(), 1)

    def checked_for(self, predicted: Predicted) -> Predicted:
        if not self.time:
            raise Error("`history` needs `time=...`, the column that puts its rows in order.")
        if not predicted.pred or predicted.is_multilabel or predicted.task == "classification":
            raise Error("`history` scales the errors of predicted numbers. Give them with `pred`.")
        return replace(predicted, task="regression")


@dataclass(frozen=True)
class History:
    table: Table
    seasons: Seasons

    def fields(self, table: Table) -> tuple[LabelField | None, LabelField | None]:
        """The series and the time, which the scored table need not have."""
        times = table.matches(self.seasons.time or "")[:1]
        return label_field(table, self.seasons.series, "series"), LabelField(table, times, False) if times else None

    def scaled(
        self, models: Sequence[Model], truth: str, series: LabelColumns | None, times: LabelColumns | None
    ) -> list[Model]:
        """The models, with their errors over those of repeating the last season."""
        first = models[0].find(Numbers)
        assert first
        names, scales = self._scales(truth, _observations(series, times, first.truth) if times else None)
        codes = series.labels.codes if series else np.zeros(len(models[0]), np.uint8)
        own = series.labels.names.to_list() if series else [None]
        scale_of = dict(zip(names, scales))
        if short := [name for name in own if np.isnan(scale_of.get(name, np.nan))]:
            which = f" of the series {listed(short)}" if series else ""
            raise Error(
                f"`history` needs {self.seasons.season + 1} or more rows{which} before those that are scored. "
                "Add them, or see `season`."
            )
        scale = np.array([scale_of[name] for name in own])[codes]
        scaled = []
        for model in models:
            numbers = model.find(Numbers)
            assert numbers
            scaled.append(model.offering(ScaledErrors(divide(np.abs(numbers.error), scale), codes)))
        return scaled

    def _scales(self, truth: str, scored: pl.Series | None) -> tuple[list[str | None], Array]:
        table, seasons, lag = self.table, self.seasons, self.seasons.season
        values, series = NumberField(table, [table.find(truth, "truth")]), label_field(table, seasons.series, "series")
        times = LabelField(table, [table.find(seasons.time or "", "time")])
        scanned = scan(table, [values, series, times])
        names = scanned[series].labels.names.to_list() if series else [None]
        codes = scanned[series].labels.codes if series else np.zeros(scanned.dataset.rows, np.uint8)
        ranks = read_order(scanned[times], seasons.time_format, must_be_times=True)
        order = np.lexsort((ranks, codes))
        codes, ranks, ordered = codes[order], ranks[order], scanned[values][order]
        if len(twice := np.flatnonzero((codes[1:] == codes[:-1]) & (ranks[1:] == ranks[:-1]))):
            raise Error(
                f"{scanned.dataset.place(int(order[twice[0] + 1]))}: a series has this time twice. "
                "Name the columns that tell series apart with `series=...`."
            )
        if scored is not None:
            own = _observations(scanned.get(series), scanned[times], scanned[values])
            is_past = _is_before_any(own.is_in(scored.implode()).to_numpy()[order], codes)
            if not is_past.all():  # the whole data was given, and the future must not set the scale
                note(f"`history`: left out {counted(int((~is_past).sum()), 'row')} from the first scored time on")
            codes, ordered = codes[is_past], ordered[is_past]
        is_pair = codes[lag:] == codes[:-lag]
        changes, owners = np.abs(ordered[lag:] - ordered[:-lag])[is_pair], codes[lag:][is_pair]
        return names, divide(np.bincount(owners, changes, len(names)), np.bincount(owners, minlength=len(names)))


def _observations(series: LabelColumns | None, times: LabelColumns, truth: Array) -> pl.Series:
    """A hash of each row's series, time and value."""
    columns = {"time": plain_moments(times.labels.names).gather(times.labels.codes), "truth": pl.Series(truth)}
    if series:
        columns["series"] = series.labels.names.gather(series.labels.codes)
    return pl.DataFrame(columns).hash_rows()


def _is_before_any(is_marked: Array, series: Array) -> Array:
    """Whether a row comes before the first marked one of its series."""
    marks = pl.DataFrame({"is_marked": is_marked, "series": series})
    return marks.select(pl.col("is_marked").cum_sum().over("series") == 0).to_series().to_numpy()
