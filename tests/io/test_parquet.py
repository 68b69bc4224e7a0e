import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import put, shell

MOMENT = datetime(2024, 1, 2, 3, 4, 5, 120000)
TYPED = {
    "zone": pa.array([MOMENT, None], pa.timestamp("us", "+05:30")),
    "date64": pa.array([date(2024, 1, 2), None], pa.date64()),
    "uuid": pa.array([uuid.UUID(int=5).bytes, None], pa.binary(16)).cast(pa.uuid()),
    "ordered": pa.DictionaryArray.from_arrays(pa.array([1, 0], pa.int8()), ["low", "high"], ordered=True),
    "view": pa.array(["a, b", None], pa.string_view()),
    "time": pa.array([time(1, 2, 3), None], pa.time32("ms")),
    "wide": pa.array([Decimal("1.50"), None], pa.decimal256(50, 2)),
    "small": pa.array([Decimal("0.000000010"), Decimal("100")], pa.decimal128(20, 9)),
    "float": pa.array([0.1, 5.0], pa.float32()),
    "double": pa.array([1e-7, 1e21]),
    "unsigned": pa.array([2**64 - 1, 0], pa.uint64()),
    "flag": pa.array([True, None]),
    "nothing": pa.nulls(2),
}
OPAQUE = {
    "map": pa.array([[("k", 1), ("k", 2)], None], pa.map_(pa.string(), pa.int32())),
    "list": pa.array([[1], []]),
    "struct": pa.array([{"a": "x"}, None], pa.struct([("a", pa.string_view())])),
    "binary": pa.array([b"\xff", b""]),
    "duration": pa.array([timedelta(1), None], pa.duration("s")),
}


@pytest.mark.parametrize("options", ["", "--shuffle --seed 1"])
def test_types_values_and_metadata_are_kept(sk, options):
    source = pa.table({**TYPED, **OPAQUE}).append_column(
        pa.field("id", pa.int8(), False, {"unit": "m"}), pa.array([0, 1], pa.int8())
    )
    pq.write_table(source.replace_schema_metadata({"owner": "lab"}), "in.parquet")
    sk(f"sample in.parquet -n 2 --strata zone {options} -o out.parquet")
    before, after = pq.read_table("in.parquet"), pq.read_table("out.parquet")
    assert after.schema.equals(before.schema, check_metadata=True)
    assert sorted(after.to_pylist(), key=lambda row: row["id"]) == before.to_pylist()


def test_the_text_of_values(sk):
    pq.write_table(pa.table(TYPED), "in.parquet")
    assert sk("sample in.parquet -n 2").out.splitlines()[1:] == [
        '2024-01-02T03:04:05.12Z,2024-01-02,00000000-0000-0000-0000-000000000005,high,"a, b",01:02:03,1.5,0.00000001,'
        "0.1,0.0000001,18446744073709551615,true,",
        ",,,low,,,,100,5,1000000000000000000000,0,,",
    ]


@pytest.mark.parametrize("name", OPAQUE)
def test_a_type_that_csv_cannot_hold(refused, name):
    pq.write_table(pa.table({"a": [1, 2], name: OPAQUE[name]}), "in.parquet")
    refused("sample in.parquet -n 1", f'"{name}"', "--to parquet")


@pytest.mark.parametrize(("unit", "value"), [("us", 253402214400_000000), ("ns", 1700000000_123456789)])
def test_int96_keeps_far_dates_and_nanoseconds(sk, unit, value):
    source = pa.table({"t": pa.array([value], pa.timestamp(unit))})
    pq.write_table(source, "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    sk("sample in.parquet -n 1 -o out.parquet")
    assert pq.read_table("out.parquet").equals(source)


def test_pandas_reads_back_the_same_frame(sk):
    frame = pd.DataFrame(
        {"n": pd.array([1, None, 3, 4], "Int64"), "c": pd.Categorical(list("abab"))}, index=[9, 7, 5, 2]
    )
    frame.to_parquet("in.parquet")
    sk("split in.parquet --test 2 --method head -O parts")
    pd.testing.assert_frame_equal(pd.read_parquet("parts/test.parquet"), frame[2:])


def test_hive_folders_keep_values_as_written(sk, tmp_path):
    for number, value in enumerate(["007", "010", "10", "a%2Fb"]):
        (tmp_path / f"d/zip={value}").mkdir(parents=True)
        pq.write_table(pa.table({"x": [number]}), f"d/zip={value}/part.parquet")
    put("junk", "d/.part.crc")
    assert sk("sample d -p 100% --strata zip").column("zip") == ["007", "010", "10", "a/b"]
    sk("sample d/zip=007/part.parquet d/zip=10/part.parquet -n 2 -o out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {"x": [0, 2], "zip": ["007", "10"]}


def test_files_whose_types_differ(refused):
    pq.write_table(pa.table({"x": [1]}), "a.parquet")
    pq.write_table(pa.table({"x": ["1"]}), "b.parquet")
    refused("sample a.parquet b.parquet -n 1", "int64", "string")


def test_csv_columns_get_a_type_only_without_loss(sk, monkeypatch):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "150")
    put(
        "n,x,flag,day,zip,long,money,late,none\n"
        + "1,0.5,true,2024-01-02,007,12345678901234567891,1.10,1,\n" * 9
        + ",1e-07,false,,10,1,2.25,NA,\n-3,2.0,,2024-02-03,11,2,3,2,\n4,0.30000000000000004,,,12,3,4,3,\n"
    )
    sk("sample in.csv -p 100% -o out.parquet")
    result = pq.read_table("out.parquet")
    assert list(map(str, result.schema.types)) == ["int64", "double", "bool", "date32[day]"] + ["string"] * 5
    assert result["x"].to_pylist()[-3:] == [1e-7, 2, 0.1 + 0.2] and result["n"].to_pylist()[-3:] == [None, -3, 4]


def test_a_sample_of_no_rows_still_has_its_columns(sk):
    put("a\n1\n2\n")
    sk("sample in.csv -p 0.000001 --method bernoulli --add-weights --shuffle -o out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {"a": [], "weight": [], "weight_chance": []}


def test_a_named_range_index_stays_with_its_rows(sk):
    frame = pd.DataFrame({"x": list("abcde")}, pd.RangeIndex(101, 111, 2, name="id"))
    frame.to_parquet("in.parquet")
    sk("sample in.parquet -p 100% --shuffle -o out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet").sort_index(), frame)
    assert sk("split in.parquet --time id --only test").out == "x,id\ne,109\n"


def test_a_pandas_period_is_not_written_as_its_number():
    pd.DataFrame({"month": pd.period_range("2025-01", periods=2, freq="M")}).to_parquet("in.parquet")
    result = shell("sampkit sample in.parquet -n 1")  # a process in which pandas has not declared its types
    assert result.returncode == 2 and "--to parquet" in result.stderr


def test_options_for_text_are_refused(refused):
    pq.write_table(pa.table({"x": [1, 2]}), "in.parquet")
    refused("sample in.parquet -n 1 --skip-rows 1", "Parquet")
