"""Going over every row's values without holding them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from functools import partial
from typing import Any, Protocol, Self, TypeVar

from sampkit.core.arrays import spans
from sampkit.core.executor import Executor
from sampkit.core.frozen import frozen

R = TypeVar("R")


class ByRow(Protocol):
    def for_block(self, start: int, stop: int) -> Any:
        """The same for these rows, without what only other rows need."""


def cut_for(executor: Executor, values: ByRow | None, start: int, stop: int) -> Any:
    """Threads share the whole; a worker is sent only its part."""
    return values if values is None or executor.is_local else values.for_block(start, stop)


@frozen
class Passes:
    stretches: Sequence[tuple[int, int]]  # Together the stretches cover all rows.
    executor: Executor = field(default_factory=Executor)

    @classmethod
    def over(cls, rows: int) -> Self:
        return cls(list(spans(rows, 1 << 20)))

    @property
    def rows(self) -> int:
        return self.stretches[-1][1]

    def map(self, work: Callable[..., R], *values: ByRow | None) -> Iterator[R]:
        """`work(start, stop, *values)` for each stretch, in order."""
        tasks = (
            (start, stop, *(cut_for(self.executor, each, start, stop) for each in values))
            for start, stop in self.stretches
        )
        return self.executor.map(partial(_unpacked, work), tasks)


def _unpacked(work: Callable[..., R], arguments: tuple[Any, ...]) -> R:
    return work(*arguments)
