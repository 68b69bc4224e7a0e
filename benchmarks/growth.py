"""How time and memory grow at ten times the size: python growth.py [WORD...] runs the matching commands."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import shapes
import tables
from measure import SAMPKIT, WORK, measure

ROWS = int(os.environ.get("BENCH_ROWS", 10_000_000))
OF_ROWS = [
    "sample {} -n 1000",
    "sample - -n 1000",
    "sample {} -p 0.1 --method bernoulli",
    "sample - -p 0.1 --method bernoulli",
    "sample {} -p 0.1 --key id",
    "sample - -p 0.1 --key id",
    "sample {} -n 1000 --method head",
    "sample - -n 1000 --method head",
    "sample {} -p 0.1 --strata y",
    "split {} --strata y -O .",
    "split {} --strata site --valid 0.1 -O .",
    "split {} --group user --strata y -O .",
    "split {} --time day -O .",
    "cv {} -k 10 --strata y",
    "bootstrap {} --strata y",
    "bootstrap {} --stat mean:x0",
    "balance {} --target y",
    "balance {} --target y --method smote --features x0,p",
    "score {} --truth y --prob p",
    "score {} --truth y --prob p --ci",
    "score {} --truth x0 --pred p",
    "lift {} --truth y --prob p",
    "check {} {} --require shared_rows>=0",
]
OF_COLUMNS = ["split {} --strata y -O .", "split {} -o out.parquet", "score {} --truth y --prob p"]
OF_FEATURES = ["balance {} --target y --method smote --grow 1.1"]


def table(title: str, commands: list[str], files: Callable[[], list[Path]], words: list[str]) -> None:
    chosen = [command for command in commands if all(word in command for word in words)]
    if chosen:
        print(f"\n| {title} | Time | Growth | Memory |\n|---|--:|--:|--:|")
    for command in chosen:
        small, large = (
            measure(f"{SAMPKIT} {command.format(file, file)} -q", WORK / "ours", None if "{}" in command else file)
            for file in files()
        )
        print(
            f"| `{command.replace(' {}', '')}` | {small.seconds:.1f} s, {large.seconds:.1f} s "
            f"| {large.seconds / small.seconds:.1f} | {small.megabytes:,.0f} MB, {large.megabytes:,.0f} MB |",
            flush=True,
        )


def main(words: list[str]) -> None:
    def narrow() -> list[Path]:
        return [tables.stored(WORK / f"{n}-narrow.csv", lambda n=n: tables.narrow(n)) for n in (ROWS // 10, ROWS)]

    def wide(counts: tuple[int, int], positives: float) -> Callable[[], list[Path]]:
        rows = ROWS // 100
        return lambda: [
            tables.stored(WORK / f"{rows}x{n}.csv", lambda n=n: tables.wide(rows, n, positives)) for n in counts
        ]

    table(f"{ROWS // 10:,} and {ROWS:,} rows", OF_ROWS, narrow, words)
    table(f"100 and 1,000 columns, {ROWS // 100:,} rows", OF_COLUMNS, wide((100, 1000), 0.05), words)
    table(f"6 and 50 features, two classes of {ROWS // 200:,}", OF_FEATURES, wide((5, 49), 0.5), words)

    shapes.table(words)


if __name__ == "__main__":
    main(sys.argv[1:])
