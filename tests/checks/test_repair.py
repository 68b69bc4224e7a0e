"""Listing leaks, and writing the training part without them."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import corpus_with_copies, put

import sampkit


def test_every_leak_is_listed_and_its_training_rows_are_removed(sk):
    put("id,user,t,x\n1,a,1,5\n2,b,2,6\n3,b,3,7\n4,c,9,8\n5,d,4,9\n6,,1,0\n", "train.csv")
    put("id,user,t,x\n7,e,8,1\n8,b,10,2\n1,a,1,5\n".replace("1,a,1,5", "9,b,11,5"), "test.csv")
    line = "check train.csv test.csv --group user --time t --drop-missing"
    sk(f"{line} --write-leaks leaks.csv", 1)
    assert Path("leaks.csv").read_text().splitlines() == [
        "file,row,metric,earlier_file,earlier_row",
        "test.csv,1,shared_groups,train.csv,1",
        "test.csv,2,shared_groups,train.csv,1",
        "test.csv,0,time_overlap,train.csv,3",
    ]
    sk(f"{line} --write-clean clean.csv")
    assert Path("clean.csv").read_text() == "id,user,t,x\n1,a,1,5\n5,d,4,9\n6,,1,0\n"


def test_copies_under_new_ids_are_removed_too():
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 3))).with_row_index("id")
    test = pl.concat([rows[250:], rows[:40].with_columns(pl.col("id") + 1000)])
    assert sampkit.check(rows[:250], test, write_clean="clean.parquet", write_leaks="leaks.csv").passed
    assert pl.read_parquet("clean.parquet").equals(rows[40:250])
    assert pl.read_csv("leaks.csv").select("row", "earlier_row").rows() == [(50 + row, row) for row in range(40)]


@pytest.mark.parametrize("seed", range(3))
def test_the_cleaned_part_passes_a_check_of_its_texts(sk, seed):
    sampkit.split(pl.DataFrame({"text": corpus_with_copies(seed)}), out_dir="parts", to="csv")
    found = sk("check parts --text text --write-leaks leaks.csv", 1).value("contaminated_rows")
    assert pl.read_csv("leaks.csv").filter(metric="contaminated_rows").height == found > 20
    sk("check parts --text text --write-clean clean.csv")
    sk("check clean.csv parts/test.csv --text text")
    assert pl.read_csv("clean.csv").height > 480 - 2.5 * found


def test_a_leak_between_later_parts_still_fails(sk):
    put("k\na\nb\n", "train.csv"), put("k\nb\nc\n", "valid.csv"), put("k\nc\nd\n", "test.csv")
    failed = sk("check train.csv valid.csv test.csv --write-clean clean.csv --write-leaks leaks.csv", 1)
    assert (
        Path("clean.csv").read_text() == "k\na\n" and "for test.csv" in failed.err and "for valid.csv" not in failed.err
    )
    assert "test.csv,0,shared_rows,valid.csv,1" in Path("leaks.csv").read_text()


def test_no_input_is_replaced_and_no_part_is_emptied(refused):
    put("k\na\nb\n", "train.csv"), put("k\nb\na\n", "test.csv")
    refused("check train.csv test.csv --write-clean train.csv", "input")
    refused("check train.csv test.csv --write-leaks test.csv", "input")
    refused("check train.csv test.csv --write-clean clean.csv --write-leaks leaks.csv", "every row")
