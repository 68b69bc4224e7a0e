"""Whether the files that a manifest records are still what they were."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from sampkit.core.errors import Error
from sampkit.core.estimates import Estimate
from sampkit.io.manifest import read_manifest, record_sha256
from sampkit.reports.report import Report


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def verify_manifest(path: str, copies: Sequence[str], output: str | None) -> Report:
    """`copies` are saved copies of what went through a pipe, and so has no path in the record."""
    record, folder = read_manifest(path), Path(path).parent.resolve()
    entries = [(role, entry) for role in ("input", "output") for entry in record[role + "s"]]
    recorded = [Path(path), *map(Path, copies), *(folder / entry["path"] for _, entry in entries if entry["path"])]
    if output and any(Path(output).resolve() == file.resolve() for file in recorded):
        raise Error(f"{output} is also an input. Write to another file.")

    found: list[tuple[str, str, str | None]] = []  # name, role, what is wrong
    found.append((path, "manifest", None if record.get("record_sha256") == record_sha256(record) else "was edited"))
    saved = {file_sha256(Path(copy)): copy for copy in copies}
    unverified = []
    for role, entry in entries:
        if name := entry["path"]:
            file = folder / name
            problem = None if file.is_file() and file_sha256(file) == entry["sha256"] else "has changed"
            found.append((name, role, problem if file.exists() else "is missing"))
        elif entry["sha256"] in saved:
            found.append((saved.pop(entry["sha256"]), role, None))
        elif role == "output":
            found.append(("stdout", role, "has no matching copy: name the file that it was saved to"))
        else:
            unverified.append(
                Estimate("stdin", "changed", None, 1, role, ("came from a pipe: name a saved copy to verify it",))
            )
    found += [(copy, "copy", "matches no piped input or output in the manifest") for copy in saved.values()]

    figures = [
        Estimate(name, "changed", int(bool(fault)), 1, role, (fault,) if fault else ()) for name, role, fault in found
    ]
    return Report(estimates=figures + unverified, failures=[f"{name} {fault}" for name, _, fault in found if fault])
