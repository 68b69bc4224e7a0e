"""How much less sure a distribution is for coming in groups, after Rao and Scott."""

import numpy as np

from sampkit.core.arrays import Array
from sampkit.metrics.drift import NO_POSITION, Distribution


def design_effect(rows: Distribution, counts: Array, groups: Array) -> float:
    """The largest among the shares that the figures read: of each label, or below each decile."""
    groups, bins = np.unique(groups, return_inverse=True)[1], rows.reference.bins(rows.positions)
    sizes = np.bincount(groups, counts)
    if_alike = float((sizes**2).sum() / sizes.sum())  # It is the effect if a group's rows are copies.
    if len(sizes) < 2:
        return if_alike
    cells: list[tuple[Array, Array]] = [(bins, counts)]
    if rows.reference.is_numeric:
        cells += [(0 * bins, counts * (bins <= last) * (rows.positions != NO_POSITION)) for last in np.unique(bins)]
    return float(np.clip(max(_largest_effect(*each, groups, sizes) for each in cells), 1, if_alike))


def _largest_effect(cells: Array, counts: Array, groups: Array, sizes: Array) -> float:
    pairs, pair = np.unique(cells.astype(np.int64) * len(sizes) + groups, return_inverse=True)
    (cell, group), inside = np.divmod(pairs, len(sizes)), np.bincount(pair, counts)
    shares = np.bincount(cell, inside) / sizes.sum()
    squares = np.bincount(cell, inside * (inside - 2 * shares[cell] * sizes[group])) + shares**2 * (sizes**2).sum()
    binomial = sizes.sum() * shares * (1 - shares) * (len(sizes) - 1) / len(sizes)
    return float(np.max(squares / binomial.clip(1e-9), initial=1, where=binomial > 1e-9))
