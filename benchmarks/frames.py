"""Calls on pandas and Polars frames beside their peers: python frames.py [WORD...] runs the matching calls."""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np
import polars as pl
import polars_ds as pds
import tables
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from inputs import SEED
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.model_selection import GroupShuffleSplit, StratifiedKFold, learning_curve, train_test_split
from sklearn.naive_bayes import GaussianNB

import sampkit

ROWS, RUNS = int(os.environ.get("BENCH_ROWS", 10_000_000)) // 10, int(os.environ.get("BENCH_RUNS", 3))
SMALL_ROWS = 1000
_PLACES = pl.int_range(pl.len()).shuffle(0)
_IN_A_FIFTH = pl.len() // 5 > _PLACES
_ERROR = pl.col("forecast") - pl.col("amount")


class Call(NamedTuple):
    name: str
    ours: Callable
    on_pandas: Callable  # The peers use pandas, scikit-learn, SciPy and imbalanced-learn here.
    on_polars: Callable  # They use Polars and polars-ds here, where those can do the job.
    columns: tuple[str, ...] = ()


def _parted(table, is_test):
    marks = table.select(is_test).to_series()
    return table.filter(~marks), table.filter(marks)


def _masked(table, is_test):
    return table[~is_test], table[is_test]


def _by_hash(table):
    from pandas.util import hash_array

    return _masked(table, hash_array(table["id"].to_numpy(), categorize=False) % 5 == 0)


def _by_group(table):
    return [table.iloc[rows] for rows in next(GroupShuffleSplit(1).split(table, groups=table["user"].factorize()[0]))]


