"""What goes to stderr: the summary of a run, its errors in the command line's words, and progress on a terminal."""

import logging
import re
import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TypeVar

from sampkit.cli.commands import COMMANDS
from sampkit.cli.flags import Flag
from sampkit.cli.signals import held_back
from sampkit.core.errors import KEYWORD, unescaped
from sampkit.core.host import HOST, Host
from sampkit.core.log import LOGGER, printable

T = TypeVar("T")

_PROGRESS_DELAY = 0.5
_QUOTES = ('"', "'")


def tell(lines: Iterable[str]) -> None:
    with suppress(OSError):  # The status must come through even if stderr cannot be written.
        sys.stderr.writelines(printable(line) + "\n" for line in lines)
        sys.stderr.flush()


class Terminal(logging.Handler, Host):
    def __init__(self, flags: Mapping[str, Flag], quiet: bool) -> None:
        super().__init__()
        others = {keyword: flag for command in COMMANDS.values() for keyword, flag in command.flags().items()}
        self._flags, self.quiet = {**others, **flags}, quiet
        self._headline, self._notes = "", dict[str, None]()
        self._bar_is_up = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Be the library's host, and keep what it logs."""
        token, level = HOST.set(self), LOGGER.level
        LOGGER.addHandler(self)
        LOGGER.setLevel(logging.INFO)
        try:
            yield
        finally:
            LOGGER.setLevel(level)
            LOGGER.removeHandler(self)
            HOST.reset(token)

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "headline", False):
            self._headline = record.getMessage()
        else:
            self._notes[self.spelt(record.getMessage())] = None

    def summary(self) -> list[str]:
        return [] if self.quiet else [self._headline, *(f"  {note}" for note in self._notes)]

    def spelt(self, message: str) -> str:
        """With flags for its keywords: `method='up'` becomes --method up."""
        return unescaped(KEYWORD.sub(self._as_flag, message))

    def _as_flag(self, match: re.Match[str]) -> str:
        flag, value = self._flags.get(match["name"]), match["value"]
        if not flag:
            return match[0]
        if value in (None, "True"):
            return flag.names[0]
        if value == "...":
            return f"{flag.names[0]} {flag.metavar or ''}".rstrip()
        return f"{flag.names[0]} {shlex.quote(value[1:-1]) if value.startswith(_QUOTES) else value}"

    def warn(self, text: str) -> None:
        """The summary shows it already, since it was logged."""

    def uninterrupted(self) -> AbstractContextManager[None]:
        return held_back()

    def progress(self, steps: Iterable[T], label: str, total: int) -> Iterator[T]:
        """A bar appears once the steps have taken a while. Only the outermost loop gets one."""
        if self.quiet or self._bar_is_up or total == 1 or not sys.stderr.isatty():
            yield from steps
            return
        from rich.console import Console
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)
        task = bar.add_task(label, total=total)
        started, self._bar_is_up = time.monotonic(), True
        try:
            for step in steps:
                yield step
                bar.advance(task)
                if time.monotonic() - started > _PROGRESS_DELAY:
                    bar.start()
        finally:
            self._bar_is_up = False
            if bar.live.is_started:
                bar.stop()
