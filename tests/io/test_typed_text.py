"""Text that is written with types: the blocks of a long file give what one look at all its cells does."""

import csv
import random

import pyarrow.parquet as pq
import pytest
from helpers import put

import sampkit

STRAYS = ["007", "-0", "1.50", "1e3", "1.", ".5", " 7", "+7", "NA", "2.5", "7,5", "9" * 16, "0.1234567891234567", ""]
WORDS = ["x^2", "\ufeffa", 'say "hi"', "a,b;c", "two\nlines", "cr\r\nlf", "é", "#", ""]


def long_file(seed, delimiter):
    """Its numbers are plain but for a late cell of each column."""
    chance = random.Random(seed)
    rows = [[chance.choice(WORDS), chance.randint(-99, 99), chance.randint(-999, 999) / 8, n] for n in range(1500)]
    for column in (1, 2):
        rows[chance.randrange(1100, 1500)][column] = STRAYS[(seed + column) % len(STRAYS)]
    with open("in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows([["w", "whole", "part", "n"], *rows])
    return rows


@pytest.mark.parametrize("seed", range(len(STRAYS)))
def test_a_late_cell_decides_its_columns_type(sk, monkeypatch, seed):
    rows = long_file(seed, ",;\t"[seed % 3])
    sk("sample in.csv -p 100% -o whole.parquet")
    frame = sampkit.sample("in.csv", p=1.0)
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "2000")
    sk("sample in.csv -p 100% -o blocks.parquet")
    written = pq.read_table("blocks.parquet")
    assert written == pq.read_table("whole.parquet") and sampkit.sample("in.csv", p=1.0).equals(frame)
    for place, column in enumerate(written.columns):
        spelt = ["" if cell is None else str(cell).removesuffix(".0") for cell in column.to_pylist()]
        assert spelt == [str(row[place]).removesuffix(".0") for row in rows]


def test_rows_that_are_left_out_have_no_say_in_the_types(sk, monkeypatch):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "500")
    put("n,kind\n" + "".join(f"{n},a\n" if n % 50 else "none,b\n" for n in range(1, 2000)))
    sk("sample in.csv -p 100% --where kind=a -o out.parquet")
    assert pq.read_table("out.parquet")["n"].to_pylist() == [n for n in range(1, 2000) if n % 50]
