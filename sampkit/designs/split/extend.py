"""Growing an earlier split: known keys keep their part, and new rows fill the quotas."""

from typing import ClassVar

import numpy as np

from sampkit.core import settings as read
from sampkit.core.arrays import Array
from sampkit.core.assignments import Assignment, Lookup, Stored
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.labels import Labels
from sampkit.core.log import note
from sampkit.core.settings import required
from sampkit.designs.groups import UNPLACED, place_groups
from sampkit.designs.population import Population
from sampkit.designs.roles import STRATA, Roles
from sampkit.designs.split.split_design import SplitDesign, part_counts


class Extension(SplitDesign):
    """Parts and their shares are the earlier split's, unless sizes are given."""

    extend: str = required(read.path, "the earlier split")

    uses: ClassVar = (*STRATA, "group", "key")

    def check_roles(self, roles: Roles) -> None:
        if not roles.key:
            raise Error("`extend` needs `key=...`, the column by which earlier rows are recognised.")

    def part_names(self, population: Population) -> list[str]:
        return list(self._shares(population))

    def _shares(self, population: Population) -> dict[str, float]:
        earlier, rows = population.earlier, population.rows
        assert earlier
        given = {name: size for name, size in self.held_out().items() if self.given(name)}
        counts = {name: earlier.sizes[name] / sum(earlier.sizes.values()) * rows for name in ("valid", "test")}
        counts.update(zip(given, part_counts(given, rows)[1:]))
        shares = {name: count / rows for name, count in counts.items() if count}
        if not 0 < sum(shares.values()) < 1:
            raise Error(f"`extend`: {earlier.name} and these sizes leave train or test empty. Give `test=...`.")
        return {"train": 1 - sum(shares.values()), **shares}

    def assign(self, population: Population, draws: Draws) -> Assignment:
        earlier, groups, shares = population.earlier, population.groups, self._shares(population)
        assert earlier
        keys, is_known = earlier.keys, earlier.part_of_key != UNPLACED
        codes = np.array([list(shares).index(name) if name in shares else UNPLACED for name in earlier.sizes], np.int8)
        fixed = np.where(is_known, codes[earlier.part_of_key], UNPLACED)
        if groups:
            fixed = common_part(groups, fixed[keys.codes], "the earlier split has these `group` values in two parts")
        if earlier.part_of_group is not None:
            has_returned = (fixed == UNPLACED) & (earlier.part_of_group != UNPLACED)
            fixed = np.where(has_returned, codes[earlier.part_of_group], fixed)
        units = groups or keys
        part = place_groups(units, population.strata, list(shares.values()), draws / "extend", fixed)
        if groups:
            common_part(keys, part[groups.codes].astype(np.int8), "these `key` values lie in groups of different parts")
        known = int(keys.sizes[is_known].sum())
        note(f"{counted(known, 'row')} kept their part, and {counted(population.rows - known, 'row')} are new")
        return Lookup(Stored(units.codes), part)


def common_part(units: Labels, part: Array, problem: str) -> Array:
    """The part of each unit, taken from those of its rows that have one."""
    known = part != UNPLACED
    common = np.full(len(units), UNPLACED, np.int8)
    common[units.codes[known]] = part[known]
    torn = np.bincount(units.codes[known & (common[units.codes] != part)], minlength=len(units)) > 0
    if torn.any():
        raise Error(f"`extend`: {problem}: {units.listed(torn)}. Name what the earlier split kept whole.")
    return common
