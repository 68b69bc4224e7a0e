"""Rows come back as they went in."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import DATA, put
from polars.testing import assert_frame_equal

import sampkit

ROWS = 40


def awkward_pandas():
    columns = {
        "y": pd.Categorical(["a"] * 30 + ["b"] * 10, ["b", "a", "unused"], ordered=True),
        "n": pd.array([None, *range(1, ROWS)], "Int16") % 7,
        "x": np.linspace(0, 1, ROWS, dtype=np.float32),
        "at": pd.date_range("2024-01-01", periods=ROWS, tz="Europe/Paris"),
        "flag": np.arange(ROWS) % 2 == 0,
        "user_id": np.arange(ROWS),
        7: [[row] for row in range(ROWS)],
    }
    return pd.DataFrame(columns, index=pd.MultiIndex.from_product([list("wxyz"), range(10)], names=["site", None]))


def awkward_polars():
    return pl.DataFrame(
        {
            "y": pl.Series(["a"] * 30 + ["b"] * 10, dtype=pl.Enum(["b", "a", "unused"])),
            "kind": pl.Series(["u", "v"] * 20, dtype=pl.Categorical),
            "n": pl.Series([None, *range(1, ROWS)], dtype=pl.Int16) % 7,
            "money": [Decimal(row * row) / 100 for row in range(ROWS)],
            "at": [datetime(2024, 1, 1) + timedelta(days=row) for row in range(ROWS)],
            "^list.*$": [[row] for row in range(ROWS)],
        }
    )


def test_pandas_keeps_its_dtypes_and_index():
    frame = awkward_pandas().assign(mixed=[1, "one"] * 20, thing=[object()] * ROWS)
    untouched = frame.copy()
    train, test = sampkit.split(frame, strata=["y", "mixed"], shuffle=True)
    pd.testing.assert_frame_equal(pd.concat([train, test]).sort_index(), frame)
    assert sampkit.balance(frame, target="y", method="weights").index.equals(frame.index)
    pd.testing.assert_frame_equal(frame, untouched)


def test_a_named_pandas_index_serves_as_a_column():
    frame = awkward_pandas()
    train, test = sampkit.split(frame, group="site", test=0.25)
    assert len(test) == 10 and not set(train.index.get_level_values(0)) & set(test.index.get_level_values(0))
    latest = sampkit.split(frame.set_index("at"), time="at", gap=timedelta(days=2), test=5)
    assert len(latest.train) == 33 and latest.test.index.equals(pd.Index(frame["at"][-5:]))


def test_new_smote_rows_in_pandas_have_its_dtypes_and_their_bases_index():
    frame = awkward_pandas()
    even = sampkit.balance(frame, target="y", method="smote", mark=True)
    new = even[even["origin"] == "synthetic"]
    assert len(new) == 20 and new.index.equals(frame.index[new["source_row"]]) and set(new["y"]) == {"b"}
    assert even.dtypes[:7].to_dict() == {**frame.dtypes.to_dict(), "user_id": "Int64"} and new["user_id"].isna().all()
    assert new["at"].between(frame["at"].iloc[30], frame["at"].iloc[-1]).all()


@pytest.mark.parametrize("lazy", [False, True])
def test_polars_keeps_its_dtypes(lazy):
    frame = awkward_polars()
    given = frame.lazy() if lazy else frame
    train, test = sampkit.split(given, strata="y")
    assert_frame_equal(pl.concat([train, test]).sort("at"), given)
    even = sampkit.balance(given, target="y", method="smote").lazy().collect()
    assert even.schema == frame.schema and even["y"].to_list().count("b") == 30


def test_arrow_keeps_its_schema():
    table = awkward_polars().to_arrow().replace_schema_metadata({"owner": "lab"})
    assert sampkit.sample(table, n=5, strata="y").schema.equals(table.schema, check_metadata=True)
    assert sampkit.balance(table, target="y", method="smote").schema.types == table.schema.types


def test_a_lazy_frame_is_evaluated_once():
    seen = []

    def reshuffled(batch):
        seen.append(batch.height)
        return batch.sample(fraction=1, shuffle=True)

    folds = sampkit.cv(pl.scan_csv(DATA).map_batches(reshuffled), strata="churn")
    held_out = pl.concat(valid for _, valid in folds).collect()
    assert sum(seen) == 1000 and sorted(held_out["id"]) == list(range(1, 1001))


def test_a_frame_that_changes_later_does_not_change_its_folds():
    frame = pd.read_csv(DATA)
    folds = sampkit.cv(frame)
    before = folds.table()
    frame["spend"] = 0
    pd.testing.assert_frame_equal(folds.table(), before)


def test_text_files_come_back_typed_by_value():
    put("n;x;zip;day;flag;word\n1;1,50;007;2024-01-02;TRUE;a\nNA;2;010;2024-01-03;false;NA\n")
    rows = sampkit.sample("in.csv", p=1, decimal_comma=True).rows()
    assert rows == [(1, 1.5, "007", date(2024, 1, 2), True, "a"), (None, 2.0, "010", date(2024, 1, 3), False, "NA")]


def test_dropped_rows_keep_the_others_positions():
    frame = pd.DataFrame({"g": ["a", None, "b", "c", None, "d"]}, index=list("uvwxyz"))
    folds = sampkit.cv(frame, method="loo", group="g", drop_missing=True)
    assert [valid.tolist() for _, valid in folds.split(frame)] == [[0], [2], [3], [5]]
    assert [valid.index[0] for _, valid in folds] == list("uwxz")


def test_a_frame_is_written_as_parquet_unless_told():
    frame = awkward_polars()
    sampkit.split(frame, test=10, method="head", out_dir="parts")
    assert_frame_equal(pl.read_parquet("parts/test.parquet"), frame[30:])
    sampkit.sample(awkward_pandas().drop(columns=7), n=1, method="head", output="one.csv")
    assert open("one.csv").read() == "y,n,x,at,flag,user_id,site\na,,0,2023-12-31T23:00:00Z,true,0,w\n"  # noqa: SIM115


def test_parquet_with_a_zone_that_polars_lacks():
    pq.write_table(pa.table({"at": pa.array([0], pa.timestamp("ms", "+05:30"))}), "in.parquet")
    assert sampkit.sample("in.parquet", n=1)["at"].dt.epoch().to_list() == [0]


@pytest.mark.parametrize(
    "column",
    [
        pd.arrays.SparseArray([False] * 39 + [True]),
        pd.Categorical([1, 5, 9, 20] * 10),
        pd.Series([1, "one"] * 20),
        pd.qcut(np.arange(ROWS) % 5, 2),
        pd.period_range("2024-01", periods=ROWS, freq="M"),
    ],
    ids=["sparse", "numeric categories", "mixed", "intervals", "periods"],
)
def test_types_of_pandas_own_are_strata_and_survive_smote(column):
    frame = pd.DataFrame({"x": np.arange(ROWS) ** 1.5, "y": [0] * 30 + [1] * 10, "c": column})
    assert len(sampkit.split(frame, strata="c").test) == 8
    even = sampkit.balance(frame, target="y", method="smote")["c"]
    assert even.dtype == frame["c"].dtype and set(even[40:]) <= set(frame["c"][30:]) and even[40:].nunique() > 1


def test_a_named_range_index_stays_with_the_rows_of_an_arrow_table():
    frame = pd.DataFrame({"x": range(100, 110)}, index=pd.RangeIndex(100, 110, name="id"))
    shuffled = sampkit.sample(pa.Table.from_pandas(frame), p=1, shuffle=True).to_pandas()
    assert list(shuffled.index) == list(shuffled["x"]) != list(frame["x"])


def test_a_tilde_is_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    sampkit.sample(DATA, n=3, output="~/few.csv")
    assert (tmp_path / "home/few.csv").exists() and sampkit.sample("~/few.csv", p=1).height == 3


@pytest.mark.parametrize("options", [{}, {"test": 0.01}, {"time": "row"}, {"group": "^t.*$"}, {"where": "row>9"}])
def test_the_parts_of_a_long_frame_are_the_rows_that_its_indices_name(options):
    frame = pl.select(row=pl.int_range(150_000)).with_columns(text=pl.format("no. {}", "row"), pair=pl.struct("row"))
    frame = frame.hstack([frame["row"].alias(""), frame["text"].alias("^t.*$")])
    for part, listed in zip(sampkit.split(frame, **options), sampkit.split(frame, indices=True, **options)):
        assert_frame_equal(part, frame[listed["row"]])
