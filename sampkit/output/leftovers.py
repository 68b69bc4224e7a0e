"""The parts that lie in an output folder, as files or as folders of shards."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from sampkit.core.errors import Error, listed
from sampkit.io.folders import PART_FILE
from sampkit.storage.markers import PART, RESAMPLE_FOLDER, SHARD, STARTED, SUCCESS
from sampkit.storage.volumes import joined, volume_of


def refuse_leftovers(folder: str, parts: Sequence[str], sharded: bool) -> None:
    """`parts` are the files, or folders of shards, that this run writes."""
    wanted = {str(path) for part in map(PurePosixPath, parts) for path in (part, *part.parents)}
    has_shards = sharded or bool({STARTED, SUCCESS} & set(volume_of(folder).contents(folder)[2]))
    if leftovers := [joined(folder, path) for path in _leftovers(folder, "", wanted, has_shards)]:
        raise Error(
            f"`out_dir`: {listed(leftovers)} would be left over from another run, and could be taken for part of this "
            "one. Remove what you no longer need, or choose another folder."
        )


def _leftovers(top: str, inner: str, wanted: set[str], has_shards: bool) -> Iterator[str]:
    _, folders, files = volume_of(top).contents(joined(top, inner).rstrip("/"))
    yield from (
        inner + name
        for name in sorted(files)
        if (PART_FILE.fullmatch(name) or (has_shards and SHARD.fullmatch(name))) and inner + name not in wanted
    )
    for name in sorted(folders):
        if inner + name in wanted and RESAMPLE_FOLDER.fullmatch(name):
            yield from _leftovers(top, f"{inner}{name}/", wanted, has_shards)
        elif inner + name not in wanted and (RESAMPLE_FOLDER.fullmatch(name) or (has_shards and PART.fullmatch(name))):
            yield inner + name
