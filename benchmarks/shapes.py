"""Tables of awkward shapes, which should cost what their cells do. growth.py runs them."""

import os
from pathlib import Path

import numpy as np
import polars as pl
import tables
from measure import SAMPKIT, WORK, measure

SCALE = int(os.environ.get("BENCH_ROWS", 10_000_000)) / 10_000_000


def size(full: int) -> int:
    return max(20, int(full * SCALE))


def sliced() -> Path:
    random, rows = np.random.default_rng(4), size(1_000_000)
    slices = {
        f"by{count}": random.integers(size(count) if count > 10 else 10, size=rows) for count in (10, 1000, 100_000)
    }
    return tables.stored(WORK / f"{rows}-sliced.csv", lambda: tables.customers(rows).select("x0", "y", "p", **slices))


def classes() -> Path:
    random, rows = np.random.default_rng(5), size(200_000)
    truth, guess = random.integers(size(2000), size=(2, rows))
    columns = {"y": truth, "p": np.where(random.random(rows) < 0.7, truth, guess), "fold": np.arange(rows) % 100}
    return tables.stored(WORK / f"{rows}-classes.csv", lambda: pl.DataFrame({**columns, "by": np.arange(rows) % 1000}))


def pieces(ending: str, rows_each: int) -> Path:
    """100,000 rows as one file, as many files, or as many row groups."""
    table, path = tables.customers(size(100_000)), WORK / f"{size(100_000)}-by-{rows_each}.{ending}"
    if ending == "parquet" and not path.exists():
        table.write_parquet(path, row_group_size=rows_each, use_pyarrow=True)
    elif not path.exists():
        for number, part in enumerate(table.iter_slices(rows_each)):
            tables.stored(path / f"{number:05}.csv", lambda part=part: part)
    return path


def wide(rows: int, columns: int) -> Path:
    return tables.stored(WORK / f"{rows}x{size(columns)}.csv", lambda: tables.wide(rows, size(columns), 0.2))


def texts(rows: int, words: int, seed: int) -> Path:
    def make() -> pl.DataFrame:
        return tables.sentences(size(rows), words, np.random.default_rng(seed)).to_frame("text")

    return tables.stored(WORK / f"{size(rows)}-texts-of-{words}.csv", make)


def distinct(seed: int) -> Path:
    """Nearly all its times and floats are distinct."""

    def make() -> pl.DataFrame:
        random, rows = np.random.default_rng(seed), size(5_000_000)
        times = np.datetime64("2020-01-01", "us") + random.integers(10**14, size=rows)
        floats = {"p": random.random(rows), "x": random.normal(size=rows)}
        return pl.DataFrame({"ts": times, "y": (random.random(rows) < 0.1).astype(np.int8), **floats})

    return tables.stored(WORK / f"{size(5_000_000)}-distinct-{seed}.parquet", make)


def days() -> Path:
    def make() -> pl.DataFrame:
        rows = pl.read_parquet(distinct(2)).head(size(200_000))
        return rows.select("p", "x", day=np.datetime64("2020-01-01") + np.arange(rows.height) // 400)

    return tables.stored(WORK / f"{size(200_000)}-days.parquet", make)


OF_CLASSES = "--truth y --pred p --task classification"
SMOTE = "--target y --method smote"
# fmt: off
SHAPES = [
    ("distinct: split --strata y, 5M rows of Parquet", "", lambda: f"split {distinct(0)} --strata y -O ."),
    ("distinct: split --time", "1.5 times the last, 500 MB", lambda: f"split {distinct(0)} --time ts -O ."),
    ("distinct: split --strata y --indices", "", lambda: f"split {distinct(0)} --strata y --indices"),
    ("distinct: the same with a float", "4 times the last, 600 MB",
     lambda: f"split {distinct(0)} --strata p --indices"),
    ("distinct: score --prob", "", lambda: f"score {distinct(0)} --truth y --prob p"),
    ("distinct: check --population, two floats", "3 times the last, 700 MB",
     lambda: f"check {distinct(0)} --population {distinct(1)} --columns p,x"),
    ("distinct: check --population, 200,000 rows", "", lambda: f"check {days()} --population {days()} --columns p,x"),
    ("distinct: the same by 500 days", "3 times the last, 400 MB",
     lambda: f"check {days()} --population {days()} --columns p,x --by day"),
    ("bootstrap --by, 10 slices of 1M rows", "", lambda: f"bootstrap {sliced()} --stat mean:x0 -B 20 --by by10"),
    ("bootstrap --by, 1,000 slices", "3 times the last",
     lambda: f"bootstrap {sliced()} --stat mean:x0 -B 20 --by by1000"),
    ("lift --by, 100,000 slices", "10 s, 600 MB", lambda: f"lift {sliced()} --truth y --prob p --by by100000"),
    ("score --by, 100,000 slices", "10 s, 600 MB", lambda: f"score {sliced()} --truth y --prob p --by by100000"),
    ("score, 2,000 classes in 100 folds", "400 MB", lambda: f"score {classes()} {OF_CLASSES} --fold fold"),
    ("score, 2,000 classes in 1,000 slices, as a table", "400 MB",
     lambda: f"score {classes()} {OF_CLASSES} --by by --format table"),
    ("split, 100,000 rows in one file", "", lambda: f"split {pieces('csv', 100_000)} --strata y -O ."),
    ("split, in 5,000 files", "6 times the last", lambda: f"split {pieces('csv', 20)} --strata y -O ."),
    ("split, in one row group", "", lambda: f"split {pieces('parquet', 100_000)} --strata y -O ."),
    ("split, in row groups of 10", "6 times the last", lambda: f"split {pieces('parquet', 10)} --strata y -O ."),
    *((f"check --population, 50 rows of {n:,} columns", "4 s" * (n == 3000),
       lambda n=n: f"check {wide(50, n)} --population {wide(60, n)}") for n in (1500, 3000)),
    *((f"SMOTE, 500 rows of {n:,} columns", "4 s" * (n == 3000), lambda n=n: f"balance {wide(500, n)} {SMOTE}")
      for n in (1500, 3000)),
    ("split --group, 50,000 texts of 10 KB", "400 MB", lambda: f"split {texts(50_000, 2300, 1)} --group text -O ."),
    *((f"check --text, 10,000 texts against {n:,} of 100 words", "600 MB",
       lambda n=n: f"check {texts(n, 100, 2)} {texts(10_000, 100, 3)} --text text") for n in (250_000, 1_000_000)),
]
# fmt: on


def table(words: list[str]) -> None:
    chosen = [shape for shape in SHAPES if all(word in f"shape {shape[0]}" for word in words)]
    if chosen:
        print("\n| Shape | Time | Memory | Target |\n|---|--:|--:|---|")
    for name, target, command in chosen:
        run = measure(f"{SAMPKIT} {command()} -q", WORK / "ours")
        print(f"| {name} | {run.seconds:.1f} s | {run.megabytes:,.0f} MB | {target} |", flush=True)
