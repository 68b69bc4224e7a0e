"""Folds, scorers and samplers inside the real scikit-learn, XGBoost, LightGBM and imbalanced-learn."""

import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score, cross_validate, learning_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import sampkit

ROWS, RANDOM = 600, np.random.default_rng(0)
# The labels are random, and a user's rows are near copies with one label. A nearest neighbour finds any leak.
USER = np.arange(ROWS) // 2
X = pd.DataFrame(RANDOM.normal(size=(ROWS // 2, 3))[USER] + RANDOM.normal(0, 1e-3, (ROWS, 3)), columns=list("abc"))
Y = RANDOM.integers(2, size=ROWS // 2)[USER]
DATA = X.assign(y=Y, user=[f"secret-{each}" for each in USER], t=RANDOM.permutation(ROWS) + 7_000_000_001)
NEAREST = KNeighborsClassifier(1)
CHANCE = pytest.approx(0.5, abs=0.08)
FOLDS = {
    "drawn": lambda: (sampkit.cv(DATA, group="user"), {}),
    "splitter": lambda: (sampkit.Splitter(group=True, strata=True), {"groups": USER}),
}


def test_a_leak_would_show():
    assert cross_val_score(NEAREST, X, Y, cv=sampkit.Splitter()).mean() > 0.85


@pytest.mark.parametrize("kind", FOLDS)
def test_scikit_learn_finds_chance(kind):
    cv, groups = FOLDS[kind]()
    assert (cross_val_predict(NEAREST, X, Y, cv=cv, **groups) == Y).mean() == CHANCE
    assert learning_curve(NEAREST, X, Y, cv=cv, train_sizes=[0.5, 1.0], **groups)[2][1].mean() == CHANCE


def test_a_search_nests():
    cv = sampkit.Splitter(folds=3, group=True)
    search = GridSearchCV(NEAREST, {"n_neighbors": [1, 3]}, cv=cv, scoring=sampkit.scorer("accuracy"))
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(search, X, Y, cv=cv, params={"groups": USER}, return_estimator=True)
    assert found["test_score"].mean() == CHANCE
    assert np.mean([each.best_score_ for each in found["estimator"]]) == CHANCE


def test_calibration_learns_that_the_model_knows_nothing():
    model = make_column_transformer(("passthrough", list("abc")))
    model = sklearn.pipeline.make_pipeline(model, NEAREST)
    for cv in (sampkit.cv(DATA, group="user"), sampkit.Splitter(group="user")):
        chances = CalibratedClassifierCV(model, cv=cv).fit(DATA, Y).predict_proba(DATA)
        assert np.abs(chances - 0.5).max() < 0.15


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: sampkit.cv(DATA[::2]),
        lambda: sampkit.Splitter(strata=True),
        lambda: pickle.loads(pickle.dumps(sampkit.cv(DATA[::2]))),
    ],
)
def test_boosting_libraries_find_chance(make):
    import lightgbm
    import xgboost

    features, labels = X[::2], Y[::2]
    found = xgboost.cv(
        {"objective": "binary:logistic", "nthread": 1}, xgboost.DMatrix(features, labels), folds=make(), metrics="error"
    )
    assert found["test-error-mean"].iloc[-1] == CHANCE and found["train-error-mean"].iloc[-1] < 0.25
    settings = {"objective": "binary", "metric": "binary_error", "verbose": -1, "num_threads": 1}
    assert (
        lightgbm.cv(settings, lightgbm.Dataset(features, labels), 20, folds=make())["valid binary_error-mean"][-1]
        == CHANCE
    )


@pytest.mark.parametrize("method", ["down", "up", "smote"])
def test_a_sampler_touches_only_training_rows(method):
    from imblearn.pipeline import make_pipeline

    random = np.random.default_rng(1)
    mixed = pd.DataFrame(
        {"x": random.normal(size=900), "z": random.normal(size=900), "kind": random.choice(list("uv"), 900)}
    )
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    pipeline = make_pipeline(sampkit.Sampler(method=method), encoder, NEAREST)
    search = GridSearchCV(pipeline, {"sampler__ratio": [0.5, 1]}, scoring=sampkit.scorer("balanced_accuracy"), cv=3)
    search.fit(mixed, random.random(900) < 0.25)
    assert list(search.cv_results_["mean_test_score"]) == [CHANCE, CHANCE]
    assert len(pickle.dumps(search.best_estimator_[0])) < 200


def test_a_sampler_copies_sparse_rows():
    rows, classes = sampkit.Sampler(method="up").fit_resample(sparse.eye(5, format="coo"), list("aaabb"))
    assert sorted(classes) == list("aaabbb") and list(rows.toarray()[:, 3:].any(axis=1)) == list(classes == "b")
    with pytest.raises(sampkit.Error, match="dropped or copied"):
        sampkit.Sampler(method="smote").fit_resample(sparse.eye(5), list("aaabb"))


DESIGNS = {
    "groups": lambda data: sampkit.cv(data, group="user", repeats=2),
    "keys": lambda data: sampkit.cv(data, key="user", where="a>-1"),
    "time": lambda data: sampkit.cv(data, time="t"),
    "loo": lambda data: sampkit.cv(data, method="loo"),
    "holdouts": lambda data: sampkit.cv(data, method="shuffle", strata="y"),
    "bootstrap": lambda data: sampkit.bootstrap(data, resamples=3),
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("source", ["pandas", "file"])
def test_a_pickle_of_folds_has_their_positions_and_no_cell(design, source):
    DATA.to_csv("rows.csv", index=False)
    folds = DESIGNS[design](DATA if source == "pandas" else "rows.csv")
    saved = pickle.dumps(folds)
    assert len(saved) < 500 + 3 * ROWS and b"secret" not in saved and b"user" not in saved and b"rows.csv" not in saved
    again = pickle.loads(pickle.dumps(pickle.loads(saved)))
    for ours, theirs in zip(folds.split(X), again.split(X), strict=True):
        assert all(map(np.array_equal, ours, theirs))
    with pytest.raises(sampkit.Error, match="leaves their data behind"):
        again.table()
    assert len(copy.deepcopy(folds).table()) == len(copy.copy(folds).table())


@pytest.mark.slow
def test_a_fitted_search_holds_no_cell_and_works_in_other_processes():
    folds, scoring = sampkit.cv(DATA, group="user"), sampkit.scorer("lift@10%")
    search = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=folds, scoring=scoring, n_jobs=2).fit(X, Y)
    saved = pickle.dumps(search)
    assert len(saved) < 6000 and b"secret" not in saved and X["a"].to_numpy()[:1].tobytes() not in saved
    assert pickle.loads(saved).set_params(n_jobs=1).fit(X, Y).best_score_ == search.best_score_


@pytest.mark.parametrize("source", ["pandas", "polars", "file"])
@pytest.mark.parametrize("reorder", [lambda rows: rows, lambda rows: rows.reset_index(drop=True), pl.from_pandas])
def test_rows_that_were_sorted_anew_are_refused(source, reorder):
    DATA.to_csv("rows.csv", index=False)
    folds = sampkit.cv({"pandas": DATA, "polars": pl.from_pandas(DATA), "file": "rows.csv"}[source], time="t")
    with pytest.raises(sampkit.Error, match="another order"):
        folds.split(reorder(DATA.sort_values("t")[["a", "b"]]))
    assert len(list(folds.split(reorder(X.assign(a=X["a"].to_numpy()[::-1], c=X["c"] * 2))))) == 5


def test_an_index_alone_shows_another_order():
    with pytest.raises(sampkit.Error, match="index in another order"):
        sampkit.cv(DATA, time="t").split(DATA.sort_values("t")[["a"]] * 2)
    shuffled = DATA.sample(frac=1, random_state=0)
    with pytest.raises(sampkit.Error, match="another order"):
        sampkit.cv(shuffled, time="t").split(shuffled.sort_index()[["a"]])


@pytest.mark.parametrize("source", ["pandas", "polars", "lazy", "file", "dict"])
def test_an_estimators_predictions_are_those_of_cross_val_predict(source):
    DATA.to_csv("rows.csv", index=False)
    polars = pl.from_pandas(DATA)
    data = {"pandas": DATA, "polars": polars, "lazy": polars.lazy(), "file": "rows.csv", "dict": dict(DATA.items())}[
        source
    ]
    folds = sampkit.cv(data, group="user")
    found = folds.predict({"lr": LogisticRegression(), "line": LinearRegression()}, target="y", hide="t", jobs=2)
    found = found.collect() if source == "lazy" else found
    assert np.allclose(
        found["p_lr"], cross_val_predict(LogisticRegression(), X, Y, cv=folds, method="predict_proba")[:, 1]
    )
    assert np.allclose(found["p_line"], cross_val_predict(LinearRegression(), X, Y, cv=folds))


def test_a_target_given_as_values_is_no_feature_and_comes_back():
    found = sampkit.cv(X.to_numpy(), group=USER).predict(NEAREST, target=Y)
    assert list(found) == ["data", "target", "p", "fold"]
    assert sampkit.score(found, truth="target", prob="p")["accuracy"] == CHANCE
    found = sampkit.cv(X.assign(label=Y * 50.0), group=USER).predict(NEAREST, target=Y * 50, positive=50)
    assert sampkit.score(found, truth="label", prob="p", positive=50)["accuracy"] == CHANCE


def test_classes_without_a_positive_one_get_a_column_each():
    data = X.assign(y=np.where(X["a"] > 0, "churned", "stayed"))
    data.loc[0, "y"] = "rare"
    found = sampkit.cv(data).predict(LogisticRegression(), target="y", grid={"C": [1, 10]}, with_train=True)
    assert list(found.columns[4:7]) == ["p_churned_C=1", "p_rare_C=1", "p_stayed_C=1"]
    assert sampkit.score(found, truth="y", probs="p_{}_C=10", where="part=valid")["accuracy"] > 0.95


def test_functions_name_their_columns():
    def low(train, valid):
        return np.zeros(len(valid))

    def high(train, valid):
        return np.ones(len(valid))

    folds = sampkit.cv(X)
    assert list(folds.predict([low, high]).columns[3:]) == ["p_low", "p_high", "fold"]
    assert list(folds.predict([low, lambda *rows: high(*rows)]).columns[3:]) == ["p_1", "p_2", "fold"]
    with warnings.catch_warnings(action="error"):
        assert folds.predict({str(each): low for each in range(120)}).shape == (ROWS, 124)


@pytest.mark.parametrize(
    ("ours", "theirs", "model", "truth"),
    [
        ("roc_auc", "roc_auc", LinearSVC(), np.where(Y, "b", "a")),
        ("log_loss", "neg_log_loss", LogisticRegression(), Y),
        ("log_loss", "neg_log_loss", LogisticRegression(), USER % 3),
        ("brier", "neg_brier_score", LogisticRegression(), Y + 1),
        ("f1", "f1", LinearSVC(), Y),
        ("f1_macro", "f1_macro", LogisticRegression(), USER % 3),
        ("rmse", "neg_root_mean_squared_error", LinearRegression(), Y),
        ("r2", "r2", LinearRegression(), X["a"] ** 2),
    ],
)
def test_a_scorer_has_scikit_learns_value_and_sign(ours, theirs, model, truth):
    model.fit(X, truth)
    for weights in (None, 1 + X["b"].abs()):
        with warnings.catch_warnings(action="error", category=sampkit.DataWarning):
            found = sampkit.scorer(ours)(model, X, truth, sample_weight=weights)
        assert found == pytest.approx(metrics.get_scorer(theirs)(model, X, truth, sample_weight=weights))


def test_a_scorer_takes_queries_from_x_and_another_positive_class():
    rows = X.assign(q=np.arange(ROWS) // 10)
    line, model = LinearRegression().fit(rows, USER % 4), LogisticRegression().fit(X, Y)
    expected = metrics.ndcg_score((USER % 4).reshape(-1, 10), line.predict(rows).reshape(-1, 10), k=3)
    assert sampkit.scorer("ndcg@3", query="q")(line, rows, USER % 4) == pytest.approx(expected)
    expected = metrics.average_precision_score(1 - Y, model.predict_proba(X)[:, 0])
    assert sampkit.scorer("average_precision", positive=0)(model, X, Y) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sampkit.scorer("mean_error"), "no model is best"),
        (lambda: sampkit.scorer("auc"), "roc_auc"),
        (lambda: sampkit.scorer("f1", by="a"), "does not apply"),
        (lambda: sampkit.scorer("recall")(LogisticRegression().fit(X, USER % 3), X, USER % 3), "recall_macro"),
        (lambda: sampkit.Splitter(strata=Y), "takes no values"),
        (lambda: sampkit.Splitter(stratify=True), "strata"),
        (lambda: sampkit.Splitter().split(X, Y, USER), "group=True"),
        (lambda: sampkit.Splitter(strata=True).split(X), "stands for y"),
        (lambda: sampkit.Sampler(method="weights").fit_resample(X, Y), "class_weight"),
        (lambda: sampkit.cv(DATA).predict(NEAREST), "target"),
        (lambda: sampkit.cv(DATA).predict(NEAREST, target="y", features=["a", "y"]), "has the target"),
        (lambda: sampkit.cv(DATA).predict(NEAREST, target="y", grid={"neighbors": [1]}), "n_neighbors"),
        (lambda: sampkit.cv(DATA).predict(NEAREST, target=DATA["y"][::-1]), "another pandas index"),
        (lambda: sampkit.cv(DATA).predict(KNeighborsClassifier, target="y"), "must be an estimator"),
    ],
)
def test_what_cannot_work_is_refused(call, message):
    with pytest.raises(sampkit.Error, match=message):
        call()


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "f1_macro"])
def test_a_scorer_counts_a_class_that_the_model_never_saw(name):
    labels = np.where(X["a"] > 1, "NA", np.where(X["b"] > 0, "EU", "AS"))
    model = LogisticRegression().fit(X[labels != "NA"], labels[labels != "NA"])
    assert sampkit.scorer(name)(model, X, labels) == pytest.approx(metrics.get_scorer(name)(model, X, labels))


