import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ATTRITION, DATA, put, read, shell, table
from sklearn.neighbors import NearestNeighbors

from sampkit.balancing.smote.neighbours import Search

SMOTE = "balance in.csv --target y --method smote --mark"


def nearest(numbers, categories, k):
    return Search(numbers, categories).nearest(k, np.arange(len(numbers)))


def new_rows(result):
    return [row for row in result.rows if row["origin"] == "synthetic"]


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ("", [10, 10, 10]),
        ("--ratio 0.5", [20, 20, 10]),
        ("--per-class 25", [25, 25, 10]),
        ("--method up", [100, 100, 100]),
        ("--method up --ratio 0.57", [100, 57, 57]),  # case 8
        ("--method smote --ratio 0.57", [100, 57, 57]),
        ("--method smote --per-class 20", [100, 30, 20]),
        ("--method smote --grow 1.5", [150, 45, 15]),
    ],
)
def test_class_sizes(sk, options, sizes):
    table(y=["a"] * 100 + ["b"] * 30 + ["c"] * 10, x=np.arange(140) / 4)
    result = sk(f"balance in.csv --target y --mark {options}")
    assert result.count("y") == dict(zip("abc", sizes))
    originals = [row for row in result.rows if row["origin"] == "original"]
    assert (
        len({row["source_row"] for row in originals}) == len(originals) == (140 if options[:3] == "--m" else sum(sizes))
    )
    assert all(float(row["x"]) == int(row["source_row"]) / 4 for row in result.rows if row["origin"] != "synthetic")


def test_many_class_codes(sk):
    table(y=[*range(30), *range(30), 0], sparse=[*range(10, 70, 2), *range(10, 70, 2), 10])
    assert (
        len(sk("balance in.csv --target y").rows) == len(sk("balance in.csv --target sparse --per-class 2").rows) == 60
    )


def test_weights_are_those_of_scikit_learn(sk):
    table(y=list("aaab"))
    assert sk("balance in.csv --target y --method weights").column("weight", float) == pytest.approx([2 / 3] * 3 + [2])


def test_whole_numbers_are_rounded_without_bias(sk):
    columns = {"flag": [0, 1], "step": [4, 5], "small": [10, 20], "y": [1, 1]}
    pq.write_table(pa.table({k: pa.array(v + [0] * 2000, pa.uint8()) for k, v in columns.items()}), "in.parquet")
    sk("balance in.parquet --target y --method smote -o out.parquet")
    made = pq.read_table("out.parquet").slice(2002)
    assert set(made.schema.types) == {pa.uint8()} and set(made["small"].to_pylist()) == set(range(10, 21))
    assert [np.mean(made[name].to_numpy()) for name in ("flag", "step")] == pytest.approx([0.5, 4.5], abs=0.04)


def test_smote_with_few_minority_rows_lowers_neighbours_or_stops(sk, refused):
    table(x=[1.5, 2, 3, 4, 5, 6, 7, 8], y=[1, 1, 1, 0, 0, 0, 0, 0])
    assert "neighbours lowered to 2" in sk(SMOTE).err
    table(x=[1.5, 2, 3], y=[1, 0, 0])
    refused(SMOTE, "--method up")


def test_every_row_is_a_base_equally_often(sk):
    table(x=np.arange(30) ** 1.5, y=[1] * 10 + [0] * 20)
    assert sorted(int(row["source_row"]) for row in new_rows(sk(SMOTE))) == list(range(10))
    found = nearest(np.array([[4.0], [4], [4], [9]]), np.zeros((4, 0)), 2)
    assert found.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]


