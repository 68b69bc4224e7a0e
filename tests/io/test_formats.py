"""Arrow, workbooks and Delta tables, and that the format never changes the rows."""

import io
import json
import tarfile
from datetime import date, datetime, time
from itertools import pairwise
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from helpers import DATA, put, shell
from pyarrow import feather

import sampkit
from sampkit.io.formats import typed
from sampkit.io.formats.ipc import ipc_reader


def workbook(name="in.xlsx", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)


def test_one_seed_picks_the_same_rows_from_every_format(sk):
    frame = pl.read_csv(DATA).rechunk()
    (
        frame.write_parquet("in.parquet"),
        frame.write_ipc("in.arrow", compression="zstd"),
        frame.write_ipc_stream("in.arrows"),
    )
    frame.write_ndjson("in.jsonl"), frame.write_json("in.json"), write_deltalake("delta", frame.to_arrow())
    workbook(data=[frame.columns, *frame.rows()])
    for command in (
        "split {} --strata churn,spend --indices --to csv",
        "cv {} --group user --indices --to csv",
        "split {} --time date --indices --to csv",
        "sample {} -p 0.2 --key user --indices --to csv",
        "bootstrap {} --stat mean:spend --by region",
    ):
        expected = sk(command.format(DATA)).out
        for name in ("in.parquet", "in.arrow", "in.arrows", "in.jsonl", "in.json", "delta", "in.xlsx"):
            assert sk(command.format(name)).out == expected, name


def test_arrow_keeps_types_and_one_dictionary(sk, refused, monkeypatch):
    monkeypatch.setattr(typed, "BATCH_BYTES", 30)
    for name, words in (("d/a.feather", "aab"), ("d/b.feather", "cbc")):
        put("", name)
        feather.write_feather(pa.table({"c": pa.array(words).dictionary_encode(), "l": [[1], None, []]}), name)
    sk("split d --test 1 --method head -O parts")
    expected = {"c": list("aabcb"), "l": [[1], None, [], [1], None]}
    assert feather.read_table("parts/train.arrow").to_pydict() == expected
    assert pl.read_ipc("parts/train.arrow").to_dict(as_series=False) == expected
    assert pd.read_feather("parts/train.arrow")["c"].dtype == "category"
    put(Path("d/a.feather").read_bytes()[:-20], "cut.arrow")
    refused("sample cut.arrow -n 1", "not readable Arrow")


def test_no_cell_of_a_sheet_is_lost_to_a_type_guess(sk):
    odd = [
        "late text",
        1500000000.123457,
        True,
        date(2024, 1, 2),
        datetime(2024, 1, 2, 3, 4),
        time(5, 6),
        "#DIV/0!",
        "007",
    ]
    rows = [[None, number, value] for number, value in enumerate([5] * 1500 + odd)]
    workbook(data=[[None, "Staff report"], [], [None, "id", "x"], *rows[:9], [], *rows[9:]], empty=[])
    sk("split in.xlsx -O parts")
    assert Path("parts/train.csv").read_text().startswith("id,x\n")
    assert sk("sample in.xlsx -p 100%").column("x")[1499:] == [
        "5", "late text", "1500000000.123457", "true", "2024-01-02", "2024-01-02T03:04:00",
        "05:06:00", "#DIV/0!", "007",
    ]  # fmt: skip


def test_with_several_sheets_it_asks(sk, refused):
    workbook(Old=[["x"], [1]], New=[["x"], [2], ["oops"]])
    refused("sample in.xlsx -n 1", '"Old", "New"', "--sheet")
    assert sk("sample in.xlsx -n 1 --sheet old").out == sk("sample in.xlsx -n 1 --sheet 1").out == "x\n1\n"
    refused("sample in.xlsx -n 1 --sheet Nw", 'Did you mean "New"')
    refused("bootstrap in.xlsx --sheet New --stat mean:x", "[New] line 3")
    refused("sample in.xlsx -n 1 --sheet Old -d ';'", "a workbook")
    refused(f"sample {DATA} -n 1 --sheet Old", "CSV")


def test_a_delta_table_gives_its_live_rows(sk, refused):
    write_deltalake(
        "t", pa.table({"day": [date(2024, 1, 1 + i % 2) for i in range(10)], "id": range(10)}), partition_by=["day"]
    )
    DeltaTable("t").delete("id = 3")
    assert sorted(sk("split t").column("id", int)) == [0, 1, 2, 4, 5, 6, 7, 8, 9]
    write_deltalake(
        "t", pa.table({"day": [date(2024, 2, 1)], "id": [10], "new": ["x"]}), mode="append", schema_mode="merge"
    )
    sk("sample t -p 100% -o out.parquet")
    assert pl.read_parquet("out.parquet").sort("id").equals(pl.read_delta("t").sort("id"))
    refused("sample t/day=2024-01-01 -n 1", "Delta")
    refused(f"sample {' '.join(map(str, Path('t').rglob('day*/*.parquet')))} -n 1", "Delta")


def test_what_a_delta_table_hides_from_its_files_is_refused(refused):
    write_deltalake("t", pa.table({"id": range(10)}))
    log = Path("t/_delta_log/00000000000000000000.json")
    (add,) = (line["add"] for line in map(json.loads, log.read_text().splitlines()) if "add" in line)
    features = {"readerFeatures": ["deletionVectors"], "writerFeatures": ["deletionVectors"]}
    inline = "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    vector = {"storageType": "i", "pathOrInlineDv": inline, "sizeInBytes": 44, "cardinality": 6}
    actions = [
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}},
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": {**add, "deletionVector": vector}},
    ]
    put("\n".join(map(json.dumps, actions)), "t/_delta_log/00000000000000000001.json")
    refused("sample t -n 1", "Delta", "Export")


