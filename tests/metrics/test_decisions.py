"""Validation, thresholds, gaps, tests and picking a winner."""

import numpy as np
import polars as pl
import pytest
from helpers import PREDS, table
from pytest import approx
from scipy import stats
from sklearn import metrics as m
from sklearn.calibration import calibration_curve
from statsmodels.stats.multitest import multipletests

import sampkit

ROWS = pl.read_csv(PREDS)
Y, P = ROWS["churn"].to_numpy(), ROWS["new"].to_numpy()
SCORE = f"score {PREDS} --truth churn --prob new"


def test_calibration_in_bins_of_equal_rows_with_intervals(sk):
    result = sk(f"{SCORE} --curve calibration --bins 7 --equal-rows --ci")
    rate, mean = calibration_curve(Y, P, n_bins=7, strategy="quantile")
    assert result.column("rate", float) == approx(rate) and result.column("mean_score", float) == approx(mean)
    for row in result.rows:
        exact = stats.binomtest(round(float(row["rate"]) * int(row["rows"])), int(row["rows"])).proportion_ci()
        assert [float(row["rate_lower"]), float(row["rate_upper"])] == approx(list(exact))


def test_net_benefit(sk):
    table(y=[1, 1, 0, 0, 0], p=[0.9, 0.1, 0.2, 0.3, 0.1])
    (row,) = (
        row
        for row in sk("score in.csv --truth y --prob p --curve net-benefit --plot p.png").rows
        if row["threshold"] == "0.2"
    )
    assert [float(row["net_benefit"]), float(row["treat_all"])] == approx([(1 - 2 / 4) / 5, (2 - 3 / 4) / 5])


def test_a_slope_is_undefined_where_no_regression_has_one(sk):
    for p, reason in (([0.1, 0.2, 0.8, 0.9], "completely"), ([0, 0.6, 0.4, 0.9], "0 or 1"), ([0.3] * 4, "constant")):
        table(y=[0, 0, 1, 1], p=p)
        assert (
            reason
            in sk("score in.csv --truth y --prob p --metrics calibration_slope").figure("calibration_slope")["note"]
        )


def test_the_prior_undoes_balancing(sk):
    odds = P / (1 - P) * (0.5 / 0.5) / (0.2 / 0.8)
    table(y=Y, p=odds / (1 + odds))
    assert sk("score in.csv --truth y --prob p --prior 0.5,20%").value("log_loss") == approx(m.log_loss(Y, P))


@pytest.mark.parametrize("rule", ["precision>=0.6", "specificity>=0.9", "fpr<=10%", "recall>=0.8"])
def test_a_threshold_from_a_limit(sk, refused, rule):
    table("tune.csv", churn=Y[:200], new=P[:200])
    fpr, tpr, thresholds = m.roc_curve(Y[:200], P[:200], drop_intermediate=False)
    precise = np.array([0, *(Y[:200][P[:200] >= each].mean() for each in thresholds[1:])]) >= 0.6
    merit = tpr >= 0.8 if "recall" in rule else tpr * (precise if "precision" in rule else fpr <= 0.1)
    assert (
        sk(f"{SCORE} --threshold '{rule}' --tune-on tune.csv --ci").value("threshold") == thresholds[np.argmax(merit)]
    )
    refused(f"{SCORE} --threshold '{rule}' --ci", "--tune-on")


def test_a_limit_that_no_threshold_meets(refused):
    table(y=[0, 1], p=[0.9, 0.1])
    refused("score in.csv --truth y --prob p --threshold 'precision>=0.9'", "0.5")


def test_gaps_between_slices(sk, refused):
    table(g=["a"] * 70 + ["b"] * 80, y=[1] * 150, p=[1] * 56 + [0] * 14 + [1] * 48 + [0] * 32)
    command = "score in.csv --truth y --pred p --metrics recall --by g --ci"
    gap = sk(f"{command} --reference a --require 'recall_gap>=-0.1'", status=1).figure("recall_gap")
    assert (gap["value"], gap["g"]) == (approx(-0.2), "b")
    # The upper bound is 0 at the level of Fisher's exact test.
    level = 1 - 2 * stats.fisher_exact([[56, 14], [48, 32]], "greater").pvalue
    assert sk(f"{command} --reference a --level {level} -B 40000").figure("recall_gap")["upper"] == approx(0, abs=0.005)
    refused(f"{command} --reference c", '"c"')


def delong(y, one, other):
    placements = []
    for p in (one, other):
        ranks = stats.rankdata(p)
        placements.append([(ranks[y == c] - stats.rankdata(p[y == c])) / (y != c).sum() for c in (0, 1)])
    of_negatives, of_positives = (np.subtract(*pair) for pair in zip(*placements))
    se = np.sqrt(of_negatives.var(ddof=1) / len(of_negatives) + of_positives.var(ddof=1) / len(of_positives))
    return 2 * stats.norm.sf(abs(of_positives.mean()) / se)


