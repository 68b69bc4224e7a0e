"""Predictions that come in files of their own, or in a long table."""

import numpy as np
import polars as pl
import pytest
from helpers import PREDS, put, table

import sampkit

ROWS = pl.read_csv(PREDS)
JOINED = "--on id --truth churn --prob p"


@pytest.fixture
def files():
    ROWS.select("id", "churn", "region", "user").write_csv("labels.csv")
    ROWS.select("id", p="new").sample(fraction=1, shuffle=True, seed=1).write_parquet("new.parquet")
    ROWS.select(P="old", ID=pl.col("id") * 1.0).reverse().write_ndjson("old.jsonl")
    return "labels.csv new.parquet old.jsonl"


@pytest.mark.parametrize("options", ["", "--baseline old --ci -B 200 --group user --by region", "--curve roc"])
def test_joined_files_give_the_figures_of_one_table_in_any_order(sk, files, options):
    assert (
        sk(f"score {files} {JOINED} {options}").out == sk(f"score {PREDS} --truth churn --prob new,old {options}").out
    )


def test_lift_and_frames_join_too(sk, files):
    assert sk(f"lift {files} {JOINED}").out == sk(f"lift {PREDS} --truth churn --prob new,old").out
    frames = {"truth": ROWS.select("id", "churn"), "mine": ROWS.select("id", p="new").reverse().to_pandas()}
    joined = sampkit.score(frames, on="id", truth="churn", prob="p")["roc_auc", "mine"]
    assert joined.value == sampkit.score(ROWS, truth="churn", prob="new")["roc_auc"].value


def test_with_the_truth_in_every_file_no_order_matters_and_folders_name_the_models(sk, refused):
    results = set()
    for seed in (1, 2):
        for name in ("new", "old"):
            rows = ROWS.select("churn", id=pl.format("row {}", "id"), p=name).sample(
                fraction=1, shuffle=True, seed=seed
            )
            put(rows.write_csv(), f"{name}/preds.csv")
        results.add((result := sk(f"score new/preds.csv old/preds.csv {JOINED} --ci -B 100")).out)
    assert len(results) == 1 and set(result.column("model")) == {"new", "old"}
    rows.with_columns(churn=1 - pl.col("churn")).write_csv("old/preds.csv")
    refused(f"score new/preds.csv old/preds.csv {JOINED}", "old/preds.csv line", "must agree")


def test_every_id_is_accounted_for(sk, refused):
    table("labels.csv", id=["1", "2", "x", "007"], churn=[0, 1, 1, 0])
    table("lr.csv", id=["2.0", "x", "7", "1"], p=[0.9, 0.8, 0.5, 0.1])
    refused(
        f"score labels.csv lr.csv {JOINED}",
        'lr lacks 1 id of labels, such as "007"',
        '"7" (the first at lr.csv line 4)',
    )
    result = sk(f"score labels.csv lr.csv {JOINED} --drop-missing")
    assert result.figure("roc_auc")["n"] == "3" and result.value("roc_auc") == 1 and result.value("unanswered") == 0.25
    table("lr.csv", id=["1", "2", "007", "x", "2"], p=[0.1] * 5)
    refused(f"score labels.csv lr.csv {JOINED} --drop-missing", 'repeats 1 id, such as "2"')
    table("lr.csv", id=["x", "1", "2", "007"], p=[0.1, 0.2, "oops", 0.3])
    refused(f"score labels.csv lr.csv {JOINED}", "lr.csv line 4", "oops")


def test_a_file_without_the_predictions_is_not_passed_over(sk, refused, files):
    ROWS.select("id", "churn", score="old").write_csv("typo.csv")
    refused(f"score {files} typo.csv {JOINED}", "typo.csv has none of the predictions")
    sk(f"score {files} typo.csv {JOINED} -w score")
    refused(f"score {files} {JOINED} --baseline older", 'Did you mean "old"')


def test_several_columns_and_patterns_in_joined_files(sk):
    table("labels.csv", a=[1, 1, 2], b=["x", "y", "x"], y=["u", "v", "w"])
    table(
        "m.csv",
        b=["x", "y", "x"],
        a=[2, 1, 1],
        p_u=[0, 0, 1],
        p_v=[0, 1, 0],
        p_w=[1, 0, 0],
        one=list("wvu"),
        two=list("uvw"),
    )
    assert sk("score labels.csv m.csv --on a,b --truth y --probs 'p_{}'").value("accuracy", model="m") == 1
    assert sk("score labels.csv m.csv --on a,b --truth y --pred one,two").value("accuracy", model="two") == 1 / 3


def test_a_long_table(sk, refused):
    ROWS.unpivot(["new", "old"], index=["id", "churn", "region"], variable_name="who", value_name="p").write_csv(
        "long.csv"
    )
    wide, long = f"score {PREDS} --truth churn --prob new,old", "score long.csv --truth churn --prob p --model who"
    for options in ("--by region", "--curve pr", "--threshold f1"):
        assert sorted(sk(f"{long} {options}").out.splitlines()) == sorted(sk(f"{wide} {options}").out.splitlines())
    assert sk(f"{long} --on id --baseline old --ci -B 100").out == sk(f"{wide} --baseline old --ci -B 100").out
    assert sk(long.replace("score", "lift")).out == sk(wide.replace("score", "lift")).out
    refused(f"{long} --baseline old", "--on")


def test_each_joined_model_is_tuned_on_its_own_other_rows(sk):
    for part, scores in (("valid", {"a": [0.1, 0.2], "b": [0.6, 0.7]}), ("test", {"a": [0.15, 0.3], "b": [0.65, 0.8]})):
        for name, p in scores.items():
            table(f"{part}/{name}.csv", id=[1, 2], churn=[0, 1], p=p)
    result = sk(f"score test/a.csv test/b.csv {JOINED} --threshold f1 --tune-on valid/b.csv --tune-on valid/a.csv")
    assert [result.value("threshold", model=name) for name in "ab"] == [0.2, 0.7]


def test_a_star_names_several_columns(sk, refused):
    table(p_true=[0, 1], p_a=[0.2, 0.9], P_b=[0.9, 0.2], q=[0.5, 0.5], **{"p_*x": np.zeros(2)})
    assert sk("score in.csv --truth p_true --prob 'p_*' --metrics roc_auc").column("model") == ["p_a", "p_*x"]
    assert sk("score in.csv --truth p_true --prob 'P_A*' --metrics roc_auc").column("model") == ["p_a"]
    assert sk("score in.csv --truth p_true --prob 'p_*x' --metrics roc_auc").column("model") == ["p_*x"]
    refused("score in.csv --truth p_true --prob 'z*'", "no column")


def test_repeated_predictions_are_no_new_rows_after_a_join_or_in_a_statistic(sk, refused):
    rows = {"id": [*range(20)] * 2, "y": [0, 1] * 20, "fold": [1, 1, 2, 2] * 10, "repeat": [1] * 20 + [2] * 20}
    for name in ("a", "b"):
        table(f"{name}.csv", **rows, p=[number / 40 for number in range(40)])
    joined = "score a.csv b.csv --on id,repeat --truth y --prob p --metrics brier --ci"
    for command in (joined, "bootstrap a.csv --stat mean:p"):
        refused(command, "repeated predictions")
        sk(f"{command} --group id")
