"""Arrays and Series, as data and wherever a column goes."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

import sampkit

RANDOM = np.random.default_rng(0)
X, Y, P = RANDOM.normal(size=(200, 3)), RANDOM.random(200) < 0.3, RANDOM.random(200)
GROUPS = RANDOM.choice(list("abcdefghijklmnopqrst"), 200)
FRAME = pd.DataFrame(X, columns=list("abc"), index=RANDOM.permutation(200))
VECTORS = {
    "numpy": np.asarray,
    "list": lambda values: values.tolist(),
    "pandas": pd.Series,
    "index": pd.Index,
    "polars": pl.Series,
    "arrow": pa.array,
    "column": lambda values: values[:, None],
    "big-endian": lambda values: values.astype(values.dtype.newbyteorder(">")),
}


@pytest.mark.parametrize("kind", VECTORS)
def test_any_vector_is_scored_without_a_table(kind):
    make = VECTORS[kind]
    report = sampkit.score(truth=make(Y * 1), prob={"lr": make(P), "gbm": make(1 - P)}, weight=make(P + 1))
    assert report["roc_auc", "lr"] == pytest.approx(metrics.roc_auc_score(Y, P, sample_weight=P + 1))
    assert report["roc_auc", "gbm"] == pytest.approx(1 - float(report["roc_auc", "lr"]))


@pytest.mark.parametrize("kind", VECTORS)
@pytest.mark.parametrize("role", ["strata", "group", "key"])
def test_values_choose_the_rows_that_their_column_would(kind, role):
    expected = sampkit.split(pl.DataFrame({"g": GROUPS}), indices=True, **{role: "g"}).test["row"]
    train, test = sampkit.split(X, **{role: VECTORS[kind](GROUPS)})
    assert isinstance(train, np.ndarray) and np.array_equal(test, X[expected])


@pytest.mark.parametrize(
    "data", [FRAME, pl.from_pandas(FRAME), pl.from_pandas(FRAME).lazy(), pa.table(FRAME.to_dict("list"))]
)
def test_a_frame_comes_back_without_the_arrays_beside_it(data, monkeypatch):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "200")
    found = sampkit.sample(data, n=20, weight=P, replace=True, add_weights=True, shuffle=True)
    named = sampkit.sample(FRAME.assign(w=P), n=20, weight="w", replace=True, add_weights=True, shuffle=True)
    assert type(found) is type(data)
    found = found.collect() if isinstance(found, pl.LazyFrame) else found
    assert list(pa.table(found).column_names[:4]) == ["a", "b", "c", "weight"]
    assert np.array_equal(found["a"], named["a"]) and np.array_equal(found["weight"], named["weight"])


def test_a_dict_of_arrays_is_split_together():
    images = RANDOM.integers(255, size=(200, 2, 2), dtype=np.uint8)
    _, test = sampkit.split({"X": images, "y": pd.Series(Y), "row": range(200)}, strata="y", shuffle=True)
    assert np.array_equal(test["X"], images[test["row"]]) and np.array_equal(test["y"], Y[test["row"]])
    assert test["X"].dtype == np.uint8 and abs(test["y"].sum() - Y.sum() / 5) < 1


def test_a_lone_array_becomes_a_dict_when_columns_are_added():
    table = sampkit.cv(X).table()
    assert np.array_equal(table["data"], X) and sorted(set(table["fold"])) == [1, 2, 3, 4, 5]
    assert np.array_equal(X[sampkit.sample(X, n=5, indices=True)], sampkit.sample(X, n=5))
    assert np.array_equal(sampkit.sample(X, n=5, keep=[2, 0]), sampkit.sample(X, n=5)[:, [2, 0]])


@pytest.mark.parametrize("method", ["down", "up", "smote"])
@pytest.mark.parametrize("data", [X, FRAME, pl.from_pandas(FRAME)])
def test_balance_gives_back_a_target_that_came_as_values(data, method):
    rows, classes = sampkit.balance(data, target=Y, method=method)
    expected = sampkit.balance(FRAME.assign(y=Y), target="y", method=method)
    assert type(rows) is type(data) and np.array_equal(np.asarray(rows), expected[list("abc")])
    assert np.array_equal(classes, expected["y"]) and classes.mean() == 0.5


def test_a_matrix_of_probabilities_has_the_classes_in_sorted_order():
    truth, chances = RANDOM.choice([10, 2, 7], 200), RANDOM.dirichlet([1, 1, 1], 200)
    expected = pytest.approx(metrics.log_loss(truth, chances))
    assert sampkit.score(truth=truth, probs=chances)["log_loss"] == expected
    assert sampkit.score(truth=truth.tolist(), probs=chances.tolist())["log_loss"] == expected
    assert sampkit.score(pl.DataFrame({"y": truth}), truth="y", probs={"m": chances})["log_loss"] == expected
    assert sampkit.score(truth=truth, probs=pd.DataFrame(chances[:, ::-1], columns=[10, 7, 2]))["log_loss"] == expected


def test_matrices_hold_several_labels():
    truth, guess = RANDOM.random((2, 200, 3)) < 0.4
    assert sampkit.score(truth=truth, pred=guess)["f1_macro"] == pytest.approx(
        metrics.f1_score(truth, guess, average="macro")
    )


def test_series_name_their_models_and_slices():
    report = sampkit.score(truth=Y, prob=[pd.Series(P, name="new"), 1 - P], by=pd.Series(P > 0.5, name="high"))
    assert list(report.by) == ["high"]
    assert {each.model for each in report} == {"new", "prob_2"}


def test_other_functions_take_values():
    assert sampkit.lift(truth=Y, prob=P, bins=2).frame.height == 2
    assert sampkit.bootstrap(P, stat="mean:0", group=GROUPS)["mean:0"] == pytest.approx(P.mean())
    assert not sampkit.check(np.column_stack([X, Y]), target=Y).passed
    assert not sampkit.check(X[:120], X[100:]).passed and sampkit.check(X[:100], X[100:]).passed


def test_lists_and_indexes_of_names_are_still_names():
    frame = pd.DataFrame({0: Y, 1: P > 0.5})
    expected = sampkit.split(frame, strata="0,1").test
    for names in ([0, 1], frame.columns, np.array(["0", "1"])):
        assert sampkit.split(frame, strata=names).test.equals(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sampkit.score(truth=Y, prob=P[1:]), "`prob` has 199 values, and `truth` has 200"),
        (lambda: sampkit.split(X, strata=Y[:5]), "`strata` has 5 values, and the data has 200"),
        (lambda: sampkit.split(X, strata=[0, 1, 1]), "`strata` has 3 values"),
        (lambda: sampkit.split(FRAME, strata=pd.Series(Y)), "another pandas index than the data"),
        (lambda: sampkit.score(truth=FRAME["a"], pred=FRAME["b"].sort_values()), "another pandas index than `truth`"),
        (lambda: sampkit.score(truth=Y, prob=X[:, :2]), "array of 2 columns"),
        (lambda: sampkit.score(truth=Y, probs=X), "has 3 columns, and the truth has the classes"),
        (lambda: sampkit.score(FRAME, truth=Y, prob={"a": P}), 'a column "a" already'),
        (lambda: sampkit.score(truth="y", prob="p"), "no data"),
        (lambda: sampkit.split({"X": X, "y": Y[1:]}), '"y" has 199 rows'),
        (lambda: sampkit.split({"X": FRAME}), "is a table"),
        (lambda: sampkit.split("data.csv", strata=Y), "one table in memory"),
        (lambda: sampkit.check(X, X, group=GROUPS), "one table in memory"),
        (lambda: sampkit.split(X, strata=Y, out_dir="parts"), "writes only the table"),
        (lambda: sampkit.split(pd.DataFrame({"x": P.astype(">f8")})), '"x" is big-endian'),
        (lambda: sampkit.split(pd.DataFrame({"x": ["\ud800", "b"] * 9}, dtype=object), strata="x"), "surrogate"),
        (lambda: sampkit.split(X, strata=["\ud800", "b"] * 100), "surrogate"),
    ],
)
def test_values_that_do_not_fit_are_refused(call, message):
    with pytest.raises(sampkit.Error, match=message):
        call()


def test_missing_values_among_text_or_under_a_mask_are_missing():
    for truth in (["a", float("nan"), "b"], np.ma.array(["a", "a", "b"], mask=[0, 1, 0])):
        with warnings.catch_warnings(action="ignore"):
            assert sampkit.score(truth=truth, pred=["a", "b", "b"], drop_missing=True)["accuracy"].n == 2
