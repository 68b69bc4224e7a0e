import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from helpers import DATA, ENV, files, put, read, shell, table

from sampkit.api import split


def test_output_onto_an_input_is_refused(refused):
    put(text := "a\n1\n2\n3\n4\n5\n", "parts/train.csv")
    os.symlink("parts/train.csv", "soft.csv")
    os.link("parts/train.csv", "hard.csv")
    for target in ("-o parts/train.csv", "-o soft.csv", "-o hard.csv", "-O parts", "--manifest hard.csv"):
        refused(f"split parts/train.csv {target}", "also an input")
    refused("split parts -O parts/new", "input folder")
    refused("bootstrap soft.csv --stat mean:a -o hard.csv", "also an input")
    assert shell("sampkit split hard.csv >> hard.csv").returncode == 2
    assert shell("sampkit split -o hard.csv < hard.csv").returncode == 2
    assert Path("hard.csv").read_text() == text


def test_an_error_in_the_last_row_leaves_old_outputs_whole(refused):
    put("a,b\n" + "1,2\n" * 1000 + "3\n")
    put("old", "parts/train.csv")
    refused("split in.csv -O parts", "line 1002")
    assert Path("parts/train.csv").read_text() == "old"


@pytest.mark.parametrize("to", ["csv", "csv.gz", "csv.zst", "parquet"])
def test_a_full_disk(to):
    put("old", f"parts/test.{to}")
    result = shell(f"ulimit -f 4; sampkit split {DATA} -O parts --to {to}")
    assert result.returncode == 2 and result.stderr.startswith("error: cannot write") and result.stderr.count("\n") == 1
    assert files() == ["parts", f"parts/test.{to}"] and Path(f"parts/test.{to}").read_text() == "old"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_behind(number):
    put("old", "out.csv")
    command = ["sampkit", "bootstrap", DATA, "-B", "1000000", "-n", "1", "-o", "out.csv"]
    process = subprocess.Popen(
        command, env=ENV, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    )
    while len(files()) < 2 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(number)
    assert process.wait(30) == 128 + number and process.stderr.read() == b""
    assert files() == ["out.csv"] and Path("out.csv").read_text() == "old"


def test_head_append_and_permissions():
    result = shell(
        f"sampkit bootstrap {DATA} -B 500 | head -1; echo first > log;"
        f"sampkit sample {DATA} -n 1 -q -o /dev/stdout >> log;"
        f"umask 027; sampkit sample {DATA} -n 1 -q -o new.csv"
    )
    assert result.stdout.startswith("id,") and result.stderr == ""
    assert Path("log").read_text() == "first\n" + Path("new.csv").read_text()
    assert Path("new.csv").stat().st_mode & 0o777 == 0o640


def test_an_input_that_changes_between_passes(refused, monkeypatch):
    table(y=[0, 1] * 10)
    monkeypatch.setattr(split, "describe_parts", lambda *_, **__: table(y=[1, 0] * 11))
    refused("split in.csv --strata y -o out.csv", "changed")


def test_leftover_parts_are_named_and_kept(sk, refused):
    sk(f"split {DATA} --valid 0.1 -O parts")
    refused(f"split {DATA} -O parts", "valid.csv")
    sk(f"cv {DATA} -k 7 -O folds")
    refused(f"cv {DATA} -k 6 -O folds", "fold7")
    refused(f"cv {DATA} -k 7 -O folds --to tsv", "fold1/train.csv")
    put("mine", "folds/notes.txt")
    sk(f"cv {DATA} -k 8 -O folds")
    assert len(read("folds/fold8/valid.csv")) == 125


def test_too_many_files(refused):
    refused(f"bootstrap {DATA} -B 20000 -O many", "limit is 20,000")


def test_added_columns_do_not_clash(sk, refused):
    table(part=range(10))
    refused("split in.csv", "--prefix")
    assert sk("split in.csv --prefix my_").count("my_part") == {"train": 8, "test": 2}
    assert sk("split in.csv --indices").out.startswith("row,part\n")


def test_format_follows_the_input_unless_told(sk, refused):
    put("a;b\n1,5;x\n2,5;y\n")
    assert (
        sk("sample in.csv -n 2 --decimal-comma --add-weights").out
        == "a;b;weight;weight_fraction\n1,5;x;1;1\n2,5;y;1;1\n"
    )
    assert sk("sample in.csv -n 2 --to csv").out == 'a,b\n"1,5",x\n"2,5",y\n'
    refused("sample in.csv -n 1 -o out.xlsx", ".parquet")
    refused("sample in.csv -n 1 -o out.csv --to parquet", "contradicts")
