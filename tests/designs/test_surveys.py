import numpy as np
import polars as pl
import pytest
from helpers import DATA, table
from scipy.stats import binomtest

import sampkit

SIZES = [1, 2, 3, 4, 10, 30, 50, 0, 5, 5, 10, 20]


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ("--margin 3%", 911),
        ("--margin 0.03 --replace", 1068),
        ("--margin 5% --level 99%", 600),
        ("--margin 1e-9", 6194),
    ],
)
def test_a_margin_sets_the_size(sk, options, rows):
    table(x=range(6194))
    assert len(sk(f"sample in.csv {options}").rows) == rows


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ("--margin 3", "3%"), ("--margin 3% -n 5", "both"), ("-n 5 --level 0.9", "--margin"),
        ("--margin 3% --cluster user", "equal chances"), ("--margin 3% --method head", "random"),
        ("-n 5 --method pps", "-w"), ("-n 5 --method pps -w spend --replace", "--replace"),
    ],
)  # fmt: skip
def test_what_cannot_hold_is_refused(refused, options, word):
    refused(f"sample {DATA} {options}", word)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "chances"),
    [
        ({"n": 2}, [size / 70 for size in SIZES]),
        # 50 and then 30 are certain; the other two draws are shared among sizes that add up to 60.
        ({"n": 4}, [1 if size >= 30 else size / 30 for size in SIZES]),
        ({"per_stratum": 3, "strata": "s"}, [0.05, 0.1, 0.15, 0.2, 0.5, 1, 1, 0, 0.5, 0.5, 1, 1]),
    ],
)
def test_pps_takes_each_unit_with_its_chance(design, chances):
    units, runs = pl.DataFrame({"i": range(12), "size": SIZES, "s": [0] * 7 + [1] * 5}), 400
    taken = np.zeros(12, int)
    for seed in range(runs):
        drawn = sampkit.sample(units, method="pps", weight="size", add_weights=True, seed=seed, **design)
        assert len(drawn) == drawn["i"].n_unique() == round(sum(chances))
        assert (drawn["weight"] * drawn["size"]).sum() == pytest.approx(sum(SIZES), rel=1e-12)
        assert (1 / drawn["weight"]).to_list() == pytest.approx([chances[unit] for unit in drawn["i"]])
        taken[drawn["i"]] += 1
    assert min(binomtest(int(count), runs, chance).pvalue for count, chance in zip(taken, chances)) > 0.001


def test_certain_units_add_nothing_to_an_interval():
    random = np.random.default_rng(0)
    size = np.append(random.uniform(1, 3, 2000), [1e5, 2e5])
    firms = pl.DataFrame({"size": size, "y": size * random.normal(1, 0.3, len(size))})
    drawn = sampkit.sample(firms, n=102, method="pps", weight="size", add_weights=True)
    total = sampkit.bootstrap(drawn, stat="sum:y", weight="weight")["sum:y"]
    others = drawn.filter(pl.col("weight_stratum") > 0)
    assert len(others) == 100 and total.lower < firms["y"].sum() < total.upper
    assert total.se == pytest.approx((others["y"] * others["weight"]).std() * 10, rel=0.1)
