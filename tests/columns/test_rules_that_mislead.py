"""Rules of `where` that could silently keep other rows than were meant."""

import polars as pl
import pytest

import sampkit

ROWS = pl.DataFrame({"region": ["north", "south", "north", "a&b=c"], "age": [70, 70, 30, 30]})


def kept(rule, **keywords):
    return sampkit.sample(ROWS, p="100%", where=rule, indices=True, **keywords)["row"].to_list()


@pytest.mark.parametrize("joint", ["&", "|", ",", ";", " and "])
def test_a_second_rule_is_never_taken_for_part_of_a_label(joint):
    with pytest.raises(sampkit.Error, match="Give a rule for each column"):
        kept(f"region!=north{joint}age>65")
    assert kept(["region!=north", "age>65"]) == [1] and kept("region='a&b=c'") == [3]


def test_a_label_in_another_letter_case_is_asked_about():
    with pytest.raises(sampkit.Error, match="differ in letter case"):
        kept("region!=North")
    assert kept("region!=North", label_case="ignore") == [1, 3]
    assert kept("region!=North", label_case="keep") == [0, 1, 2, 3]
