"""One type for the columns of two shards."""

import pyarrow as pa

from sampkit.core.arrow import without_views


def common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    """None if there is none. A value that does not fit it, such as a huge integer among floats, stops its cast."""
    types = pa.types
    if types.is_dictionary(one) and types.is_dictionary(other):
        values = common_type(one.value_type, other.value_type)
        # Wide codes even if both have narrow ones: the two dictionaries may hold different values.
        return None if values is None else pa.dictionary(pa.int32(), values, one.ordered and other.ordered)
    if one == other or types.is_null(other):
        return one
    if types.is_null(one):
        return other
    one, other = (without_views(each.value_type if types.is_dictionary(each) else each) for each in (one, other))
    if any(map(types.is_decimal, (one, other))) and any(map(types.is_floating, (one, other))):
        return None
    try:
        return pa.unify_schemas([pa.schema([("", each)]) for each in (one, other)], promote_options="permissive").types[
            0
        ]
    except pa.ArrowException:
        return None
