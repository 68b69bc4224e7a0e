"""No row is lost or misread, and no file of the user's is deleted."""

import io
import json
import os
from pathlib import Path

import polars as pl
import pytest
from deltalake import write_deltalake
from helpers import DATA, contents, put, shell, table
from openpyxl import Workbook

import sampkit

ROWS = pl.DataFrame({"x": range(10)})


def test_shards_replace_only_what_a_marker_vouches_for(sk, refused):
    put("mine\n1\n", "out/part-00007.csv")
    refused(f"sample {DATA} -n 5 -o out --shards", "part-00007.csv")
    for count in (5, 7):
        sk(f"sample {DATA} -n {count} -o s --shards")
    assert len(sk("sample s -p 100%").rows) == 7
    put("mine\n1\n", "s/part-00007.csv")
    refused(f"sample {DATA} -n 5 -o s --shards", "part-00007.csv")


@pytest.mark.parametrize("shards", ["", "--shards"])
def test_a_marked_folder_holds_one_run(sk, refused, shards):
    sk(f"sample {DATA} -n 50 -o s --shards")
    refused(f"split {DATA} -O s {shards}", "part-00000.csv")


def test_a_folder_with_an_empty_marker_is_read_and_replaced(sk):
    put("x\n1\n", "s/part-00000.csv"), put("x\n2\n", "s/part-00001.csv"), put("", "s/_SUCCESS")
    assert sk("sample s -p 100%").column("x") == ["1", "2"]
    sk(f"sample {DATA} -n 5 -o s --shards")
    assert sorted(contents("s")) == ["_SUCCESS", "part-00000.csv"]


@pytest.mark.parametrize("folder", ["s", "s/train"])
def test_a_marker_says_which_shards_there_are(sk, refused, folder):
    for name in "ab":
        table(f"in/{name}.csv", x=range(50))
    sk("split in -O s --shards")
    rows = sk(f"sample {folder} -p 100%").out
    put("x\n1\n", "s/train/part-00009.csv")
    assert sk(f"sample {folder} -p 100%").out == rows
    put("", "s/train/part-00001.csv")
    refused(f"sample {folder} -n 1", "part-00001.csv", "_SUCCESS")
    os.remove("s/train/part-00001.csv")
    refused(f"sample {folder} -n 1", "part-00001.csv", "_SUCCESS")


def test_a_delta_table_s_files_must_be_there(sk, refused):
    for _ in range(2):
        write_deltalake("t", ROWS, mode="append")
    first, second = sorted(Path("t").glob("*.parquet"))
    second.rename(elsewhere := Path("elsewhere.parquet").absolute())
    refused("sample t -n 1", second.name, "log")
    for log in Path("t/_delta_log").glob("*.json"):
        log.write_text(log.read_text().replace(second.name, f"file:{elsewhere}"))
    assert len(sk("sample t -p 100%").rows) == 20
    first.write_bytes(b"")
    refused("sample t -n 1", first.name, "empty")


def test_files_of_a_failed_or_replaced_write_are_left_out(sk, refused):
    names = {number: f"part-00000-tid-{number}-a-1-c000.csv" for number in (110, 111, 222)}
    for number, name in names.items():
        put(f"x\n{number}\n", f"t/{name}"), put("", f"t/_started_{number}")
    put(json.dumps({"added": [names[110]], "removed": []}), "t/_committed_110")
    put(json.dumps({"added": [names[222]], "removed": [names[110]]}), "t/_committed_222")
    assert sk("sample t -p 100%").column("x") == ["222"]
    os.remove(f"t/{names[222]}")
    refused("sample t -n 1", names[222])


def test_parquet_files_without_an_ending_are_read(sk):
    put("notes", "t/README")
    for name in ("000000_0", "000001_0.parquet"):
        ROWS.write_parquet(f"t/{name}")
    assert len(sk("sample t -p 100%").rows) == 20


def test_files_end_to_end_are_read_or_refused(sk, refused):
    def twice(write, other=ROWS):
        parts = [io.BytesIO(), io.BytesIO()]
        write(ROWS, parts[0]), write(other, parts[1])
        return put(b"".join(each.getvalue() for each in parts), "both")

    assert len(sk(f"sample {twice(pl.DataFrame.write_ipc_stream)} -p 100%").rows) == 20
    refused(f"sample {twice(pl.DataFrame.write_ipc_stream, ROWS.rename({'x': 'z'}))} -n 1", "several")
    for write in (pl.DataFrame.write_ipc, pl.DataFrame.write_parquet):
        refused(f"sample {twice(write)} -n 1", "several")


@pytest.mark.parametrize("ending", ["arrow", "parquet"])
def test_categories_that_polars_wrote(sk, ending):
    pl.DataFrame({"c": ["a", "b", None, "a"]}, {"c": pl.Categorical}).write_ipc("in.arrow")
    sk(f"sample in.arrow -p 100% -o out.{ending}")
    found = (pl.read_ipc if ending == "arrow" else pl.read_parquet)(f"out.{ending}")["c"]
    assert found.to_list() == ["a", "b", None, "a"] and found.dtype == pl.Categorical


