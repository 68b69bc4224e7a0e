"""Bands, periods, list items and file names, wherever a column is read."""

import bz2
import json
import lzma
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from helpers import DATA, put, table, write_as


def slices(sk, file, by):
    rows = sk(f"bootstrap {file} --stat mean:x -B 2 --by '{by}'").rows
    return [(row[by], int(row["n"])) for row in rows]


def test_bands_have_equal_rows_and_their_natural_order(sk):
    table(x=range(1, 121), amount=[*range(1, 120), ""])
    assert slices(sk, "in.csv", "x:3") == [("1 to 40", 40), ("41 to 80", 40), ("81 to 120", 40)]
    assert slices(sk, "in.csv", "amount:cuts=100/9") == [
        ("up to 9", 9),
        ("over 9 up to 100", 91),
        ("over 100", 19),
        ("", 1),
    ]


@pytest.mark.parametrize(
    ("form", "options"),
    [("spend:4", "spend --bins 4"), ("calls:3", "calls --bins 3"), ("spend:cuts=30/50", "spend --cuts 30,50")],
)
def test_bands_are_those_of_bins_and_cuts(sk, form, options):
    assert sk(f"split {DATA} --strata {form}").out == sk(f"split {DATA} --strata {options}").out


def test_bands_are_cut_after_the_filter(sk):
    table(x=range(1, 11))
    assert slices(sk, "in.csv --where 'x>6'", "x:2") == [("7 to 8", 2), ("9 to 10", 2)]


@pytest.mark.parametrize("spelling", ["typed", "%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%b %d, %Y %I:%M %p"])
@pytest.mark.parametrize(
    ("period", "pattern"),
    [
        ("hour", "%Y-%m-%d %H:00"),
        ("day", "%F"),
        ("week", "%G-W%V"),
        ("month", "%Y-%m"),
        ("quarter", ""),
        ("year", "%Y"),
    ],
)
def test_periods_are_python_s(sk, monkeypatch, spelling, period, pattern):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "200")
    times = [datetime(2020, 12, 1, 3, 20) + timedelta(hours=37 * step) for step in range(30)]
    cells = times if spelling == "typed" else [each.strftime(spelling) for each in times]
    file = write_as("in.parquet" if spelling == "typed" else "in.csv", pl.DataFrame({"ts": cells, "x": 1}).to_arrow())
    labels = pd.Series([each.strftime(pattern or f"%Y-Q{(each.month + 2) // 3}") for each in times])
    assert slices(sk, file, f"ts:{period}") == sorted(labels.value_counts().items())


def test_weekdays_start_on_monday_and_unclear_dates_take_a_pattern(sk, refused):
    table(ts=[f"0{day}/01/2024" for day in (7, 5, 1)], x=[1, 2, 3])
    refused("bootstrap in.csv --stat mean:x --by ts:weekday", "ts:day:%d/%m/%Y")
    assert [name for name, _ in slices(sk, "in.csv", "ts:weekday:%d/%m/%Y")] == ["Monday", "Friday", "Sunday"]


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("spend:1", ["spend:5"]),
        ("spend:cuts=a", ["spend:cuts=30/50"]),
        ("date:wek", ["date:hour"]),
        ("region:3", ["line 2", "region"]),
        ("region:day", ["region"]),
    ],
)
def test_a_bad_form_shows_a_right_one(refused, form, words):
    refused(f"split {DATA} --strata {form}", *words)


@pytest.mark.parametrize("ending", ["jsonl", "parquet", "csv", "mixed"])
def test_items_of_lists(sk, ending):
    chats = [
        [{"content": f"q{row}"}, *[{"content": "more"}] * (row % 2), {"content": "ab"[row % 2]}] for row in range(6)
    ]
    rows = pl.DataFrame({"messages": [*chats, []], "replies": [[["a"]]] * 6 + [None], "y": [*"abab", "a", "a", "a"]})
    file = write_as("in.jsonl" if ending == "mixed" else f"in.{ending}", rows.to_arrow())
    if ending == "mixed":
        put(Path(file).read_text() + json.dumps({"messages": "none", "replies": [3], "y": "a"}) + "\n", file)
    result = sk(f"score {file} --truth y --pred messages.-1.content,replies.0.0 --metrics accuracy --drop-missing")
    assert result.column("value", float)[:2] == pytest.approx([5 / 6, 4 / 6])


