import json
import math
from itertools import islice, permutations

import numpy as np
import polars as pl
import pytest
from helpers import PREDS, table
from pytest import approx
from scipy.stats import norm

import sampkit

PROB, PRED = "score in.csv --truth y --prob p", "score in.csv --truth y --pred p"


def test_tied_scores_give_the_same_figures_in_any_order(sk):
    for rows in islice(permutations(zip([1, 1, 0, 0, 1, 0], [0.9, 0.5, 0.5, 0.5, 0.2, 0.2])), 0, None, 150):
        table(**dict(zip("yp", zip(*rows))))
        scores, lift = sk(PROB), sk("lift in.csv --truth y --prob p --bins 3")
        assert [scores.value("roc_auc"), scores.value("average_precision")] == approx([11 / 18, 2 / 3])
        assert lift.column("lift", float) == approx([4 / 3, 2 / 3, 1])
        assert lift.column("gain", float) == approx([4 / 9, 2 / 3, 1])
    assert lift.out.startswith(
        "model,bin,depth,rows,positives,rate,lift,cum_positives,gain,cum_lift,ks,min_score,max_score\n"
    )
    assert list(lift.count("min_score", "max_score")) == [("0.5", "0.9"), ("0.5", "0.5"), ("0.2", "0.2")]
    assert lift.column("ks", float) == approx([2 / 9, 0, 0])


def test_equal_scores_rank_at_chance(sk):
    table(y=[1] + [0] * 9, p=[0.3] * 10)
    assert [sk(PROB).value("average_precision"), sk(PROB).value("roc_auc")] == approx([0.1, 0.5])
    assert sk("lift in.csv --truth y --prob p").column("lift", float) == approx([1] * 10)


@pytest.mark.parametrize("labels", [["churn", "stay"], ["1", "2"]])
def test_the_positive_class_is_not_guessed(sk, refused, labels):
    table(y=labels, p=[0.8, 0.3])
    refused(PROB, *labels, "--positive")
    refused(f"{PROB} --positive other", *labels)
    assert sk(f"{PROB} --positive {labels[0]}").value("roc_auc") == 1


def test_class_codes_match_in_any_spelling(sk, refused):
    table(y=[1, 0, 1], p=["1.0", "0.0", "1.000e+00"])
    assert sk(PRED).value("accuracy") == 1
    table(y=["Yes", "No"], p=[1, 0])
    refused(PRED, '"Yes"', '"1"')


@pytest.mark.parametrize("positive", ["", "--positive yes", "--positive no"])
def test_columns_are_matched_by_name(sk, positive):
    table(y=["yes", "no"], p_yes=[0.8, 0.3], p_no=[0.2, 0.7], p_value=[0.5, 0.5])
    assert sk(f"score in.csv --truth y --probs p_{{}} {positive}").value("log_loss") == approx(0.289909, abs=1e-6)


def test_an_undefined_value_fails_its_gate(sk):
    table(y=[1, 1], p=[0.9, 0.4])
    result = sk(f"{PROB} --require 'roc_auc>=0.8'", status=1)
    assert result.value("roc_auc") is None and "no negative" in result.figure("roc_auc")["note"]
    assert "failed: roc_auc>=0.8" in result.err


def test_a_table_of_only_negatives_has_a_confusion_matrix(sk):
    table(y=[0] * 3, p=[0] * 3)
    assert sk(PRED).value("tn") == 3 and sk(PRED).value("f1") is None
    assert sk(f"{PRED} --curve confusion").column("count") == ["3", "0", "0", "0"]


def test_a_class_that_is_never_predicted(sk):
    table(y=list("aabbcc"), p=list("aabbab"))
    result = sk(PRED)
    assert [result.value("precision_macro"), result.value("f1_macro")] == approx([4 / 9, 8 / 15])
    assert '"c"' in result.figure("precision_macro")["note"] and result.value("precision", class_="c") is None
    sk(f"{PRED} --require 'recall[a]>=1'")
    sk(f"{PRED} --require 'recall>=1'", status=1)


@pytest.mark.parametrize(
    ("truth", "predicted", "r2"),
    [
        (1e9 + np.array([1, 2, 3]), 1e9 + np.array([1, 2, 4]), 0.5),
        ([1, 2, 3], [3, 2, 1], -3),
        ([0.1] * 3, [0.1, 0.2, 0.3], None),
    ],
)
def test_r2_keeps_its_digits_and_may_be_negative_or_undefined(sk, truth, predicted, r2):
    table(y=truth, p=predicted)
    assert sk(f"{PRED} --task regression").value("r2") == r2


def test_mcc_does_not_overflow_on_large_counts(sk):
    counts = [54_000, 54_000, 6000, 6000]
    table(y=np.repeat([1, 0, 0, 1], counts), p=np.repeat([1, 0, 1, 0], counts))
    assert sk(PRED).value("mcc") == approx(0.8, abs=1e-12)


