"""The names of objects in a store. They are joined and split as paths are."""

import re

from sampkit.core.errors import Error

_URL = re.compile(r"([A-Za-z][A-Za-z0-9]+)://([^/]*)/?(.*)", re.DOTALL)
_SAME_STORE = {"s3a": "s3", "abfss": "abfs", "az": "abfs"}
_SCHEMES = ("s3", "gs", "abfs", *_SAME_STORE)


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def split_url(url: str) -> tuple[str, str]:
    """Its bucket, as a URL, and its key."""
    match = _URL.fullmatch(url)
    assert match
    return f"{match[1]}://{match[2]}", match[3].strip("/")


def checked_name(name: str) -> str:
    """A URL may hold a secret, so none is shown until it has passed."""
    if match := _URL.fullmatch(name):
        if match[1] not in _SCHEMES:
            raise Error(f"{match[1]}:// is not supported. Give a path, or an s3://, gs:// or abfs:// URL.")
        has_user = re.match(
            r"[^@/]*:[^@]*@" if match[1].startswith("abfs") else r"[^/]*@|[^/]*:.*@", name[match.start(2) :]
        )
        if has_user or re.search(r"\?\w[\w-]*=", name):
            raise Error("a URL may hold neither credentials nor a query. Set them in the environment instead.")
        if not match[2]:
            raise Error(f"{name} names no bucket. Write it like {match[1]}://bucket/key.")
        if "//" in match[3].rstrip("/") or match[3].startswith("/"):
            raise Error(f"{name} has an empty name between two slashes. Write it with single ones.")
        return name.rstrip("/")
    return name


def canonical_bucket(bucket: str) -> str:
    """One spelling for all that name the same bucket. Azure's containers of one name count as one."""
    scheme, _, name = bucket.partition("://")
    return f"{_SAME_STORE.get(scheme, scheme)}://{name.partition('@')[0].lower()}"
