"""Designs and comparisons under which a plain bootstrap misleads, or cannot decide."""

import math

import numpy as np
import polars as pl
import pytest
from helpers import DATA, table
from pytest import approx
from scipy import stats

import sampkit


def bounds(figure):
    return [figure["lower"], figure["upper"]]


def flagged_rows():
    row = np.arange(100_000)
    table(pred=1 * (row < 1000), y=1 * ((row < 800) | ((row >= 1000) & (row % 100 == 0))))


def test_recall_allows_for_misses_among_the_heavy_rows(sk):
    flagged_rows()
    sk("sample in.csv --strata pred --per-stratum 200 --add-weights --seed 3 -o s.csv")
    figure = sk("score s.csv --truth y --pred pred -w weight --ci").figure("recall")
    found = pl.read_csv("s.csv").filter(y=1)["weight"].sum()
    # No miss among 200 of 99,000 rows leaves room for about 3.7 times 495.
    assert figure["value"] == 1 and figure["lower"] == approx(found / (found + 3.69 * 495), rel=0.1)


def test_a_stratum_that_was_taken_whole_is_certain(sk):
    flagged_rows()
    sk("sample in.csv --strata pred --per-stratum 1000 --add-weights -o s.csv")
    result = sk("score s.csv --truth y --pred pred -w weight --ci")
    assert bounds(result.figure("precision")) == approx([0.8, 0.8])
    assert result.figure("recall")["lower"] < 800 / 1790 < result.figure("recall")["upper"]


def test_rows_that_were_sampled_by_their_truth_keep_their_class_s_weight(sk):
    table(y=[1] * 100 + [0] * 100, p=[1] * 80 + [0] * 115 + [1] * 5, w=[1] * 100 + [500] * 100)
    figure = sk("score in.csv --truth y --pred p -w w --ci -B 10000").figure("recall")
    assert bounds(figure) == approx(list(stats.binomtest(80, 100).proportion_ci()), abs=0.005)


