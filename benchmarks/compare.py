"""Whole commands beside their peers, with the outputs checked: python compare.py [WORD...] runs the matching jobs."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import polars as pl
import tables
from measure import SAMPKIT, WORK, measure

ROWS, RUNS = int(os.environ.get("BENCH_ROWS", 10_000_000)), int(os.environ.get("BENCH_RUNS", 3))
HERE = Path(__file__).resolve().parent
PEERS = shlex.join([sys.executable, str(HERE / "peers.py")])
OURS, THEIRS = WORK / "ours", WORK / "theirs"


class Job(NamedTuple):
    name: str
    ours: str
    peer: str
    theirs: str
    check: Callable[[], None]
    ratio: float | None = None  # the targets
    megabytes: int | None = None


def scan(path: Path) -> pl.LazyFrame:
    return {".parquet": pl.scan_parquet, ".jsonl": pl.scan_ndjson, ".csv": pl.scan_csv}[path.suffix](path)


def sampled(rows: int, by: str | None = None) -> None:
    for folder in (OURS, THEIRS):
        sample = scan(next(folder.glob("out.*"), folder / "stdout.csv")).collect()
        assert sample["id"].n_unique() == sample.height == rows
        assert by is None or sample[by].value_counts()["count"].n_unique() == 1


def was_split(source: Path, column: str) -> None:
    whole = scan(source).select(column, row=pl.struct(pl.all()).hash()).collect()
    train, test = (
        scan(OURS / (part + source.suffix)).select(column, row=pl.struct(pl.all()).hash()).collect()
        for part in ("train", "test")
    )
    assert pl.concat([train, test])["row"].sort().equals(whole["row"].sort())
    counts = whole[column].value_counts().join(test[column].value_counts(), on=column)
    assert ((counts["count"] * 0.2 - counts["count_right"]).abs() < 1).all()

    assert sum(path.stat().st_size for path in OURS.iterdir()) <= 1.2 * source.stat().st_size or ROWS < 10**6


def holds(metric: str, expected: pl.Expr, source: Path) -> None:
    """Our figure is what Polars gives, within any interval that it has."""
    ours = pl.read_csv(OURS / "stdout.csv").filter(metric=metric).row(0, named=True)
    assert abs(ours["value"] - scan(source).select(expected).collect().item()) < 1e-9
    assert ours["lower"] is None or ours["lower"] < ours["value"] < ours["upper"]


def has_about_a_fifth() -> None:
    train, test = (scan(OURS / f"{part}.csv").select("id").collect() for part in ("train", "test"))
    assert pl.concat([train, test])["id"].n_unique() == ROWS and abs(test.height - ROWS / 5) < 3 * ROWS**0.5


def same_scores() -> None:
    ours, theirs = (pl.read_csv(folder / "stdout.csv") for folder in (OURS, THEIRS))
    both = theirs.join(ours, on="metric")
    assert both.height >= 4 and ((both["value"] - both["value_right"]).abs() < 1e-6).all()


def same_interval() -> None:
    ours, theirs = (pl.read_csv(folder / "stdout.csv").row(0, named=True) for folder in (OURS, THEIRS))
    slack = 0.5 if ours["n"] >= 10_000 else 3  # with few positives, ours is wider on purpose
    assert all(abs(ours[end] - theirs[end]) < slack * ours["se"] for end in ("lower", "upper"))


def same_balance() -> None:
    ours, theirs = (
        scan(folder / "out.csv").group_by("y").agg(pl.len(), pl.col("x0").mean()).sort("y").collect()
        for folder in (OURS, THEIRS)
    )
    assert ours["len"].equals(theirs["len"]) and ((ours["x0"] - theirs["x0"]).abs() < 0.05).all()


def jobs() -> list[Job]:
    features = [*(f"x{number}" for number in range(6)), "y"]
    csv = tables.stored(WORK / f"{ROWS}.csv", lambda: tables.customers(ROWS))
    parquet = tables.stored(WORK / f"{ROWS}.parquet", lambda: tables.customers(ROWS))
    few = tables.stored(WORK / f"{ROWS // 100}.csv", lambda: tables.customers(ROWS // 100))
    jsonl = tables.stored(WORK / f"{ROWS // 10}.jsonl", lambda: tables.customers(ROWS // 10))
    numeric = tables.stored(WORK / f"{ROWS // 10}-numeric.csv", lambda: tables.customers(ROWS // 10).select(features))
    million = tables.stored(WORK / f"{ROWS // 10}.csv", lambda: tables.customers(ROWS // 10))
    train = tables.stored(WORK / f"{ROWS}-train.csv", lambda: tables.customers(ROWS).head(ROWS * 4 // 5))
    test = tables.stored(WORK / f"{ROWS}-test.csv", lambda: tables.customers(ROWS).tail(ROWS // 5))
    scores = tables.stored(
        WORK / f"{ROWS}-scores.csv",
        lambda: tables.customers(ROWS).select("id", "p").sample(fraction=1, shuffle=True, seed=1),
    )
    labels = tables.stored(WORK / f"{ROWS}-labels.csv", lambda: tables.customers(ROWS).select("id", "y"))
    queries = tables.stored(
        WORK / f"{ROWS}-queries.csv", lambda: tables.customers(ROWS).with_columns(user=pl.col("id") // 10)
    )
    accuracy = ((pl.col("p") >= 0.5) == (pl.col("y") == 1)).mean()
    attrition, n, each = HERE.parent / "fixtures/attrition.csv", ROWS // 100, ROWS // 500
    sample, split, score = f"sample {csv} -n {n}", "split {} --strata y -O .", "score {} --truth y --prob p"
    # fmt: off
    return [
        Job("split --strata y, Parquet", split.format(parquet), "lazy Polars", f"{PEERS} split_lazy {parquet} .",
            lambda: was_split(parquet, "y"), 1.1, 600),
        Job("split --strata y", split.format(csv), "lazy Polars", f"{PEERS} split_lazy {csv} .",
            lambda: was_split(csv, "y"), 0.4, 600),
        Job(f"sample -n {n}, Parquet", f"sample {parquet} -n {n} -o out.parquet", "DuckDB",
            f"{PEERS} sample_duckdb {parquet} {n}", lambda: sampled(n), 1, 600),
        Job(f"sample -n {n}", sample, "qsv sample", f"qsv sample --seed 1 {n} {csv}", lambda: sampled(n), 0.4, 400),
        Job("score", score.format(csv), "polars-ds", f"{PEERS} score_polars_ds {csv}", same_scores, 1.2, 600),
        Job(f"score --ci, {ROWS // 10:,} rows", score.format(million) + " --ci", "own score",
            f"{SAMPKIT} {score.format(million)} -q", lambda: holds("accuracy", accuracy, million), 3, 600),
        Job("bootstrap --stat mean:x0", f"bootstrap {csv} --stat mean:x0", "own score --pred",
            f"{SAMPKIT} score {csv} --truth x0 --pred p -q", lambda: holds("mean:x0", pl.mean("x0"), csv), 3, 600),
        Job("split --key id", f"split {csv} --key id -O .", "own split", f"{SAMPKIT} {split.format(csv)} -q",
            has_about_a_fifth, 1.2, 600),
        Job("check of two parts", f"check {train} {test}", "own split", f"{SAMPKIT} {split.format(csv)} -q",
            lambda: holds("shared_rows", pl.len() - pl.col("id").n_unique(), csv), 1.5, 600),
        Job("score --on id", f"{score.format(f'{labels} {scores}')} --on id", "own score",
            f"{SAMPKIT} {score.format(csv)} -q", same_scores, 3, 1000),
        Job(f"score --query, {ROWS // 10:,} queries",
            f"{score.format(queries)} --query user --skip-empty --metrics ndcg@10,hit@10",
            "own score", f"{SAMPKIT} {score.format(csv)} -q", lambda: holds("hit@10", pl.lit(1), queries), 3, 1000),
        Job(f"sample --per-stratum {each}", f"sample {csv} --per-stratum {each} --strata region",
            "qsv sample --stratified", f"qsv sample --seed 1 --stratified region {each} {csv}",
            lambda: sampled(n, "region"), 0.5, 400),
        Job(f"score --ci -B 1000, {ROWS // 100:,} rows", score.format(few) + " --metrics roc_auc --ci -B 1000",
            "scipy.stats.bootstrap", f"{PEERS} interval {few}", same_interval, 0.06, 600),
        Job(f"balance --method smote, {ROWS // 10:,} rows", f"balance {numeric} --target y --method smote -o out.csv",
            "Polars, imbalanced-learn", f"{PEERS} smote {numeric} out.csv", same_balance, 0.7, 600),
        Job("split of attrition", f"split {attrition} --strata Attrition -O .", "pandas, scikit-learn",
            f"{PEERS} split_pandas {attrition} .", lambda: was_split(attrition, "Attrition"), 0.35),
        Job(f"split --strata y, {ROWS // 10:,} JSON lines", split.format(jsonl), "eager Polars",
            f"{PEERS} split_eager {jsonl} .", lambda: was_split(jsonl, "y"), 1, 400),
        Job("split --strata y", split.format(csv), "Polars, train_test_split", f"{PEERS} split {csv} .",
            lambda: was_split(csv, "y"), 0.35, 600),
        Job("score", score.format(csv), "Polars, scikit-learn", f"{PEERS} score {csv}", same_scores, 0.25, 600),
    ]
    # fmt: on


def main(words: list[str]) -> None:
    print("| Job | Time | Serial | Memory | Peer | Its time | Its memory | Ratio | Target |")
    print("|---|--:|--:|--:|---|--:|--:|--:|---|")
    for job in jobs():
        if not all(word in f"{job.name} {job.peer}" for word in words):
            continue
        if not shutil.which(program := shlex.split(job.theirs)[0]):
            print(f"| `{job.name}` | | | | {job.peer} | skipped: {program} is not installed | | | |")
            continue
        runs = [(measure(f"{SAMPKIT} {job.ours} -q", OURS), measure(job.theirs, THEIRS)) for _ in range(RUNS)]
        job.check()
        (time, memory), (peer_time, peer_memory) = (
            (median(run.seconds for run in side), max(run.megabytes for run in side)) for side in zip(*runs)
        )
        serial, target = median(ours.serial_share for ours, _ in runs), ""
        if job.ratio:
            met = time / peer_time <= job.ratio and memory <= (job.megabytes or memory)
            target = f"{job.ratio}{f', {job.megabytes} MB' if job.megabytes else ''}: {'met' if met else 'missed'}"
        print(
            f"| `{job.name}` | {time:.2f} s | {serial:.0%} | {memory:,.0f} MB | {job.peer} | {peer_time:.2f} s "
            f"| {peer_memory:,.0f} MB | {time / peer_time:.3g} | {target} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
