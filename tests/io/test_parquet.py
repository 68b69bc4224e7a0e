import json
import os
import threading
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import put, shell

import sampkit
from sampkit.io.opening import open_table
from sampkit.io.read_options import ReadOptions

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
    assert pq.read_table("out.parquet").to_pydict() == {"a": [], "weight": [], "weight_chance": [], "weight_rows": []}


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


SPARK = b"org.apache.spark.sql.parquet.row.metadata"


def test_what_describes_the_schema_is_kept_true_or_dropped(sk):
    field = {"name": "t", "type": "timestamp", "nullable": True, "metadata": {}}
    about = {SPARK: json.dumps({"type": "struct", "fields": [field]}), "parquet.avro.schema": "{}", "owner": "lab"}
    os.makedirs("d/day=1")
    with pq.ParquetWriter(
        "d/day=1/0.parquet",
        pa.schema({"t": pa.timestamp("us")}),
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    ) as writer:
        writer.write_table(pa.table({"t": [MOMENT] * 5}))
        writer.add_key_value_metadata(about)
    sk("split d -o out.parquet")
    footer = pq.read_metadata("out.parquet").metadata
    assert [each["name"] for each in json.loads(footer[SPARK])["fields"]] == ["t", "day", "part"]
    assert footer[b"owner"] == b"lab" and b"parquet.avro.schema" not in footer
    assert pq.read_schema("out.parquet").field("t").type == pa.timestamp("us")


def test_keys_added_to_the_footer_are_kept(sk):
    with pq.ParquetWriter("in.parquet", pa.schema({"x": pa.int64()})) as writer:
        writer.write_table(pa.table({"x": [1]}))
        writer.add_key_value_metadata({"late": "yes"})
    sk("sample in.parquet -n 1 -o out.parquet")
    assert pq.read_metadata("out.parquet").metadata[b"late"] == b"yes"


@pytest.mark.parametrize(
    "columns", [None, pd.MultiIndex.from_tuples([("a", 1), ("a", 2)]), pd.to_datetime(["2024", "2025"])]
)
def test_pandas_polars_and_duckdb_read_any_column_names_back(sk, columns):
    values = np.arange(20).reshape(10, 2)
    pd.DataFrame(values, columns=columns).to_parquet("in.parquet")
    sk("split in.parquet -o out.parquet")
    for frame in (
        pd.read_parquet("out.parquet"),
        pl.read_parquet("out.parquet").to_pandas(),
        duckdb.sql("from 'out.parquet'").df(),
    ):
        assert (frame.iloc[:, :2].to_numpy() == values).all() and (frame["part"] == "test").sum() == 2


def test_an_unnamed_range_of_labels_stays_with_its_rows(sk):
    frame = pd.DataFrame({"x": range(10)}, pd.RangeIndex(100, 110))
    frame.to_parquet("in.parquet")
    sk("sample in.parquet -p 100% --shuffle -o out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet").sort_index(), frame)
    assert sk("sample in.parquet -n 1 --method head").out == "x\n0\n"


@pytest.mark.parametrize(
    ("value", "kind"),
    [("interval 3 day", "Interval"), ("1::variant", "Variant"), ("'POINT (1 2)'::geometry", "Geometry")],
)
def test_a_type_that_would_be_lost_is_refused_only_when_written(sk, refused, value, kind):
    if kind == "Variant" and pa.__version__.startswith("21."):
        pytest.skip("this pyarrow cannot open such a file")
    duckdb.sql(f"copy (select 1 as x, {value} as odd) to 'in.parquet' (geoparquet_version 'NONE')")
    refused("sample in.parquet -n 1 -o out.parquet", '"odd"', kind)
    assert sk("bootstrap in.parquet --stat sum:x").value("sum:x") == 1