def _halves(table):
    return table[: len(table) // 2], table[len(table) // 2 :]


def _folds(table):
    return list(StratifiedKFold(shuffle=True).split(table, table["y"]))


def _folds_in_polars(table):
    fold = table.select((_PLACES % 5).over("y")).to_series()
    return [((fold != each).arg_true(), (fold == each).arg_true()) for each in range(5)]


def _smote(table):
    return SMOTE(random_state=0).fit_resample(table[["amount", "forecast", "p"]].to_numpy(), table["y"].to_numpy())


def _scores(table):
    y, p = table["y"].to_numpy(), table["p"].to_numpy()
    figures = (metrics.roc_auc_score, metrics.average_precision_score, metrics.log_loss)
    return [figure(y, p) for figure in figures], metrics.confusion_matrix(y, p >= 0.5)


def _scores_in_polars(table):
    y = pl.col("y").cast(pl.UInt32)
    return table.select(pds.query_binary_metrics(y, "p").alias("all"), loss=pds.query_log_loss(y, "p"))


def _errors(table):
    figures = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    return [figure(table["amount"], table["forecast"]) for figure in figures]


def _lift(table):
    ranked = table["y"].to_numpy()[np.argsort(-table["p"].to_numpy())]
    return [part.mean() / ranked.mean() for part in np.array_split(ranked, 10)]


def _drift(table):
    first, second = _halves(table)
    return [ks_2samp(first[name].to_numpy(), second[name].to_numpy(), method="asymp") for name in ("amount", "p")]


def _undersampled(table):
    return RandomUnderSampler().fit_resample(table[_FEATURES].to_numpy(), table["y"].to_numpy())


def _scored(scorer, table):
    return scorer(_MODEL, table[_FEATURES].to_numpy(), table["y"].to_numpy())


def _our_learning_curve(table):
    rows = sampkit.cv(table, folds=3).predict(GaussianNB(), target="y", features=["amount"], train_sizes=_SIZES)
    return sampkit.score(rows, truth="y", prob="p", by="train_size", fold="fold", metrics="roc_auc")


def _learning_curve(table):
    x, y = table[["amount"]].to_numpy(), table["y"].to_numpy()
    return learning_curve(GaussianNB(), x, y, train_sizes=_SIZES, cv=3, scoring="roc_auc")


_FEATURES, _SIZES = ["amount", "forecast", "p"], [0.1, 0.3, 1.0]
_MODEL = GaussianNB().fit(*(tables.events(1000)[names].to_numpy() for names in (_FEATURES, "y")))
_BY_SCIKIT_LEARN = partial(_scored, metrics.get_scorer("roc_auc"))
_NUMBERS = ("amount", "forecast", "p", "y")
# fmt: off
CALLS = [
    Call("`sample(p=)`", lambda t: sampkit.sample(t, p=0.1), lambda t: t.sample(frac=0.1),
         lambda t: t.sample(fraction=0.1)),
    Call("`sample(strata=)`", lambda t: sampkit.sample(t, p=0.1, strata="kind"),
         lambda t: t.groupby("kind").sample(frac=0.1), lambda t: t.filter((pl.len() // 10 > _PLACES).over("kind"))),
    Call("`sample(where=)`", lambda t: sampkit.sample(t, p=0.1, where="amount>20"),
         lambda t: t[t["amount"] > 20].sample(frac=0.1),
         lambda t: t.filter(pl.col("amount") > 20).sample(fraction=0.1)),
    Call("`split()`", sampkit.split, lambda t: train_test_split(t, test_size=0.2), lambda t: _parted(t, _IN_A_FIFTH)),
    Call("`split(strata=)`", lambda t: sampkit.split(t, strata="y"),
         lambda t: train_test_split(t, test_size=0.2, stratify=t["y"]), lambda t: _parted(t, _IN_A_FIFTH.over("y"))),
    Call("`split(key=)`", lambda t: sampkit.split(t, key="id"), _by_hash,
         lambda t: _parted(t, pl.col("id").hash() % 5 == 0)),
    Call("`split(group=)`", lambda t: sampkit.split(t, group="user"), _by_group,
         lambda t: _parted(t, pl.col("user").is_in(pl.col("user").unique().sample(fraction=0.2).implode()))),
    Call("`split(time=)`", lambda t: sampkit.split(t, time="ts"), lambda t: _masked(t, t["ts"] > t["ts"].quantile(0.8)),
         lambda t: _parted(t, pl.col("ts") > pl.col("ts").quantile(0.8))),
    Call("`cv(strata=)`", lambda t: list(sampkit.cv(t, strata="y").split(t)), _folds, _folds_in_polars),
    Call("`bootstrap()`", lambda t: [each.train for each in sampkit.bootstrap(t)],
         lambda t: t.sample(frac=1, replace=True), lambda t: t.sample(fraction=1, with_replacement=True)),
    Call("`balance()`", lambda t: sampkit.balance(t, target="y"),
         lambda t: RandomUnderSampler().fit_resample(t, t["y"]), lambda t: t.filter(_PLACES.over("y") < pl.sum("y")),
         _NUMBERS),
    Call("`balance(method='smote')`", lambda t: sampkit.balance(t, target="y", method="smote"), _smote, _smote,
         _NUMBERS),
    Call("`score(prob=)`", lambda t: sampkit.score(t, truth="y", prob="p"), _scores, _scores_in_polars),
    Call("`score(pred=)`, regression", lambda t: sampkit.score(t, truth="amount", pred="forecast"), _errors,
         lambda t: t.select(mse=(_ERROR**2).mean(), mae=_ERROR.abs().mean(), variance=pl.var("amount"))),
    Call("`score(pred=)`, 20 classes", lambda t: sampkit.score(t, truth="kind", pred="guess"),
         lambda t: t.groupby(["kind", "guess"]).size().unstack(), lambda t: t.group_by("kind", "guess").len()),
    Call("`score(by=)`", lambda t: sampkit.score(t, truth="y", prob="p", by="kind", metrics="roc_auc"),
         lambda t: t.groupby("kind")[["y", "p"]].apply(lambda rows: metrics.roc_auc_score(rows["y"], rows["p"])),
         lambda t: t.group_by("kind").agg(pds.query_roc_auc(pl.col("y").cast(pl.UInt32), "p"))),
    Call("`lift()`", lambda t: sampkit.lift(t, truth="y", prob="p"), _lift, _lift),
    Call("`check()` of two parts", lambda t: sampkit.check(*_halves(t)), lambda t: _halves(t)[1].merge(_halves(t)[0]),
         lambda t: _halves(t)[1].join(_halves(t)[0], on=t.columns, how="semi")),
    Call("`check(population=)`",
         lambda t: sampkit.check(_halves(t)[0], population=_halves(t)[1], columns=["amount", "p"]), _drift, _drift),
    Call("`Splitter`", lambda t: list(sampkit.Splitter(strata=True).split(t, t["y"])), _folds, _folds_in_polars,
         _NUMBERS),
    Call("`Sampler`", lambda t: sampkit.Sampler().fit_resample(t[_FEATURES], t["y"]), _undersampled, _undersampled,
         _NUMBERS),
    Call("`scorer()`", partial(_scored, sampkit.scorer("roc_auc")), _BY_SCIKIT_LEARN, _BY_SCIKIT_LEARN, _NUMBERS),
    Call("`predict(train_sizes=)`", _our_learning_curve, _learning_curve, _learning_curve, ("amount", "y")),
]
# fmt: on


def in_turn(ours: Callable, theirs: Callable, table, runs: int) -> list[float]:
    """The median milliseconds of each, after one call that imports what it needs."""

    def timed(call: Callable) -> float:
        started = time.perf_counter()
        call(table)
        return 1000 * (time.perf_counter() - started)

    return [median(side[1:]) for side in zip(*[(timed(ours), timed(theirs)) for _ in range(runs + 1)])]


def main(words: list[str]) -> None:
    if not (calls := [call for call in CALLS if all(word in call.name for word in words)]):
        return
    print("\n| Call | pandas | Its peer | Ratio | Small | Polars | Its peer | Ratio | Small |\n|---|" + "--:|" * 8)
    large, small, ratios = tables.events(ROWS, SEED), tables.events(SMALL_ROWS, SEED), ([], [])
    for call in calls:
        cells, frames = [], [table.select(call.columns or table.columns) for table in (large, small)]
        sides = [(call.on_pandas, [frame.to_pandas() for frame in frames]), (call.on_polars, frames)]
        for found, (peer, (many, few)) in zip(ratios, sides):
            (ours, theirs), (ours_few, theirs_few) = (
                in_turn(call.ours, peer, many, RUNS),
                in_turn(call.ours, peer, few, 15),
            )
            found.append(ours / theirs)
            cells += [f"{ours:,.0f} ms", f"{theirs:,.0f} ms", f"{found[-1]:.2f}", f"{ours_few - theirs_few:+.1f} ms"]
        print(f"| {call.name} | {' | '.join(cells)} |", flush=True)
    print(f"| Geometric mean | | | {geometric_mean(ratios[0]):.2f} | | | | {geometric_mean(ratios[1]):.2f} | |")


if __name__ == "__main__":
    main(sys.argv[1:])
