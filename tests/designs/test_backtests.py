import sys
from calendar import monthrange
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import put, table

import sampkit

DAYS = [date(2024, 1, 1) + timedelta(day) for day in range(100)]


@pytest.mark.parametrize(
    ("spelling", "options", "sizes"),
    [
        ("%Y-%m-%d", "--test-from 2024-04-01", {"train": 91, "test": 9}),
        ("%Y-%m-%d", "--test-from '2024-04-01 00:01'", {"train": 92, "test": 8}),
        ("%Y-%m-%d", "--test-from 2024-04 --valid-from 'March 2024' --gap 3d", {"train": 57, "valid": 31, "test": 9}),
        ("%Y-%m-%d", "--test-from 2024-04-01 --valid 0.1", {"train": 81, "valid": 10, "test": 9}),
        ("%Y-%m-%d", "--valid-from 2024-03-01", {"train": 60, "valid": 20, "test": 20}),
        ("%d/%m/%Y", "--test-from 01/04/2024 --time-format %d/%m/%Y", {"train": 91, "test": 9}),
        ("%d/%m/%Y", "--test-from 2024-04-01 --time-format %d/%m/%Y", {"train": 91, "test": 9}),
        ("%d/%m/%Y", "--test-from 01/04/2024", {"train": 91, "test": 9}),
        ("%j", "--test-from 90.5", {"train": 90, "test": 10}),
    ],
)
def test_a_split_is_cut_at_the_times_given(sk, spelling, options, sizes):
    table(t=[day.strftime(spelling) for day in DAYS])
    assert sk(f"split in.csv --time t {options}").column("part") == [part for part in sizes for _ in range(sizes[part])]


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ("split --time t --test-from 2025-01-01", "test empty"),
        ("split --time t --test-from 2024-01-01", "train empty"),
        ("split --time t --test-from 01/02/2024", "2024-03-31"), ("split --test-from 2024-02-01", "--time"),
        ("split --time t --test-from 2024-02-01 --valid-from 2024-03-01", "valid empty"),
        ("split --time t --test-from 2024-02-01 --test 5", "both"), ("cv --time t --step 1d", "--horizon"),
        ("cv --time t --horizon 2d --step 0d", "same rows"),
    ],
)  # fmt: skip
def test_cuts_that_cannot_be_made_are_refused(refused, options, word):
    refused(f"{options} {table(t=DAYS)}", word)


def test_python_takes_a_date():
    assert sampkit.split(pl.DataFrame({"t": DAYS}), time="t", test_from=DAYS[70]).test["t"].to_list() == DAYS[70:]


def test_overlapping_folds_give_the_error_at_each_lead(sk):
    table(t=DAYS, y=range(100))
    put(
        "import sys\ntrain, valid = (open(path).readlines() for path in sys.argv[1:])\n"
        "print('p', *[train[-1].split(',')[1].strip()] * (len(valid) - 1), sep='\\n')",
        "last.py",
    )
    program = f"--exec '{sys.executable} last.py {{train}} {{valid}}' --hide y"
    sk(f"cv in.csv --time t -k 3 --horizon 4d --step 1d {program} -o out.csv")
    assert pl.read_csv("out.csv")["y"].to_list() == [94, 95, 96, 97, 95, 96, 97, 98, 96, 97, 98, 99]
    report = sk("score out.csv --truth y --pred p --task regression --metrics mae --by lead")
    assert report.column("lead", int) == report.column("value", float) == [1, 2, 3, 4]


def backtest(step):
    """Two useless models, on ten rows a day."""
    random = np.random.default_rng(1)
    data = pl.DataFrame({"t": DAYS * 10, "y": random.integers(2, size=1000), "a": random.random(1000)})
    folds = sampkit.cv(data, time="t", folds=6, horizon="10d", step=step)
    folds.predict(lambda train, valid: {"p": valid["a"], "q": 1 - valid["a"]}).write_csv("in.csv")
    return "score in.csv --truth y --fold fold"


def test_folds_that_predict_the_same_rows_give_no_false_assurance(sk, refused):
    score = backtest("1d")
    gated = sk(f"{score} --prob p --metrics brier --ci --require 'brier.upper<1'", status=1)
    assert gated.column("se") == gated.column("upper") == [""] and "the same times" in gated.out
    refused(f"{score} --prob p --threshold f1 --require 'f1>0'", "--tune-on")
    refused(f"{score} --prob p,q --select roc_auc", "--group")
    sk(f"{score} --prob p,q --select roc_auc --group t")


@pytest.mark.parametrize(("step", "by"), [("10d", ""), ("1d", "--by lead")])
def test_time_folds_that_share_no_rows_have_intervals_but_no_threshold_from_the_future(sk, refused, step, by):
    command = f"{backtest(step)} {by} --prob p --metrics accuracy --ci --require 'accuracy.upper<=1'"
    sk(command)
    refused(f"{command} --threshold f1", "the future", "--tune-on")


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin", "Europe/London", "Australia/Sydney"])
@pytest.mark.parametrize(
    ("every", "spans"),
    [
        ("1mo", "--horizon 1mo --gap 1mo --window 6mo"),
        ("1d", "--horizon 30d --gap 7d --window 60d"),
        ("1d", "--horizon 1mo"),
    ],
)
def test_daylight_saving_moves_no_date_to_another_fold(sk, zone, every, spans):
    days = pl.datetime_range(date(2022, 1, 1), date(2024, 11, 30), every, eager=True)
    pl.DataFrame({"t": days}).write_parquet("plain.parquet")
    pl.DataFrame({"t": days.dt.replace_time_zone(zone)}).write_parquet("zoned.parquet")
    plain, zoned = (sk(f"cv {name}.parquet --time t -k 14 {spans} --indices --to csv") for name in ("plain", "zoned"))
    table(t=days.dt.replace_time_zone(zone).dt.to_string("%Y-%m-%d %H:%M:%S%:z").to_list())
    assert zoned.out == plain.out == sk(f"cv in.csv --time t -k 14 {spans} --indices").out


@pytest.mark.parametrize("day", [28, 30, 31])
def test_monthly_rows_near_the_end_of_the_month_stay_a_month_apart(sk, day):
    months = [(year, month) for year in (2022, 2023) for month in range(1, 13)]
    table(t=[date(year, month, min(day, monthrange(year, month)[1])) for year, month in months])
    rows = pl.read_csv(sk("cv in.csv --time t -k 12 --horizon 1mo --gap 1mo --window 3mo --indices").out.encode())
    for (fold,), own in rows.group_by("fold"):
        assert own["row"].to_list() == [fold + 7, fold + 8, fold + 9, fold + 11]
