"""The tables that the benchmarks read. Each is written once, from a fixed seed."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl


def customers(rows: int, seed: int = 1) -> pl.DataFrame:
    """Twelve columns, 5% positives and quoted commas in one of them: 90 bytes a row as CSV."""
    random = np.random.default_rng(seed)
    positive = random.random(rows) < 0.05
    columns = {"id": np.arange(rows), "user": random.integers(rows // 20, size=rows)}
    columns["region"] = _pick(["north", "south", "east", "west", "centre"], rows, random)
    for number in range(6):
        columns[f"x{number}"] = random.normal(positive / 2).round(4)
    columns["note"] = _pick(["as expected", "late, but fine", "brief", "nothing more to report"], rows, random)
    odds = np.exp(random.normal(1.5 * positive - 3))
    return pl.DataFrame({**columns, "y": positive.astype(np.int8), "p": (odds / (1 + odds)).round(6)})


def _pick(words: list[str], rows: int, random: np.random.Generator) -> pl.Series:
    return pl.Series(words).gather(random.integers(len(words), size=rows))


def narrow(rows: int) -> pl.DataFrame:
    """For growth: `user` has a value per 10 rows and `site` one per 100."""
    random = np.random.default_rng(2)
    return customers(rows).select(
        "id",
        "x0",
        "y",
        "p",
        user=random.integers(rows // 10, size=rows),
        site=random.integers(rows // 100, size=rows),
        day=np.datetime64("2020-01-01") + random.integers(2000, size=rows),
    )


def wide(rows: int, columns: int, positives: float = 0.05) -> pl.DataFrame:
    random = np.random.default_rng(3)
    table = pl.DataFrame(random.normal(size=(rows, columns)).round(3))
    return table.with_columns(y=(np.arange(rows) < rows * positives).astype(np.int8), p=random.random(rows).round(6))


def stored(path: Path, make: Callable[[], pl.DataFrame]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial, table = path.with_suffix(".partial"), make()
        {".parquet": table.write_parquet, ".jsonl": table.write_ndjson, ".csv": table.write_csv}[path.suffix](partial)
        partial.rename(path)
    return path
