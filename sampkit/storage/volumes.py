"""Files and folders, on this machine or in a store, behind one small interface."""

import os
import posixpath
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from sampkit.core.urls import canonical_bucket, is_url, split_url
from sampkit.storage.object_stores import Folder, ObjectStore
from sampkit.storage.spans import LocalFile, Span


class Volume(Protocol):
    def is_file(self, name: str) -> bool: ...

    def is_folder(self, name: str) -> bool: ...

    def contents(self, folder: str) -> Folder:
        """Empty if there is no such folder."""

    def walk(self, top: str) -> Iterator[Folder]:
        """From the top down. A folder that is taken off its parent's list is left out."""

    def span(self, path: str, name: str) -> Span:
        """The file as it is now. `name` is what messages call it."""

    def move(self, name: str, target: str) -> None: ...

    def remove(self, name: str) -> None:
        """A file, if it is there."""

    def remove_folder(self, folder: str) -> None: ...


class Disk:
    def is_file(self, name: str) -> bool:
        return os.path.exists(name) and not os.path.isdir(name)

    def is_folder(self, name: str) -> bool:
        return os.path.isdir(name)

    def contents(self, folder: str) -> Folder:
        return next(self.walk(folder)) if self.is_folder(folder) else (folder, [], [])

    def walk(self, top: str) -> Iterator[Folder]:
        def stop(error: OSError) -> None:
            raise error

        return os.walk(top, onerror=stop, followlinks=True)

    def span(self, path: str, name: str) -> Span:
        seen = os.stat(path)
        return Span(LocalFile(name, Path(path).absolute(), seen), 0, seen.st_size)

    def move(self, name: str, target: str) -> None:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(name, target)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(name)

    def remove_folder(self, folder: str) -> None:
        shutil.rmtree(folder, ignore_errors=True)


def volume_of(name: str) -> Volume:
    return ObjectStore() if is_url(name) else Disk()


def absolute(name: str) -> str:
    """So that another process finds it."""
    return name if is_url(name) else str(Path(name).absolute())


def resolved(name: str) -> str:
    """Without links and dots, to be compared."""
    if not is_url(name):
        return os.path.realpath(name)
    bucket, key = split_url(name)
    return canonical_bucket(bucket) + posixpath.normpath("/" + key).rstrip("/")


def parent(name: str) -> str:
    return name if is_url(name) and not split_url(name)[1] else posixpath.dirname(name) or "."


def joined(folder: str, *names: str) -> str:
    return posixpath.join(folder, *names) if is_url(folder) else str(Path(folder, *names))


def lies_in(name: str, folder: str) -> bool:
    return (resolved(name) + "/").startswith(resolved(folder).rstrip("/") + "/")


def whole_path(name: str) -> str:
    """With the folders above it, and without dots."""
    return name if is_url(name) else os.path.abspath(name)
