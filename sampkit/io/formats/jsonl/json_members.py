"""The members of JSON objects as they are spelt, cut out of checked lines by a pattern."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from sampkit.core.text import shortest_decimal
from sampkit.io.formats.jsonl.json_types import valid_text

_TEXT = r'"(?:[^"\\]|\\.)*"'


def members_of(lines: pl.Series, depth: int) -> pl.DataFrame:
    """A row for each member: its line, its key, its whole text and that of its value. Values nest up to `depth`."""
    nested = "[^\\s\\S]"  # It matches nothing, since the innermost values hold no others.
    for _ in range(depth):
        nested = rf'[\[{{](?:{_TEXT}|[^\[\]{{}}"]|{nested})*[\]}}]'
    found = lines.str.extract_all(rf"{_TEXT}\s*:\s*(?:{_TEXT}|{nested}|[^\s,}}]+)")
    members = found.to_frame("text").with_row_index("line").explode("text").drop_nulls()
    spelt = members["text"].str.extract(f"^{_TEXT}", 0)
    keys = {key: valid_text(json.loads(key)) for key in spelt.unique()}
    value = pl.col("text").str.slice(spelt.str.len_chars()).str.strip_chars_start(": \t")
    return members.with_columns(key=spelt.replace_strict(keys, return_dtype=pl.String), value=value)


def with_only(lines: pl.Series, depth: int, keys: Sequence[str]) -> pl.Series:
    """Each line with just these members, in this order."""
    places = {key: place for place, key in enumerate(keys)}
    members = members_of(lines, depth).with_columns(place=pl.col("key").replace_strict(places, default=None))
    kept = members.drop_nulls("place").sort("line", "place", maintain_order=True)
    bodies = kept.group_by("line").agg(pl.col("text").str.join(","))
    empty = pl.repeat("", len(lines), eager=True)
    return "{" + (empty.scatter(bodies["line"], bodies["text"]) if bodies.height else empty) + "}\n"


def labels_at(lines: pl.Series, depth: int, key: str, path: Sequence[str]) -> pl.Series:
    """What lies under a key, and then down a path, as the text that it would have in a column of its own type."""
    members = members_of(lines, depth).filter(key=key).unique("line", keep="last")
    labels = {value: _label(json.loads(value), path) for value in members["value"].unique()}
    cells = pl.repeat(None, len(lines), dtype=pl.String, eager=True)
    if not labels:
        return cells
    return cells.scatter(members["line"], members["value"].replace_strict(labels, return_dtype=pl.String))


def _label(value: Any, path: Sequence[str]) -> str | None:
    for name in path:
        if isinstance(value, list) and re.fullmatch(r"-?\d+", name):
            value = value[int(name)] if -len(value) <= int(name) < len(value) else None
        else:
            value = value.get(name) if isinstance(value, dict) else None
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    return valid_text(value) if isinstance(value, str) else _canonical(value)


def _canonical(value: Any) -> str | None:
    """It must agree with `as_json` of typed values: keys are sorted, and members that are null left out."""
    if isinstance(value, dict):
        members = ((_canonical(key), _canonical(member)) for key, member in sorted(value.items()))
        return "{" + ",".join(f"{key}:{member}" for key, member in members if member is not None) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_canonical(item) or "null" for item in value) + "]"
    if value is None or value != value:
        return None
    if isinstance(value, float) and math.isfinite(value):
        return shortest_decimal(value)
    return json.dumps(valid_text(value) if isinstance(value, str) else value, ensure_ascii=False)
