"""Weak slices, the rows that a test needs, and curves against a setting, a size or time."""

import sys
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from diagnosis import SEARCHES, features, first_slice, predictions
from helpers import DATA, PREDS, ROOT
from scipy.stats import norm
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import learning_curve, validation_curve

import sampkit

RANDOM, ROWS = np.random.default_rng(0), 6000
TABLE = features(RANDOM, ROWS).select("c4", "c5", "x0", "n2", "t")
IS_WEAK = ((TABLE["c4"] == "1x") & (TABLE["c5"] == "2x")).to_numpy()
WEAK = predictions(RANDOM, TABLE, IS_WEAK, groups=2)
HARD = predictions(RANDOM, TABLE, (TABLE["c4"] == "1x").to_numpy(), groups=2)


@pytest.fixture(autouse=True)
def same_draws_in_any_order():
    RANDOM.bit_generator.state = np.random.default_rng(1).bit_generator.state


def test_the_command_writes_a_weak_pair_alone(sk):
    WEAK.drop("guess").write_csv("p.csv")
    (found,) = sk("score p.csv --truth y --prob p --worst * --metrics roc_auc,f1").rows
    assert list(found) == ["model", "slice", "n", "metric", "value", "rest", "gap", "lower", "upper"]
    assert (found["slice"], found["metric"]) == ("c4=1x & c5=2x", "roc_auc")


def test_the_figures_are_those_of_the_slice_and_of_the_rest():
    (found,) = sampkit.score(WEAK, truth="y", prob="p", worst="c*,x0,n2,t", metrics="roc_auc").frame.to_dicts()
    inside, rest = (
        metrics.roc_auc_score(rows["y"], rows["p"]) for rows in (WEAK.filter(IS_WEAK), WEAK.filter(~IS_WEAK))
    )
    assert (found["slice"], found["n"]) == ("c4=1x & c5=2x", IS_WEAK.sum())
    assert [found[name] for name in ("value", "rest", "gap")] == pytest.approx([inside, rest, inside - rest])
    assert found["lower"] < found["gap"] < found["upper"] < 0


