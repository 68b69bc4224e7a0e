from collections import Counter

import numpy as np
import polars as pl
import pytest
from helpers import ATTRITION, table
from scipy.stats import binomtest, ks_2samp

import sampkit


def test_a_few_impossible_ages_are_found(sk):
    staff = pl.read_csv(ATTRITION)
    staff.with_columns(Age=pl.when(pl.int_range(pl.len()) < 40).then(-999).otherwise("Age")).write_csv("feed.csv")
    result = sk(f"check feed.csv --population {ATTRITION} --require 'psi<=0.25' --require 'out_of_range<=0.01'", 1)
    found = result.figure("out_of_range", class_="Age")
    assert found["value"] == 40 / 1470 and "-999" in found["note"] and result.err.count("failed:") == 1


def test_the_figures_of_a_feed(sk):
    table("old.csv", x=[1.5, 2, 3, 4], kind=list("abab"), code=[1, 3, 1, 3], gone=[1] * 4)
    table("new.csv", x=[0, 4, "", 9, 2.5], kind=["a", "c", "NA", "", "b"], code=[1, 2, 3, 4, 3])
    result = sk("check new.csv --population old.csv --ci", status=1)
    expected = {
        ("missing_rate", "x"): 1, ("out_of_range", "x"): 2, ("missing_rate", "kind"): 2, ("unseen", "kind"): 1,
        ("unseen", "code"): 2, ("out_of_range", "code"): 1,
    }  # fmt: skip
    for (metric, column), hits in expected.items():
        found = result.figure(metric, class_=column)
        assert [found[name] for name in ("value", "lower", "upper")] == pytest.approx(
            [hits / 5, *binomtest(hits, 5).proportion_ci()]
        )
    assert result.value("missing_columns") == 1
    sk("check new.csv --population old.csv --columns x")


@pytest.fixture
def _days():
    random = np.random.default_rng(0)
    day = np.repeat(["mon", "tue", "wed"], 200)
    table("old.csv", x=random.normal(size=2000), y=random.normal(size=2000))
    table("new.csv", day=day, x=random.normal(size=600), y=random.normal(day == "tue"))


def test_each_slice_is_compared_with_the_whole_reference(sk, _days):
    result = sk("check new.csv --population old.csv --by day --ci -B 200 --require 'psi.lower<=0.1'", status=1)
    assert result.err.count("failed:") == 1 and "day = tue, new.csv, y" in result.err
    old, new = pl.read_csv("old.csv"), pl.read_csv("new.csv")
    expected = ks_2samp(old["y"], new.filter(day="wed")["y"]).statistic
    assert result.value("ks", day="wed", class_="y") == pytest.approx(expected)


def test_people_see_the_worst_column_first(_days):
    report = sampkit.check("new.csv", population="old.csv", by="day", require="psi<=0.25", plot="drift.png")
    rows = [line.split() for line in repr(report).splitlines() if line.startswith(("mon", "tue", "wed"))]
    assert len(rows) == 6 and rows[0][:3] == ["tue", "y", "!"]
    failed = [(chart.title, chart.failed) for chart in report.charts if chart.failed]
    assert failed == [("psi", "y, day = tue"), ("y, day = tue", "psi")]
    assert report.charts[0].failed


@pytest.mark.parametrize("rule", ["ks[x]<=0.1", "out_of_range<=0"])
def test_a_word_does_not_take_a_column_out_of_its_rule(sk, rule):
    table("a.csv", x=range(5)), table("b.csv", x=range(5)), table("c.csv", x=[99, "err"])
    assert "cannot cover" in sk(f"check b.csv c.csv --population a.csv --require '{rule}'", status=1).err


def test_dates_in_another_spelling_have_not_drifted(sk):
    table("a.csv", day=["2024-02-01", "2024-02-13", ""], n=[1, 2, 3])
    table("b.csv", day=["01/02/2024", "13/02/2024", ""], n=[1, 2, 3])
    assert sk("check b.csv --population a.csv").value("tvd") == 0


@pytest.mark.parametrize(("rule", "values"), [("out_of_range<=0", [1.5, 2.5, 7.25]), ("unseen<=0", ["a", "b", "c"])])
def test_a_column_that_has_lost_all_its_values_fails_a_rule_on_its_values(rule, values):
    reference = pl.DataFrame({"id": [1, 2, 3], "x": values})
    emptied, thinned = (reference.with_columns(pl.when(pl.col("id") > kept).then("x")) for kept in (3, 2))
    assert not sampkit.check(emptied, population=reference, columns="x", require=rule).passed
    assert sampkit.check(thinned, population=reference, columns="x", require=rule).passed


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_many_rare_labels_beside_common_ones_give_the_figures_of_their_counts(sk, monkeypatch, ending):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "60000")
    random, counts = np.random.default_rng(3), []
    for name, skew in (("old", 1.2), ("new", 1.3)):
        labels = [None if number == 3 else f"item {number}" for number in random.zipf(skew, 40_000)]
        getattr(pl.DataFrame({"item": labels, "x": 1}), f"write_{ending}")(f"{name}.{ending}")
        counts.append(Counter(labels))
    every = list(counts[0] | counts[1])
    old, new = (np.array([each[label] for label in every]) / 40_000 for each in counts)
    least_old, least_new = old.clip(1e-4), new.clip(1e-4)
    expected = {
        "tvd": np.abs(new - old).sum() / 2,
        "psi": ((least_new - least_old) * np.log(least_new / least_old)).sum(),
        "unseen": new[old == 0].sum(),
        "missing_rate": counts[1][None] / 40_000,
    }
    result = sk(f"check new.{ending} --population old.{ending} --columns item")
    assert {name: result.figure(name)["value"] for name in expected} == pytest.approx(expected)


def test_groups_get_intervals_against_a_reference_that_has_no_values(sk):
    table("old.csv", x=["", ""], g=[1, 2])
    table("new.csv", x=np.arange(40) % 3, g=np.arange(40) // 2)
    found = sk("check new.csv --population old.csv --columns x --ci --group g").figure("unseen")
    assert found["value"] == found["upper"] == 1 and found["lower"] < 1
