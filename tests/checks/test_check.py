import json
import shutil
from datetime import UTC, datetime, time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ATTRITION, DATA, ROOT, put, shell, table
from scipy.stats import ks_2samp

import sampkit


def test_balancing_before_the_split_is_caught(sk):
    sk(f"balance {ATTRITION} --target Attrition --method up -o up.csv")
    sk("split up.csv -O wrong")
    result = sk("check wrong", status=1)
    assert result.value("shared_rows") > 200 and "= wrong/train.csv line" in result.figure("shared_rows")["note"]
    sk("check wrong --require 'shared_rows<=500'")
    sk(f"split {ATTRITION} -O right")
    sk("balance right/train.csv --target Attrition --method up --mark -o up.csv")
    assert sk("check up.csv right/test.csv").value("shared_rows") == 0
    assert sk("check right/test.csv up.csv", status=1).value("added_rows") > 0


@pytest.mark.parametrize(
    ("right", "metric"),
    [("--group user", "shared_groups"), ("--key user", "shared_keys"), ("--time date", "time_overlap")],
)
@pytest.mark.parametrize("command", ["split --valid 0.1", "cv -k 3"])
def test_row_wise_splits_leak(sk, command, right, metric):
    sk(f"{command} {DATA} -O wrong")
    assert f"failed: {metric}" in sk(f"check wrong {right}", status=1).err
    sk(f"{command} {DATA} {right} -O right")
    assert sk(f"check right {right}").count("metric", "value")[metric, "0"] == (3 if "cv" in command else 2)


def test_counts_and_examples(sk):
    table("a.csv", k=list("abc"), t=[1, 2, 3], x=[1, 2, 3])
    table("b.csv", x=[3, 3, 2, 9], k=list("cccz"), t=[3, 3, 4, 5])
    result = sk("check a.csv b.csv --key k --time t", status=1)
    assert [result.value(name) for name in ("shared_rows", "shared_keys", "time_overlap")] == [2, 1, 2]
    assert (
        result.figure("shared_rows")["note"] == "b.csv line 2 = a.csv line 4"
        and '"c"' in result.figure("shared_keys")["note"]
    )
    assert sk("check a.csv b.csv --exclude t,x", status=1).value("shared_rows") == 3


def test_csv_and_parquet_compare_by_value(sk):
    put("x,n,at,flag,gap,id\n1.50,1e3,2024-01-02 03:04:05,TRUE,NA,12345678901234567890\n")
    columns = {"x": [1.5] * 2, "n": [1000] * 2, "at": [datetime(2024, 1, 2, 3, 4, 5)] * 2, "flag": [True] * 2}
    ids = ["12345678901234567890", "12345678901234567891"]
    pq.write_table(pa.table({**columns, "gap": pa.nulls(2, pa.float64()), "id": ids}), "b.parquet")
    assert sk("check in.csv b.parquet", status=1).value("shared_rows") == 1


def test_swapped_cells_are_another_row(sk):
    table("a.csv", x=[1, 7], y=[2, 7])
    table("b.csv", x=[2, "007", 8], y=[1, 7, 8])
    assert sk("check a.csv b.csv").value("shared_rows") == 0


def test_representativeness(sk):
    random = np.random.default_rng(0)
    whole, part = random.normal(size=1000), random.normal(0.5, size=300).round(1)
    table("whole.csv", x=whole, s=["a"] * 500 + ["b"] * 500)
    table("part.csv", x=part, s=["a"] * 240 + ["b"] * 60)
    result = sk("check part.csv --population whole.csv --require 'tvd<=0.1'", status=1)
    assert result.value("ks", class_="x") == pytest.approx(ks_2samp(whole, part).statistic)
    assert result.value("tvd", class_="s") == pytest.approx(0.3)
    assert result.value("psi", class_="s") == pytest.approx(0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5))
    shares = np.bincount(np.searchsorted(np.sort(whole)[99:-1:100], part)) / 300
    assert result.value("psi", class_="x") == pytest.approx(((shares - 0.1) * np.log(shares / 0.1)).sum())
    assert "shared_rows" not in result.out


@pytest.mark.parametrize(
    ("reference", "other"), [([0] * 5 + [1] * 95, [0] * 100), ([5] * 9, [1] * 9), ([5] * 9, [9] * 9)]
)
def test_psi_sees_a_shift_past_a_common_value(sk, reference, other):
    table("a.csv", x=reference)
    table("b.csv", x=other)
    assert sk("check b.csv --population a.csv").value("psi") > 10


