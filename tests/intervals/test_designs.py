"""A sample's design reaches its intervals. The expected errors are the textbook formulas."""

import hashlib
import math

import numpy as np
import polars as pl
import pytest
from helpers import DATA, table
from named_scenarios import SCENARIOS
from pytest import approx
from simulate import USUAL_MISSES, simulate

SUM = "bootstrap s.csv --stat sum:spend -w weight -B 20000"


def drawn(sk, options):
    sk(f"sample {DATA} {options} --add-weights -o s.csv")
    return pl.read_csv("s.csv").with_columns(total=pl.col("spend") * pl.col("weight"))


def between(totals, fraction):
    return (1 - fraction) * len(totals) * totals.var()


def test_rows_and_weights_are_those_of_the_first_release(sk):
    lines = sk(
        f"sample -n 90 --strata region --allocation neyman:spend --add-weights {DATA} --seed 42"
    ).out.splitlines()
    without_design = "".join(line.rsplit(",", 3)[0] + "\n" for line in lines)
    assert lines[0].endswith(",weight,weight_stratum,weight_fraction,weight_rows")
    assert hashlib.sha256(without_design.encode()).hexdigest()[:16] == "ee15c7d180beff3b"


def test_a_stratified_sample_gets_the_finite_population_correction(sk):
    sample = drawn(sk, "--per-stratum 100 --strata region")
    variance = sum(between(part["total"], 1 / part["weight"][0]) for part in sample.partition_by("region"))
    assert sk(SUM).figure("sum:spend")["se"] == approx(math.sqrt(variance), rel=0.03)
    assert sk(f"{SUM} --strata region").figure("sum:spend")["se"] == approx(math.sqrt(variance), rel=0.03)


@pytest.mark.parametrize(("options", "unit"), [("--method bernoulli", "id"), ("--key user", "user")])
def test_a_random_size_gets_the_horvitz_thompson_variance(sk, options, unit):
    totals = drawn(sk, f"-p 0.4 {options}").group_by(unit).agg(pl.col("total").sum())["total"]
    assert sk(SUM).figure("sum:spend")["se"] == approx(math.sqrt(0.6 * (totals**2).sum()), rel=0.03)


@pytest.mark.parametrize("stages", ["", "--per-cluster 2"])
def test_clusters_in_one_or_two_stages(sk, stages):
    sample = drawn(sk, f"-p 0.8 --cluster user {stages}")
    clusters, first = sample.partition_by("user"), sample["weight_fraction"][0]
    variance = between(pl.Series([part["total"].sum() for part in clusters]), first)
    variance += first * sum(between(part["total"], 1 / first / part["weight"][0]) for part in clusters if len(part) > 1)
    assert sk(SUM).figure("sum:spend")["se"] == approx(math.sqrt(variance), rel=0.03)


def test_draws_with_replacement_need_no_design(sk):
    sample = drawn(sk, "-n 500 --replace")
    assert sample.columns[-3:-1] == ["weight", "weight_rows"]
    assert sk(SUM).figure("sum:spend")["se"] == approx(math.sqrt(between(sample["total"], 0)), rel=0.03)


def test_a_slice_of_a_sample_has_a_random_size(sk):
    sample = drawn(sk, "-n 400")
    variance = between(sample["total"] * (sample["region"] == "north"), 0.4)
    assert sk(f"{SUM} --by region").figure("sum:spend", region="north")["se"] == approx(math.sqrt(variance), rel=0.04)


def test_a_census_is_certain_and_other_weights_are_no_census(sk):
    sk(f"sample {DATA} -p 100% --add-weights --prefix my_ -o s.csv")
    figure = sk("bootstrap s.csv --stat mean:spend -w my_weight").figure("mean:spend")
    assert figure["lower"] == figure["upper"] and "whole population" in figure["note"]
    table(x=range(30), weight=[1] * 30, weight_unit=["kg"] * 30)
    assert sk("bootstrap in.csv --stat mean:x -w weight").out == sk("bootstrap in.csv --stat mean:x").out


def test_strata_of_one_row_are_pooled_where_the_sample_brought_them(sk):
    drawn(sk, "-n 90 --strata months")
    result = sk(SUM)
    assert "pooled" in result.err and result.figure("sum:spend")["se"] > 0


