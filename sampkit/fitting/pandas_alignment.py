"""Which row each value of a pandas result is for. Its index says so, since pandas reorders rows freely."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sampkit.core.errors import Error
from sampkit.io.formats.frames.vectors import is_pandas


def _is_shuffle(index: Any, original: Any) -> bool:
    is_alike = len(index) == len(original) and index.nlevels == original.nlevels
    return bool(is_alike and not index.equals(original) and index.isin(original).all())


def was_reordered(valid: Any, given: Any) -> bool:
    """Whether the index, or a column, now has its values in another order."""
    import pandas as pd

    for name in valid.columns.intersection(given.columns) if given.columns.is_unique else ():
        if not valid[name].array.equals(given[name].array) and len(valid) == len(given):
            now, then = (pd.util.hash_array(rows[name].astype(str).to_numpy(object)) for rows in (valid, given))
            if not np.array_equal(now, then) and np.array_equal(np.sort(now), np.sort(then)):
                return True
    return _is_shuffle(valid.index, given.index)


def _labels_for(index: Any, valid: Any) -> Any:
    """What valid has for each row of the kind that a result's index holds: some of its columns, or its own index."""
    names = list(index.names)
    if names != list(valid.index.names) and set(names) <= set(valid.columns):
        return valid.set_index(names).index
    if names == [None] and not _is_fresh(index) and not index.isin(valid.index).all():
        columns = (valid.set_index(name).index for name in valid.columns if valid[name].dtypes == index.dtype)
        return next((column for column in columns if _is_shuffle(index, column)), valid.index)
    return valid.index


def _is_fresh(index: Any) -> bool:
    """As pandas numbers a new Series."""
    return index.names == [None] and np.array_equal(index, np.arange(len(index)))


def in_order_of(valid: Any, returned: Any, was_sorted: bool) -> Any:
    """A pandas result whose index holds valid's labels, or one of its columns, is put back in valid's order."""
    if isinstance(returned, Mapping):
        return {name: in_order_of(valid, values, was_sorted) for name, values in returned.items()}
    if was_sorted and (not is_pandas(returned) or _is_fresh(returned.index)):
        raise Error("`fit` sorted valid in place, so its result could be in either order. Sort a copy.")
    if not is_pandas(returned):
        return returned
    ours = _labels_for(returned.index, valid)
    if (keys := returned.index.nlevels - ours.nlevels) > 0:  # A groupby puts its own keys in front.
        returned = returned.droplevel(list(range(keys)))
    theirs = returned.index
    if not _is_shuffle(theirs, ours):
        return returned
    if _is_fresh(theirs):
        raise Error(
            "`fit` returned the index 0, 1, 2..., which could be valid's own labels in another order. Return an array "
            "in the order of valid, or keep its index."
        )
    if not ours.is_unique or not theirs.is_unique:
        raise Error(
            "`fit` returned its rows in another order, and their index does not tell them apart. Keep their order."
        )
    return returned.loc[ours]
