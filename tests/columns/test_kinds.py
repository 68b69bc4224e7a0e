"""One rule says what a column holds, and a cell's label depends on that cell alone."""

import json
import sys
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import put, table, write_as
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

import sampkit
from sampkit.columns import external_sort
from sampkit.core import text

SEEDED = settings(
    max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
SCALARS = st.one_of(
    st.booleans(),
    st.integers(-(10**21), 10**21),
    st.integers(-3, 3),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(st.characters(codec="utf-8"), max_size=4).map("k{}".format),
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab\xe9"), inner), max_leaves=4
)


def jsonl(name, rows):
    return put("".join(json.dumps(row) + "\n" for row in rows), name)


def slices_of(name):
    return {each.by[0] for each in sampkit.score(name, value="v", by="k", label_case="keep")}


@SEEDED
@given(VALUES, st.lists(VALUES, min_size=1, max_size=4))
def test_other_json_rows_never_change_a_label_or_hide_a_shared_row(own, others):
    jsonl("one.jsonl", [{"k": own, "v": 1}])
    jsonl("more.jsonl", [{"k": own, "v": 1}, *({"k": other, "v": 0} for other in others)])
    assert slices_of("one.jsonl") <= slices_of("more.jsonl")
    assert sampkit.check("more.jsonl", "one.jsonl")["shared_rows"].value == 1


COLUMNS = {
    "whole": st.integers(-(10**14), 10**14),
    "float": st.floats(-1e12, 1e12).map(lambda number: round(number, 3)),
    "text": st.sampled_from(["a", "007", "7", "TRUE", "1.50", " b ", "2024-01-31", "caf\xe9"]),
    "time": st.datetimes(datetime(1950, 1, 1), datetime(2100, 1, 1)).map(lambda time: time.replace(microsecond=0)),
}
ROWS = st.lists(st.fixed_dictionaries(COLUMNS), min_size=1, max_size=5)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "arrow", "xlsx"])
@settings(SEEDED, max_examples=6)
@given(ROWS, ROWS)
def test_added_rows_move_no_key_and_every_shared_row_is_found(ending, rows, more):
    rows += [{**rows[0], "whole": 10**14 + number} for number in range(1, 40)]
    few, many = (write_as(f"{len(each)}.{ending}", pa.Table.from_pylist(each)) for each in (rows, rows + more))
    parts = [sampkit.split(name, key=list(COLUMNS), test=0.5, indices=True).table() for name in (few, many)]
    assert parts[0].equals(parts[1].head(len(rows)))
    typed = write_as("typed.parquet", pa.Table.from_pylist(rows))
    assert sampkit.check(many, few)["shared_rows"].value == len(rows)
    assert sampkit.check(many, typed)["shared_rows"].value == len(rows)


def test_a_key_of_another_type_moves_no_row(sk):
    rows = [{"k": [number, 2]} for number in range(40)]
    before = sk(f"split {jsonl('a.jsonl', rows)} --key k --indices --to csv").rows
    assert sk(f"split {jsonl('b.jsonl', [*rows, {'k': ['x']}])} --key k --indices --to csv").rows[:40] == before


def test_objects_of_very_many_keys_compare_by_value(sk):
    wide = {f"k{number}": number for number in range(300)}
    jsonl("train.jsonl", [{"a": {"k2": 2, "k1": 1}}, {"a": wide}])
    jsonl("test.jsonl", [{"a": {"k1": 1, "k2": 2}}])
    assert sk("check train.jsonl test.jsonl", status=1).value("shared_rows") == 1


def test_hiding_a_key_leaves_the_other_values_as_they_were(sk):
    put('{"a":"n/a","y":0,"b":[1.10,{"y":"}"}]}\n' + '{"a": 1, "y": 1, "b": null}\n' * 3, "in.jsonl")
    put("import sys; t = open(sys.argv[1]).read(); open('seen', 'a').write(t); print('p' + '\\n1' * 2)", "show.py")
    sk(f"cv in.jsonl -k 2 --hide y --exec '{sys.executable} show.py {{valid}}'")
    expected = ['{"a": 1,"b": null}'] * 3 + ['{"a":"n/a","b":[1.10,{"y":"}"}]}']
    assert sorted(Path("seen").read_text().splitlines()) == expected


def test_true_beside_1_is_one_class(sk):
    put("y,p\nTRUE,1\n1,1\n0,0\nFALSE,0\n")
    assert sk("score in.csv --truth y --pred p").value("accuracy") == 1
    assert sk("score in.csv --truth y --prob p --positive true").value("roc_auc") == 1


@pytest.mark.parametrize(
    "command",
    [
        "split in.csv --strata x",
        "check in.csv --population in.csv",
        "score in.csv --truth x --pred x --drop-missing",
        "balance in.csv --target y --method smote",
    ],
)
def test_a_placeholder_among_numbers_meets_one_rule(sk, refused, command):
    table(x=["unknown" if row % 10 == 3 else row / 7 for row in range(200)], y=[row % 3 == 0 for row in range(200)])
    refused(command, "line 5", "unknown", "--na")
    sk(f"{command} --na unknown")


