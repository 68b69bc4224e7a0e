"""Folds with scikit-learn and with a function, and reading a report."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import DATA, PREDS, table
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate

import sampkit

CUSTOMERS = pd.read_csv(DATA)
FEATURES = ["months", "calls", "spend"]
X, Y = CUSTOMERS[FEATURES], CUSTOMERS["churn"]


def fit(train, valid):
    return LogisticRegression().fit(train[FEATURES], train["churn"]).predict_proba(valid[FEATURES])[:, 1]


def test_predict_and_scikit_learn_see_the_same_folds():
    folds = sampkit.cv(CUSTOMERS, strata="churn", group="user")
    predictions = folds.predict(fit)
    theirs = cross_val_predict(LogisticRegression(), X, Y, cv=folds, method="predict_proba")[:, 1]
    assert predictions.index.equals(CUSTOMERS.index) and predictions["p"].to_numpy() == pytest.approx(theirs)
    scores = cross_validate(LogisticRegression(), X, Y, cv=folds, scoring="roc_auc")["test_score"]
    report = sampkit.score(predictions, truth="churn", prob="p", fold="fold")
    assert report["roc_auc"].value == pytest.approx(scores.mean())


@pytest.mark.parametrize(
    "make", [lambda: sampkit.cv(CUSTOMERS, time="date", folds=3), lambda: sampkit.bootstrap(DATA, resamples=3)]
)
def test_grid_search_takes_any_resamples(make):
    search = GridSearchCV(LogisticRegression(), {"C": [1e-6, 1]}, cv=make(), scoring="neg_log_loss").fit(X, Y)
    assert search.n_splits_ == 3 and search.best_params_ == {"C": 1}


def test_folds_refuse_other_rows():
    folds = sampkit.cv(CUSTOMERS)
    with pytest.raises(sampkit.Error, match=r"X has 999 rows.*1,000"):
        cross_validate(LogisticRegression(), X[1:], Y[1:], cv=folds)
    with pytest.raises(sampkit.Error, match="`group="):
        cross_validate(LogisticRegression(), X, Y, cv=folds, groups=CUSTOMERS["user"])


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        (sampkit.cv, {"repeats": 2}),
        (sampkit.cv, {"time": "date"}),
        (sampkit.cv, {"method": "shuffle", "prefix": "my_"}),
        (sampkit.bootstrap, {"resamples": 3}),
    ],
)
def test_predict_is_exec_for_python(function, keywords):
    with open("twice.sh", "w") as script:
        script.write("awk -F, '{ print NR == 1 ? \"twice\" : 2 * $1 }' $1")
    customers = pl.read_csv(DATA)
    by_program = function(customers, exec="sh twice.sh {valid}", **keywords)
    assert_frame_equal(function(customers, **keywords).predict(lambda _, valid: {"twice": valid["id"] * 2}), by_program)
    assert (by_program[:, 8] == 2 * by_program["id"]).all()


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        (lambda valid: np.zeros(3), "3 rows for 200"),
        (lambda valid: np.zeros((len(valid), 2)), r"\[:, 1\]"),
        (lambda valid: None, "NoneType"),
        (lambda valid: {"fold": np.zeros(len(valid))}, "Rename"),
    ],
)
def test_a_function_that_returns_the_wrong_thing(returned, words):
    with pytest.raises(sampkit.Error, match=f"fold 1: .*{words}"):
        sampkit.cv(CUSTOMERS).predict(lambda _, valid: returned(valid))


def test_figures_are_found_by_metric_model_class_and_slice():
    table(y=[0, 0, 1, 2], a=[0, 1, 1, 2], b=[0, 0, 1, 1], site=list("uuvv"))
    report = sampkit.score("in.csv", truth="y", pred=["a", "b"])
    assert [report["recall", "a", 0].value, report["recall", "b", "2"].value, report["ACCURACY", "b"].n] == [0.5, 0, 4]
    assert sampkit.score("in.csv", truth="y", pred="a", by="site")["accuracy", "u"].value == 0.5
    for key, words in (("recall", "6 figures"), ("acuracy", "accuracy"), (("recall", "c"), "no figure fits")):
        with pytest.raises(KeyError, match=words):
            report[key]


def test_a_failed_gate_does_not_raise():
    predictions = pd.read_csv(PREDS)
    report = sampkit.score(predictions, truth="churn", prob="old", require="roc_auc>=0.9")
    assert not report.passed and not report and "failed: roc_auc>=0.9" in str(report)
    assert report["roc_auc"].value == pytest.approx(roc_auc_score(predictions["churn"], predictions["old"]))


def test_a_report_prints_as_its_table_and_shows_as_html(sk):
    table(y=[0, 1], **{"<b>$x$": [0.2, 0.9]})
    report = sampkit.score("in.csv", truth="y", prob="<b>$x$")
    assert f"{report}\n" == sk("score in.csv --truth y --prob '<b>$x$' --format table").out
    html = report._repr_html_()
    assert ">roc_auc</td><td>1</td>" in html and "&lt;b&gt;" in html and "<b>" not in html and "$x$" not in html


@pytest.mark.parametrize(
    "make",
    [
        lambda rows: pd.Series(["yes", None] * (rows // 2), dtype="string"),
        lambda rows: pd.Series([True, None] * (rows // 2), dtype="boolean"),
        lambda rows: np.ma.masked_equal([1, 0] * (rows // 2), 0),
    ],
)
def test_missing_predictions_stay_missing(make):
    assert sampkit.cv(DATA).predict(lambda _, valid: make(len(valid)))["p"].null_count() == 500


@pytest.mark.parametrize(
    "fit",
    [
        lambda _, valid: valid.sort_values("spend")["spend"],
        lambda _, valid: valid.assign(p=valid["spend"]).sort_values("spend").reset_index(drop=True),
    ],
    ids=["by index", "by echoed columns"],
)
def test_predictions_in_another_order_meet_their_rows(fit):
    predictions = sampkit.cv(CUSTOMERS).predict(fit)
    assert list(predictions["p"]) == list(CUSTOMERS["spend"]) and list(predictions)[-3:] == ["churn", "p", "fold"]


def by_segment(valid):
    return pd.concat([rows.x for _, rows in valid.groupby("g")])


def sorted_in_place(valid, **options):
    with warnings.catch_warnings(action="ignore"):  # new versions of pandas discourage it
        valid.sort_values("x", inplace=True, **options)
    return valid.x


@pytest.fixture
def segments():
    times = pd.date_range("2024-01-01", periods=60, tz="Asia/Tokyo")
    x = np.random.default_rng(1).random(60)
    return sampkit.cv(pd.DataFrame({"id": range(1000, 1060), "x": x, "g": [*"abc"] * 20, "t": times}), folds=3)


@pytest.mark.parametrize(
    "echo",
    [
        lambda valid: {"p": by_segment(valid)},
        lambda valid: valid.sort_values("x").set_index("id").x,
        lambda valid: valid.sort_values("x").set_index("id").x.to_frame("p"),
        lambda valid: valid.groupby("g").x.apply(lambda x: x),
        lambda valid: valid.sort_values("x").assign(p=lambda rows: rows.x),
        lambda valid: valid.sort_values("x").set_index("id").x.rename_axis(None),
        sorted_in_place,
    ],
)
def test_predictions_find_their_rows_however_pandas_reordered_them(segments, echo):
    found = segments.predict(lambda train, valid: echo(valid))
    assert found["p"].tolist() == found["x"].tolist()


@pytest.mark.parametrize(
    "echo", [lambda valid: sorted_in_place(valid).to_numpy(), lambda valid: sorted_in_place(valid, ignore_index=True)]
)
def test_a_result_without_labels_after_sorting_in_place_is_refused(segments, echo):
    with pytest.raises(sampkit.Error, match="sorted valid in place"):
        segments.predict(lambda train, valid: echo(valid))


def test_changing_valid_in_place_is_no_sorting(segments):
    def fit(train, valid):
        valid["x"] *= 2
        return valid["x"].to_numpy()

    found = segments.predict(fit)
    assert found["p"].tolist() == (2 * found["x"]).tolist()
