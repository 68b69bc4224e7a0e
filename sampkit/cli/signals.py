"""Ctrl-C and its kin."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Stopped(BaseException):
    """A signal asked us to stop; its number is the argument."""


def stop_on_signals() -> None:
    """The first signal raises `Stopped`, and later ones do not disturb the clean-up."""

    def stop(number: int, frame: object) -> None:
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        raise Stopped(number)

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # A signal that nohup ignores must stay ignored.
            signal.signal(number, stop)


@contextmanager
def held_back() -> Iterator[None]:
    """Hold back the signals until a step that must not be cut in half is done."""
    held: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: held.append(number)) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
