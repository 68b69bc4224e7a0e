"""The named scenarios on which intervals are tested."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scenario import Scenario, estimated, scored
from simulated_data import (
    candidates,
    chances,
    copies,
    counted,
    flagged_population,
    forecasts,
    graded,
    grouped,
    guessed,
    in_slices,
    in_small_strata,
    in_strata,
    label_sets,
    labelled,
    light_positives,
    many_classes,
    mostly_zero,
    numbers,
    ordinal,
    overconfident,
    ratings,
    repeated,
    searches,
    series,
    several_series,
    shared_users,
    survey_population,
    two_classes,
    two_models,
    useless,
    values,
    weighted,
)

import sampkit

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


def gaps(data, interval):
    found = scored("recall selection_rate roc_auc", prob="p", by="g", reference=True)(data, interval)
    return [each for each in found if each.metric.endswith("_gap")]


def winner(data, interval):
    return scored("roc_auc", prob="p*", select="roc_auc")(data, interval)[-1:]


def in_top(data, interval):
    """The truth is that of the same share of the population."""
    top = len(data) // 10
    found = scored(f"precision@{top} recall@{top}", prob="p")(data, interval)
    return [replace(each, metric=each.metric.replace(str(top), "K")) for each in found]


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


def of_series(data, interval):
    count = data["s"].max() + 1
    history = pl.DataFrame({"s": np.arange(count).repeat(2), "t": [0, 1] * count, "y": [0, 1] * count})
    return scored("mase", pred="p", history=history, series="s", time="t")(data, interval)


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
