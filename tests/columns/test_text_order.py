"""Many texts are ranked as Python ranks their bytes."""

import numpy as np
import polars as pl
import pytest

from sampkit.core.text_order import text_ranks

STARTS = ["", "a", "a\0", "é", "è", "https://example.org/" + "long/" * 30, "https://example.org/" + "long/" * 29]


@pytest.mark.parametrize("seed", range(12))
def test_texts_that_start_alike_or_end_in_nul_are_ranked_by_their_bytes(seed):
    random = np.random.default_rng(seed)
    rows, letters = int(random.choice([0, 1, 50, 20_000, 20_000])), ["\0", "0", "1", "ß", "東"][: 2 + seed % 4]
    starts = random.choice(STARTS, 1 + seed % 5).tolist()
    texts = [
        starts[row % len(starts)] + "".join(letters[each] for each in random.integers(len(letters), size=length))
        for row, length in enumerate(random.integers(20, size=rows))
    ]
    texts = [None if seed % 2 and row % 9 == 0 else text for row, text in enumerate(texts)]
    expected = sorted(set(texts), key=lambda text: b"\xff" if text is None else text.encode())
    column = pl.concat([pl.Series(["skipped", *texts[:7]]), pl.Series(texts[7:], dtype=pl.String)])[1:]
    ranks, examples = text_ranks(column)
    assert [texts[row] for row in examples] == expected
    assert [expected[rank] for rank in ranks] == texts