def test_equal_dates_in_csv_and_parquet_show_no_drift(sk):
    put("day\n2024-01-02\n")
    pq.write_table(pa.table({"day": [datetime(2024, 1, 2)]}), "b.parquet")
    assert sk("check b.parquet --population in.csv").value("tvd") == 0


def test_other_tools_folders_and_part_columns(sk):
    for name, x in (("train", 1), ("val", 1), ("test", 2), ("train.smote", 2)):
        table(f"parts/{name}.csv", x=[x], part=[name])
    result = sk("check parts", status=1)
    assert result.count("model", "value") == {("parts/val.csv", "1"): 1, ("parts/test.csv", "0"): 1, ("parts", "1"): 1}
    assert "train.smote.csv" in result.figure("skipped_files")["note"]


def test_a_resample_with_no_out_of_bag_row(sk):
    table(x=[1, 2])
    sk("bootstrap in.csv -B 8 -O out")
    assert "has no rows" in sk("check out").err


def test_requests_that_check_nothing(refused):
    refused(f"check {DATA}", "--population")
    refused(f"check {DATA} {DATA} --require 'shared_keys<=0'", "nothing in this report")
    refused(f"check {DATA} --population {DATA} --key id", "--key")


@pytest.mark.parametrize("changed", ["data.csv", "parts/test.csv"])
def test_manifest_survives_a_move_and_notices_one_byte(sk, changed):
    put(DATA.read_bytes(), "here/data.csv")
    command = "split here/data.csv --strata churn --seed 5 -O here/parts --manifest here/parts/manifest.json"
    sk(command)
    first = Path("here/parts/manifest.json").read_text()
    sk(command)
    assert Path("here/parts/manifest.json").read_text() == first
    record = json.loads(first)
    assert (record["seed"], record["options"]["--strata"], record["rows"]) == (5, ["churn"], 1000)
    assert [(entry["path"], entry["rows"]) for entry in record["outputs"]] == [("train.csv", 800), ("test.csv", 200)]
    shutil.move("here", "there")
    sk("check --manifest there/parts/manifest.json")
    file = Path("there", changed)
    file.write_bytes(file.read_bytes().replace(b"u", b"v", 1))
    assert f"{file.name} has changed" in sk("check --manifest there/parts/manifest.json", status=1).err


def test_edited_damaged_and_newer_manifests(sk, refused):
    sk(f"sample {DATA} -n 5 -o s.csv --manifest m.json")
    text = Path("m.json").read_text()
    put(text.replace('"seed": 0', '"seed": 1'), "m.json")
    assert "edited" in sk("check --manifest m.json", status=1).err
    put(text.replace('"format_version": 1', '"format_version": 2'), "m.json")
    refused("check --manifest m.json", "Upgrade")
    put(text[:50], "m.json")
    refused("check --manifest m.json", "damaged")


def test_a_manifest_of_pipes(sk):
    shell(f"cat {DATA} | sampkit sample -n 5 --manifest m.json > s.csv")
    sk("check --manifest m.json", status=1)
    assert sk(f"check --manifest m.json s.csv {DATA}").column("value") == ["0"] * 3


def test_files_stored_with_format_1_still_open(sk):
    stored = ROOT / "tests/stored/format1"
    assert sk(f"check --manifest {stored}/manifest.json").column("value") == ["0"] * 4
    again = sk(f"split {stored}/input.csv --extend {stored} --key id --only test")
    assert again.out == (stored / "test.csv").read_text()


REFERENCE = "x,z\n1.1,1\n2.2,2\n3.3,3\n"


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999", "?", "broken"])
def test_a_stray_cell_does_not_turn_a_drift_gate_off(refused, cell):
    put(REFERENCE, "all.csv")
    put(f"x,z\n101.1,1\n102.2,2\n{cell},3\n")
    refused("check in.csv --population all.csv --require 'ks<=0.1'", "in.csv line 4", cell)


def test_a_column_that_has_vanished_fails(sk):
    put(REFERENCE, "all.csv")
    put("z\n1\n2\n3\n")
    result = sk("check in.csv all.csv --population all.csv --require 'ks<=0.1'", status=1)
    assert 'lacks "x"' in result.err and result.value("ks", model="all.csv", class_="x") == 0
    sk("check in.csv --population all.csv --exclude x")


@pytest.mark.parametrize("cell", ["?", "unknown"])
def test_numbers_with_a_marker_are_not_read_as_labels(sk, refused, cell):
    table("a.csv", x=[*range(100), cell])
    table("b.csv", x=[*np.arange(0.5, 100), cell], y=[0] * 101)
    refused("check b.csv --population a.csv --columns x", "line 102", "--na")
    assert sk(f"check b.csv --population a.csv --columns x --na '{cell}'").value("ks") == pytest.approx(0.01)
    for command in ("split --strata x", "sample -n 5 --method head --order-by x", "score --truth x --pred x"):
        refused(f"{command} a.csv", "line 102", "--na")


