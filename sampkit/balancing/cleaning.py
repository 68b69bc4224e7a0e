"""Dropping rows that lie among another class, once the classes have their new sizes."""

from dataclasses import replace

import numpy as np

from sampkit.balancing.balance_design import BalanceDesign
from sampkit.balancing.smote.feature_roles import HeldColumns
from sampkit.balancing.smote.neighbours import Points, Search
from sampkit.balancing.smote.synthesis import Synthesis
from sampkit.core.arrays import Array
from sampkit.core.assignments import Stored
from sampkit.core.errors import Error, counted
from sampkit.core.labels import Labels
from sampkit.core.log import note
from sampkit.core.plans import Selection, chosen_rows

_ENN_NEIGHBOURS = 3


def cleaned(
    design: BalanceDesign, columns: HeldColumns, classes: Labels, selection: Selection, synthesis: Synthesis | None
) -> tuple[Selection, Synthesis | None, Array]:
    """What is left of the input's rows and of the new ones, and the class sizes. All rows are held."""
    own = chosen_rows(selection.copies, 0, classes.rows)
    batches, sources = zip((columns.points(own), own), *(synthesis.points() if synthesis else ()))
    points = Points(np.vstack([each.numbers for each in batches]), np.vstack([each.categories for each in batches]))
    codes = classes.codes[np.concatenate(sources)]
    is_astray = _in_tomek_link if design.clean == "tomek" else _has_a_stranger_near
    kept = ~is_astray(points.searched(not design.no_scale), codes) | (codes == np.argmin(classes.sizes))
    sizes = np.bincount(codes[kept], minlength=len(classes))
    if not sizes.all():
        raise Error(f"`clean` would drop every row of {classes.listed(sizes == 0)}. Leave it out, or see `features`.")
    note(f"cleaning dropped {counted(int((~kept).sum()), 'row')}")
    copies = Stored(np.bincount(own[kept[: len(own)]], minlength=classes.rows))
    return Selection(copies), replace(synthesis, kept=kept[len(own) :]) if synthesis else None, sizes


def _in_tomek_link(search: Search, codes: Array) -> Array:
    """Two rows of different classes, each of which is the other's nearest. One is not of the largest class."""
    rows = np.flatnonzero(codes != np.bincount(codes).argmax())
    nearest = search.nearest(1, rows)[:, 0]
    is_across = codes[nearest] != codes[rows]
    rows, nearest = rows[is_across], nearest[is_across]
    is_mutual, is_linked = search.nearest(1, nearest)[:, 0] == rows, np.zeros(len(codes), np.bool_)
    is_linked[rows[is_mutual]] = is_linked[nearest[is_mutual]] = True
    return is_linked


def _has_a_stranger_near(search: Search, codes: Array) -> Array:
    """Edited nearest neighbours."""
    neighbours = search.nearest(min(_ENN_NEIGHBOURS, len(codes) - 1), np.arange(len(codes)))
    return np.asarray((codes[neighbours] != codes[:, None]).any(axis=1))
