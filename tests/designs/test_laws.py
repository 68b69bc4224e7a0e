"""What holds for every design."""

from collections import Counter, defaultdict
from pathlib import Path

import pytest
from design_lists import EVERY, FOLDS, SPLITS
from helpers import ATTRITION, DATA, read, shell


@pytest.mark.parametrize("command", EVERY)
def test_same_rows_for_any_format_and_batch_size(sk, monkeypatch, command):
    sk(f"sample {DATA} -p 100% -o in.parquet")
    expected = sk(f"{command} {DATA} --indices --seed 3").out
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "3000")
    assert sk(f"{command} {DATA} --indices --seed 3").out == expected
    assert sk(f"{command} in.parquet --indices --seed 3").out == expected


def test_same_rows_from_stdin_on_any_number_of_threads(sk):
    options = "--strata churn --group user --indices"
    expected = sk(f"split {DATA} {options}").out
    for threads in ("1", "8"):
        result = shell(f"cat {DATA} | sampkit split {options}", POLARS_MAX_THREADS=threads, SAMPKIT_BLOCK_BYTES="999")
        assert result.stdout == expected


def assert_partition(parts, options):
    rows = read(DATA)
    assert sorted((row for part in parts for row in part), key=lambda row: int(row["id"])) == rows
    assert all(part == sorted(part, key=lambda row: int(row["id"])) for part in parts)
    for flag in {"--group", "--key", "--time"} & set(words := options.split()):
        values = [{row[words[words.index(flag) + 1]] for row in part} for part in parts]
        assert sum(map(len, values)) == len(set().union(*values))


@pytest.mark.parametrize("options", SPLITS)
def test_split_parts_are_disjoint_complete_and_sized(sk, options):
    sk(f"split {DATA} --valid 0.1 {options} -O parts")
    parts = {name: read(f"parts/{name}.csv") for name in ("train", "valid", "test")}
    assert_partition(parts.values(), options)
    slack = 80 if "--key" in options else 3 if "--time" in options or "--group" in options else 0
    assert [len(part) for part in parts.values()] == pytest.approx([700, 100, 200], abs=slack)
    labelled = defaultdict(list)
    for row in sk(f"split {DATA} --valid 0.1 {options}").rows:
        labelled[row.pop("part")].append(row)
    assert labelled == parts and sk(f"split {DATA} --valid 0.1 {options} --only valid").rows == parts["valid"]


@pytest.mark.parametrize("options", FOLDS)
def test_folds_partition_the_rows(sk, options):
    sk(f"cv {DATA} {options} -O folds")
    held_out = {folder.name[4:]: read(folder / "valid.csv") for folder in Path("folds").iterdir()}
    assert_partition(held_out.values(), options)
    for fold, valid in held_out.items():
        assert_partition([read(f"folds/fold{fold}/train.csv"), valid], options)
    listed = {(row["id"], row["fold"]) for row in sk(f"cv {DATA} {options}").rows}
    assert listed == {(row["id"], fold) for fold, valid in held_out.items() for row in valid}


def test_attrition(sk):
    result = sk(f"split {ATTRITION} --test 0.2 --strata Attrition -O parts")
    assert Counter(row["Attrition"] for row in read("parts/test.csv")) == {"Yes": 47, "No": 247}
    train, test, whole = (Path(p).read_bytes().splitlines() for p in ("parts/train.csv", "parts/test.csv", ATTRITION))
    assert train[0] == test[0] == whole[0] and sorted(train[1:] + test[1:]) == sorted(whole[1:])
    assert "test 294" in result.err and "input 16.1%, train 16.2%, test 16.0%" in result.err


def test_ten_folds_read_the_input_no_more_often_than_a_split(sk, monkeypatch):
    from sampkit.storage.spans import LocalFile

    sizes, read = [], LocalFile.read
    monkeypatch.setattr(LocalFile, "read", lambda self, *rest: sizes.append(rest[1]) or read(self, *rest))
    for command in ("split --strata churn -O a", "cv -k 10 --strata churn -O b", "cv -k 10 --time date -O c"):
        sizes.clear()
        sk(f"{command} {DATA}")
        assert sizes.count(len(DATA.read_bytes().partition(b"\n")[2])) == 2


@pytest.mark.parametrize(
    ("command", "word"),
    [
        ("sample", "-n N"),
        ("sample -n 5 -p 0.1", "both"),
        ("sample -n 0", "1 or more"),
        ("sample -p 20", "20%"),
        ("sample -p 0.0001", "rounds to none"),
        ("sample -n 5 --method bernoulli", "-p"),
        ("sample -n 5 --order-by spend", "systematic"),
        ("sample -n 5 --allocation equal", "--strata"),
        ("sample -n 5 --method head --add-weights", "random"),
        ("sample -n 5 -w spend --add-weights", "--replace"),
        ("sample -n 50 --strata spend --add-weights", "--bins"),
        ("sample -n 500 --key user", "keys"),
        ("sample -n 5 --strata region --bins 3", "numbers"),
        ("sample -n 5 --strata ''", "empty"),
        ("split --test 1000", "train empty"),
        ("split --test 0.0001", "test empty"),
        ("split --test 0", "test empty"),
        ("split --test nan", "0.2"),
        ("split --only valid", "--valid"),
        ("split --time date --strata churn", "--strata"),
        ("split --time date --key id", "--group"),
        ("split --time date --gap 7", "unit"),
        ("split --time date --gap 6m", "6mo"),
        ("split --time date --gap 2y", "train would be empty"),
        ("split --key id --group user", "already a group"),
        ("split --key id --strata churn", "--extend"),
        ("split --key id --test 10", "share"),
        ("split --gap 7d", "--time"),
        ("split --bins 4", "--strata"),
        ("split --drop-missing", "nothing to do"),
        ("split --seed x", "random"),
        ("split -O d -o f.csv", "one of them"),
        ("cv -k 1", "2 or more"),
        ("cv -k 5 --group region", "-k 4"),
        ("cv --method loo -k 3", "loo"),
        ("cv --valid 0.1", "shuffle"),
        ("cv --time date --repeats 2", "same"),
        ("cv --time date --horizon 1y", "--horizon"),
        ("cv --window 7d", "--time"),
        ("cv -j 2", "--exec"),
        ("bootstrap --level 0.9", "--stat"),
        ("bootstrap -w spend", "--stat"),
        ("bootstrap --stat mean:spend --indices", "report"),
        ("bootstrap --stat mode:spend", "median"),
        ("bootstrap --stat mean:spend --strata id", "one row"),
        ("bootstrap --stat share:region=nrth", "north"),
        ("bootstrap --block 5 --strata churn", "--block"),
        ("bootstrap -n 99999999999", "range"),
        ("balance", "--target"),
        ("balance --target spend", "continuous"),
        ("balance --target churn --ratio 2", "range"),
        ("balance --target churn --neighbors 3", "smote"),
        ("balance --target churn --method smote --indices", "--mark"),
    ],
)
def test_requests_that_cannot_be_met(refused, command, word):
    refused(f"{command} {DATA}", word)
