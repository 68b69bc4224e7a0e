"""Keeping what a file says about itself true, as shards are joined, rows chosen and columns added."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

UNNAMED_INDEX = "__index_level_0__"  # The name comes from pandas.
_FROM_A_RANGE = b"sampkit:range"
_PANDAS, _SPARK, _GEO = b"pandas", b"org.apache.spark.sql.parquet.row.metadata", b"geo"
_OTHER_SCHEMAS = (b"parquet.avro.schema", b"avro.schema", b"iceberg.schema", b"thrift.descriptor")
_SPARK_TYPES = {"string": "string", "large_string": "string", "int64": "long", "double": "double", "bool": "boolean"}

RangeIndexes = dict[str, tuple[int, int]]  # These columns are stored as a start and a step.


def _read(schema: pa.Schema, key: bytes) -> Any:
    try:
        return json.loads((schema.metadata or {})[key])
    except (KeyError, ValueError):
        return None


def _with(schema: pa.Schema, changes: dict[bytes, Any]) -> pa.Schema:
    """A value of None removes its key."""
    metadata = dict(schema.metadata or {})
    for key, value in changes.items():
        if value is None:
            metadata.pop(key, None)
        elif value != _read(schema, key):
            metadata[key] = json.dumps(value)
    return schema.with_metadata(metadata) if metadata else schema.remove_metadata()


def with_ranges(schema: pa.Schema, rows: int) -> tuple[pa.Schema, RangeIndexes]:
    """pandas stores an index of consecutive ids as a start and a step. As a column, the ids stay with their rows."""
    about, ranges = _read(schema, _PANDAS), {}
    for place, index in enumerate(about["index_columns"] if about else []):
        if not isinstance(index, dict) or len(range(index["start"], index["stop"], index["step"])) != rows:
            continue
        is_named = isinstance(index["name"], str) and index["name"] not in schema.names
        if is_named or (index["start"], index["step"]) != (0, 1):
            name = index["name"] if is_named else UNNAMED_INDEX
            ranges[name], about["index_columns"][place] = (index["start"], index["step"]), name
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            about["columns"].append({"name": index["name"], "field_name": name, **types})
            schema = schema.append(pa.field(name, pa.int64(), metadata=None if is_named else {_FROM_A_RANGE: b""}))
    return _with(schema, {_PANDAS: about}) if ranges else schema, ranges


def is_for_pandas_only(field: pa.Field) -> bool:
    """An unnamed range of labels, which text has no place for."""
    return _FROM_A_RANGE in (field.metadata or {})


def of_shards(merged: pa.Schema, shards: Sequence[pa.Schema]) -> pa.Schema:
    """The merged columns, with what holds for all the shards."""
    first = shards[0]
    if merged.equals(first) and len(shards) == 1:
        return first
    agreed = {
        key: value
        for key, value in (first.metadata or {}).items()
        if all((shard.metadata or {}).get(key) == value for shard in shards)
    }
    merged = _with(merged.with_metadata(agreed), {_PANDAS: _pandas_of(merged, shards), _GEO: _geo_of(shards)})
    if list(merged)[: len(first)] != list(first):
        return _with(merged, dict.fromkeys([_SPARK, *_OTHER_SCHEMAS]))
    return with_added(merged, len(first))


def _pandas_of(merged: pa.Schema, shards: Sequence[pa.Schema]) -> Any:
    """Each column is described as in a shard that has its merged type."""
    if not (about := _read(shards[0], _PANDAS)):
        return None
    about["index_columns"] = [name for name in about["index_columns"] if name in merged.names]
    types, described = dict(zip(merged.names, merged.types)), dict[str, Any]()
    for shard in shards:
        own = dict(zip(shard.names, shard.types))
        for column in (_read(shard, _PANDAS) or {}).get("columns", []):
            name = column.get("field_name")
            if name in types and own.get(name) == types[name]:
                described.setdefault(name, column)
        if len(described) == len(about["columns"]):
            break
    about["columns"] = [
        described.get(column.get("field_name"), {**column, "numpy_type": "object"})
        for column in about["columns"]
        if column.get("field_name") in types
    ]
    return about


def _geo_of(shards: Sequence[pa.Schema]) -> Any:
    """GeoParquet's record, with a box around all the shards."""
    records = [_read(shard, _GEO) for shard in shards]
    if not all(records):
        return None
    for name, column in records[0]["columns"].items():
        same = [record["columns"].get(name, {}) for record in records]
        boxes, kinds = [each.get("bbox", []) for each in same], [each.get("geometry_types", []) for each in same]
        column["geometry_types"] = sorted({kind for some in kinds for kind in some}) if all(kinds) else []
        if all(len(box) == 4 and box[0] <= box[2] for box in boxes):
            west, south, east, north = zip(*boxes)
            column["bbox"] = [min(west), min(south), max(east), max(north)]
        else:
            column.pop("bbox", None)
    return records[0]


def coordinate_systems(schema: pa.Schema) -> dict[str, Any]:
    return {name: column.get("crs") for name, column in (_read(schema, _GEO) or {}).get("columns", {}).items()}


def with_added(schema: pa.Schema, first_added: int) -> pa.Schema:
    """The metadata of a schema that has had columns appended."""
    added = list(schema)[first_added:]
    if not added or not schema.metadata:
        return schema
    about, spark = _read(schema, _PANDAS), _read(schema, _SPARK)
    levels = about.get("column_indexes", []) if about else []
    if len(levels) > 1 or any(level["pandas_type"] != "unicode" for level in levels):
        about["column_indexes"] = []  # The new names are not numbers or tuples, so all become text.
    kinds = [_SPARK_TYPES.get(str(field.type)) for field in added]
    if spark and all(kinds):
        spark["fields"] += [
            {"name": field.name, "type": kind, "nullable": True, "metadata": {}} for field, kind in zip(added, kinds)
        ]
    return _with(schema, {_PANDAS: about, _SPARK: spark if all(kinds) else None, **dict.fromkeys(_OTHER_SCHEMAS)})
