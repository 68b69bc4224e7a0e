"""Near-copies stay together, each user's latest rows are held out, and strata get the shares that are given."""

import numpy as np
import polars as pl
import pytest
from helpers import DATA, corpus_with_copies
from hypothesis import given, settings
from hypothesis import strategies as st

import sampkit

INSTRUCTION = "Answer the question below in one short sentence, and do not explain how you came to know the answer. "


@pytest.mark.parametrize("template", ["", INSTRUCTION], ids=["plain", "template"])
@pytest.mark.parametrize("seed", range(3))
def test_no_text_has_a_copy_in_another_part(seed, template):
    data = pl.DataFrame(
        {"text": corpus_with_copies(seed, template=template), "y": np.arange(600) % 3, "g": np.arange(600) // 2 % 290}
    )
    assert not sampkit.check(sampkit.split(data, seed=seed), text="text").passed
    parts = sampkit.split(data, similar="text", strata="y", valid=0.2, seed=seed)
    assert sampkit.check(parts, text="text").passed and abs(len(parts.test) - 120) <= 3
    assert all(sampkit.check(*fold, text="text").passed for fold in sampkit.cv(data, folds=3, similar="text"))
    data = data.with_columns(g=pl.int_range(600) % 580)
    assert sampkit.check(sampkit.split(data, similar="text", group="g"), text="text", group="g").passed


def test_a_shared_phrase_joins_nothing_and_a_much_repeated_text_stays_whole():
    phrase = "thank you for writing to us about your order "
    texts = [phrase * (row % 20 == 0) + " ".join(f"w{row}x{word}" for word in range(30)) for row in range(400)]
    data = pl.DataFrame({"text": [*texts, *[INSTRUCTION] * 100, None, None]})
    folds = sampkit.cv(data, similar="text", method="loo").table()
    assert folds["fold"].n_unique() == 403 and folds[400:500]["fold"].n_unique() == 1


def test_groups_do_not_depend_on_blocks(monkeypatch):
    data = pl.DataFrame({"text": corpus_with_copies()})
    whole = sampkit.cv(data, similar="text").table()
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "100")
    assert sampkit.cv(data, similar="text").table().equals(whole)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=2, max_size=40), st.sampled_from([1, 2, 0.3]))
def test_each_user_holds_out_the_latest_rows_and_keeps_the_first(rows, size):
    expected = []
    for user, time in rows:
        times = sorted(own for other, own in rows if other == user)
        count = min(size if size >= 1 else (3 * len(times) + 5) // 10, len(times))
        expected.append("test" if count and time >= times[-count] and time > times[0] else "train")
    data = pl.DataFrame(rows, ["user", "t"], orient="row")
    if "test" not in expected:
        with pytest.raises(sampkit.Error, match="leaves test empty"):
            sampkit.split(data, time="t", per="user", test=size)
    else:
        assert sampkit.split(data, time="t", per="user", test=size).table()["part"].to_list() == expected


def test_valid_comes_between_train_and_test():
    data = pl.DataFrame({"user": list("aaaabbc"), "t": [4, 1, 3, 2, 9, 8, 5]})
    parts = sampkit.split(data, time="t", per="user", test=1, valid=1).table()["part"]
    assert parts.to_list() == ["test", "train", "valid", "train", "test", "train", "train"]


def test_strata_get_their_shares(sk):
    found = sk(f"sample {DATA} -n 200 --strata region --allocation north=0.4,south=30%,east=0.3,west=0")
    assert found.count("region") == {"north": 80, "south": 60, "east": 60}
    weighted = sampkit.sample(DATA, n=100, strata="churn", allocation={0: 0.999, 1: 0.001}, add_weights=True)
    assert weighted["churn"].sum() == 2 and weighted["weight"].sum() == pytest.approx(1000)


def test_a_stratum_too_small_for_its_share_names_the_size_that_works(sk):
    line = f"sample {DATA} --strata churn --allocation 0=0.3,1=0.7"
    largest = int(sk(f"{line} -n 900", 2).err.split("Ask for ")[1].split()[0])
    assert sk(f"{line} -n {largest}").count("churn")["1"] == pytest.approx(0.7 * largest, abs=1)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sample -n 9 --strata churn --allocation 0=0.5,1=0.6", "add up to 1"),
        ("sample -n 9 --strata region --allocation north=1", "no share for"),
        ("sample -n 9 --strata region --allocation nort=1", "north"),
        ("sample -n 90 --estimate recall", "--prob"),
        ("sample -n 90 --estimate recall --prob spend", "outside 0..1"),
        ("sample -n 90 --estimate rmse --prob churn", "rmse needs"),
        ("sample -n 90 --prob churn", "--estimate"),
        ("split --per user", "needs --time"),
        ("split --per user --time date --gap 1d", "--gap"),
        ("split --similar user --key id", "--key"),
    ],
)
def test_what_does_not_fit_is_refused(refused, line, words):
    refused(f"{line} {DATA}", words)
