import numpy as np
import polars as pl
import pytest
from helpers import table

import sampkit

SENTENCE = "It isn't far from the old harbour to the lighthouse, but the path is steep and wet in winter."
CHINESE = "从旧港口到灯塔并不远但是冬天的小路又陡又湿很难行走"


def count(earlier, later, **options):
    parts = pl.DataFrame({"a": earlier}), pl.DataFrame({"b": later})
    return sampkit.check(*parts, text="a=b", **options)["contaminated_rows"].value


@pytest.mark.parametrize(
    ("earlier", "later", "found"),
    [
        (SENTENCE, SENTENCE.upper().replace(" ", " \n ").replace(",", " -").replace("'", "\u2019"), 1),
        (f"As they say: {SENTENCE} Go on.", SENTENCE.replace("winter", "autumn"), 1),
        (SENTENCE, SENTENCE.replace("lighthouse", "church"), 0),
        (SENTENCE, "the old harbour", 1),
        (SENTENCE, "the old lighthouse", 0),
        (CHINESE, CHINESE[:10] + "\uff0c " + CHINESE[10:-1] + "路", 1),
        (CHINESE, CHINESE[::-1], 0),
        ("Straße", "STRASSE", 1),
    ],
)
def test_near_copies_are_found(earlier, later, found):
    assert count(["something else", earlier], [later, None, "?!"]) == found


def test_no_run_spans_two_rows():
    assert count(["one two", "three four"], ["two three"]) == 0


@pytest.mark.parametrize("n", [1, 3, 5])
def test_the_count_is_that_of_plain_sets(monkeypatch, n):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "300")
    random = np.random.default_rng(n)
    earlier, later = (
        [" ".join(random.choice(list("abcdefg"[:letters]), random.integers(1, 14))) for _ in range(150)]
        for letters in (4, 6)
    )

    def is_template(run):
        in_later = sum(run in text if len(run.split()) == n else run == text for text in later)
        return max(sum(run in text for text in earlier), in_later) >= 15

    expected = 0
    for words in map(str.split, later):
        runs = [" ".join(words[start : start + n]) for start in range(max(1, len(words) - n + 1))]
        runs = [run for run in runs if not is_template(run)] or runs
        expected += 2 * sum(any(run in text for text in earlier) for run in runs) >= len(runs)
    assert 0 < expected == count(earlier, later, ngram=n) < 150


def test_examples_name_both_rows(sk, refused):
    table("train.csv", id=[1, 2], text=["nothing of the kind", SENTENCE], blank=["", ""])
    table("test.csv", id=[1, 2, 3], question=["a new one", "another", SENTENCE.lower()])
    note = sk("check train.csv test.csv --text text=question", status=1).figure("contaminated_rows")["note"]
    assert note.startswith("test.csv line 4 (100% seen) is like train.csv line 3; whole rows are not compared")
    sk("check train.csv test.csv --text text=question --require 'contaminated_rows<=1'")
    refused("check train.csv test.csv --text blank=question", "no words")


def test_the_messages_of_a_chat_are_searched():
    chat = [{"role": "user", "content": "Answer briefly.\nWhat is the capital of France?"}]
    assert (
        count([chat], ["What is the capital of France?"])
        == count(["answer briefly, what is the capital of france"], [chat])
        == 1
    )
