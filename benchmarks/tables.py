"""The tables that the benchmarks read. Each is written once, from a fixed seed."""

import gzip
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


def events(rows: int, seed: int = 1) -> pl.DataFrame:
    """Its ids, times and floats are all distinct, and its users are texts with ten rows each."""
    random = np.random.default_rng([seed, 1])
    amount, kind = random.lognormal(3, 1, rows), random.integers(20, size=rows)
    odds = np.exp(random.normal(-1, 1.5, rows))
    return pl.DataFrame(
        {
            "id": "ev-" + pl.Series(random.integers(2**63, size=rows)).cast(pl.String),
            "user": "user-" + pl.Series(random.integers(rows // 10, size=rows)).cast(pl.String),
            "ts": np.datetime64("2024-01-01", "us") + random.integers(365 * 86_400 * 10**6, size=rows),
            "amount": amount,
            "forecast": amount * random.lognormal(0, 0.3, rows),
            "kind": "kind-" + pl.Series(kind).cast(pl.String),
            "guess": "kind-" + pl.Series(np.where(random.random(rows) < 0.8, kind, kind // 2)).cast(pl.String),
            "y": (random.random(rows) < odds / (1 + odds)).astype(np.int64),
            "p": odds / (1 + odds),
        }
    )


def sentences(rows: int, words: int, random: np.random.Generator) -> pl.Series:
    """Words follow Zipf's law."""
    vocabulary = pl.Series([f"w{number:x}" for number in range(50_000)])
    chosen = vocabulary.gather((50_000 ** random.random(rows * words)).astype(np.uint32) - 1)
    return chosen.reshape((-1, words)).arr.join(" ")


def reviews(rows: int, seed: int = 1) -> pl.DataFrame:
    """Each text has 100 words, with line breaks, commas and quotes among them."""
    random = np.random.default_rng([seed, 2])
    first, second, third, last = (sentences(rows, 25, random) for _ in range(4))
    text = first + ",\n" + second + ' "' + third + '"\n\n' + last
    return pl.DataFrame({"id": np.arange(rows), "text": text, "y": (random.random(rows) < 0.2).astype(np.int8)})


def chats(rows: int, seed: int = 1) -> pl.DataFrame:
    random = np.random.default_rng([seed, 3])
    turns = [
        pl.struct(role=pl.lit(role), content=pl.lit(sentences(rows, words, random) + "\n"))
        for role, words in [("user", 20), ("assistant", 60), ("user", 10), ("assistant", 40)]
    ]
    about = pl.struct(model=_pick(["small", "large"], rows, random), seconds=pl.Series(random.random(rows)))
    return pl.select(id=pl.int_range(rows), messages=pl.concat_list(turns), about=about)


def embeddings(rows: int, seed: int = 1) -> pl.DataFrame:
    random = np.random.default_rng([seed, 4])
    table = pl.DataFrame(random.standard_normal((rows, 500), np.float32))
    return table.with_columns(y=(random.random(rows) < 0.2).astype(np.int8))


def chances(rows: int, seed: int = 1) -> pl.DataFrame:
    """A probability for each of ten classes."""
    random = np.random.default_rng([seed, 5])
    shares = random.dirichlet(np.ones(10), rows)
    truth = (shares.cumsum(axis=1)[:, :-1] < random.random((rows, 1))).sum(axis=1)
    return pl.DataFrame(shares, [f"p_{code}" for code in range(10)]).with_columns(y=truth)


def tags(rows: int, seed: int = 1) -> pl.DataFrame:
    """Ten labels that a row may have, and a guess at each."""
    random = np.random.default_rng([seed, 6])
    truth = {f"y_{tag}": random.random(rows) < 0.2 for tag in "abcdefghij"}
    guesses = {f"guess_{name[2:]}": has ^ (random.random(rows) < 0.05) for name, has in truth.items()}
    return pl.DataFrame(truth | guesses).cast(pl.Int8)


def _write_gzip(table: pl.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(table.write_csv().encode(), compresslevel=1))


def _write_workbook(table: pl.DataFrame, path: Path) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [table.columns, *table.iter_rows()]:
        sheet.append(row)
    book.save(path)


_WRITERS = {
    ".parquet": pl.DataFrame.write_parquet,
    ".arrow": pl.DataFrame.write_ipc,
    ".jsonl": pl.DataFrame.write_ndjson,
    ".csv": pl.DataFrame.write_csv,
    ".gz": _write_gzip,
    ".xlsx": _write_workbook,
}


def stored(path: Path, make: Callable[[], pl.DataFrame | bytes]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial, table = path.with_suffix(".partial"), make()
        if isinstance(table, bytes):
            partial.write_bytes(table)
        else:
            _WRITERS[path.suffix](table, partial)
        partial.rename(path)
    return path
