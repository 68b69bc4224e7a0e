"""A Dask cluster and an S3 server, on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

from distributed import Client
from helpers import ENV

HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def answers(port):
    with suppress(OSError), socket.create_connection((HOST, port)):
        return True


class Processes(ExitStack):
    def start(self, *words, before=(), **env):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([*before, sys.executable, "-m", *words], env={**ENV, **env}, cwd="/", **quiet)
        self.callback(process.wait)
        self.callback(process.kill)
        return process


class Cluster(Processes):
    def __init__(self, workers, **env):
        super().__init__()
        port, self._env = free_port(), env
        self.address = f"tcp://{HOST}:{port}"
        listening = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
        self.start("distributed.cli.dask_scheduler", "--port", str(port), *listening)
        self._worker = ["distributed.cli.dask_worker", self.address, "--no-nanny", "--nthreads", "1", *listening]
        self.workers = [self.add_worker() for _ in range(workers)]
        self.client = self.enter_context(Client(self.address, timeout=60, set_as_default=False))
        until(lambda: len(self.client.nthreads()) == workers)

    def add_worker(self, before=()):
        return self.start(*self._worker, before=before, POLARS_MAX_THREADS="1", **self._env)


class Store(Processes):
    """With the bucket s3://data. Its address, region and keys are all given, so no client looks elsewhere."""

    def __init__(self):
        import boto3

        super().__init__()
        port = free_port()
        endpoint, key, secret = f"http://{HOST}:{port}", "AKIATESTKEY", "not-a-real-secret"
        self.env = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": HOST,
        }
        self.process = self.start("moto.server", "-H", HOST, "-p", str(port))
        until(lambda: answers(port))
        self.s3 = boto3.client(
            "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id=key, aws_secret_access_key=secret
        )
        self.s3.create_bucket(Bucket="data")

    def put(self, key, data):
        self.s3.put_object(Bucket="data", Key=key, Body=data)

    def get(self, key):
        return self.s3.get_object(Bucket="data", Key=key)["Body"].read()

    def objects(self, prefix):
        keys = (each["Key"] for each in self.s3.list_objects_v2(Bucket="data", Prefix=prefix).get("Contents", ()))
        return {key.removeprefix(prefix): self.get(key) for key in keys}
