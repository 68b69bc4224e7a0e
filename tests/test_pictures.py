"""What each chart shows, against scikit-learn and the report's own figures."""

import base64
import logging
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import DATA, PREDS, table
from matplotlib import font_manager
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.calibration import calibration_curve

import sampkit
from sampkit.reports import plot

ROWS = pl.read_csv(PREDS)
Y, P = ROWS["churn"].to_numpy(), ROWS["new"].to_numpy()


@pytest.fixture
def panels(monkeypatch):
    """The axes that were really drawn, by title."""
    drawn = {}
    monkeypatch.setattr(Figure, "savefig", lambda self, *_, **__: drawn.update({a.get_title(): a for a in self.axes}))
    return drawn


def score(**options):
    return sampkit.score(PREDS, **{"truth": "churn", "prob": "new", "plot": "p.png", **options})


def shows(axes, names, x, y, line=0):
    assert (axes.get_xlabel(), axes.get_ylabel()) == names
    assert axes.lines[line].get_xydata() == pytest.approx(np.column_stack([x, y]))


def legend(axes):
    return [text.get_text().strip() for text in axes.get_legend().get_texts()]


def test_the_curves_of_a_classifier(panels):
    score(threshold=0.3)
    fpr, tpr, _ = metrics.roc_curve(Y, P, drop_intermediate=False)
    shows(panels["ROC"], ("false positive rate", "true positive rate"), fpr, tpr)
    assert legend(panels["ROC"])[0] == f"new, AUC {metrics.roc_auc_score(Y, P):.3f}"
    (mark,) = panels["ROC"].texts
    assert mark.get_text() == "threshold 0.3"
    assert mark.xy == pytest.approx([(P[Y == 0] >= 0.3).mean(), (P[Y == 1] >= 0.3).mean()])
    precision, recall, _ = metrics.precision_recall_curve(Y, P)
    shows(panels["Precision and recall"], ("recall", "precision"), recall[-2::-1], precision[-2::-1])
    shows(panels["Calibration"], ("mean score", "observed rate"), *calibration_curve(Y, P, n_bins=10)[::-1])
    counts = [int(text.get_text()) for text in panels["Confusion: new"].texts]
    assert counts == metrics.confusion_matrix(Y, P >= 0.3).ravel().tolist()


def test_intervals_and_differences_are_drawn(panels):
    found = score(baseline="old", metrics="roc_auc", ci=True, by="region")["roc_auc_diff", "east"]
    axes = panels["roc_auc_diff"]
    assert axes.get_yticklabels()[0].get_text() == "region = east" and axes.lines[0].get_xdata()[0] == found.value
    assert axes.collections[0].get_segments()[0][:, 0].tolist() == [found.lower, found.upper]
    assert legend(panels["ROC"])[0].startswith("new, region = east, AUC")


def test_tables_are_drawn_as_they_are_written(panels):
    rows = score(curve="calibration", bins=4, equal_rows=True, ci=True).frame
    bounds = [segment[:, 1].tolist() for segment in panels["Calibration"].collections[0].get_segments()]
    assert bounds == rows["rate_lower", "rate_upper"].to_numpy().tolist()
    rows = score(curve="net-benefit").frame.filter(pl.col("net_benefit") > -0.05)
    shows(panels["Net benefit"], ("threshold", "net benefit"), rows["threshold"], rows["net_benefit"])
    rows = score(curve="thresholds").frame
    shows(panels["Thresholds: new"], ("threshold", "rate"), rows["threshold"], rows["recall"], line=1)
    rows, depth = sampkit.lift(PREDS, truth="churn", prob="new", plot="p.png").frame, "share of rows, best scores first"
    shows(panels["Cumulative lift"], (depth, "lift"), rows["depth"], rows["cum_lift"])
    shows(panels["Gains"], (depth, "share of positives found"), [0, *rows["depth"]], [0, *rows["gain"]])


