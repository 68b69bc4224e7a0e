"""The record of which inputs, options and seed made which files. docs/pipelines.md gives the format."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sampkit import __version__
from sampkit.core.errors import Error
from sampkit.io.commit import Output
from sampkit.io.sources import Source

FORMAT, VERSION = "sampkit-manifest", 1


def relative_to(manifest: str, path: str | Path | None) -> str | None:
    """Paths are stored from the manifest's folder, so that the whole can move."""
    if path is None:
        return None
    return os.path.relpath(Path(path).parent.resolve() / Path(path).name, Path(manifest).parent.resolve())


def record_sha256(record: Mapping[str, Any]) -> str:
    rest = {key: value for key, value in record.items() if key != "record_sha256"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _recorded_options(manifest: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The format names options by their long flags, and holds their values as a command line would give them."""
    options: dict[str, Any] = {}
    for keyword, value in keywords.items():
        if keyword in ("manifest", "seed") or (keyword == "output" and value == "-"):
            continue
        flag = f"-{keyword}" if len(keyword) == 1 else f"--{keyword.replace('_', '-')}"
        if keyword in ("output", "out_dir", "extend"):
            options[flag] = relative_to(manifest, value)
        elif isinstance(value, tuple):
            options[flag] = [str(each) for each in value]
        else:
            options[flag] = value if isinstance(value, int) else str(value)
    return options


def render_manifest(path: str, run: Mapping[str, Any], inputs: Sequence[Source], outputs: Sequence[Output]) -> bytes:
    record = {
        "format": FORMAT,
        "format_version": VERSION,
        "sampkit_version": __version__,
        **run,
        "options": _recorded_options(path, run["options"]),
        "inputs": [{"path": relative_to(path, source.path), "sha256": source.sha256()} for source in inputs],
        "outputs": [
            {"path": relative_to(path, output.path), "rows": output.rows, "sha256": output.digest.hexdigest()}
            for output in outputs
            if output.digest
        ],
    }
    return (json.dumps({**record, "record_sha256": record_sha256(record)}, indent=2) + "\n").encode()


def read_manifest(path: str) -> dict[str, Any]:
    damaged = Error(f"{path} is not a sampkit manifest, or is damaged. Give the file that `manifest` wrote.")
    try:
        record: dict[str, Any] = json.loads(Path(path).read_bytes())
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
