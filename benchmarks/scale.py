"""A stratified split on a real cluster, and a sample of billions of rows. It prints the tables of docs/scale.md."""

import os
import sys
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import tables
from measure import SAMPKIT, WORK, measure

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from servers import Cluster

ROWS = int(os.environ.get("BENCH_ROWS", 10_000_000))
SHARD_ROWS, OUT = ROWS // 20, WORK / "ours"


def shards(count: int) -> Path:
    folder = WORK / f"{count}x{SHARD_ROWS}"
    for number in range(count):
        tables.stored(folder / f"{number:03}.parquet", lambda seed=number: tables.customers(SHARD_ROWS, seed))
    return folder


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def split(folder: Path, workers: int) -> float:
    """Each worker is pinned to a core. The scheduler and the coordinator share those."""
    with Cluster(0) as cluster:
        for core in sorted(os.sched_getaffinity(0))[:workers]:
            cluster.add_worker(before=["taskset", "-c", str(core)])
        cluster.client.wait_for_workers(workers)
        members = psutil.Process().children()
        before = cpu_seconds(members)
        run = measure(f"{SAMPKIT} split {folder} --strata y -O . --shards --scheduler {cluster.address} -q", OUT)
        share = run.cpu_seconds / (run.cpu_seconds + cpu_seconds(members) - before)
    whole, test = (
        pl.scan_parquet(each).group_by("y").len().sort("y").collect()["len"] for each in (folder, OUT / "test")
    )
    assert ((whole * 0.2 - test).abs() < 1).all()
    print(f"| {whole.sum():,} | {workers} | {run.seconds:.1f} s | {run.megabytes:.0f} MB | {share:.1%} |", flush=True)
    return run.seconds


def sample_billions() -> None:
    path, group, groups = WORK / f"{300 * ROWS}-constant.parquet", pa.table({"x": np.ones(ROWS // 2, np.int8)}), 600
    if not path.exists():
        with pq.ParquetWriter(path, group.schema) as writer:
            for _ in range(groups):
                writer.write_table(group, len(group))
    run = measure(f"{SAMPKIT} sample {path} -n 1000 --indices -q", OUT)
    rows = pl.read_csv(OUT / "stdout.csv")["row"]
    assert rows.n_unique() == 1000 and abs(rows.mean() / (300 * ROWS) - 0.5) < 0.05
    print(
        f"\n`sample -n 1000 --indices` of {300 * ROWS:,} rows, on one machine: {run.seconds:.0f} s, "
        f"{run.megabytes:.0f} MB"
    )


if __name__ == "__main__":
    print("| Rows | Workers | Time | Coordinator's memory | Its share of CPU time |\n|--:|--:|--:|--:|--:|")
    split(shards(20), 2)
    one, two = (split(shards(200), workers) for workers in (1, 2))
    print(f"\nTwo workers are {one / two:.2f} times as fast as one.")
    sample_billions()
