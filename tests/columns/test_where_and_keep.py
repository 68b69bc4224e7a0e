"""Choosing rows with --where, and columns with --keep."""

import json
from datetime import date
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest
from design_lists import EVERY
from helpers import DATA, cells, keywords_of, put, shell, table, write_as
from pytest import approx

import sampkit
from sampkit.io.formats.parquet.parquet_reader import Decoder

ROWS = pl.read_csv(DATA, try_parse_dates=True)
WHERE = ["spend>30", "region!=west"]
OPTIONS = " ".join(f"--where '{rule}'" for rule in WHERE)
FIRST = ROWS.filter(pl.col("spend") > 30, pl.col("region") != "west")
DESIGNS = [line for line in EVERY if "--mark" not in line]  # A mark counts the input's rows.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("filtered")
    for ending in ("csv", "jsonl", "parquet", "arrow", "xlsx"):
        write_as(f"{path}/all.{ending}", ROWS.to_arrow()), write_as(f"{path}/first.{ending}", FIRST.to_arrow())
    pq.write_table(ROWS.to_arrow(), path / "all.parquet", row_group_size=70)
    return path


@pytest.mark.parametrize("line", DESIGNS)
@pytest.mark.parametrize(
    "ending", ["csv", *(pytest.param(each, marks=pytest.mark.slow) for each in ("jsonl", "parquet", "arrow", "xlsx"))]
)
def test_a_filter_gives_the_rows_of_filtering_first(sk, monkeypatch, folder, line, ending):
    expected = sk(f"{line} {folder}/first.{ending}").out
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "15000")
    assert sk(f"{line} {folder}/all.{ending} {OPTIONS}").out == expected


@pytest.mark.parametrize("line", DESIGNS)
def test_a_filter_on_a_frame_gives_the_rows_of_filtering_first(line):
    name, keywords = keywords_of(line)
    found = [getattr(sampkit, name)(rows, **keywords, where=where) for rows, where in ((ROWS, WHERE), (FIRST, None))]
    one, other = (each.table() if hasattr(each, "table") else each for each in found)
    assert one.equals(other)


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize(
    ("rule", "ids"),
    [
        ("x>2", [3]), ("x >= 2", [2, 3]), ("x<=150%", [1]), ("x=2", [2]), ("x=", [4]), ("x!=", [1, 2, 3]),
        ("g=a,b", [1, 2]), ("g!=a", [2, 3, 4]), ("g=c,d", [3]), ("g==a", [1]), ("g=a,", [1, 4]),
        ("day>2024-01-31", [2, 3]), ("day=2024-02-01", [2]), ("day:month=2024-02", [2]), ("day:month>=2024-02", [2, 3]),
        ("x>1.5 & g!=b", [3]), ("a>b=1", [1, 3]), ("x:cuts=2=over 2", [3]), ("@1<2", [1]),
    ],
)  # fmt: skip
def test_what_a_rule_means(sk, ending, rule, ids):
    days = [date(2024, 1, 31), date(2024, 2, 1), date(2024, 3, 5), None]
    rows = {
        "id": [1, 2, 3, 4],
        "x": [1.5, 2, 2.5, None],
        "g": ["a", "b", "c,d", None],
        "day": days,
        "a>b": [1, 0, 1, 0],
    }
    write_as(f"in.{ending}", pl.DataFrame(rows).to_arrow())
    assert sk(f"sample in.{ending} -p 100% --where '{rule}' --to csv").column("id", int) == ids


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("spend", ["compares nothing", "quotes"]),
        ("spnd>3", ['"spnd"', '"spend"']),
        ("spend>much", ['"spend"', "spend>100"]),
        ("region>3", ["line 2", '"region"']),
        ("region=nort", ["no row", "nort"]),
        ("spend>1 and calls<2", ['"spend"']),
        ("region=north or region=south", ["region=a,b"]),
        ("spend>__import__(1)", ['"spend"']),
    ],
)
def test_a_bad_rule_is_named(refused, rule, words):
    refused(f"sample {DATA} -n 1 --where '{rule}'", *words)


def test_indices_count_the_input_s_rows_and_manifests_record_the_rule(sk):
    for name in "ab":
        table(f"in/k={name}/0.csv", x=[1, 2, 3])
    options = "-p 100% --where k=b --where 'x>1'"
    assert sk(f"sample in {options} --indices").column("row", int) == [4, 5]
    sk(f"sample in {options} -o out.csv --manifest m.json")
    sk("check --manifest m.json")
    assert json.loads(Path("m.json").read_text())["options"]["--where"] == ["k=b", "x>1"]


