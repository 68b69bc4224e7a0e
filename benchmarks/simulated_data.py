"""Simulated data sets. Most makers take a random generator and a number of rows last."""

from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri

import sampkit


def chances(y, noise, prevalence, auc):
    """Calibrated probabilities that have this AUC."""
    shift = 2**0.5 * ndtri(auc)
    return expit(logit(prevalence) + shift * (shift * (y - 0.5) + noise))


def two_classes(prevalence, auc, random, rows):
    y = (random.random(rows) < prevalence).astype(int)
    return pl.DataFrame({"y": y, "p": chances(y, random.normal(size=rows), prevalence, auc)})


def overconfident(random, rows):
    return two_classes(0.3, 0.8, random, rows).with_columns(pl.col("p") ** 0.6)


def useless(random, rows):
    return pl.DataFrame({"y": random.integers(2, size=rows), "p": random.random(rows)})


def two_models(aucs, likeness, random, rows):
    y, shared = random.integers(2, size=rows), random.normal(size=rows)
    noises = (likeness**0.5 * shared + (1 - likeness) ** 0.5 * random.normal(size=rows) for _ in aucs)
    return pl.DataFrame({"y": y, **{name: chances(y, noise, 0.5, auc) for name, noise, auc in zip("pq", noises, aucs)}})


def many_classes(shares, skill, random, rows):
    y = random.choice(len(shares), rows, p=shares)
    odds = shares * np.exp(skill * (skill * np.eye(len(shares))[y] + random.normal(size=(rows, len(shares)))))
    return pl.DataFrame({"y": y, **{f"p_{c}": column for c, column in enumerate((odds / odds.sum(1)[:, None]).T)}})


def numbers(skewed, random, rows):
    p, noise = random.normal(10, 2, rows), random.gamma(2, 0.7, rows) - 1.4 if skewed else random.normal(size=rows)
    return pl.DataFrame({"y": p + noise, "p": p, "q": p + random.normal(0, 0.5, rows)})


def repeated(random, rows):
    case = np.arange(rows) // 5
    return pl.DataFrame({"id": case, "y": 0.5, "p": random.normal(size=rows)[case] + random.normal(size=rows)})


def values(kind, random, rows):
    x = {
        "normal": random.normal(10, 2, rows),
        "gamma": random.gamma(2, size=rows),
        "lognormal": random.lognormal(size=rows),
    }
    return pl.DataFrame({"x": x[kind], "z": x[kind] + random.normal(10, 2, rows)})


def mostly_zero(share, random, rows):
    y = random.random(rows) < share
    return pl.DataFrame({"x": y * random.lognormal(size=rows), "y": y.astype(int)})


def grouped(size, random, rows, unequal=False):
    """Groups differ in their level and in how well the model does on them."""
    groups = rows // size
    group = np.repeat(np.arange(groups), random.geometric(1 / size, groups) if unequal else size)
    level, y = random.normal(size=groups)[group], random.integers(2, size=len(group))
    p = chances(y, 0.5 * level * (2 * y - 1) + 0.85 * random.normal(size=len(y)), 0.5, 0.85)
    return pl.DataFrame({"g": group, "x": level + random.normal(size=len(y)), "y": y, "p": p})


