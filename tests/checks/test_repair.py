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
