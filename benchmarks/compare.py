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
        sample = pl.read_csv(folder / "stdout.csv")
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


def same_scores() -> None:
    ours, theirs = (pl.read_csv(folder / "stdout.csv") for folder in (OURS, THEIRS))
    both = theirs.join(ours, on="metric")
    assert both.height == 4 and ((both["value"] - both["value_right"]).abs() < 1e-9).all()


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
    attrition, n, each = HERE.parent / "fixtures/attrition.csv", ROWS // 100, ROWS // 500
    sample, split, score = f"sample {csv} -n {n}", "split {} --strata y -O .", "score {} --truth y --prob p"
    # fmt: off
    return [
        Job(f"sample -n {n}", sample, "qsv sample", f"qsv sample --seed 1 {n} {csv}", lambda: sampled(n), 0.8, 400),
        Job(f"sample --per-stratum {each}", f"sample {csv} --per-stratum {each} --strata region",
            "qsv sample --stratified", f"qsv sample --seed 1 --stratified region {each} {csv}",
            lambda: sampled(n, "region"), 0.5, 400),
        Job("split --strata y -O", split.format(csv), "Polars, train_test_split", f"{PEERS} split {csv} .",
            lambda: was_split(csv, "y"), 0.35, 600),
        Job("score", score.format(csv), "Polars, scikit-learn", f"{PEERS} score {csv}", same_scores, 0.25, 600),
        Job(f"score --ci -B 1000, {ROWS // 100:,} rows", score.format(few) + " --metrics roc_auc --ci -B 1000",
            "scipy.stats.bootstrap", f"{PEERS} interval {few}", same_interval, 0.06, 600),
        Job(f"balance --method smote, {ROWS // 10:,} rows", f"balance {numeric} --target y --method smote -o out.csv",
            "Polars, imbalanced-learn", f"{PEERS} smote {numeric} out.csv", same_balance, 0.7, 600),
        Job("split of attrition", f"split {attrition} --strata Attrition -O .", "pandas, scikit-learn",
            f"{PEERS} split_pandas {attrition} .", lambda: was_split(attrition, "Attrition"), 0.35),
        Job(f"split --strata y, {ROWS // 10:,} JSON lines", split.format(jsonl), "eager Polars",
            f"{PEERS} split_eager {jsonl} .", lambda: was_split(jsonl, "y"), 1, 400),
        Job("split, Parquet", split.format(parquet), "Polars, train_test_split", f"{PEERS} split {parquet} .",
            lambda: was_split(parquet, "y")),
        Job("score, Parquet", score.format(parquet), "Polars, scikit-learn", f"{PEERS} score {parquet}", same_scores),
        Job("split --strata y -O", split.format(csv), "eager Polars", f"{PEERS} split_eager {csv} .",
            lambda: was_split(csv, "y")),
        Job("split --strata y -O", split.format(csv), "cp", f"cp --reflink=never {csv} .", lambda: was_split(csv, "y")),
        Job(f"sample -n {n}", sample, "tsv-sample (parses no CSV)", f"tsv-sample -H -n {n} {csv}", lambda: sampled(n)),
    ]
    # fmt: on


def main(words: list[str]) -> None:
    print("| Job | Time | Memory | Peer | Its time | Its memory | Ratio | Target |\n|---|--:|--:|---|--:|--:|--:|---|")
    for job in jobs():
        if not all(word in f"{job.name} {job.peer}" for word in words):
            continue
        if not shutil.which(program := shlex.split(job.theirs)[0]):
            print(f"| `{job.name}` | | | {job.peer} | skipped: {program} is not installed | | | |")
            continue
        runs = [(measure(f"{SAMPKIT} {job.ours} -q", OURS), measure(job.theirs, THEIRS)) for _ in range(RUNS)]
        job.check()
        (time, memory), (peer_time, peer_memory) = (
            (median(run.seconds for run in side), max(run.megabytes for run in side)) for side in zip(*runs)
        )
        target = ""
        if job.ratio:
            met = time / peer_time <= job.ratio and memory <= (job.megabytes or memory)
            target = f"{job.ratio}{f', {job.megabytes} MB' if job.megabytes else ''}: {'met' if met else 'missed'}"
        print(
            f"| `{job.name}` | {time:.2f} s | {memory:,.0f} MB | {job.peer} | {peer_time:.2f} s "
            f"| {peer_memory:,.0f} MB | {time / peer_time:.3g} | {target} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