def test_score_takes_strata(sk):
    table(
        s=[0] * 100 + [1] * 100,
        y=0.5 + np.arange(200),
        p=0.5 + np.arange(200) + np.repeat([1, 9], 100) + np.tile([-0.5, 0.5], 100),
    )
    figure = sk("score in.csv --truth y --pred p --metrics mae --ci --strata s -B 20000").figure("mae")
    assert figure["se"] == approx(0.5 / math.sqrt(198), rel=0.03)


def test_group_ids_that_recur_in_every_stratum_name_their_remedy(sk, refused):
    table(stratum=np.arange(24) // 6, psu=np.arange(24) // 3 % 2 + 1, x=np.arange(24) ** 1.5)
    refused("bootstrap in.csv --stat mean:x --group psu --strata stratum", "--group stratum,psu")
    assert sk("bootstrap in.csv --stat mean:x --group stratum,psu --strata stratum").figure("mean:x")["se"] > 0


@pytest.mark.parametrize(
    "command",
    ["score --truth churn --prob spend --ci", "lift --truth churn --prob spend --ci", "bootstrap --stat mean:spend"],
)
def test_rows_that_balance_added_are_no_evidence(sk, refused, command):
    sk(f"balance {DATA} --target churn --method up --mark -o up.csv")
    refused(f"{command} up.csv", "added by balance")


QUICK = [
    "Scores: 200 rows, 20 positive, AUC 0.95",
    "Equal models: 100 rows, 2% discordant",
    "Values: gamma, 50",
    "Groups: 4 of 20 rows",
    "Sample: Bernoulli, 5%",
    "Sample: 60 clusters",
    "Equal models: 5 folds",
    "Drift: none, 30 rows",
    "Labelling: 200 flagged and 200 other rows",
    "Many classes: 30 skewed, 200 rows",
]


@pytest.mark.simulation
@pytest.mark.parametrize("name", QUICK)
def test_coverage_in_a_quick_part_of_the_simulation(monkeypatch, name):
    (scenario,) = (each for each in SCENARIOS if each.name == name)
    monkeypatch.setattr("scenario.LARGE", 200_000)
    assert not [each for each in simulate(scenario, 150) if each.exceeds(each.misses, USUAL_MISSES)]


@pytest.mark.parametrize("design", ["-p 0.8", "-p 0.8 --method bernoulli", "-p 0.8 --strata region"])
def test_a_part_of_a_sample_loses_the_correction(sk, design):
    sk(f"sample {DATA} {design} --add-weights -o s.csv")
    sk("split s.csv --only test -o part.csv")
    part = pl.read_csv("part.csv")
    se = sk("bootstrap part.csv --stat mean:spend -w weight").figure("mean:spend")["se"]
    assert se == approx(part["spend"].std() / math.sqrt(len(part)), rel=0.1)


def test_a_total_over_a_subgroup_allows_for_how_many_rows_are_in_it(sk):
    sample = drawn(sk, "-n 100")
    sample.write_csv("all.csv")
    variance = between(sample["total"] * (sample["region"] == "north"), 0)
    se = sk("bootstrap all.csv --stat sum:spend -w weight --by region").figure("sum:spend", region="north")["se"]
    assert se == approx(math.sqrt(variance), rel=0.1)


def test_the_scale_of_the_weights_does_not_change_the_interval_of_a_mean(sk):
    sample = drawn(sk, "-p 100% --cluster user --per-cluster 2")
    sample.with_columns(pl.col("weight") / pl.mean("weight")).write_csv("scaled.csv")
    sample.write_csv("plain.csv")
    one, other = (sk(f"bootstrap {name}.csv --stat mean:spend -w weight") for name in ("plain", "scaled"))
    assert 0 < one.figure("mean:spend")["se"] == approx(other.figure("mean:spend")["se"])


def test_a_second_stage_that_lost_its_column_only_widens_the_interval(sk):
    sample = drawn(sk, "-p 100% --cluster user --per-cluster 2")
    whole = sk(SUM).figure("sum:spend")["se"]
    sample.drop("weight_within").write_csv("s.csv")
    assert sk(SUM).figure("sum:spend")["se"] > whole > 0
