"""How often `worst` finds a slice, where there is none and where there is one; and the power that `detect` gives.

It prints the tables of docs/diagnosis.md, and exits with 1 if a target is missed.
"""

import os
import sys

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, ndtri

import sampkit

SETS = int(os.environ.get("COVERAGE_SETS", 300))
SEED = int(os.environ.get("COVERAGE_SEED", 2027))


def features(random, rows):
    """Twenty columns: labels of 2 to 30 values, numbers, codes and a time."""
    columns = {
        f"c{k}": pl.Series(random.integers(k, size=rows)).cast(pl.String) + "x" for k in (2, 3, 4, 5, 6, 8, 12, 30)
    }
    columns |= {f"x{k}": random.lognormal(k / 3, 1, rows) for k in range(8)}
    columns |= {f"n{k}": random.poisson(k, rows) for k in (1, 2, 4)}
    return pl.DataFrame(columns).with_columns(t=pl.Series(random.integers(19_000, 19_700, rows)).cast(pl.Date))


def predictions(random, table, is_weak, groups=1):
    """Weak rows have three times the error. Rows of one group share a part of their luck."""
    rows = len(table)
    group = np.arange(rows) // groups
    noise = (random.normal(size=rows)[group] + random.normal(size=rows)) / 2**0.5
    y, factor = (random.random(rows) < 0.3) * 1, np.where(is_weak, 3, 1)
    margin = noise - ndtri(0.1 * factor)
    return table.with_columns(
        y=y, p=expit((2 * y - 1) * margin), guess=y + noise * factor, g=group, w=random.lognormal(0, 0.7, rows)
    )


SEARCHES = {
    "accuracy": {"prob": "p", "metrics": "accuracy"},
    "roc_auc": {"prob": "p", "metrics": "roc_auc"},
    "rmse": {"pred": "guess", "metrics": "rmse"},
    "log_loss, weighted": {"prob": "p", "metrics": "log_loss", "weight": "w"},
    "accuracy, 2,000 groups": {"prob": "p", "metrics": "accuracy", "group": "g"},
}


def first_slice(random, keywords, is_planted, rows=10_000):
    """Its overlap with the planted pair, or None if nothing is found."""
    table = features(random, rows)
    if "group" in keywords:
        table = table.with_columns(pl.col("c4", "c5", "c30", "x0", "x1", "t").gather(np.arange(rows) // 5))
    is_weak = ((table["c4"] == "1x") & (table["c5"] == "2x")).to_numpy()
    table = predictions(random, table, is_weak & is_planted, 5 if "group" in keywords else 1)
    found = sampkit.score(table, truth="y", worst="c*,x*,n*,t", seed=int(random.integers(2**40)), **keywords).frame
    if not found.height:
        return None
    chosen = sampkit.sample(table, where=found["slice"][0], p=1.0, indices=True)["row"].to_numpy()
    shared = is_weak[chosen].sum()
    return shared / (len(chosen) + is_weak.sum() - shared)


def two_models(random, rows, metric, better):
    """The first model beats the second by `better` in this metric."""
    y = (random.random(rows) < 0.3) * 1
    shared, own = random.normal(size=rows), random.normal(size=(2, rows))
    noises = (shared + own) / 2**0.5
    if metric == "rmse":
        return {"truth": y + 0.5, "pred": {"a": y + 0.5 + noises[0], "b": y + 0.5 + noises[1] * (1 + better)}}
    shifts = ndtri([0.8 + better, 0.8]) * (1 if metric == "accuracy" else 2**-0.5)
    return {
        "truth": y,
        "prob": {name: ndtr((2 * y - 1) * shift + noise) for name, shift, noise in zip("ab", shifts, noises)},
    }


def power(random, metric, better, pilot=2000):
    """Each test has the size that a pilot of its own called for."""
    sizes, found = [], 0
    for seed in range(SETS):
        options = {"baseline": "b", "metrics": metric, "resamples": 500, "seed": seed}
        needed = sampkit.score(**two_models(random, pilot, metric, better), detect=better, **options)[f"{metric}_rows"]
        sizes.append(int(needed.value))
        difference = sampkit.score(**two_models(random, sizes[-1], metric, better), ci=True, **options)[
            f"{metric}_diff"
        ]
        found += difference.lower > 0 or difference.upper < 0
    return np.median(sizes), found / SETS


def main():
    random, are_met = np.random.default_rng(SEED), []
    print("| Metric | False alarms | The planted pair is first | A slice is found |\n|---|--:|--:|--:|")
    for name, keywords in SEARCHES.items():
        alarms = np.mean([first_slice(random, keywords, False) is not None for _ in range(SETS)])
        overlaps = [first_slice(random, keywords, True) for _ in range(SETS // 3)]
        first, found = np.mean([(each or 0) > 0.95 for each in overlaps]), np.mean([bool(each) for each in overlaps])
        print(f"| {name} | {alarms:.1%} | {first:.0%} | {found:.0%} |", flush=True)
        are_met.append(alarms <= 0.07 and (first >= 0.9 or "group" in keywords))
    print("\n| Metric | Difference | Rows | Power |\n|---|--:|--:|--:|")
    for metric, better in [(metric, better) for metric in ("accuracy", "roc_auc", "rmse") for better in (0.02, 0.06)]:
        rows, found = power(random, metric, better)
        print(f"| {metric} | {better} | {rows:,.0f} | {found:.0%} |", flush=True)
        are_met.append(0.72 <= found <= 0.88)
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
