"""Intervals against worked values and SciPy, and where no honest one exists."""

import math
import re
from functools import partial

import numpy as np
import polars as pl
import pytest
from helpers import PREDS, table
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import sampkit

PROB = "score in.csv --truth y --prob p"


def bounds(figure):
    return [figure["lower"], figure["upper"]]


def exact(hits, trials, level=0.95):
    return list(stats.binomtest(hits, trials).proportion_ci(level))


def test_a_perfect_score_on_few_rows_does_not_pass_a_strict_gate(sk):
    table(y=[1] * 20 + [0] * 20, p=[0.9] * 20 + [0.1] * 20)
    result = sk(f"{PROB} --metrics all --ci --require 'recall.lower>=0.99'", status=1)
    assert bounds(result.figure("recall")) == approx([0.831567, 1], abs=1e-6)
    for name in ("roc_auc", "f1", "mcc", "balanced_accuracy", "average_precision", "ks"):
        assert 0.6 < result.figure(name)["lower"] < 0.95 and result.figure(name)["se"] > 0
    assert result.figure("fn")["upper"] == approx(40 * exact(0, 40)[1], rel=0.05)


def test_one_right_prediction_says_little(sk):
    table(y=[1, 1, 0, 0], p=[0.9, 0.2, 0.2, 0.1])
    assert bounds(sk(f"{PROB} --metrics precision --ci").figure("precision")) == approx([0.025, 1])


def test_shares_of_plain_rows_get_clopper_pearson(sk):
    table(y=[1] * 30 + [0] * 70, p=[1] * 24 + [0] * 6 + [1] * 9 + [0] * 61, w=[2.5] * 100)
    for options in ("", "-w w"):
        result = sk(f"score in.csv --truth y --pred p --metrics all --ci --level 0.9 {options}")
        for name, counts in {"recall": (24, 30), "precision": (24, 33), "accuracy": (85, 100), "fpr": (9, 70)}.items():
            assert bounds(result.figure(name)) == approx(exact(*counts, 0.9))


