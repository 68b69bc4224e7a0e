"""With an S3 server."""

import io
import signal

import numpy as np
import polars as pl
import pytest
from deltalake import write_deltalake
from helpers import DATA, contents
from servers import Cluster, Store

import sampkit
from sampkit.output import to_files
from sampkit.storage import object_stores

pytestmark = pytest.mark.xdist_group("store")


@pytest.fixture(scope="module")
def server():
    with Store() as store:
        store.put("in.csv", DATA.read_bytes())
        yield store


@pytest.fixture(autouse=True)
def store(server, monkeypatch):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    return server


def test_inputs_outputs_manifests_and_earlier_splits(sk, refused, store):
    sk(f"split {DATA} --strata churn -O here")
    sk("split s3://data/in.csv --strata churn -O s3://data/parts/ --manifest s3://data/m.json")
    assert store.objects("parts/") == contents("here")
    assert sk("check --manifest s3://data/m.json").column("model")[1:] == [
        "in.csv",
        "parts/train.csv",
        "parts/test.csv",
    ]
    sk("check s3://data/parts --key id -o s3://data/report.csv")
    assert sk(f"split {DATA} --key id --extend s3://data/parts --seed 5").out == sk(f"split {DATA} --strata churn").out
    store.put("parts/test.csv", b"id\n1\n")
    sk("check --manifest s3://data/m.json", status=1)
    refused("cv s3://data/in.csv -O s3://data/parts", "left over")
    refused("sample s3://data/in.csv -n 1 -o s3://data/in.csv", "also an input")
    refused("sample s3://data/nothing -n 1", "no such file")
    refused(f"sample {DATA} -n 1 -o s3://absent/x.csv", "s3://absent/x.csv")


def test_folders_with_odd_names_and_delta_tables(store):
    for key in ("zip=a%2Fb/0.csv", "zip=x y/0.csv", "_hidden/0.csv", "zip=x y/"):
        store.put(f"hive/{key}", b"" if key.endswith("/") else b"x\n1\n")
    assert sampkit.sample("s3://data/hive", p=1)["zip"].to_list() == ["a/b", "x y"]
    for ids in ([1, 2], [3]):
        write_deltalake(
            "s3://data/delta", pl.DataFrame({"id": ids}), mode="overwrite", storage_options={"allow_http": "true"}
        )
    assert sampkit.sample("s3://data/delta", p=1)["id"].to_list() == [3]


def test_workers_read_and_write_shards_with_their_own_credentials(sk, refused, store, monkeypatch):
    for number, rows in enumerate(pl.read_csv(DATA).iter_slices(400)):
        rows.write_parquet(buffer := io.BytesIO())
        store.put(f"events/{number}.parquet", buffer.getvalue())
    sk("split s3://data/events --key user -O here --shards")
    with Cluster(1, **store.env) as cluster:
        tasks, submit = [], cluster.client.submit
        monkeypatch.setattr(
            cluster.client, "submit", lambda *task, **more: tasks.append(task[-1]) or submit(*task, **more)
        )
        options = {"out_dir": "s3://data/sharded", "shards": True, "manifest": "m.json", "scheduler": cluster.client}
        sampkit.split("s3://data/events/", key="user", **options)
    assert store.objects("sharded/") == contents("here")
    sk("check s3://data/sharded --group user"), sk("check --manifest m.json")
    secrets = [store.env[name].encode() for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
    assert tasks and not any(secret in data for secret in secrets for data in [*tasks, contents(".")["m.json"]])
    store.put("sharded/_STARTED", b""), store.s3.delete_object(Bucket="data", Key="sharded/_SUCCESS")
    refused("sample s3://data/sharded/train -n 1", "_SUCCESS")


@pytest.mark.parametrize(
    "url", ["s3://key:hunter2@data/in.csv", "s3://key:a/hunter2@data/in.csv", "abfs://c@a/x?sig=hunter2"]
)
def test_a_url_with_a_secret_is_refused_unseen(sk, url):
    for command in (f"sample '{url}' -n 1", f"sample {DATA} -n 1 -o '{url}'"):
        message = sk(command, status=2).err
        assert "environment" in message and "hunter2" not in message


def test_only_the_columns_needed_are_fetched(sk, store, monkeypatch):
    random = np.random.default_rng(0)
    texts = [random.bytes(100).hex() for _ in range(50_000)]
    pl.DataFrame({"x": random.integers(9, size=50_000), "text": texts}).to_pandas().to_parquet(buffer := io.BytesIO())
    store.put("wide.parquet", buffer.getvalue())
    sizes, read = [], object_stores.RemoteFile.read
    monkeypatch.setattr(
        object_stores.RemoteFile, "read", lambda self, *span: sizes.append(span[1]) or read(self, *span)
    )
    sk("bootstrap s3://data/wide.parquet --stat mean:x -B 10")
    assert sum(sizes) < len(buffer.getvalue()) / 20


def test_an_object_that_changes_between_passes(refused, store, monkeypatch):
    store.put("moving.csv", b"x\n1\n2\n")
    monkeypatch.setattr(to_files, "_part_paths", lambda plan: store.put("moving.csv", b"x\n3\n4\n") or plan.parts)
    refused("split s3://data/moving.csv --test 1 -O parts", "changed")


@pytest.mark.slow
@pytest.mark.parametrize("shards", ["", "--shards"])
def test_a_store_that_stops_answering_leaves_old_outputs_whole(sk, store, monkeypatch, shards):
    monkeypatch.setenv("AWS_TIMEOUT", "300ms")
    folder = f"stalled{len(shards)}/"
    sk(f"split {DATA} -O s3://data/{folder} {shards}")
    old, upload = store.objects(folder), object_stores.ObjectStore.upload

    def stall(self, file, url):
        if file.stat().st_size > 20_000:
            store.process.send_signal(signal.SIGSTOP)
        upload(self, file, url)

    monkeypatch.setattr(object_stores.ObjectStore, "upload", stall)
    try:
        assert "does not answer" in sk(f"split {DATA} -O s3://data/{folder} {shards} --seed 1", status=2).err
    finally:
        store.process.send_signal(signal.SIGCONT)
    assert {key: store.get(folder + key) for key in old} == old
    sk(f"check s3://data/{folder} --key id")
