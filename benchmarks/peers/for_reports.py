"""The peers that print figures."""

from common import ngrams, scan


def _print(figures):
    print(figures.collect().unpivot(variable_name="metric").write_csv(), end="")


def mean_interval(source):
    import numpy as np

    values, random = scan(source).select("x0").collect().to_series().to_numpy(), np.random.default_rng(0)
    means = [values[random.integers(len(values), size=len(values))].mean() for _ in range(2000)]
    lower, upper = np.quantile(means, [0.025, 0.975])
    print(f"metric,value,lower,upper\nmean:x0,{values.mean()},{lower},{upper}")


def score(source, other=None):
    import polars as pl
    import polars_ds as pds

    table = scan(source).join(scan(other), on="id") if other else scan(source)
    table = table.select(pl.col("y").cast(pl.UInt32), "p")
    found = table.select(pds.query_binary_metrics("y", "p").alias("m"), log_loss=pds.query_log_loss("y", "p"))
    _print(found.unnest("m").rename({"f": "f1"}))


def score_weeks(source):
    import polars as pl
    import polars_ds as pds

    table = scan(source).select(pl.col("y").cast(pl.UInt32), "p", pl.col("ts").dt.truncate("1w")).collect().lazy()
    _print(table.group_by("ts").agg(roc_auc=pds.query_roc_auc("y", "p")).sort("ts").drop("ts"))


def regression(source):
    import polars as pl

    error = pl.col("forecast") - pl.col("amount")
    mse = (error**2).mean()
    _print(scan(source).select(rmse=mse.sqrt(), mae=error.abs().mean(), r2=1 - mse / pl.var("amount", ddof=0)))


def classes(source):
    import polars as pl

    cells = scan(source).group_by("kind", "guess").len().with_columns(truths=pl.sum("len").over("kind"))
    hits, is_hit = pl.col("len"), pl.col("kind") == pl.col("guess")
    recalls = (hits / pl.col("truths")).filter(is_hit)
    _print(cells.select(accuracy=hits.filter(is_hit).sum() / hits.sum(), balanced_accuracy=recalls.mean()))


def ndcg(source):
    import polars as pl

    def gain(by):
        top = pl.col("y").sort_by(by, descending=True).head(10)
        return (top / (pl.int_range(top.len()) + 2).log(2)).sum()

    queries = scan(source).group_by("query").agg(found=gain("p"), best=gain("y")).filter(pl.col("best") > 0)
    _print(queries.select((pl.col("found") / pl.col("best")).mean().alias("ndcg@10")))


def auc_interval(source):
    import polars as pl
    import polars_ds as pds

    table, auc = scan(source).select(pl.col("y").cast(pl.UInt32), "p").collect(), pds.query_roc_auc("y", "p")
    resamples = (table.sample(fraction=1, with_replacement=True, seed=seed) for seed in range(1000))
    lower, upper = pl.concat(each.select(auc) for each in resamples).to_series().quantile([0.025, 0.975])
    print(f"metric,value,lower,upper\nroc_auc,{table.select(auc).item()},{lower},{upper}")


def worst(source):
    from itertools import combinations

    import polars as pl

    loss = -pl.when(pl.col("y") == 1).then("p").otherwise(1 - pl.col("p")).log()
    bands = pl.col("^x.*$", "user").bin_quantiles(10, labels=False)
    table = scan(source).select(bands, "region", "note", loss=loss).collect()
    names = table.drop("loss").columns
    slices = [*combinations(names, 1), *combinations(names, 2)]
    cells = pl.collect_all(table.lazy().group_by(by).agg(pl.mean("loss"), pl.len()) for by in slices)
    print(pl.concat(each.select("loss", "len") for each in cells).top_k(10, by="loss").write_csv(), end="")


def post_stratified(source, population):
    import polars as pl

    cells = scan(source).group_by("kind").agg(pl.mean("y")).join(scan(population).group_by("kind").len(), on="kind")
    _print(cells.select(mean=pl.col("y").dot("len") / pl.sum("len")))


