"""Objects in S3, Google Cloud Storage and Azure, through obstore. An upload arrives whole or not at all.

Credentials come from each process's own environment, so no task holds any. A store's own messages may quote them, so
only its error code is passed on.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from sampkit.core.errors import Error, Unavailable
from sampkit.core.frozen import frozen
from sampkit.core.urls import canonical_bucket, split_url
from sampkit.storage.spans import Span, changed

LARGEST_COPY = 5 * 10**9  # S3 copies at most this many bytes in one request.
_PREFIXES = {"s3": "AWS_", "gs": "GOOGLE_", "abfs": "AZURE_"}
_SETTINGS = (*_PREFIXES.values(), "SERVICE_ACCOUNT")
_CLIENT_OPTIONS = (
    r"allow_(http|invalid_certificates)|(connect_|read_|pool_idle_)?timeout|proxy_(url|ca_certificate|excludes)|"
    r"http[12]_only|http2_keep_alive_(interval|timeout|while_idle)|pool_max_idle_per_host|user_agent"
)
_UPLOAD_TIMEOUT, _COPY_SECONDS = "15m", 900

Folder = tuple[str, list[str], list[str]]  # A folder has its path, and the names of its folders and files.


class NoAnswer(Unavailable):
    """There is no use in asking again to clean up."""


class Denied(Unavailable):
    """Without the right to list a bucket, S3 also answers so for an object that is not there."""


@lru_cache(16)
def _client(bucket: str, is_for_uploads: bool, environment: frozenset[tuple[str, str]]) -> Any:
    """Retries and time-outs are the library's. Given any options, it drops those of the environment."""
    from obstore.store import from_url

    prefix = _PREFIXES[canonical_bucket(bucket).partition(":")[0]]
    settings = {name.removeprefix(prefix).lower(): value for name, value in environment if name.startswith(prefix)}
    options: Any = {"allow_http": True}
    if is_for_uploads:  # The limit is on a whole request, and one of 30 s would fail a slow link.
        options["timeout"] = _UPLOAD_TIMEOUT
    options |= {name: value for name, value in settings.items() if re.fullmatch(_CLIENT_OPTIONS, name)}
    has_keys = any(name.startswith(("access_key_id", "web_identity_", "container_credentials_")) for name in settings)
    if prefix == "AWS_" and not has_keys and settings.get("ec2_metadata_disabled", "").lower() == "true":
        # Else the machine's metadata address would be asked for keys.
        return from_url(bucket, client_options=options, skip_signature=True)
    return from_url(bucket, client_options=options)


@contextmanager
def _asking(url: str, is_upload: bool = False) -> Iterator[tuple[Any, str]]:
    """The URL's store and key."""
    from obstore import exceptions

    bucket, key = split_url(url)
    environment = frozenset(item for item in os.environ.items() if item[0].startswith(_SETTINGS))
    try:
        yield _client(bucket, is_upload, environment), key
    except (FileNotFoundError, exceptions.NotFoundError):
        raise FileNotFoundError(2, "No such object or bucket", url) from None
    except exceptions.PreconditionError:
        raise changed(url) from None
    except exceptions.PermissionDeniedError as error:
        raise Denied(*_explained(url, str(error)).args) from None
    except ValueError:
        raise Error(f"{url} is no name of an object. Write it without . or .. between its slashes.") from None
    except exceptions.BaseError as error:
        raise _explained(url, str(error)) from None


def _explained(url: str, message: str) -> Unavailable:
    if re.search("(?i)redirect without|PermanentRedirect|AuthorizationHeaderMalformed", message):
        return Unavailable(f"{url}: the bucket is in another region. Name that in AWS_REGION.")
    if re.search("(?i)builder error|BadScheme", message):
        return Unavailable(f"{url}: the endpoint is not https, and the environment does not allow that. Check both.")
    if answer := re.search(r"<Code>(\w+)</Code>", message) or re.search(r"status code: (\d+ [A-Za-z ]+)", message):
        kind = Denied if re.match("AccessDenied|403", answer[1]) else Unavailable
        return kind(f"{url}: the store answers {answer[1].strip()}. Check the URL, the credentials and their rights.")
    if re.search("(?i)time.?d? ?out|connect|request|body", message):
        return NoAnswer(f"{url}: the store does not answer. Check its endpoint and the credentials in the environment.")
    return Unavailable(f"{url} cannot be used. Check the URL, and the store's settings in the environment.")


@frozen
class RemoteFile:
    """An object as it was when first seen."""

    url: str
    tag: str | None
    is_shared = is_remote = True

    def read(self, offset: int, size: int) -> bytes:
        if not size:
            return b""
        with _asking(self.url) as (store, key):
            options = {"range": (offset, offset + size), **({"if_match": self.tag} if self.tag else {})}
            return bytes(store.get(key, options=options).bytes())


class ObjectStore:
    def is_file(self, name: str) -> bool:
        with suppress(FileNotFoundError), _asking(name) as (store, key):
            return bool(key and store.head(key))
        return False

    def is_folder(self, name: str) -> bool:
        with suppress(FileNotFoundError), _asking(name) as (store, key):
            return bool(next(iter(store.list(key or None, chunk_size=1)), None))
        return False

    def _keys(self, folder: str) -> list[str]:
        """Those of all the objects below a folder, from there."""
        with _asking(folder) as (store, key):
            found = [
                (each["path"][len(key) :].lstrip("/"), each["size"])
                for some in store.list(key or None)
                for each in some
            ]
        # A console marks a folder by an empty object, which is listed without its last slash.
        return [name for name, size in found if name and (size or self.is_file(f"{folder}/{name}"))]

    def contents(self, folder: str) -> Folder:
        with _asking(folder) as (store, key):
            found = store.list_with_delimiter(key or None)
        folders = [path.rpartition("/")[2] for path in found["common_prefixes"]]
        return folder, folders, [each["path"].rpartition("/")[2] for each in found["objects"] if each["path"] != key]

    def walk(self, top: str) -> Iterator[Folder]:
        tree: dict[str, Any] = {}
        for key in self._keys(top):
            node = tree
            for name in key.split("/"):
                node = node.setdefault(name, {})
        return _walk(top, tree)

    def span(self, path: str, name: str) -> Span:
        with _asking(path) as (store, key):
            about = store.head(key)
        return Span(RemoteFile(path, about["e_tag"]), 0, about["size"])

    def upload(self, file: Path, url: str) -> None:
        with _asking(url, is_upload=True) as (store, key):
            store.put(key, file, chunk_size=max(5 << 20, file.stat().st_size // 9000), max_concurrency=4)

    def move(self, name: str, target: str) -> None:
        """Azure copies in the background, so the original stays until the copy is whole."""
        size, deadline = self.span(name, name).size, time.monotonic() + _COPY_SECONDS
        with _asking(target, is_upload=True) as (store, key):
            store.copy(split_url(name)[1], key)
        while self.span(target, target).size != size:
            if time.monotonic() > deadline:
                raise Unavailable(f"{target}: the store has not finished copying it. Run again.")
            time.sleep(0.5)
        self.remove(name)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError), _asking(name) as (store, key):
            store.delete(key)

    def remove_folder(self, folder: str) -> None:
        for key in self._keys(folder):
            self.remove(f"{folder}/{key}")


def _walk(folder: str, tree: dict[str, Any]) -> Iterator[Folder]:
    folders = [name for name, below in tree.items() if below]
    yield folder, folders, [name for name, below in tree.items() if not below]
    for name in folders:
        yield from _walk(f"{folder}/{name}", tree[name])
