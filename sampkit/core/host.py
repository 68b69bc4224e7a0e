"""What the library asks of the program around it. The command line supplies its own."""

import inspect
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from types import FrameType
from typing import TypeVar

from sampkit.core.errors import DataWarning, unescaped

T = TypeVar("T")


class Host:
    command_line = ""  # A report shows the command as it was typed.

    def progress(self, steps: Iterable[T], label: str, total: int) -> Iterator[T]:
        """Yield the steps of a loop that may be long."""
        return iter(steps)

    def spelt(self, message: str) -> str:
        """With the keywords that it names as the user would write them."""
        return unescaped(message)

    def warn(self, text: str) -> None:
        """Raise a Python warning, which points at the line that called sampkit."""
        frames = traceback.walk_stack(inspect.currentframe())
        depth = next(depth for depth, (frame, _) in enumerate(frames) if not _is_ours(frame))
        warnings.warn(self.spelt(text), DataWarning, stacklevel=depth + 1)

    def uninterrupted(self) -> AbstractContextManager[None]:
        """Surrounds a step that must not be cut in half, such as renaming a set of outputs."""
        return nullcontext()


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("sampkit.")


_SILENT = Host()
HOST = ContextVar("host", default=_SILENT)


def progress(steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    return HOST.get().progress(steps, label, total)


def uninterrupted() -> AbstractContextManager[None]:
    return HOST.get().uninterrupted()
