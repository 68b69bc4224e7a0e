"""The names of parts and shards, and the marks that say whether a sharded output is whole."""

import posixpath
import re

from sampkit.core.errors import Error
from sampkit.storage.volumes import joined, parent, resolved, volume_of

STARTED, SUCCESS = "_STARTED", "_SUCCESS"
PART = re.compile("train|valid|oob|test", re.IGNORECASE)
RESAMPLE_FOLDER = re.compile(r"(repeat|fold|resample)\d+")
SHARD = re.compile(r"part-\d{5,}(\.[a-z]+){1,2}")


def unfinished(folder: str) -> Error:
    return Error(
        f"{folder} is being written, or the run that wrote it did not finish: it has no {SUCCESS}. Run that again."
    )


def refuse_unfinished(folder: str) -> None:
    """For a folder that may be a sharded output, or a part of one."""
    volume, folder = volume_of(folder), resolved(folder)
    while True:
        if volume.is_file(joined(folder, STARTED)) and not volume.is_file(joined(folder, SUCCESS)):
            raise unfinished(folder)
        name = posixpath.basename(folder)
        if parent(folder) == folder or not (PART.fullmatch(name) or RESAMPLE_FOLDER.fullmatch(name)):
            return
        folder = parent(folder)