@pytest.mark.parametrize(
    "options", ["--truth y --prob p --metrics all", "--truth z --pred p", "--value p", "--truth y --prob p --query g"]
)
@pytest.mark.parametrize("design", ["", "--fold fold"])
@pytest.mark.slow
def test_an_unchanged_model_is_no_worse(sk, options, design):
    random = np.random.default_rng(0)
    p, row = random.random(600), np.arange(600)
    table(y=1 * (random.random(600) < p), z=random.random(600), p=p, q=p, g=row // 6, fold=row // 120)
    rows = [row for row in sk(f"score in.csv {options} --baseline q --ci {design}").rows if "_diff" in row["metric"]]
    assert {(row["value"], row["lower"], row["upper"]) for row in rows if row["value"]} == {("0", "0", "0")}


def test_a_p_value_does_not_depend_on_the_units(sk):
    random = np.random.default_rng(0)
    b = random.uniform(0.1, 0.9, 50)
    a = b + np.append(random.uniform(0.005, 0.015, 49), -0.01)
    found = []
    for scale in (1, 100):
        table(a=a * scale, b=b * scale)
        found.append(sk("score in.csv --value a --baseline b --p-values").value("mean_p"))
    assert found[0] == approx(found[1], rel=1e-3) and found[0] < 1e-5


@pytest.mark.parametrize(("wins", "losses"), [(5, 0), (7, 0), (12, 4), (30, 18)])
def test_a_p_value_is_mcnemar_s_agrees_with_its_interval_and_ignores_the_level(sk, wins, losses):
    rest = 200 - wins - losses
    table(y=[1] * 200, a=[1] * wins + [0] * losses + [1] * rest, b=[0] * wins + [1] * losses + [1] * rest)
    command = "score in.csv --truth y --pred a --baseline b --metrics accuracy --p-values -B 20000 --level"
    p = sk(f"{command} 0.95").value("accuracy_p")
    assert (
        p == approx(stats.binomtest(wins, wins + losses).pvalue, rel=0.12) == sk(f"{command} 0.8").value("accuracy_p")
    )
    wider, narrower = (sk(f"{command} {1 - p * each}").figure("accuracy_diff")["lower"] for each in (0.98, 1.02))
    assert wider <= 0 < narrower


def test_a_few_queries_that_all_gain_are_a_sign_test(sk):
    table(a=np.linspace(2, 3, 200) + np.repeat([1, 0], [3, 197]), b=np.linspace(2, 3, 200))
    assert sk("score in.csv --value a --baseline b --p-values").value("mean_p") == approx(0.25, abs=0.04)


@pytest.mark.parametrize("errors", [[20, 20, 20, 20, 21], [20] * 5])
def test_folds_that_agree_are_no_surer_than_their_rows(sk, errors):
    table(y=[1] * 500, p=[1 * (row >= wrong) for wrong in errors for row in range(100)], fold=np.arange(500) // 100)
    command = "score in.csv --truth y --pred p --metrics accuracy --ci"
    rows, folds = (sk(f"{command} {more}").figure("accuracy") for more in ("", "--fold fold"))
    assert folds["lower"] < rows["lower"] < rows["upper"] < folds["upper"]
    assert folds["upper"] - folds["lower"] == approx(2**0.5 * (rows["upper"] - rows["lower"]))


def test_listing_the_training_rows_leaves_the_held_out_error_alone(sk):
    found = []
    for more in ("", "--with-train"):
        sk(f"cv {DATA} --method shuffle {more} --exec 'sed -e 1s/.*/p/ -e 2,$s/.*/0/ {{valid}}' -o out.csv")
        rows = sk(
            f"score out.csv --truth churn --pred p --metrics accuracy --fold fold {'--by part' * bool(more)}"
        ).rows
        found += [float(row["se"]) for row in rows if row.get("part") != "train"]
    assert found[0] == approx(found[1])


def test_the_series_are_the_units_of_mase(sk):
    levels = np.random.default_rng(0).gamma(20, 0.05, 60)
    table("history.csv", s=np.arange(60).repeat(2), t=[0, 1] * 60, y=[0, 1] * 60)
    table(s=np.arange(60).repeat(30), y=[0.5] * 1800, p=0.5 + levels.repeat(30))
    figure = sk("score in.csv --truth y --pred p --history history.csv --series s --time t --ci").figure("mase")
    assert figure["se"] == approx(stats.sem(levels), rel=0.06)


def test_a_filter_on_draws_with_replacement_is_noticed(sk, refused):
    sk(f"sample {DATA} -n 300 --replace --add-weights -o s.csv")
    pl.read_csv("s.csv").filter(region="north").write_csv("north.csv")
    refused("bootstrap north.csv --stat sum:spend -w weight", "had 300 rows")


def test_a_gap_between_slices_of_the_same_users_is_paired(sk):
    random = np.random.default_rng(0)
    errors = 20 + 3 * random.normal(size=(200, 1)) + random.normal(size=(200, 2))
    table(user=np.arange(200).repeat(2), half=list("ab") * 200, y=[0.5] * 400, p=0.5 + errors.ravel())
    result = sk("score in.csv --truth y --pred p --metrics mae --by half --reference a --group user --ci")
    paired = stats.ttest_rel(errors[:, 1], errors[:, 0]).confidence_interval()
    assert bounds(result.figure("mae_gap")) == approx(list(paired), abs=0.04)


def test_a_range_gives_nearly_equal_grades_an_interval(sk, refused):
    table(grade=[5] * 491 + [4] * 9)
    assert "--range" in sk("score in.csv --value grade --ci").figure("mean")["note"]
    for command, name in (
        ("score in.csv --value grade --ci", "mean"),
        ("bootstrap in.csv --stat mean:grade", "mean:grade"),
    ):
        lower, upper = bounds(sk(f"{command} --range 1,5").figure(name))
        assert 4.94 < lower < 5 - stats.binomtest(9, 500).proportion_ci().high and 4.99 < upper < 5
        refused(f"{command} --range 4.5,5", "line 493", "outside")


def test_an_audit_sample_with_no_errors_gets_the_usual_bound(sk):
    book = np.random.default_rng(0).uniform(10, 1000, 20_000).round(2)
    table(book=book, error=np.zeros(len(book)))
    sk("sample in.csv -n 200 --method pps -w book --add-weights -o s.csv")
    figure = sk("bootstrap s.csv --stat sum:error -w weight --range 0,book").figure("sum:error")
    assert bounds(figure) == approx([0, -math.log(0.025) * book.sum() / 200], rel=0.03)


def test_drift_allows_for_groups():
    def users(count, seed):
        random = np.random.default_rng(seed)
        return pl.DataFrame({"user": np.arange(count).repeat(50), "x": random.normal(size=count).repeat(50)})

    def alarms(**groups):
        reports = (
            sampkit.check(users(30, seed), population=users(200, 99), columns="x", ci=True, resamples=200, **groups)
            for seed in range(10)
        )
        return sum(report["ks"].lower > 0 for report in reports)

    assert alarms() >= 9 and alarms(group="user") <= 1


def test_thousands_of_small_strata_get_the_textbook_error():
    random = np.random.default_rng(0)
    stratum = np.arange(3000).repeat(random.integers(2, 8, 3000))
    rows = pl.DataFrame({"s": stratum, "x": random.normal(stratum % 7 * 100)})
    variance = rows.group_by("s").agg(pl.len() * pl.var("x"))["len"].sum()
    assert sampkit.bootstrap(rows, stat="sum:x", strata="s")["sum:x"].se == approx(variance**0.5, rel=0.1)
