"""Reading, writing and runs of words."""


def scan(path):
    import polars as pl

    if path.endswith(".xlsx"):
        return pl.read_excel(path).lazy()
    scans = {"jsonl": pl.scan_ndjson, "parquet": pl.scan_parquet, "arrow": pl.scan_ipc}
    return scans.get(path.rpartition(".")[2], pl.scan_csv)(path)


def sink(table, path, **options):
    if path.endswith(".gz"):
        return table.sink_csv(path, compression="gzip", compression_level=4, **options)
    sinks = {"jsonl": table.sink_ndjson, "parquet": table.sink_parquet, "arrow": table.sink_ipc, "csv": table.sink_csv}
    return sinks[path.rpartition(".")[2]](path, **options)


def ngrams(table):
    import polars as pl

    words = table.with_row_index("row").select("row", word=pl.col("text").str.to_lowercase().str.extract_all(r"\w+"))
    hashed = words.explode("word").with_columns(pl.col("word").hash())
    ngram = pl.struct(**{str(step): pl.col("word").shift(-step) for step in range(8)}).hash()
    return hashed.with_columns(ngram=ngram).filter(pl.col("row") == pl.col("row").shift(-7)).drop("word")
