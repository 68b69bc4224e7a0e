"""Several programs, grids, hidden columns and training rows."""

import sys

import pandas as pd
import polars as pl
import pytest
from helpers import put, table

import sampkit

READ = """
import sys, csv
train, valid = (list(csv.DictReader(open(path))) for path in sys.argv[1:3])
"""


def program(code, more="", name="model.py"):
    return f"--exec '{sys.executable} -S {put(READ + code, name)} {{train}} {{valid}} {more}'"


@pytest.fixture(autouse=True)
def _rows(_in_an_empty_folder):
    table(id=range(12), x=range(100, 112), y=[0, 1] * 6)


SUM = "print('p', *(int(row['x']) + sum(map(int, sys.argv[3:])) for row in valid), sep='\\n')"


def test_every_program_and_setting_gets_a_column(sk):
    result = sk(f"cv in.csv -k 2 -j 2 {program(SUM, '{a} {b}')} {program(SUM)} --grid a=1,2 --grid b=10,20")
    added = {"p_1_a=1_b=10": 11, "p_1_a=1_b=20": 21, "p_1_a=2_b=10": 12, "p_1_a=2_b=20": 22, "p_2": 0}
    assert list(result.rows[0]) == ["id", "x", "y", *added, "fold"]
    assert all(result.column(name, int) == list(range(100 + more, 112 + more)) for name, more in added.items())
    assert result.column("fold") == sk("cv in.csv -k 2").column("fold")


def test_a_program_may_log_if_it_writes_to_out(sk, refused):
    code = "print('[Info] training')\nprint('p', *[sys.argv[4]] * len(valid), sep='\\n', file=open(sys.argv[3], 'w'))"
    assert sk(f"cv in.csv -k 2 {program(code, '{out} {other}')}").count("p") == {"{other}": 12}
    refused(f"cv in.csv -k 2 {program('print(1234)', '{out}')}", "wrote nothing to {out}", "| 1234")


@pytest.mark.parametrize("log", ["[Info] 3 trees", "loss, 0.5, 7"])
def test_a_bad_line_is_shown(refused, log):
    code = f"print('p', 1, 2, {log!r}, 3, 4, 5, 6, sep='\\n')"
    refused(f"cv in.csv -k 2 {program(code)}", f"line 4: {log}", "{out}")


@pytest.mark.parametrize(
    ("grid", "word"),
    [
        ("--grid b=1,2", "no program has {b}"), ("--grid fold=1,2", "itself fills in"), ("--grid a", "leaves=4,31"),
        ("--grid a=1,1", "twice"), ("--grid a=1 --grid a=2", "twice"), ("--hide z", "no column"),
        ("--grid a=" + ",".join(map(str, range(1001))), "1,000"),
        ("--repeats 100 --grid a=" + ",".join(map(str, range(51))), "10,000"),
    ],
)  # fmt: skip
def test_a_bad_grid_is_refused_before_any_run(refused, grid, word):
    refused(f"cv in.csv -k 2 --exec 'touch ran {{valid}} {{a}}' {grid}", word)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "arrow"])
@pytest.mark.parametrize("hidden", ["id", "y"])
def test_hidden_columns_are_not_in_valid(sk, ending, hidden):
    sk(f"sample in.csv -p 1 -o all.{ending}")
    sk(f"cv all.{ending} -k 2 --hide {hidden} -o out.csv --exec \"sh -c 'cp {{train}} {{valid}} .; seq 0 6'\"")
    train, valid = (sampkit.sample(f"{part}.{ending}", p=1) for part in ("train", "valid"))
    assert train.columns == ["id", "x", "y"]
    assert valid.equals(pl.read_csv("out.csv").filter(fold=2).select(train.columns).drop(hidden))


@pytest.mark.parametrize(
    ("design", "held_out"), [("cv -k 3", "valid"), ("bootstrap -B 2", "oob"), ("cv -k 2 --time x", "valid")]
)
def test_training_rows_are_predicted_and_kept_apart(sk, refused, design, held_out):
    code = "seen = {row['id'] for row in train}\nflags = [int(row['id'] in seen) for row in valid]\n"
    code += "assert flags == sorted(flags, reverse=True) and sum(flags) == len(seen)\nprint('id,p')\n"
    code += "for row, flag in reversed(list(zip(valid, flags))): print(row['id'], flag, sep=',')"
    result = sk(f"{design} in.csv --with-train {program(code)}")
    assert set(result.count("part", "p")) == {("train", "1"), (held_out, "0")}
    put(result.out, "out.csv")
    refused("score out.csv --truth y --pred p", "training rows", "--by part")
    assert set(sk("score out.csv --truth y --pred p --by part").column("part")) == {"train", held_out}


@pytest.mark.parametrize("load", [pd.read_csv, pl.read_csv, str])
def test_python_has_grids_too(load):
    def fit(train, valid, more):
        assert "y" in train.columns and "y" not in valid.columns
        return valid["x"] + more

    found = sampkit.cv(load("in.csv"), folds=2).predict(fit, grid={"more": [1, 0.5]}, hide="y", with_train=True)
    assert list(found.columns) == ["id", "x", "y", "p_more=1", "p_more=0.5", "part", "fold"]
    assert list(found["p_more=0.5"]) == [x + 0.5 for x in range(100, 112)] * 2
    assert list(found["part"]).count("train") == 12


def test_an_index_that_could_mean_two_orders_is_refused():
    with pytest.raises(sampkit.Error, match="another order"):
        sampkit.cv(pd.read_csv("in.csv"), folds=2).predict(lambda _, valid: valid["x"].sort_index(), with_train=True)


def test_holdouts_that_share_rows_tune_no_threshold_for_a_gate(refused):
    table(y=[0, 1] * 10, p=[0.2, 0.6] * 10, fold=[1] * 10 + [2] * 10, train_rows=[40] * 20)
    refused("score in.csv --truth y --prob p --fold fold --threshold f1 --require 'f1>0.5'", "--tune-on")
