"""With a real scheduler and worker processes."""

import gzip
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest
from design_lists import EVERY
from helpers import DATA, ENV, PREDS, contents, put, table
from servers import HOST, Cluster, free_port, until

import sampkit
from sampkit.io.blocks import Block

pytestmark = pytest.mark.xdist_group("cluster")
REPORTS = [
    f"score {PREDS} --truth churn --prob new,old --ci -B 100 --by region",
    f"score {PREDS} --truth spend --pred guess --by region -w spend",
    f"score {PREDS} --truth region --pred region",
    f"score {PREDS} --query user --truth churn --prob new --on id",
    f"score {PREDS} --value churn --on user",
    f"lift {PREDS} --truth churn --prob new",
    f"bootstrap {DATA} --stat mean:spend -B 100",
    f"check {DATA} --population {DATA}",
    f"check {DATA} --target churn",
    f"balance {DATA} --target churn --method smote",
]


@pytest.fixture(scope="module")
def one():
    with Cluster(1, SAMPKIT_BLOCK_BYTES="9000") as cluster:
        yield cluster


@pytest.fixture(scope="module")
def three():
    with Cluster(3, SAMPKIT_BLOCK_BYTES="9000") as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "9000")


@pytest.mark.parametrize("command", [*(f"{line} {DATA}" for line in EVERY), *REPORTS])
def test_the_same_bytes_locally_on_one_worker_and_on_three(sk, one, three, command):
    local = sk(command)
    assert sk(f"{command} --scheduler {one.address}") == sk(f"{command} --scheduler {three.address}") == local


@pytest.mark.parametrize("line", EVERY)
def test_a_filter_on_a_cluster_gives_the_rows_of_filtering_first(sk, three, line):
    if "--mark" not in line:
        pl.read_csv(DATA, infer_schema=False).filter(pl.col("spend").cast(float) > 30).write_csv("first.csv")
        assert sk(f"{line} {DATA} --where 'spend>30' --scheduler {three.address}").out == sk(f"{line} first.csv").out


def test_workers_derive_columns(sk, three):
    command = f"bootstrap {DATA} --stat mean:spend -B 20 --by date:quarter,months:2,@file --where 'date>=2025-03-01'"
    assert sk(f"{command} --scheduler {three.address}") == sk(command)


def test_workers_find_the_same_copied_texts(sk, three):
    texts = [" ".join(f"w{row * place % 997}" for place in range(20)) for row in range(1, 600)]
    table("train.csv", text=texts[:500])
    table("test.csv", text=[f"so {text}" for text in texts[493:]])
    local = sk("check train.csv test.csv --text text", status=1)
    assert local.value("contaminated_rows") == 7
    assert sk(f"check train.csv test.csv --text text --scheduler {three.address}", status=1) == local


def write_shards(ending):
    os.makedirs("in", exist_ok=True)
    for number, rows in enumerate(pl.read_csv(DATA).iter_slices(340)):
        name = f"in/{number}.{ending}"
        if ending == "csv.gz":
            put(gzip.compress(rows.write_csv().replace("\n", "\n\n").encode()), name)
        else:
            {"parquet": rows.write_parquet, "jsonl": rows.write_ndjson, "arrow": rows.write_ipc}[ending](name)


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "csv.gz", "arrow"])
def test_with_shards_no_row_passes_through_the_coordinator(sk, three, monkeypatch, ending):
    write_shards(ending)
    sk("split in --time date -O here --shards --manifest here/m.json")
    for method in ("lazy", "arrow"):
        monkeypatch.delattr(Block, method)
    sk(f"split in --time date -O there --shards --manifest there/m.json --scheduler {three.address}")
    assert contents("here") == contents("there") and len(contents("here")) > 5


def test_large_strata_and_row_groups_are_shared_out(sk, three):
    random = np.random.default_rng(0)
    pl.DataFrame({"y": random.integers(3, size=60_000), "x": random.random(60_000)}).write_parquet(
        "in.parquet", row_group_size=20_000
    )
    for command in ("split in.parquet --strata y --valid 0.1", "sample in.parquet -n 70 --key x"):
        assert sk(f"{command} --scheduler {three.address}") == sk(command)


