"""The names of parts and shards, and the markers that say which files a sharded output has, and whether it is whole."""

import json
import posixpath
import re
from contextlib import suppress

from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.core.urls import is_url
from sampkit.storage.object_stores import Denied
from sampkit.storage.volumes import joined, parent, resolved, volume_of

STARTED, SUCCESS = "_STARTED", "_SUCCESS"
PART = re.compile("train|valid|oob|test", re.IGNORECASE)
RESAMPLE_FOLDER = re.compile(r"(repeat|fold|resample)\d+")
SHARD = re.compile(r"part-\d{5,}(\.[a-z]+){1,2}")
_KEY = "sampkit_shards"


@frozen
class Marker:
    """`rows` has those of each shard, by its path from the folder. It is None if the marker lists none."""

    folder: str
    rows: dict[str, int] | None
    run: str = ""

    def text(self) -> bytes:
        return json.dumps({_KEY: self.rows, **({"run": self.run} if self.run else {})}, indent=1).encode() + b"\n"


def read_marker(folder: str, name: str) -> Marker | None:
    volume, path = volume_of(folder), joined(folder, name)
    if not _is_there(path):
        return None
    with suppress(ValueError, TypeError, KeyError):  # Other tools leave it empty, or write their own account.
        found = json.loads(volume.span(path, path).read())
        return Marker(folder, dict(found[_KEY]), found.get("run", ""))
    return Marker(folder, None)


def _is_there(path: str) -> bool:
    with suppress(Denied):
        return volume_of(path).is_file(path)
    return False


def unfinished(folder: str) -> Error:
    return Error(
        f"{folder} is being written, or the run that wrote it did not finish: it has no {SUCCESS}. Run that again."
    )


def marked_folder(folder: str) -> str | None:
    """The sharded output that a folder is, or is a part of."""
    folder = folder if is_url(folder) else resolved(folder)
    while not (_is_there(joined(folder, SUCCESS)) or _is_there(joined(folder, STARTED))):
        name = posixpath.basename(folder)
        if parent(folder) == folder or not (PART.fullmatch(name) or RESAMPLE_FOLDER.fullmatch(name)):
            return None
        folder = parent(folder)
    return folder


def refuse_unfinished(folder: str) -> None:
    if (top := marked_folder(folder)) and not _is_there(joined(top, SUCCESS)):
        raise unfinished(top)