def test_smote_makes_plausible_rows_of_a_real_table(sk):
    random, rows = np.random.default_rng(0), range(120)
    y = [int(i % 6 == 0) for i in rows]
    table(
        customerId=random.permutation(500)[:120], row=[i + i // 3 for i in rows],
        mail=[f"p{i}@x.org" for i in rows], town=[f"{y[i]}-{random.integers(3)}" for i in rows],
        zip=[f"0{random.integers(10, 13)}" for _ in rows], price=[f"{10 + random.random():.2f}" for _ in rows],
        gaps=["" if i % 4 == 0 else 50 + i % 7 for i in rows],
        day=[f"{date(2024, 1, 1) + timedelta(i):%d/%m/%Y}" for i in rows], y=y,
    )  # fmt: skip
    result = sk(SMOTE)
    assert 'identifiers, left empty: "customerId", "row", "mail"' in result.err
    made = new_rows(result)
    assert len(made) == 80
    for row in made:
        assert row["customerId"] == row["row"] == row["mail"] == "" and row["town"].startswith("1-")
        assert row["zip"] in ("010", "011", "012") and re.fullmatch(r"1[01]\.\d\d", row["price"])
        assert (row["gaps"] == "") == (int(row["source_row"]) % 4 == 0) and 50 <= int(row["gaps"] or 50) <= 56
        assert datetime(2024, 1, 1) <= datetime.strptime(row["day"], "%d/%m/%Y") <= datetime(2024, 4, 24)
    assert {row["day"] for row in made} - {row["day"] for row in read("in.csv") if row["y"] == "1"}


@pytest.mark.parametrize("scaled", [True, False])
def test_new_rows_lie_between_neighbours(sk, scaled):
    points = (np.random.default_rng(1).normal(size=(200, 3)) * [1, 10, 100]).round(7)
    table(a=points[:, 0], b=points[:, 1], c=points[:, 2], y=[1] * 40 + [0] * 160)
    space = points[:40] / (points[:40].std(axis=0) if scaled else 1)
    neighbours = NearestNeighbors(n_neighbors=3).fit(space).kneighbors(return_distance=False)
    for row in new_rows(sk(f"{SMOTE} --neighbors 3" + ("" if scaled else " --no-scale"))):
        base = int(row["source_row"])
        shares = (np.array([float(row[name]) for name in "abc"]) - points[base]) / (
            points[neighbours[base]] - points[base]
        )
        assert any(np.ptp(share) < 1e-3 and 0 <= share[2] <= 1 for share in shares)


@pytest.mark.parametrize("features", [4, 40])
def test_neighbours_equal_scikit_learns(features):
    points = np.random.default_rng(2).normal(1000, 1, size=(3000, features))
    expected = NearestNeighbors(n_neighbors=5, algorithm="kd_tree").fit(points).kneighbors(return_distance=False)
    assert np.array_equal(nearest(points, np.zeros((3000, 0)), 5), expected)


@pytest.mark.parametrize(("features", "levels"), [(2, 2), (3, 30), (12, 3)])
def test_ties_go_to_the_earlier_row(features, levels):
    random = np.random.default_rng(3)
    numbers, codes = random.integers(3, size=(400, features)).astype(float), random.integers(levels, size=(400, 1))
    distances = ((numbers[:, None] - numbers) ** 2).sum(axis=2) + (codes != codes.T) + np.diag([np.inf] * 400)
    assert np.array_equal(nearest(numbers, codes, 30), np.argsort(distances, kind="stable")[:, :30])


def test_parquet_types_are_kept(sk):
    rows = range(30)
    source = pa.table(
        {
            "id": pa.array(rows, pa.int32()),
            "x": pa.array([i / 7 for i in rows], pa.float32()),
            "money": pa.array([Decimal(i) / 4 for i in rows], pa.decimal128(6, 2)),
            "at": pa.array([datetime(2024, 1, 1) + timedelta(hours=7 * i) for i in rows], pa.timestamp("ms", "+05:30")),
            "day": [date(2024, 1, 1 + i) for i in rows],
            "kind": pa.array(list("abc") * 10).dictionary_encode(),
            "flag": [i % 2 == 0 for i in rows],
            "tags": [[i] for i in rows],
            "y": [i < 8 for i in rows],
        }
    )
    pq.write_table(source, "in.parquet")
    sk("balance in.parquet --target y --method smote -o out.parquet")
    result = pq.read_table("out.parquet")
    assert result.schema == pq.read_schema("in.parquet")
    for row in result.slice(30).to_pylist():
        assert row["id"] is row["tags"] is None and row["y"] is True and row["kind"] in "abc"
        assert all(
            source[name][0].as_py() <= row[name] <= source[name][7].as_py() for name in ("x", "money", "at", "day")
        )


def test_same_new_rows_for_any_format_and_batch_size(sk, monkeypatch):
    sk(f"sample {ATTRITION} -p 100% -o in.parquet")
    expected = sk(f"balance {ATTRITION} --target Attrition --method smote").out
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "40000")
    assert sk("balance in.parquet --target Attrition --method smote").out == expected


def test_column_options_and_spelling(sk, refused):
    put("a;b;c;y\n" + "".join(f"{i},50;{i % 3 * 10};{i * i};{int(i < 4)}\n" for i in range(12)))
    refused(SMOTE, "--decimal-comma")
    for line in sk(f"{SMOTE} --decimal-comma --categorical b --exclude c").out.splitlines()[13:]:
        assert re.fullmatch(r"[0-3],\d\d;[12]?0;;1;synthetic;\d", line)
    assert all(re.match(r";;\d;1", line) for line in sk(f"{SMOTE} --features c").out.splitlines()[13:])


