"""What the library asks of the program around it. By default nothing happens; the command line supplies its own."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Host:
    command_line = ""  # as it was typed, for a report to show

    def progress(self, steps: Iterable[T], label: str, total: int) -> Iterator[T]:
        """Yield the steps of a loop that may be long."""
        return iter(steps)

    def uninterrupted(self) -> AbstractContextManager[None]:
        """Surrounds a step that must not be cut in half, such as renaming a set of outputs."""
        return nullcontext()


_SILENT = Host()
HOST = ContextVar("host", default=_SILENT)


def progress(steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    return HOST.get().progress(steps, label, total)


def uninterrupted() -> AbstractContextManager[None]:
    return HOST.get().uninterrupted()
