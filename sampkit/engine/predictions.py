"""Joining what a model predicted, resample by resample, to the held-out rows."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from sampkit.core.arrays import spans
from sampkit.core.assignments import Stored
from sampkit.core.errors import Error, listed
from sampkit.core.log import note
from sampkit.core.plans import Named, OnDemand, Parts, Plan, Round, Selection, chosen_rows
from sampkit.engine.copy import Writing
from sampkit.engine.echoes import in_held_out_order
from sampkit.io.table import Dataset

Resample = tuple[int, dict[str, int], Parts]


def resamples_to_run(dataset: Dataset, plan: Plan, writing: Writing) -> Iterator[Resample]:
    """The resamples that hold out a row, each with its place among all and its tags."""
    writing.refuse_clash(dataset, _own_columns(plan))
    any_run = False
    for index, (tags, parts) in enumerate(plan.resamples()):
        if len(chosen_rows(parts[plan.parts[1]], 0, dataset.rows)):
            any_run = True
            yield index, tags, parts
        else:
            note(f"{describe(tags)} has no out-of-bag row, so it was not run")
    if not any_run:
        raise Error("no resample has an out-of-bag row to predict. Draw fewer rows, or use finer groups.")


def describe(tags: dict[str, int]) -> str:
    return ", ".join(f"{tag} {number}" for tag, number in tags.items())


def _own_columns(plan: Plan) -> list[str]:
    """Those that sampkit adds after the predictions."""
    return [*reversed(list(plan.shape)), *([] if plan.is_partition else ["train_rows"])]


def checked(frame: pl.DataFrame, dataset: Dataset, plan: Plan, parts: Parts, writing: Writing) -> pl.DataFrame:
    """One resample's predictions, in the order of its held-out rows."""
    frame = in_held_out_order(frame, dataset, parts[plan.parts[1]], keep_echoes=bool(writing.prefix or writing.indices))
    if clash := set(frame.columns) & set(_own_columns(plan)):
        raise Error(f"the predictions have a column {listed(sorted(clash))}, which sampkit adds. Rename it.")
    writing.refuse_clash(dataset, frame.columns)
    return frame


def check_alike(names: Sequence[str], first: Sequence[str]) -> None:
    if list(names) != list(first) or len(set(names)) < len(names):
        raise Error(f"the predictions' columns {listed(names)} must be distinct, and the same in every run.")


def with_predictions(rows: int, plan: Plan, predictions: Sequence[pl.DataFrame | None]) -> Plan:
    """The plan of the held-out rows, with their predictions and tags. A resample that was not run has None."""
    return Plan(OnDemand(partial(_round, rows, plan, predictions, list(plan.tags())), len(plan.rounds)))


def _round(
    rows: int, plan: Plan, predictions: Sequence[pl.DataFrame | None], all_tags: list[dict[str, int]], index: int
) -> Round:
    resamples = plan.rounds[index].resamples
    held_out, frames = [], []
    for place, parts in enumerate(resamples, index * len(resamples)):
        if (frame := predictions[place]) is not None:
            held_out.append(chosen_rows(parts[plan.parts[1]], 0, rows))
            own = dict(all_tags[place])
            if not plan.is_partition:
                own["train_rows"] = sum(int(np.count_nonzero(parts["train"].values(*span))) for span in spans(rows))
            frames.append(frame.with_columns(pl.lit(own[name], pl.Int64).alias(name) for name in _own_columns(plan)))
    if not frames:
        return Round([])
    cells = pl.concat(frames, how="vertical_relaxed")
    places = np.full(rows, -1, np.int32)  # a round holds each row out once at most
    places[np.concatenate(held_out)] = np.arange(cells.height)
    added = {column.name: Named(Stored(places), column) for column in cells.iter_columns()}
    return Round([Selection(Stored(places >= 0), added)])
