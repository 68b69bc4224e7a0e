"""Ids and slices that one file or model lacks cannot be made to vanish by another option."""

import numpy as np
import polars as pl
import pytest

import sampkit

pytestmark = pytest.mark.filterwarnings("ignore::sampkit.DataWarning")
IDS = np.arange(300)
EXTRA = {"w": 1.0, "fold": IDS // 10 % 3, "user": IDS // 10}
JUDGED = pl.DataFrame({"q": IDS // 10, "id": IDS, "y": (IDS % 10 < 3) * 1})
ANSWERED = JUDGED.select("q", "id", p=pl.col("y") * 0.8 + 0.1, reply="y", **EXTRA)
# Each has the whole table, the one that lacks ids, the keywords, and the figure of all ids.
JOINS = {
    "missing_wrong": (JUDGED, ANSWERED[100:], {"pred": "reply", "missing_wrong": True, "metrics": "accuracy"}, 2 / 3),
    "query": (JUDGED, ANSWERED[100:], {"prob": "p", "query": "q", "metrics": "map"}, 2 / 3),
    "absent_truth": (
        JUDGED.select("id", p=0.9),
        JUDGED.with_columns(**EXTRA).filter(y=1),
        {"prob": "p", "absent_truth": 0, "metrics": "precision"},
        0.3,
    ),
}


@pytest.mark.parametrize("join", JOINS)
@pytest.mark.parametrize("extra", [{"weight": "w"}, {"fold": "fold"}, {"group": "user", "ci": True}], ids=str)
def test_a_column_that_covers_only_some_ids_does_not_drop_the_others(join, extra):
    whole, partial, keywords, _ = JOINS[join]
    with pytest.raises(sampkit.Error, match="Put that column in a file that has every id"):
        sampkit.score([whole, partial], on="id", truth="y", drop_missing=True, **keywords, **extra)


@pytest.mark.parametrize("join", JOINS)
def test_the_same_column_in_the_whole_file_gives_the_figure_of_all_ids(join):
    whole, partial, keywords, expected = JOINS[join]
    report = sampkit.score([whole.with_columns(w=2.0), partial.drop("w")], on="id", truth="y", weight="w", **keywords)
    assert report[keywords["metrics"]].value == pytest.approx(expected)


@pytest.mark.parametrize("join", ["missing_wrong", "absent_truth"])
def test_a_rule_on_a_column_that_absent_ids_lack_is_refused(join):
    whole, partial, keywords, _ = JOINS[join]
    with pytest.raises(sampkit.Error, match="lacks some of the ids"):
        sampkit.score([whole, partial], on="id", truth="y", where="user>15", **keywords)


def test_a_model_of_a_long_table_that_lacks_a_slice_fails_the_gate():
    rows = JUDGED.with_columns(
        pred="y", level=pl.when(pl.col("id") < 100).then(pl.lit("easy")).otherwise(pl.lit("hard"))
    )
    long = pl.concat([rows.with_columns(m=pl.lit("A")), rows[:100].with_columns(m=pl.lit("B"))])
    report = sampkit.score(long, model="m", by="level", truth="y", pred="pred", require="accuracy[B]>=0.9")
    assert not report.passed and report["unanswered", "B", "hard"].value == 1
