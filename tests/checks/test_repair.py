"""What `write_clean` removes, and where outputs may go."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import sampkit

TEMPLATE = "you are a helpful assistant so please answer the following question in one short sentence "


def texts(count, seed):
    return [
        " ".join(f"w{each}" for each in row) for row in np.random.default_rng(seed).integers(9999, size=(count, 30))
    ]


def parts(*columns):
    return [
        pl.DataFrame({"id": np.arange(len(each)) + 1000 * place, "text": each}) for place, each in enumerate(columns)
    ]


def test_a_text_that_is_only_the_template_costs_only_the_rows_like_it():
    train, test = ([TEMPLATE + each for each in [*texts(count, count), ""]] for count in (200, 20))
    assert sampkit.check(parts(train, test), text="text", write_clean="clean.csv").passed
    assert pl.read_csv("clean.csv")["text"].to_list() == train[:200]


def test_a_source_is_removed_even_if_another_part_has_its_words_too():
    train, valid, test = texts(50, 1), texts(20, 2), texts(20, 3)
    first, *later = parts(train, [*valid, " ".join([train[0], *texts(3, 4)])], [*test, train[0]])
    assert not sampkit.check(first, *later, text="text", write_clean="clean.csv").passed
    assert pl.read_csv("clean.csv")["text"].to_list() == train[1:]


@pytest.mark.parametrize("other", ["output", "write_leaks"])
def test_two_outputs_cannot_share_a_file(other):
    with pytest.raises(sampkit.Error, match="name the same file"):
        sampkit.check(parts(texts(5, 1), texts(5, 2)), write_clean="a.csv", **{other: "./a.csv"})
    assert not Path("a.csv").exists()


def test_bands_that_each_table_would_cut_for_itself_are_not_compared():
    sample, population = parts(texts(50, 1), texts(50, 2))
    with pytest.raises(sampkit.Error, match="at its own points"):
        sampkit.check(sample, population=population, columns="id:5")


@pytest.mark.parametrize("seed", range(8))
def test_the_report_after_cleaning_is_that_of_checking_the_written_file(seed):
    random = np.random.default_rng(seed)

    def part(rows, first_key, first_day):
        key = pl.Series(random.integers(first_key, first_key + 400, rows)).set(
            pl.Series(random.random(rows) < 0.1), None
        )
        day = np.datetime64("2024-01-01") + random.integers(first_day, first_day + 100, rows)
        return pl.DataFrame({"key": key, "day": day, "x": random.integers(50, size=rows), "kind": "a"})

    train, valid, test = part(600, 0, 0), part(80, 300, 90), part(80, 600, 180)
    train.write_csv("train.csv")
    later = [pl.concat([valid, train.filter(pl.col("day") > pl.date(2024, 4, 5)).head(3)]), test]
    options = {"key": "key", "drop_missing": True, **({"time": "day"} if seed % 2 else {})}
    cleaned = sampkit.check("train.csv", *later, write_clean="clean.csv", **options)
    afresh = sampkit.check("clean.csv", *later, **options)
    figures = [[(each.metric, each.value, each.n) for each in report.estimates] for report in (cleaned, afresh)]
    assert figures[0] == figures[1]
    assert sorted(each.value for each in cleaned.omissions) == sorted(each.value for each in afresh.omissions)
    clean = pl.read_csv("clean.csv")
    assert 0 < clean["key"].null_count() < clean.height < train.height
    assert not set(clean["key"].drop_nulls()) & set(valid["key"])


@pytest.mark.parametrize("option", ["key", "time"])
def test_cleaning_that_leaves_no_row_to_check_is_refused(refused, option):
    Path("a.csv").write_text("k,x\n1,a\n2,b\n,c\n" if option == "key" else "k,x\n5,a\n6,b\n,c\n")
    Path("b.csv").write_text("k,x\n1,d\n2,e\n")
    refused(f"check a.csv b.csv --{option} k --drop-missing --write-clean c.csv", "that can be checked leaks")
    assert not Path("c.csv").exists()


def test_a_few_copied_rows_do_not_hide_rows_that_are_alike_but_for_their_id():
    random = np.random.default_rng(0)
    rows = pl.DataFrame({"ref": np.arange(200) + 1000, "u": random.random(200), "v": random.random(200)})
    train = pl.concat([rows[149:150], rows[:150]])
    test = pl.concat([rows[150:], rows[:30].with_columns(pl.col("ref") + 5000)])
    assert sampkit.check(train, test)["shared_rows"].value == 30
    assert sampkit.check(train, test, write_clean="clean.csv").passed
    assert pl.read_csv("clean.csv")["ref"].min() == 1030 and sampkit.check("clean.csv", test).passed