def copies(random, rows):
    return two_classes(0.5, 0.99, random, rows // 10).with_row_index("g")[np.arange(rows) // 10]


def in_strata(size, random, rows):
    stratum = np.arange(rows) // size
    return pl.DataFrame({"s": stratum, "x": random.normal(stratum % 2 * 5, 1 + stratum % 2)})


def series(random, rows):
    noise = random.normal(size=rows + 1)
    return pl.DataFrame({"x": noise[1:] + 0.5 * noise[:-1]})


def weighted(random, rows):
    data = two_classes(0.3, 0.9, random, rows)
    return data.with_columns(w=random.uniform(1, 3, rows) * (1 + 2 * (1 - data["y"].to_numpy())))


def light_positives(random, rows):
    """As in a sample that takes every positive, and one negative in 200."""
    return two_classes(0.2, 0.99, random, rows).with_columns(w=200 - 199 * pl.col("y"))


def counted(prevalence, auc, random, rows):
    data = two_classes(prevalence, auc, random, rows).with_columns(pl.col("p").round(1))
    return data.group_by("y", "p").len("n").sort("y", "p")


@cache
def survey_population():
    """4,000 people in 200 districts of four regions, which differ in level and spread."""
    random = np.random.default_rng(1)
    district = np.sort(np.append(np.arange(200).repeat(5), random.integers(200, size=3000)))
    region, level = np.searchsorted([100, 160, 190], district, "right"), random.normal(size=200)[district]
    x = 20 + 3 * region + 2 * level + random.gamma(4, 1 + region / 2)
    y = (random.random(4000) < expit(level - 1)).astype(int)
    p = chances(y, random.normal(size=4000), 0.3, 0.85)
    return pl.DataFrame(
        {"id": np.arange(4000), "district": district, "region": region, "size": 1 + region, "x": x, "y": y, "p": p}
    )


def graded(tries, random, rows):
    """Items differ in how hard they are."""
    chance = random.beta(2, 1, rows // tries).repeat(tries)
    return pl.DataFrame(
        {"id": np.arange(rows) // tries, "ok": random.random(rows) < chance, "grade": random.binomial(4, chance) + 1}
    )


def searches(skill, random, rows):
    relevance = random.choice(3, rows, p=[0.8, 0.15, 0.05])
    return pl.DataFrame({"q": np.arange(rows) // 10, "y": relevance, "p": skill * relevance + random.normal(size=rows)})


def forecasts(random, rows):
    data = numbers(False, random, rows).with_columns(s=np.arange(rows) % 5)
    return data.with_columns(low=pl.col("p") - 1.3, high=pl.col("p") + 1.3 + (pl.col("q") - pl.col("p")).abs())


def ordinal(random, rows):
    level = random.normal(size=rows)
    return pl.DataFrame({name: np.digitize(level + random.normal(0, 0.4, rows), [-1, 0, 1]) for name in "yp"})


def label_sets(random, rows):
    labels = {name: two_classes(share, 0.9, random, rows) for name, share in zip("abc", (0.15, 0.3, 0.5))}
    return pl.DataFrame({f"{column}_{name}": data[column] for name, data in labels.items() for column in "yp"})


def in_slices(random, rows):
    return two_classes(0.3, 0.85, random, rows).with_columns(g=np.arange(rows) % 3 == 0)


def candidates(random, rows):
    y = random.integers(2, size=rows)
    return pl.DataFrame(
        {"y": y, **{f"p{number}": chances(y, random.normal(size=rows), 0.5, 0.75) for number in range(10)}}
    )


def shared_users(random, rows):
    return grouped(20, random, rows).with_columns(half=np.arange(rows) % 2 == 0)


@cache
def flagged_population():
    """Of 100,000 rows, 2,000 are flagged. Those hold 360 positives, and the others 133."""
    row = np.arange(100_000)
    return pl.DataFrame({"p": 1 * (row < 2000), "y": 1 * ((row < 360) | (row >= 100_000 - 133))})


def labelled(random, rows):
    return sampkit.sample(
        flagged_population(), strata="p", per_stratum=200, add_weights=True, seed=int(random.integers(2**40))
    )


def guessed(shares, random, rows):
    y = random.choice(len(shares), rows, p=shares / shares.sum())
    return pl.DataFrame(
        {"y": y, "p": np.where(random.random(rows) < 0.9 - y / len(shares) / 2, y, random.permutation(y))}
    )


def several_series(random, rows):
    series = np.arange(rows) // 12
    errors = random.gamma(4, 0.25, rows)[series] * random.normal(size=rows)
    return pl.DataFrame({"s": series, "y": 0.5, "p": errors})


def in_small_strata(random, rows):
    stratum = np.repeat(np.arange(rows), np.resize([2, 3, 7], rows))[:rows]
    return pl.DataFrame({"s": stratum, "x": random.normal(stratum % 10 * 50, 1 + stratum % 2)})


def ratings(random, rows):
    return pl.DataFrame({"x": 5 - (random.random(rows) < 0.02) * random.integers(1, 5, rows)})