@pytest.mark.parametrize("found", [20, 19, 12])
def test_copies_of_a_row_in_one_group_count_once(sk, found):
    table(g=np.arange(200) // 10, y=[1] * 200, p=[1] * 10 * found + [0] * 10 * (20 - found))
    figure = sk("score in.csv --truth y --pred p --metrics recall --ci --group g -B 20000").figure("recall")
    assert bounds(figure) == approx(exact(found, 20), abs=0.025)


def test_a_share_of_none_has_an_upper_bound(sk, refused):
    table(err=[0] * 60, ok=["FALSE"] * 60, word=["no"] * 60)
    result = sk("bootstrap in.csv --stat share:err=1 --stat mean:ok --stat share:ok=true")
    for row in result.rows:
        assert [row["value"], row["lower"], float(row["upper"])] == ["0", "0", approx(0.059629, abs=1e-6)]
    refused("bootstrap in.csv --stat share:word=yes", '"yes"')


def test_the_mean_of_a_column_of_flags_is_a_share(sk, refused):
    table(x=[1] * 3 + [0] * 57, flag=["true"] * 3 + ["false"] * 57, odd=["true"] * 59 + ["maybe"])
    result = sk("bootstrap in.csv --stat mean:x --stat mean:flag")
    assert bounds(result.figure("mean:x")) == bounds(result.figure("mean:flag")) == approx(exact(3, 60))
    refused("bootstrap in.csv --stat mean:odd", "line 61", "maybe")


@pytest.mark.parametrize("values", [[0] * 60, [3] * 6])
def test_equal_values_have_no_interval_and_fail_a_rule_on_it(sk, values):
    table(x=values)
    figure = sk("bootstrap in.csv --stat mean:x --require 'mean:x.upper<=5'", status=1).figure("mean:x")
    assert bounds(figure) == [None, None] and figure["se"] is None and "--range" in figure["note"]


def test_a_few_amounts_among_zeros_have_no_interval(sk):
    table(err=[0] * 98 + [12.5, 480])
    figure = sk("bootstrap in.csv --stat sum:err").figure("sum:err")
    assert figure["value"] == 492.5 and bounds(figure) == [None, None] and "all but 2" in figure["note"]


def test_quantiles_get_order_statistics(sk):
    table(x=np.random.default_rng(0).permutation(100) + 1)
    result = sk("bootstrap in.csv --stat q0.99:x --stat median:x --require 'q0.99:x.upper<1000'", status=1)
    tail = result.figure("q0.99:x")
    assert bounds(result.figure("median:x")) == [40, 61]  # the textbook ranks for 100 values
    assert bounds(tail) == [stats.binom.ppf(0.025, 100, 0.99), None] and "368" in tail["note"]
    assert "[97.00, -]" in sk("bootstrap in.csv --stat q0.99:x --format table").out


def test_the_largest_error_has_no_upper_bound(sk):
    result = sk(f"score {PREDS} --truth spend --pred guess --ci --require 'max_error.upper<1e9'", status=1)
    figure = result.figure("max_error")
    assert bounds(figure) == [figure["value"], None] and "no upper bound" in figure["note"]


def test_a_distance_of_zero_lies_in_its_interval(sk):
    table(y=[0] * 50 + [1] * 50, p=[*np.linspace(0, 1, 50)] * 2)
    figure = sk(f"{PROB} --metrics ks --ci").figure("ks")
    assert figure["value"] == figure["lower"] == 0 and 0.05 < figure["upper"] < 0.3


def test_models_that_never_disagree_may_still_differ(sk):
    table(y=[0, 1] * 50, p=[0, 1, 1, 1] * 25, q=[0, 1, 1, 1] * 25)
    figure = sk("score in.csv --truth y --pred p --baseline q --metrics accuracy --ci").figure("accuracy_diff")
    assert bounds(figure) == approx([-exact(0, 100)[1], exact(0, 100)[1]], rel=0.03)


def test_few_groups_get_students_t(sk):
    means = np.array([3.1, 4.5, 2.2, 5.9, 4.0])
    table(g=np.repeat(range(5), 8), x=np.repeat(means, 8) + np.tile([-1, 1], 20))
    figure = sk("bootstrap in.csv --stat mean:x --group g -B 20000").figure("mean:x")
    assert figure["se"] == approx(stats.sem(means), rel=0.03)
    assert bounds(figure) == approx(list(stats.ttest_1samp(means, 0).confidence_interval()), abs=0.15)


def test_on_large_tables_the_auc_has_delongs_error():
    random = np.random.default_rng(1)
    y = random.random(60_000) < 0.1
    p = random.normal(size=len(y)) + y
    placements = [np.searchsorted(np.sort(p[~side]), p[side]) / (~side).sum() for side in (y, ~y)]
    delong = math.sqrt(sum(each.var() / len(each) for each in placements))
    figure = sampkit.score(pl.DataFrame({"y": y, "p": p}), truth="y", prob="p", ci=True)["roc_auc"]
    assert figure.se == approx(delong, rel=0.06) and figure.upper - figure.lower == approx(3.92 * delong, rel=0.08)


def test_counts_stand_for_rows(sk, refused):
    counts, y, p = [30, 6, 9, 155, 0], [1, 1, 0, 0, 1], [0.9, 0.3, 0.7, 0.1, 0.5]
    table(y=np.repeat(y, counts), p=np.repeat(p, counts))
    table("counts.csv", y=y, p=p, n=counts, half=[0.5] * 5)
    for command in ("score {} --truth y --prob p --ci", "bootstrap {} --stat mean:p --stat median:p --stat sd:p"):
        rows, counted = sk(command.format("in.csv -B 10000")), sk(command.format("counts.csv --count n -B 10000"))
        assert counted.column("value", float) == approx(rows.column("value", float)) and set(counted.count("n")) == {
            "200"
        }
        for end in ("lower", "upper"):
            assert counted.column(end, float) == approx(rows.column(end, float), rel=0.06)
    refused("score counts.csv --truth y --prob p --count half", "line 2", "whole")
    refused("score counts.csv --truth y --prob p --count n --ci --interval percentile", "--count")


@pytest.mark.parametrize("rows", [300, 3000])
def test_rows_that_count_no_case_leave_the_bounds_as_they_are(rows):
    random = np.random.default_rng(0)
    y, z = random.normal(size=rows), random.integers(5, size=rows)
    p = y + random.normal(size=rows) * np.where(z == 0, 4, 1)
    every = pl.DataFrame({"y": y, "p": p, "z": z, "n": random.integers(4, size=rows)})
    matched, worst = [], []
    for frame in (every, every.filter(pl.col("n") > 0)):
        score = partial(sampkit.score, frame, truth="y", pred="p", count="n")
        figure = score(ci=True, population=every, match="z")["mae"]
        matched.append((figure.lower, figure.upper))
        worst.append(score(worst="z").frame.select("lower", "upper").row(0))
    assert matched[0] == approx(matched[1], rel=0.03) and worst[0] == approx(worst[1], rel=0.03)


def test_lift_has_the_intervals_of_score(sk):
    options = f"{PREDS} --truth churn --prob new --ci"
    first, *_, last = sk(f"lift {options}").rows
    assert [float(first["gain_lower"]), float(first["gain_upper"])] == approx(
        bounds(sk(f"score {options} --metrics gain@10%").figure("gain@10%")), abs=0.01
    )
    assert float(first["cum_lift_lower"]) == approx(10 * float(first["gain_lower"])) and last["gain_lower"] == "1"
    sk(f"lift {options} --require 'lift@10%.lower>=1.5'")
    sk(f"lift {options} --require 'lift@10%.lower>={first['cum_lift']}'", status=1)


def test_drift_intervals_reach_zero_only_where_chance_explains_it(sk):
    random = np.random.default_rng(2)
    table("all.csv", same=random.normal(size=2000), moved=random.normal(size=2000), fixed=["a"] * 2000)
    table(same=random.normal(size=30), moved=random.normal(2, size=30), fixed=["a"] * 30)
    result = sk("check in.csv --population all.csv --ci --require 'psi.lower<=0'", status=1)
    assert (
        re.findall(r"failed: .*, (\w+):", result.err) == ["moved"]
        and result.figure("ks", class_="moved")["lower"] > 0.3
    )
    assert bounds(result.figure("tvd")) == approx(exact(0, 30))


def test_a_printed_threshold_gives_the_same_table(sk):
    command = f"score {PREDS} --truth churn --prob new --metrics tp,fp"
    printed = re.search(r"threshold +new +(\S+)", sk(f"{command} --threshold f1 --format table").out)[1]
    assert sk(f"{command} --threshold {printed}").column("value") == sk(f"{command} --threshold f1").column("value")[1:]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.2, 0.5, 1]), st.integers(0, 3)), min_size=1, max_size=12),
    st.sampled_from([{}, {"group": "g"}, {"weight": "w"}, {"baseline": "q"}]),
    st.sampled_from([{"prob": "p"}, {"pred": "p", "task": "regression"}]),
)
def test_an_interval_holds_its_estimate_and_has_width_or_a_reason(rows, design, kind):
    y, p, g = map(np.array, zip(*rows))
    frame = pl.DataFrame({"y": y.astype(int), "p": p.astype(float), "q": 0.3, "g": g, "w": g + 1})
    for each in sampkit.score(frame, truth="y", metrics="all", ci=True, resamples=50, **design, **kind):
        if each.lower is None or each.upper is None:
            assert each.note
        else:
            assert each.lower <= each.value <= each.upper
            # Tied values may pin a quantile.
            assert each.lower < each.upper or each.metric == "median_ae" or "two models" in each.note, each


