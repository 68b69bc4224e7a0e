"""Predicting from one column, by the mean of the target at each of its values.

Values that have an order are also pooled with their neighbours, and the means are joined by lines, which reach the
values that were never seen. The better of the two forms counts.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from sampkit.columns.kinds import Kind, infer_kind
from sampkit.core.arrays import Array, divide, starts_of
from sampkit.core.frozen import frozen
from sampkit.core.text import as_text
from sampkit.metrics.scores import ScoreCurve
from sampkit.metrics.tallies import tally
from sampkit.parsing.cell_values import plain_moments, value_of
from sampkit.parsing.dates import certain_dates

LEAST_OF_A_CLASS = 5  # With fewer held-out rows, a useless column could rank them all first by chance.
_MOST_CLASSES = 100
_SAME_ORDER = 0.99
_AMOUNT = r"^(?<before>\D*)(?<digits>\d+(?:[.,'\s]\d+)*)(?<after>\D*)$"
_MINUS = "[-\u2212()]"


@frozen
class Feature:
    codes: Array  # Each row has the code of its value, and codes follow the order of the positions.
    positions: Array  # Each value has a position on a line, or NaN if it has none, as when it is missing.
    learnt_rows: int  # The learnt rows come first.

    @staticmethod
    def of(labels: pl.Series, learnt_rows: int) -> "Feature":
        labels = plain_moments(labels) if labels.dtype == pl.String else labels
        distinct = labels.unique().sort(nulls_last=True)
        values = pl.DataFrame({"label": distinct, "position": _positions(distinct)})
        values = values.sort("position", nulls_last=True, maintain_order=True).with_row_index()
        rows = labels.to_frame("label").join(values, "label", "left", nulls_equal=True, maintain_order="left")
        return Feature(rows["index"].to_numpy(), values["position"].to_numpy(), learnt_rows)

    @property
    def learnt(self) -> Array:
        return self.codes[: self.learnt_rows]

    @property
    def measured(self) -> Array:
        return self.codes[self.learnt_rows :]


def _positions(values: pl.Series) -> pl.Series:
    """Times; numbers, also those in amounts such as $1,200 or ids such as A17; or else the order of the text."""
    kind = infer_kind(values)
    if kind.kind == Kind.TIME and (moments := certain_dates(values)) is not None:
        return moments.cast(pl.Float64)
    if values.dtype == pl.String and not kind.holds_numbers:
        amounts = _amounts(values)
        if infer_kind(as_text(amounts).fill_null(values)).kind != Kind.NUMBER:
            return values.rank().cast(pl.Float64)
        return amounts
    numbers = value_of(values)
    return numbers.set(~numbers.is_finite(), None)


def _amounts(labels: pl.Series) -> pl.Series:
    """Of the cells that have the commonest currency or unit. Only order counts, so the marks may be guessed."""
    parts = labels.str.extract_groups(_AMOUNT).struct.unnest()
    units = (parts["before"] + "#" + parts["after"]).str.replace_all(_MINUS, "")
    digits = parts["digits"].str.replace_all(r"[^\d.,]", "")
    are_thousands = digits.str.contains(r"^(\d+|\d{1,3}(,\d{3})+)(\.\d+)?$").all()
    plain = digits.str.replace_many([",", "."], ["", "."] if are_thousands else [".", ""])
    signed = value_of(plain) * (1 - 2 * parts["before"].str.contains(_MINUS).cast(pl.Int64))
    return signed.set(units.ne_missing(units.drop_nulls().mode().min()), None)


def _predictions(feature: Feature, target: Array) -> Iterator[Array]:
    """For each value, from the target in the learnt rows."""
    count, positions = len(feature.positions), feature.positions
    sizes, totals = np.bincount(feature.learnt, minlength=count), np.bincount(feature.learnt, target, count)
    means, has_place = np.where(sizes > 0, divide(totals, sizes), target.mean()), ~np.isnan(positions)
    seen = np.flatnonzero(has_place & (sizes > 0))
    if len(seen) < 2:
        yield means
        return
    # A value that would fill a pool by itself has its own.
    pool = np.sqrt(sizes[seen].sum()) / 2
    is_large = sizes[seen] >= pool
    starts_pool = (np.diff(starts_of(sizes[seen]) // pool, prepend=-1) > 0) | is_large
    for pools in (np.arange(len(seen)), np.cumsum(starts_pool) - 1):
        rows = np.bincount(pools, sizes[seen])
        x, y = np.bincount(pools, positions[seen] * sizes[seen]) / rows, np.bincount(pools, totals[seen]) / rows
        yield np.where(has_place, _along(positions, x, y), means)


def _along(at: Array, x: Array, y: Array) -> Array:
    """Beyond the ends, the line from end to end goes on."""
    slope = (y[-1] - y[0]) / (x[-1] - x[0]) if x[-1] > x[0] else 0
    return np.asarray(np.interp(at, x, y) + slope * (at - at.clip(x[0], x[-1])))


def number_skill(feature: Feature, truth: Feature) -> float:
    """R squared. One far-out target can hide that a column is its logarithm, so ranks count where they prove that."""
    sizes = np.bincount(truth.codes)
    of_values, of_ranks = (_r_squared(feature, truth, each) for each in (truth.positions, starts_of(sizes) + sizes / 2))
    return max(of_values, of_ranks) if of_ranks > _SAME_ORDER else of_values


def _r_squared(feature: Feature, truth: Feature, values: Array) -> float:
    learnt, measured = values[truth.learnt], values[truth.measured]
    errors = (np.mean((each[feature.measured] - measured) ** 2) for each in _predictions(feature, learnt))
    return float(1 - min(errors) / measured.var())


def judged_classes(truth: Feature) -> list[int]:
    learnt, measured = (np.bincount(side, minlength=len(truth.positions)) for side in (truth.learnt, truth.measured))
    is_enough = (learnt > 0) & (np.minimum(measured, measured.sum() - measured) >= LEAST_OF_A_CLASS)
    commonest = np.argsort(-measured, kind="stable")
    return list(commonest[is_enough[commonest]][:_MOST_CLASSES].tolist())


def class_skill(feature: Feature, truth: Feature, classes: Sequence[int]) -> tuple[float, int]:
    """2 AUC - 1 for the class that is told best from the rest, and that class."""
    found = []
    for code in classes[:1] if len(truth.positions) == 2 else classes:
        for rates in _predictions(feature, (truth.learnt == code) * 1.0):
            curve = tally(ScoreCurve, -rates[feature.measured].round(12), truth.measured == code).summary(None)
            found.append((2 * float(curve.roc_auc()) - 1, code))
    return max(found)