@pytest.mark.parametrize(
    ("model", "y", "name"),
    [
        (IsolationForest(n_estimators=10, random_state=0), Y * 2 - 1, "roc_auc"),
        (LogisticRegression(), pd.Series(Y, dtype="boolean"), "roc_auc"),
        (RandomForestClassifier(3, max_depth=1, random_state=0), (X.to_numpy() > 0) * 1, "roc_auc_macro"),
    ],
    ids=["outliers", "nullable flags", "several labels"],
)
def test_a_scorer_ranks_by_what_scikit_learn_does(model, y, name):
    assert sampkit.scorer(name)(model.fit(X, y), X, y) == pytest.approx(metrics.get_scorer("roc_auc")(model, X, y))


def test_a_scorer_in_a_dict_takes_sample_weights():
    found = [
        GridSearchCV(LogisticRegression(), {"C": [1]}, scoring={"auc": each}, refit="auc").fit(X, Y, sample_weight=USER)
        for each in ("roc_auc", sampkit.scorer("roc_auc"))
    ]
    assert found[0].best_score_ == pytest.approx(found[1].best_score_)


def test_default_features_leave_out_what_the_target_was_made_from():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(ROWS, 2)), columns=["x", "spend"])
    predicted = sampkit.cv(noise).predict(NEAREST, target=noise["spend"] > 1)
    assert sampkit.score(predicted, truth="target", prob="p")["roc_auc"] < 0.6