GRADED = HARD.with_columns(
    right=(pl.col("p") > 0.5) == pl.col("y"),
    label=(pl.col("p") > 0.5).cast(int) + pl.col("n2") % 2 * 2,
    truth=pl.col("y") + pl.col("n2") % 2 * 2,
    query=pl.col("c4") + (pl.int_range(pl.len()).over("c4") // 5).cast(pl.String),
    old=pl.Series(predictions(RANDOM, TABLE, np.zeros(ROWS, bool)).select(pl.col("guess") - pl.col("y")).to_series())
    + pl.col("y"),
    cases=pl.col("n2") + 1,
)


@pytest.mark.parametrize(
    "keywords",
    [
        *(
            {"truth": "y", "prob": "p", "metrics": name}
            for name in ("recall", "mcc", "average_precision", "ks", "brier")
        ),
        *({"truth": "y", "pred": "guess", "metrics": name} for name in ("mae", "r2", "median_ae", "spearman")),
        {"truth": "truth", "pred": "label", "metrics": "f1_macro"},
        {"value": "right"},
        {"truth": "y", "prob": "p", "query": "query", "metrics": "map", "skip_empty": True},
        {"truth": "y", "prob": "p", "weight": "w", "group": "g"},
        {"truth": "y", "prob": "p", "count": "cases", "worst": "c4"},
        {"truth": "y", "pred": "guess", "baseline": "old", "metrics": "rmse"},
    ],
    ids=str,
)
def test_every_family_finds_the_weak_slice(keywords):
    report = sampkit.score(GRADED, resamples=400, require="worst_gap<=0", **{"worst": "c4,c5*,x0*", **keywords})
    assert report.frame["slice"].to_list() == ["c4=1x"] and not report.passed
    assert report["worst_gap"] == abs(report.frame["gap"][0])


def test_a_sound_model_has_no_weak_slice(sk):
    predictions(RANDOM, TABLE, np.zeros(ROWS, bool)).drop("guess").write_csv("p.csv")
    assert not sk("score p.csv --truth y --prob p --worst * --require worst_gap<=0").rows


def test_a_worse_slice_inside_a_weak_one_is_listed_first():
    errors = np.where(IS_WEAK, 0.9, np.where(TABLE["c4"] == "1x", 0.3, 0.1))
    report = sampkit.score(TABLE.with_columns(right=RANDOM.random(ROWS) > errors), value="right", worst="*")
    assert report.frame["slice"].to_list() == ["c4=1x & c5=2x", "c4=1x"]


ODD = {
    "a comma": ["a,b", "a", "b"],
    "an ampersand": ["R & D=1", "R", "D"],
    "quotes": ["'x'", "x", "y"],
    "missing": [None, "a", "b"],
    "missing number": [None, 1.5, 2.5],
    "code": [3, 1, 7],
    "float32": pl.Series([0.7, 0.1, 0.3], dtype=pl.Float32),
    "flag": [True, False, False],
    "month": [date(2024, 3, 5), date(2023, 1, 1), date(2024, 9, 9)],
}


@pytest.mark.parametrize("kind", ODD)
@pytest.mark.parametrize("source", ["frame", "file"])
def test_a_slices_words_keep_its_rows_in_where(kind, source):
    codes, other = np.arange(900) % 3, np.arange(900) // 3 % 2
    is_weak = (codes == 0) & (other == 1)
    data = pl.DataFrame({"a b": pl.Series(ODD[kind])[codes], "o": other, "right": ~is_weak & (np.arange(900) % 23 > 0)})
    data.write_csv("p.csv")
    data = data if source == "frame" else "p.csv"
    (words,) = sampkit.score(data, value="right", worst="*", resamples=200).frame["slice"]
    assert sampkit.sample(data, where=words, p=1.0, indices=True)["row"].to_list() == list(np.flatnonzero(is_weak))


def test_a_band_has_round_cuts_and_ids_and_text_are_skipped():
    amounts = RANDOM.uniform(0, 1000, ROWS)
    right = RANDOM.random(ROWS) > np.where(amounts > 800, 0.5, 0.1)
    data = pl.DataFrame(
        {"row_id": amounts, "text": [f"note {each}" for each in amounts], "amount": amounts, "right": right}
    )
    assert sampkit.score(data, value="right", worst="*").frame["slice"].to_list() == ["amount>800"]


def test_a_slice_whose_grades_are_all_zero_is_found():
    grades = np.where(IS_WEAK, 0, RANDOM.uniform(1, 5, ROWS))
    assert sampkit.score(TABLE, value=grades, worst="c4,c5").frame["slice"].to_list() == ["c4=1x & c5=2x"]


def test_copies_of_a_few_rows_are_no_evidence_under_group():
    few = predictions(RANDOM, TABLE.head(150), np.zeros(150, bool)).drop("guess", "w")
    copies = pl.concat([few] * 30)
    assert sampkit.score(copies, truth="y", prob="p", worst="c4,c5,x0").frame.height
    assert not sampkit.score(copies, truth="y", prob="p", worst="c4,c5,x0", group="g").frame.height


@pytest.mark.slow
def test_false_alarms_are_rare_in_small_tables():
    random = np.random.default_rng(5)
    assert sum(first_slice(random, SEARCHES["rmse"], False, rows=400) is not None for _ in range(30)) <= 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--worst * --metrics tp", "do not compare"),
        ("--worst * --fold region", "pools"),
        ("--require worst_gap<=0", "needs --worst"),
        ("--worst * --threshold f1", "--tune-on"),
        ("--simplest", "needs --select"),
        ("--detect 0", "difference of 0"),
    ],
)
def test_what_cannot_be_searched_or_sized_is_refused(refused, options, words):
    refused(f"score {PREDS} --truth churn --prob new {options}", words)


def test_detect_is_the_textbook_size_for_a_share_and_for_paired_labels():
    y, right, other = np.ones(20_000, int), RANDOM.random(20_000) < 0.8, RANDOM.random(20_000) < 0.8
    y[::2] = 0
    guesses = {"a": np.where(right, y, 1 - y), "b": np.where(other, y, 1 - y)}
    factor = (norm.ppf(0.975) + norm.ppf(0.8)) ** 2 / 0.01**2
    alone = sampkit.score(truth=y, pred=guesses["a"], metrics="accuracy", detect="1%")
    paired = sampkit.score(truth=y, pred=guesses, baseline="b", metrics="accuracy", detect=0.01)
    assert alone["accuracy_rows"] == pytest.approx(factor * right.var(), rel=0.02)
    assert paired["accuracy_rows"] == pytest.approx(factor * (right * 1 - other).var(), rel=0.1)
    twice = sampkit.score(
        truth=y.repeat(2), pred=guesses["a"].repeat(2), group=np.arange(40_000) // 2, metrics="accuracy", detect=0.01
    )
    assert (
        twice["accuracy_rows"] == pytest.approx(factor * right.var(), rel=0.25)
        and "groups" in twice["accuracy_rows"].note
    )