def test_the_box_of_geoparquet_holds_all_shards(sk, refused):
    def write(name, box, **more):
        about = {"columns": {"g": {"encoding": "WKB", "geometry_types": ["Point"], "bbox": box, **more}}}
        pq.write_table(pa.table({"g": [b"x"]}, metadata={"geo": json.dumps(about)}), name)

    write("a.parquet", [0, 0, 1, 1]), write("b.parquet", [-5, 2, 0, 3]), write("c.parquet", [0, 0, 1, 1], crs={"id": 1})
    sk("sample a.parquet b.parquet -n 2 -o out.parquet")
    assert json.loads(pq.read_schema("out.parquet").metadata[b"geo"])["columns"]["g"]["bbox"] == [-5, 0, 1, 3]
    refused("sample a.parquet c.parquet -n 2 -o out.parquet", "coordinates")


def test_infinite_dates_and_the_end_of_the_day(sk):
    rows = "('infinity'::date, '-infinity'::timestamp, '24:00'::time), ('2024-01-02', '2024-01-02 03:04', '05:06')"
    duckdb.sql(f"copy (from (values {rows}) t(d, t, c)) to 'in.parquet'")
    assert (
        sk("sample in.parquet -n 2").out
        == "d,t,c\ninfinity,-infinity,24:00:00\n2024-01-02,2024-01-02T03:04:00,05:06:00\n"
    )
    put("d\n+10000-01-01\n")
    sk("sample in.csv -n 1 -o out.parquet")
    assert pq.read_table("out.parquet")["d"].to_pylist() == ["+10000-01-01"]


def test_a_map_of_string_views(sk):
    source = pa.table({"m": pa.array([[("k", "v")], []], pa.map_(pa.string_view(), pa.string_view()))})
    pq.write_table(source, "in.parquet")
    sk("sample in.parquet -n 2 -o out.parquet")
    assert pq.read_table("out.parquet").to_pylist() == source.to_pylist()


def test_a_flipped_bit_is_found_by_the_page_checksum(refused):
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    pq.write_table(pa.table({"x": [1000, 2000]}), "in.parquet", write_page_checksum=True, **plain)
    put(
        Path("in.parquet").read_bytes().replace((2000).to_bytes(8, "little"), (67536).to_bytes(8, "little")),
        "in.parquet",
    )
    refused("sample in.parquet -n 2", "checksum")


@pytest.mark.parametrize("codec", ["zstd", "gzip", "lz4", "brotli", "none"])
def test_the_codec_is_the_inputs(sk, codec):
    pq.write_table(pa.table({"x": range(10)}), "in.parquet", compression=codec)
    sk("split in.parquet -O parts"), sk("split in.parquet -o out.parquet")
    found = {
        pq.read_metadata(name).row_group(0).column(0).compression
        for name in ("in.parquet", "parts/test.parquet", "out.parquet")
    }
    assert len(found) == 1


def test_blocks_are_sized_by_decoded_bytes():
    texts = pa.array([letter * 10_000 for letter in "abcdefghijklmnopqrst"] + ["short"])
    rows = pa.DictionaryArray.from_arrays(np.append(np.full(5000, 20), np.arange(100_000) % 20), texts)
    pq.write_table(pa.table({"text": rows}), "in.parquet", store_schema=False)
    assert max(block.rows for block in open_table("in.parquet", ReadOptions()).checked().blocks) * 10_000 < 30e6


def test_check_compares_any_type_by_value(sk):
    first = {name: values[:1] for name, values in OPAQUE.items()}
    pq.write_table(pa.table(OPAQUE), "a.parquet")
    pq.write_table(pa.table({**first, "list": pa.array([[1]], pa.large_list(pa.int8()))}), "same.parquet")
    pq.write_table(pa.table({**first, "list": [[1, 1]]}), "other.parquet")
    assert sk("check a.parquet same.parquet", status=1).value("shared_rows") == 1
    assert sk("check a.parquet other.parquet").value("shared_rows") == 0


