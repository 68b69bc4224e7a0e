"""The rows that a seed selects are a promise: a failure here means that users' splits would change."""

import hashlib
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from helpers import DATA, PREDS, ROOT, corpus_with_copies, table, write_as
from xxhash import xxh64_intdigest

from sampkit.core.draws import Draws
from sampkit.parsing.value_hashes import xxh64

GOLDEN = [line.split("  ", 1) for line in (ROOT / "tests/golden.txt").read_text().splitlines()]


def draw(stream, counter):
    """docs/seeds.md, in plain Python."""
    z = (int.from_bytes(hashlib.sha256(stream.encode()).digest()[:8]) + counter * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def typed_table():
    """A column of each type, made without a library's random numbers, which may change."""
    shares = [draw("typed", row) / 2**64 for row in range(3000)]
    times = [datetime(2024, 1, 1) + timedelta(days=400 * share) for share in shares]
    awkward = [0.0, -0.0, 1e-7, 5.0, 1e21, -2.5, None]
    return pa.table(
        {
            "y": [int(share * 1000) % 3 for share in shares],
            "whole": [int(share * 2**62) - 2**61 for share in shares],
            "float": shares,
            "awkward": [awkward[row % 7] if row % 5 == 0 else share - 0.5 for row, share in enumerate(shares)],
            "cents": [round(share * 9, 2) for share in shares],
            "single": pa.array([round(share, 3) for share in shares], pa.float32()),
            "decimal": [Decimal(f"{share * 100:.2f}") for share in shares],
            "spelt": [f"{share * 40:.{2 + row % 2}f}" for row, share in enumerate(shares)],
            "day": [time.date() for time in times],
            "time": times,
            "zoned": pa.array([time.replace(tzinfo=UTC) for time in times], pa.timestamp("us", "Europe/Paris")),
            "day_first": [time.strftime("%d/%m/%Y %H:%M:%S") for time in times],
            "list": [[row % 40, row % 7] for row in range(3000)],
            "record": pa.array(
                [{"b": share, "a": f"caf\xe9 {row}"} for row, share in enumerate(shares)],
                pa.struct([("b", pa.float64()), ("a", pa.string())]),  # Left to itself, pyarrow 21 sorts the fields.
            ),
        }
    )


def test_generator_is_splitmix64():
    stream = Draws("any")
    vars(stream)["state"] = np.uint64(0)
    assert stream.bits(1, 4).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]


def test_rows_follow_the_specification(sk):
    table(id=[f"k{i}" for i in range(200)])
    by_draw = sorted(range(200), key=lambda row: draw("7/sample", row))
    assert sk("sample in.csv -n 20 --seed 7 --indices").column("row", int) == sorted(by_draw[:20])
    by_draw = sorted(range(200), key=lambda row: draw("7/split", row))
    assert sk("split in.csv --seed 7 --indices --only test").column("row", int) == sorted(by_draw[160:])
    held_out = [i for i in range(200) if draw("7/split/key", xxh64_intdigest(f"k{i}".encode())) < 0.2 * 2**64]
    assert sk("split in.csv --seed 7 --key id --indices --only test").column("row", int) == held_out


def test_order_settles_ties_between_shortened_keys():
    rows, draws = 100_000, Draws("ties")
    strata = np.arange(rows, dtype=np.uint32) % 2 * (2**32 - 1)  # leaves 15 bits of each draw
    assert np.array_equal(draws.order(rows, strata), np.lexsort((draws.bits(0, rows), strata)))


@pytest.mark.parametrize(("digest", "command"), GOLDEN, ids=[command for _, command in GOLDEN])
def test_golden_rows(sk, digest, command):
    if "--extend" in command:
        sk(f"sample {DATA} -n 600 --method head -o first.csv")
        sk("split first.csv --valid 0.1 --strata churn -O earlier")
    if typed := re.search(r"typed\.\w+", command):
        write_as(typed[0], typed_table())
    source = "--indices --to csv" if typed else PREDS if "--estimate" in command else DATA
    if "--similar" in command:
        source = table(text=corpus_with_copies(), churn=[0, 1, 1] * 200)
    assert hashlib.sha256(sk(f"{command} {source} --seed 42").out.encode()).hexdigest()[:16] == digest


def test_keys_of_every_length_are_hashed_as_xxhash_does():
    texts = ["".join(np.random.default_rng(seed).choice([*"ab7 é東"], seed % 130)) for seed in range(400)]
    assert xxh64(pl.Series(texts)).tolist() == [xxh64_intdigest(text.encode()) for text in texts]
