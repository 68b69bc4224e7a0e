"""What goes to stderr: the summary of a run, and progress on a terminal."""

import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

PROGRESS_DELAY = 0.5
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

summary: list[str] = []
quiet = False
_bar_is_up = False


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def note(text: str, first: bool = False) -> None:
    """Add a line to the summary, once."""
    if text not in summary:
        summary.insert(0 if first else len(summary), text)


@contextmanager
def unnoted() -> Iterator[None]:
    """Keep what happens to our own temporary files out of the summary."""
    length = len(summary)
    yield
    del summary[length:]


def tell(*lines: str) -> None:
    sys.stderr.writelines(printable(line) + "\n" for line in lines)
    sys.stderr.flush()


def progress(steps: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    """Yield the steps, with a bar once they have taken a while. Only the outermost loop gets one."""
    global _bar_is_up
    if quiet or _bar_is_up or total == 1 or not sys.stderr.isatty():
        yield from steps
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)
    task = bar.add_task(label, total=total)
    started, _bar_is_up = time.monotonic(), True
    try:
        for step in steps:
            yield step
            bar.advance(task)
            if time.monotonic() - started > PROGRESS_DELAY:
                bar.start()
    finally:
        _bar_is_up = False
        if bar.live.is_started:
            bar.stop()