def test_a_repeated_name_is_one_column_if_they_are_equal(sk, refused):
    put("y,s,s\n1,9,9\n0,2,2\n")
    assert sk("score in.csv --truth y --prob s").value("roc_auc") == 1
    put("y,s,s\n1,9,1\n0,2,2\n")
    refused("score in.csv --truth y --prob s", "@2", "@3")
    assert [sk(f"score in.csv --truth y --prob @{place}").value("roc_auc") for place in (2, 3)] == [1, 0]


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_pandas_json_that_is_not_rows(refused, orient):
    pl.DataFrame({"y": [1, 0], "p": [1, 1]}).to_pandas().to_json("in.json", orient=orient)
    refused("sample in.json -n 1", 'orient="records"')


def test_a_json_array_keeps_its_digits(sk):
    put('[\n {"amt":12345678901234567.89,"p":1.10,\n  "e":1e400}\n]', "in.json")
    assert sk("sample in.json -n 1").out == '{"amt":12345678901234567.89,"p":1.10,"e":1e400}\n'


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (b"$FL2@(#) IBM SPSS", "SPSS"),
        (b"<stata_dta><header>", "Stata"),
        (b"\x72\x02\x01\x00\x02\x00", "Stata"),
        (bytes(12) + b"\xc2\xea\x81\x60", "SAS"),
        (b"some,format\n\xe9,\x01\x00", "NUL"),
        (b"a,b\n" + b"1,2\n" * 5000 + b"3," + bytes(9), "NUL"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("option", ["", "--encoding cp1252"])
def test_binary_files_are_named(refused, head, name, option):
    put(head + b"\x00\x00\n1,2\n", "in.dat")
    refused(f"sample in.dat -n 1 {option}", name)


def test_a_cell_with_a_return_is_one_cell(sk):
    import zipfile

    book = Workbook()
    for row in (["id", "text"], [1, "firstXsecond"], [2, "b"]):
        book.active.append(row)
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("in.xlsx", "w") as changed:
        for name in plain.namelist():
            changed.writestr(name, plain.read(name).replace(b"firstX", b"first&#13;"))
    assert sk("sample in.xlsx -p 100%").column("text") == ["first\rsecond", "b"]


def test_input_past_a_limit_is_refused(sk, refused):
    book = Workbook()
    book.active["A1"], book.active["A2"], book.active["ALL100000"] = "x", 1, "stray"
    book.save("far.xlsx")
    refused("sample far.xlsx -n 1", "ALL100000", "limit")
    put("".join(f'{{"id":{row},"k{row}":1}}\n' for row in range(2500)), "sparse.jsonl")
    refused("sample sparse.jsonl -p 100% -o out.parquet", "limit", "2,000")
    assert len(sk("sample sparse.jsonl -p 100% --strata k1").out.splitlines()) == 2500
    put("{}\n" * 3, "empty.jsonl")
    refused("sample empty.jsonl -p 100% -o out.parquet", "no keys")


@pytest.mark.parametrize("depth", [49, 60, 500, 5000])
def test_deep_json_is_read_or_meets_the_limit(sk, refused, depth):
    put("".join(f'{{"id":{row},"v":{"[" * depth}{row or "true"}{"]" * depth}}}\n' for row in range(2)), "in.jsonl")
    for options in ("-o out.parquet", "--strata v", "--to csv"):
        if depth < 50:
            sk(f"sample in.jsonl -p 100% {options}")
        else:
            refused(f"sample in.jsonl -p 100% {options}", "limit is 50")


def test_huge_numbers_and_odd_file_names_give_no_traceback(sk):
    table(y=[1e308, -1e308, 1.5], p=[0.5, 1, 2])
    sk("score in.csv --truth y --pred p -o report.html", status=(0, 2))
    table(id=[1, 2], y=[0, 1], p=[0.1, 0.9])
    os.link("in.csv", b"odd \xff.csv")
    for line in (
        "check odd* in.csv",
        "score in.csv odd* --on id --truth y --prob p",
        "split odd* -O p --manifest m.json",
    ):
        assert "Traceback" not in shell(f"sampkit {line}").stderr


def test_a_csv_report_on_a_terminal_shows_control_characters_as_text():
    table(g=["\x1b[2Ja", "b"], y=[0, 1], p=[0, 1])
    command = "sampkit score in.csv --truth y --pred p --by g --format csv"
    shown = shell(f"python -c 'import pty; pty.spawn({json.dumps(command.split())})'").stdout
    assert "accuracy" in shown and "\x1b[2J" not in shown


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", ",,\n", "\n\n", '\n# a "remark\n'])
@pytest.mark.parametrize("keep", [None, "id,text"])
def test_a_few_rows_of_a_large_untidy_file_are_those_that_their_numbers_name(ending, keep, monkeypatch):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "30000")
    texts = ["plain", 'a 5" disk', '"two\nlines, quoted"', ""]
    lines = ["id,text,x", *(f"{row},{texts[row % 4]},{row / 2}" for row in range(6000))]
    Path("in.csv").write_bytes(ending.join(lines).encode() + (b",," if "," in ending else b""))
    for seed in range(3):
        options = {"n": 40, "seed": seed, "comment": "#", "where": "id>=50"}
        ids = sampkit.sample("in.csv", indices=True, **options)["row"].to_list()
        sampkit.sample("in.csv", output="out.csv", keep=keep, **options)
        found = pl.read_csv("out.csv")
        assert found["id"].to_list() == ids
        assert found["text"].to_list() == [texts[row % 4].strip('"') or None for row in ids]
