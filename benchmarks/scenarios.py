"""The simulated data on which intervals are tested. Each scenario makes a data set, and knows its true figures."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri

import sampkit

LARGE = 2_000_000  # rows that stand for an endless population
TOTALS = ("tp", "sum:x")  # they grow with the rows
OF_SCORES = (
    "accuracy balanced_accuracy precision recall f1 mcc tp roc_auc average_precision ks gain@10% log_loss brier ece"
)
OF_PAIRS = "accuracy f1 roc_auc average_precision log_loss"
OF_CLASSES = "accuracy balanced_accuracy f1_macro precision_macro kappa recall roc_auc_macro log_loss"
OF_NUMBERS = "rmse mae r2 mean_error median_ae"
OF_VALUES = "mean:x sum:x median:x q0.9:x q0.99:x sd:x ratio:x/z corr:x,z"
OF_FORECASTS = "wape smape pinball@0.9 mase coverage width pearson spearman"
OF_QUERIES = "ndcg@5 map mrr precision@3 recall@3 hit@3"
OF_LABEL_SETS = (
    "accuracy hamming_loss recall precision_macro recall_macro f1_macro precision_micro recall_micro f1_micro"
)
OF_LABEL_SETS += " roc_auc_macro roc_auc_micro average_precision_macro average_precision_micro"
OF_RISKS = "calibration_slope calibration_intercept oe_ratio selection_rate recall@fpr=10%"
OF_SURVEYS = "mean:x sum:x median:x share:y=1"


@dataclass(frozen=True)
class Scenario:
    name: str
    make: Callable  # from a random generator and a number of rows
    rows: int
    measure: Callable  # from the data and keywords for intervals
    known: dict = field(default_factory=dict)  # true values that need no population
    population: Callable | None = None  # a finite one
    threshold: float | None = None  # With one, the figures are compared with those of standards.py.
    gates: dict = field(default_factory=dict)  # Power is measured against these limits.
    are_equal: bool = False  # So every difference is 0.
    excepted: tuple = ()  # These figures have very heavy tails, or rest on a kind of row that many samples lack.

    def truths(self):
        if self.are_equal and self.known:
            return self.known
        data = self.population() if self.population else self.make(np.random.default_rng(0), LARGE)
        scale = 1 if self.population else self.rows / LARGE
        found = self.measure(data, None)
        return {
            key(each): each.value * (scale if each.metric in TOTALS else 1) for each in found if each.value is not None
        } | self.known


def key(estimate):
    return estimate.metric + (f"[{estimate.label}]" if estimate.label else "")


def scored(metrics, design=None, truth="y", models=(), **keywords):
    def measure(data, interval):
        asked = {"ci": True, **interval, **(design or {})} if interval else {}
        report = sampkit.score(data, truth=truth, metrics=metrics.split(), **keywords, **asked)
        has_difference = "baseline" in keywords
        return [each for each in report if each.model in models or each.metric.endswith("_diff") == has_difference]

    return measure


def estimated(statistics, **design):
    def measure(data, interval):
        asked = {**interval, **design} if interval else {"resamples": 2}
        return list(sampkit.bootstrap(data, stat=statistics.split(), **asked))

    return measure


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


def survey(name, **design):
    def make(random, rows):
        return sampkit.sample(survey_population(), add_weights=True, seed=int(random.integers(2**40)), **design)

    def measure(data, interval):
        weight = {"weight": "weight"} if interval else {}
        of_model = scored("accuracy roc_auc", weight, prob="p")(data, interval)
        return [*estimated(OF_SURVEYS, **weight)(data, interval), *of_model]

    return Scenario(f"Sample: {name}", make, 0, measure, population=survey_population)


def cross_validated(name, **design):
    """Two learners, each of which fits a line to its own three features. Both sets are equally good."""

    def make(random, rows):
        y = random.integers(2, size=rows)
        features = np.column_stack([np.ones(rows), random.normal(0.6 * y[:, None], 1, (rows, 6))])
        folds = sampkit.cv(pl.DataFrame({"y": y, "t": np.arange(rows)}), seed=int(random.integers(2**40)), **design)

        def fit(train, valid):
            train, valid = train["t"].to_numpy(), valid["t"].to_numpy()
            own = {"p": features[:, :4], "q": features[:, [0, 4, 5, 6]]}
            return {k: (x[valid] @ np.linalg.lstsq(x[train], y[train])[0]).clip(0, 1) for k, x in own.items()}

        return folds.predict(fit)

    measure = scored("accuracy roc_auc brier", prob="p", baseline="q", fold="fold")
    known = {f"{metric}_diff": 0 for metric in ("accuracy", "roc_auc", "brier")}
    return Scenario(f"Equal models: {name}", make, 200, measure, known, are_equal=True)


def drift(rows, shift):
    def make(random, count):
        tables = ((max(count, 2000), 0), (count, shift))
        return [
            pl.DataFrame(
                {"x": (x := random.normal(mean, 1, n)), "label": np.array(list("abcde"))[np.digitize(x, [-1, 0, 1, 2])]}
            )
            for n, mean in tables
        ]

    def measure(data, interval):
        asked = {"ci": True, **interval} if interval else {}
        found = sampkit.check(data[1], population=data[0], columns=["x", "label"], **asked)
        return [each for each in found if each.metric in ("ks", "tvd", "psi")]

    known = {} if shift else dict.fromkeys(["ks[x]", "psi[x]", "tvd[label]", "psi[label]"], 0)
    return Scenario(
        f"Drift: {f'shift of {shift} sd' if shift else 'none'}, {rows:,} rows",
        make,
        rows,
        measure,
        known,
        are_equal=not shift,
    )


def grouped_drift(count):
    def make(random, rows):
        tables = [grouped(20, random, 20 * each) for each in (100, count)]
        return [each.with_columns(label=pl.col("x").clip(-2, 2).round().cast(pl.String) + "s") for each in tables]

    def measure(data, interval):
        found = sampkit.check(data[1], population=data[0], columns=["x", "label"], group="g", ci=True, **interval)
        return [each for each in found if each.metric in ("ks", "tvd", "psi")]

    known = dict.fromkeys(["ks[x]", "psi[x]", "tvd[label]", "psi[label]"], 0)
    return Scenario(f"Drift: none, {count} groups of 20 rows", make, 0, measure, known, are_equal=True)


def scores(rows, prevalence, auc, **more):
    name, measure = (
        f"Scores: {rows:,} rows, {rows * prevalence:,.0f} positive, AUC {auc}",
        scored(OF_SCORES, prob="p", threshold=prevalence),
    )
    return Scenario(name, partial(two_classes, prevalence, auc), rows, measure, known={"ece": 0}, **more)


def pair(name, rows, aucs, likeness, **more):
    equal = aucs[0] == aucs[1]
    known = {f"{metric}_diff": 0 for metric in OF_PAIRS.split()} if equal else {}
    measure = scored(OF_PAIRS, prob="p", baseline="q")
    return Scenario(
        f"{'Equal' if equal else 'Unequal'} models: {name}",
        partial(two_models, aucs, likeness),
        rows,
        measure,
        known,
        are_equal=equal,
        **more,
    )


def groups(count, size=20, **more):
    def measure(data, interval):
        of_model = scored("accuracy f1 roc_auc log_loss", {"group": "g"}, prob="p")(data, interval)
        return [*estimated("mean:x median:x q0.9:x", group="g")(data, interval), *of_model]

    name = f"Groups: {count} of {'unequal size' if more else f'{size} rows'}"
    return Scenario(name, partial(grouped, size, **more), count * size, measure)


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


def gaps(data, interval):
    found = scored("recall selection_rate roc_auc", prob="p", by="g", reference=True)(data, interval)
    return [each for each in found if each.metric.endswith("_gap")]


def candidates(random, rows):
    y = random.integers(2, size=rows)
    return pl.DataFrame(
        {"y": y, **{f"p{number}": chances(y, random.normal(size=rows), 0.5, 0.75) for number in range(10)}}
    )


def winner(data, interval):
    return scored("roc_auc", prob="p*", select="roc_auc")(data, interval)[-1:]


def in_top(data, interval):
    """The truth is that of the same share of the population."""
    top = len(data) // 10
    found = scored(f"precision@{top} recall@{top}", prob="p")(data, interval)
    return [replace(each, metric=each.metric.replace(str(top), "K")) for each in found]


def shared_users(random, rows):
    return grouped(20, random, rows).with_columns(half=np.arange(rows) % 2 == 0)


def gaps_of_users(data, interval):
    found = scored("accuracy roc_auc brier", {"group": "g"}, prob="p", by="half", reference=True)(data, interval)
    return [each for each in found if each.metric.endswith("_gap")]


def screened(name, positives, aucs, gates, likeness=0.0, disguised=0.0, blind=0.0, **more):
    """A tenth of the rows are positive. Both models take the `disguised` for negatives, and the first the `blind`."""

    def make(random, rows):
        y, shared, kind = (random.random(rows) < 0.1) * 1, random.normal(size=rows), random.random(rows)
        looks = (y * (kind >= disguised + blind), y * (kind >= disguised))
        noises = (likeness**0.5 * shared + (1 - likeness) ** 0.5 * random.normal(size=rows) for _ in aucs)
        p, q = (chances(look, noise, 0.1, auc) for look, noise, auc in zip(looks, noises, aucs))
        return pl.DataFrame({"y": y, "p": p, "q": q, "g": np.arange(rows), "s": 0, "w": 1.0})

    metrics = " ".join(figure.removesuffix("_diff") for figure in gates)
    measure = scored(metrics, prob="p", **({"baseline": "q"} if likeness else {}))
    return Scenario(f"Screening: {name}", make, 10 * positives, measure, threshold=0.1, gates=gates, **more)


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


def of_series(data, interval):
    count = data["s"].max() + 1
    history = pl.DataFrame({"s": np.arange(count).repeat(2), "t": [0, 1] * count, "y": [0, 1] * count})
    return scored("mase", pred="p", history=history, series="s", time="t")(data, interval)


def in_small_strata(random, rows):
    stratum = np.repeat(np.arange(rows), np.resize([2, 3, 7], rows))[:rows]
    return pl.DataFrame({"s": stratum, "x": random.normal(stratum % 10 * 50, 1 + stratum % 2)})


def ratings(random, rows):
    return pl.DataFrame({"x": 5 - (random.random(rows) < 0.02) * random.integers(1, 5, rows)})


HISTORY = pl.DataFrame({"s": np.arange(20) % 5, "t": np.arange(20) // 5, "y": np.arange(20.0) ** 1.5})
of_forecasts = scored(OF_FORECASTS, pred="p", lower="low", upper="high", history=HISTORY, series="s", time="t")
of_queries, of_label_sets = scored(OF_QUERIES, prob="p", query="q"), scored(OF_LABEL_SETS, truth="y_{}", probs="p_{}")
of_classes, of_numbers = scored(OF_CLASSES, probs="p_{}"), scored(OF_NUMBERS, pred="p")
# fmt: off
SCENARIOS = [
    scores(20, 0.5, 0.9), scores(100, 0.1, 0.8), scores(200, 0.1, 0.95), scores(100, 0.5, 0.995),
    scores(5000, 0.002, 0.9), scores(400, 0.5, 0.8), scores(1000, 0.2, 0.85),
    scores(5000, 0.5, 0.8),
    Scenario("Scores: miscalibrated, 700 rows", overconfident, 700, scored("ece", prob="p")),
    Scenario("Scores: useless, 100 rows", useless, 100, scored("ks roc_auc", prob="p"), known={"ks": 0}),
    Scenario("Scores: weighted, 100 rows", weighted, 100, scored("accuracy recall f1 roc_auc", prob="p", weight="w")),
    Scenario("Scores: weighted, 20 light positives", light_positives, 100,
             scored("recall balanced_accuracy roc_auc", prob="p", weight="w", threshold=0.2)),
    *(Scenario(f"Scores: counts of {n:,} cases, 20 positive", partial(counted, 20 / n, auc), n,
               scored("recall f1 roc_auc brier", prob="p", count="n")) for n, auc in ((200, 0.9), (5000, 0.99))),
    pair("100 rows, 2% discordant", 100, (0.9, 0.9), 0.997),
    pair("400 rows", 400, (0.8, 0.8), 0.6),
    pair("5,000 rows", 5000, (0.8, 0.8), 0.9), pair("60 rows", 60, (0.97, 0.85), 0.5),
    Scenario("Three classes: 200 rows, 10 in one", partial(many_classes, [0.6, 0.35, 0.05], 2.5), 200, of_classes),
    Scenario("Four classes: 1,000 rows", partial(many_classes, [0.25] * 4, 1.5), 1000, of_classes),
    *(Scenario(f"Regression: {n:,} rows", partial(numbers, False), n, of_numbers)
      for n in (10, 50, 400, 5000)),
    *(Scenario(f"Regression: skewed errors, {n} rows", partial(numbers, True), n, of_numbers) for n in (20, 50, 400)),
    Scenario("Unequal models: regression, 50 rows", partial(numbers, False), 50,
             scored("rmse mae median_ae", pred="q", baseline="p")),
    Scenario("Bias and variance: 50 cases", repeated, 250, scored("mse", pred="p", decompose="id")),
    *(Scenario(f"Values: normal, {n:,}", partial(values, "normal"), n, estimated(OF_VALUES)) for n in (10, 100, 5000)),
    *(Scenario(f"Values: {kind}, {n:,}", partial(values, kind), n, estimated(OF_VALUES),
               excepted=("sd:x", "corr:x,z") if kind == "lognormal" else ())
      for kind, n in (("gamma", 50), ("lognormal", 20), ("lognormal", 50), ("lognormal", 1000))),
    *(Scenario(f"Values: {100 - n} zeros in 100", partial(mostly_zero, n / 100), 100, estimated("sum:x share:y=1"))
      for n in (2, 12)),
    Scenario("Strata: 4 of 5 rows", partial(in_strata, 5), 20, estimated("mean:x median:x", strata="s")),
    Scenario("Strata: 50 of 2 rows", partial(in_strata, 2), 100, estimated("mean:x sum:x", strata="s")),
    Scenario("Series: 400 rows in blocks of 20", series, 400, estimated("mean:x median:x", block=20)),
    groups(4), groups(10), groups(50), groups(250),
    groups(10, unequal=True), groups(50, unequal=True),
    Scenario("Groups: 30 rows, each 10 times", copies, 300,
             scored("recall accuracy roc_auc", {"group": "g"}, prob="p")),
    survey("half of the rows", p=0.5), survey("stratified", n=120, strata="region", allocation="equal"),
    survey("60 clusters", n=60, cluster="district"),
    survey("two stages, 120 clusters", n=120, cluster="district", per_cluster=4),
    survey("Bernoulli, 5%", p=0.05, method="bernoulli"), survey("keyed, 30% of 200 keys", p=0.3, key="district"),
    survey("weighted, with replacement", n=200, weight="size", replace=True),
    survey("PPS", n=200, method="pps", weight="x"), survey("PPS, 80 clusters", n=80, method="pps", weight="size",
                                                           cluster="district", per_cluster=4),
    survey("PPS, some certain", n=2400, method="pps", weight="size"),
    cross_validated("5 folds"), cross_validated("10 x 5 folds", repeats=10),
    cross_validated("20 holdouts", method="shuffle", folds=20), cross_validated("time folds", time="t", folds=4),
    *(Scenario(f"Items: {n} with 5 tries", partial(graded, 5), 5 * n,
               scored("mean pass@1 pass@3", truth=None, value="ok", on="id")) for n in (20, 400)),
    Scenario("Items: 50 grades from 1 to 5", partial(graded, 1), 50, scored("mean", truth=None, value="grade")),
    *(Scenario(f"Ranking: {n} queries", partial(searches, skill), 10 * n, of_queries)
      for n, skill in ((20, 2), (400, 1))),
    *(Scenario(f"Forecasts: {n:,} rows", forecasts, n, of_forecasts) for n in (50, 5000)),
    *(Scenario(f"Ordinal: {n} rows", ordinal, n, scored("kappa_linear kappa_quadratic", pred="p")) for n in (40, 500)),
    *(Scenario(f"Several labels: {n} rows", label_sets, n, of_label_sets) for n in (70, 600)),
    *(Scenario(f"Risks: {n:,} rows, {n // 5:,} positive", partial(two_classes, 0.2, 0.8), n, scored(OF_RISKS, prob="p"))
      for n in (100, 2000)),
    Scenario("Risks: the top 50 of 500 rows", partial(two_classes, 0.2, 0.8), 500, in_top),
    Scenario("Gaps: 50 rows against 100", in_slices, 150, gaps,
             {f"{name}_gap": 0 for name in ("recall", "selection_rate", "roc_auc")}, are_equal=True),
    Scenario("Gaps: the same 40 users in both slices", shared_users, 800, gaps_of_users,
             {f"{name}_gap": 0 for name in ("accuracy", "roc_auc", "brier")}, are_equal=True),
    Scenario("Winner: of 10 equal models, 100 rows", candidates, 100, winner, {"roc_auc_selected": 0.75},
             are_equal=True),
    screened("AUC 0.9, 30 positives", 30, (0.9, 0.9), {"roc_auc": 0.8}),
    screened("AUC 0.97, 15 positives", 15, (0.97, 0.97), {"roc_auc": 0.9}),
    screened("AUC 0.95, 4% of 50 positives look negative", 50, (0.969, 0.969), {"roc_auc": 0.9}, disguised=0.04),
    screened("AUC 0.86 against 0.85, similar models", 50, (0.86, 0.85),
             {"roc_auc_diff": 0, "average_precision_diff": 0}, likeness=0.995),
    screened("AUC 0.97 against 0.93", 50, (0.97, 0.93), {"roc_auc_diff": 0}, likeness=0.5),
    screened("similar models, one blind to 3% of 50 positives", 50, (0.86, 0.86), {"roc_auc_diff": 0},
             likeness=0.995, blind=0.03, excepted=("roc_auc_diff",)),
    Scenario("Labelling: 200 flagged and 200 other rows", labelled, 0,
             scored("recall precision f1", {"weight": "weight"}, pred="p"), population=flagged_population,
             gates={"recall": 0.1}),
    *(Scenario(f"Many classes: {name}", partial(guessed, shares), rows,
               scored("recall_macro f1_macro precision_macro", pred="p", task="classification"))
      for name, shares, rows in (("30 skewed, 200 rows", 1 / np.arange(1, 31), 200),
                                 ("100 of 5 rows", np.ones(100), 500))),
    Scenario("Series: 20 of 12 rows", several_series, 240, of_series),
    Scenario("Strata: 1,500 of 2 to 7 rows", in_small_strata, 6000, estimated("mean:x sum:x", strata="s"),
             known={"mean:x": (own := in_small_strata(np.random.default_rng(0), 6000)["s"] % 10 * 50).mean(),
                    "sum:x": own.sum()}),
    Scenario("Range: 100 ratings, nearly all 5", ratings, 100, estimated("mean:x", range=(1, 5))),
    drift(30, 0), drift(100, 0), drift(1000, 0), drift(100, 0.5), drift(1000, 0.3),
    grouped_drift(8), grouped_drift(50),
]
# fmt: on
