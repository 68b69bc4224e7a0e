"""Objects in S3, Google Cloud Storage and Azure, through obstore. An upload arrives whole or not at all.

Credentials come from each process's own environment, so no task holds any. A store's own messages may quote them, so
only its error code is passed on.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from sampkit.core.errors import Unavailable
from sampkit.core.urls import split_url
from sampkit.storage.spans import Span, changed

LARGEST_COPY = 5 * 10**9  # that S3 makes in one request
_SETTINGS = ("AWS_", "GOOGLE_", "AZURE_", "SERVICE_ACCOUNT")
_PATIENCE = {"reading": 10, "writing": 30}  # seconds of silence, and of trying again

Folder = tuple[str, list[str], list[str]]  # its path, and the names of its folders and files


class NoAnswer(Unavailable):
    """There is no use in asking again to clean up."""


@lru_cache(16)
def _client(bucket: str, patience: int, environment: frozenset[tuple[str, str]]) -> Any:
    from obstore.store import from_url

    settings, options = dict(environment), dict[str, Any]()
    has_keys = any(name in settings for name in ("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE"))
    if bucket.startswith("s3") and not has_keys and settings.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        options["skip_signature"] = True  # else the machine's metadata address would be asked for keys
    return from_url(
        bucket,
        client_options={"allow_http": True, "read_timeout": f"{patience}s", "timeout": "600s"},
        retry_config={"max_retries": 5, "retry_timeout": timedelta(seconds=patience)},
        **options,
    )


@contextmanager
def _asking(url: str, purpose: str = "reading") -> Iterator[tuple[Any, str]]:
    """The URL's store and key."""
    from obstore import exceptions

    bucket, key = split_url(url)
    environment = frozenset(item for item in os.environ.items() if item[0].startswith(_SETTINGS))
    try:
        yield _client(bucket, _PATIENCE[purpose], environment), key
    except (FileNotFoundError, exceptions.NotFoundError):
        raise FileNotFoundError(2, "No such object or bucket", url) from None
    except exceptions.PreconditionError:
        raise changed(url) from None
    except exceptions.BaseError as error:
        raise _explained(url, str(error)) from None


def _explained(url: str, message: str) -> Unavailable:
    if answer := re.search(r"<Code>(\w+)</Code>", message) or re.search(r"status code: (\d+ [A-Za-z ]+)", message):
        return Unavailable(
            f"{url}: the store answers {answer[1].strip()}. Check the URL, the credentials and the region."
        )
    if re.search("(?i)time.?d? ?out|connect|request|body", message):
        return NoAnswer(f"{url}: the store does not answer. Check its endpoint and the credentials in the environment.")
    return Unavailable(f"{url} cannot be used. Check the URL, and the store's settings in the environment.")


@dataclass(frozen=True)
class RemoteFile:
    """An object as it was when first seen."""

    url: str
    tag: str | None
    is_shared = True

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
        """Of all below a folder, from there."""
        with _asking(folder) as (store, key):
            found = (each["path"][len(key) :].lstrip("/") for some in store.list(key or None) for each in some)
            return list(filter(None, found))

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
        with _asking(url, "writing") as (store, key):
            store.put(key, file, chunk_size=max(5 << 20, file.stat().st_size // 9000), max_concurrency=4)

    def move(self, name: str, target: str) -> None:
        with _asking(target, "writing") as (store, key):
            store.rename(split_url(name)[1], key)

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
