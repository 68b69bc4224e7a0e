"""Each constant of the method is needed: a worked answer holds with it, and fails at a value that does away with it."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from standards import linearised

import sampkit


def mean_of(values, **keywords):
    return sampkit.bootstrap(pl.DataFrame(values), stat="mean:x", **keywords)["mean:x"]


def scores(rows, prevalence=0.5, noise=0.3):
    random = np.random.default_rng(0)
    y = 1 * (random.random(rows) < prevalence)
    p = y + random.normal(size=rows)
    return pl.DataFrame({"y": y, "p": p, "q": p + noise * random.normal(size=rows)})


def influences(rows, model):
    return linearised("roc_auc", rows["y"].to_numpy(), rows[model].to_numpy(), np.ones(len(rows)), 0)[1]


def errors_are_steady_from_seed_to_seed():
    x = np.random.default_rng(0).normal(size=20_000)
    return [mean_of({"x": x}, seed=seed).se for seed in range(5)] == approx([stats.sem(x)] * 5, rel=0.07)


def unlike_counts_are_told_apart():
    random = np.random.default_rng(0)
    counts = np.tile([3, 5], 2000)
    x = random.normal(size=4000) * (counts == 3)
    return mean_of({"x": x, "n": counts}, count="n").se == approx(stats.sem(x.repeat(counts)), rel=0.05)


def strata_of_two_have_their_variance():
    x = np.random.default_rng(0).normal(size=(100, 2))
    found = mean_of({"x": x.ravel(), "s": np.arange(200) // 2}, strata="s", resamples=10_000).se
    return found == approx(np.sqrt(x.var(axis=1, ddof=1).mean() / 200), rel=0.03)


def a_high_level_is_reached_with_few_resamples():
    found = mean_of({"x": np.random.default_rng(0).normal(size=500)}, resamples=200, level=0.99999)
    return found.upper - found.value > 4.2 * found.se


def ten_resamples_give_a_finite_bound():
    found = mean_of({"x": np.random.default_rng(0).normal(size=500)}, resamples=10)
    return found.upper - found.value < 5 * found.se


def a_few_amounts_get_no_interval():
    return mean_of({"x": [0] * 97 + [5, 20, 400]}).upper is None


def bins_keep_the_error_of_a_steep_curve():
    rows = scores(20_000)
    found = sampkit.score(rows, truth="y", prob="p", metrics="roc_auc", ci=True)["roc_auc"]
    return found.se == approx(np.linalg.norm(influences(rows, "p")), rel=0.06)


def bins_keep_similar_models_close():
    rows = scores(5000, noise=0.02)
    found = sampkit.score(rows, truth="y", prob="p", baseline="q", metrics="roc_auc", ci=True)["roc_auc_diff"]
    return found.se == approx(np.linalg.norm(influences(rows, "p") - influences(rows, "q")), rel=0.15)


def a_grid_keeps_the_error_of_ranks():
    rows = scores(6000)
    found = sampkit.score(rows, truth="q", pred="p", metrics="spearman", ci=True, resamples=500)["spearman"]
    return found.se == approx((1 - found.value**2) * np.sqrt((1 + found.value**2 / 2) / 6000), rel=0.2)


def the_top_rows_are_among_the_copies():
    rows = pl.DataFrame({"y": 1 * (np.arange(200_000) < 200), "p": -np.arange(200_000.0)})
    found = sampkit.score(rows, truth="y", prob="p", metrics="precision@10", ci=True)["precision@10"]
    return found.lower is not None and found.lower < 0.8


def each_rare_prediction_is_among_the_copies():
    classes = np.append(np.zeros(20_000, int), np.arange(1, 300).repeat(20))
    rows = pl.DataFrame({"y": classes, "p": classes, "w": 1 + np.arange(len(classes)) % 2})
    found = sampkit.score(
        rows, truth="y", pred="p", task="classification", weight="w", metrics="precision", ci=True, resamples=100
    )
    return np.mean([each.lower is not None and each.lower < 0.9 for each in found]) > 0.95


def copies_stand_for_the_rows():
    found = [
        sampkit.score(scores(1000, 0.01), truth="y", prob="p", metrics="roc_auc", ci=True, seed=seed)
        for seed in range(6)
    ]
    return np.ptp([each["roc_auc"].lower for each in found]) < 0.03


def folds_that_differ_widen_the_interval():
    errors = np.random.default_rng(0).normal(np.repeat([10, 12, 14, 16, 18], 100))
    rows = pl.DataFrame({"y": 0.5, "p": errors, "fold": np.arange(500) // 100})
    found = sampkit.score(rows, truth="y", pred="p", metrics="mae", fold="fold", ci=True)["mae"]
    return found.upper - found.value == approx(stats.t.ppf(0.975, 4) * found.se)


def a_clear_drift_has_a_close_lower_bound():
    random = np.random.default_rng(0)
    reference, sample = (pl.DataFrame({"x": random.normal(mean, 1, 2000)}) for mean in (0, 0.4))
    found = sampkit.check(sample, population=reference, ci=True, resamples=500)["psi"]
    return found.value - found.lower == approx(1.96 * found.se, rel=0.3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("constant", "without", "holds"),
    [
        ("intervals.dealing.BUCKETS", 16, errors_are_steady_from_seed_to_seed),
        ("intervals.dealing._STEPS", 0.5, unlike_counts_are_told_apart),
        ("intervals.replicate_weights._LEAST_CONCENTRATION", 1, strata_of_two_have_their_variance),
        ("intervals.replicates._LEAST_IN_TAIL", 0, a_high_level_is_reached_with_few_resamples),
        ("intervals.replicates._ONE_SIGMA", 0.499, ten_resamples_give_a_finite_bound),
        ("intervals.slice_intervals._LEAST_EVENTS", 0, a_few_amounts_get_no_interval),
        ("intervals.binning._GROWTH", 200, bins_keep_the_error_of_a_steep_curve),
        ("intervals.binning._FINE_BINS", 1, bins_keep_similar_models_close),
        ("intervals.binning._GRID", 3, a_grid_keeps_the_error_of_ranks),
        ("metrics.scores._DEPTH", 10**6, the_top_rows_are_among_the_copies),
        ("intervals.pseudo_observations._LEAST_OF_A_KIND", 0, each_rare_prediction_is_among_the_copies),
        ("intervals.pseudo_observations._COPIED_ROWS", 1, copies_stand_for_the_rows),
        ("intervals.over_folds._BEYOND_CHANCE", 0, folds_that_differ_widen_the_interval),
        ("intervals.distances._SHRINKS", (1,), a_clear_drift_has_a_close_lower_bound),
    ],
)
def test_a_constant_is_needed(monkeypatch, constant, without, holds):
    assert holds()
    monkeypatch.setattr(f"sampkit.{constant}", without)
    assert not holds()
