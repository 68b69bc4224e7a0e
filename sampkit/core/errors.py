"""What can go wrong, and the words for it.

A message names an option as Python spells it, between backticks: `strata`, `replace=True`, `method='up'`, or
`time=...` where the user chooses the value. The command line turns these into flags.
"""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

MISSING_LABEL = "(missing)"
KEYWORD = re.compile(r"(?<!\\)`(?P<name>[a-z_]+)(?:=(?P<value>[^`]*))?`")


class Error(ValueError):
    """Bad usage, bad input or a failed write. The message names the place and the remedy.

    Further arguments are lines to show under it, such as what a failed program printed.
    """

    def __str__(self) -> str:
        return unescaped("\n".join(self.args))


class Unavailable(Error):
    """Bytes cannot be had or stored, whatever they hold."""


class NoRows(Error):
    """A table has only its header."""


class DataWarning(UserWarning):
    """sampkit guessed how to read the data, or left some of it out.

    >>> import warnings, sampkit
    >>> with warnings.catch_warnings(action="error", category=sampkit.DataWarning):
    ...     train, test = sampkit.split("data.csv")
    """


class GateFailed(AssertionError):
    """Rules or checks did not hold. Its arguments are the failures, in words.

    >>> import sampkit
    >>> sampkit.score(truth=[0, 1, 1], pred=[0, 1, 0], require="recall>=0.9").raise_if_failed()
    Traceback (most recent call last):
    sampkit.core.errors.GateFailed: ...
    """

    def __str__(self) -> str:
        return "\n".join(self.args)


class Undefined(Exception):
    """A figure has no value on these rows. The message is the reason."""


def unescaped(message: str) -> str:
    """With users' text as it was, once the keywords have been dealt with."""
    return re.sub(r"\\(`[a-z_]+[`=])", r"\1", message)


def or_missing(label: object) -> str:
    return MISSING_LABEL if label is None else str(label)


def quoted(text: object) -> str:
    if text is None:
        return MISSING_LABEL
    shown = KEYWORD.sub(r"\\\g<0>", str(text))  # A user's text must never be taken for an option.
    return f'"{shown}"' if len(shown) <= 60 else f'"{shown[:57]}..."'


def listed(items: Sequence[object], total: int | None = None, most: int = 8) -> str:
    """The first few items, quoted. `total` counts those that the caller already left out."""
    shown = items[:most]
    rest = (len(items) if total is None else total) - len(shown)
    return ", ".join(map(quoted, shown)) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    by_lower = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), by_lower, n=3)
    if near:
        return f"Did you mean {' or '.join(quoted(by_lower[name]) for name in near)}?"
    return f"Choose from {listed(list(by_lower.values()), most=12)}."
