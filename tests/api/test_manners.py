"""How the library behaves in someone else's program."""

import doctest
import importlib
import logging
import re
import shutil
import subprocess
import sys
from datetime import timedelta
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import DATA, PREDS, ROOT, put, shell

import sampkit
from sampkit.cli.commands import COMMANDS
from sampkit.designs.split.by_rows import RandomSplit

NEEDS = {
    "sample": {"n": 5},
    "balance": {"target": "churn", "method": "smote"},
    "score": {"truth": "churn", "prob": "spend"},
    "lift": {"truth": "churn", "prob": "spend"},
}


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("sample", {"method": "sytematic"}),
        ("sample", {"n": 2.5}),
        ("sample", {"n": True}),
        ("sample", {"n": 2000}),
        ("sample", {"p": 0.1}),
        ("sample", {"replace": "no"}),
        ("sample", {"order_by": "date"}),
        ("sample", {"strata": "regoin"}),
        ("sample", {"strata": pd.Series(["a", "b"])}),
        ("sample", {"key": {"id", "user"}}),
        ("sample", {"stratify": "churn"}),
        ("sample", {"manifest": "m.json"}),
        ("split", {"test": 1.5}),
        ("split", {"test": -0.2}),
        ("split", {"test": float("nan")}),
        ("split", {"seed": 1.5}),
        ("split", {"only": "tset"}),
        ("split", {"gap": timedelta(days=-1), "time": "date"}),
        ("split", {"gap": timedelta(days=1), "time": "months"}),
        ("split", {"cuts": [1, "x"], "strata": "spend"}),
        ("cv", {"folds": 1}),
        ("cv", {"horizon": "7d"}),
        ("bootstrap", {"level": 95, "stat": "mean:spend"}),
        ("bootstrap", {"interval": "bca"}),
        ("balance", {"neighbors": 0}),
        ("score", {"require": "roc_auc"}),
        ("score", {"metrics": ["roc"]}),
        ("score", {"format": "csv"}),
        ("lift", {"bins": 0}),
    ],
)
def test_a_bad_value_is_an_error_that_names_its_keyword(name, keywords):
    with pytest.raises(sampkit.Error, match=f"`{next(iter(keywords))}[`=]") as raised:
        getattr(sampkit, name)(DATA, **NEEDS.get(name, {}) | keywords)
    assert isinstance(raised.value, ValueError) and not re.search(r"(^|\s)--?[a-zA-Z]", str(raised.value))


@pytest.mark.parametrize("name", COMMANDS)
def test_no_keyword_takes_a_value_of_the_wrong_type(name):
    for keyword in set(COMMANDS[name].flags()) - {"quiet"}:
        with pytest.raises(sampkit.Error, match=keyword):
            getattr(sampkit, name)(DATA, **NEEDS.get(name, {}) | {keyword: object()})


def test_no_message_of_the_library_names_a_flag():
    for path in (ROOT / "sampkit").rglob("*.py"):
        if "cli" not in path.parts:
            assert not re.findall(r"(?<![\w-])--(?!help|long=)[a-z]\S*", path.read_text()), path


def test_a_design_is_valid_once_built():
    assert RandomSplit(test=0.2).test == RandomSplit(test="20%").test == Fraction(1, 5)
    with pytest.raises(sampkit.Error, match="`test`"):
        RandomSplit(test="a fifth")


def test_a_cell_that_looks_like_a_keyword_stays_text(refused):
    put("x\n1\n`seed`\n")
    refused("bootstrap in.csv --stat mean:x --units-rows 0", '"`seed`"', "--na")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("absent.csv", "no such file"),
        ({1, 2}, "cannot read a set"),
        (pl.DataFrame({"a": []}), "no rows"),
        (pl.LazyFrame({"a": ["x"]}).cast(pl.Int64), "cannot be evaluated"),
        (pd.DataFrame({"g": ["a", None]}), "data row 1.*`drop_missing=True`"),
    ],
)
def test_bad_data_is_an_error(data, words):
    with pytest.raises(sampkit.Error, match=words):
        sampkit.split(data, group="g" if isinstance(data, pd.DataFrame) else None)


