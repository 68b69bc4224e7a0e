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


def render_manifest(path: str, run: Mapping[str, Any], inputs: Sequence[Source], outputs: Sequence[Output]) -> bytes:
    record = {
        "format": FORMAT,
        "format_version": VERSION,
        "sampkit_version": __version__,
        **run,
        "inputs": [{"path": relative_to(path, source.path), "sha256": source.sha256()} for source in inputs],
        "outputs": [
            {"path": relative_to(path, output.path), "rows": output.rows, "sha256": output.digest.hexdigest()}
            for output in outputs
            if output.digest
        ],
    }
    return (json.dumps({**record, "record_sha256": record_sha256(record)}, indent=2) + "\n").encode()


def read_manifest(path: str) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(Path(path).read_bytes())
        if record["format"] == FORMAT and record["format_version"] != VERSION:
            raise Error(
                f"{path} has manifest format {record['format_version']}; this sampkit reads {VERSION}. Upgrade sampkit."
            )
        entries = [(entry["path"], entry["sha256"]) for entry in record["inputs"] + record["outputs"]]
        if record["format"] == FORMAT and all(isinstance(name, str | None) for name, _ in entries):
            return record
    except (ValueError, KeyError, TypeError):
        pass
    raise Error(f"{path} is not a sampkit manifest, or is damaged. Give the file that --manifest wrote.")