def test_tables_that_cannot_be_balanced(refused):
    table(x=[1.5, 2], y=["a", "a"])
    refused(SMOTE, "only the class")
    refused(f"balance {ATTRITION} --target Age", "continuous", "--per-class")
    table(t=list("ababa"), y=[1, 1, 0, 0, 0])
    refused(SMOTE, "numeric", "--method up")


@pytest.mark.parametrize("prefix", ["", "--prefix my_"])
def test_added_rows_are_not_split(sk, refused, prefix):
    sk(f"balance {DATA} --target churn --method up --mark {prefix} -o up.csv")
    refused("split up.csv", "balance only the training part")
    refused("cv up.csv", "balance only the training part")


@pytest.mark.parametrize("name", ["type_id", "zip", "Postcode", "product_code"])
def test_ids_with_few_values_and_codes_are_categories(sk, name):
    table(km=[3, 9, 4, 7, 5, 8], **{name: [10, 90] * 3}, y=[0, 0, 0, 0, 1, 1])
    assert {row[name] for row in new_rows(sk(SMOTE))} <= {"10", "90"}


def test_a_year_is_never_an_identifier(sk):
    table(year=range(1990, 2020), x=np.arange(30) ** 1.5, y=[0, 0, 1] * 10)
    assert all(1990 <= int(row["year"]) < 2020 for row in new_rows(sk(SMOTE)))


def test_smote_refuses_numbers_whose_squares_overflow(refused):
    table(x=1e200 * (1 + np.arange(30) / 7), y=[0, 0, 1] * 10)
    refused(f"{SMOTE} --no-scale", '"x"', "too large")


def test_smote_streams_any_number_of_rows():
    table(x=np.arange(30) ** 1.5, y=[0, 0, 1] * 10)
    result = shell(f"ulimit -d 3000000; sampkit {SMOTE} --per-class 1000000000 | head -1000 | wc -l")
    assert result.stdout.strip() == "1000" and result.stderr == ""


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_smote_makes_no_impossible_dates_or_flags(sk, ending):
    random = np.random.default_rng(1)
    days = pl.Series(np.datetime64("2023-01-01") + random.integers(700, size=200))
    ends = days.cast(pl.String).set(pl.Series(random.random(200) < 0.4), "9999-12-31")
    columns = {"day": days.dt.to_string("%Y%m%d").cast(pl.Int64), "end": ends, "sign": random.choice([-1, 1], 200)}
    columns["left"] = columns["day"].clone().scatter(range(0, 200, 30), 0).scatter(range(10, 200, 30), 99991231)
    getattr(pl.DataFrame({"y": np.arange(200) % 10 == 0, **columns}), f"write_{ending}")(f"in.{ending}")
    sk(f"balance in.{ending} --target y --method smote -o out.csv")
    new = pl.read_csv("out.csv", infer_schema=False)[200:]
    assert new["day"].str.to_date("%Y%m%d").n_unique() > 50 and set(new["sign"]) == {"-1", "1"}
    assert set(new["left"].replace("0", None).str.to_date("%Y%m%d").dt.year()) == {None, 2023, 2024, 9999}
    assert set(new["end"].str.head(4)) == {"2023", "2024", "9999"}


@pytest.mark.parametrize("levels", [[30], [3, 40], [2, 5, 400]])
def test_trees_find_the_same_neighbours_among_categories_as_all_pairs_do(levels, monkeypatch):
    random = np.random.default_rng(len(levels))
    numbers, categories = random.normal(size=(600, 2)).round(1), random.integers(levels, size=(600, len(levels)))
    numbers[:15] = random.normal(size=(15, 2)) * 1e-9  # These differ by less than a distance of 1 can show.
    by_all_pairs = nearest(numbers, categories, 5)
    monkeypatch.setattr("sampkit.balancing.smote.neighbours._ROWS_A_TREE", 30)
    monkeypatch.delattr("sampkit.balancing.smote.neighbours._by_blocks")
    assert np.array_equal(nearest(numbers, categories, 5), by_all_pairs)


@pytest.mark.parametrize(("columns", "kinds"), [(2, 0), (2, 3), (12, 0), (3, 40)])
def test_some_rows_have_the_neighbours_that_they_have_among_all(columns, kinds):
    random = np.random.default_rng(columns)
    numbers, categories = random.normal(size=(4000, columns)).round(1), random.integers(kinds or 1, size=(4000, 1))
    search = Search(numbers, categories)
    every = search.nearest(3, np.arange(4000))
    for rows in (random.integers(4000, size=300), np.zeros(0, np.int64)):
        assert np.array_equal(search.nearest(3, rows), every[rows])