def test_files_and_folders_name_their_rows(sk):
    for path, rows in (("logs/2024/law.v2.csv", 2), ("logs/2025/maths.csv", 3), ("logs/2025/zoo.csv", 4)):
        table(path, x=range(rows))
    assert slices(sk, "logs", "@file") == [("law.v2", 2), ("maths", 3), ("zoo", 4)]
    assert slices(sk, "logs", "@folder") == [("2024", 2), ("2025", 7)]
    assert slices(sk, "logs --where @file!=zoo", "@folder") == [("2024", 2), ("2025", 3)]
    assert sk("score logs --value x --on @file,x").figure("mean")["n"] == "9"


def test_a_model_may_be_a_file(sk):
    for name, grades in (("old", [1, 0, 0]), ("new", [1, 1, 0])):
        table(f"runs/{name}.csv", id=range(3), ok=grades)
    assert sk("score runs --value ok --model @file --on id --baseline old").value("mean_diff") == pytest.approx(1 / 3)


def test_a_column_with_the_very_name_wins(sk):
    table(x=[1, 2], **{"x:2": ["a", "a"], "@file": ["b", "b"]})
    assert slices(sk, "in.csv", "x:2") + slices(sk, "in.csv", "@file") == [("a", 2), ("b", 2)]


def test_groups_and_keys_may_be_periods(sk):
    for option in ("--group", "--key"):
        rows = pl.DataFrame(sk(f"split {DATA} {option} date:week").rows)
        assert rows.group_by(pl.col("date").str.to_date().dt.truncate("1w")).agg(pl.n_unique("part"))["part"].max() == 1


def test_lines_are_written_back_as_they_were(sk):
    put(text := 'GET /a, "quoted\n\n  tab\there \n# NA\nnull\n', "app.log")
    assert sk("sample app.log --lines -p 100%").out == text
    assert sk("sample app.log --lines -p 100% --to jsonl").out.splitlines()[0] == json.dumps(
        {"line": 'GET /a, "quoted'}
    ).replace(": ", ":")
    assert sk("sample app.log --lines -p 100% --to csv").column("line") == text.splitlines()


def test_the_records_of_a_document(sk, refused):
    document = {"name": "run", "data": {"rows": [{"x": 1}, {"x": 2}]}, "items": [{"x": 3}]}
    for indent in (None, 2):
        put(json.dumps(document, indent=indent), "in.json")
        refused("sample in.json -n 1", "--records")
        assert [
            sk(f"sample in.json -p 100% --to csv --records {key}").column("x") for key in ("items", "data.rows")
        ] == [["3"], ["1", "2"]]
        refused("sample in.json -n 1 --records item", '"items"')


def test_archives(sk, refused):
    put(bz2.compress(b"x\n1\n") + bz2.compress(b"2\n"), "a.csv.bz2"), put(lzma.compress(b"x\n1\n2\n"), "a.csv.xz")
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in {
            "t/b.csv": "x\n2\n",
            "t/a.csv": "x\n1\n",
            "README.md": "hi",
            "__MACOSX/._a.csv": "\0",
        }.items():
            archive.writestr(name, text)
    for name in ("a.csv.bz2", "a.csv.xz", "a.zip"):
        assert sk(f"sample {name} -p 100%").out == "x\n1\n2\n"
        put(Path(name).read_bytes()[:-9], "cut")
        refused("sample cut -n 1", "cut")
    assert slices(sk, "a.zip", "@file") == [("a", 1), ("b", 1)]
