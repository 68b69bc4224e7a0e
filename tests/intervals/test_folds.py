"""Errors over folds, and thresholds that are tuned elsewhere."""

import math

import numpy as np
import pytest
from helpers import DATA, PREDS, put, read, table
from pytest import approx
from scipy import stats
from sklearn.metrics import recall_score, roc_curve

MAE = "score in.csv --truth y --pred p --metrics mae --ci"
ERRORS = np.array([[1.0, 2, 4, 5], [2, 2, 3, 9]])  # by repeat and fold


def write_folds(errors, **more):
    repeats, folds = (place.ravel().repeat(2) + 1 for place in np.indices(errors.shape))
    table(y=[0] * len(folds), p=errors.ravel().repeat(2), fold=folds, repeat=repeats, **more)


@pytest.mark.parametrize("named", ["repeat,fold", "fold,repeat", "fold"])
def test_the_error_over_folds_is_corrected_and_repeats_do_not_shrink_it(sk, named):
    se = math.sqrt(ERRORS.var(axis=1, ddof=1).mean() * (1 / 4 + 1 / 3))
    for copies in (1, 5):
        write_folds(np.tile(ERRORS, (copies, 1)))
        figure = sk(f"{MAE} --fold {named} --level 0.8").figure("mae")
        assert [figure["value"], figure["se"]] == approx([3.5, se])
        assert [figure["lower"], figure["upper"]] == approx(list(stats.t.interval(0.8, 3, 3.5, se)))


def test_train_rows_give_the_ratio(sk):
    write_folds(ERRORS[:1], train_rows=[2, 2, 4, 4, 6, 6, 8, 8])
    assert sk(f"{MAE} --fold fold").figure("mae")["se"] == approx(math.sqrt(ERRORS[0].var(ddof=1) * (1 / 4 + 2 / 5)))


@pytest.mark.parametrize(
    ("command", "sizes"),
    [("cv -k 2", None), ("cv -k 2 --method shuffle", ["800", "800"]), ("cv -k 2 --time id", ["334", "667"])],
)
def test_exec_adds_train_rows_unless_the_folds_are_a_partition(sk, command, sizes):
    rows = sk(f"{command} {DATA} --exec 'sed s/.*/p/ {{valid}}'").rows
    assert [next(row.get("train_rows") for row in rows if row["fold"] == fold) for fold in "12"] == (
        sizes or [None] * 2
    )


