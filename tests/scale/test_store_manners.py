"""With an S3 server behind a proxy that can be slow, busy or strict."""

import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl
import pytest
from deltalake import write_deltalake
from helpers import DATA, put
from servers import HOST, Store

pytestmark = pytest.mark.xdist_group("store manners")


class Proxy(BaseHTTPRequestHandler):
    """`server.meddle` may answer a request itself, with a status and a body."""

    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path))
        status, headers, data = self.server.meddle(self) or self.forwarded(body)
        self.send_response_only(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def forwarded(self, body):
        connection, url = HTTPConnection(self.server.store_address), urlsplit(self.path)
        connection.request(self.command, url.path + "?" * bool(url.query) + url.query, body, dict(self.headers))
        answer = connection.getresponse()
        return answer.status, dict(answer.getheaders()), answer.read()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_any


@pytest.fixture(scope="module")
def store():
    with Store() as store:
        store.put("in.csv", DATA.read_bytes())
        yield store


@pytest.fixture(autouse=True)
def proxy(store, monkeypatch):
    with ThreadingHTTPServer((HOST, 0), Proxy) as server:
        server.store_address, server.seen = urlsplit(store.env["AWS_ENDPOINT_URL"]).netloc, []
        server.meddle, server.url = lambda request: None, f"http://{HOST}:{server.server_port}"
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        for name, value in {**store.env, "AWS_ENDPOINT_URL": server.url}.items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()


def error(status, code):
    return status, {}, f"<Error><Code>{code}</Code></Error>".encode()


def test_an_input_is_known_under_any_spelling(refused):
    refused("sample s3://data/in.csv -n 1 -o s3a://data/in.csv", "also an input")
    refused("sample s3://data/a//b.csv -n 1", "two slashes")
    refused("sample s3://data/a/../in.csv -n 1", "s3://data/a/../in.csv")


@pytest.mark.slow
def test_a_busy_store_is_asked_again(sk, proxy):
    proxy.meddle = lambda request: error(503, "SlowDown") if len(proxy.seen) <= 7 else None
    assert len(sk("sample s3://data/in.csv -n 3").rows) == 3


def test_a_stalled_request_is_asked_again_after_the_environment_s_time_out(sk, proxy, monkeypatch):
    monkeypatch.setenv("AWS_TIMEOUT", "1s")
    release, stalled = threading.Event(), []

    def stall_once(request):
        if request.command == "GET" and not stalled:
            stalled.append(request.path)
            release.wait(20)
            stalled.append("answered")

    proxy.meddle = stall_once
    rows = sk("sample s3://data/in.csv -n 3").rows
    assert len(rows) == 3 and len(stalled) == 1
    release.set()


@pytest.mark.simulation
def test_an_upload_may_take_longer_than_a_read_may(sk, proxy, store):
    proxy.meddle = lambda request: time.sleep(32) if request.command == "PUT" else None
    sk(f"sample {DATA} -p 100% -o s3://data/slow.csv")
    assert store.get("slow.csv") == DATA.read_bytes() and len(proxy.seen) == 1


def test_the_environment_may_forbid_http(refused, proxy, monkeypatch):
    monkeypatch.setenv("AWS_ALLOW_HTTP", "false")
    refused("sample s3://data/in.csv -n 1", "https")
    assert not proxy.seen


def test_the_environment_s_proxy_is_used(sk, proxy, store, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", store.env["AWS_ENDPOINT_URL"])
    monkeypatch.setenv("AWS_PROXY_URL", proxy.url)
    monkeypatch.delenv("NO_PROXY")
    sk("sample s3://data/in.csv -n 1")
    assert proxy.seen


def test_objects_are_read_without_the_right_to_list(sk, proxy):
    proxy.meddle = lambda request: None if request.path == "/data/in.csv" else error(403, "AccessDenied")
    assert len(sk("sample s3://data/in.csv s3://data/in.csv -p 100%").rows) == 2000


def test_a_wrong_region_is_named(refused, proxy):
    proxy.meddle = lambda request: error(301, "PermanentRedirect")
    refused("sample s3://data/in.csv -n 1", "AWS_REGION")


def test_a_folder_s_marker_is_no_file(sk, store):
    store.put("marked/a.csv", b"x\n1\n"), store.put("marked/empty.csv/", b"")
    assert sk("sample s3://data/marked -p 100%").column("x") == ["1"]


def test_a_delta_log_may_name_files_elsewhere(sk, store):
    write_deltalake("t", pl.DataFrame({"x": [7]}))
    (file,), (log,) = (list(Path("t").glob(each)) for each in ("*.parquet", "_delta_log/*.json"))
    store.put("moved.parquet", file.read_bytes())
    put(log.read_text().replace(file.name, "s3://data/moved.parquet"), log)
    assert sk("sample t -n 1").column("x") == ["7"]
