"""The one error handler: every way in which a command can end, as an exit status and a few lines on stderr."""

import resource
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress

from sampkit.cli.signals import Stopped, stop_on_signals
from sampkit.cli.terminal import Terminal, tell
from sampkit.core.errors import Error


class Finished(BaseException):
    """A command ran to its end; the status is the argument. Only this way can the status be 1."""


def _prepare_process() -> None:
    import numpy as np

    # Importing Polars installs a Ctrl-C handler that interrupts our clean-up, so ours goes in afterwards.
    import polars  # noqa: F401

    stop_on_signals()
    with suppress(ValueError, OSError):  # A pass writes to many files at once.
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # Once it has freed a buffer this large, glibc reuses smaller ones; else each block would fault in new pages.
    np.empty(24 << 20, np.uint8)


def exit_status(work: Callable[[], Sequence[str]], terminal: Terminal) -> int:
    """`work` returns the rules and checks that failed."""
    status, lines = 2, list[str]()
    try:
        _prepare_process()
        with terminal.listening():
            failures = work()
        status, lines = 1 if failures else 0, [*terminal.summary(), *(f"failed: {failure}" for failure in failures)]
    except Error as error:
        lines = [f"error: {terminal.spelt(error.args[0])}", *error.args[1:]]
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except MemoryError:
        lines = ["error: out of memory. Ask for fewer rows or resamples, or work shard by shard."]
    except Stopped as stopped:
        status = 128 + stopped.args[0]
    tell(lines)
    return status