def test_a_rare_class_is_as_uncertain_in_counts_as_in_rows(sk):
    metrics = "--metrics roc_auc,balanced_accuracy,f1 --ci"
    table(y=[1] * 20 + [0] * 10_000, p=[0.9] * 20 + [0.1] * 10_000)
    as_rows = sk(f"{PROB} {metrics}").column("lower", float)
    table(y=[1, 0], p=[0.9, 0.1], c=[20, 10_000])
    assert sk(f"{PROB} {metrics} --count c").column("lower", float) == approx(as_rows, abs=0.005)


@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_a_classic_interval_holds_its_estimate_and_survives_weightless_resamples(sk, method):
    table(y=[0, 1] * 50, p=np.arange(100) // 2 / 50)
    assert sk(f"{PROB} --metrics ks --ci --interval {method}").figure("ks")["lower"] == 0
    table(
        y=list("abcabc"), p_a=[0.8, 0.1, 0.1] * 2, p_b=[0.1, 0.8, 0.1] * 2, p_c=[0.1, 0.1, 0.8] * 2, w=[1] * 3 + [0] * 3
    )
    command = f"score in.csv --truth y --probs 'p_{{}}' --metrics roc_auc_weighted -w w --ci --interval {method}"
    assert "undefined and left out" in sk(command).figure("roc_auc_weighted")["note"]


@pytest.mark.filterwarnings("error")
def test_huge_values_get_no_interval_and_huge_weights_change_nothing(sk):
    table(x=np.arange(30) * 1e300, z=range(30), w=[1e200, 2e200] * 15, v=[1, 2] * 15)
    assert "too large" in sk("bootstrap in.csv --stat mean:x").figure("mean:x")["note"]
    huge, plain = (sk(f"bootstrap in.csv --stat mean:z -w {weight}").figure("mean:z") for weight in "wv")
    assert bounds(huge) == approx(bounds(plain))
