"""The weighted sample."""

from functools import partial
from typing import ClassVar

import numpy as np

from sampkit.core.arrays import Array, tabulate
from sampkit.core.assignments import Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.executor import in_spans
from sampkit.core.labels import Labels
from sampkit.designs.population import Population
from sampkit.designs.roles import STRATA
from sampkit.designs.sample.random import SimpleRandom
from sampkit.designs.sample.sample_design import Chosen
from sampkit.designs.strata import least_of_each, sizes_of
from sampkit.designs.urn import Urn


class Weighted(SimpleRandom):
    """Makes each draw in proportion to the weights of the units that are left."""

    uses: ClassVar = (*STRATA, "cluster", "weight")

    def check(self) -> None:
        super().check()
        if not self.replace:
            self.refuse(
                ["add_weights"],
                "needs exact inclusion chances, which successive draws lack. Add `method='pps'` or `replace=True`",
            )

    def choose(self, units: Population, noun: str, draws: Draws) -> Chosen:
        strata, rows, weights, counts = units.strata, units.rows, units.weights, self.counts(units, noun, draws)
        assert weights is not None
        codes = strata.codes if strata else np.zeros(rows, np.uint8)
        check_available(codes, weights, counts.clip(0, 1) if self.replace else counts, strata, noun)
        if not self.replace:
            return Chosen(Stored(least_of_each(in_spans(partial(_arrivals, weights, draws), rows), strata, counts)))
        with np.errstate(divide="ignore", invalid="ignore"):
            stands_for = (np.bincount(codes, weights) / counts.clip(1))[codes] / weights
            return Chosen(Stored(Urn(rows, strata, counts, weights).draw(draws / "replace")), Stored(stands_for))


def _arrivals(weights: Array, draws: Draws, rows: slice) -> Array:
    """An exponential race: sorting by these times is the same as drawing one at a time."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(-np.log(draws.uniform(rows.start, rows.stop))) - np.log(weights[rows]))


def check_available(codes: Array, weights: Array, needed: Array, strata: Labels | None, noun: str) -> None:
    available = sizes_of(strata, len(weights)) - tabulate(codes.compress(weights <= 0), len(needed))
    if (short := available < needed).any():
        first = int(np.argmax(short))
        place = f" in stratum {quoted(strata.names_of([first])[0])}" if strata else ""
        remedy = "Ask for fewer, or draw with `replace=True`." if available[first] else "Check the `weight` column."
        raise Error(
            f"cannot draw {needed[first]:,}{place}: only {counted(int(available[first]), noun)} with a weight "
            f"above 0. {remedy}"
        )
