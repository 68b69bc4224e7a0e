from collections import Counter

import numpy as np
import pytest
from helpers import DATA, read, table
from scipy import stats

from sampkit.intervals.unit_totals import reweighted_values
from sampkit.metrics.catalog import measures_of
from sampkit.metrics.models import Model, Subset
from sampkit.metrics.statistics import statistic


def test_a_resample_holds_63_percent_of_the_rows_and_keeps_its_strata(sk):
    table(y=np.arange(50_000))
    assert np.mean(np.array(sk("bootstrap in.csv --counts").column("count", int)) > 0) == pytest.approx(
        0.632, abs=0.006
    )
    table(y=["a"] * 92 + ["b"] * 8)
    counts = sk("bootstrap in.csv -B 10 --strata y").count("y", "resample")
    assert [counts["b", str(resample)] for resample in range(1, 11)] == [8] * 10


def test_rows_counts_and_folders_agree(sk):
    options = f"{DATA} -B 2 -p 150% --group user"
    counts = {
        row["id"]: int(row["count"]) for row in sk(f"bootstrap {options} --counts").rows if row["resample"] == "2"
    }
    drawn = Counter(row["id"] for row in sk(f"bootstrap {options}").rows if row["resample"] == "2")
    sk(f"bootstrap {options} -O out")
    assert drawn == +Counter(counts) == Counter(row["id"] for row in read("out/resample2/train.csv"))
    assert [row["id"] for row in read("out/resample2/oob.csv")] == [key for key, count in counts.items() if not count]
    assert len({(row["user"], counts[row["id"]]) for row in read(DATA)}) == len({row["user"] for row in read(DATA)})


def test_moving_blocks(sk):
    table(i=range(1000))
    for seed in range(5):
        rows = sk(f"bootstrap in.csv --block 10 -n 25 --seed {seed}").column("i", int)
        assert len(rows) == 25 and (np.diff(rows) > 1).sum() <= 2


def test_classic_intervals_of_constant_and_tied_values(sk):
    table(x=[3] * 6)
    figure = sk("bootstrap in.csv --stat mean:x --interval bca").figure("mean:x")
    assert (figure["lower"], figure["upper"], figure["se"]) == (3, 3, 0)
    table(x=[1, 2, 5, 5, 5, 8, 9])
    figure = sk("bootstrap in.csv --stat median:x --interval bca").figure("median:x")
    assert 1 <= figure["lower"] <= 5 <= figure["upper"] <= 9 and "percentile" in figure["note"]


ORACLES = {
    "mean:x": lambda x, y, axis: x.mean(axis),
    "sum:x": lambda x, y, axis: x.sum(axis),
    "median:x": lambda x, y, axis: np.median(x, axis),
    "q0.8:x": lambda x, y, axis: np.quantile(x, 0.8, axis),
    "sd:x": lambda x, y, axis: x.std(axis, ddof=1),
    "var:x": lambda x, y, axis: x.var(axis, ddof=1),
    "share:big=True": lambda x, y, axis: (x > 1.5).mean(axis),
    "ratio:x/y": lambda x, y, axis: x.sum(axis) / y.sum(axis),
    "corr:x,y": lambda x, y, axis: stats.pearsonr(x, y, axis=axis).statistic,
}


@pytest.mark.parametrize("method", ["bca", "percentile"])
def test_intervals_agree_with_scipy(sk, method):
    random = np.random.default_rng(2)
    x = random.gamma(2, size=120)
    y = x + random.gamma(3, size=120)
    table(x=x, y=y, big=x > 1.5)
    result = sk(f"bootstrap in.csv -B 8000 --interval {method} " + " ".join(f"--stat {name}" for name in ORACLES))
    for name, oracle in ORACLES.items():
        theirs, ours = (
            stats.bootstrap((x, y), oracle, paired=True, n_resamples=20_000, method=method, rng=0),
            result.figure(name),
        )
        assert ours["value"] == pytest.approx(oracle(x, y, 0), rel=1e-12)
        assert ours["se"] == pytest.approx(theirs.standard_error, rel=0.04)
        assert [ours["lower"], ours["upper"]] == pytest.approx(list(theirs.confidence_interval), abs=0.22 * ours["se"])


@pytest.mark.parametrize("name", [name for name in ORACLES if "share" not in name])
def test_the_quick_jackknife_equals_leaving_each_row_out(name):
    x, y = np.random.default_rng(3).gamma(2, size=(2, 30)).round(1)
    kind, rows = name.split(":")[0], np.arange(30)
    metric = statistic(name, kind)
    models = [Model("x", (metric.needs(x, y if "y" in name else None),))]
    subset, measures = Subset.of(models, None, rows), measures_of(models, [metric])
    (quick,) = reweighted_values(subset, rows, measures, lambda start, stop: 1 - np.eye(30)[start:stop], 30)
    assert quick == pytest.approx([ORACLES[name](np.delete(x, row), np.delete(y, row), 0) for row in rows])


@pytest.mark.simulation
@pytest.mark.parametrize("design", ["", "--strata s", "--strata pair", "--group g", "--block 8"])
def test_coverage(sk, design):
    """Each simulated data set is a column, so that one run covers them all."""
    random, rows, sets = np.random.default_rng(4), np.arange(400), 400
    values = random.gamma(4, size=(sets, 400)) - 4
    if "--strata" in design:
        values += np.where(rows < 200, -5, 5)
    if "--group" in design:
        values += random.normal(0, 2, (sets, 100))[:, rows // 4]
    if "--block" in design:
        values += 0.5 * np.roll(values, 1, axis=1)
    table(s=rows // 100, pair=rows // 2, g=rows // 4, **{f"x{i}": column.round(3) for i, column in enumerate(values)})
    result = sk(f"bootstrap in.csv -B 600 {design} " + " ".join(f"--stat mean:x{i}" for i in range(sets)))
    assert 0.92 <= np.mean([float(row["lower"]) <= 0 <= float(row["upper"]) for row in result.rows]) <= 0.98


def test_a_weighted_sample_estimates_its_population(sk):
    sk(f"sample {DATA} -n 120 --strata churn --allocation equal --add-weights -o sample.csv")
    result = sk("bootstrap sample.csv --stat mean:calls --stat share:churn=1 -w weight --strata churn")
    calls, churn = (np.mean([float(row[name]) for row in read(DATA)]) for name in ("calls", "churn"))
    assert result.figure("mean:calls")["lower"] < calls < result.figure("mean:calls")["upper"]
    assert result.value("share:churn=1") == pytest.approx(churn)


def test_slices_undefined_resamples_and_gates(sk):
    table(x=[1, 2, 3, 4, 5, 6, 10, 20], s=list("aaaaaabb"))
    result = sk("bootstrap in.csv --stat mean:x --by s --interval bca --require 'mean:x.upper<=9'", status=1)
    assert result.value("mean:x", s="a") == 3.5 and result.value("mean:x", s="b") == 15
    assert "resamples undefined" in result.figure("mean:x", s="b")["note"] and "for s = b, x: 20" in result.err
