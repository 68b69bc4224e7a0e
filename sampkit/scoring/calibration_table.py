"""The calibration table, with an interval for each bin's rate."""

from contextlib import suppress

import numpy as np
import polars as pl

from sampkit.core.draws import Draws
from sampkit.evaluation.estimation import estimate
from sampkit.intervals.confidence import Confidence
from sampkit.intervals.interval import NoInterval
from sampkit.intervals.methods import IntervalMethod
from sampkit.intervals.sampling import Sampling
from sampkit.metrics.catalog import measures_for
from sampkit.metrics.models import Model, Subset
from sampkit.metrics.probabilities import PositiveProbability, Probabilities
from sampkit.metrics.statistics import Flags, statistic


def with_rate_bounds(
    table: pl.DataFrame, subset: Subset, model: int, sampling: Sampling, confidence: Confidence, draws: Draws
) -> pl.DataFrame:
    """Each bin is a slice, and its rate a share."""
    rows, places = subset.models[model].find(Probabilities), np.arange(sampling.first.rows)[subset.rows]
    assert rows is not None
    bounds: list[tuple[float | None, float | None]] = []
    for code, part in enumerate(table.partition_by("class") if "class" in table.columns else [table]):
        is_positive, chances = (
            (rows.truth == 1, rows.chances)
            if isinstance(rows, PositiveProbability)
            else (rows.truth == code, rows.chances[:, code])
        )
        bins = np.searchsorted(part["upper"].to_numpy()[:-1], chances)
        for inside in (bins == number for number in range(part.height)):
            models = [Model("", (Flags(is_positive[inside] * 1.0),))]
            of_bin = Subset(models, None if subset.weights is None else subset.weights[inside], places[inside])
            (measure,) = measures_for(models, 0, statistic("rate", "share"))
            found = estimate(measure, [of_bin], (), len(of_bin))
            if found.value is not None:
                with suppress(NoInterval):
                    interval = IntervalMethod(sampling, confidence, draws).of(of_bin, [measure])(measure, found.value)
                    found = interval.added_to(found, measure.limits, confidence.level)
            bounds.append((found.lower, found.upper))
    return table.hstack(pl.DataFrame(bounds, dict.fromkeys(["rate_lower", "rate_upper"], pl.Float64), orient="row"))
