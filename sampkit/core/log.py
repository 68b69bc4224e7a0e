"""What a run says about itself. It goes to the `sampkit` logger, at level INFO."""

import logging
import re

from sampkit.core.host import HOST

LOGGER = logging.getLogger("sampkit")
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def is_listened_to() -> bool:
    """If not, a note that takes work can be left out."""
    return LOGGER.isEnabledFor(logging.INFO)


def note(text: str) -> None:
    LOGGER.info("%s", printable(text))


def warn(text: str) -> None:
    """Tell of a guess or a loss. It is a note that Python's users see too, as a `DataWarning`."""
    note(text)
    HOST.get().warn(printable(text))


def headline(text: str) -> None:
    """The one line that sums up a run. The command line shows it above the notes."""
    LOGGER.info("%s", printable(text), extra={"headline": True})