@pytest.mark.parametrize("score", ["NaN", "inf", "-Infinity", "1e999"])
def test_scores_that_are_not_finite_are_refused(refused, score):
    table(y=[1, 0, 1], p=[0.5, score, 0.2])
    refused(PROB, "line 3")


def test_bias_and_variance_add_up_to_mse(sk, refused):
    table(id=list("AABB"), y=[10, 10, 0, 0], p=[11, 13, -1, 1], other=list("xyxy"))
    result = sk(f"{PRED} --decompose id")
    assert [result.value(name) for name in ("mse", "bias2", "variance")] == [3, 1, 2]
    refused(f"{PRED} --decompose other", "truth differs")


def test_resamples_of_one_class_are_counted(sk):
    table(y=[1, 1] + [0] * 18, p=np.linspace(0, 1, 20)[[18, 9, *range(9), *range(10, 18), 19]])
    note = sk(f"{PROB} --ci --interval percentile --metrics roc_auc").figure("roc_auc")["note"]
    assert int(note.split()[0]) == approx(2000 * 0.9**20, abs=50) and "undefined" in note


def test_one_row_folds_are_pooled_and_others_averaged(sk):
    table(y=[0, 0], p=[1, 3], fold=[1, 2])
    assert sk(f"{PRED} --metrics rmse --fold fold").value("rmse") == approx(math.sqrt(5))
    table(y=[0] * 6, p=[1, 1, 2, 2, 6, 6], fold=[1, 1, 2, 2, 3, 3])
    figure = sk(f"{PRED} --metrics rmse --fold fold").figure("rmse")
    assert [figure["value"], figure["se"]] == approx([3, math.sqrt(7 * (1 / 3 + 1 / 2))])


def test_repeated_predictions_are_not_resampled_as_new_rows(sk, refused):
    table(id=[1, 2, 3] * 2, y=[0] * 6, p=[1, 2, 4] * 2, fold=[1] * 6, repeat=[1, 1, 1, 2, 2, 2])
    command = f"{PRED} --metrics mae --ci -B 50"
    refused(command, "--group")
    once = sk(f"{command} --by repeat").figure("mae", repeat="1")
    assert sk(f"{command} --group id").figure("mae")["se"] == approx(once["se"])


def test_a_fold_with_one_class_makes_the_mean_undefined(sk):
    table(y=[1, 0, 0, 0], p=[0.9, 0.1, 0.2, 0.3], fold=[1, 1, 2, 2])
    figure = sk(f"{PROB} --fold fold").figure("roc_auc")
    assert figure["value"] is None and "1 of 2 folds" in figure["note"]


def test_slices_models_and_json(sk):
    table(y=[1.5, 2, 3, 4], p=[1.5, 2, 4, 6], q=[0.5, 1, 2, 3], **{"class": ["a", "a", "", ""]})
    command = f"{PRED} --baseline q --by class --metrics mae"
    assert sk(command).out == (
        "by_class,model,metric,class,value,se,lower,upper,n,note\n"
        "a,p,mae,,0,,,,2,\na,q,mae,,1,,,,2,\na,p,mae_diff,,-1,,,,2,\n"
        ",p,mae,,1.5,,,,2,\n,q,mae,,1,,,,2,\n,p,mae_diff,,0.5,,,,2,\n"
    )
    last = json.loads(sk(f"{command} --format json").out)[-1]
    assert list(last) == list(sk(command).rows[0]) and (last["by_class"], last["value"], last["se"]) == (
        None,
        0.5,
        None,
    )


def test_what_pred_means(sk, refused):
    table(y=range(30), p=range(30), few=[1, 2, 3] * 10, flag=[0, 1] * 15, score=[0.2, 0.7] * 15)
    refused(PRED, "--task")
    assert sk(f"{PRED} --metrics rmse").value("rmse") == 0
    refused(f"{PRED} --task classification", "an id")
    assert sk("score in.csv --truth few --pred few").value("f1_macro") == 1
    assert sk("score in.csv --truth few --pred score").value("mae") == approx(1.55)
    refused("score in.csv --truth flag --pred score", "--prob")


def test_scores_that_are_not_probabilities(sk, refused):
    table(y=[0, 1, 1], p=[-2, 3, 0.7])
    assert sk(PROB).column("metric") == ["roc_auc", "average_precision"]
    assert sk(f"{PROB} --threshold 1").value("recall") == 0.5
    refused(f"{PROB} --require 'log_loss<1'", "between 0 and 1")


