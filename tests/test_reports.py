import re
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, PREDS, table

from sampkit.output import publish
from sampkit.reports import plot

TWO = f"{PREDS} --truth churn --prob new --prob old"


def test_the_best_model_is_marked(sk):
    text = sk(f"score {TWO} --format table").out
    assert re.search(r"roc_auc +\* 0\.78\d\d +0\.70", text) and re.search(r"log_loss +\* 0\.43", text)
    assert re.search(r"truth \\ predicted +0 +1", text)
    assert re.search(r"\| roc_auc \| \*\*0\.78\d\d\*\* \| 0\.70", sk(f"score {TWO} --format markdown").out)


def test_tables_fit_80_columns(sk):
    random = np.random.default_rng(0)
    table(y=[0, 1] * 50, **{f"a_model_with_a_long_name_{i}": random.random(100) for i in range(6)})
    models = " ".join(f"--prob a_model_with_a_long_name_{i}" for i in range(6))
    for command in (f"score in.csv --truth y {models} --ci -B 20", f"lift {TWO}", f"score {TWO} --curve thresholds"):
        text = sk(f"{command} --format table").out
        assert max(map(len, text.splitlines())) <= 80 and "…" not in text
    assert "█" * 12 in sk(f"lift {TWO} --format table").out


def test_users_text_stays_text(sk):
    name = "[/b]|$x^$<i>:smile:\x1b[2J"
    table(y=[0, 1], **{name: [0.2, 0.9]})
    command = f"score in.csv --truth y --prob '{name}'"
    text = sk(f"{command} --format table --plot p.svg").out
    assert "[/b]|$x^$<i>:smile:\\x1b[2J" in text and "\x1b" not in text
    assert r"\[/b\]\|\$x^\$\<i\>\:smile\:" in sk(f"{command} --format markdown").out
    assert "\x1b" not in sk(f"{command} --by nothing", status=2).err


@pytest.mark.parametrize(
    ("command", "titles"),
    [
        (f"score {TWO}", ["ROC", "Precision and recall", "Calibration", "Confusion: new", "Confusion: old"]),
        (f"score {TWO} --by region", ["log_loss by model", "ROC", "Precision and recall", "Calibration"]),
        (f"score {TWO} --curve thresholds", ["Thresholds: new", "Thresholds: old"]),
        (f"score {PREDS} --truth spend --pred guess", ["Predicted against actual", "Residuals"]),
        (f"lift {TWO}", ["Cumulative lift", "Gains"]),
        (f"bootstrap {DATA} --stat mean:spend -B 50", ["mean:spend"]),
        (f"check {PREDS} --population {DATA} --columns spend,region", ["spend", "region"]),
    ],
)
def test_plots(sk, monkeypatch, command, titles):
    drawn = []
    monkeypatch.setattr(publish, "draw", lambda charts, format: drawn.extend(charts) or plot.draw(charts, format))
    sk(f"{command} --plot p.png")
    assert [chart.title for chart in drawn] == titles and Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("format", ["svg", "pdf"])
def test_plots_repeat_byte_for_byte(sk, format):
    for name in "ab":
        sk(f"lift {TWO} --plot {name}.{format}")
    assert Path(f"a.{format}").read_bytes() == Path(f"b.{format}").read_bytes()


def test_without_matplotlib(refused, monkeypatch):
    monkeypatch.setattr(plot, "find_spec", lambda name: None)
    refused(f"lift {TWO} --plot p.png", ".[plot]")


def test_folds_without_intervals_mark_no_model_as_best(sk):
    table(fold=[1, 2, 3] * 2, y=[0] * 6, a=[1.0, 1.2, 1.4] * 2, b=[1.8, 2.0, 2.2] * 2)
    assert "*" not in sk("score in.csv --truth y --pred a,b --fold fold --metrics mae --format table").out


def test_a_large_slice_does_not_round_a_small_one_away(sk):
    table(site=["a", "b", "(missing)", ""], y=[0.5] * 4, p=[5000.75, 0.5304, 1.5, 2.5])
    rows = sk("score in.csv --truth y --pred p --by site --metrics mae --format markdown").out.splitlines()[2:]
    assert sorted(row.split("|")[2].strip() for row in rows) == ["0.0304", "1.0000", "2.0000", "5,000.2500"]


def test_a_page_does_not_say_passed_of_drift_that_no_rule_covers(sk):
    table("old.csv", c=[*"aabb"])
    table(c=[*"xxyy"])
    assert "<h1>No check failed, but nothing was" in sk("check in.csv --population old.csv --format html").out
    assert "<h1>Passed<" in sk("check old.csv --population old.csv --format html --require 'psi<1'").out
