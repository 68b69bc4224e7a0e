"""Samples that are weighted to their population, and samples that are chosen for labelling."""

import numpy as np
import polars as pl
import pytest
from labels import judged, rare_positives
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

import sampkit

RANDOM = np.random.default_rng(0)
PEOPLE = pl.DataFrame(
    {
        "sex": RANDOM.choice(["f", "m"], 20_000),
        "region": RANDOM.choice(list("abc"), 20_000),
        "age": RANDOM.uniform(18, 90, 20_000),
    }
)
PEOPLE = PEOPLE.with_columns(
    x=pl.col("age") + 20 * (pl.col("sex") == "f") + pl.Series(RANDOM.normal(0, 5, 20_000)),
    w=pl.Series(RANDOM.uniform(1, 2, 20_000)),
)
PEOPLE = PEOPLE.with_columns(y=pl.col("x") > 80, p=pl.col("age") / 100)


def respondents(rows):
    return sampkit.sample(PEOPLE, n=rows, weight=PEOPLE["age"] * (1 + (PEOPLE["sex"] == "f").cast(int)), replace=True)


def raked(sample, names):
    """Raking's weights are those nearest to the first in entropy, which a general optimiser finds."""
    ours, theirs = (each.select(names).to_dummies().to_numpy().astype(float) for each in (sample, PEOPLE))
    first, wanted = sample["w"].to_numpy() / sample["w"].sum(), theirs.mean(axis=0)

    def dual(multipliers):
        weights = first * np.exp(ours @ multipliers)
        return weights.sum() - wanted @ multipliers, weights @ ours - wanted

    return len(PEOPLE) * first * np.exp(ours @ minimize(dual, np.zeros(len(wanted)), jac=True, tol=1e-12).x)


def test_raked_estimates_are_those_of_another_method():
    sample = respondents(500)
    weights, keywords = raked(sample, ["sex", "region"]), {"population": PEOPLE, "match": "sex,region", "weight": "w"}
    found = sampkit.bootstrap(sample, stat=["mean:x", "sum:x"], **keywords)
    assert [each.value for each in found] == pytest.approx(
        [np.average(sample["x"], weights=weights), weights @ sample["x"].to_numpy()]
    )
    assert sampkit.score(sample, truth="y", prob="p", **keywords)["roc_auc"] == pytest.approx(
        roc_auc_score(sample["y"], sample["p"], sample_weight=weights)
    )
    assert sampkit.lift(sample, truth="y", prob="p", **keywords).frame["positives"].sum() == pytest.approx(
        weights @ sample["y"].to_numpy()
    )
    by_row = sampkit.bootstrap(
        sample.with_row_index().with_columns(one=1.0), stat="sum:one", by="index", resamples=2, **keywords
    )
    assert [each.value for each in by_row] == pytest.approx(weights)


@pytest.mark.parametrize("rows", [400, 5000])
@pytest.mark.parametrize("group", [None, "pair"])
def test_the_standard_error_is_that_of_the_residuals(rows, group):
    sample = respondents(rows).with_columns(w=1.0, pair=pl.int_range(rows) // 2)
    weights = raked(sample, ["sex", "region"])
    dummies, values = sample.select("sex", "region").to_dummies().to_numpy().astype(float), sample["x"].to_numpy()
    residuals = values - dummies @ np.linalg.lstsq(dummies * weights[:, None] ** 0.5, values * weights**0.5)[0]
    expected = np.linalg.norm((weights * residuals).reshape(-1, 2 if group else 1).sum(axis=1)) / weights.sum()
    found = sampkit.bootstrap(sample, stat="mean:x", population=PEOPLE, match="sex,region", group=group)["mean:x"]
    assert found.se == pytest.approx(expected, rel=0.08)


def test_numbers_are_matched_in_the_samples_bands_from_a_file(sk):
    PEOPLE.write_csv("people.csv")
    respondents(600).write_csv("sample.csv")
    line = "bootstrap sample.csv --stat mean:x"
    assert sk(line).figure("mean:x")["lower"] > PEOPLE["x"].mean()
    for match in ("sex,age", "sex,age:25", "sex,age:cuts=24/30/35/40/45/50/55/60/65/70/75/80/85"):
        found = sk(f"{line} --population people.csv --match {match}").figure("mean:x")
        assert found["lower"] < PEOPLE["x"].mean() < found["upper"] < found["lower"] + 1.6


def test_a_table_of_totals_stands_for_its_rows():
    sample, keywords = respondents(300), {"stat": "mean:x", "match": "sex,region"}
    totals = sampkit.bootstrap(sample, population=PEOPLE.group_by("sex", "region").len(), totals="len", **keywords)
    assert totals["mean:x"] == sampkit.bootstrap(sample, population=PEOPLE, **keywords)["mean:x"]


def test_a_filter_on_a_matched_column_holds_in_both_tables():
    found = sampkit.bootstrap(
        respondents(300).with_columns(one=1), stat="sum:one", population=PEOPLE, match="sex,region", where="sex=f"
    )
    assert found["sum:one"] == pytest.approx((PEOPLE["sex"] == "f").sum())


def test_a_judge_narrows_the_interval():
    items, labelled = judged(np.random.default_rng(1))
    alone, helped = (
        sampkit.score(labelled, value="human", ci=True, **keywords)["mean"]
        for keywords in ({}, {"population": items, "match": "judge"})
    )
    assert (
        helped.upper - helped.lower < 0.7 * (alone.upper - alone.lower)
        and helped.lower < items["human"].mean() < helped.upper
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": PEOPLE.filter(pl.col("region") != "b")}, r'no row of the sample has "region" = "b", which is 3\d'),
        ({"population": PEOPLE.filter(pl.col("region") != "b")}, 'the sample has "region" = "b"'),
        ({"data": PEOPLE.filter((pl.col("region") == "a") == (pl.col("sex") == "f"))}, "no weights meet all margins"),
        ({"where": "x>50"}, "no name that `match` has"),
        ({"match": None}, "needs `match"),
        ({"population": None}, "needs `population"),
        ({"interval": "bca"}, "match the weights again"),
    ],
)
def test_what_cannot_be_matched_is_named(change, message):
    with pytest.raises(sampkit.Error, match=message):
        sampkit.bootstrap(
            **{"data": PEOPLE[:200], "stat": "mean:x", "population": PEOPLE, "match": "sex,region"} | change
        )


def test_a_sample_for_labelling_is_unbiased_and_surer_than_a_random_one():
    rows, keywords = rare_positives(np.random.default_rng(2)), {"truth": "y", "prob": "p", "metrics": "precision"}
    chosen = sampkit.sample(rows, n=1000, estimate="precision,recall", prob="p")
    assert len(chosen) == 1000 and chosen["weight"].sum() == pytest.approx(len(rows))
    assert chosen["weight_stratum"].value_counts()["count"].min() >= 10
    ours = sampkit.score(chosen, weight="weight", ci=True, **keywords)["precision"]
    plain = sampkit.score(sampkit.sample(rows, n=1000), ci=True, **keywords)["precision"]
    assert ours.lower < float(sampkit.score(rows, **keywords)["precision"]) < ours.upper
    assert ours.upper - ours.lower < 0.45 * (plain.upper - plain.lower)
