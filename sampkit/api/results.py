"""What `split` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic

from sampkit.api.keywords import Rows
from sampkit.core.errors import counted
from sampkit.core.forks import refuse_forked_child
from sampkit.core.plans import Plan, chosen_rows
from sampkit.output.to_frames import FrameBuilder


@dataclass(frozen=True, eq=False, repr=False)
class Split(Generic[Rows]):
    """The parts of a split. It unpacks as train, then valid if there is one, then test.

    >>> import sampkit
    >>> parts = sampkit.split("data.csv", valid=0.1)
    >>> parts
    Split(train: 700 rows, valid: 100 rows, test: 200 rows)
    >>> train, valid, test = parts
    """

    train: Rows
    valid: Rows | None
    test: Rows
    _builder: FrameBuilder
    _plan: Plan

    def __iter__(self) -> Iterator[Rows]:
        return (getattr(self, name) for name in self._plan.parts)

    def table(self) -> Rows:
        """All rows with the column `part`, as the command prints them.

        >>> import sampkit
        >>> sampkit.split("data.csv").table().columns[-1]
        'part'
        """
        refuse_forked_child()
        rows: Rows = self._builder.table(self._plan)
        return rows

    def __repr__(self) -> str:
        rows, parts = self._builder.dataset.rows, self._plan.rounds[0].resamples[0]
        sizes = (f"{name}: {counted(len(chosen_rows(copies, 0, rows)), 'row')}" for name, copies in parts.items())
        return f"Split({', '.join(sizes)})"
