"""Frequencies over many seeds. These call the designs directly, since thousands of commands would be slow."""

from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from sampkit.core.assignments import Stored
from sampkit.core.draws import Draws
from sampkit.core.labels import Labels
from sampkit.designs.bootstrap import Bootstrap
from sampkit.designs.cv.partitions import KFold
from sampkit.designs.population import Population
from sampkit.designs.quotas import apportion
from sampkit.designs.sample.bernoulli import Bernoulli
from sampkit.designs.sample.keyed import KeyedSample
from sampkit.designs.sample.random import SimpleRandom
from sampkit.designs.sample.systematic import Systematic
from sampkit.designs.sample.weighted import Weighted
from sampkit.designs.split.by_rows import RandomSplit, SystematicSplit

SEEDS = [Draws(str(seed)) for seed in range(1500)]


def labels(sizes):
    return Labels(np.repeat(np.arange(len(sizes)), sizes), pl.Series([str(i) for i in range(len(sizes))]))


def samples(population, design):
    return np.array([design.assign(population, draws).copies.values(0, population.rows) for draws in SEEDS])


def fits(chosen, chances):
    errors = np.sqrt(np.multiply(chances, np.subtract(1, chances)) / len(chosen))
    return bool((np.abs(chosen.mean(axis=0) - chances) <= 4 * errors).all())


def test_every_row_and_pair_is_equally_likely():
    chosen = samples(Population(5), SimpleRandom(n=2))
    assert fits(chosen, 0.4)
    assert fits(np.array([chosen[:, a] & chosen[:, b] for a, b in combinations(range(5), 2)]).T, 0.1)


def test_weighted_draws_are_successive():
    chosen = samples(Population(3, weights=np.array([8.0, 1, 1])), Weighted(n=2))
    assert fits(chosen, [44 / 45, 23 / 45, 23 / 45])
    assert not fits(chosen, [1, 0.5, 0.5])  # the test tells this design from its nearest rival


@pytest.mark.slow
@pytest.mark.parametrize(
    ("population", "design", "chances"),
    [
        (Population(10), Bernoulli(p=0.3), 0.3),
        (Population(10), Systematic(n=3), 0.3),
        (Population(11), Systematic(every=2.5), 0.4),
        (Population(10, labels([4, 6])), SimpleRandom(per_stratum=2), [1 / 2] * 4 + [1 / 3] * 6),
        (Population(9, labels([3, 3, 3])), SimpleRandom(n=4), 4 / 9),
        (Population(60, labels([1, 2, 3] * 10)), SimpleRandom(n=13), 13 / 60),
        (Population(7, groups=labels([1, 2, 4])), SimpleRandom(n=1, per_cluster=2), [1 / 3] * 3 + [1 / 6] * 4),
        (Population(8, keys=Stored(np.arange(8, dtype=np.uint64))), KeyedSample(p=0.25), 0.25),
        (Population(8, keys=Stored(np.arange(8, dtype=np.uint64) // 2)), KeyedSample(n=1), 0.25),
        (
            Population(4, labels([2, 2]), weights=np.array([3.0, 1, 0, 2])),
            Weighted(n=2, replace=True),
            [0.75, 0.25, 0, 1],
        ),
    ],
)
def test_sample_chances(population, design, chances):
    assert fits(samples(population, design), chances)


@pytest.mark.parametrize(
    ("population", "kind"),
    [
        (Population(20), RandomSplit),
        (Population(20), SystematicSplit),
        (Population(50, labels([1, 2, 1, 4, 2] * 5)), RandomSplit),
        (Population(40, groups=labels([2] * 20)), RandomSplit),
    ],
)
def test_split_chances(population, kind):
    design = kind(valid=0.1, test=0.3)
    parts = np.array([design.assign(population, d).values(0, population.rows) for d in SEEDS[:600]])
    assert fits(parts == 1, 0.1) and fits(parts == 2, 0.3)


def test_small_and_large_groups_are_held_out_alike():
    groups = labels(np.arange(200) % 20 + 1)
    population = Population(len(groups.codes), groups=groups)
    parts = [RandomSplit(test=0.2).assign(population, d).values(0, population.rows) for d in SEEDS[:150]]
    by_size = np.bincount(groups.sizes[groups.codes] // 7, np.mean(parts, axis=0)) / np.bincount(
        groups.sizes[groups.codes] // 7
    )
    assert by_size == pytest.approx(0.2, abs=0.015)


def test_fold_chances():
    plans = (KFold(folds=4).assign(Population(10, labels([3, 7])), draws) for draws in SEEDS)
    assert fits(np.array([plan.rounds[0].resamples[0]["valid"].values(0, 10) for plan in plans]), 0.25)


def test_bootstrap_counts_are_multinomial():
    plan = Bootstrap(resamples=4000).assign(Population(3), Draws("0"))
    seen = Counter(tuple(parts["train"].values(0, 3)) for _, parts in plan.resamples())
    expected = [4000 * stats.multinomial.pmf(counts, 3, [1 / 3] * 3) for counts in seen]
    assert len(seen) == 10 and stats.chisquare(list(seen.values()), expected).pvalue > 0.001


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=45),
    st.lists(st.floats(0, 1), min_size=1, max_size=2),
    st.integers(),
)
def test_rounding_keeps_totals_and_quotas(sizes, cuts, seed):
    sizes = np.array(sizes)
    totals = np.diff([0, *sorted(int(cut * sizes.sum()) for cut in cuts), sizes.sum()])
    table, quotas = apportion(sizes, totals.tolist(), Draws(str(seed))), np.outer(sizes, totals) / sizes.sum()
    assert (table.sum(axis=0) == totals).all() and (table.sum(axis=1) == sizes).all()
    assert np.abs(table - quotas).max() < 1
    assert len(sizes) <= 20 or np.abs(np.cumsum(table - quotas, axis=0)).max() < 1 - 1e-9
