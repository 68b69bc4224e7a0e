import gzip
import os
import signal
import stat
import subprocess
import time
from pathlib import Path

import polars as pl
import pytest
from helpers import DATA, ENV, PREDS, files, on_a_full_disk, put, read, shell, table

from sampkit.api import split
from sampkit.output import to_files
from sampkit.storage import output_stream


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
    result = on_a_full_disk(f"sampkit split {DATA} -O parts --to {to}")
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
        == "a;b;weight;weight_fraction;weight_rows\n1,5;x;1;1;2\n2,5;y;1;1;2\n"
    )
    assert sk("sample in.csv -n 2 --to csv").out == 'a,b\n"1,5",x\n"2,5",y\n'
    refused("sample in.csv -n 1 -o out.xlsx", ".parquet")
    refused("sample in.csv -n 1 -o out.csv --to parquet", "contradicts")


def test_two_runs_never_share_a_folder(sk, refused, monkeypatch):
    copy_rows = to_files.copy_rows

    def with_a_rival(*arguments):
        rival = shell(f"sampkit split {DATA} --seed 2 -O d")
        assert rival.returncode == 2 and "another run" in rival.stderr
        copy_rows(*arguments)

    monkeypatch.setattr(to_files, "copy_rows", with_a_rival)
    sk(f"split {DATA} --valid 0.1 --seed 1 -O d")
    assert sk("check d --key id").value("shared_keys", model="d/test.csv") == 0


def test_files_are_on_the_disk_before_they_get_their_names(sk, monkeypatch):
    steps, replace = [], os.replace
    monkeypatch.setattr(
        os, "fsync", lambda file: steps.append("folder" if stat.S_ISDIR(os.fstat(file).st_mode) else "file")
    )
    monkeypatch.setattr(os, "replace", lambda *paths: steps.append("rename") or replace(*paths))
    sk(f"split {DATA} -O parts")
    assert steps == ["file", "file", "rename", "rename", "folder"]


def test_a_read_only_file_is_not_replaced(refused):
    os.chmod(put("old", "parts/test.csv"), 0o444)
    refused(f"split {DATA} -o parts/test.csv", "read-only")
    refused(f"split {DATA} -O parts", "read-only")
    assert Path("parts/test.csv").read_text() == "old"


def test_quitting_ends_the_programs_and_removes_their_files():
    os.mkdir("tmp")
    command = ["sampkit", "cv", DATA, "--exec", "sh -c 'echo $$ > started; exec sleep 60' {valid}"]
    process = subprocess.Popen(
        command, env={**ENV, "TMPDIR": "tmp"}, preexec_fn=lambda: signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    )
    while process.poll() is None and not (Path("started").exists() and Path("started").read_text()):
        time.sleep(0.01)
    process.send_signal(signal.SIGQUIT)
    assert process.wait(30) == 128 + signal.SIGQUIT and not os.listdir("tmp")
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("started").read_text()), 0)


def test_a_csv_report_holds_no_formula_and_rows_pass_unchanged(sk):
    table(y=[1, 2, 3, 4], **{"@p": [1, 2, 3, 5], "-by": ["=1+1", "-5", "+x", "a=b"]})
    rows = sk("score in.csv --truth y --pred @p --metrics mae --by=-by").rows
    assert {row["'-by"] for row in rows} == {"'=1+1", "-5", "'+x", "a=b"} and rows[0]["model"] == "'@p"
    assert sk("sample in.csv -n 4").out == Path("in.csv").read_text()


def test_a_plot_is_drawn_whatever_the_users_settings():
    put("text.usetex: True\n", "matplotlibrc")
    command = f"sampkit score {PREDS} --truth churn --prob new --plot p.png"
    result = shell(command, MPLBACKEND="module://matplotlib_inline.backend_inline")
    assert result.returncode == 0 and Path("p.png").read_bytes().startswith(b"\x89PNG"), result.stderr


def test_gzip_that_is_compressed_in_pieces_is_one_file_to_its_readers(sk, monkeypatch):
    monkeypatch.setattr(output_stream, "_GZIP_MEMBER", 1000)
    sk(f"sample {DATA} -p 1 -o all.csv.gz")
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "700")
    sk(f"sample {DATA} -p 1 -o again.csv.gz")
    written = Path("all.csv.gz").read_bytes()
    assert gzip.decompress(written) == DATA.read_bytes() and written == Path("again.csv.gz").read_bytes()
    assert pl.read_csv("all.csv.gz").equals(pl.read_csv(DATA))
