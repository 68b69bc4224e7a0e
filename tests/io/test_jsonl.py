import gzip
import json
import math
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import put
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import sampkit
from sampkit.io.formats.jsonl import json_chunks

ALL = "sample in.jsonl -p 100%"
LINES = '{"id": 1,  "x": 1.10, "s": "é\\u00e9"}\n{"s":"b","id":12345678901234567890123,"x":NaN}\n{ }\n'


def lines(rows, name="in.jsonl"):
    return put("".join(json.dumps(row) + "\n" for row in rows), name)


def parsed(text):
    return [json.loads(line) for line in text.split("\n") if line]


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n"),
        LINES.rstrip(),
        "\n" + LINES.replace("\n", " \n\n") + "\x1a",
        gzip.compress(LINES.encode(), mtime=0),
    ],
)
def test_lines_keep_their_bytes_and_added_columns_come_last(sk, content):
    put(content, "in.jsonl")
    assert sk(ALL).out == LINES
    assert sk("split in.jsonl --test 1 --method head").out.splitlines() == [
        '{"id": 1,  "x": 1.10, "s": "é\\u00e9","part":"train"}',
        '{"s":"b","id":12345678901234567890123,"x":NaN,"part":"train"}',
        '{ "part":"test"}',
    ]


def test_late_keys_nested_values_and_absent_keys(sk, refused, monkeypatch):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "300")
    rows = [{"y": i % 2, "out": {"p": 0.8 if i % 2 else 0.3, "tags": ["a"]}} for i in range(200)]
    lines([*rows, {"y": 1, "out": {"p": 0.1}, "late": "yes"}])
    assert sk("score in.jsonl --truth y --prob out.p").value("fn") == 1
    by_late = sk("score in.jsonl --truth y --prob out.p --by late --metrics tp")
    assert [(row["late"], row["n"]) for row in by_late.rows] == [("yes", "1"), ("", "200")]
    refused("split in.jsonl --group late", "line 1", "200 rows")
    assert sk(f"{ALL} --to csv").rows[0] == {"y": "0", "out": '{"p":0.3,"tags":["a"]}', "late": ""}


def test_nan_is_missing_and_an_infinity_is_no_number(sk, refused):
    lines([{"x": 1, "s": "NaN"}, {"x": math.nan, "s": ': NaN, "'}, {"x": 2.5, "s": "c"}])
    assert sk("bootstrap in.jsonl --stat mean:x --drop-missing").value("mean:x") == 1.75
    assert sk(f"{ALL} --to csv").column("s") == ["NaN", ': NaN, "', "c"]
    lines([{"x": 1.5}, {"x": -math.inf}])
    refused("bootstrap in.jsonl --stat mean:x --drop-missing", "line 2", "-inf")


@pytest.mark.parametrize(
    "broken",
    [b'{"a": 1', b'{"a": 1}{"a": 2}', b"[1]", b"{'a': 1}", b'{"a": 01}', b'{"a": 1,}', b'{"a": "\xff"}', b"[" * 5000],
)
def test_a_broken_line_is_named(refused, monkeypatch, broken):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "100")
    put(b'{"a": 1}\n\n' * 50 + broken + b'\n{"a": 2}\n', "in.jsonl")
    refused(f"{ALL} -o out.jsonl", "in.jsonl line 101")


def test_an_array_of_objects(sk, refused):
    rows = [{"a": 1, "b": {"c": "é"}}, {"a": 2}]
    put(json.dumps(rows, indent=2), "in.json")
    assert parsed(sk("sample in.json -n 2").out) == rows
    put("[[1, 2], [3, 4]]", "in.json")
    refused("sample in.json -n 1", "not a JSON object")
    put(json.dumps(rows[0], indent=2), "in.json")
    refused("sample in.json -n 1", "line 1", "jq -c")


def test_types_are_those_of_the_values(sk):
    lines(
        [
            {"code": "7", "n": 2**62, "mixed": 1, "l": [1], "x": 1},
            {"code": "8", "n": 1, "mixed": "a", "l": [], "x": 0.5},
        ]
    )
    sk(f"{ALL} -o out.parquet")
    expected = {"code": ["7", "8"], "n": [2**62, 1], "mixed": ["1", "a"], "l": [[1], []], "x": [1, 0.5]}
    assert (
        pq.read_table("out.parquet").to_pydict() == sampkit.sample("in.jsonl", n=2).to_dict(as_series=False) == expected
    )


