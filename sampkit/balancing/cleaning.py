"""Dropping rows that lie among another class, once the classes have their new sizes."""

from dataclasses import replace

import numpy as np

from sampkit.balancing.balance_design import BalanceDesign
from sampkit.balancing.smote.feature_roles import HeldColumns
from sampkit.balancing.smote.neighbours import Points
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
    kept = ~is_astray(points, codes, not design.no_scale) | (codes == np.argmin(classes.sizes))
    sizes = np.bincount(codes[kept], minlength=len(classes))
    if not sizes.all():
        raise Error(f"`clean` would drop every row of {classes.listed(sizes == 0)}. Leave it out, or see `features`.")
    note(f"cleaning dropped {counted(int((~kept).sum()), 'row')}")
    copies = Stored(np.bincount(own[kept[: len(own)]], minlength=classes.rows))
    return Selection(copies), replace(synthesis, kept=kept[len(own) :]) if synthesis else None, sizes


def _in_tomek_link(points: Points, codes: Array, scale: bool) -> Array:
    """Two rows of different classes, each of which is the other's nearest."""
    nearest = points.nearest(1, scale)[:, 0]
    return np.asarray((nearest[nearest] == np.arange(len(codes))) & (codes[nearest] != codes))


def _has_a_stranger_near(points: Points, codes: Array, scale: bool) -> Array:
    """Edited nearest neighbours."""
    neighbours = points.nearest(min(_ENN_NEIGHBOURS, len(codes) - 1), scale)
    return np.asarray((codes[neighbours] != codes[:, None]).any(axis=1))
