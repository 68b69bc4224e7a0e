"""Asking models for predictions, resample by resample, and joining those to their rows."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, spans
from sampkit.core.assignments import Assignment, Stored
from sampkit.core.errors import Error, listed
from sampkit.core.frozen import frozen
from sampkit.core.log import warn
from sampkit.core.plans import LabelColumn, OnDemand, Parts, Plan, Round, Selection, chosen_rows
from sampkit.fitting.alignment import in_order_asked
from sampkit.fitting.candidates import Candidate, Trials, check_runs, column_names
from sampkit.io.table import Dataset
from sampkit.output.to_frames import FrameBuilder
from sampkit.output.write_options import WriteOptions


@frozen
class Run:
    """One candidate on one resample."""

    resample: int
    tags: dict[str, int]
    parts: Parts
    candidate: Candidate

    def __str__(self) -> str:
        tags = (f"{tag} {number}" for tag, number in self.tags.items())
        return ", ".join([*tags, *(f"{name}={value}" for name, value in self.candidate.values.items())])


@frozen
class PredictionRequest:
    """What every run is asked for. It goes to the workers, so it holds no plan."""

    dataset: Dataset
    writing: WriteOptions
    with_train: bool
    hidden: Sequence[int]
    own_columns: Sequence[str]  # We add these after the predictions.
    target: pl.Series | None = None  # It is written before the predictions, if the data lacks it.

    @staticmethod
    def of(dataset: Dataset, plan: Plan, trials: Trials, writing: WriteOptions) -> "PredictionRequest":
        own = [*(["part"] if trials.with_train else []), *reversed(list(plan.shape))]
        own += [*([] if plan.is_partition else ["train_rows"]), *plan.about_held_out]
        writing.refuse_clash(dataset, own)
        hidden = dataset.find_all(trials.hide, "hide")
        if nested := [dataset.all_names[column] for column in hidden if column >= len(dataset.names)]:
            raise Error(f"`hide`: {listed(nested)} lies inside another column. Hide that one whole.")
        if len(hidden) == len(dataset.names):
            raise Error("`hide` leaves no column to predict from. Name fewer.")
        return PredictionRequest(dataset, writing, trials.with_train, hidden, own)

    def selections(self, parts: Parts) -> list[Assignment]:
        """The rows to predict, in turn. A training row that was drawn several times comes once."""
        train, held_out = parts.values()
        return [train.differs_from(0), held_out] if self.with_train else [held_out]

    def rows(self, parts: Parts) -> Array:
        return np.concatenate([chosen_rows(each, 0, self.dataset.rows) for each in self.selections(parts)])

    def frames(self, builder: FrameBuilder, run: Run) -> tuple[Any, Any]:
        """The rows to train on, and those to predict."""
        train, valid = builder.parts(run.parts, run.tags)
        if self.with_train:
            valid = builder.table(Plan([Round(list(map(Selection, self.selections(run.parts))))]))
        return train, valid

    def runs(self, plan: Plan, candidates: Sequence[Candidate]) -> Iterator[Run]:
        check_runs(candidates, plan.resample_count)
        any_run = False
        for index, (tags, parts) in enumerate(plan.resamples()):
            if len(chosen_rows(parts[plan.parts[1]], 0, self.dataset.rows)):
                any_run = True
                yield from (Run(index, tags, parts, candidate) for candidate in candidates)
            else:
                warn(f"resample {index + 1} has no out-of-bag row, so it was not run")
        if not any_run:
            raise Error("no resample has an out-of-bag row to predict. Draw fewer rows, or use finer groups.")

    def checked(self, frame: pl.DataFrame, parts: Parts) -> pl.DataFrame:
        """One run's predictions, in the order of its rows."""
        keep_echoes = bool(self.writing.prefix or self.writing.indices)
        frame = in_order_asked(frame, self.dataset, self.selections(parts), keep_echoes)
        if clash := set(frame.columns) & set(self.own_columns):
            raise Error(f"the predictions have a column {listed(sorted(clash))}, which sampkit adds. Rename it.")
        self.writing.refuse_clash(self.dataset, frame.columns)
        return frame

    def side_by_side(
        self, candidates: Sequence[Candidate], results: Iterator[tuple[int, pl.DataFrame]]
    ) -> Iterator[tuple[int, pl.DataFrame]]:
        """From the results of all runs in turn, a frame for each resample."""
        first: list[list[str]] = []
        waiting: list[pl.DataFrame] = []
        for resample, frame in results:
            if len(first) < len(candidates):
                first.append(frame.columns)
            check_alike(frame.columns, first[len(waiting)])
            waiting.append(frame)
            if len(waiting) == len(candidates):
                names = column_names(candidates, first)
                self.writing.refuse_clash(self.dataset, names)
                yield resample, pl.DataFrame(dict(zip(names, (cells for each in waiting for cells in each))))
                waiting = []

    def plan_with(self, plan: Plan, predictions: Callable[[int], pl.DataFrame | None]) -> Plan:
        """The rows that were asked for, with their predictions and tags. A resample that was not run has None."""
        return Plan(OnDemand(partial(self._round, plan, predictions, list(plan.tags())), len(plan.rounds)))

    def _round(
        self, plan: Plan, predictions: Callable[[int], pl.DataFrame | None], tags: list[dict[str, int]], index: int
    ) -> Round:
        resamples, found = plan.rounds[index].resamples, []
        for place, parts in enumerate(resamples, index * len(resamples)):
            if (frame := predictions(place)) is not None:
                rows = self.rows(parts)
                if self.target is not None:
                    frame = self.target[rows].to_frame().hstack(frame)
                found.append((rows, frame.with_columns(self._own(plan, place, tags[place], parts, rows))))
        is_once = sum(len(rows) for rows, _ in found) == np.count_nonzero(self._places(found) >= 0)
        return Round([self._listing(some) for some in ([found] if found and is_once else [[each] for each in found])])

    def _own(self, plan: Plan, place: int, tags: dict[str, int], parts: Parts, rows: Array) -> list[pl.Expr]:
        cells = {name: pl.lit(tag, pl.Float64 if isinstance(tag, float) else pl.Int64) for name, tag in tags.items()}
        if self.with_train or not plan.is_partition:
            trained = sum(int(np.count_nonzero(parts["train"].values(*span))) for span in spans(self.dataset.rows))
            is_held_out = pl.int_range(pl.len()) >= (trained if self.with_train else 0)
            cells["train_rows"] = pl.lit(trained, pl.Int64)
            cells["part"] = pl.when(is_held_out).then(pl.lit(plan.parts[1])).otherwise(pl.lit("train"))
            for name, of_folds in plan.about_held_out.items():
                cells[name] = pl.when(is_held_out).then(pl.Series(of_folds[place].at(rows)))
        return [cells[name].alias(name) for name in self.own_columns]

    def _places(self, found: Sequence[tuple[Array, pl.DataFrame]]) -> Array:
        """Each row's place among these predictions, or -1."""
        places, start = np.full(self.dataset.rows, -1, np.int64), 0
        for rows, _ in found:
            places[rows] = np.arange(start, start + len(rows))
            start += len(rows)
        return places

    def _listing(self, found: Sequence[tuple[Array, pl.DataFrame]]) -> Selection:
        """Resamples that share no row, in the input's order."""
        cells, places = pl.concat([frame for _, frame in found], how="vertical_relaxed"), self._places(found)
        return Selection(Stored(places >= 0), {column.name: LabelColumn(Stored(places), column) for column in cells})


def check_alike(names: Sequence[str], first: Sequence[str]) -> None:
    if list(names) != list(first) or len(set(names)) < len(names):
        raise Error(f"the predictions' columns {listed(names)} must be distinct, and the same in every run.")
