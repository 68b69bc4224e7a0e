"""The peers that write rows."""

from common import ngrams, scan, sink


def _marked(table, marks):
    """The rows stream, and only the marks are held."""
    import polars as pl

    return table.with_row_index().with_columns(mark=pl.lit(marks).gather(pl.col("index"))).drop("index")


def _keep(table, is_kept, path):
    sink(_marked(table, table.select(is_kept).collect().to_series()).filter("mark").drop("mark"), path)


def _places():
    import polars as pl

    return pl.int_range(pl.len()).shuffle(0)


def sample_duckdb(source, rows, target):
    import duckdb

    duckdb.sql(f"copy (from '{source}' using sample {rows} rows (reservoir, 1)) to '{target}'")


def sample_polars(source, rows, target):
    _keep(scan(source), _places() < int(rows), target)


def sample_share(source, share, target):
    import polars as pl

    _keep(scan(source), _places() < pl.len() * float(share), target)


def sample_strata(source, rows):
    _keep(scan(source), (_places() < int(rows)).over("region"), "out.csv")


def sample_weighted(source, rows):
    import polars as pl

    waits = -((_places() + 0.5) / pl.len()).log() / pl.col("amount")
    _keep(scan(source), waits <= waits.bottom_k(int(rows)).max(), "out.parquet")


def sample_where(source):
    import polars as pl

    rows = scan(source).filter(pl.col("amount") > 20).select("id", "ts").collect()
    rows.sample(fraction=0.1, seed=0).write_csv("out.csv")


def _in_a_held_out_cluster(table):
    import numpy as np
    import polars as pl
    from scipy.sparse import coo_array, csgraph

    rows = table.select(pl.len()).collect().item()
    links = ngrams(table).select("row", first=pl.col("row").min().over("ngram")).group_by("row", "first").len()
    row, first, _ = links.filter(pl.col("len") > 40).collect()
    _, cluster = csgraph.connected_components(coo_array((np.ones(len(row)), (row, first)), (rows, rows)))
    return pl.lit(pl.Series(np.random.default_rng(0).permutation(rows)[cluster] < rows / 5))


def split(source, design, ending=None):
    import polars as pl

    table, at_random = scan(source), _places() < (pl.len() * 0.2).round()
    if design == "key":
        marked = table.with_columns(mark=pl.col("id").hash() % 5 == 0)
    else:
        is_test = {
            "random": lambda: at_random,
            "strata": lambda: at_random.over("y"),
            "bands": lambda: at_random.over(pl.col("amount").bin_quantiles(5, labels=False)),
            "group": lambda: pl.col("user").is_in(pl.col("user").unique().sample(fraction=0.2, seed=0).implode()),
            "time": lambda: (time := pl.col("ts").str.to_datetime()) > time.quantile(0.8),
            "latest": lambda: ((pl.col("ts") == pl.max("ts")) & (pl.len() > 1)).over("user"),
            "similar": lambda: _in_a_held_out_cluster(table),
        }[design]()
        marked = _marked(table, table.select(is_test).collect().to_series())
    options = {"compression": "snappy"} if ending == "parquet" else {}  # sampkit writes a new Parquet file so.
    _write_parts(marked, ending or source.rpartition(".")[2], **options)


def _write_parts(marked, ending, **options):
    import polars as pl

    parts = {"train": marked.filter(~pl.col("mark")), "test": marked.filter("mark")}
    pl.collect_all(sink(part.drop("mark"), f"{name}.{ending}", lazy=True, **options) for name, part in parts.items())


def folds(source):
    table = scan(source)
    sink(_marked(table, table.select((_places() % 5 + 1).over("kind")).collect().to_series()), "out.csv")


def resample(source):
    scan(source).collect().sample(fraction=1, with_replacement=True, seed=0).write_parquet("out.parquet")


def undersample(source):
    import polars as pl

    _keep(scan(source), _places().over("y") < pl.sum("y"), "out.csv")


