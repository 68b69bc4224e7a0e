"""The files that the commands of the matrix read, by name. `rows` is the size of the largest."""

import os
from pathlib import Path

import polars as pl
import tables
from measure import WORK

SEED = int(os.environ.get("BENCH_SEED", 1))
_FIFTHS = pl.when(pl.int_range(pl.len()) % 5 == 0).then(pl.lit("test")).otherwise(pl.lit("train"))
_FEATURES = ["x0", "x1", "x2", "x3", "x4", "x5", "y"]


def _customers(rows):
    return tables.customers(rows, SEED)


def _events(rows):
    return tables.events(rows, SEED)


def _clean(rows):
    return _customers(rows).write_csv().encode()


def _now_and_then(rows, line):
    """The line comes after every 1,000 rows."""
    parts = _customers(rows).iter_slices(1000)
    return line.join(part.write_csv(include_header=number == 0).encode() for number, part in enumerate(parts))


# Each has the share of `rows` that it holds, and what makes it.
_TABLES = {
    "customers": (1, _customers),
    "fewer": (1 / 10, _customers),
    "fewest": (1 / 100, _customers),
    "numeric": (1 / 10, lambda rows: _customers(rows).select(_FEATURES)),
    "few_numeric": (1 / 50, lambda rows: _customers(rows).select(_FEATURES)),
    "first": (1, lambda rows: _customers(rows).head(rows * 4 // 5)),
    "last": (1, lambda rows: _customers(rows).tail(rows // 5)),
    "events": (1 / 2, _events),
    "later": (1 / 2, lambda rows: tables.events(rows, SEED + 1)),
    "fewer_events": (1 / 5, _events),
    "fewer_later": (1 / 5, lambda rows: tables.events(rows, SEED + 1)),
    "chances": (1 / 5, lambda rows: tables.chances(rows, SEED)),
    "tags": (1 / 2, lambda rows: tables.tags(rows, SEED)),
    "labelled": (1 / 2, lambda rows: _events(rows).sample(max(rows // 100, 500), seed=1)),
    "earlier": (1 / 2, lambda rows: _events(rows).head(rows * 4 // 5).with_columns(part=_FIFTHS)),
    "repeats": (1 / 2, lambda rows: pl.concat([_events(rows).head(rows // 100), tables.events(rows // 5, SEED + 2)])),
    "folds": (1 / 2, lambda rows: _events(rows).select("y", "p", fold=pl.int_range(rows) % 5 + 1)),
    "truths": (1 / 2, lambda rows: _events(rows).select("id", "y")),
    "scores": (1 / 2, lambda rows: _events(rows).select("id", "p").sample(fraction=1, shuffle=True, seed=1)),
    "queries": (1 / 2, lambda rows: _events(rows).select("y", "p", query=pl.int_range(rows) // 20)),
    "reviews": (1 / 10, lambda rows: tables.reviews(rows, SEED)),
    "texts": (1 / 100, lambda rows: tables.reviews(rows, SEED)),
    "questions": (1 / 1000, lambda rows: tables.reviews(rows, SEED + 1)),
    "chats": (1 / 20, lambda rows: tables.chats(rows, SEED)),
    "embeddings": (1 / 100, lambda rows: tables.embeddings(rows, SEED)),
    "clean": (1 / 2, _clean),
    "spaced": (1 / 2, lambda rows: _customers(rows).write_csv(separator="|", quote_style="never")
               .replace("late, but fine", '"late, but fine"').replace("|", ", ").encode()),
    "padded": (1 / 2, lambda rows: _clean(rows).replace(b"\n", b",,\n")),
    "blank": (1 / 2, lambda rows: _now_and_then(rows, b"\n")),
    "commented": (1 / 2, lambda rows: _now_and_then(rows, b'# checked, "so far"\n')),
    "crlf": (1 / 2, lambda rows: _clean(rows).replace(b"\n", b"\r\n")),
    "cr": (1 / 2, lambda rows: _clean(rows).replace(b"\n", b"\r")),
    "inches": (1 / 2, lambda rows: _clean(rows).replace(b"brief", b'a 5" disk')),
}  # fmt: skip


def path_of(name: str, rows: int) -> Path:
    """Such as events.parquet. It is written on first use."""
    share, make = _TABLES[name.partition(".")[0]]
    return tables.stored(WORK / f"seed{SEED}" / str(rows) / name, lambda: make(max(int(rows * share), 200)))