def test_the_summary_goes_to_the_logger(caplog, capfd):
    with caplog.at_level(logging.INFO, "sampkit"):
        sampkit.split(DATA, strata="churn", seed=7)
    assert "train 800 (80.0%), test 200 (20.0%)" in caplog.messages and "seed 7" in caplog.messages[-1]
    assert capfd.readouterr() == ("", "")


def test_it_prints_nothing_sets_no_handler_and_needs_no_optional_library():
    put(
        f"""
import signal, sys
sys.modules.update(pandas=None, sklearn=None, matplotlib=None, typer=None)
import polars, sampkit
signal.signal = None
sampkit.split({str(DATA)!r}, out_dir="parts")
sampkit.cv({str(DATA)!r}, folds=2, exec="sed s/.*/1/ {{valid}}")
sampkit.balance(polars.read_csv({str(DATA)!r}), target="churn", method="smote")
assert not sampkit.score({str(PREDS)!r}, truth="churn", prob="new", require="roc_auc>1").passed
""",
        "script.py",
    )
    result = shell(f"{sys.executable} script.py")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("module", ["", *(f".api.{name}" for name in (*COMMANDS, "results")), ".reports.report"])
def test_the_examples_in_docstrings(module):
    shutil.copytree(ROOT / "fixtures", ".", dirs_exist_ok=True)
    result = doctest.testmod(importlib.import_module(f"sampkit{module}"))
    assert result.attempted and not result.failed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "outcome"),
    [("sampkit.split(DATA)", "spawn"), ("polars.read_csv(DATA).sort('spend')", "spawn"), ("sampkit.split", "200")],
)
def test_a_forked_child_works_or_is_told_to_spawn(before, outcome):
    script = f"""
import multiprocessing, polars, sampkit
DATA = {str(DATA)!r}
def work():
    try:
        return len(sampkit.split(DATA, strata="churn").test)
    except sampkit.Error as error:
        return str(error)
{before}
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work).get(60))
"""
    assert outcome in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout


def test_an_estimate_is_a_number_unless_it_is_undefined():
    report = sampkit.score(truth=[0, 0, 1, 1], pred=[0, 0, 0, 0], require=["accuracy>0.9", "recall>0.9"])
    accuracy = report["accuracy"]
    assert accuracy == 0.5 and 0.4 < accuracy <= 0.5 and accuracy > report["recall"] and 1 - accuracy == 0.5
    assert f"{accuracy:.0%} {accuracy}" == "50% 0.5" and round(accuracy, 1) == 0.5 and accuracy != report["recall"]
    with pytest.raises(sampkit.Error, match="precision has no value"):
        assert not report["precision"] < 0.8
    with pytest.raises(AssertionError, match=r"(?s)accuracy.*\n.*recall") as failure:
        report.raise_if_failed()
    assert isinstance(failure.value, sampkit.GateFailed) and len(failure.value.args) == 2


def test_flat_names_are_distinct_and_plain():
    slices = ["a/b", "a b", "../..", "é:" * 200] * 25
    report = sampkit.score(
        truth=[0, 1, 1] * 33 + [0], prob=np.linspace(0, 1, 100), by=slices, metrics="lift@10%", ci=True
    )
    figures = report.to_dict()
    assert all(re.fullmatch(r"[\w-]+(\.[\w-]+)*", name) and len(name) <= 250 for name in figures)
    assert [value for name, value in figures.items() if not name.endswith(("lower", "upper"))] == list(
        map(float, report)
    )


def test_scoring_parquet_does_not_load_arrows_functions():
    pl.select(y=pl.int_range(5000) % 2, p=pl.int_range(5000) / 5000).write_parquet("in.parquet")
    script = "import sampkit, sys; sampkit.score('in.parquet', truth='y', prob='p'); print(*sys.modules)"
    loaded = shell(f'{sys.executable} -c "{script}"').stdout.split()
    assert "pyarrow.parquet" in loaded and "pyarrow.compute" not in loaded