def smote(source):
    import polars as pl
    from imblearn.over_sampling import SMOTE

    table = scan(source).collect()
    x, y = SMOTE(random_state=0).fit_resample(table.drop("y").to_numpy(), table["y"].to_numpy())
    pl.DataFrame(x, table.drop("y").columns).with_columns(y=y).write_csv("out.csv")


def sample_pps(source, rows):
    import polars as pl

    steps = (pl.col("amount").cum_sum() / pl.sum("amount") * int(rows) + 0.5).floor()
    _keep(scan(source), steps > steps.shift(fill_value=0), "out.parquet")


def sample_to_label(source, share):
    """Neyman's allocation over ten bands of the score."""
    import polars as pl

    band, spread = pl.col("p").bin_quantiles(10, labels=False), (pl.col("p") * (1 - pl.col("p"))).sqrt()
    _keep(
        scan(source),
        _places().over(band) < (spread.sum().over(band) / spread.sum() * pl.len() * float(share)).round(),
        "out.parquet",
    )


def extend(source, earlier):
    import polars as pl

    known = (
        scan(source).select("id").join(scan(earlier).select("id", "part"), on="id", how="left", maintain_order="left")
    )
    is_test = (pl.col("part") == "test").fill_null(_places() < pl.len() * 0.2)
    _write_parts(_marked(scan(source), known.select(is_test).collect().to_series()), "csv")


def tomek(source):
    import polars as pl
    from scipy.spatial import KDTree

    table = scan(source).collect()
    x, y = (
        table.select((pl.exclude("y") - pl.exclude("y").mean()) / pl.exclude("y").std()).to_numpy(),
        table["y"].to_numpy(),
    )
    nearest = KDTree(x).query(x, 2, workers=-1)[1][:, 1]
    is_linked = (nearest[nearest] == pl.int_range(len(y), eager=True).to_numpy()) & (y != y[nearest])
    table.filter(~(is_linked & (y == 0))).write_csv("out.csv")


def clean(first, second):
    sink(scan(first).join(scan(second).select("id"), on="id", how="anti", maintain_order="left"), "clean.csv")


def sample_clusters(source, share):
    import polars as pl

    chosen = pl.col("user").unique().sample(fraction=float(share), seed=0)
    _keep(scan(source), pl.col("user").is_in(chosen.implode()), "out.parquet")


def shards(source):
    import polars as pl

    table = scan(source)
    marked = _marked(table, table.select((_places() < (pl.len() * 0.2).round()).over("y")).collect().to_series())
    parts = {"train": marked.filter(~pl.col("mark")), "test": marked.filter("mark")}
    pl.collect_all(
        part.drop("mark").sink_parquet(pl.PartitionBy(name, max_rows_per_file=1_000_000), mkdir=True, lazy=True)
        for name, part in parts.items()
    )


def time_folds(source):
    import polars as pl

    stretch = pl.col("ts").to_physical().bin_quantiles(6, labels=False)
    stretches = scan(source).select(stretch=stretch).with_row_index("row").collect()
    part = pl.when(pl.col("stretch") < pl.col("fold")).then(pl.lit("train")).otherwise(pl.lit("valid"))
    folds = (stretches.lazy().filter(pl.col("stretch") <= fold).with_columns(fold=fold) for fold in range(1, 6))
    pl.concat(folds).select("row", "fold", part=part).sink_parquet("out.parquet")


def run_folds(source, program):
    import subprocess
    import tempfile

    import polars as pl

    table, predicted = scan(source).with_columns(fold=_places() % 5 + 1).collect(), []
    for valid in table.partition_by("fold"):
        with tempfile.NamedTemporaryFile() as file:
            valid.drop("fold").write_csv(file.name)
            printed = subprocess.run([*program.split(), file.name], capture_output=True, check=True).stdout
        predicted.append(valid.hstack(pl.read_csv(printed)))
    pl.concat(predicted).write_csv("out.csv")