def test_what_cannot_match_is_not_decoded(sk, monkeypatch):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "3000")
    pq.write_table(ROWS.to_arrow(), "in.parquet", row_group_size=100)
    decoded, slices = set(), Decoder.slices
    monkeypatch.setattr(
        Decoder, "slices", lambda self, *a: decoded.update((g, c) for g in a[0] for c in a[3]) or slices(self, *a)
    )
    for rule in ("id>950", "id=970,980", "date>=2025-12-20"):
        assert sk(f"sample in.parquet -n 2 --where '{rule}' --keep user").rows
    assert decoded == {(0, 2), (9, 0), (9, 1), (9, 2)}  # The first rows show how dates are spelt.
    put("x\n1\n", "t/k=a/0.csv"), put('x\n"broken\n', "t/k=b/0.csv")
    assert sk("sample t -n 1 --where k=a").out == "x,k\n1,a\n"


@pytest.mark.parametrize(
    "design", ["-n 300", "--per-stratum 100 --strata churn", "-n 100 --cluster user", "-n 300 --replace"]
)
def test_a_filter_on_a_sample_is_a_subgroup(sk, design):
    sk(f"sample {DATA} {design} --add-weights -o s.csv")
    command = "bootstrap s.csv --stat sum:spend -w weight -B 10000"
    sliced = sk(f"{command} --by region").figure("sum:spend", region="north")
    filtered = sk(f"{command} --where region=north").figure("sum:spend")
    assert [filtered[name] for name in ("value", "se", "upper")] == approx(
        [sliced[name] for name in ("value", "se", "upper")], rel=0.03
    )


def test_ids_that_a_rule_removes_are_not_unmatched(sk, refused):
    table("truth.csv", id=range(4), y=[0, 1, 0, 1], site=list("aabb"))
    table("m.csv", id=range(4), p=[0, 1, 1, 0])
    command = "score truth.csv m.csv --on id --truth y --pred p --metrics accuracy"
    assert [sk(f"{command} --where site={site}").column("value") for site in "ab"] == [["1"], ["0"]]
    refused(f"{command} --where place=a", '"place"')
    table("m.csv", id=[0, 2, 3], p=[0, 1, 0])
    refused(f"{command} --where site=a", "lacks 1 id")


def test_filtered_rows_are_not_counted_as_left_out(sk):
    table(g=list("aaab"), y=[0, 1, 1, 1], p=[0, 1, "", ""])
    assert sk("score in.csv --truth y --pred p --where g=a --drop-missing").value("unanswered") == approx(1 / 3)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "arrow"])
@pytest.mark.parametrize(
    ("keep", "names"),
    [("spend,id", ["spend", "id"]), ("c*,!churn", ["calls"]), ("!date,!user", ROWS.drop("date", "user").columns)],
)
def test_kept_columns_come_in_their_order_before_the_added_ones(sk, folder, ending, keep, names):
    whole = sk(f"split {folder}/all.{ending} --strata churn --to csv").rows
    sk(f"split {folder}/all.{ending} --strata churn --keep '{keep}' -o out.{ending}")
    kept = cells(sk(f"sample out.{ending} -p 100% --to csv").out)
    assert kept == [[*names, "part"], *([row[name] for name in (*names, "part")] for row in whole)]


@pytest.mark.parametrize("kind", ["to_pandas", "lazy", "to_arrow", "clone"])
def test_frames_and_new_rows_keep_their_columns_too(kind):
    options = {"target": "churn", "method": "smote", "features": ["spend", "calls", "region"]}
    whole = sampkit.balance(ROWS, **options).select("region", "spend")
    kept = sampkit.balance(getattr(ROWS, kind)(), **options, keep="region,spend")
    assert (kept.collect() if kind == "lazy" else pl.DataFrame(kept)).equals(whole)


def test_a_column_that_is_not_kept_does_not_clash(sk, refused):
    table(part=list("abcde"), x=range(5))
    assert sk("split in.csv --keep '!part'").out.startswith("x,part\n")
    refused("split in.csv --keep x:2", "whole column")
    refused("split in.csv --keep x --indices", "--indices")


@pytest.mark.parametrize("source", ["(echo a,b; yes 1,x)", "yes '{\"a\":1}'", "(echo a; yes 1) | gzip"])
@pytest.mark.slow
def test_the_head_of_an_endless_pipe(source):
    assert len(shell(f"{source} | sampkit sample --method head -n 3 --where a=1 --to jsonl").stdout.splitlines()) == 3


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("n", [1, 300, 600])
def test_the_head_is_that_of_the_whole(sk, monkeypatch, ending, n):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "5000")
    rows = ROWS.with_columns(text=pl.lit("one\ntwo\nthree"))
    write_as(f"in.{ending}", rows.to_arrow())
    found = sk(f"sample in.{ending} --method head -n {n} --where 'spend>30'").column("id", int)
    assert found == rows.filter(pl.col("spend") > 30)["id"].head(n).to_list()