def test_p_values_agree_with_delong_and_holm(sk):
    random = np.random.default_rng(3)
    y = random.integers(2, size=20_000)
    scores = {name: shift * y + random.normal(size=len(y)) for name, shift in zip("abcd", (1, 1.03, 1.05, 1))}
    table(y=y, **scores)
    result = sk("score in.csv --truth y --prob b,c,d --baseline a --metrics roc_auc --p-values")
    expected = multipletests([delong(y, scores[name], scores["a"]) for name in "bcd"], method="holm")[1]
    found = [result.value("roc_auc_p", model=name) for name in "bcd"]
    assert (
        stats.norm.isf(np.divide(found, 2)) == approx(stats.norm.isf(expected / 2), rel=0.06, abs=0.03)
        and min(found) < 0.2
    )


def test_few_differences_give_no_small_p_value(sk):
    table(y=[1] * 100, a=[1] * 100, b=[1] * 96 + [0] * 4)
    assert sk("score in.csv --truth y --pred a --baseline b --metrics accuracy --p-values").value("accuracy_p") > 0.05


@pytest.mark.slow
def test_the_best_of_useless_models_is_expected_to_be_useless():
    random, found = np.random.default_rng(0), []
    for seed in range(40):
        rows = pl.DataFrame(random.random((100, 50))).with_columns(y=np.arange(100) % 2)
        report = sampkit.score(
            rows, truth="y", prob="column_*", metrics="roc_auc", select="roc_auc", resamples=100, seed=seed
        )
        best = max((each for each in report if each.metric == "roc_auc"), key=lambda each: each.value)
        assert report["roc_auc_selected"].model == best.model
        found.append((best.value, report["roc_auc_selected"].value))
    assert np.mean(found, axis=0)[0] > 0.6 and abs(np.mean(found, axis=0)[1] - 0.5) < 0.03


def test_a_clear_winner_keeps_its_figure(sk, refused):
    table(y=Y, good=P, bad=1 - P, fold=np.arange(len(Y)) % 4)
    for options in ("", "--fold fold --ci"):
        result = sk(f"score in.csv --truth y --prob bad,good --select log_loss {options}")
        assert result.value("log_loss_selected", model="good") == approx(
            result.value("log_loss", model="good"), abs=0.005
        )
    refused("score in.csv --truth y --prob good --select roc_auc", "two or more")
    refused("score in.csv --truth y --prob good,bad --select oe_ratio", "neither")


def test_a_rule_may_name_a_model_a_class_or_both(sk, refused):
    table(y=list("aabbcc"), lr=list("aabbca"), gbm=list("abbbcc"))
    command = "score in.csv --truth y --pred lr,gbm --require"
    for rule, status in (
        ("recall[b]", 0),
        ("recall[a]", 1),
        ("recall[lr]", 1),
        ("recall[lr,a]", 0),
        ("recall[gbm,a]", 1),
    ):
        sk(f"{command} '{rule}>=1'", status)
    refused(f"{command} 'recall[gmb]>=1'", 'Did you mean "gbm"')
    sk(f"{SCORE} --require 'recall@fpr=10%[new]>=0.2'")


@pytest.mark.parametrize(
    ("theirs", "ours"), [("pr_auc", "average_precision"), ("AUC", "roc_auc"), ("qwk", "kappa_quadratic")]
)
def test_another_tools_name_suggests_ours(refused, theirs, ours):
    refused(f"{SCORE} --metrics {theirs}", f'Did you mean "{ours}"?')
    refused(f"{SCORE} --require '{theirs}>0'", ours)


def test_a_rule_holds_for_both_the_class_and_the_model_of_its_name(sk):
    table(y=[*"abc"], a=[*"aaa"], b=[*"abc"])
    sk("score in.csv --header --truth y --pred a,b --metrics recall --require 'recall[a]>=0.9'", status=1)
    sk("score in.csv --header --truth y --pred a,b --metrics recall --require 'recall[a,a]>=0.9'")


def test_a_tuned_threshold_can_be_gated(sk):
    table(y=[0, 0, 1, 1], p=[0.1, 0.2, 0.3, 0.4])
    sk("score in.csv --truth y --prob p --threshold f1 --require 'threshold>=0.3'")
    sk("score in.csv --truth y --prob p --threshold f1 --require 'threshold>0.3'", status=1)


def test_a_gap_allows_for_groups_that_lie_in_both_slices(sk):
    effect = np.random.default_rng(1).uniform(0, 1, 200)
    table(user=[*range(200)] * 2, side=[*"a" * 200, *"b" * 200], y=[0] * 400, p=[*effect, *(1 - effect)])
    report = sk("score in.csv --truth y --pred p --metrics mae --by side --reference a --ci --group user")
    assert report.figure("mae_gap")["se"] == approx((2 * effect).std() / 200**0.5, rel=0.1)