def test_a_few_numbers_and_a_word_are_labels_and_a_rule_says_what_it_leaves_out(sk):
    table(children=["0", "1", "2", "3+"] * 5, x=range(20))
    result = sk("check in.csv --population in.csv --require 'ks<=0.1'")
    assert result.value("tvd", class_="children") == 0 and 'ks does not cover "children"' in result.err


def test_drift_with_no_rule_is_not_called_passed(sk):
    table("a.csv", x=[1, 2, 3])
    table("b.csv", x=[7, 8, 9])
    assert "nothing was required" in sk("check a.csv b.csv --columns x").err
    assert "all checks passed" in sk("check a.csv b.csv").err


def test_a_word_among_few_numbers_does_not_escape_a_rule_on_ks(sk):
    table("old.csv", x=[0, 1, 2] * 10, z=range(30))
    table("new.csv", x=[7, 8, "many"] * 10, z=range(30))
    assert '"many"' in sk("check new.csv --population old.csv --require 'ks<=0.1' -q", status=1).err
    sk("check new.csv --population old.csv --require 'ks<=0.1' --require 'tvd<=1'")


def test_no_fold_is_passed_over(sk, refused):
    sk(f"cv {DATA} -k 2 -O folds")
    for part in ("train", "valid"):
        Path(f"folds/fold2/{part}.csv").rename(f"folds/fold2/{part[:2]}.csv")
    refused("check folds", "fold2", "no part")


def test_rows_that_agree_only_in_their_most_varied_columns_are_not_shared(sk):
    same = dict.fromkeys("abcd", range(3))
    table("a.csv", **same, e=[0, 0, 0]), table("b.csv", **same, e=[1, 0, 1])
    assert sk("check a.csv b.csv", status=1).value("shared_rows") == 1


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        (pd.Timestamp("2024-07-01 00:30:00.25", tz="Europe/Paris"), "2024-07-01 00:30:00.250000+02:00"),
        (pd.Timestamp("2024-01-01 05:00", tz="UTC"), "2024-01-01T00:00:00-0500"),
        (pd.Timestamp("2024-01-01 00:00", tz="UTC"), "2024-01-01 01:00:00+01"),
        (time(12, 30), "12:30:00.000000000"),
        (True, "1"),
        (1234567890123456, "1234567890123456.0"),
    ],
)
def test_a_shared_row_is_found_in_another_tool_s_spelling(sk, typed, written):
    pd.DataFrame({"name": ["a"], "cell": [typed]}).to_parquet("train.parquet")
    table("test.csv", name=["a", "a"], cell=[written, written.replace("1", "2", 1)])
    assert sk("check train.parquet test.csv --header", status=1).value("shared_rows") == 1


def test_a_manifest_sees_a_file_that_was_added_to_its_input_folder(sk):
    table("in/a.csv", x=range(10))
    sk("split in/ -O parts --manifest parts/m.json")
    sk("check --manifest parts/m.json")
    table("in/b.csv", x=range(10))
    assert "in/b.csv is not in the manifest" in sk("check --manifest parts/m.json", status=1).err


def test_times_of_csv_and_parquet_are_shared_rows_whatever_the_label_case():
    typed = pl.DataFrame({"at": [datetime(2024, 3, 1, hour, tzinfo=UTC) for hour in range(6)], "x": "a"})
    spelt = typed.with_columns(pl.col("at").dt.to_string(" %FT%TZ"))
    assert sampkit.check(typed, spelt, label_case="ignore")["shared_rows"].value == 6


def test_rows_with_swapped_cells_are_not_shared_and_hide_no_copies():
    def table(rows, first_id=0):
        return pl.DataFrame(rows, ["src", "dst"], orient="row").with_row_index("id", first_id)

    first, second = table([("a", "b"), ("a", "c"), ("a", "d")]), table([("a", "b"), ("b", "a")])
    assert sampkit.check(first.drop("id"), second.drop("id"))["shared_rows"].value == 1
    edges = [edge for a in range(100) for edge in ((f"a{a // 10}x", f"b{a}x"), (f"b{a}x", f"a{a // 10}x"))]
    edges += [("hub", f"c{number}") for number in range(5)]
    assert sampkit.check(table(edges), table(edges[:40:2], 1000))["shared_rows"].value == 20
