"""The record of which inputs, options and seed made which files. docs/pipelines.md gives the format."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sampkit import __version__
from sampkit.core import settings as read
from sampkit.core.errors import Error
from sampkit.core.urls import is_url, split_url
from sampkit.storage.output_stream import OutputRecord
from sampkit.storage.volumes import joined, parent, resolved, volume_of

FORMAT, VERSION = "sampkit-manifest", 1


def relative_to(manifest: str, path: str | None) -> str | None:
    """Paths are stored from the manifest's folder, so that the whole can move. Others are stored whole."""
    if path is None:
        return None
    path = path if is_url(path) else str(Path(path))
    whole, homes = (
        joined(resolved(parent(path)), os.path.basename(path)),
        [split_url(each)[0] if is_url(each) else "" for each in (path, manifest)],
    )
    return os.path.relpath(whole, resolved(parent(manifest))) if homes[0] == homes[1] else whole


def locate(manifest: str, recorded: str) -> str:
    if is_url(recorded) or os.path.isabs(recorded):
        return recorded
    path = joined(resolved(parent(manifest)), recorded)
    return resolved(path) if is_url(path) else path


def record_sha256(record: Mapping[str, Any]) -> str:
    rest = {key: value for key, value in record.items() if key != "record_sha256"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def flag_of(keyword: str) -> str:
    return f"-{keyword}" if len(keyword) == 1 else f"--{keyword.replace('_', '-')}"


def _recorded_options(manifest: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The format names options by their long flags, and holds their values as a command line would give them."""
    options: dict[str, Any] = {}
    for keyword, value in keywords.items():
        if keyword in ("manifest", "seed") or (keyword == "output" and value == "-"):
            continue
        flag = flag_of(keyword)
        if keyword in ("output", "out_dir", "extend"):
            options[flag] = relative_to(manifest, read.path(value, keyword))
        elif isinstance(value, tuple):
            options[flag] = [str(each) for each in value]
        else:
            options[flag] = value if isinstance(value, int) else str(value)
    return options


def render_manifest(
    path: str,
    run: Mapping[str, Any],
    inputs: Sequence[tuple[str | None, str]],
    folders: Sequence[str],
    outputs: Sequence[OutputRecord],
) -> bytes:
    record = {
        "format": FORMAT,
        "format_version": VERSION,
        "sampkit_version": __version__,
        **run,
        "options": _recorded_options(path, run["options"]),
        "inputs": [{"path": relative_to(path, name), "sha256": sha256} for name, sha256 in inputs],
        "outputs": [
            {"path": relative_to(path, output.path), "rows": output.rows, "sha256": output.sha256} for output in outputs
        ],
    }
    if folders:
        record["input_folders"] = [relative_to(path, folder) for folder in dict.fromkeys(folders)]
    return (json.dumps({**record, "record_sha256": record_sha256(record)}, indent=2) + "\n").encode()


def read_manifest(path: str) -> dict[str, Any]:
    text = volume_of(path).span(path, path).read()
    damaged = Error(f"{path} is not a sampkit manifest, or is damaged. Give the file that `manifest` wrote.")
    try:
        record: dict[str, Any] = json.loads(text)
        is_ours, version = record["format"] == FORMAT, record["format_version"]
    except (ValueError, KeyError, TypeError):
        raise damaged from None
    if is_ours and version != VERSION:
        raise Error(f"{path} has manifest format {version}; this sampkit reads {VERSION}. Upgrade sampkit.")
    try:
        entries = [(entry["path"], entry["sha256"]) for entry in record["inputs"] + record["outputs"]]
    except (KeyError, TypeError):
        raise damaged from None
    if not is_ours or not all(isinstance(name, str | None) for name, _ in entries):
        raise damaged
    return record