@pytest.mark.parametrize("codec", ["none", "snappy", "zstd", "gzip", "lz4"])
def test_plain_columns_keep_their_types_and_bytes_do_not_depend_on_blocks(sk, monkeypatch, codec):
    kinds = [pa.int8(), pa.uint64(), pa.float32(), pa.bool_(), pa.string(), pa.large_string()]
    kinds += [pa.timestamp("ms"), pa.timestamp("ns", "UTC")]
    numbers = pa.array([None, *range(100)] * 30)
    table = pa.table({f"^{kind}$": numbers.cast(kind) for kind in kinds}, metadata={"origin": "café"})
    pq.write_table(table, "in.parquet", compression=codec)
    monkeypatch.setattr("sampkit.io.formats.typed.BATCH_BYTES", 20_000)
    written = set()
    for size in (1 << 20, 3000):
        monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", str(size))
        sk("sample in.parquet -p 100% -o out.parquet")
        written.add(Path("out.parquet").read_bytes())
    ours, theirs = pq.ParquetFile("out.parquet"), pq.ParquetFile("in.parquet")
    assert len(written) == 1 and ours.read().equals(table, check_metadata=True) and ours.num_row_groups > 1
    assert [str(each.logical_type) for each in ours.schema][-4:-2] == ["String", "String"]
    assert ours.metadata.row_group(0).column(0).compression == theirs.metadata.row_group(0).column(0).compression


@pytest.mark.parametrize("table", [pa.table({"a": [1]}, metadata={"kept": b"\x80\x04"}), pa.table({"a\0b": [1]})])
def test_what_polars_cannot_name_is_written_all_the_same(sk, table):
    pq.write_table(table, "in.parquet")
    sk("sample in.parquet -n 1 -o out.parquet")
    assert pq.read_table("out.parquet").equals(pq.read_table("in.parquet"), check_metadata=True)


def test_no_thread_outlives_a_failed_write(sk, monkeypatch):
    def fail(output, data):
        raise sampkit.Error("the disk is full.")

    pq.write_table(pa.table({"a": range(5000)}), "in.parquet")
    monkeypatch.setattr("sampkit.io.formats.typed.BATCH_BYTES", 2000)
    monkeypatch.setattr("sampkit.storage.output_stream.Output.write", fail)
    before = {each for each in threading.enumerate() if not each.daemon}
    with pytest.raises(sampkit.Error, match="the disk is full"):
        sampkit.cv("in.parquet", out_dir="folds")
    assert {each for each in threading.enumerate() if not each.daemon} == before and not Path("folds").exists()


@pytest.mark.parametrize("encoding", ["ENUM", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "dictionary"])
def test_text_is_read_alike_however_it_is_encoded(sk, encoding):
    table, options = pa.table({"id": range(3000), "k": ["a", "b", "c"] * 1000}), {}
    if encoding.startswith("DELTA"):
        options = {"use_dictionary": False, "column_encoding": {"k": encoding}}
    pq.write_table(table, "in.parquet", store_schema=False, **options)
    if encoding == "ENUM":  # Arrow writes none, so the footer's marks of a string are changed.
        stored, as_string = Path("in.parquet").read_bytes(), b"\x25\x00\x4c\x1c\x00\x00"
        assert stored.count(as_string) == 1
        Path("in.parquet").write_bytes(stored.replace(as_string, b"\x25\x08\x4c\x4c\x00\x00"))
    assert sk("sample in.parquet -n 2.0 --method head --where k!=a --to csv").out == "id,k\n1,b\n2,c\n"


def test_text_that_is_not_utf8_is_refused(refused):
    pq.write_table(pa.table({"k": pa.array([b"\xff\xfe", b"a"] * 5).view(pa.string())}), "in.parquet")
    refused("split in.parquet --strata k --indices", "UTF-8")


@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int8(), pa.string())])
def test_a_row_group_may_have_no_label_at_all(sk, kind):
    labels = pa.array(["a"] * 2000 + [None] * 2000).cast(kind)
    rows = pa.table({"x": labels, "pair": pa.StructArray.from_arrays([labels], ["x"]), "y": [0, 1] * 2000})
    pq.write_table(rows, "in.parquet", row_group_size=2000)
    report = sampkit.score("in.parquet", truth="y", pred="y", by="x", metrics="accuracy")
    assert [(each.by, each.n) for each in report.estimates] == [(("a",), 2000), ((None,), 2000)]
    assert sk("sample in.parquet -p 100% --to jsonl").out.count('"x":null') == 4000
