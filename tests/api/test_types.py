"""What an editor and a type checker are told."""

import doctest
import inspect
import os
import re
from pathlib import Path
from typing import get_args, get_overloads

import pytest
from helpers import DATA, PREDS, ROOT, shell

import sampkit
from sampkit.api.design_registry import BY_METHOD
from sampkit.cli.commands import COMMANDS

RIGHT = """
from typing import Any, assert_type
import numpy as np, numpy.typing as npt, polars as pl
frame, array = pl.DataFrame(), np.zeros((3, 2))
def check_types(matrix: npt.NDArray[np.float64]) -> None:
    assert_type(sampkit.sample(frame, n=3), pl.DataFrame)
    assert_type(sampkit.sample(frame.lazy(), n=3), pl.LazyFrame)
    assert_type(sampkit.sample(["a.csv", "b.csv"], n=3), pl.DataFrame)
    assert_type(sampkit.sample(frame, n=3, output="a.csv"), sampkit.Written)
    assert_type(sampkit.split(matrix, strata=matrix[:, 0]).test, npt.NDArray[np.float64])
    assert_type(sampkit.split("a.csv", only="test"), pl.DataFrame)
    assert_type(sampkit.cv(frame).predict(lambda train, valid: 1), pl.DataFrame)
    assert_type(sampkit.balance(frame, target="y"), pl.DataFrame)
    assert_type(sampkit.balance(frame, target=frame["y"])[0], pl.DataFrame)
    assert_type(sampkit.bootstrap(frame, stat="mean:x", require="mean:x>0"), sampkit.Report)
    assert_type(sampkit.score(truth=frame["y"], prob={"a": matrix})["roc_auc"] > 0.5, bool)
    assert_type(sampkit.check(sampkit.split(frame)), sampkit.Report)
    for drawn, left in sampkit.bootstrap(frame):
        assert_type(left, pl.DataFrame)
"""
WRONG = [
    "sampkit.sample(42)",
    "sampkit.sample(frame, method='x')",
    "sampkit.sample(frame).nothing()",
    "sampkit.cv(frame, fold=3)",
    "sampkit.Splitter(method='x')",
]


@pytest.mark.slow
def test_mypy_accepts_the_manual_infers_frames_and_rejects_mistakes():
    pytest.importorskip("mypy")
    blocks = re.findall(r"^```pycon\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.MULTILINE | re.DOTALL)
    right = "".join(each.source for block in blocks for each in doctest.DocTestParser().get_examples(block)) + RIGHT
    Path("examples.py").write_text(right + "\n".join(WRONG))
    options = f"--cache-dir {ROOT}/.mypy_cache --config-file {ROOT}/pyproject.toml --disable-error-code import-untyped"
    found = shell(f"mypy {options} {os.path.abspath('examples.py')}", MYPYPATH=str(ROOT)).stdout
    lines = {int(line) - right.count("\n") - 1 for line in re.findall(r":(\d+): error", found)}
    assert lines == set(range(len(WRONG))), found


@pytest.mark.parametrize("name", COMMANDS)
def test_every_argument_has_its_line_in_the_docstring(name):
    function = getattr(sampkit, name)
    described = re.findall(r"^    (\w+): ", inspect.getdoc(function), re.MULTILINE)
    assert described == list(inspect.signature(function).parameters)


def keywords_in(function):
    *own, rest = inspect.signature(function).parameters.values()
    return {each.name for each in own} | set(get_args(rest.annotation)[0].__annotations__)


@pytest.mark.parametrize("name", BY_METHOD)
def test_the_overloads_take_every_keyword_and_method(name):
    function = getattr(sampkit, name)
    assert set().union(*map(keywords_in, get_overloads(function))) == keywords_in(function)
    if method := inspect.signature(function).parameters.get("method"):
        assert get_args(method.annotation) == tuple(BY_METHOD[name])


SCORED = {"truth": "churn", "prob": "new"}


@pytest.mark.parametrize(
    ("name", "data", "keywords", "defaults"),
    [
        ("sample", DATA, {"margin": 0.1}, "level seed"),
        ("sample", DATA, {"n": 50, "strata": "region"}, "allocation"),
        ("split", DATA, {}, "test method"),
        ("cv", DATA, {"method": "shuffle"}, "folds valid"),
        ("balance", DATA, {"target": "churn", "method": "smote"}, "ratio neighbors"),
        ("bootstrap", DATA, {"stat": "mean:spend"}, "level"),
        ("score", PREDS, {**SCORED, "ci": True}, "threshold resamples level"),
        ("score", PREDS, {**SCORED, "curve": "calibration"}, "bins"),
        ("lift", PREDS, {**SCORED, "ci": True}, "bins resamples level"),
    ],
)
def test_a_signatures_defaults_are_the_real_ones(name, data, keywords, defaults):
    function = getattr(sampkit, name)
    shown = {each: inspect.signature(function).parameters[each].default for each in defaults.split()}
    assert None not in shown.values()
    results = [function(data, **keywords), function(data, **keywords, **shown)]
    left, right = (each.table() if name in ("split", "cv") else getattr(each, "frame", each) for each in results)
    assert left.drop("note", strict=False).equals(right.drop("note", strict=False))
