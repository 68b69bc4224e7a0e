"""What a user would write without sampkit: python peers.py JOB INPUT [OUTPUT]. Imports count, so they are local."""

import sys


def _read(path, columns=None):
    import polars as pl

    if path.endswith(".jsonl"):
        return pl.read_ndjson(path)
    return (pl.read_parquet if path.endswith(".parquet") else pl.read_csv)(path, columns=columns)


def _write(parts, source, folder):
    for name, part in zip(("train", "test"), parts):
        if source.endswith(".parquet"):
            part.write_parquet(f"{folder}/{name}.parquet")
        elif source.endswith(".jsonl"):
            part.write_ndjson(f"{folder}/{name}.jsonl")
        else:
            part.write_csv(f"{folder}/{name}.csv")


def split(source, folder):
    from sklearn.model_selection import train_test_split

    table = _read(source)
    _write(train_test_split(table, test_size=0.2, stratify=table["y"], random_state=0), source, folder)


def split_eager(source, folder):
    import polars as pl

    table = _read(source)
    held_out = table.select((pl.int_range(pl.len()).shuffle(0) < (pl.len() * 0.2).round()).over("y")).to_series()
    _write([table.filter(~held_out), table.filter(held_out)], source, folder)


def split_lazy(source, folder):
    import polars as pl

    kind = source.rpartition(".")[2]
    table = getattr(pl, f"scan_{kind}")(source)
    is_test = (pl.int_range(pl.len()).shuffle(0) < (pl.len() * 0.2).round()).over("y")
    held_out = table.select(is_test).collect().to_series()
    numbered = table.with_row_index().with_columns(held_out=pl.lit(held_out).gather(pl.col("index")))
    parts = {"train": numbered.filter(~pl.col("held_out")), "test": numbered.filter("held_out")}
    pl.collect_all(
        getattr(part.drop("index", "held_out"), f"sink_{kind}")(f"{folder}/{name}.{kind}", lazy=True)
        for name, part in parts.items()
    )


def sample_duckdb(source, rows):
    import duckdb

    duckdb.sql(f"copy (from '{source}' using sample {rows} rows (reservoir, 1)) to 'out.parquet'")


def score_polars_ds(source):
    import polars as pl
    import polars_ds as pds

    table = pl.scan_csv(source).select(pl.col("y").cast(pl.UInt32), "p")
    found = table.select(pds.query_binary_metrics("y", "p").alias("m"), log_loss=pds.query_log_loss("y", "p"))
    print(found.collect().unnest("m").rename({"f": "f1"}).unpivot(variable_name="metric").write_csv(), end="")


def split_pandas(source, folder):
    import pandas as pd
    from sklearn.model_selection import train_test_split

    table = pd.read_csv(source)
    parts = train_test_split(table, test_size=0.2, stratify=table["Attrition"], random_state=0)
    for name, part in zip(("train", "test"), parts):
        part.to_csv(f"{folder}/{name}.csv", index=False)


def score(source):
    from sklearn import metrics

    y, p = (column.to_numpy() for column in _read(source, ["y", "p"]))
    metrics.confusion_matrix(y, p >= 0.5)
    print(f"metric,value\nroc_auc,{metrics.roc_auc_score(y, p)}\nlog_loss,{metrics.log_loss(y, p)}")
    print(f"average_precision,{metrics.average_precision_score(y, p)}\nf1,{metrics.f1_score(y, p >= 0.5)}")


def interval(source):
    from scipy.stats import bootstrap
    from sklearn.metrics import roc_auc_score

    columns = [column.to_numpy() for column in _read(source, ["y", "p"])]
    options = {"paired": True, "vectorized": False, "n_resamples": 1000, "method": "percentile", "batch": 50, "rng": 0}
    lower, upper = bootstrap(columns, roc_auc_score, **options).confidence_interval
    print(f"lower,upper\n{lower},{upper}")


def smote(source, target):
    import polars as pl
    from imblearn.over_sampling import SMOTE

    table = _read(source)
    x, y = SMOTE(random_state=0).fit_resample(table.drop("y").to_numpy(), table["y"].to_numpy())
    pl.DataFrame(x, table.drop("y").columns).with_columns(y=y).write_csv(target)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
