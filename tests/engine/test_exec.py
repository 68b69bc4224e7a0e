import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import DATA, ENV, put, records, table

# Prints the first cell of each held-out row, the number of training rows, and its third argument.
ECHO = """
echo seen,trained,tag
tail -n +2 "$2" | cut -d, -f1 | sed "s/$/,$(($(wc -l < "$1") - 1)),$3/"
"""


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "a b").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "a b"))
    put(ECHO, "echo.sh")


def is_running(pid):
    """A killed process may linger for a moment, or as a zombie where nothing reaps orphans."""
    for _ in range(200):
        try:
            os.kill(pid, 0)
            if Path("/proc").is_dir() and Path(f"/proc/{pid}/stat").read_text().split(") ")[1][0] == "Z":
                return False
        except OSError:
            return False
        time.sleep(0.01)
    return True


@pytest.mark.parametrize("design", ["--repeats 2", "--method shuffle -k 3", "--time date"])
def test_predictions_meet_their_rows_for_any_number_of_jobs(sk, design):
    command = f"cv {DATA} {design} --exec 'sh echo.sh {{train}} {{valid}} r{{repeat}}f{{fold}}'"
    result = sk(command)
    assert sk(f"{command} -j 3").out == result.out and not os.listdir("a b")
    assert all(
        row["seen"] == row["id"] and row["tag"] == f"r{row.get('repeat', 1)}f{row['fold']}" for row in result.rows
    )
    planned = [row for row in sk(f"cv {DATA} {design}").rows if row.get("part") != "train"]
    assert sorted(result.count("id", "fold").elements()) == sorted((row["id"], row["fold"]) for row in planned)


def test_fold_files_exist_only_while_their_fold_runs(sk):
    put('sh echo.sh "$1" "$2" $(ls "$(dirname "$1")"/../*/train.csv | wc -l)', "count.sh")
    assert sk(f"cv {DATA} --exec 'sh count.sh {{train}} {{valid}}'").count("tag", "trained") == {("1", "800"): 1000}


def test_bootstrap_feeds_decompose(sk):
    table(x=range(30), y=range(30))
    sk("bootstrap in.csv -B 8 --exec 'sh echo.sh {train} {valid} {resample}' -o out.parquet")
    assert str(pq.read_schema("out.parquet").field("seen").type) == "int64"
    out_of_bag = [row for row in sk("bootstrap in.csv -B 8 --counts").rows if row["count"] == "0"]
    assert pq.read_table("out.parquet")["x"].to_pylist() == [int(row["x"]) for row in out_of_bag]
    result = sk("score out.parquet --truth y --pred tag --decompose x")
    assert result.value("variance") > 0 and result.value("bias2") + result.value("variance") == pytest.approx(
        result.value("mse")
    )


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sh -c 'echo oops >&2; exit 3' {valid}", ["fold 1", "status 3", "oops"]),
        ("sh -c 'echo p; echo 1' {valid}", ["fold 1", "1 row for 200"]),
        ("true {valid}", ["fold 1", "empty"]),
        ("cat {valid}", ["--prefix"]),
        ("no-such-program {valid}", ["cannot run"]),
        ("cat {valid} | cut -f1", ["no shell"]),
        ("cat", ["{valid}"]),
    ],
)
def test_programs_that_go_wrong(refused, command, words):
    refused(f'cv {DATA} --exec "{command}" -o out.csv', *words)


def test_a_failure_stops_the_other_programs(sk):
    put(
        "if [ $1 = 1 ]; then sleep 60 & echo $! > pid; wait; fi; until [ -s pid ]; do sleep 0.01; done; exit 1",
        "run.sh",
    )
    assert "fold 2" in sk(f"cv {DATA} -j 2 --exec 'sh run.sh {{fold}} {{valid}}'", status=2).err
    assert not is_running(int(Path("pid").read_text())) and not os.listdir("a b")


def test_ctrl_c_leaves_no_child_and_no_file():
    put("trap '' TERM; sleep 60 & echo $! > pid; wait", "run.sh")
    process = subprocess.Popen(
        ["sampkit", "cv", DATA, "--exec", "sh run.sh {valid}", "-o", "out.csv"],
        env={**ENV, "TMPDIR": tempfile.tempdir},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not (Path("pid").exists() and Path("pid").read_text()):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130 and not is_running(int(Path("pid").read_text()))
    assert not os.listdir("a b") and not Path("out.csv").exists()


def printing(columns, sort_key):
    """A program that prints these of the columns id, y and p, where p is ten times the id."""
    put(
        "import csv, sys\n"
        f"rows = sorted(csv.DictReader(open(sys.argv[1])), key=lambda row: row[{sort_key!r}])\n"
        f"out = csv.DictWriter(sys.stdout, {columns.split(',')}, extrasaction='ignore')\n"
        "out.writeheader()\n"
        "out.writerows({**row, 'p': 10 * int(row['id']), 'x': 'other'} for row in rows)\n",
        "model.py",
    )
    return f"cv in.csv -k 2 --exec '{sys.executable} model.py {{valid}}'"


@pytest.mark.parametrize("prefix", ["", "my_"])
def test_an_echoed_id_puts_predictions_with_their_rows(sk, prefix):
    table(id=[3, 1, 4, 2, 8, 7, 6, 5], y=[1, 0] * 4)
    result = sk(f"{printing('id,y,p', 'id')} --prefix '{prefix}'")
    assert result.column(f"{prefix}p", int) == [30, 10, 40, 20, 80, 70, 60, 50]
    assert result.out.startswith("id,y,my_id,my_y,my_p,my_fold\n" if prefix else "id,y,p,fold\n")


@pytest.mark.parametrize("prefix", ["", "--prefix my_"])
def test_echoes_that_identify_no_row_are_checked(sk, refused, prefix):
    table(id=range(10, 30), y=[1, 0] * 10, x=["a"] * 20)
    sk(f"{printing('y,p', 'id')} {prefix}")
    refused(f"{printing('y,p', 'y')} {prefix}", "another order", '"y"')
    refused(f"{printing('x,p', 'id')} {prefix}", '"x" differs')


def test_rounded_echoes_in_another_order_are_not_taken_for_the_same_rows(refused):
    table(t=[1_700_000_000.12345 + seconds for seconds in (5, 3, 8, 1, 9, 2, 7, 4)])
    put("echo t,p; tail -n +2 \"$1\" | sort | xargs printf '%.3f,1\\n'", "model.sh")
    refused("cv in.csv -k 2 --exec 'sh model.sh {valid}'", '"t" differs')


def test_only_the_files_that_a_program_names_are_written(sk):
    put('echo files; tail -n +2 "$1" | sed "s/.*/$(ls "$(dirname "$1")" | grep -c csv)/"', "count.sh")
    for arguments, count in (("{valid}", "1"), ("{valid} {train}", "2")):
        assert {row["files"] for row in records(sk(f"cv {DATA} -k 2 --exec 'sh count.sh {arguments}'").out)} == {count}
