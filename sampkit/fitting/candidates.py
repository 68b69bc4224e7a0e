"""What is tried on each resample: several models, each with every setting of a grid."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any

from sampkit.core import settings as read
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.frozen import frozen
from sampkit.core.settings import Names, Settings, setting
from sampkit.designs.cv.train_sizes import Size, read_sizes

MAX_CANDIDATES = 1000
MAX_RUNS = 10_000  # The limit applies only where there are several candidates.
Grid = Mapping[str, Sequence[Any]]


def _grid(value: Any, keyword: str) -> Grid:
    """From a dict of lists, or from texts such as leaves=4,31."""
    if isinstance(value, Mapping):
        axes = [(name, read.several(lambda each, _: each)(values, keyword)) for name, values in value.items()]
    else:
        pairs = (text.partition("=") for text in read.several(read.text)(value, keyword))
        axes = [(name.strip(), tuple(map(str.strip, values.split(",")))) for name, _, values in pairs]
    for name, values in axes:
        if not re.fullmatch(r"[^\W\d][\w.-]*", str(name)) or not values or "" in map(str, values):
            raise Error(f"`{keyword}`: {quoted(name)} needs a plain name and its values. Write it like leaves=4,31.")
        if len(set(map(str, values))) < len(values):
            raise Error(f"`{keyword}`: {quoted(name)} has a value twice. Give each once.")
    if twice := [name for name, count in Counter(name for name, _ in axes).items() if count > 1]:
        raise Error(f"`{keyword}` names {listed(twice)} twice. Give all of its values at once, as in leaves=4,31.")
    return dict(axes)


@frozen
class Candidate:
    model: int  # A model is known by its place among the programs or functions.
    values: Mapping[str, Any]
    name: str = ""  # It goes into the names of all of its columns.

    @property
    def suffix(self) -> str:
        return "".join(f"_{name}={value}" for name, value in self.values.items())


class Trials(Settings):
    grid: Grid | None = setting(_grid)
    hide: Names = setting(read.columns, ())
    with_train: bool = setting(read.switch, False)
    train_sizes: tuple[Size, ...] = setting(read_sizes, ())

    def candidates(self, used: Sequence[Collection[str]]) -> list[Candidate]:
        """`used` has the names that each model takes. A model runs once for each setting of those."""
        grids = [{name: values for name, values in (self.grid or {}).items() if name in names} for names in used]
        count = sum(math.prod(map(len, grid.values())) for grid in grids)
        if count > MAX_CANDIDATES:
            raise Error(f"`grid` has {count:,} settings, and the limit is {MAX_CANDIDATES:,}. Try fewer values.")
        return [
            Candidate(model, dict(zip(grid, values)))
            for model, grid in enumerate(grids)
            for values in product(*grid.values())
        ]


def check_runs(candidates: Sequence[Candidate], resamples: int) -> None:
    if len(candidates) > 1 and len(candidates) * resamples > MAX_RUNS:
        raise Error(
            f"{len(candidates):,} models or settings on {resamples:,} resamples are {len(candidates) * resamples:,} "
            f"runs, and the limit is {MAX_RUNS:,}. Use a smaller `grid`, or fewer resamples."
        )


def column_names(candidates: Sequence[Candidate], columns: Sequence[Sequence[str]]) -> list[str]:
    """For the columns of all candidates, side by side. Unnamed models that give the same column are numbered."""
    givers = Counter(name for name, _ in {(name, each.model) for each, own in zip(candidates, columns) for name in own})
    names = [
        name + (f"_{each.name or each.model + 1}" if each.name or givers[name] > 1 else "") + each.suffix
        for each, own in zip(candidates, columns)
        for name in own
    ]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise Error(f"two models' predictions would both be called {listed(twice)}. Give them other names.")
    return names
