import os
from pathlib import Path

import pytest
from helpers import DATA, contents, on_a_full_disk, put

from sampkit.output import to_shards


@pytest.fixture(autouse=True)
def _small_shards(monkeypatch):
    monkeypatch.setattr(to_shards, "SHARD_BYTES", 12_000)


@pytest.mark.parametrize(
    "command",
    ["split --strata churn", "cv --repeats 2", "bootstrap -B 2", "balance --target churn --method smote --mark"],
)
@pytest.mark.parametrize("to", ["csv.gz", "parquet"])
def test_shards_in_name_order_hold_the_rows_of_the_one_file(sk, command, to):
    sk(f"{command} {DATA} --to {to} -o one"), sk(f"{command} {DATA} --to {to} -o many --shards")
    assert sk("sample many -p 100% --to csv").out == sk("sample one -p 100% --to csv").out
    assert {"_SUCCESS", f"part-00000.{to}", f"part-00003.{to}"} <= set(os.listdir("many"))
    assert all(name.startswith("part-") or name == "_SUCCESS" for name in os.listdir("many"))


def test_shard_borders_do_not_depend_on_blocks(sk, monkeypatch):
    sk(f"cv {DATA} -k 2 -O a --shards")
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "5000")
    sk(f"cv {DATA} -k 2 -O b --shards")
    assert contents("a") == contents("b") and "fold2/valid/part-00001.csv" in contents("a")


def test_check_extend_and_manifests_understand_shards(sk):
    sk(f"split {DATA} --group user -O d --shards --manifest d/m.json")
    assert sk("check d --group user").figure("shared_groups")["model"] == "d/test"
    assert sk(f"split {DATA} --key id --extend d --seed 9").out == sk(f"split {DATA} --group user").out
    sk("check --manifest d/m.json")
    put(Path("d/test/part-00000.csv").read_bytes(), "d/train/part-00009.csv")
    assert "part-00009.csv is not in the manifest" in sk("check --manifest d/m.json", status=1).err
    sk("check d", status=1)


def test_a_new_run_leaves_no_old_shard(sk, refused, monkeypatch):
    sk(f"split {DATA} -O d --shards --to tsv")
    monkeypatch.setattr(to_shards, "SHARD_BYTES", 10**9)
    sk(f"split {DATA} -O d --shards --seed 1")
    assert sorted(contents("d")) == ["_SUCCESS", "test/part-00000.csv", "train/part-00000.csv"]
    refused(f"split {DATA} -O d", "left over")
    refused("sample d/train -n 1 -o d/train/x --shards", "input folder")
    refused("split d/train/part-00000.csv -O d --shards", "also an input")
    put("x\n1\n", "mine/notes.csv")
    refused(f"sample {DATA} -n 1 -o mine --shards", "notes.csv")
    refused(f"sample {DATA} -n 1 --shards", "-o FILE")


def test_a_failed_run_leaves_the_old_output_whole(sk):
    sk(f"split {DATA} -O d --shards")
    old = contents("d")
    assert "cannot write" in on_a_full_disk(f"sampkit split {DATA} -O d --shards --seed 1").stderr
    assert contents("d") == old


def test_an_output_that_was_cut_short_is_refused_until_it_is_written_again(sk, refused, monkeypatch):
    sk(f"split {DATA} -O d --shards")
    with monkeypatch.context() as patch:
        patch.setattr(to_shards, "sync_folder", lambda folder: os.stat("nothing"))
        sk(f"split {DATA} -O d --shards --seed 1", status=2)
    for command in (
        "check d",
        "sample d/train -n 1",
        "sample d/test/part-00000.csv -n 1",
        f"split {DATA} --key id --extend d",
    ):
        refused(command, "_SUCCESS")
    sk(f"split {DATA} -O d --shards --seed 2"), sk("check d --key id")


def test_a_run_that_was_overtaken_changes_nothing(sk, monkeypatch):
    sk(f"split {DATA} -O d --shards")
    old, write = contents("d"), to_shards.ShardedOutput.write
    monkeypatch.setattr(to_shards.ShardedOutput, "write", lambda *all: write(*all) or put("a later run", "d/_STARTED"))
    assert "another run" in sk(f"split {DATA} -O d --shards --seed 1", status=2).err
    assert contents("d") == {**old, "_STARTED": b"a later run"}