def test_default_features_leave_out_a_samples_weights_and_refuse_class_weights():
    rows = pd.DataFrame({"x": np.random.default_rng(1).normal(size=ROWS), "y": (USER % 5 == 0) * 1})
    sample = sampkit.sample(rows, n=200, strata="y", allocation="equal", add_weights=True)
    predicted = sampkit.cv(sample).predict(NEAREST, target="y")
    assert sampkit.score(predicted, truth="y", prob="p", weight="weight")["roc_auc"] < 0.65
    with pytest.raises(sampkit.Error, match="gives the target away"):
        sampkit.cv(sampkit.balance(rows, target="y", method="weights")).predict(NEAREST, target="y")


def test_a_missing_target_is_named():
    with pytest.raises(sampkit.Error, match="row 3: the target is missing"):
        sampkit.cv(X.assign(y=np.where(X.index == 3, None, "a"))).predict(NEAREST, target="y")


def test_rows_that_were_sorted_are_noticed_in_32_bits_and_by_the_index_of_y():
    folds, moved = sampkit.cv(DATA, group="user"), DATA.sort_values("a")
    for features, y in ((moved[["a"]].reset_index(drop=True).astype("float32"), None), (X.to_numpy(), moved["y"])):
        with pytest.raises(sampkit.Error, match="another order"):
            folds.split(features, y)
