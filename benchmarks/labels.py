"""What a judge's grades and a designed sample gain over labels alone.

It prints the tables of docs/labels.md, and exits with 1 if a target is missed.
"""

import os
import sys

import numpy as np
import polars as pl
from scipy.special import expit, logit
from simulated_data import chances

import sampkit

SETS = int(os.environ.get("COVERAGE_SETS", 400))
SEED = int(os.environ.get("COVERAGE_SEED", 2027))
MOST_WIDTHS = {"precision": 0.45, "f1": 0.6, "recall": 0.8}
DISTORTIONS = {
    "right": lambda p: p,
    "too sure": lambda p: expit(3 * logit(p)),
    "too unsure": lambda p: expit(logit(p) / 3),
}


def judged(random, passed_more_often=1):
    """10,000 synthetic items, on 91% of which the judge agrees with the truth; and 300 of them."""
    human = random.random(10_000) < 0.6
    items = pl.DataFrame({"human": human * 1, "judge": (human ^ (random.random(10_000) < 0.09)) * 1})
    weights = np.where(items["judge"], passed_more_often, 1.0)
    return items, items[random.choice(10_000, 300, replace=False, p=weights / weights.sum())]


def rare_positives(random, rows=100_000):
    y = (random.random(rows) < 0.02) * 1
    return pl.DataFrame({"y": y, "p": chances(y, random.normal(size=rows), 0.02, 0.97)})


def summary(estimates, truths):
    """The coverage, and the mean width. A figure with no interval misses."""
    bounds = np.array([(each.lower, each.upper) for each in estimates], float)
    return np.mean((bounds[:, 0] <= truths) & (truths <= bounds[:, 1])), np.nanmean(np.diff(bounds))


def with_a_judge(random):
    print("| Labelled | Coverage alone | With the judge | Width alone | With the judge |\n|---|--:|--:|--:|--:|")
    for name, bias in {"At random": 1, "Passed items 3 times as often": 3}.items():
        alone, helped, truths = [], [], []
        for seed in range(SETS):
            items, labelled = judged(random, bias)
            keywords = {"value": "human", "ci": True, "seed": seed}
            alone.append(sampkit.score(labelled, **keywords)["mean"])
            helped.append(sampkit.score(labelled, population=items, match="judge", **keywords)["mean"])
            truths.append(items["human"].mean())
        (covered, width), (ours, our_width) = summary(alone, truths), summary(helped, truths)
        print(f"| {name} | {covered:.0%} | {ours:.0%} | {width:.3f} | {our_width:.3f} |", flush=True)
        yield ours >= 0.92 and (bias > 1 or our_width <= 0.65 * width)


def with_a_design(random):
    print("\n| Probabilities | Metric | Coverage | Width | Over a random sample's |\n|---|---|--:|--:|--:|")
    for name, distorted in DISTORTIONS.items():
        rows = rare_positives(random)
        rows = rows.with_columns(p=distorted(rows["p"].to_numpy()))
        keywords = {"truth": "y", "prob": "p", "metrics": list(MOST_WIDTHS)}
        truth, designed, plain = sampkit.score(rows, **keywords), [], []
        for seed in range(SETS):
            chosen = sampkit.sample(rows, n=1000, estimate=list(MOST_WIDTHS), prob="p", seed=seed)
            designed.append(sampkit.score(chosen, weight="weight", ci=True, seed=seed, **keywords))
            plain.append(sampkit.score(sampkit.sample(rows, n=1000, seed=seed), ci=True, seed=seed, **keywords))
        for metric, most in MOST_WIDTHS.items():
            (covered, width), (_, theirs) = (
                summary([each[metric] for each in found], truth[metric].value) for found in (designed, plain)
            )
            print(f"| {name} | {metric} | {covered:.0%} | {width:.3f} | {width / theirs:.2f} |", flush=True)
            yield covered >= 0.92 and (name != "right" or width <= most * theirs)


if __name__ == "__main__":
    generator = np.random.default_rng(SEED)
    sys.exit(0 if all([*with_a_judge(generator), *with_a_design(generator)]) else 1)
