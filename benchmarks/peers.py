"""What a user would write without sampkit: python peers.py JOB ARGUMENT... Imports count, so they are local.

Each writes the files that sampkit does, or prints some of its figures. None checks its input.
"""

import sys


def _scan(path):
    import polars as pl

    if path.endswith(".xlsx"):
        return pl.read_excel(path).lazy()
    return {"jsonl": pl.scan_ndjson, "parquet": pl.scan_parquet}.get(path.rpartition(".")[2], pl.scan_csv)(path)


def _sink(table, path, **options):
    sinks = {"jsonl": table.sink_ndjson, "parquet": table.sink_parquet, "csv": table.sink_csv}
    return sinks[path.rpartition(".")[2]](path, **options)


def _marked(table, marks):
    """The rows stream, and only the marks are held."""
    import polars as pl

    return table.with_row_index().with_columns(mark=pl.lit(marks).gather(pl.col("index"))).drop("index")


def _keep(table, is_kept, path):
    _sink(_marked(table, table.select(is_kept).collect().to_series()).filter("mark").drop("mark"), path)


def _places():
    import polars as pl

    return pl.int_range(pl.len()).shuffle(0)


def _print(figures):
    print(figures.collect().unpivot(variable_name="metric").write_csv(), end="")


def sample_duckdb(source, rows, target):
    import duckdb

    duckdb.sql(f"copy (from '{source}' using sample {rows} rows (reservoir, 1)) to '{target}'")


def sample_polars(source, rows, target):
    _keep(_scan(source), _places() < int(rows), target)


def sample_share(source, share, target):
    import polars as pl

    _keep(_scan(source), _places() < pl.len() * float(share), target)


def sample_strata(source, rows):
    _keep(_scan(source), (_places() < int(rows)).over("region"), "out.csv")


def sample_weighted(source, rows):
    import polars as pl

    waits = -((_places() + 0.5) / pl.len()).log() / pl.col("amount")
    _keep(_scan(source), waits <= waits.bottom_k(int(rows)).max(), "out.parquet")


def sample_where(source):
    import polars as pl

    rows = _scan(source).filter(pl.col("amount") > 20).select("id", "ts").collect()
    rows.sample(fraction=0.1, seed=0).write_csv("out.csv")


def _ngrams(table):
    import polars as pl

    words = table.with_row_index("row").select("row", word=pl.col("text").str.to_lowercase().str.extract_all(r"\w+"))
    hashed = words.explode("word").with_columns(pl.col("word").hash())
    ngram = pl.struct(**{str(step): pl.col("word").shift(-step) for step in range(8)}).hash()
    return hashed.with_columns(ngram=ngram).filter(pl.col("row") == pl.col("row").shift(-7)).drop("word")


def _in_a_held_out_cluster(table):
    import numpy as np
    import polars as pl
    from scipy.sparse import coo_array, csgraph

    rows = table.select(pl.len()).collect().item()
    links = _ngrams(table).select("row", first=pl.col("row").min().over("ngram")).group_by("row", "first").len()
    row, first, _ = links.filter(pl.col("len") > 40).collect()
    _, cluster = csgraph.connected_components(coo_array((np.ones(len(row)), (row, first)), (rows, rows)))
    return pl.lit(pl.Series(np.random.default_rng(0).permutation(rows)[cluster] < rows / 5))


def split(source, design, ending=None):
    import polars as pl

    table, at_random = _scan(source), _places() < (pl.len() * 0.2).round()
    if design == "key":
        marked = table.with_columns(mark=pl.col("id").hash() % 5 == 0)
    else:
        is_test = {
            "random": lambda: at_random,
            "strata": lambda: at_random.over("y"),
            "group": lambda: pl.col("user").is_in(pl.col("user").unique().sample(fraction=0.2, seed=0).implode()),
            "time": lambda: (time := pl.col("ts").str.to_datetime()) > time.quantile(0.8),
            "latest": lambda: ((pl.col("ts") == pl.max("ts")) & (pl.len() > 1)).over("user"),
            "similar": lambda: _in_a_held_out_cluster(table),
        }[design]()
        marked = _marked(table, table.select(is_test).collect().to_series())
    parts = {"train": marked.filter(~pl.col("mark")), "test": marked.filter("mark")}
    options = {"compression": "snappy"} if ending else {}  # sampkit writes a new Parquet file so.
    ending = ending or source.rpartition(".")[2]
    pl.collect_all(_sink(part.drop("mark"), f"{name}.{ending}", lazy=True, **options) for name, part in parts.items())


def folds(source):
    table = _scan(source)
    _sink(_marked(table, table.select((_places() % 5 + 1).over("kind")).collect().to_series()), "out.csv")


def resample(source):
    _scan(source).collect().sample(fraction=1, with_replacement=True, seed=0).write_parquet("out.parquet")


def mean_interval(source):
    import numpy as np

    values, random = _scan(source).select("x0").collect().to_series().to_numpy(), np.random.default_rng(0)
    means = [values[random.integers(len(values), size=len(values))].mean() for _ in range(2000)]
    lower, upper = np.quantile(means, [0.025, 0.975])
    print(f"metric,value,lower,upper\nmean:x0,{values.mean()},{lower},{upper}")


def undersample(source):
    import polars as pl

    _keep(_scan(source), _places().over("y") < pl.sum("y"), "out.csv")