def test_programs_and_functions_run_on_the_workers(sk, three):
    put('echo p; sed "1d; s/.*/$PPID/" "$1"', "model.sh")
    workers = {worker.pid for worker in three.workers}
    assert set(sk(f"cv {DATA} --exec 'sh model.sh {{valid}}' --scheduler {three.address}").column("p", int)) <= workers
    folds = sampkit.cv(pl.read_csv(DATA), strata="churn", scheduler=three.client)
    assert set(folds.predict(lambda train, valid: [os.getpid()] * len(valid))["p"]) <= workers
    with pytest.raises(ZeroDivisionError):
        folds.predict(lambda train, valid: 1 / 0)
    assert [len(valid) for _, valid in folds] == [200] * 5 and three.client.status == "running"


def test_a_bad_row_is_reported_as_it_is_locally(sk, three):
    put("y,p\n" + "1,0.5\n0,0.2\n" * 4000 + "1,oops\n")
    command = "score in.csv --truth y --prob p"
    assert "line 8002" in (local := sk(command, 2).err) and sk(f"{command} --scheduler {three.address}", 2).err == local


def test_a_cluster_that_cannot_do_the_work_says_why(refused, one):
    refused(f"sample {DATA} -n 1 --scheduler tcp://{HOST}:{free_port()}", "nothing answers")
    refused(f"sample {DATA} -n 1 --scheduler local:0", "local:N")
    shutil.copy(DATA, "mine.csv")
    refused(f"sample /proc/self/cwd/mine.csv -n 1 --scheduler {one.address}", "the worker", "mine.csv")
    one.client.run(exec, "import sampkit; sampkit.__version__ = '9.9'", {})
    try:
        refused(f"sample {DATA} -n 1 --scheduler {one.address}", "sampkit 9.9")
    finally:
        one.client.run(exec, f"import sampkit; sampkit.__version__ = '{sampkit.__version__}'", {})


DIE_IN_MID_WRITE = """
import os, sampkit.storage.output_stream as output
write = output.Output.write
output.Output.write = lambda self, data: (write(self, bytes(data)[:20]), os.kill(os.getpid(), 9))
"""


def test_a_worker_killed_in_mid_write_changes_nothing(sk, three):
    for number in range(12):
        table(f"in/{number:02}.csv", x=range(number * 100, number * 100 + 100))
    sk("split in -O here --shards")
    doomed = next(iter(three.client.nthreads()))
    three.client.run(exec, DIE_IN_MID_WRITE, {}, workers=[doomed])
    sk(f"split in -O there --shards --scheduler {three.address}")
    assert contents("there") == contents("here")
    (dead,) = (worker for worker in three.workers if worker.poll() == -signal.SIGKILL)
    three.workers[three.workers.index(dead)] = three.add_worker()
    three.client.wait_for_workers(3, timeout=60)


def test_a_local_cluster_listens_on_loopback_only_and_ctrl_c_ends_all_of_it():
    program = "sh -c 'echo $$ >> started; exec sleep 100' {valid}"
    process = subprocess.Popen(
        ["sampkit", "cv", DATA, "--exec", program, "--scheduler", "local:1", "-o", "out.csv"],
        env=ENV,
        stderr=subprocess.PIPE,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    until(lambda: Path("started").exists())
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    assert {each.laddr.ip for member in family for each in member.net_connections() if each.status == "LISTEN"} == {
        HOST
    }
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=60)[1] == b"" and process.returncode == 130
    until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in family), 20)
    assert os.listdir() == ["started"] and len(Path("started").read_text().split()) == 1


@pytest.mark.slow
def test_an_adaptive_cluster_grows_from_no_workers():
    from distributed import Client, LocalCluster

    quiet = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=0, threads_per_worker=1, **quiet) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=1, wait_count=100)
        assert len(sampkit.sample(DATA, n=5, scheduler=client)) == 5
