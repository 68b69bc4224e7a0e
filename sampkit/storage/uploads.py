"""Outputs for a store. They are written on this machine, and sent once they are complete."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from sampkit.core.errors import Error
from sampkit.core.executor import ordered_map
from sampkit.storage.object_stores import LARGEST_COPY, ObjectStore
from sampkit.storage.volumes import joined, parent, resolved


class Uploads:
    """Several that belong `together` go to hidden keys first, so that a failed upload replaces none of them."""

    def __init__(self, together: bool) -> None:
        self._together, self._store = together, ObjectStore()
        self._folder: str | None = None
        self._files: dict[str, Path] = {}
        self._hidden: dict[str, str] = {}

    def create(self, url: str) -> int:
        if resolved(url) in map(resolved, self._files):
            raise Error(f"{url} is named for two outputs. Give each its own file.")
        self._folder = self._folder or tempfile.mkdtemp(prefix="sampkit-")
        self._files[url] = Path(self._folder, str(len(self._files)))
        return os.open(self._files[url], os.O_WRONLY | os.O_CREAT, 0o600)

    def send(self) -> None:
        may_hide = self._together and len(self._files) > 1
        hidden = [url for url, file in self._files.items() if may_hide and file.stat().st_size <= LARGEST_COPY]
        self._hidden = {url: joined(parent(url), f".sampkit-{os.urandom(8).hex()}.tmp") for url in hidden}
        for urls in (hidden, [url for url in self._files if url not in self._hidden]):
            list(ordered_map(self._upload, urls))

    def _upload(self, url: str) -> None:
        self._store.upload(self._files[url], self._hidden.get(url, url))

    def rename(self) -> None:
        list(ordered_map(self._store_under_its_name, list(self._hidden)))

    def _store_under_its_name(self, url: str) -> None:
        self._store.move(self._hidden[url], url)
        del self._hidden[url]

    def clean_up(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        with suppress(Error):  # The store's failure has already been reported.
            for key in self._hidden.values():
                self._store.remove(key)