def smote(source):
    import polars as pl
    from imblearn.over_sampling import SMOTE

    table = _scan(source).collect()
    x, y = SMOTE(random_state=0).fit_resample(table.drop("y").to_numpy(), table["y"].to_numpy())
    pl.DataFrame(x, table.drop("y").columns).with_columns(y=y).write_csv("out.csv")


def score(source, other=None):
    import polars as pl
    import polars_ds as pds

    table = _scan(source).join(_scan(other), on="id") if other else _scan(source)
    table = table.select(pl.col("y").cast(pl.UInt32), "p")
    found = table.select(pds.query_binary_metrics("y", "p").alias("m"), log_loss=pds.query_log_loss("y", "p"))
    _print(found.unnest("m").rename({"f": "f1"}))


def score_weeks(source):
    import polars as pl
    import polars_ds as pds

    table = _scan(source).select(pl.col("y").cast(pl.UInt32), "p", pl.col("ts").dt.truncate("1w")).collect().lazy()
    _print(table.group_by("ts").agg(roc_auc=pds.query_roc_auc("y", "p")).sort("ts").drop("ts"))


def regression(source):
    import polars as pl

    error = pl.col("forecast") - pl.col("amount")
    mse = (error**2).mean()
    _print(_scan(source).select(rmse=mse.sqrt(), mae=error.abs().mean(), r2=1 - mse / pl.var("amount", ddof=0)))


def classes(source):
    import polars as pl

    cells = _scan(source).group_by("kind", "guess").len().with_columns(truths=pl.sum("len").over("kind"))
    hits, is_hit = pl.col("len"), pl.col("kind") == pl.col("guess")
    recalls = (hits / pl.col("truths")).filter(is_hit)
    _print(cells.select(accuracy=hits.filter(is_hit).sum() / hits.sum(), balanced_accuracy=recalls.mean()))


def ndcg(source):
    import polars as pl

    def gain(by):
        top = pl.col("y").sort_by(by, descending=True).head(10)
        return (top / (pl.int_range(top.len()) + 2).log(2)).sum()

    queries = _scan(source).group_by("query").agg(found=gain("p"), best=gain("y")).filter(pl.col("best") > 0)
    _print(queries.select((pl.col("found") / pl.col("best")).mean().alias("ndcg@10")))


def auc_interval(source):
    import polars as pl
    import polars_ds as pds

    table, auc = _scan(source).select(pl.col("y").cast(pl.UInt32), "p").collect(), pds.query_roc_auc("y", "p")
    resamples = (table.sample(fraction=1, with_replacement=True, seed=seed) for seed in range(1000))
    lower, upper = pl.concat(each.select(auc) for each in resamples).to_series().quantile([0.025, 0.975])
    print(f"metric,value,lower,upper\nroc_auc,{table.select(auc).item()},{lower},{upper}")


def worst(source):
    from itertools import combinations

    import polars as pl

    loss = -pl.when(pl.col("y") == 1).then("p").otherwise(1 - pl.col("p")).log()
    bands = pl.col("^x.*$", "user").bin_quantiles(10, labels=False)
    table = _scan(source).select(bands, "region", "note", loss=loss).collect()
    names = table.drop("loss").columns
    slices = [*combinations(names, 1), *combinations(names, 2)]
    cells = pl.collect_all(table.lazy().group_by(by).agg(pl.mean("loss"), pl.len()) for by in slices)
    print(pl.concat(each.select("loss", "len") for each in cells).top_k(10, by="loss").write_csv(), end="")


def post_stratified(source, population):
    import polars as pl

    cells = _scan(source).group_by("kind").agg(pl.mean("y")).join(_scan(population).group_by("kind").len(), on="kind")
    _print(cells.select(mean=pl.col("y").dot("len") / pl.sum("len")))


def lift(source):
    import polars as pl

    table = _scan(source).select("y", "p").sort("p", descending=True)
    bins = table.group_by(bin=pl.int_range(pl.len()) * 10 // pl.len() + 1).agg(pl.mean("y")).sort("bin")
    print(bins.select("bin", lift=pl.col("y") / pl.mean("y")).collect().write_csv(), end="")


def shared_rows(first, second):
    import duckdb

    [(count,)] = duckdb.sql(f"select count(*) from '{second}' a natural semi join '{first}' b").fetchall()
    print(f"metric,value\nshared_rows,{count}")


def drift(source, population):
    import polars as pl

    def distances(name):
        signed = pl.concat(
            _scan(path).select(x=name, step=sign / pl.len()) for path, sign in ((source, 1), (population, -1))
        ).sort("x")
        bins = signed.group_by(pl.int_range(pl.len()) * 10 // pl.len()).agg(
            ours=pl.col("step").clip(0).sum(), theirs=(-pl.col("step")).clip(0).sum()
        )
        psi = bins.select(
            psi_of_pooled_bins=(pl.col("ours") - pl.col("theirs")).dot((pl.col("ours") / pl.col("theirs")).log())
        )
        return signed.select(ks=pl.col("step").cum_sum().abs().max()).join(psi, how="cross")

    _print(pl.concat(map(distances, ["amount", "p"])))


def contamination(first, second):
    import polars as pl

    ours = _ngrams(_scan(second)).collect().lazy()
    seen = _ngrams(_scan(first)).join(ours, on="ngram", how="semi").select("ngram", seen=True).unique()
    shares = ours.join(seen, on="ngram", how="left").group_by("row").agg(pl.col("seen").is_not_null().mean())
    _print(shares.select(contaminated_rows=(pl.col("seen") > 0.5).sum()))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