def test_folds_that_share_a_group_give_no_interval(sk):
    write_folds(ERRORS[:1], whole=np.arange(8) // 2, torn=np.arange(8) % 2)
    assert sk(f"{MAE} --fold fold --group whole").figure("mae")["upper"] > 0
    assert "several folds" in sk(f"{MAE} --fold fold --group torn --require 'mae.upper<99'", status=1).err


def test_one_row_folds_have_no_ranking(sk):
    y = np.array([0, 1] * 10)
    table(y=y, p=(y.sum() - y) / 19, fold=range(20))  # the mean of the other rows, which ranks perfectly wrong
    result = sk("score in.csv --truth y --prob p --fold fold --ci")
    assert result.value("roc_auc") is None and "one row" in result.figure("roc_auc")["note"]
    assert result.value("accuracy") == 0 and result.figure("accuracy")["upper"] == approx(
        2**0.5 * (1 - 0.025 ** (1 / 20))
    )


@pytest.mark.parametrize("reliance", ["--ci", "--require 'youden>=0.3'", "--baseline old --require 'f1_diff>0'"])
def test_nothing_may_rest_on_a_threshold_tuned_on_the_scored_rows(sk, refused, reliance):
    command = f"score {PREDS} --truth churn --prob new --threshold youden"
    refused(f"{command} {reliance}", "--tune-on", "--fold")
    refused(f"{command} {reliance} --fold id", "no other fold")
    sk(f"{command} --require 'roc_auc>=0.7'")


def youden_threshold(y, p):
    fpr, tpr, thresholds = roc_curve(y, p)
    return thresholds[np.argmax(tpr - fpr)]


def test_a_threshold_is_tuned_on_other_rows_or_other_folds(sk, refused):
    y, p = (np.array([float(row[name]) for row in read(PREDS)]) for name in ("churn", "new"))
    fold = np.arange(len(y)) % 2
    table(y=y.astype(int), p=p, fold=fold)
    for half in (0, 1):
        table(f"{half}.csv", y=y[fold == half].astype(int), p=p[fold == half])
    best = [youden_threshold(y[fold != half], p[fold != half]) for half in (0, 1)]
    recalls = [recall_score(y[fold == half], p[fold == half] >= best[half]) for half in (0, 1)]
    options = "--truth y --prob p --threshold youden --ci"
    result = sk(f"score 0.csv {options} --tune-on 1.csv")
    assert [result.value("threshold"), result.value("recall")] == approx([best[0], recalls[0]])
    assert sk(f"score in.csv {options} --fold fold").value("recall") == approx(np.mean(recalls))
    sk("sample 0.csv -p 100% --shuffle -o same.csv")
    refused(f"score 0.csv {options} --tune-on same.csv", "very rows")
    refused("score 0.csv --truth y --prob p --tune-on 1.csv", "--threshold youden")


def test_one_threshold_serves_all_slices_so_that_their_gap_shows(sk):
    put("s,y,p\na,0,0.6\na,1,0.7\na,1,0.8\na,1,0.9\nb,0,0.1\nb,1,0.2\n", "tune.csv")
    put("s,y,p\na,0,0.65\na,1,0.8\nb,0,0.15\nb,1,0.3\n")
    report = sk("score in.csv --truth y --prob p --threshold 'recall>=0.7' --tune-on tune.csv --by s --reference a")
    assert [report.value("threshold", s=name) for name in "ab"] == [0.7, 0.7]
    assert report.value("recall_gap", s="b") == -1


def test_each_model_of_a_long_table_has_its_own_threshold(sk):
    put("m,y,p\na,0,0.1\na,1,0.2\nb,0,0.6\nb,1,0.7\n", "tune.csv")
    put("m,y,p\na,0,0.15\na,1,0.3\nb,0,0.65\nb,1,0.8\n")
    report = sk("score in.csv --truth y --prob p --model m --threshold f1 --tune-on tune.csv --require 'f1>=1'")
    assert [report.value("threshold", model=name) for name in "ab"] == [0.2, 0.7]


def test_nearly_perfect_folds_do_not_pass_a_strict_gate(sk):
    y = np.arange(200) < 20
    p = np.where(y, 0.9, 0.1)
    p[20] = 0.95
    for repeats in (1, 10):
        fold, repeat = np.tile(np.arange(200) % 5, repeats), np.arange(repeats).repeat(200)
        table(y=np.tile(y, repeats), p=np.tile(p, repeats), fold=fold, repeat=repeat)
        figure = sk("score in.csv --truth y --prob p --fold fold --ci --require 'roc_auc.lower>=0.95'", 1).figure(
            "roc_auc"
        )
        assert figure["lower"] == approx(0.875, abs=0.01)
        assert figure["se"] == approx(math.sqrt(np.var([35 / 36, 1, 1, 1, 1], ddof=1) * (1 / 5 + 1 / 4)))


def test_distances_over_folds_reach_zero_when_chance_explains_them(sk):
    random = np.random.default_rng(0)
    p = random.random(500)
    table(y=(random.random(500) < p).astype(int), p=p, useless=random.random(500), fold=np.arange(500) % 10)
    result = sk("score in.csv --truth y --prob p,useless --metrics ks,ece --fold fold --ci")
    assert result.figure("ece", model="p")["lower"] == result.figure("ks", model="useless")["lower"] == 0
    assert result.figure("ece", model="useless")["lower"] > 0.1 and result.figure("ks", model="p")["lower"] > 0.3
