"""Slices that are scored in batches have the figures and the notes of slices that are scored alone."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sampkit
from sampkit.evaluation import batches


def rows():
    random, size = np.random.default_rng(0), 400
    by, (y, k, guess) = random.geometric(0.04, size), random.integers([[2], [4], [4]], size=(3, size))
    x = by * 1e6 + random.integers(3, size=size)
    scores = {name: random.integers(11, size=size) / 10 for name in "pq"}
    weights = random.choice([0, 0.5, 1, 3], size)
    return pl.DataFrame(
        {"by": by, "y": y, "k": k, "guess": guess, "x": x, "fit": x + scores["p"], "w": weights, **scores}
    )


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("function", "options"),
    [
        (sampkit.score, {"truth": "y", "prob": "p", "baseline": "q", "metrics": "all", "require": "recall[p]>=0.2"}),
        (sampkit.score, {"truth": "k", "pred": "guess", "metrics": "all"}),
        (sampkit.score, {"truth": "x", "pred": "fit", "metrics": "all"}),
        (sampkit.score, {"truth": "x", "pred": "fit", "reference": 1}),
        (sampkit.lift, {"truth": "y", "prob": ["p", "q"], "bins": 3, "require": "lift@50%>=0.5"}),
    ],
)
def test_batches_give_what_single_slices_give(monkeypatch, function, options, weight):
    alone = function(rows(), by="by", weight=weight, **options)
    monkeypatch.setattr(batches, "MANY", 1)
    monkeypatch.setattr(batches, "_CELLS_A_BATCH", 100)
    together = function(rows(), by="by", weight=weight, **options)
    assert_frame_equal(together.frame, alone.frame, rel_tol=1e-9, abs_tol=1e-9)
    assert together.failures == alone.failures and [each.note for each in together] == [each.note for each in alone]
