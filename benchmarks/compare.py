"""Whole commands beside their peers: python compare.py [WORD...] runs the jobs whose names have all these words."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from statistics import geometric_mean, median

from agreement import assert_agree, assert_same_files
from commands import IRREGULAR, JOBS, PROGRAMS, Job
from inputs import path_of
from measure import SAMPKIT, WORK, measure

ROWS, RUNS = int(os.environ.get("BENCH_ROWS", 10_000_000)), int(os.environ.get("BENCH_RUNS", 3))
SMALL_ROWS = 10_000
PEERS = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("peers"))])
OURS, THEIRS = WORK / "ours", WORK / "theirs"


def filled(command: str, rows: int) -> str:
    words = shlex.split(command.format(n=rows // 1000))
    return shlex.join(str(path_of(word[1:], rows)) if word.startswith("@") else word for word in words)


def in_turn(ours: str, theirs: str) -> list[tuple[float, float]]:
    """The median time and the peak memory of each."""
    runs = [(measure(ours, OURS), measure(theirs, THEIRS)) for _ in range(RUNS)]
    return [(median(run.seconds for run in side), max(run.megabytes for run in side)) for side in zip(*runs)]


def beside_its_peer(job: Job, rows: int) -> list[tuple[float, float]]:
    theirs = filled(job.theirs, rows)
    found = in_turn(f"{SAMPKIT} {filled(job.ours, rows)} -q", theirs if job.peer in PROGRAMS else f"{PEERS} {theirs}")
    assert_agree(OURS, THEIRS)
    return found


def print_matrix(jobs: list[Job]) -> None:
    print("| Command | Time | Memory | Growth | Peer | Its time | Its memory | Ratio | Small |")
    print("|---|--:|--:|--:|---|--:|--:|--:|--:|")
    ratios, small_ratios = [], []
    for job in jobs:
        (small, _), (peer_small, _) = beside_its_peer(job, SMALL_ROWS)
        tenth = measure(f"{SAMPKIT} {filled(job.ours, ROWS // 10)} -q", OURS).seconds
        (time, memory), (peer_time, peer_memory) = beside_its_peer(job, ROWS)
        ratios.append(time / peer_time)
        small_ratios.append(small / peer_small)
        print(
            f"| {job.name} | {time:.2f} s | {memory:,.0f} MB | {time / tenth:.1f} | {job.peer} | {peer_time:.2f} s "
            f"| {peer_memory:,.0f} MB | {ratios[-1]:.2f} | {small_ratios[-1]:.1f} |",
            flush=True,
        )
    print(f"| Geometric mean | | | | | | | {geometric_mean(ratios):.2f} | {geometric_mean(small_ratios):.1f} |")


def print_irregular(names: list[str]) -> None:
    print("\n| `split --strata`, with | Time | Over the clean file's |\n|---|--:|--:|")
    for name in names:
        commands = (f"split {source} --strata y -O . -q" for source in (IRREGULAR[name], "@clean.csv"))
        (time, _), (clean, _) = in_turn(*(f"{SAMPKIT} {filled(command, ROWS)}" for command in commands))
        assert_same_files(OURS, THEIRS, "id")
        print(f"| {name} | {time:.2f} s | {time / clean:.2f} |", flush=True)


def main(words: list[str]) -> None:
    lacking = [program for program in PROGRAMS if not shutil.which(program)]
    for program in lacking:
        print(f"{program} is not installed, so its job is left out.", file=sys.stderr)
    if jobs := [job for job in JOBS if job.peer not in lacking and all(word in job.name for word in words)]:
        print_matrix(jobs)
    if names := [name for name in IRREGULAR if all(word in f"irregular {name}" for word in words)]:
        print_irregular(names)


if __name__ == "__main__":
    main(sys.argv[1:])
