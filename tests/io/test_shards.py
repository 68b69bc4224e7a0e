"""Several files as one table."""

import os
from datetime import datetime
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import put

NOON = datetime(2024, 1, 2, 12)


def shards(*tables):
    os.makedirs("d", exist_ok=True)
    for number, columns in enumerate(tables):
        pq.write_table(pa.table(columns), f"d/{number}.parquet")


def codes(words, kind):
    return pa.array(words).dictionary_encode().cast(pa.dictionary(kind, pa.string()))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (pa.array([1], pa.int32()), pa.array([2**40])),
        (pa.array([1]), pa.array([0.5])),
        (pa.array(["a"]), pa.array(["b"], pa.large_string())),
        (pa.array(["a"], pa.string_view()), codes(["b"], pa.int8())),
        (pa.nulls(1), pa.array([[1.5]])),
        (codes([f"a{i}" for i in range(100)], pa.int8()), codes([f"b{i}" for i in range(100)], pa.int8())),
        (codes(["a"], pa.int8()), codes([f"b{i}" for i in range(300)], pa.int16())),
        (pa.array([NOON], pa.timestamp("ms")), pa.array([NOON.replace(microsecond=1)], pa.timestamp("us"))),
    ],
)
def test_shards_that_differ_harmlessly_are_one_table(sk, one, other):
    shards({"x": one, "n": range(len(one))}, {"n": range(len(other)), "x": other})
    put("", "d/2.parquet")
    sk("split d --strata x --test 1 -o out.parquet")
    expected = one.to_pylist() + other.to_pylist()
    assert pq.read_table("out.parquet")["x"].to_pylist() == pl.read_parquet("out.parquet")["x"].to_list() == expected
    assert [value for (value,) in duckdb.sql("select x from 'out.parquet'").fetchall()] == expected
    assert len(pd.read_parquet("out.parquet")) == len(expected)


def test_pandas_shards_of_other_widths_and_labels(sk):
    os.mkdir("d")
    pd.DataFrame({"x": pd.array([1, None], "Int8")}).to_parquet("d/0.parquet")
    pd.DataFrame({"x": pd.array([2**40], "Int64")}, pd.RangeIndex(2, 3)).to_parquet("d/1.parquet")
    sk("sample d -n 3 -o out.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet("out.parquet"), pd.DataFrame({"x": pd.array([1, None, 2**40], "Int64")})
    )


def test_widening_never_loses_a_value(refused):
    shards({"x": [2**60 + 1]}, {"x": [0.5]})
    refused("sample d -n 2 -o out.parquet", '"x"', "does not fit")


def test_text_shards_in_another_order_or_case(sk):
    put("id,Name\n1,a\n", "d/0.csv"), put("name;id\nb;2\n", "d/1.csv")
    assert sk("sample d -n 2").out == "id,Name\n1,a\n2,b\n"


def test_a_column_that_a_report_does_not_use_never_stops_it(sk, refused):
    shards({"y": [1], "p": [0.9], "odd": [1], "only": [b"x"]}, {"odd": [["a"]], "y": [0], "p": [0.2]})
    assert sk("score d --truth y --prob p").value("roc_auc") == 1
    refused("score d --truth y --prob p --by odd", '"odd"', "int64")
    refused("score d --truth y --prob p --by only", '"only"')
    refused("sample d -n 1 -o out.parquet", "different columns")


def test_linked_subfolders_are_read_and_unreadable_ones_stop(sk, refused, monkeypatch):
    put("x\n1\n", "d/a/0.csv"), put("x\n2\n", "elsewhere/0.csv"), put("x\n3\n", "d/_year=2024/0.csv")
    refused("sample d -p 100%", '"_year"')
    Path("d/_year=2024/0.csv").unlink()
    os.symlink("../elsewhere", "d/b")
    assert sk("sample d -p 100%").column("x") == ["1", "2"]
    os.symlink("a", "d/c")
    refused("sample d -p 100%", "twice")
    os.unlink("d/c")
    scandir = os.scandir

    def locked(path):  # permissions do not hold for root
        if str(path) == "d/a":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", locked)
    assert "d/a: Permission denied" in sk("sample d -p 100%", status=2).err