@pytest.mark.parametrize(
    ("marker", "name"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")]
)
def test_other_table_formats_are_refused_by_name(refused, marker, name):
    put("x\n1\n", "t/data/0.csv"), put("{}", f"t/{marker}")
    refused("sample t -n 1", name)
    refused("sample t/data -n 1", name)


def archive():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as tar:
        tar.add(DATA, "data.csv")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (archive(), "tar archive"),
        (b"PARE\x10\x00secretPARE", "encrypted Parquet"),
        (b"% iris\n\n@RELATION iris\n@attribute a real\n@data\n1,2\n", "ARFF"),
        (b"\x28\xb5\x2f\xfd\x00\xa8\x21\x00\x00x\n1\n", "--long=31"),
    ],
    ids=["tar", "encrypted", "ARFF", "long window"],
)
def test_a_foreign_file_is_named_for_what_it_is(refused, content, name):
    put(content)
    refused("sample in.csv -n 1", name)


def test_padded_gzip_and_pzstd_are_read(sk):
    text = b"x\n1\n"
    skippable = b"\x50\x2a\x4d\x18\x04\x00\x00\x00abcd"
    for content in (
        pa.compress(text, "gzip", asbytes=True) + bytes(500),
        skippable + pa.compress(text, "zstd", asbytes=True),
    ):
        put(content)
        assert sk("sample in.csv -n 1").out == text.decode()


def test_more_compressed_shards_and_parts_than_files_may_be_open():
    for number in range(80):
        put(pa.compress(f"x\n{number}\n".encode(), "gzip", asbytes=True), f"d/{number}.csv.gz")
    result = shell("ulimit -n 64; sampkit cv d -k 40 --shuffle -O folds")
    assert "read 80 rows, wrote 3,200 rows" in result.stderr


def test_a_manifest_sees_that_a_delta_table_has_dropped_a_partition(sk):
    write_deltalake("t", pa.table({"site": [*"aabb"], "id": range(4)}), partition_by=["site"])
    sk("sample t -n 3 -o out.csv --manifest m.json")
    sk("check --manifest m.json")
    DeltaTable("t").delete("site = 'a'")
    assert "has left the table" in sk("check --manifest m.json", status=1).err


def test_a_label_that_is_merged_down_its_column_holds_for_each_row(sk):
    workbook(data=[["customer", "total", "item"], ["ann", 30, "x"], [None, None, "y"], ["bob", 5, "z"]])
    book = openpyxl.load_workbook("in.xlsx")
    for cells in ("A2:A3", "B2:B3"):
        book["data"].merge_cells(cells)
    book.save("in.xlsx")
    assert sk("sample in.xlsx -p 100%").out == "customer,total,item\nann,30,x\nann,,y\nbob,5,z\n"


@pytest.mark.parametrize("compression", [None, "lz4"])
def test_an_arrow_files_own_batches_give_what_new_ones_do(monkeypatch, compression):
    texts = [None if row % 7 == 0 else f"text {row}" * (row % 4) for row in range(3000)]
    rows = pa.table(
        {
            "id": range(3000),
            "view": pa.array(texts, pa.string_view()),
            "kind": pa.array("abc" * 1000).dictionary_encode(),
            "items": [[row] * (row % 3) for row in range(3000)],
        },
        metadata={"note": "kept"},
    )
    with pa.ipc.new_file("in.arrow", rows.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as file:
        for start, stop in pairwise([0, 700, 700, 1500, 2999, 3000]):
            file.write(rows.to_batches()[0][start:stop])
    written, read_as_stored = set(), []
    as_stored = ipc_reader._as_stored
    monkeypatch.setattr(
        ipc_reader, "_as_stored", lambda source: read_as_stored.append(as_stored(source)) or read_as_stored[-1]
    )
    for size in (1000, 40_000, 10**7):
        monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", str(size))
        sampkit.sample("in.arrow", p=0.5, strata="kind", where="id>=9", output="out.arrow")
        written.add(Path("out.arrow").read_bytes())
    assert [each is not None for each in read_as_stored] == [False, True, False] and len(written) == 1
    found, every = feather.read_table("out.arrow"), rows.to_pylist()
    assert found.schema.equals(rows.schema, check_metadata=True) and found.num_rows in (1495, 1496)
    assert found.to_pylist() == [every[row] for row in found["id"].to_pylist()]
    Path("two.arrow").write_bytes(Path("in.arrow").read_bytes() * 2)
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "40000")
    with pytest.raises(sampkit.Error, match="several files in one"):
        sampkit.sample("two.arrow", n=5)


@pytest.mark.parametrize("block_bytes", [1000, 10**7])
def test_an_arrow_type_whose_rows_cannot_be_picked_is_refused(monkeypatch, block_bytes):
    runs = pa.RunEndEncodedArray.from_arrays([50_000, 100_000], [1, 2])
    feather.write_feather(pa.table({"id": range(100_000), "runs": runs}), "in.arrow", "uncompressed", chunksize=10**5)
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", str(block_bytes))
    with pytest.raises(sampkit.Error, match=r"in\.arrow is not readable Arrow .*run_end_encoded"):
        sampkit.sample("in.arrow", n=3, output="out.arrow")


def test_a_signalling_nan_is_written_as_any_other(sk):
    pq.write_table(pa.table({"x": np.array([0x7FF0000000000001, 0x3FF8000000000000], "u8").view("f8")}), "in.parquet")
    assert sk("sample in.parquet -n 2 --to csv").out == "x\nNaN\n1.5\n"
