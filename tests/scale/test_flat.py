"""The designs and metrics that hold nothing for each row."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from helpers import table
from pytest import approx
from sklearn import metrics

import sampkit
from sampkit.columns import scan
from sampkit.core.draws import Draws
from sampkit.core.labels import Labels
from sampkit.core.passes import Passes
from sampkit.designs import cutoffs
from sampkit.designs.quotas import allocate, apportion
from sampkit.designs.strata import deal, shuffled
from sampkit.evaluation import streaming


@pytest.mark.parametrize("width", [6, 0.01], ids=["as it is", "with bands that miss"])
@pytest.mark.parametrize("held", [0, 10**6])
def test_cutoffs_give_the_rows_that_sorting_gives(monkeypatch, width, held):
    monkeypatch.setattr(cutoffs, "_MOST_ROWS_HELD", held)
    monkeypatch.setattr(cutoffs, "_BAND", width)
    codes = np.append(np.random.default_rng(0).choice(5, 300_000, p=[0.5, 0.3, 0.19, 0.009, 0.001]), [5, 6, 6])
    strata, draws = Labels(codes, pl.Series(list("abcdefg"))), Draws("7")
    counts = apportion(strata.sizes, [200_000, 40_003, 60_000], draws)
    part = cutoffs.deal_at_random(strata, counts, draws, Passes([(0, 70_001), (70_001, len(codes))]))
    assert isinstance(part, cutoffs.Dealt) == (not held)
    assert np.array_equal(part.values(0, len(codes)), deal(shuffled(strata, len(codes), draws), counts))


@pytest.mark.parametrize(("strata", "parts"), [(3, 3), (40, 2), (40, 3)])
def test_quotas_stay_exact_for_trillions_of_rows(strata, parts):
    sizes = np.random.default_rng(0).integers(10**11, size=strata)
    whole = int(sizes.sum())
    totals = [whole // 7] * (parts - 1) + [whole - whole // 7 * (parts - 1)]
    counts = apportion(sizes, totals, Draws("0"))
    assert counts.sum(axis=0).tolist() == totals and (counts.sum(axis=1) == sizes).all()
    assert all(abs(Fraction(int(size) * totals[0], whole) - int(count)) < 1 for size, count in zip(sizes, counts[:, 0]))
    bounded = allocate(sizes, totals[0], np.minimum(sizes, 2 * 10**9), sizes, Draws("0"))
    assert bounded.sum() == totals[0] and (bounded >= np.minimum(sizes, 2 * 10**9)).all()


FLAT = [
    "sample -n 50", "sample -p 0.1 --strata y,g --add-weights", "sample -p 0.1 --method bernoulli",
    "sample -p 0.1 --key x",
    "split --strata y", "split --key x", "split --time g", "balance --target y", "balance --target y --method weights",
    "score --truth y --pred g --by y", "score --truth x --pred g -w x --metrics r2,max_error",
    "score --truth y_{} --pred p_{}",
]  # fmt: skip


@pytest.mark.parametrize("command", FLAT)
def test_flat_work_has_no_limit_on_rows_and_never_asks_for_all_codes(sk, refused, monkeypatch, command):
    rows = np.arange(40_000)
    table(y=rows % 3 // 2, g=rows % 4, x=rows / 8, y_a=rows % 2, p_a=rows % 5 // 3)
    expected = sk(f"{command} in.csv").out
    monkeypatch.setattr(scan, "MAX_ROWS", 1000)
    monkeypatch.delattr(Labels, "codes")
    assert sk(f"{command} in.csv").out == expected
    refused("split in.csv --group g", "1,000 rows")


def test_shards_of_a_score_add_up_to_the_whole(monkeypatch):
    monkeypatch.setattr(streaming, "SHARD_ROWS", 70)
    random = np.random.default_rng(0)
    columns = {"y": random.normal(size=1000), "p": random.normal(size=1000), "w": random.integers(3, size=1000)}
    rows = pl.DataFrame({**columns, "s": np.arange(1000) // 400, "a": random.integers(3, size=1000)})
    numbers = sampkit.score(rows, truth="y", pred="p", weight="w", by="s", metrics="r2,mae,max_error")
    labels = sampkit.score(rows, truth="a", pred="w", by="s", metrics="f1_macro")
    for (name,), part in rows.group_by("s"):
        y, p, w = (part[column].to_numpy() for column in "ypw")
        assert numbers["r2", name].value == approx(metrics.r2_score(y, p, sample_weight=w))
        assert numbers["mae", name].value == approx(metrics.mean_absolute_error(y, p, sample_weight=w))
        assert numbers["max_error", name].value == metrics.max_error(y[w > 0], p[w > 0])
        assert labels["f1_macro", name].value == approx(metrics.f1_score(part["a"], w, average="macro"))
        assert numbers["r2", name].n == len(y)


def test_shards_of_several_labels_a_row_add_up_to_the_whole(monkeypatch):
    monkeypatch.setattr(streaming, "SHARD_ROWS", 70)
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "900")
    random = np.random.default_rng(1)
    truth, called, lacks = (random.random((1000, 3)) < share for share in (0.4, 0.5, 0.05))
    weights, words = random.integers(3, size=1000), np.array(["no", "yes"])
    columns = {f"y_{name}": words[own * 1] for name, own in zip("abc", truth.T)}
    columns |= {f"p_{name}": own for name, own in zip("abc", np.where(lacks, "", words[called * 1]).T)}
    report = sampkit.score(
        table(**columns, w=weights),
        truth="y_{}",
        pred="p_{}",
        positive="yes",
        missing_wrong=True,
        weight="w",
        metrics="accuracy,f1_macro,hamming_loss",
    )
    given = {"y_true": truth, "y_pred": np.where(lacks, ~truth, called), "sample_weight": weights}
    assert report["accuracy"].value == approx(metrics.accuracy_score(**given))
    assert report["f1_macro"].value == approx(metrics.f1_score(**given, average="macro"))
    assert report["hamming_loss"].value == approx(metrics.hamming_loss(**given))
