"""A scenario makes a data set, measures it with sampkit, and knows the true figures."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import sampkit

LARGE = 2_000_000  # So many rows stand for an endless population.
TOTALS = ("tp", "sum:x")  # These grow with the rows.


@dataclass(frozen=True)
class Scenario:
    name: str
    make: Callable  # from a random generator and a number of rows
    rows: int
    measure: Callable  # from the data and keywords for intervals
    known: dict = field(default_factory=dict)  # true values that need no population
    population: Callable | None = None  # a finite one
    threshold: float | None = None  # With one, the figures are compared with those of standards.py.
    gates: dict = field(default_factory=dict)  # Power is measured against these limits.
    are_equal: bool = False  # So every difference is 0.
    excepted: tuple = ()  # These figures have very heavy tails, or rest on a kind of row that many samples lack.

    def truths(self):
        if self.are_equal and self.known:
            return self.known
        data = self.population() if self.population else self.make(np.random.default_rng(0), LARGE)
        scale = 1 if self.population else self.rows / LARGE
        found = self.measure(data, None)
        return {
            key(each): each.value * (scale if each.metric in TOTALS else 1) for each in found if each.value is not None
        } | self.known


def key(estimate):
    return estimate.metric + (f"[{estimate.label}]" if estimate.label else "")


def scored(metrics, design=None, truth="y", models=(), **keywords):
    def measure(data, interval):
        asked = {"ci": True, **interval, **(design or {})} if interval else {}
        report = sampkit.score(data, truth=truth, metrics=metrics.split(), **keywords, **asked)
        has_difference = "baseline" in keywords
        return [each for each in report if each.model in models or each.metric.endswith("_diff") == has_difference]

    return measure


def estimated(statistics, **design):
    def measure(data, interval):
        asked = {**interval, **design} if interval else {"resamples": 2}
        return list(sampkit.bootstrap(data, stat=statistics.split(), **asked))

    return measure
