"""Whether the files that a manifest records are still what they were."""

import hashlib
import posixpath
from collections.abc import Collection, Iterator, Sequence

from sampkit.core.errors import Error
from sampkit.core.estimates import Estimate
from sampkit.core.executor import Executor
from sampkit.core.urls import is_url
from sampkit.io.folders import expand, rank_of
from sampkit.io.manifest import flag_of, locate, read_manifest, record_sha256, relative_to
from sampkit.reports.gates import Verdict
from sampkit.reports.report import Report
from sampkit.storage.markers import refuse_unfinished
from sampkit.storage.sources import sha256_of
from sampkit.storage.volumes import joined, parent, resolved, volume_of

Finding = tuple[str, str, str | None]  # A finding has a file's name, its role, and what is wrong.


def _sha256(path: str) -> str:
    if is_url(path):
        return sha256_of(volume_of(path).span(path, path))
    with open(path, "rb") as file:  # A saved copy may come through a pipe.
        return hashlib.file_digest(file, "sha256").hexdigest()


def verify_manifest(path: str, copies: Sequence[str], output: str | None, executor: Executor) -> Report:
    """`copies` are saved copies of what went through a pipe, and so has no path in the record."""
    record = read_manifest(path)
    entries = [(role, entry) for role in ("input", "output") for entry in record[role + "s"]]
    files = {entry["path"]: locate(path, entry["path"]) for _, entry in entries if entry["path"]}
    if output and resolved(output) in map(resolved, [path, *copies, *files.values()]):
        raise Error(f"{output} is also an input. Write to another file.")
    found: list[Finding] = [
        (path, "manifest", None if record.get("record_sha256") == record_sha256(record) else "was edited")
    ]
    present = [name for name, file in files.items() if volume_of(file).is_file(file)]
    hashes = dict(zip(present, executor.map(_sha256, map(files.__getitem__, present)), strict=True))
    saved, unverified = {_sha256(copy): copy for copy in copies}, []
    for role, entry in entries:
        if name := entry["path"]:
            problem = None if hashes.get(name) == entry["sha256"] else "has changed"
            found.append((name, role, problem if name in hashes else "is missing"))
        elif entry["sha256"] in saved:
            found.append((saved.pop(entry["sha256"]), role, None))
        elif role == "output":
            found.append(("stdout", role, "has no matching copy: name the file that it was saved to"))
        else:
            remark = "came from a pipe: name a saved copy to verify it"
            unverified.append(Estimate("stdin", "changed", None, 1, role, (remark,)))
    found += [(copy, "copy", "matches no piped input or output in the manifest") for copy in saved.values()]
    if record.get("options", {}).get(flag_of("shards")):
        found += _strangers(path, [entry["path"] for role, entry in entries if role == "output"])
    for folder in record.get("input_folders", ()):
        found += _changes_in(path, folder, files)
    figures = [
        Estimate(name, "changed", int(bool(fault)), 1, role, (fault,) if fault else ()) for name, role, fault in found
    ]
    failures = [f"{name} {fault}" for name, _, fault in found if fault]
    verdict = Verdict("the files are as recorded", failures, [each for each in figures if each.value])
    return Report(estimates=figures + unverified, verdicts=[verdict])


def _strangers(manifest: str, shards: Sequence[str]) -> Iterator[Finding]:
    """Whoever reads a folder of shards would read these too."""
    names, rank = set(shards), rank_of(posixpath.basename(shards[0]))
    for recorded in dict.fromkeys(map(parent, shards)):
        folder = locate(manifest, recorded)
        refuse_unfinished(folder)
        for name in sorted(volume_of(folder).contents(folder)[2]):
            if rank_of(name) == rank and joined(recorded, name) not in names:
                yield joined(recorded, name), "output", "is not in the manifest"


def _changes_in(manifest: str, folder: str, recorded: Collection[str]) -> Iterator[Finding]:
    """The files that the same command would now read too, or no longer."""
    place = locate(manifest, folder)
    if not volume_of(place).is_folder(place):
        return  # Each of its files is reported as missing.
    listing = expand([place])
    live = {relative_to(manifest, path) or "" for path in listing.paths}
    yield from ((name, "input", "is not in the manifest") for name in sorted(live - set(recorded)))
    if listing.schema is not None:  # A Delta table keeps the files that it has dropped.
        dropped = (name for name in recorded if name.startswith(f"{folder}/") and name not in live)
        yield from ((name, "input", "has left the table") for name in dropped)
