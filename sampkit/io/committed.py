"""Which of a folder's files belong to its table, where a marker says so."""

import json
import posixpath
import re
from collections.abc import Sequence

from sampkit.core.errors import Error
from sampkit.storage.markers import SUCCESS, read_marker
from sampkit.storage.volumes import joined, lies_in, resolved, volume_of


def missing(path: str, lister: str) -> Error:
    return Error(f"{path} is missing or empty, though {lister} lists it. Copy or write the table again.")


def unlisted_shards(top: str, folder: str, paths: Sequence[str]) -> list[str]:
    """`paths` are the files in a `folder` of the sharded output `top`. It stops if one that is listed is not there."""
    marker = read_marker(top, SUCCESS)
    if not marker or marker.rows is None:
        return []
    found, listed = (
        {resolved(path): path for path in paths},
        {joined(top, name): rows for name, rows in marker.rows.items()},
    )
    for path, rows in listed.items():
        if lies_in(posixpath.dirname(path), folder) and (
            resolved(path) not in found or (rows and not volume_of(path).span(path, path).size)
        ):
            raise missing(path, SUCCESS)
    known = set(map(resolved, listed))
    return [path for name, path in found.items() if name not in known]


def uncommitted(folder: str, files: Sequence[str]) -> set[str]:
    """Those that Databricks' markers show to be of a write that failed, or that a later one replaced."""
    marks = [match for name in files if (match := re.fullmatch(r"_(started|committed)_(\d+)", name))]
    committed = {match[2] for match in marks if match[1] == "committed"}
    failed = {match[2] for match in marks} - committed
    added, removed = set[str](), set[str]()
    for path in (joined(folder, f"_committed_{number}") for number in committed):
        try:
            commit = json.loads(volume_of(path).span(path, path).read())
            added, removed = added | set(commit["added"]), removed | set(commit["removed"])
        except (ValueError, KeyError, TypeError):
            raise Error(f"{path} is damaged, so it is unknown which files count. Write the table again.") from None
    if absent := sorted(added - removed - set(files)):
        raise missing(joined(folder, absent[0]), "a _committed file")
    return {
        name for name in files if name in removed or ((match := re.search(r"-tid-(\d+)-", name)) and match[1] in failed)
    }