def test_a_users_own_columns_are_not_taken_for_sampkits(sk):
    y = np.random.default_rng(0).integers(2, size=200)
    columns = {"y": y, "p": np.roll(y, 1), "w": [2] * 200}
    command = "score in.csv --truth y --pred p -w w --metrics accuracy --ci"
    table(**columns)
    plain = sk(command).rows
    table(**columns, w_fraction=[0.9] * 200, origin=["natural", "synthetic"] * 100, resample=["bilinear"] * 200)
    assert sk(command).rows == plain
    sk("split in.csv")


def test_a_sample_of_unequal_chances_needs_its_weights(sk, refused):
    table(g=["a"] * 900 + ["b"] * 100, x=[10] * 900 + [30] * 100)
    sk("sample in.csv -n 100 --strata g --allocation equal --add-weights -o drawn.csv")
    refused("bootstrap drawn.csv --stat mean:x", "-w weight")
    refused("score drawn.csv --truth x --pred x", "-w weight")
    assert sk("bootstrap drawn.csv --stat mean:x -w weight").value("mean:x") == 12
    assert sk("bootstrap drawn.csv --stat mean:x --by g").value("mean:x", g="b") == 30


def test_smote_fills_prices_areas_and_months_with_values_that_exist(sk):
    rows = range(600)
    months = [202301 + row % 12 + 100 * (row % 5 == 0) for row in rows]
    table(price=list(rows), area_id=[row % 70 for row in rows], month=months, y=[row % 7 == 0 for row in rows])
    made = sk("balance in.csv --target y --method smote").rows[600:]
    assert made and all(0 <= int(row["price"]) < 600 and int(row["area_id"]) % 7 == 0 for row in made)
    assert {int(row["month"]) for row in made} <= set(months)


def test_pandas_weeks_and_mixed_dates_are_times():
    weeks = pd.DataFrame({"t": pd.period_range("2024-01-01", periods=10, freq="W")[::-1]})
    assert list(sampkit.split(weeks, time="t").test.index) == [0, 1]
    mixed = pd.DataFrame({"t": [date(2024, 1, 2), datetime(2024, 1, 2, 9), datetime(2024, 1, 2, 8), date(2024, 1, 1)]})
    assert list(sampkit.split(mixed, time="t", test=1).test.index) == [1]


def test_typed_numbers_and_times_are_not_spelt(monkeypatch):
    random, start = np.random.default_rng(0), np.datetime64("2024-01-01", "us")
    rows = pl.DataFrame({"x": random.random(3000), "t": start + random.integers(10**13, size=3000)})
    rows = rows.with_columns(y=random.integers(5, size=3000) == 0)
    spelt, as_it_was = [], text._without_exponents
    monkeypatch.setattr(text, "_without_exponents", lambda cells: spelt.append(cells.count()) or as_it_was(cells))
    monkeypatch.setattr(pl.expr.datetime.ExprDateTimeNameSpace, "to_string", None)
    train, test = sampkit.split(rows, time="t")
    sampkit.split(rows, strata="x")
    sampkit.check(train, test, target="y", columns="x")
    sampkit.balance(rows, target="y", method="smote")
    assert sum(spelt) < 100


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%Y-%m-%dT%H:%M:%S+02:00", "%s"])
def test_times_are_cut_alike_in_any_spelling_and_in_small_runs(sk, monkeypatch, spelling):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "2000")
    monkeypatch.setattr(external_sort, "_VALUES_IN_MEMORY", 50)
    minutes = np.random.default_rng(1).integers(1500, size=1000) * 37
    table(t=[(datetime(2024, 1, 1) + timedelta(minutes=int(each))).strftime(spelling) for each in minutes])
    held_out = sk("split in.csv --time t --indices --only test").column("row", int)
    cut = min(np.unique(minutes), key=lambda each: abs((minutes < each).sum() - 800))
    assert held_out == np.flatnonzero(minutes >= cut).tolist()


def test_drift_of_each_slice_is_that_of_its_rows_alone():
    random = np.random.default_rng(2)
    reference, batch = (
        pl.DataFrame(
            {"x": random.normal(shift, size=rows).round(2), "k": random.integers(size, size=rows).astype(str)}
        ).with_columns(pl.when(pl.col("x") < 2).then("x"), k="k" + pl.col("k"))
        for shift, rows, size in ((0, 3000, 30), (0.2, 5000, 33))
    )
    batch = batch.with_columns(day=random.integers(250, size=5000))
    report = sampkit.check(batch, population=reference, by="day")
    for day in (0, 100, 249):
        rows = batch.filter(day=day)
        for alone in sampkit.check(rows.drop("day"), population=reference):
            if alone.label:
                found = report[alone.metric, alone.label, day]
                assert (found.value, found.notes) == (pytest.approx(alone.value), alone.notes)
        assert report["ks", "x", day].value == pytest.approx(
            ks_2samp(*(each["x"].drop_nulls() for each in (rows, reference))).statistic
        )


def test_a_loss_is_a_python_warning_at_the_callers_line():
    put("Monthly sales report\n\nx,y\n1,a\n2,\n3,b\n4,b\n")
    with pytest.warns(sampkit.DataWarning) as caught:
        sampkit.balance("in.csv", target="y", drop_missing=True)
    assert [("skipped" in str(each.message), each.filename) for each in caught] == [(True, __file__), (False, __file__)]


def test_bands_with_a_dash_are_labels_and_no_dates():
    ages = pl.DataFrame({"age": ["25 \u2013 34", "18 \u2013 24", "35 \u2013 44"]})
    assert sampkit.sample(ages, n=1, method="head", order_by="age").item() == "18 \u2013 24"