def test_class_probabilities_are_checked(sk, refused):
    command = "score in.csv --truth y --probs p_{}"
    table(y=list("ab"), p_a=[0.33, 0.1], p_b=[0.33, 0.8], p_c=[0.33, 0.1])
    assert sk(command).value("log_loss") == approx(-(math.log(0.33) + math.log(0.8)) / 2)
    table(y=list("ab"), p_a=[0.5, 0.5], p_b=[0.5, 0.4])
    refused(command, "line 3", "add up")
    table(y=list("abc"), p_a=[0.5] * 3, p_b=[0.5] * 3)
    refused(command, '"p_c"')


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ("--require roc_auc", "redirection"),
        ("--require 'roc_acu>=0.8'", "roc_auc"),
        ("--require 'roc_auc>=nan'", "number"),
        ("--require 'roc_auc.lower>=0.1'", "--ci"),
        ("--require 'roc_auc_diff>0'", "--baseline"),
        ("--require 'recall[x]>0'", "nothing"),
        ("--require 'rmse<1'", "--pred"),
        ("--metrics lift@0%", "depth"),
        ("--threshold best", "youden"),
        ("--threshold 0.3 --metrics roc_auc", "--threshold"),
        ("--threshold 0.3 --curve roc", "--threshold"),
        ("--pred old", "one of"),
        ("-B 100", "--ci"),
        ("--curve roc --ci", "--curve"),
        ("--baseline new", "only model"),
        ("--ci --fold region --interval bca", "--fold"),
        ("--plot x.gif", ".png"),
        ("-o x.parquet", "--format"),
    ],
)
def test_mistakes_never_pass(refused, options, word):
    refused(f"score {PREDS} --truth churn --prob new {options}", word)


def test_a_failure_names_its_slice_and_is_not_rounded_into_a_pass(sk):
    table(site=[1, 1, 1, 2], y=[0, 0, 1, 0], p=[1, 1, 1, 0.50001])
    said = sk("score in.csv --truth y --pred p --task regression --by site --require 'mae<=0.5' -q", status=1).err
    assert said.splitlines() == [
        "failed: mae<=0.5 for site = 1, p: 0.6667",
        "failed: mae<=0.5 for site = 2, p: 0.50001",
    ]


def test_gates(sk, refused):
    both = f"{PREDS} --truth churn --prob new --prob old"
    result = sk(f"score {both} --metrics f1 --require 'roc_auc>=0.75' --require 'ks>0.1' -q", status=1)
    assert (
        result.err.startswith("failed: roc_auc>=0.75 for old") and result.err.count("\n") == 1 and len(result.rows) == 6
    )
    sk(f"score {both} --baseline old --ci -B 200 --metrics roc_auc --require 'roc_auc_diff.lower>0'")
    sk(f"lift {both} --require 'lift@10%>=1.5' --require 'gain@50%>=60%'")
    sk(f"lift {both} --by region --require 'lift@10%>=3'", status=1)
    refused(f"lift {both} --require 'lift>=2'", "lift@10%")


def covers(result, metric, truth):
    return np.mean([float(r["lower"]) <= truth <= float(r["upper"]) for r in result.rows if r["metric"] == metric])


@pytest.mark.simulation
def test_coverage_of_auc_precision_and_paired_differences(sk):
    random, sets, rows = np.random.default_rng(5), 500, 250
    y = random.integers(2, size=sets * rows)
    shared = y + random.normal(0, 0.6, len(y))
    p, q = (shared + random.normal(0, 0.8, len(y)) for _ in range(2))
    table(set=np.arange(len(y)) // rows, y=y, p=p.round(4), q=q.round(4))
    result = sk(f"{PROB} --baseline q --threshold 0.5 --by set --metrics roc_auc,precision --ci -B 250")
    assert 0.92 <= covers(result, "roc_auc", norm.cdf(0.5**0.5)) <= 0.98
    assert 0.92 <= covers(result, "precision", norm.cdf(0.5)) <= 0.98
    assert 0.92 <= covers(result, "roc_auc_diff", 0) <= 0.98


@pytest.mark.simulation
def test_coverage_of_rmse_with_repeated_measurements(sk):
    random, sets, people = np.random.default_rng(6), 250, 200
    error = np.repeat(random.normal(0, 0.96, sets * people), 3) + random.normal(0, 0.28, sets * people * 3)
    rows = np.arange(len(error))
    table(set=rows // (people * 3), person=rows // 3, y=rows * 0, p=error.round(4))
    assert 0.92 <= covers(sk(f"{PRED} --by set --metrics rmse --ci -B 300 --group person"), "rmse", 1) <= 0.98


def test_rounded_probabilities_are_known_although_the_first_rows_have_only_small_ones():
    chances = np.full((100_100, 15), 0.07)
    chances[100_000:] = [0.58] + [0.03] * 14
    data = pl.DataFrame(chances, [f"p_{each}" for each in range(15)]).with_columns(y=np.arange(100_100) % 15)
    report = sampkit.score(data, truth="y", probs="p_{}", metrics="accuracy")
    assert report["accuracy"].value == pytest.approx((data["y"] == 0).mean())