def test_other_formats_are_written_as_json(sk, refused):
    rows = [{"s": 'a"\n\\é', "l": [{"k": 1.5}, None], "m": [{"key": "a", "value": 1}]}, {"s": None, "l": None, "m": []}]
    kinds = {"s": pa.string(), "l": pa.list_(pa.struct({"k": pa.float64()})), "m": pa.map_(pa.string(), pa.int8())}
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(kinds)), "in.parquet")
    assert parsed(sk("sample in.parquet -n 2 --to jsonl").out) == rows
    put("zip,n,day\n007,1,2024-01-02\n")
    assert sk("sample in.csv -n 1 --to jsonl").out == '{"zip":"007","n":1,"day":"2024-01-02"}\n'
    pq.write_table(pa.table({"b": [b"\xff"]}), "in.parquet")
    refused("sample in.parquet -n 1 --to jsonl", "no JSON form")


def test_shards_may_have_other_keys_and_types(sk):
    lines([{"a": 1, "m": {"x": 1}, "z": 1}], "d/day=1/0.jsonl")
    lines([{"b": "x", "a": 0.5, "m": {"y": 2}, "z": "one"}], "d/day=2/0.jsonl")
    put("{}", "d/dataset_info.json")
    assert [row["day"] for row in parsed(sk("sample d -n 2").out)] == ["1", "2"]
    assert sk("bootstrap d --stat sum:a --by m.y").column("value") == ["0.5", "1"]


def test_every_command_takes_it(sk):
    lines([{"x": i * 1.5, "y": int(i % 4 == 0), "tags": [i]} for i in range(40)])
    sk("split in.jsonl --strata y -O parts --manifest m.json")
    sk("check parts --columns x") and sk("check --manifest m.json")
    assert pl.read_ndjson("parts/test.jsonl")["y"].sum() == 2
    assert sum(row["y"] for row in parsed(sk("balance in.jsonl --target y --method smote").out)) == 30
    put('echo p; sed "s/.*/0.25/" "$1"', "model.sh")
    Path("p.jsonl").write_text(sk("cv in.jsonl -k 2 --exec 'sh model.sh {valid}'").out)
    assert {row["p"] for row in parsed(Path("p.jsonl").read_text())} == {0.25}
    assert sk("score p.jsonl --truth y --prob p --fold fold").value("roc_auc") == 0.5


def test_like_lines_are_checked_without_python(sk, monkeypatch):
    seen, learn = [], json_chunks._learn
    monkeypatch.setattr(json_chunks, "_learn", lambda form, line: seen.append(line) or learn(form, line))
    monkeypatch.delattr(json_chunks, "fitted")
    lines({"i": i, "x": i / 3 if i % 5 else math.nan, "m": {"l": [i, None], "s": f"é{i}"}} for i in range(5000))
    sk("split in.jsonl --strata x")
    assert len(seen) < 100


SCALARS = (
    st.none() | st.booleans() | st.integers(-(10**20), 10**20) | st.floats() | st.text('aé"\\\n\u2028{', max_size=3)
)
KEYS = st.text("ab.é*", max_size=2)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2), max_leaves=4
)


@pytest.mark.slow
@settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)
@given(rows=st.lists(st.dictionaries(KEYS, VALUES, max_size=3), min_size=1, max_size=8), block=st.integers(1, 200))
def test_whatever_python_writes_is_read(sk, monkeypatch, rows, block):
    lines([{"id": number, **row} for number, row in enumerate(rows)] * 3)
    as_csv = sk(f"{ALL} --to csv")
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", str(block))
    assert sk(ALL).out == Path("in.jsonl").read_text()
    assert sk(f"{ALL} --to csv").out == as_csv.out
    for row, cells in zip(rows, as_csv.rows):
        assert all(cells[key] == value for key, value in row.items() if isinstance(value, str))


@pytest.mark.parametrize("remark", ["# made by a tool", "```jsonl"])
def test_a_remark_above_the_lines_is_named(refused, remark):
    put(f"{remark}\n{LINES}", "in.jsonl")
    refused(ALL, "line 1 is not valid JSON")


@pytest.mark.parametrize("last", [1.5, math.inf])
@pytest.mark.parametrize("name", ["x", "", "^.*$", 'a "b"\n'])
def test_typed_rows_become_the_same_json_whatever_stands_beside_them(sk, name, last):
    columns = {name: [1.0, 1e-7, None, last], "s": ['é"\\', "\x01\n", None, ""], "b": [True, None, False, True]}
    pq.write_table(pa.table({**columns, "day": pa.array([0, 1, None, 31], pa.date32())}), "in.parquet")
    days = ["1970-01-01", "1970-01-02", None, "1970-02-01"]
    expected = [dict(zip([*columns, "day"], row)) for row in zip(*columns.values(), days)]
    assert list(map(json.loads, sk("sample in.parquet -p 100% --to jsonl").out.splitlines())) == expected


def test_a_time_beyond_the_calendar_is_named(refused):
    pq.write_table(pa.table({"n": [1, 2], "when": pa.array([0, 2**62], pa.timestamp("ms"))}), "in.parquet")
    refused("sample in.parquet -p 100% --to jsonl", '"when"', "beyond the calendar")