def lift(source):
    import polars as pl

    table = scan(source).select("y", "p").sort("p", descending=True)
    bins = table.group_by(bin=pl.int_range(pl.len()) * 10 // pl.len() + 1).agg(pl.mean("y")).sort("bin")
    print(bins.select("bin", lift=pl.col("y") / pl.mean("y")).collect().write_csv(), end="")


def shared_rows(first, second):
    import duckdb

    [(count,)] = duckdb.sql(f"select count(*) from '{second}' a natural semi join '{first}' b").fetchall()
    print(f"metric,value\nshared_rows,{count}")


def drift(source, population, numbers=("amount", "p")):
    import polars as pl

    def distances(name):
        signed = pl.concat(
            scan(path).select(x=name, step=sign / pl.len()) for path, sign in ((source, 1), (population, -1))
        ).sort("x")
        bins = signed.group_by(pl.int_range(pl.len()) * 10 // pl.len()).agg(
            ours=pl.col("step").clip(0).sum(), theirs=(-pl.col("step")).clip(0).sum()
        )
        psi = bins.select(
            psi_of_pooled_bins=(pl.col("ours") - pl.col("theirs")).dot((pl.col("ours") / pl.col("theirs")).log())
        )
        return signed.select(ks=pl.col("step").cum_sum().abs().max()).join(psi, how="cross")

    _print(pl.concat(map(distances, numbers)))


def contamination(first, second):
    import polars as pl

    ours = ngrams(scan(second)).collect().lazy()
    seen = ngrams(scan(first)).join(ours, on="ngram", how="semi").select("ngram", seen=True).unique()
    shares = ours.join(seen, on="ngram", how="left").group_by("row").agg(pl.col("seen").is_not_null().mean())
    _print(shares.select(contaminated_rows=(pl.col("seen") > 0.5).sum()))


def score_folds(source):
    import polars as pl
    import polars_ds as pds

    table = scan(source).select(pl.col("y").cast(pl.UInt32), "p", "fold").collect().lazy()
    _print(table.group_by("fold").agg(roc_auc=pds.query_roc_auc("y", "p")).select(pl.mean("roc_auc")))


def tuned(source, other):
    import polars as pl

    hits = pl.col("y").cum_sum()
    f1 = 2 * hits / (pl.int_range(1, pl.len() + 1) + pl.sum("y"))
    cut = scan(other).select("y", "p").sort("p", descending=True).select(pl.col("p").get(f1.arg_max())).collect().item()
    is_flagged = pl.col("p") >= cut
    _print(scan(source).select(f1=2 * (is_flagged * pl.col("y")).sum() / (is_flagged.sum() + pl.sum("y"))))


def rows_to_detect(source):
    """By DeLong's variance of the difference of two AUCs."""
    import polars as pl

    def placements(name):
        others = pl.len() - pl.len().over("y")
        below = (pl.col(name).rank() - pl.col(name).rank().over("y")) / others
        return pl.when(pl.col("y") == 1).then(below).otherwise(1 - below)

    gaps = scan(source).select("y", gap=placements("p") - placements("x0")).group_by("y")
    classes = gaps.agg(pl.mean("gap"), variance=pl.var("gap") / pl.len(), rows=pl.len())
    _print(classes.select(roc_auc_diff=pl.mean("gap"), rows=pl.sum("rows") * pl.sum("variance") * (2.8 / 0.01) ** 2))


def selected(source):
    """Each resample picks its best model, and the rows that it left out score that."""
    import numpy as np
    import polars as pl

    table, random = scan(source).select("y", "p", "x0", "x1").collect(), np.random.default_rng(0)
    errors = table.select((pl.exclude("y") - pl.col("y")) ** 2).to_numpy()
    found = []
    for _ in range(2000):
        counts = np.bincount(random.integers(len(errors), size=len(errors)), minlength=len(errors))
        is_out = counts == 0
        found.append(is_out @ errors[:, (counts @ errors).argmin()] / is_out.sum())
    print(f"metric,value\nmse,{errors[:, 0].mean()}\ncorrected,{np.mean(found)}")


def target_leak(source):
    """The share of the target's variance that each column's bands or labels explain."""
    import polars as pl

    table = scan(source).with_columns(pl.col("^x.*$", "user", "p").bin_quantiles(32, labels=False)).drop("id").collect()
    means = (table.lazy().select(pl.mean("y").over(name).var() / pl.var("y")) for name in table.drop("y").columns)
    _print(pl.concat(means).select(columns_that_leak=(pl.col("y") > 0.95).sum()))


def class_probabilities(source):
    import polars as pl
    import polars_ds as pds

    aucs = [pds.query_roc_auc((pl.col("y") == code).cast(pl.UInt32), f"p_{code}") for code in range(10)]
    of_truth = pl.sum_horizontal((pl.col("y") == code) * pl.col(f"p_{code}") for code in range(10))
    _print(scan(source).collect().lazy().select(log_loss=-of_truth.log().mean(), roc_auc_macro=sum(aucs) / 10))


def label_sets(source):
    import polars as pl

    pairs = [(pl.col(f"y_{tag}") == 1, pl.col(f"guess_{tag}") == 1) for tag in "abcdefghij"]
    f1 = [2 * (truth & guess).sum() / (truth.sum() + guess.sum()) for truth, guess in pairs]
    is_right = pl.all_horizontal(truth == guess for truth, guess in pairs)
    _print(scan(source).select(accuracy=is_right.mean(), f1_macro=sum(f1) / 10))


def plot(source):
    """The figures, and the curves that sampkit draws."""
    import polars as pl
    from matplotlib.figure import Figure

    score(source)
    table, hits = scan(source).select("y", "p").sort("p", descending=True).collect(), pl.col("y").cum_sum()
    ranks = pl.int_range(1, pl.len() + 1)
    curves = table.select(tpr=hits / pl.sum("y"), fpr=(ranks - hits) / (1 - pl.col("y")).sum(), precision=hits / ranks)
    tpr, fpr, precision = curves.gather_every(max(len(curves) // 2000, 1))
    bins = table.group_by((pl.col("p") * 10).floor().alias("bin")).mean().sort("bin")
    figure = Figure((9.6, 8.4), layout="constrained")
    *panels, last = figure.subplots(2, 2).flat
    last.imshow(table.group_by("y", pl.col("p") >= 0.5).len().sort("y", "p")["len"].reshape((2, 2)).to_numpy())
    for axes, line in zip(panels, [(fpr, tpr), (tpr, precision), (bins["p"], bins["y"])]):
        axes.plot(*line)
    figure.savefig("out.png", dpi=110)


def drift_of_all(source, population):
    import polars as pl

    def between_labels(name):
        signed = pl.concat(
            scan(path).select(name, step=sign / pl.len()) for path, sign in ((source, 1), (population, -1))
        )
        return signed.group_by(name).agg(pl.sum("step")).select(tvd=pl.col("step").abs().sum() / 2)

    drift(source, population, ["amount", "forecast", "y", "p"])
    pl.collect_all(map(between_labels, ["id", "user", "ts", "kind", "guess"]))