def test_regression_statistics_and_drift(panels):
    score(truth="spend", prob=None, pred="guess")
    shows(panels["Predicted against actual"], ("actual", "predicted"), ROWS["spend"], ROWS["guess"])
    shows(panels["Residuals"], ("predicted", "actual - predicted"), ROWS["guess"], ROWS["spend"] - ROWS["guess"])
    found = sampkit.bootstrap(DATA, stat="mean:spend", plot="p.png")["mean:spend"]
    assert panels["mean:spend"].lines[1].get_xdata()[[0, -1]].tolist() == [found.lower, found.upper]
    table("a.csv", k=list("aaab")), table("b.csv", k=list("bb"))
    sampkit.check("b.csv", population="a.csv", require="tvd<0.5", plot="p.png")
    assert [bar.get_height() for bar in panels["k\nfailed: tvd"].patches] == [0.75, 0.25, 0, 1]


def test_a_missing_font_is_named(monkeypatch, caplog):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with caplog.at_level(logging.INFO, "sampkit"):
        sampkit.score(ROWS.rename({"new": "新"}), truth="churn", prob="新", plot="p.png")
    assert "Noto Sans CJK" in caplog.text


def test_an_installed_font_fills_the_gaps(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [font_manager.findfont("STIXGeneral")])
    assert plot.families_for(["a\N{SCRIPT SMALL G}"]) == ["DejaVu Sans", "STIXGeneral"]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href") or name.startswith("on")]

    def handle_data(self, text):
        self.text += text


def test_html_is_one_file_in_which_users_text_stays_text(sk):
    name = '<script>alert("x")</script>'
    ROWS.rename({"new": name}).write_csv("in.csv")
    line = f"score in.csv --truth churn --prob '{name}' --require 'brier<=0.5' --require 'roc_auc>=0.9' -o r.html"
    sk(line, status=1)
    page = Tags(Path("r.html").read_text())
    assert "script" not in page.tags and len(page.links) == 6
    assert all(
        link.startswith("data:") and b"<script" not in base64.b64decode(link.split(",")[1]) for link in page.links
    )
    order = ["Passed brier<=0.5", "Failed roc_auc>=0.9", "Figures", name, "Plots", f"sampkit {line}"]
    assert re.search(".*".join(map(re.escape, order)), page.text, re.DOTALL)


def test_a_notebook_shows_the_same():
    report = sampkit.score(PREDS, truth="churn", prob="new", output="r.html")
    assert report._repr_html_() in Path("r.html").read_text() and "truth='churn'" in report.command


def test_slices_are_rows_of_one_table(sk):
    lines = sk(f"score {PREDS} --truth churn --prob new --metrics roc_auc,brier --by region --format table").out
    cells = [line.split() for line in lines.splitlines() if "─" not in line]
    assert [row[0] for row in cells] == ["region", "east", "north", "south", "west"]
    east = ROWS.filter(region="east")
    assert cells[1][1] == f"{metrics.roc_auc_score(east['churn'], east['new']):.4f}"


@pytest.mark.parametrize(
    ("options", "marked"),
    [("--prob old", {"roc_auc", "f1"}), ("--prob old --ci", set()), ("--baseline old --ci --level 0.999", {"roc_auc"})],
)
def test_the_best_is_marked_only_where_that_means_something(sk, options, marked):
    lines = sk(f"score {PREDS} --truth churn --prob new {options} --metrics roc_auc,f1,tp --format table").out
    assert {line.split()[0] for line in lines.splitlines()[:-1] if "*" in line} == marked


def test_a_model_may_be_absent_from_a_slice(panels):
    table(y=[1.5, 2.5] * 3, p=[1, 2, 2, 3, 1, 1], m=list("aabbaa"), s=list("xxxxyy"))
    sampkit.score("in.csv", truth="y", pred="p", model="m", by="s", metrics="mae", plot="p.png")
    assert panels["mae by model"].lines[1].get_ydata() == pytest.approx([1, np.nan], nan_ok=True)


def test_many_models_have_a_colour_each_and_a_legend_below_the_curves(panels):
    models = {f"m{number}": P**number for number in range(1, 13)}
    sampkit.score(pl.DataFrame({"y": Y, **models}), truth="y", prob="m*", curve="roc", plot="p.png")
    axes = panels["ROC"]
    axes.figure.draw_without_rendering()
    assert len({to_hex(line.get_color()) for line in axes.lines[:12]}) == 12
    assert axes.get_legend().get_window_extent().y1 < axes.get_window_extent().y0
