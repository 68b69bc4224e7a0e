"""Borderline-SMOTE, ADASYN and cleaning, against imbalanced-learn."""

import re

import numpy as np
import polars as pl
import pytest
from helpers import ATTRITION, DATA, table
from imblearn.over_sampling import ADASYN, BorderlineSMOTE
from imblearn.under_sampling import EditedNearestNeighbours, TomekLinks
from sklearn.neighbors import NearestNeighbors

import sampkit


def blobs(sizes, width=3):
    random = np.random.default_rng(3)
    y = random.permutation(np.repeat(range(len(sizes)), sizes))
    x = (random.normal(size=(len(y), width)) + y[:, None] * 0.8) * np.arange(1, width + 1)
    return x, y, pl.DataFrame(x, orient="row").with_columns(y=y)


@pytest.mark.parametrize(("sizes", "width"), [([300, 60], 3), ([90, 200, 150], 12)])
@pytest.mark.parametrize(("clean", "theirs"), [("tomek", TomekLinks), ("enn", EditedNearestNeighbours)])
def test_cleaning_keeps_the_rows_that_imbalanced_learn_keeps(sk, clean, theirs, sizes, width):
    x, y, rows = blobs(sizes, width)
    rows.write_csv("in.csv")
    for option, points in (("--no-scale", x), ("", x / x.std(axis=0))):
        sampler = theirs()
        sampler.fit_resample(points, y)
        kept = sk(f"balance in.csv --target y --method none --clean {clean} --indices {option}").column("row", int)
        assert kept == sorted(sampler.sample_indices_) and len(kept) < len(y)


def uses(method, rows):
    grown = sampkit.balance(rows, target="y", method=method, no_scale=True, mark=True)
    assert grown["y"].mean() == 0.5
    return np.bincount(grown.filter(origin="synthetic")["source_row"], minlength=len(rows))


def test_borderline_starts_evenly_from_the_rows_in_danger():
    x, y, rows = blobs([600, 80])
    theirs = BorderlineSMOTE(random_state=0)
    theirs.fit_resample(x, y)
    ours = uses("borderline", rows)
    assert np.flatnonzero(ours).tolist() == theirs.in_danger_indices[1].tolist()
    assert np.ptp(ours[ours > 0]) <= 1


def test_adasyn_starts_from_each_row_as_often_as_imbalanced_learn():
    x, y, rows = blobs([600, 80])
    neighbours = NearestNeighbors(n_neighbors=6).fit(x).kneighbors(x[y == 1], return_distance=False)[:, 1:]
    strangers = (y[neighbours] == 0).sum(axis=1)
    due = strangers / strangers.sum() * 520
    assert len(ADASYN(random_state=0).fit_resample(x, y)[1]) == len(y) + np.rint(due).sum()  # it rounds row by row
    assert np.abs(uses("adasyn", rows)[y == 1] - due).max() < 1


@pytest.mark.parametrize("method", ["smote", "adasyn", "up"])
def test_cleaning_sees_the_new_rows(method):
    rows = blobs([50, 120, 300])[2].with_columns(
        kind=pl.when(pl.col("column_0") > 1).then(pl.lit("a")).otherwise(pl.lit("b"))
    )
    grown = sampkit.balance(rows, target="y", method=method)
    x = grown.select("^column.*$").to_numpy()
    points = np.column_stack([x / x.std(axis=0), grown["kind"] == "a"])
    y = grown["y"].to_numpy()
    distances = ((points[:, None] - points) ** 2).sum(axis=2) + np.diag(np.full(len(y), np.inf))
    agree = (y[np.argsort(distances, axis=1, kind="stable")[:, :3]] == y[:, None]).all(axis=1)
    assert sampkit.balance(rows, target="y", method=method, clean="enn").equals(grown.filter(agree | (y == 0)))


@pytest.mark.parametrize(
    "options", ["--method borderline --clean tomek", "--method adasyn", "--method weights --ratio 0.5"]
)
def test_the_shares_for_prior_are_printed(sk, options):
    result = sk(f"balance {ATTRITION} --target Attrition {options}")
    weights = np.array([float(row.get("weight", 1)) for row in result.rows])
    share = np.average(np.array(result.column("Attrition")) == "Yes", weights=weights)
    printed = re.search(r'"Yes", score with --prior (\S+),(\S+)', result.err).groups()
    assert list(map(float, printed)) == pytest.approx([share, 237 / 1470], rel=1e-5)


def test_what_cannot_be_done_is_refused(refused):
    refused(f"balance {DATA} --target churn --method none", "--clean")
    refused(f"balance {DATA} --target churn --method weights --clean enn", "--method none")
    table(x=[*np.linspace(0, 1, 40), *np.linspace(50, 51, 20)], y=[0] * 40 + [1] * 20)
    refused("balance in.csv --target y --method adasyn", "border", "--method smote")
    table(x=np.linspace(0, 1, 21), y=[0, 1] * 10 + [0])
    refused("balance in.csv --target y --method none --clean enn", "every row")


def test_the_prior_is_that_of_the_class_that_score_takes_as_positive(sk):
    table(y=[1] * 8 + [0] * 2)
    assert '"1", score with --prior 0.5,0.8' in sk("balance in.csv --target y").err
