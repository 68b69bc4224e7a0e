"""Growing an earlier split: known keys keep their part, and new rows fill the quotas."""

from collections.abc import Sequence

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.labels import Labels
from sampkit.core.notes import note
from sampkit.core.plans import PerRow
from sampkit.designs.groups import UNPLACED, place_groups
from sampkit.designs.population import Population


def common_part(units: Labels, part: Array, problem: str) -> Array:
    """The part of each unit, taken from those of its rows that have one."""
    known = part != UNPLACED
    common = np.full(len(units), UNPLACED, np.int8)
    common[units.codes[known]] = part[known]
    torn = np.bincount(units.codes[known & (common[units.codes] != part)], minlength=len(units)) > 0
    if torn.any():
        raise Error(f"--extend: {problem}: {units.listed(torn)}. Name what the earlier split kept whole.")
    return common


def extend_split(
    population: Population, keys: Labels, old_part: Array, shares: Sequence[float], draws: Draws
) -> PerRow:
    """`old_part` has each key's earlier part, or UNPLACED."""
    units, fixed = keys, old_part
    if groups := population.groups:
        units = groups
        fixed = common_part(groups, old_part[keys.codes], "the earlier split has these --group values in two parts")
    part = place_groups(units, population.strata, shares, draws / "extend", fixed)
    if groups:
        common_part(keys, part[groups.codes].astype(np.int8), "these --key values lie in groups of different parts")
    known = int(keys.sizes[old_part != UNPLACED].sum())
    note(f"{counted(known, 'row')} kept their part, and {counted(population.rows - known, 'row')} are new")
    return lambda start, stop: part[units.codes[start:stop]]