def test_a_bound_that_fails_alone_says_how_many_rows_would_settle_it():
    def gate(copies, limit):
        return sampkit.score(value=np.tile([1, 1, 1, 1, 0], copies), ci=True, require=f"mean.lower>={limit}").failures

    needed = int(gate(20, 0.75)[0].split("about ")[1].split(" rows")[0].replace(",", ""))
    assert 500 <= needed <= 750 and not gate(needed // 5, 0.75)
    assert "settle" not in gate(20, 0.85)[0]


X = RANDOM.normal(size=(300, 8))
LINEAR = pl.DataFrame(X).with_columns(y=pl.Series(X[:, 0] + RANDOM.normal(size=300)))


def test_the_validation_curve_is_scikit_learns_with_the_simplest_marked():
    folds, alphas = sampkit.cv(LINEAR), [10_000, 1000, 30, 1]
    found = folds.predict(Ridge(), target="y", grid={"alpha": alphas}, with_train=True)
    keywords = {"truth": "y", "pred": "p_*", "fold": "fold", "by": "part", "metrics": "rmse", "select": "rmse"}
    report = sampkit.score(found, simplest=True, format="html", **keywords)
    theirs = validation_curve(
        Ridge(),
        X,
        LINEAR["y"],
        param_name="alpha",
        param_range=alphas[::-1],
        cv=folds,
        scoring="neg_root_mean_squared_error",
    )
    (chart,) = report.charts
    for (name, (x, y)), expected in zip(chart.series.items(), theirs, strict=True):
        assert list(x) == alphas[::-1] and y == pytest.approx(-expected.mean(axis=1))
        assert (chart.bounds[name][0] < y).all() and (y < chart.bounds[name][1]).all()
    errors = [report["rmse", f"p_alpha={alpha}", "valid"] for alpha in alphas]
    first = next(each for each in errors if each <= float(min(errors)) + min(errors).se)
    assert report["rmse_selected", "valid"].model == first.model == "p_alpha=30" and chart.is_logarithmic
    assert chart.markers == {"part = valid": (30, first.value, "picked")}


def test_the_learning_curve_is_scikit_learns_on_the_same_subsets():
    folds, sizes = sampkit.cv(LINEAR.with_row_index("id"), folds=3, key="id"), [20, 60, 150]
    found = folds.predict(Ridge(), target="y", train_sizes=sizes, with_train=True)
    ordered = []
    for (_, valid), (_, rows) in zip(
        folds.split(), found.sort("fold", "train_size").group_by("fold", maintain_order=True)
    ):
        ordered.append((rows.filter(part="train")["id"].unique(maintain_order=True).to_numpy(), valid))
    _, *theirs = learning_curve(Ridge(), X, LINEAR["y"], train_sizes=sizes, cv=ordered, scoring="r2")
    (chart,) = sampkit.score(
        found, truth="y", pred="p", fold="fold", by="train_size,part", metrics="r2", format="html"
    ).charts
    for (x, y), expected in zip(chart.series.values(), theirs, strict=True):
        assert list(x) == sizes and y == pytest.approx(expected.mean(axis=1))
    with pytest.raises(sampkit.Error, match="several training sizes"):
        sampkit.score(found, truth="y", pred="p", fold="fold", by="part")


@pytest.mark.parametrize(
    "design", [{"strata": "churn"}, {"group": "user", "strata": "churn"}, {"time": "t"}, {"repeats": 2}], ids=str
)
def test_training_subsets_nest_and_keep_the_design(design):
    data, seen = pl.read_csv(DATA).with_row_index("t"), []

    def fit(train, valid):
        seen.append(train)
        return valid["t"].is_in(train["t"].implode())

    folds = sampkit.cv(data, folds=2, **design)
    found = folds.predict(fit, train_sizes="10%,50%,100%", with_train=True)
    assert (found["p"] == (found["part"] == "train")).all() and set(found["train_size"]) == {0.1, 0.5, 1.0}
    for place, (train, _) in enumerate(folds):
        small, half, whole = seen[place :: len(folds)]
        assert (
            whole.equals(train)
            and set(small["t"]) < set(half["t"])
            and len(half) == pytest.approx(len(train) / 2, abs=8)
        )
        if "time" in design:
            assert small.equals(train.tail(len(small)))
        elif "group" in design:
            assert half.equals(train.filter(pl.col("user").is_in(half["user"].implode())))
        elif "strata" in design:
            assert half["churn"].sum() == pytest.approx(train["churn"].sum() / 2, abs=1.5)


def test_a_program_gets_the_same_subsets(sk):
    program = f"{sys.executable} {ROOT}/fixtures/fit.py churn 1 {{train}} {{valid}}"
    sk(f"cv {DATA} -k 2 --train-sizes 50,200 --with-train --exec '{program}' -o p.csv")
    expected = sampkit.cv(DATA, folds=2).predict(
        LogisticRegression(), target="churn", features="calls", train_sizes=[50, 200], with_train=True
    )
    names = ["id", "part", "fold", "train_size"]
    assert pl.read_csv("p.csv")[names].equals(expected[names])


DAYS = [date(2023, 11, 20) + timedelta(int(day)) for day in RANDOM.permutation(np.r_[0:35, 49:70].repeat(20))]
FEED = pl.DataFrame({"day": DAYS}).with_columns(
    x=pl.lit(pl.Series(RANDOM.normal(size=len(DAYS)))) + 2 * (pl.col("day") >= date(2024, 1, 22)), y=0.5
)


def test_periods_are_lines_in_time_order_with_their_failures_marked():
    scored = sampkit.score(
        FEED, truth="y", pred="x", by="day:week", metrics="rmse", require="mae<1.3", ci=True, format="html"
    )
    checked = sampkit.check(
        FEED,
        population=FEED.filter(pl.col("day") < date(2024, 1, 1)),
        columns="x",
        by="day:week",
        require="ks<0.4",
        ci=True,
        format="html",
    )
    assert [chart.axes[1] for chart in scored.charts] == ["mae", "rmse"]
    for report, metric in ((scored, "mae"), (checked, "ks")):
        chart = report.charts[0]
        ((name, (x, y)),) = chart.series.items()
        assert list(np.diff(x)) == [7, 7, 7, 7, 21, 7, 7] and chart.ticks[4:6] == ["2023-W51", "2024-W02"]
        assert list(y) == [each.value for each in report.figures_of(metric)] and (chart.bounds[name][1] > y).all()
        assert list(chart.failures[name]) == [False] * 7 + [True] and chart.failed == "2024-W04"


def test_a_rules_figure_is_always_drawn():
    report = sampkit.score(PREDS, truth="churn", prob="new", require="ks>0.9", format="html")
    assert report.charts[0].title == "ks" and report.charts[0].failed == "new"


def test_many_models_are_ranked():
    errors = {f"m{size}": X[:, 0] * size for size in (3, 1, 7, 2, 6, 4, 5)}
    lines = repr(sampkit.score(truth=X[:, 1] * 0.01, pred=errors, metrics="rmse")).splitlines()
    assert [line.split()[0] for line in lines[2:9]] == sorted(errors)


def test_a_printed_threshold_is_short_and_gives_the_same_table():
    keywords = {"truth": X[:, 0] > 0, "prob": norm.cdf(X[:, 0] + X[:, 1]), "metrics": "tp,fp,f1"}
    tuned = sampkit.score(threshold="f1", **keywords)
    printed = repr(tuned).splitlines()[2].split()[1]
    again = sampkit.score(threshold=printed, **keywords)
    assert len(printed) <= 6 and (again["tp"].value, again["fp"].value) == (tuned["tp"].value, tuned["fp"].value)
    curve = sampkit.score(truth=keywords["truth"], prob=keywords["prob"], curve="pr")
    shown = [float(line.split()[0]) for line in repr(curve).splitlines()[3:]]
    assert [(keywords["prob"] >= each).sum() for each in shown] == list(range(1, 301))


@pytest.mark.parametrize(
    ("pred", "metric", "gap"), [("tied", "median_ae", 8), ("off", "rmse", 3), ("never", "mcc", None)]
)
def test_a_weak_slice_is_found_among_ties_without_any_spread_and_with_no_figure(pred, metric, gap):
    random = np.random.default_rng(5)
    store, y, noise = random.integers(6, size=3000), random.integers(2, size=3000), random.binomial(4, 0.5, 3000) - 2
    is_bad, is_flipped = store == 0, random.random(3000) < 0.1
    wrong = {"tied": y + noise + 9 * is_bad, "off": y + 3 * is_bad, "never": (y ^ is_flipped) * ~is_bad}
    rows = pl.DataFrame({"store": np.array(list("abcdef"))[store], "y": y, **wrong})
    report = sampkit.score(rows, truth="y", pred=pred, metrics=metric, worst="store", require="worst_gap<=0.2")
    assert not report.passed and report["worst_gap"].value == gap and report["worst_gap"].note == "store=a"
