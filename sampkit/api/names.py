"""The names that the help and the shell's completion offer. Nothing heavy is loaded until a file is looked at."""

import json
from collections.abc import Sequence
from pathlib import Path

from sampkit.api.design_registry import BY_METHOD

METRIC_NAMES_FILE = Path(__file__).with_name("metric_names.json")  # `make docs` writes it from the catalog.


def method_names(command: str) -> list[str]:
    """The default comes first."""
    return list(BY_METHOD[command])


def metric_names() -> dict[str, list[str]]:
    """By the kind of predictions that they need."""
    names: dict[str, list[str]] = json.loads(METRIC_NAMES_FILE.read_bytes())
    return names


def column_names(path: str) -> Sequence[str]:
    from sampkit.io.peek import peek_names

    return peek_names(path)
