"""The live files of a Delta table, from `deltalake`: the `delta` extra."""

import os
import re
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from sampkit.core.errors import Error, NoRows
from sampkit.core.urls import checked_name, is_url

LOG = "_delta_log"
_HARMLESS = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "typeWidening", "deletionVectors", "columnMapping"}


def live_files(folder: str) -> tuple[list[str], list[dict[str, Any]], pa.Schema]:
    """Their paths, oldest first; the partition values of each; and the table's schema."""
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise Error(f'{folder} is a Delta table. Run pip install ".[delta]" in a clone of sampkit.') from None
    try:
        may_use_http = is_url(folder) and not any(name.endswith("_ALLOW_HTTP") for name in os.environ)
        table = DeltaTable(folder, storage_options={"allow_http": "true"} if may_use_http else None)
        _refuse_what_changes_the_files(table, folder)
        actions = pa.table(table.get_add_actions(flatten=True)).to_pylist()
    except (DeltaError, OSError) as error:
        why = type(error).__name__ if is_url(folder) else error  # A store's own words may hold a key.
        raise Error(f"{folder} is a Delta table that cannot be read ({why}). Export its rows as Parquet.") from None
    if not actions:
        raise NoRows(f"{folder} has no rows. Check the step that made it.")
    actions.sort(key=lambda action: (action["modification_time"], action["path"]))
    keys = table.metadata().partition_columns
    return (
        [_located(folder, action["path"]) for action in actions],
        [{key: action[f"partition.{key}"] for key in keys} for action in actions],
        pa.schema(table.schema().to_arrow()),
    )


def _located(folder: str, path: str) -> str:
    """A shallow clone's log holds absolute paths."""
    path = re.sub(r"^file:(//[^/]*)?", "", unquote(path))
    return checked_name(path) if is_url(path) else os.path.join(folder, path)


def _refuse_what_changes_the_files(table: Any, folder: str) -> None:
    """With these features, a live file's rows or column names are not the table's."""
    features = set(table.protocol().reader_features or ())
    unread = sorted(features - _HARMLESS)
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        unread.append("column mapping")
    if "deletionVectors" in features and pa.table(table.deletion_vectors()).num_rows:
        unread.append("deletion vectors")
    if unread:
        raise Error(f"{folder} is a Delta table that uses {', '.join(unread)}. Export its rows as Parquet.")
