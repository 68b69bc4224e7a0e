"""The functions give what the commands give, from every kind of input."""

import inspect
import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args, get_type_hints

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from design_lists import EVERY
from helpers import DATA, PREDS, keywords_of
from polars.testing import assert_frame_equal

import sampkit
from sampkit.cli.commands import COMMANDS

KINDS = {
    "path": (lambda path: path, pl.DataFrame),
    "polars": (pl.read_csv, pl.DataFrame),
    "lazy": (lambda path: pl.scan_csv(path, try_parse_dates=True), pl.LazyFrame),
    "pandas": (pd.read_csv, pd.DataFrame),
    "arrow": (pyarrow.csv.read_csv, pa.Table),
}
SMOTE = ["balance --target churn --method smote --mark", "balance --target region --method smote --shuffle"]
REPORTS = [
    "score --truth churn --prob new --baseline old --metrics all --by region",
    "score --truth churn --prob new --metrics roc_auc,recall --ci -B 50 --group user --seed 4",
    "score --truth spend --pred guess -w old --metrics all",
    "score --truth churn --prob new --curve pr",
    "lift --truth churn --prob new --prob old --bins 4",
    "bootstrap --stat mean:spend --stat share:region=north --strata churn -B 50",
]


def as_csv(rows):
    """Read back from CSV, so that the types of all kinds compare."""
    if isinstance(rows, sampkit.Split | sampkit.Resamples):
        rows = rows.table()
    return pl.read_csv(pl.DataFrame(rows.collect() if isinstance(rows, pl.LazyFrame) else rows).write_csv().encode())


@pytest.mark.slow
@pytest.mark.parametrize("line", [*EVERY, *SMOTE])
def test_the_same_rows_from_every_kind_of_input(sk, monkeypatch, line):
    expected = pl.read_csv(sk(f"{line} {DATA} --seed 3").out.encode())
    name, keywords = keywords_of(line)
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "9000")
    for load, returned in KINDS.values():
        result = getattr(sampkit, name)(load(DATA), seed=3, **keywords)
        rows = result.table() if isinstance(result, sampkit.Split | sampkit.Resamples) else result
        assert isinstance(rows, returned)
        assert_frame_equal(as_csv(rows), expected, check_dtypes=False)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", ["", "--shuffle", "--indices"])
def test_parts_and_folds_are_those_of_the_files(sk, kind, options):
    load, extra = KINDS[kind][0], keywords_of(f"split {options}")[1]
    sk(f"split {DATA} --valid 0.1 --strata churn {options} -O parts")
    for name, part in zip(["train", "valid", "test"], sampkit.split(load(DATA), valid=0.1, strata="churn", **extra)):
        assert_frame_equal(as_csv(part), pl.read_csv(f"parts/{name}.csv"))
    sk(f"bootstrap {DATA} -B 2 {options} -O drawn")
    for number, (train, out_of_bag) in enumerate(sampkit.bootstrap(load(DATA), resamples=2, **extra), 1):
        assert_frame_equal(as_csv(train), pl.read_csv(f"drawn/resample{number}/train.csv"))
        assert_frame_equal(as_csv(out_of_bag), pl.read_csv(f"drawn/resample{number}/oob.csv"))


@pytest.mark.parametrize("line", REPORTS)
def test_the_same_figures_from_every_kind_of_input(sk, monkeypatch, line):
    printed, (name, keywords) = sk(f"{line} {PREDS}").out, keywords_of(line)
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "3000")
    for load, _ in KINDS.values():
        frame = getattr(sampkit, name)(load(PREDS), **keywords).frame
        assert_frame_equal(frame, pl.read_csv(io.StringIO(printed), schema=frame.schema), check_exact=True)


@pytest.mark.parametrize("kind", KINDS)
def test_check_finds_the_same_leaks_in_frames(sk, kind):
    sk(f"split {DATA} -O parts")
    printed = sk("check parts --group user --columns spend,region", status=1)
    parts = [KINDS[kind][0](f"parts/{name}.csv") for name in ("train", "test")]
    report = sampkit.check(*parts, group="user", columns=["spend", "region"])
    assert report.frame["value"].to_list() == printed.column("value", float) and not report.passed


def test_files_and_manifests_are_the_commands_own(sk):
    sk(f"split {DATA} --test 0.3 --strata churn --seed 2 -O parts --manifest parts/m.json")
    before = {path: path.read_bytes() for path in Path("parts").iterdir()}
    written = sampkit.split(DATA, test=0.3, strata="churn", seed=2, out_dir=Path("parts"), manifest="parts/m.json")
    assert written.rows == {"parts/train.csv": 700, "parts/test.csv": 300}
    assert json.loads(Path("parts/m.json").read_text()) == json.loads(before.pop(Path("parts/m.json")))
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize("name", COMMANDS)
def test_keywords_are_the_long_flags(name):
    function = getattr(sampkit, name)
    own = {key for key in inspect.signature(function).parameters if key not in ("data", "options")}
    shared = set(get_args(get_type_hints(function)["options"])[0].__annotations__)
    assert own | shared == set(COMMANDS[name].flags()) - {"quiet"}


def test_calls_from_several_threads():
    def run(seed):
        sampkit.split(DATA, strata="churn", seed=seed, out_dir=f"parts{seed}")
        folds = sampkit.cv(DATA, folds=2, seed=seed, exec="sed s/.*/1/ {valid}")
        report = sampkit.bootstrap(DATA, stat="mean:spend", resamples=20, seed=seed)
        return Path(f"parts{seed}/test.csv").read_text(), folds["fold"].to_list(), report.frame.rows()

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(run, range(4)))
    assert together == list(map(run, range(4))) and together[0] != together[1]


@pytest.mark.parametrize("kind", KINDS)
def test_results_survive_pickle(kind):
    parts = sampkit.split(KINDS[kind][0](DATA), key="user")
    assert_frame_equal(as_csv(pickle.loads(pickle.dumps(parts))), as_csv(parts))
    report = sampkit.score(KINDS[kind][0](PREDS), truth="churn", prob="new")
    assert repr(pickle.loads(pickle.dumps(report))) == repr(report)
