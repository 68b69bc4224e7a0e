"""The one error handler: every way in which a command can end, as an exit status and a few lines on stderr."""

import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import typer

from sampkit.core import notes
from sampkit.core.errors import Error, Unmet


class _Stopped(BaseException):
    """A signal asked us to stop; its number is the argument."""


def _prepare_process() -> None:
    import numpy as np

    # Importing Polars installs a Ctrl-C handler that interrupts our clean-up, so ours goes in afterwards.
    import polars  # noqa: F401

    from sampkit.io.commit import STOP_SIGNALS

    def stop(number: int, frame: object) -> None:
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        raise _Stopped(number)

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, stop)
    with suppress(ValueError, OSError):  # each compressed input keeps a temporary file open
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # Once it has freed a buffer this large, glibc reuses smaller ones; else each block would fault in new pages.
    np.empty(24 << 20, np.uint8)


@contextmanager
def handled() -> Iterator[None]:
    _prepare_process()
    notes.summary.clear()
    status, lines = 0, list[str]()
    try:
        yield
    except Unmet as unmet:
        status, lines = 1, [f"failed: {failure}" for failure in unmet.args]
    except Error as error:
        status, lines = 2, [f"error: {error.args[0]}", *error.args[1:]]
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except OSError as error:
        place = error.filename or "a read or write failed"
        status, lines = 2, [f"error: {place}: {error.strerror or error}. Check the path and its permissions."]
    except MemoryError:
        status, lines = 2, ["error: out of memory. Ask for fewer rows or resamples, or work shard by shard."]
    except _Stopped as stopped:
        status = 128 + stopped.args[0]
    except Exception:
        sys.excepthook(*sys.exc_info())  # our bug: keep the trace, but never exit 1, which means a failed gate
        status = 2
    summary = [] if notes.quiet or status > 1 else notes.summary
    with suppress(OSError):
        notes.tell(*summary[:1], *(f"  {line}" for line in summary[1:]), *lines)
    raise typer.Exit(status)
